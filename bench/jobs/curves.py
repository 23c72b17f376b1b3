"""Clusterings and spike trains."""

from functools import partial

import numpy as np
import pandas as pd

import jaxrel as jr
from bench import inputs, plain
from bench.job import Ways, job, scratch


@job("`cluster_correlations`, merges; series", 100, 2000, growth=2, memory=2)
def clustering(size: int) -> Ways:
    correlation = np.corrcoef(inputs.series(size))
    return partial(jr.cluster_correlations, correlation, False), {
        "NumPy": partial(plain.merged_likelihood, correlation)
    }


@job("`relevance_curve` of a dendrogram; points", 300, 3 * 10**4, growth=1.5)
def cuts(size: int) -> Ways:
    merges = inputs.dendrogram(size)
    return partial(jr.relevance_curve, merges), {"Numba": partial(plain.cut_entropies, merges)}


@job("`multiscale_relevance`, 50 units; spikes", 5000, 10**6)
def multiscale(size: int) -> Ways:
    trains = inputs.spike_trains(size)
    return (
        partial(jr.multiscale_relevance, trains, 0, 1000),
        {"NumPy": lambda: [plain.multiscale_relevance((train / 0.01).astype(int), 10**5) for train in trains]},
    )


@job("`read_spikes`; spikes", 1000, 10**6, tolerance=1e-12)
def read_spikes(size: int) -> Ways:
    path = inputs.write_spikes(inputs.spike_trains(size), scratch() / "spikes.csv")
    return lambda: jr.read_spikes(path).trains, {
        "pandas": lambda: [times.to_numpy() for _, times in pd.read_csv(path).groupby("unit", sort=False).time]
    }


@job("`bin_spikes`, 50 units, 1e4 bins; spikes", 5000, 10**7)
def bin_spikes(size: int) -> Ways:
    trains = inputs.spike_trains(size)
    return partial(jr.bin_spikes, trains, 0.1, 0, 1000), {
        "NumPy": lambda: np.stack([np.histogram(train, 10**4, (0, 1000))[0] for train in trains], axis=1)
    }


@job("`spike_words`, 50 units; bins", 1000, 10**6, tolerance=0)
def spike_words(size: int) -> Ways:
    binned = np.random.default_rng(0).poisson(0.1, (size, 50)).astype(np.int32)
    return lambda: jr.spike_words(binned, 4).words, {"NumPy": lambda: (binned > 0).reshape(-1, 200)}
