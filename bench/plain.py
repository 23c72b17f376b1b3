"""Jobs that no package offers, as a skilled user would write them in NumPy.

SciPy and Numba are imported where they are used, so that a timed script pays only for what it needs.
"""

import math
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np


def _entropies(p: np.ndarray) -> np.ndarray:
    from scipy.special import entr

    return entr(p).sum(axis=-1)


def _statistics(subsamples: np.ndarray, statistic: str, size: int) -> Any:
    if statistic == "resolution":
        return _entropies(subsamples / size)
    if statistic == "relevance":
        return [_entropies(np.arange(len(m)) * m / size) for m in map(np.bincount, subsamples)]
    from bench.baselines import greedy_entropies

    spectra = ((np.flatnonzero(m[1:]) + 1, m) for m in map(np.bincount, subsamples))
    return [greedy_entropies(k, m[k])[0] for k, m in spectra]


def rarefy(counts: np.ndarray, statistic: str, size: int) -> np.ndarray:
    """One call for each sample's 100 subsamples, without its zeros, by the quicker of NumPy's two methods."""
    rng, values = np.random.default_rng(0), []
    for row in counts:
        seen = row[row > 0]
        method = "count" if min(size, seen.sum() - size) < 15 * len(seen) else "marginals"
        values.append(_statistics(rng.multivariate_hypergeometric(seen, size, 100, method=method), statistic, size))
    return np.array(values)


def compare(counts: np.ndarray, size: int) -> np.ndarray:
    """Welch's statistic for 9,999 ways of halving the samples."""
    values = rarefy(counts, "resolution", size).mean(axis=1)
    first, second = np.split(np.random.default_rng(0).permuted(np.tile(values, (9999, 1)), axis=1), 2, axis=1)
    return (second.mean(axis=1) - first.mean(axis=1)) / np.sqrt(first.var(axis=1) + second.var(axis=1))


