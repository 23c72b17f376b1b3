"""How well `extrapolate` predicts: `python -m bench.extrapolation [tuning|held-out|series ...]`.

The method's constants were chosen on the tuning populations alone.
"""

import gzip
import os
import re
import sys
import warnings
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from scipy.stats import entropy

import jaxrel as jr
from bench import inputs
from bench.series import binned, clusters, regimes, spins, sticky
from jaxrel import populations
from jaxrel.analysis.comparing.extrapolation import extrapolation_of
from jaxrel.analysis.inputs.counts import as_batch
from tests.oracles.extrapolation import expected

STATISTICS = ["hill_0", "hill_1", "hill_2", "coverage"]
SAMPLE_SIZES = 300, 3000, 30_000
TIMES = np.array([0.1, 0.5, 1, 2, 10, 100, 1000])
TENFOLD = 4  # its place in TIMES
N_SAMPLES = 100

Populations = dict[str, np.ndarray]


def two_levels(n_common: int, n_rare: int, rare_mass: float) -> np.ndarray:
    return np.repeat([(1 - rare_mass) / n_common, rare_mass / n_rare], [n_common, n_rare])


def tuning() -> Populations:
    return {
        "Zipf 0.8, 50,000 states": populations.zipf(0.8, 50_000),
        "Zipf 1, 3,000 states": populations.zipf(1, 3000),
        "Zipf 1.1, 200,000 states": populations.zipf(1.1, 200_000),
        "Zipf 1.5, 100,000 states": populations.zipf(1.5, 100_000),
        "lognormal 1, 5,000 states": populations.lognormal(1, 5000),
        "lognormal 1.5, 1,000 states": populations.lognormal(1.5, 1000),
        "lognormal 2, 20,000 states": populations.lognormal(2, 20_000),
        "lognormal 3, 50,000 states": populations.lognormal(3, 50_000),
        "3,000 equal states": populations.uniform(3000),
        "Dirichlet 0.3, 3,000 states": populations.dirichlet(0.3, 3000),
        "geometric 0.98": populations.geometric(0.98),
        "200 common and 10,000 rare states": two_levels(200, 10_000, 0.2),
        "Darwin's words": inputs.darwin(),
    }


def real_populations() -> Populations:
    data = Path(os.environ.get("JAXREL_DATA", ""))
    if not (data / "text").is_dir():
        print("Skipped the real populations, which need JAXREL_DATA.")
        return {}
    with gzip.open(data / "text/dickens_spectrum.txt.gz") as file:
        frequency, multiplicity = np.loadtxt(file, int, skiprows=1).T
    alice = Counter(re.findall("[a-z]+", (data / "text/alice_11.txt").read_text("utf-8").lower()))
    return {"Dickens's words": np.repeat(frequency, multiplicity), "Alice's words": np.array(list(alice.values()))}


def held_out() -> Populations:
    return real_populations() | {
        "Zipf 0.6, 20,000 states": populations.zipf(0.6, 20_000),
        "Zipf 1.3, 1e6 states": populations.zipf(1.3),
        "Zipf 2, 1e6 states": populations.zipf(2),
        "Zipf-Mandelbrot 1.4, shift 30": (np.arange(300_000) + 30.0) ** -1.4,
        "Pitman-Yor 0.5, 50": populations.pitman_yor(0.5, 50),
        "lognormal 1.2, 30,000 states": populations.lognormal(1.2, 30_000, seed=1),
        "lognormal 2.5, 8,000 states": populations.lognormal(2.5, 8000, seed=1),
        "broken stick, 5,000 states": populations.dirichlet(1, 5000, seed=1),
        "log series, 20,000 states": populations.dirichlet(0.02, 20_000, seed=1),
        "10,000 equal states": populations.uniform(10_000),
        "1,000 common and 5,000 rare states": two_levels(1000, 5000, 0.3),
    }


def draw(p: np.ndarray, size: int, rng: np.random.Generator) -> list[np.ndarray]:
    states = np.searchsorted(np.cumsum(p), np.sort(rng.random((N_SAMPLES, size))))
    return [np.unique(row, return_counts=True)[1] for row in states]


