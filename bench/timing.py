"""Timing one job."""

import statistics
import time
from collections.abc import Callable

import jax

from bench import curves, jobs, networks, samples

JOBS = jobs.JOBS | curves.JOBS | networks.JOBS | samples.JOBS
ROUNDS = 3


def seconds(work: Callable[[], object], at_least: float = 0.0) -> float:
    """The mean time of a call, repeated until `at_least` seconds have passed."""
    start, n_calls = time.perf_counter(), 0
    while not n_calls or time.perf_counter() - start < at_least:
        work()
        n_calls += 1
    return (time.perf_counter() - start) / n_calls


def measure(name: str) -> list[list[float]]:
    """The first calls and the warm medians: of the product and, if there is one, of the baseline."""
    pair = [work for work in JOBS[name]() if work]
    jax.devices()
    first = [seconds(work) for work in pair]
    rounds = [[seconds(work, 0.2) for work in pair] for _ in range(ROUNDS)]
    return [first, [statistics.median(times) for times in zip(*rounds, strict=True)]]
