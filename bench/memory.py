"""The peak memory of large jobs, each in its own process: `python -m bench.memory`."""

import resource
import sys
from collections.abc import Callable

import numpy as np

import jaxrel as jr
from bench.inputs import dendrogram
from bench.timing import in_new_process


def billion() -> None:
    counts = np.random.default_rng(0).multinomial(10**9, jr.populations.zipf(1.0, 10**7))
    jr.optimal_partition(counts)
    jr.bootstrap(counts, "partition_entropy", 100)


def selection() -> None:
    jr.select_variables(np.random.default_rng(0).integers(0, 21, (10**5, 500)), 10, 2, n_shuffles=3)


JOBS: dict[str, Callable[[], object]] = {
    "Q* and 100 resamples, M = 1e9 over 1e7 states": billion,
    "a million resamples of a small sample": lambda: jr.bootstrap([40, 30, 9, 2, 1, 1], "partition_entropy", 10**6),
    "selection, 1e5 rows x 500 columns": selection,
    "relevance curve, dendrogram of 1e5": lambda: jr.relevance_curve(dendrogram(10**5)),
}


def peak(name: str) -> float:
    JOBS[name]()
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (2**30 if sys.platform == "darwin" else 2**20)


if __name__ == "__main__":
    print("| Job | Peak memory |\n|---|--:|")
    for name in JOBS:
        print(f"| {name} | {in_new_process(peak, name):.2f} GiB |", flush=True)
