"""Results about power laws."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, columns_of, describe, per_sample
from jaxrel.records.p_values import monte_carlo_p_value
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import PerSample

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class PowerLaw(Tabular):
    """The fit of p(x) proportional to x^-exponent, for whole x from `minimum` up."""

    exponent: PerSample
    minimum: PerSample
    standard_error: PerSample
    """Of the exponent, taking the minimum as known."""
    distance: PerSample
    """The Kolmogorov-Smirnov distance between the tail and the fit."""
    n_tail: PerSample
    log_likelihood: PerSample
    """Of the tail."""
    synthetic_distances: np.ndarray
    """`distance` for each synthetic data set, fitted in the same way; NaN where one had nothing to fit."""
    values: Spectrum
    """The data: each value as `frequency`, and how often it occurs."""
    names: np.ndarray | None = None

    plotted_by = "power_law"

    @property
    def p_value(self) -> PerSample:
        """The share of data sets, the real one included, that fit as badly; NaN without resamples.

        Below about 0.1 it rules a power law out. A high value does not rule other laws out.
        """
        return monte_carlo_p_value(self.distance, self.synthetic_distances)

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample of the batch."""
        columns = "exponent", "minimum", "standard_error", "distance", "n_tail", "log_likelihood", "p_value"
        return per_sample(self, *columns)

    def __repr__(self) -> str:
        shown = "exponent", "standard_error", "minimum", "n_tail", "distance", "p_value"
        return describe(self, *shown)


@dataclass(frozen=True, eq=False, repr=False)
class HiddenFieldSample(Tabular):
    """Spins that are independent given a field. Each array has a row per observation."""

    spins: np.ndarray
    field: np.ndarray
    log_probability: np.ndarray
    """Of each row, exactly, with the field averaged out."""

    plotted_by = "hidden_field"

    def to_frame(self) -> "pd.DataFrame":
        """One row per observation, with its spins in the last columns."""
        import pandas as pd

        return columns_of(self, "field", "log_probability").join(pd.DataFrame(self.spins).add_prefix("spin_"))

    def __repr__(self) -> str:
        return describe(self, sample_size=len(self.spins), n_spins=self.spins.shape[1])
