"""Jobs on real data: variable selection, clustering and spike trains."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.cluster.hierarchy import linkage

import jaxrel as jr
from bench import baselines, peers
from bench.jobs import Pair


def selection(name: str) -> Pair:
    alignment = jr.read_alignment(jr.datasets.fetch(f"proteins/{name}"))
    return partial(jr.select_variables, alignment, 10, 20), partial(
        baselines.select_variables, alignment.letters, 10, 20
    )


def multiscale() -> Pair:
    spikes, stop = jr.datasets.grid_cells().spikes, 1252.920804
    ticks = [(times[(times >= 0) & (times <= stop)] / 0.01).astype(int) for times in spikes.trains]
    return (
        lambda: jr.multiscale_relevance(spikes, 0, stop),
        lambda: [baselines.multiscale_relevance(train, 125293) for train in ticks],
    )


def clustering(n_series: int) -> Pair:
    rng = np.random.default_rng(0)
    correlation = np.corrcoef(
        rng.normal(size=(n_series, 500)) + rng.normal(size=(20, 500))[rng.integers(0, 20, n_series)]
    )
    return partial(jr.cluster_correlations, correlation, False), partial(peers.merged_likelihood, correlation)


def cuts() -> Pair:
    merges = linkage(np.random.default_rng(0).standard_t(3, (10_000, 3)), "ward")
    return partial(jr.relevance_curve, merges), partial(peers.cut_entropies, merges)


JOBS: dict[str, Callable[[], Pair]] = {
    "selection, PF00014, n = 10, 20 runs": partial(selection, "PF00014_mgap6.fasta.gz"),
    "selection, DHFR": partial(selection, "DHFR.a2m"),
    "selection, fn3 (98 sequences)": partial(selection, "fn3.sto"),
    "multiscale relevance, 65 cells": multiscale,
    "clustering by merges, 450 series": partial(clustering, 450),
    "clustering by merges, 2,000 series": partial(clustering, 2000),
    "relevance curve, dendrogram of 1e4": cuts,
}
