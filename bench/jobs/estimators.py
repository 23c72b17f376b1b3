"""Each state's probability."""

from functools import partial

import numpy as np
from scipy.optimize import nnls

import jaxrel as jr
from bench import inputs
from bench.job import Ways, job

_RATES = np.r_[np.geomspace(1e-4, 0.7, 12), np.arange(1, 15, 0.25) ** 2]
_HIGHEST_FITTED = 200  # higher counts are off the grid,
_HIGHEST_CORRECTED = 150  # and those near its end would be drawn inward


def by_point_rates(counts: np.ndarray) -> np.ndarray:
    """The usual fit: point rates on a fixed grid, weighted by Newton steps that each solve a least-squares problem."""
    multiplicity = np.bincount(counts[(counts > 0) & (counts <= _HIGHEST_FITTED)])
    frequency = np.flatnonzero(multiplicity)
    if not len(frequency):
        return counts / counts.sum()
    share = multiplicity[frequency] / multiplicity.sum()
    logs = frequency[:, None] * np.log(_RATES) - np.log(np.expm1(_RATES))
    likelihood = np.exp(logs - logs.max(axis=1, keepdims=True))
    weights = share @ (likelihood / likelihood.sum(axis=1, keepdims=True))
    for _ in range(50):
        chance = likelihood @ weights
        if np.max(share / chance @ likelihood) < 1 + 1e-4:
            break
        system = np.sqrt(share)[:, None] * (likelihood / chance[:, None] - 2)
        proposed = nnls(np.vstack([system, np.ones(len(_RATES))]), np.r_[np.zeros(len(share)), 1], maxiter=10**4)[0]
        change = proposed / proposed.sum() - weights
        while share @ np.log(np.maximum(1 + likelihood @ change / chance, 1e-300)) < -1e-14:
            change /= 2
        weights = weights + change
    rate_of = np.zeros(_HIGHEST_FITTED + 1)
    rate_of[frequency] = likelihood @ (weights * _RATES) / (likelihood @ weights)
    return np.where(counts > _HIGHEST_CORRECTED, counts, rate_of[np.minimum(counts, _HIGHEST_FITTED)]) / counts.sum()


@job("`estimate_probabilities`; M", 1000, 10**6)
def one_sample(size: int) -> Ways:
    counts = inputs.zipf(size)
    return partial(jr.estimate_probabilities, counts), {"SciPy": partial(by_point_rates, counts)}


@job("`estimate_probabilities`; samples", 30, 3000)
def many_samples(size: int) -> Ways:
    table = inputs.table(2000, 1000, size)
    return partial(jr.estimate_probabilities, table), {"SciPy": lambda: [by_point_rates(row) for row in table]}
