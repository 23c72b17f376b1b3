"""What a small call costs: `python -m bench.small_calls [FUNCTION ...]`."""

import statistics
import sys
from collections.abc import Callable

import numpy as np
import scipy.stats

import jaxrel as jr
from bench import baselines
from bench.job import timed
from bench.timing import in_new_process, n_compiled

CALLS: dict[str, Callable[[np.ndarray], object]] = {
    "resolution": jr.resolution,
    "relevance": jr.relevance,
    "entropy": jr.entropy,
    "entropy_interval": jr.entropy_interval,
    "optimal_partition": jr.optimal_partition,
    "log_evidence": lambda counts: jr.log_evidence(counts, counts // 3),
    "bootstrap of 100": lambda counts: jr.bootstrap(counts, "relevance", 100),
    "bootstrap of 1,000": lambda counts: jr.bootstrap(counts, "relevance", 1000),
    "simulate of 100": lambda counts: jr.simulate(counts / counts.sum(), counts.sum(), "relevance", 100),
    "rarefy of 100": lambda counts: jr.rarefy(counts, "relevance", counts.sum() // 2, 100),
    "hidden_field_spins": lambda counts: jr.hidden_field_spins(len(counts), 20),
}


def n_programs(name: str) -> int:
    """How many programs 200 samples compile. They have 100 to 100,000 observations of 30 to 100,000 states."""
    rng = np.random.default_rng(0)

    def call_each() -> None:
        for size, n_states in (10 ** rng.uniform((2, 1.5), 5, (200, 2))).astype(int):
            counts = rng.multinomial(size, baselines.zipf(rng.uniform(0.9, 1.5), n_states))
            CALLS[name](counts[counts > 0])

    return n_compiled(call_each)


def ratio(ours: Callable[[], object], theirs: Callable[[], object]) -> float:
    """The median, over warm rounds, of our time over theirs."""
    ours(), theirs()
    return statistics.median(timed(ours, 0.2)[0] / timed(theirs, 0.2)[0] for _ in range(5))


def beside_scipy(name: str) -> float:
    counts = np.random.default_rng(0).zipf(2, 100)
    return ratio(lambda: CALLS[name](counts), lambda: scipy.stats.entropy(counts))


def main() -> None:
    print("| Measure | Value | Aim |\n|---|--:|--:|")
    if not sys.argv[1:]:
        for name in "resolution", "relevance", "entropy":
            print(f"| `{name}` of 100 counts, over SciPy's time | {in_new_process(beside_scipy, name):.1f} | 2 |")
    for name in sys.argv[1:] or CALLS:
        print(f"| programs for 200 inputs: {name} | {in_new_process(n_programs, name)} | 12 |", flush=True)


if __name__ == "__main__":
    main()
