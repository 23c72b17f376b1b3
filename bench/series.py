"""Series whose entropy is known: some on which the intervals were developed, and some that were held out."""

from bisect import bisect
from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.signal import lfilter
from scipy.stats import entropy, norm

from jaxrel import populations

Rng = np.random.Generator
Chain = Callable[[Rng], tuple[np.ndarray, float]]
"""Gives observations in order, and the entropy of their stationary law."""


def sticky(p: np.ndarray, stay: float | np.ndarray, n: int, rng: Rng) -> tuple[np.ndarray, float]:
    """Each step keeps its state with chance `stay`, which may differ by state, and otherwise draws a new one."""
    leave = np.broadcast_to(1 - np.asarray(stay), p.shape)
    visits = np.append(rng.choice(len(p), p=p), rng.choice(len(p), n, p=p * leave / np.sum(p * leave)))
    lengths = rng.geometric(leave[visits])
    needed = np.searchsorted(np.cumsum(lengths), n) + 1
    return np.repeat(visits[:needed], lengths[:needed])[:n], entropy(p)


def ring(n_states: int, steps: list[int], n: int, rng: Rng) -> tuple[np.ndarray, float]:
    return (rng.integers(n_states) + np.cumsum(rng.choice(steps, n))) % n_states, np.log(n_states)


def spins(n_spins: int, up: float, redraw: float, n: int, rng: Rng) -> tuple[np.ndarray, float]:
    columns = [sticky(np.array([1 - up, up]), 1 - redraw, n, rng)[0] for _ in range(n_spins)]
    return np.stack(columns, axis=1), n_spins * entropy([up, 1 - up])


def binned(memory: float, n_bins: int, n: int, rng: Rng) -> tuple[np.ndarray, float]:
    noise, edges = rng.normal(size=n) * np.sqrt(1 - memory**2), np.linspace(-3, 3, n_bins - 1)
    path = lfilter([1], [1, -memory], noise, zi=[memory * rng.normal()])[0]
    return np.digitize(path, edges), entropy(np.diff(norm.cdf(edges), prepend=0, append=1))


def emitted(laws: np.ndarray, hidden: np.ndarray, rng: Rng) -> tuple[np.ndarray, float]:
    """Draws from the law of each `hidden` state, all of which are equally likely."""
    states = np.zeros(len(hidden), int)
    for number, law in enumerate(laws):
        states[hidden == number] = rng.choice(len(law), np.sum(hidden == number), p=law)
    return states, entropy(laws.mean(axis=0))


def regimes(stay: float, n: int, rng: Rng) -> tuple[np.ndarray, float]:
    laws = np.stack([populations.zipf(exponent, 300) for exponent in (0.6, 1.8)])
    return emitted(laws, sticky(np.full(2, 0.5), stay, n, rng)[0], rng)


def rates(n_cells: int, low: float, high: float, stay: float, n: int, rng: Rng) -> tuple[np.ndarray, float]:
    """Words of cells that fire independently, all at one of two rates."""
    n_firing = np.array([word.bit_count() for word in range(2**n_cells)])
    laws = np.stack([rate**n_firing * (1 - rate) ** (n_cells - n_firing) for rate in (low, high)])
    return emitted(laws, sticky(np.full(2, 0.5), stay, n, rng)[0], rng)


def clusters(n_clusters: int, n_states: int, stay: float, n: int, rng: Rng) -> tuple[np.ndarray, float]:
    laws = np.kron(np.eye(n_clusters), populations.zipf(0.5, n_states)[None])
    return emitted(laws, sticky(populations.uniform(n_clusters), stay, n, rng)[0], rng)


