"""A job builds an input of a given size, then gives jaxrel's way and other ways of doing the same work."""

import atexit
import shutil
import tempfile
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