def plugin_entropies(p: np.ndarray, size: int) -> np.ndarray:
    """Of 1,000 samples: drawn state by state, or observation by observation where that is quicker."""
    rng = np.random.default_rng(0)
    if size > len(p):
        return _entropies(rng.multinomial(size, p, 1000) / size)
    states = np.searchsorted(np.cumsum(p), np.sort(rng.random((1000, size))))
    starts = np.flatnonzero(np.diff(states, prepend=-1))
    share = np.diff(starts, append=states.size) / size
    return np.bincount(starts // size, -share * np.log(share))


def log_evidence(counts: np.ndarray, labels: np.ndarray) -> float:
    from scipy.special import gammaln

    total, size = np.bincount(labels, counts), np.bincount(labels, counts > 0)
    total, size = total[size > 0], size[size > 0]
    return np.sum(gammaln(total + 1) - total * np.log(size)) + gammaln(len(size)) - gammaln(total.sum() + len(size))


def boundary_probability(counts: np.ndarray) -> np.ndarray:
    """The chance of a cut between neighbouring classes, by sums forward and back for each number of blocks."""
    from scipy.special import gammaln, logsumexp

    k, m = np.unique(counts, return_counts=True)
    total, size = (np.subtract.outer(x, x).T for x in np.pad(np.cumsum([k * m, m], axis=1), ((0, 0), (1, 0))))
    score = np.where(size > 0, gammaln(np.abs(total) + 1) - total * np.log(np.maximum(size, 1)), -np.inf)
    number = np.arange(1, len(k) + 1)
    g = gammaln(number) - gammaln(counts.sum() + number)
    ahead, back = np.full((2, len(k) + 1, len(k) + 1), -np.inf)
    ahead[0, 0], back[1:, -1] = 0, g
    for n in number:
        ahead[n, n:] = logsumexp(ahead[n - 1, n - 1 : -1, None] + score[n - 1 : -1, n:], axis=0)
    for n in number[::-1] - 1:
        back[n, n:-1] = logsumexp(score[n:-1, n + 1 :] + back[n + 1, n + 1 :], axis=1)
    return np.exp(logsumexp(ahead + back, axis=0) - back[0, 0])[1:-1]


def draw_probabilities(total: np.ndarray, size: np.ndarray, n_draws: int) -> tuple[np.ndarray, ...]:
    mass = np.random.default_rng(0).dirichlet(total + 1, n_draws)
    relevance = _entropies(mass)
    return mass / size, relevance, relevance + mass @ np.log(size)


def frontier(sample_size: int, mu: Sequence[float]) -> np.ndarray:
    """The greatest H[K] + mu H[s], by the knapsack over counts, for all mu at once."""
    best = np.full((sample_size + 1, len(mu)), -np.inf)
    best[0] = 0
    for k in range(1, sample_size + 1):
        before = best.copy()
        for total in range(k, sample_size + 1, k):
            term = total / sample_size * (np.log(sample_size / total) + np.multiply(mu, np.log(sample_size / k)))
            np.maximum(best[total:], before[:-total] + term, out=best[total:])
    return best[-1]


def hidden_field_spins(sample_size: int, n_spins: int) -> np.ndarray:
    rng = np.random.default_rng(0)
    up = rng.random((sample_size, n_spins)) < 1 / (1 + np.exp(-2 * rng.normal(size=(sample_size, 1))))
    return 2 * up.astype(np.int8) - 1


def explained_variance(labels: np.ndarray, covariate: np.ndarray) -> float:
    values, sizes = np.log(np.maximum(np.bincount(labels), 1))[labels], np.bincount(covariate)
    within = np.sum((values - (np.bincount(covariate, values) / sizes)[covariate]) ** 2) / (len(values) - len(sizes))
    return 1 - within / values.var(ddof=1)


def sequence_weights(codes: np.ndarray, identity: float = 0.8) -> np.ndarray:
    """Through BLAS, comparing each pair once."""
    one_hot, neighbours = np.eye(21, dtype=np.float32)[codes].reshape(len(codes), -1), np.zeros(len(codes))
    for first in range(0, len(codes), 2048):
        near = one_hot[first : first + 2048] @ one_hot[first:].T >= identity * codes.shape[1] - 1e-6
        neighbours[first : first + 2048] += near.sum(axis=1)
        neighbours[first + 2048 :] += near[:, 2048:].sum(axis=0)
    return 1 / neighbours


def thinned(letters: np.ndarray, identity: float) -> np.ndarray:
    kept, filled = np.ones(len(letters), bool), letters != ord("-")
    for i, row in enumerate(letters):
        if kept[i]:
            unequal = np.sum(letters[i + 1 :] != row, axis=1)
            kept[i + 1 :] &= unequal >= (1 - identity - 1e-9) * np.sum(filled[i + 1 :] | filled[i], axis=1)
    return letters[kept]


def _relevance_of_keys(keys: np.ndarray) -> float:
    m = np.bincount(np.unique(keys, return_counts=True)[1])
    k = np.flatnonzero(m)
    mass = k * m[k] / len(keys)
    return float(-(mass * np.log(mass)).sum())


def select_variables(data: np.ndarray, n: int, n_runs: int, seed: int = 0) -> np.ndarray:
    """Final H[K] of each run of steepest ascent over single swaps; rows are hashed to 64 bits."""
    rng, n_columns = np.random.default_rng(seed), data.shape[1]
    salt = rng.integers(0, 2**64, (n_columns, int(data.max()) + 1), dtype=np.uint64)
    hashed = np.take_along_axis(salt, data.T.astype(np.intp), axis=1)
    finals = []
    for _ in range(n_runs):
        chosen = set(rng.choice(n_columns, n, replace=False).tolist())
        keys = hashed[list(chosen)].sum(axis=0)
        value = _relevance_of_keys(keys)
        while True:
            swaps = ((out, new) for out in chosen for new in range(n_columns) if new not in chosen)
            best, out, new = max((_relevance_of_keys(keys - hashed[o] + hashed[w]), o, w) for o, w in swaps)
            if best <= value + 1e-12:
                break
            chosen ^= {out, new}
            keys, value = keys - hashed[out] + hashed[new], best
        finals.append(value)
    return np.array(finals)


def multiscale_relevance(ticks: np.ndarray, n_ticks: int) -> float:
    """Area under one train's resolution-relevance curve; ``ticks`` holds each spike's tick, sorted."""
    top = round(math.log10(0.99 * n_ticks), 2)
    points, total = [(0.0, 0.0), (1.0, 0.0)], len(ticks)
    for n_bins in [*np.unique(np.logspace(0.4, top, 100).astype(int)), n_ticks]:
        width, n_long = divmod(n_ticks, n_bins)
        edge = n_long * (width + 1)
        bins = np.where(ticks < edge, ticks // (width + 1), n_long + (ticks - edge) // width)
        m = np.bincount(np.diff(np.flatnonzero(np.r_[True, bins[1:] != bins[:-1], True])))
        k = np.flatnonzero(m)
        mass = k * m[k] / total
        points.append((-mass @ np.log(k / total) / math.log(total), -mass @ np.log(mass) / math.log(total)))
    resolution, relevance = np.array(sorted(points)).T
    return float(np.trapezoid(relevance, resolution))


def subset_relevances(codes: np.ndarray, masks: np.ndarray) -> list[float]:
    """Rows are hashed to 64 bits."""
    salt = np.random.default_rng(0).integers(0, 2**64, (codes.shape[1], codes.max() + 1), dtype=np.uint64)
    hashed = np.take_along_axis(salt, codes.T.astype(np.intp), axis=1)
    return [_relevance_of_keys(hashed[mask].sum(axis=0)) for mask in masks]


def cut_entropies(linkage: np.ndarray) -> list[tuple[float, float, float]]:
    """H[s], H[K] and the greedy H[Q*] of each cut, keeping the number of clusters of each size up to date."""
    from bench.baselines import greedy_entropies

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
    """The best likelihood along Giada and Marsili's merges, with a table of gains and the best of each row."""

    def likelihood(n: np.ndarray, c: np.ndarray) -> np.ndarray:
        with np.errstate(all="ignore"):
            return np.where((c > n) & (n > 1), np.log(n / c) + (n - 1) * np.log((n * n - n) / (n * n - c)), 0) / 2

    between, size, alive = correlation.copy(), np.ones(len(correlation)), np.ones(len(correlation), bool)
    total, gains, path = size.copy(), likelihood(np.array(2.0), 2 + 2 * between), [0.0]
    np.fill_diagonal(gains, -np.inf)
    partner, items = gains.argmax(axis=1), np.arange(len(size))
    best = gains[items, partner]
    for _ in range(len(size) - 1):
        j = partner[i := best.argmax()]
        path.append(path[-1] + gains[i, j])
        size[i], total[i], alive[j] = size[i] + size[j], total[i] + total[j] + 2 * between[i, j], False
        between[i] = between[:, i] = between[i] + between[j]
        own = likelihood(size, total)
        row = likelihood(size + size[i], total + total[i] + 2 * between[i]) - own - own[i]
        gains[i] = gains[:, i] = np.where(alive, row, -np.inf)
        gains[j] = gains[:, j] = gains[i, i] = -np.inf
        # A row may miss a better partner in i, as the row of i holds that pair.
        stale = np.append(np.flatnonzero(alive & ((partner == i) | (partner == j))), j)
        partner[stale] = gains[stale].argmax(axis=1)
        best[stale] = gains[stale, partner[stale]]
    return max(path)


def run_network(couplings: np.ndarray, n_times: int) -> np.ndarray:
    thresholds = np.random.default_rng(0).logistic(scale=0.5, size=(n_times + 100, len(couplings)))
    spins = np.ones(thresholds.shape)
    for time in range(1, len(spins)):
        spins[time] = np.sign(couplings @ spins[time - 1] - thresholds[time])
    return spins[100:].astype(np.int8)


def kinetic_likelihood(couplings: np.ndarray, fields: np.ndarray, spins: np.ndarray) -> float:
    return -np.log1p(np.exp(-2 * spins[1:] * (spins[:-1].astype(float) @ couplings.T + fields))).sum()


def gibbs(couplings: np.ndarray, sample_size: int, spacing: int = 8) -> np.ndarray:
    """2,048 chains side by side, with as many sweeps before the first row as jaxrel makes."""
    rng = np.random.default_rng(0)
    spins, rows = rng.choice([-1.0, 1.0], (len(couplings), 2048)), []
    for n_sweeps in [5 * spacing + 30] + [spacing] * ((sample_size - 1) // 2048):
        for _ in range(n_sweeps):
            for unit, threshold in enumerate(np.arctanh(rng.uniform(-1, 1, spins.shape))):
                spins[unit] = np.sign(couplings[unit] @ spins - threshold)
        rows.append(spins.T.astype(np.int8))
    return np.concatenate(rows)[:sample_size]


def exact_ising(spins: np.ndarray) -> np.ndarray:
    """L-BFGS on the likelihood over all states, with jaxrel's default penalty."""
    from scipy.optimize import minimize
    from scipy.special import logsumexp

    (n, n_units), rows = spins.shape, spins.astype(float)
    states = 2.0 * (np.arange(2**n_units)[:, None] >> np.arange(n_units) & 1) - 1
    observed = np.triu(rows.T @ rows, 1) / n + np.diag(rows.mean(axis=0))

    def loss(flat: np.ndarray) -> tuple[float, np.ndarray]:
        point = flat.reshape(observed.shape)
        above = np.triu(point, 1)
        log_weight = np.einsum("si,si->s", states @ above + np.diag(point), states)
        log_z = logsumexp(log_weight)
        p = np.exp(log_weight - log_z)
        moments = np.triu((states.T * p) @ states, 1) + np.diag(p @ states)
        return log_z - np.vdot(point, observed) + np.sum(above**2) / (2 * n), (moments - observed + above / n).ravel()

    above = np.triu(minimize(loss, np.zeros(n_units**2), jac=True, method="L-BFGS-B").x.reshape(observed.shape), 1)
    return above + above.T


def merged_groups(data: np.ndarray) -> float:
    """The log evidence that greedy merging of columns reaches. Each pair of groups is counted once, by `bincount`."""
    from scipy.special import gammaln

    n_rows = len(data)
    terms = gammaln(np.arange(n_rows + 1) + 0.5) - gammaln(0.5)

    def score(keys: np.ndarray, n_patterns: float) -> float:
        counts = np.bincount(keys) if n_patterns < 16 * n_rows else np.unique(keys, return_counts=True)[1]
        return terms[counts].sum() + math.lgamma(n_patterns / 2) - math.lgamma(n_patterns / 2 + n_rows)

    def union(one: int, other: int) -> tuple[np.ndarray, int]:
        return groups[one][0] * groups[other][1] + groups[other][0], groups[one][1] * groups[other][1]

    groups = {i: (column, int(column.max()) + 1) for i, column in enumerate(np.ascontiguousarray(data.T, np.intp))}
    own = {i: score(*group) for i, group in groups.items()}
    gains = {(i, j): score(*union(i, j)) - own[i] - own[j] for i in groups for j in range(i)}
    while gains and gains[best := max(gains, key=gains.__getitem__)] > 0:
        i, j = best
        groups[i] = union(i, j)
        own[i] += own.pop(j) + gains[best]
        del groups[j]
        gains = {pair: gain for pair, gain in gains.items() if i not in pair and j not in pair}
        gains |= {(i, k): score(*union(i, k)) - own[i] - own[k] for k in groups if k != i}
    return sum(own.values())
