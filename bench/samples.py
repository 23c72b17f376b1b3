"""Timed jobs on many samples and on dependent rows, in the form of `bench.jobs`."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.special import entr

import jaxrel as jr
from bench import baselines
from bench.calibration import sticky
from bench.jobs import Pair


def table(n_states: int, least: int, n_samples: int = 500) -> np.ndarray:
    """Samples of one Zipf population, from `least` observations up to ten times as many."""
    rng = np.random.default_rng(0)
    return rng.multinomial(rng.integers(least, 10 * least, n_samples), baselines.zipf(1.0, n_states))


def resolutions(subsamples: np.ndarray) -> np.ndarray:
    return entr(subsamples / subsamples[0].sum()).sum(axis=1)


def relevances(subsamples: np.ndarray) -> list[float]:
    return [entr(np.arange(len(m)) * m / subsamples[0].sum()).sum() for m in map(np.bincount, subsamples)]


def partition_entropies(subsamples: np.ndarray) -> list[float]:
    spectra = ((np.flatnonzero(m[1:]) + 1, m) for m in map(np.bincount, subsamples))
    return [baselines.greedy_entropies(k, m[k])[0] for k, m in spectra]


STATISTICS = {"resolution": resolutions, "relevance": relevances, "partition_entropy": partition_entropies}


def numpy_rarefy(counts: np.ndarray, statistic: str, size: int, method: str) -> np.ndarray:
    """One call for each sample's 100 subsamples, without its zeros, by the quicker of NumPy's two methods."""
    draw = partial(np.random.default_rng(0).multivariate_hypergeometric, nsample=size, size=100, method=method)
    return np.array([STATISTICS[statistic](draw(row[row > 0])) for row in counts])


def rarefy(statistic: str, n_states: int, least: int, size: int, method: str, n_samples: int = 500) -> Pair:
    counts = table(n_states, least, n_samples)
    return partial(jr.rarefy, counts, statistic, size, 100), partial(numpy_rarefy, counts, statistic, size, method)


def compare() -> Pair:
    counts, rng = table(2000, 5000, 100), np.random.default_rng(0)

    def by_numpy() -> np.ndarray:
        values = numpy_rarefy(counts, "resolution", 5000, "count").mean(axis=1)
        first, second = np.split(rng.permuted(np.tile(values, (9999, 1)), axis=1), 2, axis=1)
        return (second.mean(axis=1) - first.mean(axis=1)) / np.sqrt(first.var(axis=1) + second.var(axis=1))

    return partial(jr.compare, counts, np.arange(100) // 50, "resolution", size=5000), by_numpy


def block_bootstrap() -> Pair:
    rng = np.random.default_rng(0)
    states = sticky(baselines.zipf(1.2, 1000), 0.9, 10**5, rng)[0]
    blocks = states.reshape(-1, 200)
    return (
        lambda: jr.bootstrap(jr.count(states, 50), "resolution"),
        lambda: [entr(np.bincount(blocks[rng.integers(500, size=500)].ravel()) / 10**5).sum() for _ in range(1000)],
    )


def series_interval() -> Pair:
    states = sticky(baselines.zipf(1.2, 1000), 0.9, 10**6, np.random.default_rng(0))[0]
    return lambda: jr.entropy_interval(jr.count(states, "auto")), None


JOBS: dict[str, Callable[[], Pair]] = {
    "rarefy 500 x 100, H[s], 2,000 states to 5,000": partial(rarefy, "resolution", 2000, 5000, 5000, "count"),
    "rarefy 500 x 100, H[K], 2,000 states to 5,000": partial(rarefy, "relevance", 2000, 5000, 5000, "count"),
    "rarefy 500 x 100, Q*, 2,000 states to 5,000": partial(rarefy, "partition_entropy", 2000, 5000, 5000, "count"),
    "rarefy 500 x 100, H[s], 300 states to 1,000": partial(rarefy, "resolution", 300, 1000, 1000, "count"),
    "rarefy 500 x 100, H[s], 20 states to 1,000": partial(rarefy, "resolution", 20, 1000, 1000, "marginals"),
    "rarefy 500 x 100, H[s], 5,000 states to 500": partial(rarefy, "resolution", 5000, 10**4, 500, "count"),
    "rarefy 50 x 100, H[s], 50,000 states to 50,000": partial(
        rarefy, "resolution", 50_000, 50_000, 50_000, "count", 50
    ),
    "rarefy 50 x 100, H[s], 1,000 states to 1e6": partial(rarefy, "resolution", 1000, 10**6, 10**6, "marginals", 50),
    "compare 100 samples of 2,000 states": compare,
    "block bootstrap of H[s], M = 1e5": block_bootstrap,
    "interval of a chain, with its block length, M = 1e6": series_interval,
}
