"""The same work through other packages."""

import warnings
from collections import Counter

import numpy as np

from bench.baselines import greedy_entropies


def power_law_test(values: np.ndarray, n_resamples: int) -> float:
    """The fit and the goodness-of-fit bootstrap of Clauset, Shalizi & Newman, through `powerlaw` at its defaults."""
    import powerlaw

    rng = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore"):
        fit = powerlaw.Fit(values, discrete=True, verbose=0)
        body, distances = values[values < fit.xmin], []
        for n_body in rng.binomial(len(values), len(body) / len(values), n_resamples):
            tail = fit.power_law.generate_random(len(values) - n_body, estimate_discrete=True)
            distances.append(
                powerlaw.Fit(np.append(rng.choice(body, n_body), tail), discrete=True, verbose=0).power_law.D
            )
        return float(np.mean(np.array(distances) >= fit.power_law.D))


def cut_entropies(linkage: np.ndarray) -> list[tuple[float, float, float]]:
    """H[s], H[K] and the greedy H[Q*] of each cut, keeping the number of clusters of each size up to date."""
    n = len(linkage) + 1
    sizes, multiplicity, points = np.append(np.ones(n), linkage[:, 3]).astype(int).tolist(), Counter({1: n}), []
    for first, second in linkage[:, :2].astype(int).tolist():
        for size, step in (sizes[first], -1), (sizes[second], -1), (sizes[first] + sizes[second], 1):
            multiplicity[size] += step
            if not multiplicity[size]:
                del multiplicity[size]
        k, m = np.array(sorted(multiplicity.items())).T.copy()
        mass = k * m / n
        points.append((-mass @ np.log(k / n), -mass @ np.log(mass), greedy_entropies(k, m)[1]))
    return points


def merged_likelihood(correlation: np.ndarray) -> float:
    """The best likelihood along Giada and Marsili's merges, with a table of gains of which one row is renewed."""

    def likelihood(n: np.ndarray, c: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.where((c > n) & (n > 1), np.log(n / c) + (n - 1) * np.log((n * n - n) / (n * n - c)), 0) / 2

    between, size, alive = correlation.copy(), np.ones(len(correlation)), np.ones(len(correlation), bool)
    total, gains, path = size.copy(), likelihood(np.array(2.0), 2 + 2 * between), [0.0]
    np.fill_diagonal(gains, -np.inf)
    for _ in range(len(size) - 1):
        i, j = divmod(gains.argmax(), len(size))
        path.append(path[-1] + gains[i, j])
        size[i], total[i], alive[j] = size[i] + size[j], total[i] + total[j] + 2 * between[i, j], False
        between[i] = between[:, i] = between[i] + between[j]
        own = likelihood(size, total)
        row = likelihood(size + size[i], total + total[i] + 2 * between[i]) - own - own[i]
        gains[i] = gains[:, i] = np.where(alive, row, -np.inf)
        gains[j] = gains[:, j] = gains[i, i] = -np.inf
    return max(path)
