"""Slow checks of error rates: `python -m bench.calibration [compare|chains|independent|filtered|tables ...]`."""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import pandas as pd
from scipy.signal import lfilter
from scipy.stats import entropy, norm

import jaxrel as jr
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


CHAINS: dict[str, Chain] = {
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
    "period 2, M = 2,000": partial(periodic, 2, 1, 2000),
    "period 60 in 6 phases, M = 6,000": partial(periodic, 6, 10, 6000),
    "sliding windows of 10 bits, M = 5,000": partial(windows, 10, 5000),
    "6 trials of 500 that differ": partial(trial_effects, 6, 500),
    "40 trials of 200 that differ": partial(trial_effects, 40, 200),
    "30 trials of 300, stay 0.95": partial(sticky_trials, 30, 300),
}
POPULATIONS = {
    "2 states": np.array([0.9, 0.1]),
    "10 equal states": populations.uniform(10),
    "300 equal states": populations.uniform(300),
    "5,000 equal states": populations.uniform(5000),
    "geometric 0.95": populations.geometric(0.95),
    "lognormal 1.5 on 2,000": populations.lognormal(1.5, 2000),
    "Zipf 1.1 on 1e4": populations.zipf(1.1, 10**4),
    "Zipf 2 on 1e4": populations.zipf(2, 10**4),
}


def chains(n_runs: int = 200) -> Iterator[list[str]]:
    yield ["Series", "Coverage", "If taken as independent", "Bias", "If independent", "Width / ideal", "Block length"]
    for name, chain in CHAINS.items():
        rng, found = np.random.default_rng(0), []
        for _ in range(n_runs):
            states, truth = chain(rng)
            tally = jr.count(states, "auto", int(name.split()[0]) if "trials" in name else None)
            ours, plain = jr.entropy_interval(tally), jr.entropy_interval(tally.counts)
            covered = [x.low <= truth <= x.high for x in (ours, plain)]
            found.append(
                [*covered, ours.estimate - truth, plain.estimate - truth, ours.high - ours.low, tally.block_length]
            )
        columns = np.array(found, float).T
        ideal = 2 * np.quantile(np.abs(columns[2]), 0.95)
        means = columns[:4].mean(axis=1)
        figures = [f"{x:.1%}" for x in means[:2]] + [f"{x:+.3f}" for x in means[2:]]
        yield [name, *figures, f"{np.median(columns[4]) / ideal:.1f}", f"{np.median(columns[5]):,.0f}"]


def independent(n_runs: int = 200) -> Iterator[list[str]]:
    yield ["Independent rows", "M", "Taken as dependent", "Mean width / plain"]
    rng = np.random.default_rng(0)
    for name, p in POPULATIONS.items():
        for size in (100, 3000):
            tallies = [jr.count(rng.choice(len(p), size, p=p), "auto") for _ in range(n_runs)]
            ratios = [
                np.divide(*(x.high - x.low for x in map(jr.entropy_interval, (tally, tally.counts))))
                if tally.block_length > 1
                else 1
                for tally in tallies
            ]
            alarms = np.mean([tally.block_length > 1 for tally in tallies])
            yield [name, f"{size:,}", f"{alarms:.1%}", f"{np.mean(ratios):.3f}"]


def filtered(n_runs: int = 2000) -> Iterator[list[str]]:
    sizes = 10, 100, 1000, 10**4, 10**5
    yield ["Fires on: honest / no singletons / no doubletons either", *(f"M = {size:,}" for size in sizes)]
    rng = np.random.default_rng(0)
    for name, p in POPULATIONS.items():
        cells = []
        for size in sizes:
            counts = rng.multinomial(size, p, n_runs)
            cuts = [counts, *(np.where(counts[:200] < least, 0, counts[:200]) for least in (2, 3))]
            kept = [cut[cut.any(axis=1)] for cut in cuts]
            rates = [f"{np.isnan(jr.unseen_mass(x)).mean():.1%}" if len(x) else "-" for x in kept]
            cells.append(" / ".join(rates))
        yield [name, *cells]


def tables(n_runs: int = 100) -> Iterator[list[str]]:
    yield ["Samples", "Honest: withheld", "Filtered: withheld", "Coverage of the rest", "If none were withheld"]
    rng, p = np.random.default_rng(0), POPULATIONS["lognormal 1.5 on 2,000"]
    for n_samples in (3, 6, 12, 20, 30, 60):
        found = []
        for counts in rng.multinomial(1000, p, (n_runs, n_samples)):
            cut = counts * (counts.sum(axis=0) > 1)
            honest, ours, plain = map(jr.entropy_interval, (pd.DataFrame(counts), pd.DataFrame(cut), cut))
            covered = ((x.low <= entropy(p)) & (entropy(p) <= x.high) for x in (ours, plain))
            found.append([honest.filtered, ours.filtered, *covered])
        alarms, withheld, held, unchecked = np.mean(found, axis=(0, 2))
        rest = f"{held / (1 - withheld):.1%}" if withheld < 1 else "-"
        yield [str(n_samples), f"{alarms:.1%}", f"{withheld:.1%}", rest, f"{unchecked:.1%}"]


def compare(n_runs: int = 400) -> Iterator[list[str]]:
    statistics = ["hill_0", "resolution", "relevance"]
    yield ["Samples", "Populations", *(f"{name}: rejects, interval holds 0" for name in statistics)]
    rng = np.random.default_rng(0)
    for n_shallow, n_deep, scatter, shift in (
        *((*sizes, 0, 0) for sizes in ((4, 4), (3, 12), (12, 3), (10, 10))),
        (5, 5, 0.05, 0),
        (5, 5, 0, 0.1),
    ):
        groups, found = np.repeat([0, 1], [n_shallow, n_deep]), []
        for seed in range(n_runs):
            exponents = 1 + shift * groups + scatter * rng.normal(size=len(groups))
            depths = rng.integers(1000, 1300, len(groups)) * 10**groups
            counts = [rng.multinomial(n, populations.zipf(x, 500)) for n, x in zip(depths, exponents, strict=True)]
            results = jr.compare(np.array(counts), groups, statistics, seed, n_resamples=30, n_permutations=499)
            found.append([(x.p_value <= 0.05, x.low <= 0 <= x.high) for x in results.values()])
        kind = f"exponents {shift} apart" if shift else "alike, with scatter" if scatter else "identical"
        rates = [f"{rejects:.1%}, {holds:.1%}" for rejects, holds in np.mean(found, axis=0)]
        yield [f"{n_shallow} shallow, {n_deep} deep", kind, *rates]


def main() -> None:
    """Run the checks that are named, or all. A number among the arguments sets the runs for each figure."""
    warnings.simplefilter("ignore", RuntimeWarning)
    n_runs, names = [int(x) for x in sys.argv[1:] if x.isdecimal()], [x for x in sys.argv[1:] if not x.isdecimal()]
    for check in (compare, chains, independent, filtered, tables):
        if check.__name__ in names or not names:
            for number, row in enumerate(check(*n_runs)):
                print(f"| {' | '.join(row)} |" + ("" if number else "\n|---|" + "--:|" * (len(row) - 1)), flush=True)
            print()


if __name__ == "__main__":
    main()
