"""Passes over long data that stays on the device, in chunks of one size."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce
from typing import Any

import jax
import numpy as np

from jaxrel.kernels.sizes import bucket, pad_to
from jaxrel.runtime.chunks import CPU_CHUNK_BYTES, run_tasks
from jaxrel.runtime.device import current_device, on_cpu

_TILE = 256


def in_chunks(rows: Any) -> list[Any]:
    """A tree of arrays on the device, cut along its first axis and padded with zeros. Call it inside `scope`."""
    n_rows = len(jax.tree.leaves(rows)[0])
    size = min(bucket(n_rows, _TILE), 2048 if on_cpu() else 2**16)

    def cut(first: int) -> Any:
        return jax.tree.map(lambda x: pad_to(x[first : first + size], size, axis=0), rows)

    return jax.device_put([cut(first) for first in range(0, n_rows, size)])


def by_tiles(function: Callable[[Any, Any], Any], shared: Any, chunk: Any) -> Any:
    """Inside a program: `function(shared, chunk)`, which is a sum over rows, on a CPU from parts that fit its cache."""
    if not on_cpu():
        return function(shared, chunk)
    tiles = jax.tree.map(lambda x: x.reshape(len(x) // _TILE, _TILE, *x.shape[1:]), chunk)
    return jax.tree.map(lambda x: x.sum(axis=0), jax.lax.map(partial(function, shared), tiles))


def each(function: Callable[..., Any], *arguments: Sequence[Any]) -> list[Any]:
    """Like `map`, on every core."""
    calls = list(zip(*arguments, strict=True))
    results: list[Any] = [None] * len(calls)

    def compute(index: int) -> int:
        results[index] = jax.block_until_ready(function(*calls[index]))
        return 1

    if len(calls) == 1:
        compute(0)
    else:
        with jax.default_device(current_device()):  # where the data are
            run_tasks((partial(compute, index) for index in range(len(calls))), len(calls), CPU_CHUNK_BYTES, "", False)
    return results


def add_up(trees: Iterable[Any]) -> Any:
    """The sum of trees of arrays, in NumPy and in their order, so that the number of cores changes nothing."""
    return reduce(partial(jax.tree.map, np.add), (jax.tree.map(np.asarray, tree) for tree in trees))


def total(function: Callable[[Any], Any], chunks: Sequence[Any], n_groups: int = 16) -> Any:
    """The sum of `function` over chunks. A core takes a group of them at a time, and holds one running sum."""
    groups = [chunks[first::n_groups] for first in range(min(n_groups, len(chunks)))]
    return add_up(each(lambda group: add_up(map(function, group)), groups))
