"""The jobs by which an accelerator is judged. They read no data file, and need no package for one."""

from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

import numpy as np

import jaxrel as jr
from bench import baselines, inputs, plain
from bench.job import Work, timed
from tests.oracles.networks import random_network


class Budget(NamedTuple):
    """A job, and the most that it may ask of an H100."""

    build: Callable[[], Work]
    launches: int
    waits: int
    trips: int
    """Of its loops. They stand in for the launches where there is no GPU compiler."""


@cache
def _samples() -> np.ndarray:
    return np.random.default_rng(0).multinomial(20_000, jr.populations.zipf(1.2, 10**5), 100)


def _bootstrap(sample_size: int, n: int = 1000) -> Work:
    return partial(jr.bootstrap, inputs.zipf(sample_size), "partition_entropy", n, progress=False)


def _simulate(n: int = 1000) -> Work:
    return partial(jr.simulate, jr.populations.zipf(1.2), 10**5, "partition_entropy", n, progress=False)


def _ascents(n: int) -> Work:
    return partial(jr.maximize_relevance, 1000, 1.0, method="ascent", n_chains=n, progress=False)


def _selection(n_sequences: int, n: int, n_shuffles: int | None = None) -> Work:
    return partial(jr.select_variables, inputs.family(n_sequences, 53), 10, n, n_shuffles=n_shuffles, progress=False)


def _hidden_units() -> Work:
    spins = plain.run_network(random_network(40, 4), 5001)[:, :40]
    return partial(jr.fit_kinetic_ising, spins, 4, max_iterations=40, progress=False)


BUDGETS = {
    "`bootstrap` of Q*, M = 1e5": Budget(partial(_bootstrap, 10**5), 1500, 20, trips=150),
    "`bootstrap` of Q*, M = 1e6": Budget(partial(_bootstrap, 10**6), 4000, 25, trips=400),
    "`simulate` of Q*, M = 1e5 on 1e6 states": Budget(_simulate, 1500, 20, trips=150),
    "`bootstrap` of Q*, 100 samples of 20,000 x 100": Budget(
        lambda: partial(jr.bootstrap, _samples(), "partition_entropy", 100), 5000, 50, trips=150
    ),
    "`rarefy`, 20 such samples to 5,000 x 100": Budget(
        lambda: partial(jr.rarefy, _samples()[:20], "resolution", 5000, 100), 1000, 50, trips=50
    ),
    "`select_variables`, 600 x 53, n = 10, 20 runs": Budget(partial(_selection, 600, 20), 8000, 300, trips=260),
    "ascent of H[K], M = 1,000, 2,000 chains": Budget(partial(_ascents, 2000), 20_000, 60, trips=1250),
    "default `maximize_relevance(1000, 1.0)`": Budget(
        lambda: partial(jr.maximize_relevance, 1000, 1.0), 50_000, 100, trips=1200
    ),
    "`fit_kinetic_ising`, 40 + 4 hidden, 5,000 steps": Budget(_hidden_units, 60_000, 400, trips=1050),
}


class Scalable(NamedTuple):
    """A job of many independent items, whose baseline takes the same time for each."""

    build: Callable[[int], Work]
    build_baseline: Callable[[int], Work]
    n_timed: int
    """How many items the baseline is timed on."""
    usual: int
    massive: int
    n_followed: int
    """How many items the dry run takes: at least one whole chunk."""


SCALABLE = {
    "resamples with Q*, M = 1e5": Scalable(
        partial(_bootstrap, 10**5),
        lambda n: partial(baselines.bootstrap, inputs.zipf(10**5), n),
        n_timed=1000,
        usual=1000,
        massive=10**6,
        n_followed=32_000,
    ),
    "simulated samples with Q*, M = 1e5": Scalable(
        _simulate,
        lambda n: partial(baselines.ensemble, jr.populations.zipf(1.2), 10**5, n),
        n_timed=500,
        usual=1000,
        massive=10**6,
        n_followed=8000,
    ),
    "ascents of H[K], M = 1,000": Scalable(
        _ascents,
        lambda n: partial(baselines.ascent, 1000, 1.0, n, "frequency"),
        n_timed=2000,
        usual=2000,
        massive=10**5,
        n_followed=10**5,
    ),
    "selection runs, 13,600 x 53, n = 10": Scalable(
        partial(_selection, 13_600, n_shuffles=0),
        lambda n: partial(plain.select_variables, inputs.family(13_600, 53), 10, n),
        n_timed=8,
        usual=20,
        massive=1000,
        n_followed=192,
    ),
}


def baseline_seconds_each(job: Scalable) -> float:
    """The baseline's warm time for one item."""
    job.build_baseline(1)()
    return timed(job.build_baseline(job.n_timed))[0] / job.n_timed
