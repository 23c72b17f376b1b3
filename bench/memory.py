"""The peak memory of large jobs, each in its own process: `python -m bench.memory`."""

import multiprocessing
import resource
import sys
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor

import numpy as np

import jaxrel as jr


def billion() -> None:
    counts = np.random.default_rng(0).multinomial(10**9, jr.populations.zipf(1.0, 10**7))
    jr.optimal_partition(counts)
    jr.bootstrap(counts, "partition_entropy", 100)


def selection() -> None:
    jr.select_variables(np.random.default_rng(0).integers(0, 21, (10**5, 500)), 10, 2)


def dendrogram() -> None:
    # Any order of joining neighbours is a dendrogram, and this one needs no distances between all pairs.
    n = 10**5
    merges, cluster, size = np.zeros((n - 1, 4)), list(range(n)), [1] * n
    other_end = list(range(n))
    for row, left in enumerate(np.random.default_rng(0).permutation(n - 1).tolist()):
        low, high = other_end[left], other_end[left + 1]
        size.append(high - low + 1)
        merges[row] = cluster[left], cluster[left + 1], row, size[-1]
        other_end[low], other_end[high], cluster[low], cluster[high] = high, low, n + row, n + row
    jr.relevance_curve(merges)


JOBS: dict[str, Callable[[], object]] = {
    "Q* and 100 resamples, M = 1e9 over 1e7 states": billion,
    "a million resamples of a small sample": lambda: jr.bootstrap([40, 30, 9, 2, 1, 1], "partition_entropy", 10**6),
    "selection, 1e5 rows x 500 columns": selection,
    "relevance curve, dendrogram of 1e5": dendrogram,
}


def peak(name: str) -> float:
    JOBS[name]()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)


if __name__ == "__main__":
    print("| Job | Peak memory |\n|---|--:|")
    for name in JOBS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
            print(f"| {name} | {pool.submit(peak, name).result():.2f} GiB |", flush=True)
