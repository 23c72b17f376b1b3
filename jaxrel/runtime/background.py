"""Short work beside the caller's own, so that its programs are compiled or loaded side by side."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from typing import Protocol, TypeVar

import jax

from jaxrel.runtime.chunks import n_cores

Result = TypeVar("Result")


class Start(Protocol):
    """Takes some work, and gives a function that waits for its result."""

    def __call__(self, work: Callable[[], Result], /) -> Callable[[], Result]: ...


@contextmanager
def in_background(when: bool) -> Iterator[Start]:
    """A way to start work in another thread. Unless `when`, work is done as usual once it is waited for."""
    if not when:
        yield lambda work: work
        return
    device = jax.default_device.value

    def perform(work: Callable[[], Result]) -> Result:
        with jax.default_device(device):
            return work()

    pool = ThreadPoolExecutor(n_cores())
    try:
        yield lambda work: pool.submit(copy_context().run, perform, work).result
    finally:
        pool.shutdown(cancel_futures=True)
