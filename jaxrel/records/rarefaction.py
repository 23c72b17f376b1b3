"""Results of drawing subsamples."""

from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, columns_of, describe, per_sample, sample_names
from jaxrel.records.sampling import spread
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base, PerSample

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class _Subsamples(Tabular):
    statistic: str
    size: PerSample
    """The observations in each subsample, in the shape of `mean`."""
    samples: np.ndarray
    """The statistic of each subsample, along the last axis."""
    names: np.ndarray | None
    base: Base = field(default=None, kw_only=True)
    """The unit, if the statistic is an entropy that is not in nats."""
    spectrum: Spectrum | None = field(default=None, kw_only=True)
    """A row for each whole sample, from which a plot finds the population's intervals; None if there are none."""
    least_count: int = field(default=1, kw_only=True)
    """Above 1 for a filtered table. Each subsample then lost its rarer states, and `size` is counted after that."""

    @property
    def n_resamples(self) -> int:
        """The number of subsamples behind each mean."""
        return self.samples.shape[-1]

    @property
    def mean(self) -> PerSample:
        """The rarefied statistic: the mean of `samples`."""
        return self.samples.mean(-1)

    @property
    def standard_deviation(self) -> PerSample:
        """Between subsamples; NaN for a single one. It is 0 at the sample's own size; `extrapolate` has error bars."""
        return spread(self.samples)

    def __repr__(self) -> str:
        return describe(self, "statistic", "size", "mean", "standard_deviation", "n_resamples")


@dataclass(frozen=True, eq=False, repr=False)
class Rarefaction(_Subsamples):
    """A statistic on subsamples drawn without replacement."""

    coverage: float | None = None
    """The estimated coverage that set the sizes, if one did."""

    plotted_by = "rarefaction"

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample of the batch."""
        return per_sample(self, "size", "mean", "standard_deviation")


@dataclass(frozen=True, eq=False, repr=False)
class RarefactionCurve(_Subsamples):
    """A statistic against the size of the subsamples. The last axis of `size` and `mean` runs along the curve."""

    plotted_by = "rarefaction_curve"

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample and size."""
        frame = columns_of(self, "size", "mean", "standard_deviation")
        n_sizes = np.shape(self.size)[-1]
        frame.insert(0, "sample", np.repeat(sample_names(self.names, len(frame) // n_sizes), n_sizes))
        return frame
