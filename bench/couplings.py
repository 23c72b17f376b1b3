"""Calibration of the tests of couplings: `python -m bench.couplings [--tuning] [NAME ...]`.

The method was developed on the cells, trials and seeds of `--tuning`. The default ones were held out from that.
"""

import sys
import time
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d
from scipy.stats import kstest

import jaxrel as jr
from tests.oracles.networks import random_network

TUNING = "--tuning" in sys.argv
SEED = 0 if TUNING else 1000
N_REPEATS = 2 if TUNING else 4


def retina(n_cells: int, n_trials: int, rng: np.random.Generator) -> np.ndarray:
    """Cells whose trials are shuffled one by one, which leaves their dynamics and their locking to the film."""
    spikes = jr.datasets.retina()
    by_rate = np.argsort(-spikes.sum(axis=(0, 1)))
    cells = by_rate[:20] if TUNING else rng.choice(by_rate[20:], n_cells, replace=False)
    return np.stack([spikes[rng.permutation(n_trials), :, cell] for cell in cells], axis=2)


def grid_cells(rng: np.random.Generator) -> np.ndarray:
    """Cells that are each rolled in time by an amount of their own."""
    spikes, cells, position = jr.datasets.grid_cells()
    spins = jr.bin_spikes(spikes, 0.01, 0, position.time.max())[:, (cells.module > 0) != TUNING][:, :25] > 0
    places = rng.permutation(spins.shape[1]) * len(spins) // spins.shape[1] + rng.integers(1000, size=spins.shape[1])
    return np.stack(list(map(np.roll, spins.T, places)), axis=1)


def with_nothing_to_find() -> Iterator[str]:
    def cut_short(rng: np.random.Generator) -> list[np.ndarray]:
        return [trial[: rng.integers(300, 953)] for trial in retina(20, 60, rng)]

    cases = {
        "retina, 20 cells x 297 trials": partial(retina, 20, 297),
        "retina, 40 cells x 40 trials": partial(retina, 40, 40),
        "retina, 20 cells x 3 trials": partial(retina, 20, 3),
        "retina, 20 cells x 60 trials of unequal length": cut_short,
        "retina, 20 cells x 40 trials as one array": lambda rng: retina(20, 40, rng).reshape(-1, 20),
        "25 grid cells, rolled apart": grid_cells,
        "100 independent units x 600 steps": lambda rng: rng.random((600, 100)) < 0.3,
        "20 independent units on in 0.1% of 10,000 steps": lambda rng: rng.random((10_000, 20)) < 0.001,
    }
    yield "| Data | Couplings | Significant | p < 0.05 | p < 0.01 | p < 0.001 | Gap to uniform |"
    for name, draw in cases.items():
        tests = [jr.coupling_significance(draw(np.random.default_rng(SEED + i)), seed=i) for i in range(N_REPEATS)]
        p = np.concatenate([test.p_values[~np.isnan(test.p_values)] for test in tests])
        shares = " | ".join(f"{np.mean(p < level):.2%}" for level in (0.05, 0.01, 0.001))
        n_significant = sum(test.n_significant for test in tests)
        yield f"| {name} | {len(p):,} | {n_significant} | {shares} | {kstest(p, 'uniform').statistic:.3f} |"


class Planted(NamedTuple):
    """A sparse network. `rest` is each unit's drive while all are off; None leaves the fields at zero."""

    size: float
    n_units: int = 30
    density: float = 0.1
    n_times: int = 20_000
    n_trials: int | None = None
    rest: float | None = None
    own: float = 0
    burst: float = 0
    common: str = ""
    """What else drives all units: a "film", a known "covariate", or a "hidden" unit."""

    def draw(self, seed: int) -> tuple[np.ndarray, np.ndarray, dict]:
        """The spins, the true couplings, and the options that an analysis would need."""
        rng = np.random.default_rng(seed)
        n = self.n_units
        couplings = np.zeros((n + 1, n + 1))
        couplings[:n, :n] = self.size * rng.choice([-1, 1], (n, n)) * (rng.random((n, n)) < self.density)
        np.fill_diagonal(couplings, self.own)
        gains = np.r_[rng.uniform(0.3, 0.7, n), 0]
        if self.common == "hidden":
            couplings[:, n] = np.r_[gains[:n], 1.2]
        history = np.full((n + 1, 3), self.burst)
        fields = np.zeros((self.n_times, n + 1))
        if self.rest is not None:
            fields[:, :n] = self.rest + couplings[:n, :n].sum(axis=1) + history[:n].sum(axis=1)
        signal = gaussian_filter1d(rng.normal(size=self.n_times), 5)
        if self.common in ("film", "covariate"):
            fields += np.outer(signal / signal.std(), gains)
        spins = jr.simulate_kinetic_ising(
            couplings, self.n_times, self.n_trials, seed, fields=fields, history_weights=history
        )
        options = {"covariate": {"covariates": signal}, "hidden": {"n_hidden": 1}}.get(self.common, {})
        return spins[..., :n], couplings[:n, :n], options


