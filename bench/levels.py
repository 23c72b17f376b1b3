"""How often `supported_partition` counts levels wrongly: `python -m bench.levels [CHECK ...] [RUNS]`.

The checks are equal, tiny, planted, resampled, series and tuning. The allowance for dependence was chosen on the last,
and `series` is held out.
"""

import sys
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.signal import lfilter
from scipy.stats import norm

import jaxrel as jr

Rng = np.random.Generator
Rows = Iterator[list[str]]
Draw = Callable[[Rng], jr.Tally]


def levels(ratios: list[int], sizes: list[int] | int) -> np.ndarray:
    """A population with `sizes` states at each level of probability."""
    weights = np.repeat(ratios, sizes)
    return weights / weights.sum()


def n_blocks(p: np.ndarray, sample_size: int, n_runs: int) -> list[np.ndarray]:
    """Of Q* and of the supported partition, in each of many samples."""
    found = jr.simulate(p, sample_size, ["n_blocks", "n_levels"], n_runs, progress=False)
    return [result.samples for result in found.values()]


def equal(n_runs: int = 2000) -> Rows:
    per_state = 1, 3, 10, 30, 100, 1000
    yield ["Equal states", *(f"{n:,} each" for n in per_state)]
    for n_states in 2, 3, 5, 10, 20, 100, 1000:
        counts = np.random.default_rng(n_states).multinomial
        samples = [counts(n * n_states, levels([1], n_states), n_runs) for n in per_state]
        rates = [np.mean(jr.supported_partition(x, progress=False).n_blocks > 1) for x in samples]
        yield [f"{n_states:,}", *(f"{rate:.1%}" for rate in rates)]


def tiny(n_runs: int = 2000) -> Rows:
    """The worst cases: few states, at every small size."""
    yield ["Equal states", "Worst M", "Split there", "Last M above 10%", "Worst with `log_odds` above 1"]
    sizes = np.arange(2, 151)
    for n_states in 2, 3, 4, 5, 7, 10, 20:
        counts = np.random.default_rng(n_states).multinomial(
            sizes[:, None], levels([1], n_states), (len(sizes), n_runs)
        )
        distinct, index = np.unique(np.sort(counts).reshape(-1, n_states), axis=0, return_inverse=True)
        odds = jr.supported_partition(distinct, progress=False).log_odds[index].reshape(len(sizes), n_runs)
        split, clearly = (np.mean(odds > least, axis=1) for least in (0, 1))
        last = str(sizes[split > 0.1][-1]) if split.max() > 0.1 else "none"
        yield [str(n_states), str(sizes[split.argmax()]), f"{split.max():.1%}", last, f"{clearly.max():.1%}"]


def planted(n_runs: int = 500) -> Rows:
    yield ["Levels", "States in each", "M", "Q* right", "Median of Q*", "Supported right"]
    for ratios, sizes, sample_size in (
        ([1], [1000], 5000),
        ([1, 2], [200, 200], 6000),
        ([1, 2], [200, 200], 20_000),
        ([1, 4, 16], [100, 100, 100], 30_000),
        ([1, 10], [1000, 10], 10_000),
        ([1, 3, 9, 27], [300, 100, 30, 10], 20_000),
        ([1, 5, 25], [5, 5, 5], 1000),
        ([1, 2, 4, 8, 16], [20] * 5, 50_000),
        ([1, 2], [200, 200], 2000),
    ):
        optimal, supported = n_blocks(levels(ratios, sizes), sample_size, n_runs)
        setting = [":".join(map(str, ratios)), ", ".join(f"{size:,}" for size in sizes), f"{sample_size:,}"]
        right = [f"{np.mean(found == len(ratios)):.1%}" for found in (optimal, supported)]
        yield [*setting, right[0], f"{np.median(optimal):.0f}", right[1]]


def resampled(n_runs: int = 20) -> Rows:
    yield ["Levels", "States in each", "M", "Mean in the samples", "Mean in their resamples"]
    for ratios, size, sample_size in ([1], 1000, 5000), ([1], 100, 10_000), ([1, 4, 16], 100, 30_000):
        counts = np.random.default_rng(0).multinomial(sample_size, levels(ratios, size), n_runs)
        found = jr.bootstrap(counts, "n_levels", 100, progress=False)
        means = [f"{np.mean(values):.2f}" for values in (found.estimate, found.samples)]
        yield [":".join(map(str, ratios)), f"{size:,}", f"{sample_size:,}", *means]


def _sticky_path(p: np.ndarray, stay: float, n: int, rng: Rng) -> np.ndarray:
    """Each step keeps its state with chance `stay`, and otherwise draws a new one."""
    return rng.choice(len(p), n, p=p)[np.cumsum(np.append(0, rng.random(n - 1) >= stay))]


def sticky(p: np.ndarray, stay: float, n: int, rng: Rng) -> jr.Tally:
    return jr.count(_sticky_path(p, stay, n, rng))


def rooms(n_rooms: int, n_states: int, stay: float, n: int, rng: Rng) -> jr.Tally:
    """A slow choice of room, and a fresh choice among that room's states at each step."""
    room = _sticky_path(levels([1], n_rooms), stay, n, rng)
    return jr.count(room * n_states + rng.integers(n_states, size=n))


