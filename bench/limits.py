"""Input past each documented limit, under a memory cap: `python -m bench.limits`.

Status 1 means that one was not refused with a message within a second. It reads the memory in use from Linux.
"""

import resource
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import scipy.sparse

import jaxrel as jr

SPARE_BYTES = 2**30


def huge(value: Any, *shape: int) -> np.ndarray:
    """An array that takes no memory until it is copied."""
    return np.broadcast_to(value, shape)


PAST: dict[str, Callable[[], object]] = {
    "sample size": lambda: jr.resolution([2**53, 5]),
    "distinct counts, partition": lambda: jr.optimal_partition(np.arange(1, 140_000)),
    "distinct counts, posterior": lambda: jr.partition_posterior(np.arange(1, 3000)),
    "possible states": lambda: jr.entropy([3, 1], "nsb", 2**501),
    "states to resample": lambda: jr.bootstrap(jr.Spectrum(np.array([1]), np.array([2**28])), "relevance"),
    "states to rarefy": lambda: jr.rarefy(jr.Spectrum(np.array([1]), np.array([2**28])), "relevance", 5),
    "states to simulate": lambda: jr.simulate(huge(2.0**-28, 2**28), 10, "relevance"),
    "states of a population": lambda: jr.populations.zipf(1.2, 2**28),
    "resamples": lambda: jr.bootstrap([1, 2], "relevance", 10**10),
    "reduced resamples": lambda: jr.bootstrap([1, 2], "relevance", 10**10, reduce=True),
    "subsamples": lambda: jr.rarefy([5, 5], "relevance", 3, 10**10),
    "simulations": lambda: jr.simulate([0.5, 0.5], 10, "relevance", 10**10),
    "frontier": lambda: jr.frontier(10**10),
    "bounds": lambda: jr.relevance_bounds(10**10),
    "search": lambda: jr.maximize_relevance(10**6, 1.0),
    "mu": lambda: jr.frontier(100, 101),
    "prior": lambda: jr.optimal_partition([3, 1], 1e10),
    "distinct values, power law": lambda: jr.fit_power_law(np.arange(1, 40_000)),
    "hidden-field spins": lambda: jr.hidden_field_spins(10**9, 10),
    "sparse matrix": lambda: jr.optimal_partition(scipy.sparse.eye_array(100, 10**8, dtype=int)),
    "rows in order": lambda: jr.count(huge(np.uint8(0), 2**31), "auto"),
    "groups": lambda: jr.compare(np.ones((202, 3), int), np.arange(202) // 2, "resolution"),
    "rows to select from": lambda: jr.select_variables(huge(np.uint8(0), 2**26, 40), 2),
    "selection runs": lambda: jr.select_variables(np.eye(9, dtype=int), 2, 10**9),
    "columns to group": lambda: jr.group_variables(np.eye(2000, dtype=bool)),
    "columns to group exactly": lambda: jr.group_variables(np.eye(30, dtype=bool), "exact"),
    "sequences": lambda: jr.sequence_weights(huge(np.uint8(0), 3 * 10**6, 500)),
    "points of a linkage": lambda: jr.relevance_curve(huge(0.0, 2**25, 4)),
    "series to cluster": lambda: jr.cluster_correlations(huge(0.0, 20_000, 20_000)),
    "spikes": lambda: jr.multiscale_relevance([huge(1.0, 2**28)], 0, 2),
    "ticks": lambda: jr.multiscale_relevance([0, 1e9], tick=1e-9),
    "bins": lambda: jr.bin_spikes([0, 1e9], 1e-3),
    "letters of words": lambda: jr.spike_words(np.ones((10**5, 10), bool), 10**4, 1),
    "units": lambda: jr.fit_kinetic_ising(huge(True, 10**5, 5000)),
    "hidden units": lambda: jr.fit_kinetic_ising(np.eye(9), 300),
    "units, exact fit": lambda: jr.fit_ising(np.eye(30), "exact"),
    "simulated spins": lambda: jr.simulate_kinetic_ising(np.eye(9), 10**10),
    "columns to couple": lambda: jr.direct_couplings(["ACDEFGHIKL" * 200] * 3),
}


def main() -> None:
    for name in jr.__all__:
        getattr(jr, name)
    jr.resolution([2, 1])  # starts JAX, which reserves address space
    cap = int(Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize() + SPARE_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (cap, cap))
    print("| Limit | Seconds | Outcome |\n|---|--:|---|")
    n_missed = 0
    for name, call in PAST.items():
        start, outcome = time.perf_counter(), "MISSED: accepted"
        try:
            call()
        except ValueError as error:
            outcome = f"{'MISSED: ' * (time.perf_counter() - start > 1)}{error}"
        except MemoryError:
            outcome = "MISSED: out of memory"
        n_missed += outcome.startswith("MISSED")
        print(f"| {name} | {time.perf_counter() - start:.2f} | {outcome:.90} |", flush=True)
    sys.exit(n_missed > 0)


if __name__ == "__main__":
    main()
