"""What is left of replicates that were too many to keep."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, describe, per_sample
from jaxrel.records.types import Base, PerSample

if TYPE_CHECKING:
    import pandas as pd

_SUMMARY = "mean", "standard_error", "minimum", "maximum", "n_finite"


@dataclass(frozen=True, eq=False, repr=False)
class Reduction(Tabular):
    """The moments, extremes and histogram of a statistic's replicates."""

    statistic: str
    estimate: PerSample
    """The statistic of the sample itself; NaN in a simulation."""
    mean: PerSample
    standard_error: PerSample
    """The standard deviation of the replicates."""
    minimum: PerSample
    maximum: PerSample
    best: PerSample
    """The number of the first replicate that reached `maximum`."""
    n_finite: PerSample
    """The replicates that count here: all on which the statistic is finite."""
    edges: np.ndarray
    """Of 256 bins. The outer two have no end; the rest span twice the range of the first 4,096 replicates."""
    histogram: np.ndarray
    n_devices: int
    names: np.ndarray | None = None
    base: Base = None
    """The unit, if the statistic is an entropy that is not in nats."""

    plotted_by = "histogram"

    @property
    def bias(self) -> PerSample:
        """`mean` less `estimate`."""
        return self.mean - self.estimate

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample of the batch."""
        return per_sample(self, "estimate", *_SUMMARY)

    def __repr__(self) -> str:
        return describe(self, "statistic", *_SUMMARY)
