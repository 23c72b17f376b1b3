"""Most informative samples."""

from functools import partial

import jaxrel as jr
from bench import baselines, plain
from bench.job import Ways, job
from jaxrel.analysis.informative.frontier import DEFAULT_MU


def ascent(partition: str, n_chains: int) -> Ways:
    return (
        partial(jr.maximize_relevance, 1000, 1.0, partition, "ascent", n_chains),
        {"Numba": partial(baselines.ascent, 1000, 1.0, n_chains, partition)},
    )


job("`maximize_relevance`, ascent of H[K]; chains", 50, 2000)(partial(ascent, "frequency"))
job("`maximize_relevance`, ascent of H[Q*]; chains", 10, 100)(partial(ascent, "optimal"))


@job("`maximize_relevance`, Metropolis; M", 100, 3000)
def metropolis(size: int) -> Ways:
    return partial(jr.maximize_relevance, size, 1.0), {}


@job("`maximize_relevance`, at a temperature until converged; M", 100, 1000, growth=2)
def at_a_temperature(size: int) -> Ways:
    return partial(jr.maximize_relevance, size, 1.0, temperature=30 / size), {}


@job("`frontier`, exact, 46 values of μ; M", 100, 3000, growth=2, memory=2, tolerance=1e-9)
def exact_frontier(size: int) -> Ways:
    return lambda: jr.frontier(size).objective, {"NumPy": partial(plain.frontier, size, DEFAULT_MU)}


@job("`frontier`, certified; M", 10**5, 10**9, growth=0.5)
def certified_frontier(size: int) -> Ways:
    return partial(jr.frontier, size), {}


@job("`relevance_bounds`; M", 1000, 10**8, growth=0.5)
def relevance_bounds(size: int) -> Ways:
    return partial(jr.relevance_bounds, size), {}
