"""A job builds an input of a given size, then gives jaxrel's way and other ways of doing the same work."""

import atexit
import shutil
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

Work = Callable[[], Any]
Ways = tuple[Work, dict[str, Work]]


class Job(NamedTuple):
    build: Callable[[Any], Ways]
    small: int | str
    large: int | str
    """A size, or the name of a real data set."""
    growth: float
    memory: float
    """The powers of the size that time and memory may grow as."""
    tolerance: float | None
    """How closely all ways must agree; None where they draw at random or differ in method."""


JOBS: dict[str, Job] = {}


def job(
    name: str, small: int | str, large: int | str, growth: float = 1, memory: float = 1, tolerance: float | None = None
) -> Any:
    """Register a builder. `name` has the public names that it times in backticks, then what a size counts."""

    def register(build: Callable[[Any], Ways]) -> Callable[[Any], Ways]:
        JOBS[name] = Job(build, small, large, growth, memory, tolerance)
        return build

    return register


def scratch() -> Path:
    """A new folder that lasts as long as the process."""
    folder = tempfile.mkdtemp(prefix="jaxrel-bench-")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return Path(folder)


def timed(work: Callable[[], Any], at_least: float = 0.0) -> tuple[float, Any]:
    """The mean time of a call, repeated until `at_least` seconds have passed; and its result."""
    start, n_calls = time.perf_counter(), 0
    while not n_calls or time.perf_counter() - start < at_least:
        result = work()
        n_calls += 1
    return (time.perf_counter() - start) / n_calls, result


def cell(ours: float, theirs: float | None = None) -> str:
    time = f"{ours:.2f} s" if ours >= 1 else f"{1000 * ours:.3g} ms"
    if theirs is None:
        return time
    ratio = theirs / ours
    return f"{time}, {'<0.01' if ratio < 0.01 else f'{ratio:.{1 if ratio >= 1 else 2}f}'}x"
