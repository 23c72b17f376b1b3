"""Measure `estimate_probabilities`: `python -m bench.probabilities [TABLE ...]` prints its method page's tables.

They are `held_out`, `familiar`, `series` and `entropy`. No population of `held_out` was used to choose a constant.
"""

import os
import sys
import warnings
from collections.abc import Iterator
from pathlib import Path

import jax
import jax.numpy as jnp
import numpy as np

import jaxrel as jr
from bench import accuracy
from bench.inputs import darwin
from bench.jobs.estimators import by_point_rates
from jaxrel import populations
from jaxrel.analysis.engine.statistics import ESTIMATORS
from jaxrel.kernels.counting.spectrum import as_floats, in_order
from jaxrel.kernels.estimators.probabilities import RateFit, fit_rates
from jaxrel.kernels.numerics.special import digamma

SIZES = 3000, 10_000, 100_000
N_SAMPLES = 100
TARGET = 0.015  # nats above the best possible
TIE = 1e-3  # a divergence within this share of another is equal to it


def divergence(truth: np.ndarray, estimate: np.ndarray) -> float:
    """KL(truth, estimate) in nats, after scaling each to sum to 1."""
    p, q = truth / truth.sum(), estimate / estimate.sum()
    return float(np.sum(p * np.log(p / q)))


