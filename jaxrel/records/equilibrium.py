"""The pairwise maximum-entropy model."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, describe, note_lines, sample_names

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class IsingFit(Tabular):
    """p(s) proportional to exp(fields.s + s.couplings.s / 2), for spins of -1 and +1."""

    couplings: np.ndarray
    """Symmetric, with a zero diagonal."""
    fields: np.ndarray
    log_likelihood: float
    """In nats, without the penalty. The pseudolikelihood method gives the log pseudolikelihood."""
    entropy: float
    """Of the model, in nats; NaN unless the method is exact."""
    converged: bool
    n_iterations: int
    method: str
    sample_size: int
    l2: float
    names: np.ndarray | None = None
    notes: tuple[str, ...] = ()

    plotted_by = "couplings"

    @property
    def labels(self) -> np.ndarray:
        """What to call each unit."""
        return sample_names(self.names, len(self.fields))

    def to_frame(self) -> "pd.DataFrame":
        """One row per pair of units."""
        import pandas as pd

        i, j = np.triu_indices(len(self.fields), 1)
        return pd.DataFrame({"first": self.labels[i], "second": self.labels[j], "coupling": self.couplings[i, j]})

    def __repr__(self) -> str:
        return describe(self, "fields", "method", "log_likelihood", "entropy", "converged") + note_lines(self.notes)
