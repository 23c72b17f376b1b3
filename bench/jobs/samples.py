"""Many samples at a common size."""

from functools import partial

import numpy as np

import jaxrel as jr
from bench import inputs, peers, plain
from bench.job import Ways, job


def rarefy(statistic: str, n_states: int, least: int, size: int, n_samples: int) -> Ways:
    counts = inputs.table(n_states, least, n_samples)
    return partial(jr.rarefy, counts, statistic, size, 100), {"NumPy": partial(plain.rarefy, counts, statistic, size)}


for name, *case, most in (
    ("H[s], 2,000 states to 5,000", "resolution", 2000, 5000, 5000, 500),
    ("Q*, 2,000 states to 5,000", "partition_entropy", 2000, 5000, 5000, 300),
    ("H[K], 300 states to 1,000", "relevance", 300, 1000, 1000, 500),
    ("H[s], 20 states to 1,000", "resolution", 20, 1000, 1000, 500),
    ("H[s], 5,000 states to 500", "resolution", 5000, 10**4, 500, 500),
    ("H[s], 1,000 states to 1e6", "resolution", 1000, 10**6, 10**6, 50),
):
    job(f"`rarefy` x 100 of {name}; samples", 5, most)(partial(rarefy, *case))


@job("`rarefaction_curve`, 10 sizes x 100; states", 100, 3 * 10**4)
def rarefaction_curve(size: int) -> Ways:
    counts = inputs.table(size, 5 * size, 2)
    sizes = np.linspace(0, 5 * size, 11, dtype=int)[1:]
    return (
        partial(jr.rarefaction_curve, counts, "resolution", sizes),
        {"NumPy": lambda: [plain.rarefy(counts, "resolution", n) for n in sizes]},
    )


@job("`compare`, 2,000 states; samples", 20, 300)
def compare(size: int) -> Ways:
    counts = inputs.table(2000, 5000, size)
    return (
        partial(jr.compare, counts, np.arange(size) % 2, "resolution", size=5000),
        {"NumPy": partial(plain.compare, counts, 5000)},
    )


@job("`compare` of compositions, 1,000 states; samples", 20, 500, growth=2, memory=2)
def composition(size: int) -> Ways:
    counts = inputs.table(1000, 5000, size)
    groups = np.arange(size) % 2
    return (
        partial(jr.compare, counts, groups, "composition"),
        {"SciPy and scikit-bio": partial(peers.permanova, counts, groups)},
    )
