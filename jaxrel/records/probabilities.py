"""The states' probabilities in the population."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, describe
from jaxrel.records.tally import per_state
from jaxrel.records.types import PerSample

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Probabilities(Tabular):
    """Estimates that sum to 1 over the seen states and the unseen mass. In a batch, arrays have its leading axes."""

    probabilities: np.ndarray
    """Of each state, in input order; 0 for a state that was not seen, whose share is in `unseen_mass`."""
    unseen_mass: PerSample
    """The probability of all unseen states together."""
    converged: np.ndarray | np.bool_
    """Whether the fit reached its optimum."""
    filtered: np.ndarray | np.bool_
    """Whether rare states seem to have been removed. `probabilities` are then plain shares, and `unseen_mass` NaN."""
    counts: np.ndarray
    multiplicity: np.ndarray | None
    """If the input was a spectrum, the arrays above have an entry per class, which stands for this many states."""
    states: np.ndarray | None
    names: np.ndarray | None

    plotted_by = "probabilities"

    def to_frame(self) -> "pd.DataFrame":
        """One row per state, in input order, with its count and probability."""
        frame = per_state(self.counts, self.multiplicity, self.states, self.names)
        return frame.assign(probability=self.probabilities.ravel())

    def __repr__(self) -> str:
        return describe(self, "probabilities", "unseen_mass", "converged", "filtered")
