"""Expected values at a sample size, from a known population or over all subsamples, by plain sums."""

import numpy as np
from scipy import stats
from scipy.special import entr


def expected_resolution(p, size):
    """Each state's part is smooth in its probability, so for many states it is read off a grid."""
    grid = np.unique(p) if len(p) <= 400 else np.geomspace(max(p.min(), 1e-7 / size), p.max(), 400)
    spread = 8 * np.sqrt(size * grid) + 12
    counts = [np.arange(max(int(mean - x), 0), mean + x) // 1 for mean, x in zip(size * grid, spread, strict=True)]
    parts = [np.sum(stats.binom.pmf(k, size, q) * entr(k / size)) / q for k, q in zip(counts, grid, strict=True)]
    return np.sum(p * np.interp(np.log(p), np.log(grid), parts))


def expected(p, size):
    """What `extrapolate` estimates, for independent draws from the probabilities `p`."""
    p = p[p > 0]
    missed = np.exp(size * np.log1p(-p))
    resolution = expected_resolution(p, size)
    return {
        "hill_0": np.sum(1 - missed),
        "hill_1": np.exp(resolution),
        "hill_2": size / (1 + (size - 1) * np.sum(p**2)),
        "coverage": 1 - np.sum(p * missed),
        "resolution": resolution,
    }


def rarefied_resolution(counts, size):
    """The mean of H[s] over all subsamples."""
    return sum(
        np.sum(stats.hypergeom.pmf(np.arange(k + 1), sum(counts), k, size) * entr(np.arange(k + 1) / size))
        for k in counts
    )
