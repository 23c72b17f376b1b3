"""Slow checks of the network models: `python -m bench.network_checks [NAME ...]`. Status 1 means that one missed."""

import multiprocessing
import resource
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy.ndimage import gaussian_filter
from scipy.stats import spearmanr

import jaxrel as jr
from bench.peers import logistic_regressions
from tests.oracles.networks import block_errors, contact_precision, random_network, relative_error

Row = tuple[str, float, float, float]
"""What was measured, its value, and the least and the most that it may be."""


def recovery(n: int, n_hidden: int, n_steps: int, seed: int = 0, **network: float) -> dict[str, float]:
    truth = random_network(n, n_hidden, seed=seed, **network)
    spins = jr.simulate_kinetic_ising(truth, n_steps + 1, seed=seed)
    floor, _ = block_errors(jr.fit_kinetic_ising(spins).couplings, truth, n)
    start = time.process_time()
    observed, from_hidden = block_errors(jr.fit_kinetic_ising(spins[:, :n], n_hidden).couplings, truth, n)
    seconds = time.process_time() - start
    return {"J error": observed, "J over floor": observed / floor, "K error": from_hidden, "CPU seconds": seconds}


def at_most(case: str, figures: dict[str, float], limits: dict[str, float]) -> Iterator[Row]:
    return ((f"{case}: {name}", figures[name], 0, limit) for name, limit in limits.items())


def observed() -> Iterator[Row]:
    truth = random_network(100, 0)
    spins = jr.simulate_kinetic_ising(truth, 100_001)
    ours, theirs = (
        relative_error(x, truth) for x in (jr.fit_kinetic_ising(spins).couplings, logistic_regressions(spins))
    )
    yield "100 x 1e5: error", ours, 0, 0.046
    yield "100 x 1e5: error over scikit-learn's", ours / theirs, 0, 1.005


def few_hidden() -> Iterator[Row]:
    yield from at_most("40 + 4 x 2e4", recovery(40, 4, 20_000), {"J over floor": 1.1, "K error": 0.12})
    yield from at_most("the same, strong", recovery(40, 4, 20_000, boost=3), {"J over floor": 1.1, "K error": 0.05})
    yield from at_most("40 + 4 x 1e5", recovery(40, 4, 100_000), {"J error": 0.035, "K error": 0.06, "CPU seconds": 30})


def many_hidden() -> Iterator[Row]:
    limits = {"J error": 0.09, "K error": 0.12, "CPU seconds": 30}
    yield from at_most("25 + 15 x 6,250, gain 4", recovery(25, 15, 6250, gain=4), limits)


def other_networks() -> Iterator[Row]:
    for n, n_hidden, gain, boost in (15, 2, 1.5, 1), (24, 3, 1, 2), (50, 5, 1.5, 1.5), (36, 8, 2, 1):
        ratios = [
            recovery(n, n_hidden, 15_000, seed, gain=gain, boost=boost)["J over floor"] for seed in (101, 102, 103)
        ]
        yield f"{n} + {n_hidden} x 15,000: worst J over floor of three", max(ratios), 0, 1.15


def slow_hidden() -> Iterator[Row]:
    """Up and down states in sparse spikes. The first start alone ends on a lesser maximum, with 1.7 times the error."""
    rng = np.random.default_rng(31)
    truth = rng.normal(0, 0.1, (18, 18))
    truth[:15, 15:] = np.abs(rng.normal(0, 0.8, (15, 3))) * (rng.random((15, 3)) < 0.5)
    truth[range(15, 18), range(15, 18)] = 1.5
    fields = np.r_[truth[:15].sum(axis=1) - 2, truth[15:, :15].sum(axis=1) - 0.3]
    rows = [-np.ones(18)]
    for noise in rng.logistic(size=(6000, 18)) / 2:
        rows.append(np.where(truth @ rows[-1] + fields > noise, 1, -1))
    spins = np.array(rows[1:])
    with warnings.catch_warnings(action="ignore"):  # some pairs never fire in successive steps
        fits = jr.fit_kinetic_ising(spins[:, :15], 3), jr.fit_kinetic_ising(spins)
    error, floor = (relative_error(fit.couplings[:15, :15], truth[:15, :15]) for fit in fits)
    yield "15 + 3 slow x 6,000, sparse: J over floor", error / floor, 0, 1.15