def ring(n_states: int, n: int, rng: Rng) -> jr.Tally:
    return jr.count(np.cumsum(rng.integers(-1, 2, n)) % n_states)


def quantiles(memory: float, n_bins: int, n: int, rng: Rng) -> jr.Tally:
    """An autoregressive process, cut into equally likely bins."""
    path = lfilter([np.sqrt(1 - memory**2)], [1, -memory], rng.normal(size=n), zi=[memory * rng.normal()])[0]
    return jr.count((norm.cdf(path) * n_bins).astype(int))


def spins(n_spins: int, stay: float, n: int, rng: Rng) -> jr.Tally:
    columns = [_sticky_path(levels([1], 2), stay, n, rng) for _ in range(n_spins)]
    return jr.count(np.stack(columns, axis=1))


def trials(p: np.ndarray, n_trials: int, length: int, rng: Rng) -> jr.Tally:
    """Each trial has probabilities of its own, whose mean is `p`."""
    states = [rng.choice(len(p), length, p=rng.dirichlet(2 * len(p) * p)) for _ in range(n_trials)]
    return jr.count(np.concatenate(states), trials=np.repeat(np.arange(n_trials), length))


def _in_order(cases: dict[str, tuple[Draw, int]], n_runs: int, seed: int) -> Rows:
    yield ["Series", "Levels", "Wrong if taken as independent", "Wrong", "Median dispersion"]
    for name, (draw, n_levels) in cases.items():
        tallies = [draw(np.random.default_rng([seed, run])) for run in range(n_runs)]
        plain = [jr.supported_partition(tally.counts) for tally in tallies]
        tempered = [jr.supported_partition(tally) for tally in tallies]
        wrong = [f"{np.mean([x.n_blocks != n_levels for x in found]):.1%}" for found in (plain, tempered)]
        yield [name, str(n_levels), *wrong, f"{np.median([x.dispersion for x in tempered]):.1f}"]


def tuning(n_runs: int = 200) -> Rows:
    cases: dict[str, tuple[Draw, int]] = {
        "10 states that stay with chance 0.9, M = 2,000": (partial(sticky, levels([1], 10), 0.9, 2000), 1),
        "2 states that stay with chance 0.9, M = 2,000": (partial(sticky, levels([1], 2), 0.9, 2000), 1),
        "2 rooms of 10 states, kept with chance 0.99, M = 4,000": (partial(rooms, 2, 10, 0.99, 4000), 1),
        "a walk on a ring of 12, M = 2,000": (partial(ring, 12, 2000), 1),
        "10 states in 4 trials of 500": (partial(trials, levels([1], 10), 4, 500), 1),
        "levels 1:5, 5 states each, stay 0.8, M = 4,000": (partial(sticky, levels([1, 5], 5), 0.8, 4000), 2),
    }
    return _in_order(cases, n_runs, seed=0)


def series(n_runs: int = 200) -> Rows:
    cases: dict[str, tuple[Draw, int]] = {
        "20 states that stay with chance 0.95, M = 10,000": (partial(sticky, levels([1], 20), 0.95, 10_000), 1),
        "the same, M = 1,000": (partial(sticky, levels([1], 20), 0.95, 1000), 1),
        "3 states that stay with chance 0.98, M = 3,000": (partial(sticky, levels([1], 3), 0.98, 3000), 1),
        "1,000 states that stay with chance 0.8, M = 3,000": (partial(sticky, levels([1], 1000), 0.8, 3000), 1),
        "4 rooms of 25 states, kept with chance 0.995, M = 10,000": (partial(rooms, 4, 25, 0.995, 10_000), 1),
        "a walk on a ring of 30, M = 10,000": (partial(ring, 30, 10_000), 1),
        "20 quantiles of a process with memory 0.99, M = 10,000": (partial(quantiles, 0.99, 20, 10_000), 1),
        "6 spins that stay with chance 0.98, M = 3,000": (partial(spins, 6, 0.98, 3000), 1),
        "30 states in 10 trials of 300": (partial(trials, levels([1], 30), 10, 300), 1),
        "30 states in 2 trials of 1,500": (partial(trials, levels([1], 30), 2, 1500), 1),
        "levels 1:4:16, 10 states each, stay 0.7, M = 15,000": (
            partial(sticky, levels([1, 4, 16], 10), 0.7, 15_000),
            3,
        ),
        "levels 1:6, 10 states each, in 20 trials of 200": (partial(trials, levels([1, 6], 10), 20, 200), 2),
    }
    return _in_order(cases, n_runs, seed=1)


def main() -> None:
    """Run the checks that are named, or all. A number among the arguments sets the runs for each figure."""
    n_runs = [int(word) for word in sys.argv[1:] if word.isdecimal()]
    names = [word for word in sys.argv[1:] if not word.isdecimal()]
    for check in equal, tiny, planted, resampled, series, tuning:
        if check.__name__ in names or not names:
            head, *rows = check(*n_runs)
            print(f"| {' | '.join(head)} |\n|---|" + "--:|" * (len(head) - 1))
            print(*(f"| {' | '.join(row)} |" for row in rows), "", sep="\n", flush=True)


if __name__ == "__main__":
    main()
