"""Partitions of given counts."""

from functools import partial

import numpy as np

import jaxrel as jr
from bench import baselines, inputs, plain
from bench.job import Ways, job


def greedy_search(function: str, size: int) -> Ways:
    counts = inputs.zipf(size)

    def by_numba() -> tuple[float, float]:
        return baselines.greedy_entropies(*np.unique(counts[counts > 0], return_counts=True))

    return partial(getattr(jr, function), counts), {"Numba": by_numba}


for function in "optimal_partition", "merge_history", "unseen_states":
    job(f"`{function}`; M", 1000, 10**8)(partial(greedy_search, function))


def resampled_spectra(size: int) -> tuple[jr.Spectrum, list[tuple[np.ndarray, np.ndarray]]]:
    """So many spectra as one batch, and each without its padding."""
    counts = inputs.zipf(10**5)
    spectra = jr.spectrum(np.random.default_rng(1).multinomial(10**5, counts / 10**5, size))
    return spectra, [(k[m > 0], m[m > 0]) for k, m in zip(*spectra, strict=True)]


def many_partitions(method: str, size: int) -> Ways:
    spectra, rows = resampled_spectra(size)
    return partial(jr.optimal_partition, spectra, method=method), {
        "Numba": lambda: [baselines.greedy_entropies(*row) for row in rows]
    }


for method in "exact", "greedy":
    job(f"`optimal_partition`, {method}; spectra", 30, 3000)(partial(many_partitions, method))


@job("`supported_partition`; M", 1000, 10**8, tolerance=0)
def supported_partition(size: int) -> Ways:
    counts = inputs.zipf(size)
    return lambda: jr.supported_partition(counts).n_blocks, {
        "Numba": lambda: baselines.supported_levels(*np.unique(counts[counts > 0], return_counts=True))
    }


@job("`supported_partition`; spectra", 30, 3000, tolerance=0)
def many_supported_partitions(size: int) -> Ways:
    spectra, rows = resampled_spectra(size)
    return lambda: jr.supported_partition(spectra).n_blocks, {
        "Numba": lambda: [baselines.supported_levels(*row) for row in rows]
    }


@job("`given_partition`, `log_evidence`; states", 100, 3 * 10**6, tolerance=1e-9)
def log_evidence(size: int) -> Ways:
    counts = np.random.default_rng(0).zipf(2, size)
    labels = np.log2(counts).astype(int)
    return partial(jr.log_evidence, counts, labels), {"NumPy": partial(plain.log_evidence, counts, labels)}


@job("`partition_posterior`; M", 1000, 10**6, growth=1.5, tolerance=1e-6)
def partition_posterior(size: int) -> Ways:
    counts = inputs.zipf(size)
    return lambda: jr.partition_posterior(counts).boundary_probability, {
        "NumPy": partial(plain.boundary_probability, counts)
    }


@job("`draw_probabilities`, Darwin; draws", 100, 10**5)
def draw_probabilities(size: int) -> Ways:
    best = jr.optimal_partition(inputs.darwin())
    blocks = best.blocks()
    return partial(jr.draw_probabilities, best, size), {
        "NumPy": partial(plain.draw_probabilities, blocks.n_observations, blocks.n_states, size)
    }


@job("`random_partitions`, Darwin; runs", 100, 5000)
def random_partitions(size: int) -> Ways:
    counts = inputs.darwin()
    return partial(jr.random_partitions, counts, size), {}


@job("`adjusted_rand_index`; items", 100, 3 * 10**6, tolerance=1e-9)
def adjusted_rand_index(size: int) -> Ways:
    from sklearn.metrics import adjusted_rand_score

    first, noise = np.random.default_rng(0).integers(0, 40, (2, size))
    second = first + noise // 15
    return partial(jr.adjusted_rand_index, first, second), {"scikit-learn": partial(adjusted_rand_score, first, second)}
