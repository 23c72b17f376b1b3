"""Results about power laws."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, describe, per_sample
from jaxrel.records.spectrum import AnyArray, Spectrum

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class PowerLaw(Tabular):
    """The fit of p(x) proportional to x^-exponent, for whole x from `minimum` up."""

    exponent: AnyArray
    minimum: AnyArray
    standard_error: AnyArray
    """Of the exponent, taking the minimum as known."""
    distance: AnyArray
    """The Kolmogorov-Smirnov distance between the tail and the fit."""
    n_tail: AnyArray
    log_likelihood: AnyArray
    """Of the tail."""
    synthetic_distances: np.ndarray
    """`distance` for each synthetic data set, fitted in the same way; NaN where one had nothing to fit."""
    values: Spectrum
    """The data: each value as `frequency`, and how often it occurs."""
    names: np.ndarray | None = None

    @property
    def p_value(self) -> AnyArray:
        """The share of data sets, the real one included, that fit as badly; NaN without resamples.

        Below about 0.1 it rules a power law out. A high value does not rule other laws out.
        """
        distances = self.synthetic_distances
        worse = np.sum(distances >= np.expand_dims(self.distance, -1) - 1e-12, axis=-1)
        return (1 + worse) / (1 + np.sum(~np.isnan(distances), axis=-1)) * (1 if distances.size else np.nan)

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample of the batch."""
        return per_sample(
            self, "exponent", "minimum", "standard_error", "distance", "n_tail", "log_likelihood", "p_value"
        )

    def __repr__(self) -> str:
        return describe(self, "exponent", "standard_error", "minimum", "n_tail", "distance", "p_value")


@dataclass(frozen=True, eq=False, repr=False)
class HiddenFieldSample:
    """Spins that are independent given a field. Each array has a row per observation."""

    spins: np.ndarray
    field: np.ndarray
    log_probability: np.ndarray
    """Of each row, exactly, with the field averaged out."""

    def __repr__(self) -> str:
        return describe(self, "field", "log_probability")
