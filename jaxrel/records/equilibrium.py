"""The pairwise maximum-entropy model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxrel.records.display import Tabular, describe, note_lines, sample_names

if TYPE_CHECKING:
    import pandas as pd


class MomentMatch(NamedTuple):
    """Moments of one kind, in the data and in a model."""

    data: np.ndarray
    model: np.ndarray
    standard_error: np.ndarray
    """Of `data`, were its rows independent."""

    @property
    def mismatch(self) -> float:
        """The root mean square of the differences, in standard errors."""
        squares = ((self.model - self.data) / self.standard_error) ** 2
        return float(np.sqrt(squares.sum() / max(squares.size, 1)))


@dataclass(frozen=True, eq=False, repr=False)
class IsingFit(Tabular):
    """p(s) proportional to exp(fields.s + s.couplings.s / 2 + potential[units up]), for spins of -1 and +1."""

    couplings: np.ndarray
    """Symmetric, with a zero diagonal."""
    fields: np.ndarray
    log_likelihood: float
    """In nats, without the penalty. The pseudolikelihood method gives the log pseudolikelihood."""
    entropy: float
    """Of the model, in nats; NaN for pseudolikelihood."""
    converged: bool
    n_iterations: int
    method: str
    sample_size: int
    l2: float
    names: np.ndarray | None = None
    notes: tuple[str, ...] = ()
    entropy_error: float = 0.0
    """The standard error that the chains leave in `entropy`. It does not include the data's sampling error."""
    potential: np.ndarray | None = None
    """`(units + 1,)`, if it was asked for."""
    rates: MomentMatch | None = None
    """How often each unit is up. Pseudolikelihood gives neither these nor the next two."""
    covariances: MomentMatch | None = None
    """Of each pair of spins, in the order of `to_frame`."""
    activity: MomentMatch | None = None
    """How often each number of units is up, from none to all. Without a potential the model's is a prediction."""

    plotted_by = "couplings"

    @property
    def labels(self) -> np.ndarray:
        """What to call each unit."""
        return sample_names(self.names, len(self.fields))

    @property
    def mismatch(self) -> float:
        """The larger `mismatch` of the rates and of the covariances. Below 1 is within the data's sampling error."""
        return max(self.rates.mismatch, self.covariances.mismatch) if self.rates and self.covariances else np.nan

    def to_frame(self) -> "pd.DataFrame":
        """One row per pair of units."""
        import pandas as pd

        i, j = np.triu_indices(len(self.fields), 1)
        return pd.DataFrame({"first": self.labels[i], "second": self.labels[j], "coupling": self.couplings[i, j]})

    def __repr__(self) -> str:
        shown = "fields", "method", "log_likelihood", "entropy"
        measured = ("entropy_error", "mismatch") if self.method == "chains" else ()
        return describe(self, *shown, *measured, "converged") + note_lines(self.notes)
