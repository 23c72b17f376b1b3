"""Timing one job."""

import statistics
import time
from collections.abc import Callable

import jax

from bench.jobs import JOBS

ROUNDS = 5


def seconds(work: Callable[[], object], at_least: float = 0.0) -> float:
    """The mean time of a call, repeated until `at_least` seconds have passed."""
    start, n_calls = time.perf_counter(), 0
    while not n_calls or time.perf_counter() - start < at_least:
        work()
        n_calls += 1
    return (time.perf_counter() - start) / n_calls


def measure(name: str) -> tuple[float, ...]:
    """First calls of product and baseline, then their warm medians."""
    pair = JOBS[name]()
    jax.devices()
    first = [seconds(work) for work in pair]
    rounds = [[seconds(work, 0.2) for work in pair] for _ in range(ROUNDS)]
    return (*first, *map(statistics.median, zip(*rounds, strict=True)))