def independent(make: Callable[[], Populations]) -> None:
    """Print richness at ten times the sample for each population, then every interval's coverage over them all."""
    rng = np.random.default_rng(0)
    cases = [(name, p / p.sum(), size) for name, p in make().items() for size in SAMPLE_SIZES]
    batch = as_batch([sample for _, p, size in cases for sample in draw(p, size, rng)], "extrapolate")
    sizes = np.rint(batch.spectrum.sample_size[:, None] * TIMES).astype(int)
    results = extrapolation_of(batch, sizes, STATISTICS)
    chao = extrapolation_of(batch, sizes, ["hill_0"], method="chao")["hill_0"]
    known = [[expected(p, round(size * times)) for times in TIMES] for _, p, size in cases]
    truth = {name: np.array([[[at[name] for at in case]] for case in known]) for name in STATISTICS}
    shape = len(cases), N_SAMPLES, len(TIMES)

    def holds(name: str) -> np.ndarray:
        rounding = 1e-9 * truth[name]
        low, high = results[name].low.reshape(shape), results[name].high.reshape(shape)
        return (low <= truth[name] + rounding) & (truth[name] - rounding <= high)

    richness = results["hill_0"]
    errors = [np.abs(result.estimate.reshape(shape) / truth["hill_0"] - 1) for result in (richness, chao)]
    tenfold = [x[..., TENFOLD] for x in (*errors, holds("hill_0"), (richness.high / richness.low).reshape(shape))]

    def row(label: str, chosen: np.ndarray) -> None:
        error, chao_error, held, ratio = (x[chosen] for x in tenfold)
        medians = f"{np.nanmedian(error):.1%} | {np.nanmedian(chao_error):.1%}"
        print(f"| {label} | {medians} | {held.mean():.1%} | {np.nanmedian(ratio):.2f} |")

    print("| Population | Sample | Median error | Of Chao's curve | Covered | Median high / low |")
    for number, (name, _, size) in enumerate(cases):
        row(f"{name} | {size:,}", np.arange(len(cases)) == number)
    for size in SAMPLE_SIZES:
        row(f"all | {size:,}", np.array([case[2] == size for case in cases]))
    row("all | all", np.ones(len(cases), bool))
    print("\n| Covered (in the worst case) | " + " | ".join(f"{times:g}x" for times in TIMES) + " |")
    for name in STATISTICS:
        shares = holds(name).mean(axis=1)
        print(f"| {name} | " + " | ".join(f"{x.mean():.0%} ({x.min():.0%})" for x in shares.T) + " |")


def _numbered(states: np.ndarray) -> np.ndarray:
    """Rows of bits as numbers."""
    return states if states.ndim == 1 else states @ 2 ** np.arange(states.shape[1])


def _figures(run: np.ndarray) -> list[float]:
    shares = np.bincount(run) / len(run)
    return [np.count_nonzero(shares), entropy(shares), np.sum(shares**2)]


def series() -> None:
    """Print how often the intervals of a dependent series hold the mean over long runs, with and without its order."""
    rng = np.random.default_rng(0)
    length, n_series = 8000, 30
    times = np.array([0.5, 1, 2, 10])
    names = ["hill_0", "hill_1", "hill_2"]
    chains = {
        "Zipf 1.2, stays with chance 0.8": partial(sticky, populations.zipf(1.2, 20_000), 0.8),
        "lognormal 1.5, stays with chance 0.5": partial(sticky, populations.lognormal(1.5, 3000), 0.5),
        "two slow regimes": partial(regimes, 0.99),
        "200 clusters of 30 states": partial(clusters, 200, 30, 0.95),
        "independent draws in 4 trials": partial(sticky, populations.zipf(1.2, 20_000), 0.0),
        # The rest were added after the correction was fixed.
        "12 slow spins": partial(spins, 12, 0.2, 0.1),
        "a drifting value in 2,000 bins": partial(binned, 0.95, 2000),
        "Zipf 1, rare states stay longer": partial(sticky, populations.zipf(1, 10_000), np.linspace(0.3, 0.9, 10_000)),
    }
    print(
        "| Series | Statistic | Covered of those given (as independent) at "
        + " | ".join(f"{x:g}x" for x in times)
        + " |"
    )
    for label, chain in chains.items():
        sizes = (length * times).astype(int)
        runs = [_numbered(chain(sizes[-1], rng)[0]) for _ in range(3 * n_series)]
        means = np.mean([[_figures(run[:size]) for size in sizes] for run in runs], axis=0)
        truth = dict(zip(names, [means[:, 0], np.exp(means[:, 1]), 1 / means[:, 2]], strict=True))
        order = {"trials": np.arange(length) * 4 // length} if "trials" in label else {}
        tallies = [jr.count(run[:length], **order) for run in runs[:n_series]]
        ordered = jr.extrapolate(tallies, sizes, names)
        plain = jr.extrapolate([tally.counts for tally in tallies], sizes, names)
        for name in names:
            cells = [_share_held(ordered[name], plain[name], truth[name], column) for column in range(len(times))]
            print(f"| {label} | {name} | {' | '.join(cells)} |")


def _share_held(ordered: jr.Extrapolation, plain: jr.Extrapolation, truth: np.ndarray, column: int) -> str:
    held, held_plain = (((way.low <= truth) & (truth <= way.high))[:, column] for way in (ordered, plain))
    return f"{held.sum()} of {np.isfinite(ordered.low[:, column]).sum()} ({held_plain.sum()})"


CHECKS = {"tuning": partial(independent, tuning), "held-out": partial(independent, held_out), "series": series}

if __name__ == "__main__":
    warnings.simplefilter("ignore", RuntimeWarning)
    for check in sys.argv[1:] or ["held-out", "series"]:
        print(f"\n{check}")
        CHECKS[check]()