PLANTED = {
    "30 units x 5,000 steps, couplings of 0.1": Planted(0.1, n_times=5000),
    "100 units, 0.3% coupled by 0.05": Planted(0.05, n_units=100, density=0.003),
    "slow units, couplings of 0.3": Planted(0.3, own=1),
    "sparse spikes, couplings of 0.3": Planted(0.3, rest=-1.4),
    "the same, in bursts": Planted(0.3, rest=-1.4, burst=0.15),
    "the same, with a film, 40 trials x 500 steps": Planted(0.3, n_times=500, n_trials=40, rest=-1.4, common="film"),
    "the same, with a film, 2 trials": Planted(0.3, n_trials=2, rest=-1.4, common="film"),
    "the same, with a known covariate": Planted(0.3, rest=-1.4, common="covariate"),
    "the same, with a hidden unit": Planted(0.3, rest=-1.4, common="hidden"),
    "couplings of 0.15, with a hidden unit": Planted(0.15, common="hidden"),
    "10 units, couplings of 0.15, with a hidden unit": Planted(0.15, n_units=10, common="hidden"),
}


def _discoveries(found: list[np.ndarray], truths: list[np.ndarray]) -> str:
    between = ~np.eye(len(truths[0]), dtype=bool)
    called = np.array([x[: len(between), : len(between)][between] for x in found])
    real = np.array([truth[between] != 0 for truth in truths])
    false = np.mean(np.sum(called & ~real, axis=1) / np.maximum(called.sum(axis=1), 1))
    return f"{false:.1%} | {called[real].mean():.1%}"


def planted() -> Iterator[str]:
    yield "| Network | False discoveries | Power | Absent couplings with p < 0.05 |"
    for name, network in PLANTED.items():
        drawn = [network.draw(SEED + i) for i in range(N_REPEATS)]
        tests = [jr.coupling_significance(spins, **options) for spins, _, options in drawn]
        truths = [truth for _, truth, _ in drawn]
        n = network.n_units
        absent = np.array([test.p_values[:n, :n] for test in tests])[(np.array(truths) == 0) & ~np.eye(n, dtype=bool)]
        found = [test.significant for test in tests]
        yield f"| {name} | {_discoveries(found, truths)} | {np.mean(absent < 0.05):.1%} |"


def sparse_fits() -> Iterator[str]:
    yield "| Network | False discoveries | Power | Error over the dense fit's |"
    for name, network in PLANTED.items():
        if network.common or network.burst or network.n_units > 30:
            continue
        drawn = [network.draw(SEED + i) for i in range(N_REPEATS)]
        truths = [truth for _, truth, _ in drawn]
        sparse, dense = (np.array([jr.fit_kinetic_ising(x[0], l1=l1).couplings for x in drawn]) for l1 in ("auto", 0))
        ratio = np.linalg.norm(sparse - truths) / np.linalg.norm(dense - truths)
        yield f"| {name} | {_discoveries(list(sparse != 0), truths)} | {ratio:.2f} |"


def standard_errors() -> Iterator[str]:
    def slowly_varying(rng: np.random.Generator) -> np.ndarray:
        drift = gaussian_filter1d(rng.normal(size=(20_000, 15)), 10, axis=0)
        return drift / drift.std() + rng.logistic(size=drift.shape) / 2 > 0.5

    cases = {
        "25 grid cells, rolled apart": grid_cells,
        "15 independent units with slowly varying rates": slowly_varying,
        "15 units with no dependence at all": lambda rng: rng.random((20_000, 15)) < 0.3,
    }
    yield "| Data | Couplings over 1.96 errors |"
    for name, draw in cases.items():
        fits = [jr.fit_kinetic_ising(draw(np.random.default_rng(SEED + i)), standard_errors=True) for i in range(2)]
        ratios = [(fit.couplings / fit.standard_errors)[~np.eye(fit.n_observed, dtype=bool)] for fit in fits]
        yield f"| {name} | {np.mean(np.abs(ratios) > 1.96):.1%} |"


def _cpu_seconds(work: Callable[[], object]) -> float:
    """The least of three calls, of which the first compiles."""
    seconds = []
    for _ in range(3):
        start = time.process_time()
        work()
        seconds.append(time.process_time() - start)
    return min(seconds)


def cost() -> Iterator[str]:
    def simulated(n_units: int, n_times: int) -> np.ndarray:
        return jr.simulate_kinetic_ising(random_network(n_units, 0, seed=SEED), n_times)

    cases = {f"{n} units x {t:,} steps": partial(simulated, n, t) for n, t in [(20, 5000), (60, 10**5), (100, 10**4)]}
    cases["100 independent units x 10,000 steps"] = lambda: np.random.default_rng(SEED).random((10**4, 100)) < 0.4
    cases["retina, 20 cells x 297 trials"] = partial(retina, 20, 297, np.random.default_rng(SEED))
    cases["25 grid cells"] = partial(grid_cells, np.random.default_rng(SEED))
    yield "| Data | CPU time of the test with its fit, in fits |"
    for name, draw in cases.items():
        spins = draw()
        test, fit = (_cpu_seconds(partial(call, spins)) for call in (jr.coupling_significance, jr.fit_kinetic_ising))
        yield f"| {name} | {test / fit:.1f} |"


def main() -> None:
    warnings.simplefilter("ignore", RuntimeWarning)  # some sparse pairs never fire in successive bins
    names = [name for name in sys.argv[1:] if name != "--tuning"]
    for table in with_nothing_to_find, planted, sparse_fits, standard_errors, cost:
        if not names or table.__name__ in names:
            rows = table()
            heading = next(rows)
            print(f"\n{heading}\n|---|{'--:|' * (heading.count('|') - 2)}")
            for row in rows:
                print(row, flush=True)


if __name__ == "__main__":
    main()
