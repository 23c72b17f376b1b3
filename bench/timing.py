"""Timing one job at one size."""

import multiprocessing
import statistics
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from typing import Any, NamedTuple

import jax
import numpy as np

from bench.job import timed
from bench.jobs import JOBS

ROUNDS = 3
_ENOUGH_SECONDS = 3.0  # of warm rounds, after which no other starts


class Times(NamedTuple):
    name: str
    first: float
    warm: float


def keep_no_programs() -> None:
    """So that a first call compiles, whatever ran before."""
    jax.config.update("jax_enable_compilation_cache", False)


def in_new_process(function: Callable[..., Any], *arguments: Any) -> Any:
    """`function(*arguments)` where nothing is compiled and no memory is taken yet."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), initializer=keep_no_programs) as pool:
        return pool.submit(function, *arguments).result()


def n_compiled(work: Callable[[], object]) -> int:
    """How many programs `work` compiles."""
    events = []
    jax.monitoring.register_event_duration_secs_listener(lambda event, _, **__: events.append(event))
    work()
    return events.count("/jax/core/compile/backend_compile_duration")


def measure(name: str, size: int | str) -> list[Times]:
    """jaxrel's times, then those of the baseline that is fastest when warm, if there is one."""
    ours, others = JOBS[name].build(size)
    ways, tolerance = {"jaxrel": ours, **others}, JOBS[name].tolerance
    jax.devices()
    first, results = zip(*map(timed, ways.values()), strict=True)
    for other in results[1:] if tolerance is not None else ():
        np.testing.assert_allclose(results[0], other, tolerance, tolerance, err_msg=name)
    rounds, start = [], time.perf_counter()
    while len(rounds) < ROUNDS and time.perf_counter() - start < _ENOUGH_SECONDS:
        rounds.append([timed(work, 0.1)[0] for work in ways.values()])
    own, *theirs = map(Times, ways, first, map(statistics.median, zip(*rounds, strict=True)))
    return [own, *sorted(theirs, key=lambda times: times.warm)[:1]]


def device_kind() -> str:
    return f"{jax.device_count()} x {jax.devices()[0].device_kind}"
