"""Results about networks."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, columns_of, describe, note_lines, sample_names
from jaxrel.records.equilibrium import IsingFit  # noqa: F401  # pickled fits name this module

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class KineticIsingFit(Tabular):
    """A kinetic Ising model, for spins of -1 and +1. Observed units come first, then hidden ones, strongest first."""

    couplings: np.ndarray
    """`(units, units)`; [i, j] is the effect of j now on i one step later."""
    fields: np.ndarray
    log_likelihood: float
    """Of the observed spins after each trial's first, in nats, without the penalty."""
    hidden_means: np.ndarray | list[np.ndarray]
    """The mean of each hidden spin at each time, given the whole recording; laid out in trials as the spins were."""
    converged: bool
    """False also if several starts were tried, and only one found this maximum."""
    n_iterations: int
    """The most that any start took."""
    method: str
    n_hidden: int
    n_steps: int
    l2: float
    likelihood_is_exact: bool
    """False with more than 10 hidden units, where a particle filter estimates it and errs low."""
    covariate_weights: np.ndarray
    """`(units, covariates)`."""
    field_offsets: np.ndarray
    """`(windows, units)`: what is added to `fields` in each `field_window` steps of a trial."""
    field_window: int | None = None
    standard_errors: np.ndarray | None = None
    """Of `couplings`, if asked for; so too the next two."""
    field_errors: np.ndarray | None = None
    covariate_errors: np.ndarray | None = None
    names: np.ndarray | None = None
    """Of the observed units."""
    covariate_names: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    history_weights: np.ndarray | None = None
    """`(observed units, history - 1)`; [i, k] weighs i's own spin k + 2 steps earlier, less its centre."""
    history_centre: np.ndarray | None = None
    """The mean of each observed spin. It also stands for the times before a trial's first row."""
    start_likelihoods: np.ndarray | None = None
    """With hidden units: the log likelihood at which each start ended."""
    reproducibility: np.ndarray | None = None
    """Of each hidden unit: the correlation of its means with those of its match in the second likeliest start."""
    settled: bool | None = None
    """With hidden units: whether two starts found this maximum."""
    l1: float = 0.0
    """The penalty, in standard errors, that chose which couplings are not zero."""

    plotted_by = "couplings"

    @property
    def history(self) -> int:
        """How many of its own last bins an observed unit depends on."""
        return 1 if self.history_weights is None else self.history_weights.shape[1] + 1

    @property
    def n_observed(self) -> int:
        """The number of observed units."""
        return len(self.fields) - self.n_hidden

    @property
    def observed_couplings(self) -> np.ndarray:
        """The couplings among the observed units."""
        return self.couplings[: self.n_observed, : self.n_observed]

    @property
    def hidden_states(self) -> np.ndarray | list[np.ndarray]:
        """The likelier state of each hidden spin at each time, as -1 or +1."""
        if isinstance(self.hidden_means, list):
            return [np.where(means > 0, 1, -1) for means in self.hidden_means]
        return np.where(self.hidden_means > 0, 1, -1)

    @property
    def labels(self) -> np.ndarray:
        """What to call each unit, hidden ones included."""
        hidden = [f"hidden {number + 1}" for number in range(self.n_hidden)]
        return np.fromiter([*sample_names(self.names, self.n_observed).tolist(), *hidden], object)

    def to_frame(self) -> "pd.DataFrame":
        """One row per coupling."""
        import pandas as pd

        target, source = np.indices(self.couplings.shape).reshape(2, -1)
        columns = {"source": self.labels[source], "target": self.labels[target], "coupling": self.couplings.ravel()}
        errors = {} if self.standard_errors is None else {"standard_error": self.standard_errors.ravel()}
        return pd.DataFrame(columns | errors)

    def __repr__(self) -> str:
        shown = "n_observed", "n_hidden", "n_steps", "method", "log_likelihood", "converged"
        of_starts = (name for name in ("settled", "reproducibility") if getattr(self, name) is not None)
        return describe(self, *shown, *of_starts, is_batch=False) + note_lines(self.notes)


