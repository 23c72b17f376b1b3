"""What a fit says about data that cannot determine it."""

import warnings

import numpy as np

from jaxrel.analysis.engine.minimize import Ending
from jaxrel.records.display import sample_names

_MOST_LISTED = 5


def _listed(noun: str, first: list[str], n: int) -> str:
    """`n` things by their noun and the `first` of them."""
    return f"{noun}{'s' * (n > 1)} {', '.join(first)}" + f" and {n - len(first):,} more" * (n > len(first))


def name_units(which: np.ndarray, names: np.ndarray | None) -> str:
    """The units of a mask, for a note."""
    labels = sample_names(names, len(which))[which]
    return _listed("unit", list(map(str, labels[:_MOST_LISTED])), len(labels))


def held_by(l2: float) -> str:
    """What keeps a coupling finite when the data do not."""
    return f"the penalty l2={l2:g}" if l2 else "stopping the fit (set l2 above 0)"


def unseen_pairs(products: np.ndarray, first: np.ndarray, second: np.ndarray, n: float) -> np.ndarray:
    """Which pairs of varying spins lack one of their four joint states, from the sums of their products and values."""
    fewest = np.min([n + a * first[:, None] + b * second + a * b * products for a in (-1, 1) for b in (-1, 1)], axis=0)
    return (fewest < 1) & (np.abs(first) < n)[:, None] & (np.abs(second) < n)


def describe_gaps(
    constant: np.ndarray, unseen: np.ndarray, *, link: str, names: np.ndarray | None, l2: float
) -> list[str]:
    """Notes on units that never change, and on the pairs in `unseen`, as [target, source]."""
    notes = []
    if constant.any():
        notes.append(
            f"{name_units(constant, names)} never changed (silent or always active), so the data say nothing of the"
            " couplings there, which are left at 0"
        )
    if n := int(unseen.sum()):
        label = sample_names(names, len(unseen))
        pairs = [f"{label[j]} {link} {label[i]}" for i, j in np.argwhere(unseen)[:_MOST_LISTED]]
        notes.append(
            f"the data are separable for the {_listed('coupling', pairs, n)}: one of the two spins' four joint states"
            f" never occurs, so the size is set by {held_by(l2)}"
        )
    return notes


def not_converged(n_iterations: int) -> str:
    """The note on a fit that ran out of iterations."""
    return f"the fit has not converged after {n_iterations:,} iterations; raise max_iterations or l2"


def announce(notes: list[str], ending: Ending | None = None) -> tuple[str, ...]:
    """Warn the caller of a public function of each note, and of a fit that has not converged."""
    if ending and not ending.converged:
        notes.append(not_converged(ending.n_iterations))
    for note in notes:
        warnings.warn(note, RuntimeWarning, stacklevel=3)
    return tuple(notes)