def memory() -> Iterator[Row]:
    def peak(n_steps: int) -> float:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            return pool.submit(_peak_after_fit, n_steps).result()

    short, long = map(peak, (250_000, 1_000_000))
    yield "30 + 4: peak memory at 1e6 steps over that at 2.5e5", long / short, 0, 4
    yield "30 + 4: bytes for each further step", (long - short) / 750_000, 0, 1500


def _peak_after_fit(n_steps: int) -> float:
    with warnings.catch_warnings(action="ignore"):  # three passes reach the peak, but do not converge
        jr.fit_kinetic_ising(np.random.default_rng(0).integers(0, 2, (n_steps, 30), bool), 4, max_iterations=3)
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)


def number_of_hidden() -> Iterator[Row]:
    spins = jr.simulate_kinetic_ising(random_network(40, 4), 20_001)[:, :40]
    yield "40 + 4 x 2e4: hidden units chosen", jr.choose_hidden_units(spins, 5).best, 4, 4


def contacts() -> Iterator[Row]:
    alignment = jr.read_alignment(jr.datasets.fetch("proteins/PF00014_mgap6.fasta.gz"))
    structure = jr.datasets.fetch("proteins/PF00014_struct.dat")
    for method, least in ("mean_field", 0.96), ("pseudolikelihood", 0.94):
        result = jr.direct_couplings(alignment, method)
        yield f"PF00014, {method}: top 53", contact_precision(result, structure, 53), least, 1
        yield f"PF00014, {method}: top 106", contact_precision(result, structure, 106), 0.8, 1


def grid_cells() -> Iterator[Row]:
    spikes, cells, position = jr.datasets.grid_cells()
    spins = jr.bin_spikes(spikes, 0.01, 0, position.time.max())[:, cells.module > 0] > 0
    cells, times, track = cells.query("module > 0"), (np.arange(len(spins)) + 0.5) / 100, position.dropna()
    x, y = (np.interp(times, track.time, track[axis]) for axis in "xy")
    time_spent, *fired = (gaussian_filter(np.histogram2d(x, y, 40, weights=w)[0], 1) for w in (None, *spins.T))
    alike = np.corrcoef([rate[time_spent > 10] / time_spent[time_spent > 10] for rate in fired])
    with warnings.catch_warnings(action="ignore"):  # some pairs never fire in successive bins
        couplings = jr.fit_kinetic_ising(spins).couplings
    for module, expected in (1, 0.73), (2, 0.84), (3, 0.47):
        pairs = np.triu(np.outer(cells.module == module, cells.module == module), 1)
        value = spearmanr((couplings + couplings.T)[pairs], alike[pairs]).statistic
        yield f"grid cells, module {module}: Spearman of coupling and map likeness", value, expected - 0.1, 1


CHECKS: list[Callable[[], Iterator[Row]]] = [
    observed,
    few_hidden,
    many_hidden,
    other_networks,
    slow_hidden,
    memory,
    number_of_hidden,
    contacts,
    grid_cells,
]


def main() -> None:
    print("| Check | Value | Allowed | |\n|---|--:|--:|---|")
    missed = False
    for check in CHECKS:
        if len(sys.argv) == 1 or check.__name__ in sys.argv[1:]:
            for name, value, least, most in check():
                missed |= not (holds := least <= value <= most)
                print(f"| {name} | {value:.4g} | {least:g} to {most:g} | {'' if holds else 'MISSED'} |", flush=True)
    sys.exit(int(missed))


if __name__ == "__main__":
    main()
