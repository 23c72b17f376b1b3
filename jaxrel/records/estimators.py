"""Estimates about the population."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, columns_of, describe, per_sample
from jaxrel.records.p_values import monte_carlo_p_value
from jaxrel.records.types import Base, PerSample

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class EntropyInterval(Tabular):
    """The population's entropy: the Chao-Wang-Jost estimate, and an interval that holds it with probability `level`."""

    estimate: PerSample
    low: PerSample
    high: PerSample
    """Infinite if no state repeats."""
    level: float
    names: np.ndarray | None = None
    filtered: np.ndarray | np.bool_ = np.False_
    """Whether singletons are far too few for a random sample. `low` and `high` are then NaN, and `estimate` too low."""
    base: Base = None
    block_length: np.ndarray | np.int64 | int = 1
    """The distance from which observations were taken as independent."""

    plotted_by = "entropy_interval"

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample of the batch."""
        return per_sample(self, "estimate", "low", "high")

    def __repr__(self) -> str:
        dependence = ["block_length"] if np.any(self.block_length > 1) else []
        return describe(self, "estimate", "low", "high", "level", *dependence)


@dataclass(frozen=True, eq=False, repr=False)
class MutualInformation(Tabular):
    """How much two variables tell about each other, with a test of independence. `float()` gives the estimate."""

    method: str
    estimate: float
    null: np.ndarray
    """The `score` of each random pairing."""
    null_kind: str = "shuffle"
    """How they were paired: by "shuffle", "shift", "trial_shift" or "trial_swap"."""
    base: Base = None
    """The unit; None for nats."""
    low: float = np.nan
    """Only the default method has an interval."""
    high: float = np.nan
    level: float = 0.95
    excess: float | None = None
    """For the default method, the plug-in information less its mean over the random pairings."""
    spacing: int = 1
    """For the default method, the distance from which a repeated pair counted as a coincidence."""

    plotted_by = "information"

    @property
    def score(self) -> float:
        """What the test compares with `null`: the `excess` for the default method, and otherwise the estimate."""
        return self.estimate if self.excess is None else self.excess

    @property
    def null_mean(self) -> float:
        """The mean `score` of independent variables, which is 0 for the default method; NaN without permutations."""
        return self.null.mean() if len(self.null) else np.nan

    @property
    def p_value(self) -> float:
        """The share of pairings, the observed one included, that score at least as high; NaN without permutations."""
        return float(monte_carlo_p_value(self.score, self.null))

    def __float__(self) -> float:
        return float(self.estimate)

    def to_frame(self) -> "pd.DataFrame":
        """One row."""
        return columns_of(self, "method", "estimate", "low", "high", "p_value", "null_kind")

    def __repr__(self) -> str:
        if self.excess is None:
            return describe(self, "method", "estimate", "null_mean", "p_value", "null_kind")
        return describe(self, "estimate", "low", "high", "level", "p_value", "null_kind")


@dataclass(frozen=True, eq=False, repr=False)
class UnseenStates(Tabular):
    """What a sample says about the states that it missed."""

    log_odds: PerSample
    """Of Q* with a block of unseen states, against Q* without one (eq. 19)."""
    discovery_probability: PerSample
    """That the next observation is a new state, if that block exists (eq. 20)."""
    good_turing: PerSample
    """The same probability as the share of observations that are singletons."""
    names: np.ndarray | None = None

    plotted_by = "unseen_states"

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample of the batch."""
        return per_sample(self, "log_odds", "discovery_probability", "good_turing")

    def __repr__(self) -> str:
        return describe(self, "log_odds", "discovery_probability", "good_turing")
