"""What a fit says about data that cannot determine it."""

import warnings

import numpy as np


def _listed(labels: list[str], n: int) -> str:
    return ", ".join(labels[:5]) + (f" and {n - 5:,} more" if n > 5 else "")


def name_units(which: np.ndarray, names: np.ndarray | None) -> str:
    """The units of a mask, for a note."""
    units = np.flatnonzero(which)
    return f"unit{'s' * (len(units) > 1)} " + _listed(
        [str(i if names is None else names[i]) for i in units], len(units)
    )


def held_by(l2: float) -> str:
    """What keeps a coupling finite when the data do not."""
    return f"the penalty l2={l2:g}" if l2 else "stopping the fit (set l2 above 0)"


def unseen_pairs(products: np.ndarray, first: np.ndarray, second: np.ndarray, n: float) -> np.ndarray:
    """Which pairs of varying spins lack one of their four joint states, from the sums of their products and values."""
    fewest = np.min([n + a * first[:, None] + b * second + a * b * products for a in (-1, 1) for b in (-1, 1)], axis=0)
    return (fewest < 1) & (np.abs(first) < n)[:, None] & (np.abs(second) < n)


def describe_gaps(
    constant: np.ndarray, unseen: np.ndarray, link: str, names: np.ndarray | None, l2: float
) -> list[str]:
    """Notes on units that never change, and on the pairs in `unseen`, as [target, source]."""
    notes = []
    if constant.any():
        notes.append(
            f"{name_units(constant, names)} never changed (silent or always active), so the data say nothing of the"
            " couplings there, which are left at 0"
        )
    if n := int(unseen.sum()):
        label = np.arange(len(unseen)) if names is None else names
        pairs = _listed([f"{label[j]} {link} {label[i]}" for i, j in np.argwhere(unseen)[:5]], n)
        notes.append(
            f"the data are separable for the coupling{'s' * (n > 1)} {pairs}: one of the two spins' four joint states"
            f" never occurs, so the size is set by {held_by(l2)}"
        )
    return notes


def announce(notes: list[str], converged: bool, n_iterations: int) -> tuple[str, ...]:
    """Warn the caller of a public function of each note, and of a fit that has not converged."""
    if not converged:
        notes = [*notes, f"the fit has not converged after {n_iterations:,} iterations; raise max_iterations or l2"]
    for note in notes:
        warnings.warn(note, RuntimeWarning, stacklevel=3)
    return tuple(notes)
