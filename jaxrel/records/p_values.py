"""The p-value of a Monte Carlo test, and the adjustment of many p-values."""

import numpy as np
from numpy.typing import ArrayLike

from jaxrel.records.types import PerSample

# Scores that are equal on paper differ by rounding, and a lost tie would make the p-value too small.
_RELATIVE_TIE = 1e-9
_ABSOLUTE_TIE = 1e-11


def monte_carlo_p_value(observed: ArrayLike, null: np.ndarray) -> PerSample:
    """The share of scores, `observed` included, that are at least `observed`. `null` has the others on its last axis.

    Scores that are NaN are left out, which keeps the test exact among those that are defined. The result is NaN if
    `observed` is, or if no test was run.
    """
    observed = np.asarray(observed)
    least = observed * (1 - _RELATIVE_TIE * np.sign(observed)) - _ABSOLUTE_TIE
    n_as_high = np.sum(null >= least[..., None], axis=-1)
    n_defined = np.sum(~np.isnan(null), axis=-1)
    is_undefined = np.isnan(observed) | (null.shape[-1] == 0)
    return np.where(is_undefined, np.nan, (1 + n_as_high) / (1 + n_defined))[()]


def accepts_null(p_value: float, level: float, n_draws: int) -> bool:
    """Whether a test was run and keeps its hypothesis at this `level`. The least p-value of `n_draws` never does."""
    return p_value > max(1 - level, 1 / (n_draws + 1))


def q_values(p_values: np.ndarray) -> np.ndarray:
    """For each of a vector of tests, the least false discovery rate at which Benjamini and Hochberg's rule finds it.

    SciPy has this too, in a module that takes over half as long to import as JAX.
    """
    descending = np.argsort(-p_values)
    scaled = p_values[descending] * len(p_values) / np.arange(len(p_values), 0, -1)
    adjusted = np.empty_like(scaled)
    adjusted[descending] = np.minimum.accumulate(scaled)
    return adjusted
