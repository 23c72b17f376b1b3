"""Divergences of pairs of samples. The baselines give the plug-in estimate, which is less work."""

from functools import partial

import numpy as np
from scipy import stats
from scipy.spatial.distance import jensenshannon, pdist
from scipy.special import xlogy

import jaxrel as jr
from bench import baselines, inputs
from bench.job import Ways, job


def communities(n_samples: int, n_states: int, exponent: float, spread: float, least: int) -> np.ndarray:
    """Samples of populations that differ from one Zipf law by log-normal factors, at sizes up to ten times `least`."""
    rng = np.random.default_rng(0)
    weights = baselines.zipf(exponent, n_states) * rng.lognormal(0, spread, (n_samples, n_states))
    return rng.multinomial(rng.integers(least, 10 * least, n_samples), weights / weights.sum(axis=1, keepdims=True))


def all_pairs(case: tuple[int, float, float, int], size: int) -> Ways:
    counts = communities(size, *case)
    return partial(jr.divergence, counts), {"SciPy": partial(pdist, counts, "jensenshannon")}


TABLES = {"sparse, 5,000 states": (5000, 1.5, 2.0, 1000), "dense, 1,000 states": (1000, 0.5, 1.0, 20_000)}

for name, case in TABLES.items():
    job(f"`divergence` of all pairs, {name}; samples", 50, 500, growth=2, memory=2)(partial(all_pairs, case))


def plain_pair(first: np.ndarray, second: np.ndarray) -> tuple[float, float, np.ndarray]:
    """The plug-in estimate, the permutation test of G, and a binomial test of each state."""
    whole = first + second
    parts = np.vstack([first, np.random.default_rng(0).multivariate_hypergeometric(whole, first.sum(), 999)])
    scores = np.sum(xlogy(parts, parts) + xlogy(whole - parts, whole - parts), axis=1)
    law = stats.binom(whole, first.sum() / whole.sum())
    p_values = np.minimum(2 * np.minimum(law.cdf(first), law.sf(first - 1)), 1)
    return jensenshannon(first, second) ** 2, np.mean(scores >= scores[0]), stats.false_discovery_control(p_values)


@job("`divergence` of two samples, with its tests; states", 300, 30_000)
def pair(size: int) -> Ways:
    counts = inputs.table(size, 5 * size, 2)
    return partial(jr.divergence, *counts), {"NumPy": partial(plain_pair, *counts)}