@dataclass(frozen=True, eq=False, repr=False)
class HiddenUnitSweep(Tabular):
    """Fits with several numbers of hidden units, scored on steps that they did not see. Likelihoods are per step."""

    n_hidden: np.ndarray
    training: np.ndarray
    held_out: np.ndarray
    standard_error: np.ndarray
    """Of the difference between `held_out` and its largest value."""
    converged: np.ndarray
    best: int
    """The largest number that is `supported`."""
    n_held_out: int
    notes: tuple[str, ...] = ()
    surrogate: np.ndarray | None = None
    """Of all steps, once the units are rolled apart in time. Real hidden units lower it."""
    supported: np.ndarray | None = None
    """Whether `held_out` clearly beats that of every smaller number, by a gain that the `surrogate` lacks."""
    history: int = 1
    """How many of its own last bins each unit depended on. Fit the `best` number with the same."""

    plotted_by = "hidden_unit_sweep"

    def to_frame(self) -> "pd.DataFrame":
        """One row per number of hidden units."""
        judged = () if self.surrogate is None else ("surrogate", "supported")
        return columns_of(self, "n_hidden", "training", "held_out", "standard_error", "converged", *judged)

    def __repr__(self) -> str:
        return describe(self, "best", "history", "n_hidden", "held_out") + note_lines(self.notes)


@dataclass(frozen=True, eq=False, repr=False)
class DirectCouplings(Tabular):
    """A Potts model of an alignment's columns, and a contact score for each pair of them."""

    scores: np.ndarray
    """`(columns, columns)`: `norms` less the average-product correction. Symmetric, with a zero diagonal."""
    norms: np.ndarray
    """The Frobenius norm of each pair's couplings, without the gap."""
    couplings: np.ndarray
    """`(columns, columns, letters, letters)`, in the zero-sum gauge."""
    fields: np.ndarray
    """`(columns, letters)`."""
    alphabet: str
    """The letters, in the order of those axes."""
    positions: np.ndarray
    """The number of each column, as in the alignment that it came from."""
    residues: np.ndarray
    n_sequences: int
    effective_sequences: float
    """The sum of the sequences' weights."""
    method: str
    converged: bool
    min_separation: int
    reference: str | None = None
    notes: tuple[str, ...] = ()
    names: np.ndarray | None = None
    """Of the columns, if they came from a frame whose columns have names and not numbers."""

    plotted_by = "contact_map"

    def ranked(self, min_separation: int | None = None) -> tuple[np.ndarray, np.ndarray]:
        """The two column indices of each pair whose positions are at least `min_separation` apart, best first."""
        least = max(1, self.min_separation if min_separation is None else min_separation)
        first, second = np.nonzero(self.positions - self.positions[:, None] >= least)
        order = np.argsort(-self.scores[first, second], kind="stable")
        return first[order], second[order]

    def to_frame(self, min_separation: int | None = None) -> "pd.DataFrame":
        """One row per pair of `ranked`, with its positions and residues, and its columns' `names` if there are any."""
        import pandas as pd

        i, j = self.ranked(min_separation)
        names = {} if self.names is None else {"name_1": self.names[i], "name_2": self.names[j]}
        return pd.DataFrame(
            {
                "rank": np.arange(1, len(i) + 1),
                "position_1": self.positions[i],
                "residue_1": self.residues[i],
                "position_2": self.positions[j],
                "residue_2": self.residues[j],
                "score": self.scores[i, j],
                **names,
            }
        )

    def __repr__(self) -> str:
        labels = self.positions if self.names is None else self.names
        best = list(map(tuple, labels[np.transpose(self.ranked())[:5]].tolist()))
        shown = "positions", "method", "n_sequences", "effective_sequences", "converged"
        return describe(self, *shown, best_pairs=best) + note_lines(self.notes)