def best_from_counts(truth: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """The least divergence of any rule that treats equal counts alike comes from each class's mean true probability."""
    _, index, size = np.unique(counts, return_inverse=True, return_counts=True)
    return (np.bincount(index, truth) / size)[index]


def samples(population: np.ndarray, size: int) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """The true probabilities and the counts of each sample's seen states."""
    rng = np.random.default_rng(size)
    for _ in range(N_SAMPLES):
        counts = rng.multinomial(size, population)
        yield population[counts > 0], counts[counts > 0]


def books() -> dict[str, np.ndarray]:
    """Word counts from under `JAXREL_DATA`; none without it."""
    folder = Path(os.environ.get("JAXREL_DATA", "")) / "text"
    if not folder.is_dir():
        return {}
    frequency, multiplicity = np.loadtxt(folder / "dickens_spectrum.txt.gz", int, skiprows=1).T
    return {
        "Dickens's words": np.repeat(frequency, multiplicity),
        "Alice's words": jr.io.read_words(folder / "alice_11.txt").counts,
    }


def held_out() -> None:
    chosen = {
        **{f"uniform, {n:,} states": populations.uniform(n) for n in (50, 2000, 20_000)},
        **{f"Zipf {a}, {n:,} states": populations.zipf(a, n) for a, n in ((0.9, 50_000), (1.4, 50_000), (1.2, 200))},
        **{
            f"lognormal {sigma}, {n:,} states": populations.lognormal(sigma, n, seed=2)
            for sigma, n in ((0.8, 2000), (2, 10_000), (1.2, 200))
        },
        **{name: counts / counts.sum() for name, counts in books().items()},
    }
    rows, ratios, losses = [], [], []
    for name, population in chosen.items():
        for size in SIZES:
            scores, masses = [], []
            for truth, counts in samples(population, size):
                result = jr.estimate_probabilities(counts)
                estimates = best_from_counts(truth, counts), result.probabilities, by_point_rates(counts), counts
                scores.append([divergence(truth, estimate) for estimate in estimates])
                masses.append(np.array([result.unseen_mass, np.sum(counts == 1) / size]) - (1 - truth.sum()))
            best, ours, points, shares = np.transpose(scores)
            means = (f"{x.mean():z.4f}" for x in (best, ours - best, points - best, shares - best))
            misses = (f"{x.mean():.0%}" for x in (ours - best > TARGET, ours > shares * (1 + TIE)))
            errors = " / ".join(f"{x:.4f}" for x in np.sqrt(np.nanmean(np.square(masses), axis=0)))
            rows.append([name, f"{size:,}", *means, *misses, errors])
            ratios.append(ours.mean() / shares.mean())
            losses.append(np.max(ours - shares))
    headings = ["Best", "Ours", "Point rates", "k / M", f"Over {TARGET}", "Worse than k / M", "Error of unseen mass"]
    accuracy.print_rows(["Population", "M", *headings], rows)
    print(f"\nThe mean KL is at most {max(ratios):.4f} of k / M's. One sample loses at most {max(losses):.4f} nat.")


def familiar() -> None:
    rows = []
    for name, population, size in (
        ("uniform, 1,000 states", populations.uniform(1000), 5000),
        ("Zipf 1.1, 100,000 states", populations.zipf(1.1, 10**5), 10_000),
        ("Darwin's words", darwin() / darwin().sum(), 10_000),
        ("lognormal 1.5, 5,000 states", populations.lognormal(1.5, 5000), 5000),
    ):
        figures = []
        for truth, counts in samples(population, size):
            by_blocks, ours = (fit(counts).probabilities for fit in (jr.optimal_partition, jr.estimate_probabilities))
            scores = (divergence(truth, x) for x in (counts, by_blocks, ours, best_from_counts(truth, counts)))
            figures.append([*scores, *(x[counts == 1].sum() for x in (truth, by_blocks, ours))])
        rows.append([name, f"{size:,}", *(f"{x:z.3f}" for x in np.mean(figures, axis=0))])
    headings = ["KL: k / M", "Q*", "Ours", "Best", "Singletons: true", "Q*", "Ours"]
    accuracy.print_rows(["Population", "M", *headings], rows)


def series(size: int = 10_000, n_runs: int = 30) -> None:
    rng = np.random.default_rng(0)
    rows = []
    for name, population in ("uniform, 2,000", populations.uniform(2000)), ("Zipf 1.2", populations.zipf(1.2, 10**4)):
        for stay in 0.5, 0.9:
            figures = []
            for _ in range(n_runs):
                visits = rng.choice(len(population), size, p=population)
                labels = np.repeat(visits, rng.geometric(1 - stay, size))[:size]
                tally = jr.count(labels, block_length="auto")
                truth = population[tally.states]
                result = jr.estimate_probabilities(tally)
                estimates = tally.counts, result.probabilities, best_from_counts(truth, tally.counts)
                figures.append([*(divergence(truth, x) for x in estimates), 1 - truth.sum(), result.unseen_mass])
            rows.append([name, str(stay), *(f"{x:z.3f}" for x in np.mean(figures, axis=0))])
    accuracy.print_rows(["Population", "Stays", "KL: k / M", "Ours", "Best", "Unseen mass: true", "Ours"], rows)


def mixture_entropy(spectrum: jr.Spectrum) -> jax.Array:
    """The posterior mean of -sum p log p, over the seen states and over those that the fit expects to be unseen."""
    frequency, multiplicity = as_floats(in_order(spectrum)[0])
    count = jnp.append(frequency, 0)[:, None]

    def entropy_of(fit: RateFit) -> jax.Array:
        n_states = jnp.vstack([multiplicity[:, None] * fit.membership, fit.n_unseen])
        rate = fit.components.rate_given(count)
        shape = fit.components.shape + count
        total = jnp.sum(n_states * rate)
        return -jnp.sum(n_states * rate / total * (digamma(shape + 1) + jnp.log(rate / shape / total)))

    fits, say = fit_rates(frequency, multiplicity)
    return say @ jax.vmap(entropy_of)(fits)


def entropy() -> None:
    estimators = {name: name for name in ESTIMATORS} | {"mixture": mixture_entropy}
    accuracy.estimators(jr.convergence(accuracy.POPULATIONS, accuracy.SIZES, estimators, 200).to_frame())


def main() -> None:
    warnings.filterwarnings("ignore", ".*too few singletons")  # that test also fires on a few honest samples
    for table in held_out, familiar, series, entropy:
        if table.__name__ in sys.argv or len(sys.argv) == 1:
            table()


if __name__ == "__main__":
    main()
