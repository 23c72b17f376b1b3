"""How far apart populations are."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, describe, sample_names
from jaxrel.records.tally import state_labels
from jaxrel.records.types import Base

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Divergence(Tabular):
    """The Jensen-Shannon divergence of two populations, and the states in which they differ.

    `float()` gives the estimate.
    """

    estimate: float
    low: float
    high: float
    level: float
    p_value: float
    """For the hypothesis that both samples are of one population; NaN if no test was asked for."""
    counts: np.ndarray
    """The two samples, as `(2, states)`."""
    states: np.ndarray | None
    """The names of the states, if they had any: the first sample's, and then those that only the second has."""
    state_p_values: np.ndarray
    """For each state, that it has the same probability in both populations."""
    adjusted_p_values: np.ndarray
    """The lowest false-discovery rate at which each state would be found to differ."""
    false_discovery_rate: float
    filtered: bool
    """Whether the rarest states seemed to have been removed, which was allowed for."""
    dependent: bool
    """Whether a sample's observations depend on each other, which was allowed for."""
    base: Base = None

    plotted_by = "divergence"

    @property
    def differs(self) -> np.ndarray:
        """Whether each state's probability differs between the populations, at the `false_discovery_rate`."""
        return self.adjusted_p_values <= self.false_discovery_rate

    @property
    def n_differing(self) -> int:
        """How many states differ."""
        return int(self.differs.sum())

    @property
    def shares(self) -> np.ndarray:
        """The `counts` over their samples' sizes."""
        return self.counts / self.counts.sum(axis=1, keepdims=True)

    @property
    def most_different(self) -> np.ndarray:
        """The positions of the states that differ, from the greatest difference of their shares' square roots down."""
        gap = np.abs(np.diff(np.sqrt(self.shares), axis=0))[0]
        return np.argsort(np.where(self.differs, -gap, np.inf), kind="stable")[: self.n_differing]

    def to_frame(self) -> "pd.DataFrame":
        """One row per state."""
        import pandas as pd

        columns = {
            "state": np.arange(len(self.differs)) if self.states is None else state_labels(self.states),
            **dict(zip(("first_count", "second_count"), self.counts, strict=True)),
            **dict(zip(("first_share", "second_share"), self.shares, strict=True)),
            "p_value": self.state_p_values,
            "adjusted_p_value": self.adjusted_p_values,
            "differs": self.differs,
        }
        return pd.DataFrame(columns)

    def __float__(self) -> float:
        return self.estimate

    def __repr__(self) -> str:
        allowed_for = [name for name in ("filtered", "dependent") if getattr(self, name)]
        return describe(self, "estimate", "low", "high", "level", "p_value", "n_differing", *allowed_for)


@dataclass(frozen=True, eq=False, repr=False)
class DivergenceTable(Tabular):
    """The Jensen-Shannon divergence between the populations of each pair of samples."""

    estimate: np.ndarray
    """A symmetric matrix with 0 on its diagonal."""
    names: np.ndarray | None = None
    base: Base = None

    plotted_by = "divergence_table"

    def to_frame(self) -> "pd.DataFrame":
        """The matrix, with a row and a column for each sample."""
        import pandas as pd

        names = sample_names(self.names, len(self.estimate))
        return pd.DataFrame(self.estimate, names, names).rename_axis("sample")

    def __repr__(self) -> str:
        return describe(self, *(() if self.names is None else ("names",)), "estimate")