def periodic(period: int, hold: int, n: int, rng: Rng) -> tuple[np.ndarray, float]:
    laws = np.stack([populations.dirichlet(0.1, 200, seed) for seed in range(period)])
    return emitted(laws, (rng.integers(period * hold) + np.arange(n)) // hold % period, rng)


def windows(width: int, n: int, rng: Rng) -> tuple[np.ndarray, float]:
    bits = rng.random(n + width - 1) < 0.25
    return np.lib.stride_tricks.sliding_window_view(bits, width), width * entropy([0.25, 0.75])


def trial_effects(n_trials: int, length: int, rng: Rng) -> tuple[np.ndarray, float]:
    laws = np.stack([populations.zipf(exponent, 100) for exponent in np.linspace(0.7, 1.6, 8)])
    return emitted(laws, np.repeat(rng.integers(8, size=n_trials), length), rng)


def sticky_trials(n_trials: int, length: int, rng: Rng) -> tuple[np.ndarray, float]:
    parts = [sticky(populations.zipf(1, 500), 0.95, length, rng) for _ in range(n_trials)]
    return np.concatenate([states for states, _ in parts]), parts[0][1]


def held(p: np.ndarray, lengths: Callable[[Rng, int], np.ndarray], n: int, rng: Rng) -> tuple[np.ndarray, float]:
    """Independent draws, each held for a time that does not depend on its state."""
    path = np.repeat(rng.choice(len(p), 2 * n, p=p), lengths(rng, 2 * n))
    return path[n : 2 * n], entropy(p)


def echoes(p: np.ndarray, chance: float, reach: int, n: int, rng: Rng) -> tuple[np.ndarray, float]:
    """Each step copies one of the last `reach` with this `chance`, as a text returns to its words."""
    steps = np.arange(2 * n)
    source = np.where(rng.random(2 * n) < chance, np.maximum(steps - rng.integers(1, reach + 1, 2 * n), 0), steps)
    while (source[source] != source).any():
        source = source[source]
    return rng.choice(len(p), 2 * n, p=p)[source[n:]], entropy(p)


def markov(n_states: int, concentration: float, stay: float, n: int, rng: Rng) -> tuple[np.ndarray, float]:
    """A chain whose matrix of transitions is random, but the same in every run."""
    moves = np.random.default_rng(n_states).dirichlet(np.full(n_states, concentration), n_states)
    moves = stay * np.eye(n_states) + (1 - stay) * moves
    p = np.linalg.matrix_power(moves, 2**16)[0]
    p /= p.sum()
    limits, path = moves.cumsum(axis=1).tolist(), [rng.choice(n_states, p=p)]
    for chance in rng.random(n - 1).tolist():
        path.append(min(bisect(limits[path[-1]], chance), n_states - 1))
    return np.array(path), entropy(p)


def topics(n_topics: int, n_words: int, stay: float, n: int, rng: Rng) -> tuple[np.ndarray, float]:
    """Each topic bends one Zipf law in a way of its own."""
    laws = populations.zipf(1.1, n_words) * np.random.default_rng(0).lognormal(0, 1, (n_topics, n_words))
    laws /= laws.sum(axis=1, keepdims=True)
    return emitted(laws, sticky(populations.uniform(n_topics), stay, n, rng)[0], rng)


def uneven_trials(n_trials: int, rng: Rng) -> tuple[np.ndarray, float]:
    p = populations.lognormal(1, 200)
    return np.concatenate([sticky(p, 0.8, 100 * (1 + i), rng)[0] for i in range(n_trials)]), entropy(p)


TUNING: dict[str, Chain] = {
    "2 states, stay 0.95, M = 5,000": partial(sticky, np.array([0.8, 0.2]), 0.95, 5000),
    "2 states, stay 0.995, M = 2,000": partial(sticky, np.array([0.7, 0.3]), 0.995, 2000),
    "3 states, stay 0.99, M = 2,000": partial(sticky, np.array([0.6, 0.3, 0.1]), 0.99, 2000),
    "8 equal states, stay 0.98, M = 10,000": partial(sticky, populations.uniform(8), 0.98, 10_000),
    "Zipf 1 on 50, stay 0.3, M = 1,000": partial(sticky, populations.zipf(1, 50), 0.3, 1000),
    "Zipf 1 on 50, stay 0.9, M = 5,000": partial(sticky, populations.zipf(1, 50), 0.9, 5000),
    "Zipf 1 on 50, stay 0.998, M = 10,000": partial(sticky, populations.zipf(1, 50), 0.998, 10_000),
    "Zipf 1.2 on 1e4, stay 0.9, M = 10,000": partial(sticky, populations.zipf(1.2, 10**4), 0.9, 10_000),
    "2,000 equal states, stay 0.9, M = 10,000": partial(sticky, populations.uniform(2000), 0.9, 10_000),
    "rare states stay longest, M = 10,000": partial(
        sticky, populations.zipf(1.3, 40), np.linspace(0.3, 0.99, 40), 10**4
    ),
    "walk on a ring of 30, M = 10,000": partial(ring, 30, [-1, 0, 1], 10_000),
    "walk of period 2 on a ring of 200, M = 20,000": partial(ring, 200, [-1, 1], 20_000),
    "3 clusters of 1,000, stay 0.998, M = 5,000": partial(clusters, 3, 1000, 0.998, 5000),
    "slow cycle of 12, M = 5,000": partial(ring, 12, [0] * 9 + [1], 5000),
    "10 spins, redrawn at 0.05, M = 10,000": partial(spins, 10, 0.2, 0.05, 10_000),
    "AR(1) 0.98 in 20 bins, M = 10,000": partial(binned, 0.98, 20, 10_000),
    "two hidden regimes, stay 0.99, M = 10,000": partial(regimes, 0.99, 10_000),
    "8 cells at two close rates, stay 0.996, M = 5,000": partial(rates, 8, 0.07, 0.12, 0.996, 5000),
    "8 cells at two close rates, stay 0.996, M = 20,000": partial(rates, 8, 0.07, 0.12, 0.996, 20_000),
    "8 cells at two very close rates, stay 0.998, M = 20,000": partial(rates, 8, 0.08, 0.105, 0.998, 20_000),
    "4 topics on 1,000 words, stay 0.999, M = 20,000": partial(topics, 4, 1000, 0.999, 20_000),
    "period 2, M = 2,000": partial(periodic, 2, 1, 2000),
    "period 60 in 6 phases, M = 6,000": partial(periodic, 6, 10, 6000),
    "sliding windows of 10 bits, M = 5,000": partial(windows, 10, 5000),
    "6 trials of 500 that differ": partial(trial_effects, 6, 500),
    "40 trials of 200 that differ": partial(trial_effects, 40, 200),
    "30 trials of 300, stay 0.95": partial(sticky_trials, 30, 300),
}
HELD_OUT: dict[str, Chain] = {
    "2 equal states, stay 0.9, M = 4,000": partial(sticky, populations.uniform(2), 0.9, 4000),
    "4 states, stay 0.97, M = 6,000": partial(sticky, np.array([0.5, 0.25, 0.15, 0.1]), 0.97, 6000),
    "20 equal states, stay 0.95, M = 20,000": partial(sticky, populations.uniform(20), 0.95, 20_000),
    "500 equal states, stay 0.7, M = 3,000": partial(sticky, populations.uniform(500), 0.7, 3000),
    "geometric 0.9, stay 0.8, M = 2,000": partial(sticky, populations.geometric(0.9), 0.8, 2000),
    "lognormal 1.5 on 1,000, stay 0.85, M = 20,000": partial(sticky, populations.lognormal(1.5, 1000), 0.85, 20_000),
    "Zipf 1.5 on 5,000, stay 0.6, M = 5,000": partial(sticky, populations.zipf(1.5, 5000), 0.6, 5000),
    "common states stay longest, M = 8,000": partial(
        sticky, populations.zipf(1, 200), np.geomspace(0.97, 0.4, 200), 8000
    ),
    "Zipf 0.8 on 300, held for 7, M = 7,000": partial(
        held, populations.zipf(0.8, 300), lambda _, n: np.full(n, 7), 7000
    ),
    "Zipf 1 on 100, held for a lognormal time, M = 10,000": partial(
        held, populations.zipf(1, 100), lambda rng, n: np.ceil(rng.lognormal(1, 1, n)).astype(int), 10_000
    ),
    "Zipf 1.1 on 3,000, echoes within 100, M = 15,000": partial(echoes, populations.zipf(1.1, 3000), 0.4, 100, 15_000),
    "random chain on 12, M = 3,000": partial(markov, 12, 0.2, 0.8, 3000),
    "random chain on 150, M = 8,000": partial(markov, 150, 0.03, 0.3, 8000),
    "10 topics on 2,000 words, stay 0.995, M = 20,000": partial(topics, 10, 2000, 0.995, 20_000),
    "5 clusters of 40, stay 0.99, M = 10,000": partial(clusters, 5, 40, 0.99, 10_000),
    "walk on a ring of 16, M = 5,000": partial(ring, 16, [-2, -1, 1, 2], 5000),
    "drifting cycle of 50, M = 10,000": partial(ring, 50, [0, 0, 1], 10_000),
    "period 24 in 4 phases, M = 4,800": partial(periodic, 4, 6, 4800),
    "period 350 in 7 phases, M = 10,000": partial(periodic, 7, 50, 10_000),
    "AR(1) 0.9 in 40 bins, M = 4,000": partial(binned, 0.9, 40, 4000),
    "6 spins, redrawn at 0.1, M = 5,000": partial(spins, 6, 0.35, 0.1, 5000),
    "10 cells at two rates, stay 0.98, M = 10,000": partial(rates, 10, 0.03, 0.2, 0.98, 10_000),
    "sliding windows of 6 bits, M = 2,000": partial(windows, 6, 2000),
    "12 trials of 400 that differ": partial(trial_effects, 12, 400),
    "10 trials of 100 to 1,000, stay 0.8": partial(uneven_trials, 10),
}
TRIALS: dict[str, int | np.ndarray] = {
    "6 trials of 500 that differ": 6,
    "40 trials of 200 that differ": 40,
    "30 trials of 300, stay 0.95": 30,
    "12 trials of 400 that differ": 12,
    "10 trials of 100 to 1,000, stay 0.8": np.repeat(np.arange(10), 100 * np.arange(1, 11)),
}
"""What `count` is told about the series that come in trials."""
