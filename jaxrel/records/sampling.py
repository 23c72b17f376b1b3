"""Results of resampling."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, describe, per_sample
from jaxrel.records.types import Base, PerSample

if TYPE_CHECKING:
    import pandas as pd


def spread(samples: np.ndarray) -> PerSample:
    """The standard deviation along the last axis; NaN if that holds one value."""
    return samples.std(-1, ddof=1) if samples.shape[-1] > 1 else samples[..., 0] * np.nan


@dataclass(frozen=True, eq=False, repr=False)
class Bootstrap(Tabular):
    """A statistic on a sample and on its resamples.

    It shows the statistic's spread and bias. Its quantiles are no confidence interval for the population:
    a resample never holds a state that the sample missed.
    """

    statistic: str
    estimate: PerSample
    """The statistic of the sample itself."""
    samples: np.ndarray
    """The statistic of each resample, along the last axis."""
    n_devices: int
    names: np.ndarray | None = None
    base: Base = None
    """The unit, if the statistic is an entropy that is not in nats."""

    plotted_by = "histogram"

    @property
    def n_resamples(self) -> int:
        """The number of resamples of each sample."""
        return self.samples.shape[-1]

    @property
    def standard_error(self) -> PerSample:
        """The standard deviation of `samples`; NaN for a single resample."""
        return spread(self.samples)

    @property
    def bias(self) -> PerSample:
        """The mean of `samples`, less `estimate`."""
        return self.samples.mean(-1) - self.estimate

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample of the batch."""
        return per_sample(self, "estimate", "standard_error", "bias")

    def __repr__(self) -> str:
        return describe(self, "statistic", "estimate", "standard_error", "bias", "n_resamples")


@dataclass(frozen=True, eq=False, repr=False)
class Simulation(Tabular):
    """A statistic on fresh samples from a population."""

    statistic: str
    samples: np.ndarray
    """The statistic of each sample, along the last axis."""
    n_devices: int
    names: np.ndarray | None = None
    base: Base = None
    """The unit, if the statistic is an entropy that is not in nats."""

    plotted_by = "histogram"

    @property
    def mean(self) -> PerSample:
        """The mean of `samples`."""
        return self.samples.mean(-1)

    @property
    def standard_deviation(self) -> PerSample:
        """Between samples; NaN for a single one."""
        return spread(self.samples)

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample, and a column per population."""
        import pandas as pd

        columns = [self.statistic] if self.samples.ndim == 1 else self.names
        return pd.DataFrame(self.samples.reshape(-1, self.samples.shape[-1]).T, columns=columns).rename_axis("sample")

    def __repr__(self) -> str:
        return describe(self, "statistic", "mean", "standard_deviation")
