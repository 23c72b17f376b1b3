"""What samples of other sizes would find."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, columns_of, describe, per_sample, sample_names
from jaxrel.records.types import Base, PerSample

if TYPE_CHECKING:
    import pandas as pd

REACH = 10
"""The multiple of a sample's size up to which its estimates are calibrated."""
_INTERVAL = "estimate", "low", "high", "level"


@dataclass(frozen=True, eq=False, repr=False)
class Extrapolation(Tabular):
    """The population's expected value of a statistic at each size, and an interval that holds it with chance `level`.

    The arrays have the batch's leading axes, and then an axis for the sizes if several were given.
    """

    statistic: str
    size: PerSample
    estimate: PerSample
    low: PerSample
    high: PerSample
    """Like `low`, NaN for a sample whose rare states were filtered out."""
    sample_size: PerSample
    """Each sample's own size."""
    level: float
    method: str
    names: np.ndarray | None = None
    base: Base = None
    """The unit, if the statistic is an entropy that is not in nats."""

    plotted_by = "extrapolation"

    @property
    def times(self) -> PerSample:
        """`size` over the sample's own."""
        return (np.transpose(self.size) / np.transpose(self.sample_size)).T

    @property
    def only_bounds(self) -> np.ndarray | np.bool_:
        """Where `size` is over ten times the sample's. There `low` and `high` are bounds, and `estimate` is a guess."""
        return np.greater(self.times, REACH)

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample and size."""
        frame = columns_of(self, "size", "estimate", "low", "high", "only_bounds")
        n_samples = np.size(self.sample_size)
        frame.insert(0, "sample", np.repeat(sample_names(self.names, n_samples), len(frame) // n_samples))
        return frame

    def __repr__(self) -> str:
        caveat = ["only_bounds"] if np.any(self.only_bounds) else []
        return describe(self, "statistic", "size", *_INTERVAL, *caveat)


@dataclass(frozen=True, eq=False, repr=False)
class SizeNeeded(Tabular):
    """The sample size whose expected coverage is `coverage`, and an interval that holds it with chance `level`."""

    coverage: float
    estimate: PerSample
    """In observations, those already made included. Like `low` and `high` it is a float, as it may be infinite."""
    low: PerSample
    high: PerSample
    """Infinite if ten times the sample may not be enough, as the sample then sets no upper limit."""
    sample_size: PerSample
    level: float
    method: str
    names: np.ndarray | None = None

    plotted_by = "size_needed"

    @property
    def only_bounds(self) -> np.ndarray | np.bool_:
        """Where `estimate` is over ten times the sample's size. There it is a guess, and only `low` can be quoted."""
        return np.greater(np.divide(self.estimate, self.sample_size), REACH)

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample of the batch."""
        return per_sample(self, "sample_size", "estimate", "low", "high", "only_bounds")

    def __repr__(self) -> str:
        caveat = ["only_bounds"] if np.any(self.only_bounds) else []
        return describe(self, "coverage", *_INTERVAL, *caveat)


@dataclass(frozen=True, eq=False, repr=False)
class RichnessBound(Tabular):
    """Lower bounds on the number of states in the population. No sample sets an upper one."""

    n_seen: PerSample
    chao1: PerSample
    """Chao's estimate of a lower bound. It nears the true number only if the rare states are about equally likely."""
    at_least: PerSample
    """`chao1` less its sampling error: the population has at least so many states, with confidence `level`."""
    level: float
    names: np.ndarray | None = None

    plotted_by = "richness_bound"

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample of the batch."""
        return per_sample(self, "n_seen", "chao1", "at_least")

    def __repr__(self) -> str:
        return describe(self, "n_seen", "chao1", "at_least", "level")
