"""Passes over long data that stays on the device, in chunks of one size.

On a CPU a thread per core takes chunks, and NumPy adds what they give. On an accelerator calls are only queued, and
their results stay there, so a pass never waits for the device.
"""

import inspect
from collections.abc import Callable, Iterable, Sequence
from functools import partial, reduce, wraps
from typing import TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.runtime.chunks import CPU_CHUNK_BYTES, chunk_size, run_tasks
from jaxrel.runtime.device import current_device, local_devices, on_cpu, program

Tree = TypeVar("Tree")  # an array, or any nest of tuples, lists and dicts of them
Chunk = TypeVar("Chunk")
Shared = TypeVar("Shared")

_TILE = 256
_MOST_ROWS = 2**16  # enough to fill an accelerator; more would only add padding


def rows_per_chunk(n_rows: int, row_bytes: int, cpu_rows: int = 2048) -> int:
    """A power of two: `cpu_rows` on a CPU, and elsewhere what fits if the work on a row takes `row_bytes`."""
    # `chunk_size` shares its items among the devices, but a pass stays on one.
    most = cpu_rows if on_cpu() else max(chunk_size(row_bytes, _MOST_ROWS * len(local_devices())), 2)
    return min(bucket(n_rows, _TILE), most)


def split_rows(rows: Tree, size: int) -> list[Tree]:
    """A tree of NumPy arrays in chunks along its first axis, the last padded with zeros. They serve for one pass."""
    leaves, tree = jax.tree.flatten(rows)
    chunks = [[x[first : first + size] for x in leaves] for first in range(0, len(leaves[0]), size)]
    chunks[-1] = [pad_to(x, size, axis=0) for x in chunks[-1]]
    return [jax.tree.unflatten(tree, chunk) for chunk in chunks]


def in_chunks(rows: Tree, row_bytes: int) -> list[Tree]:
    """`rows` in chunks on the device, for many passes. Call it inside `scope`."""
    return jax.device_put(split_rows(rows, rows_per_chunk(len(jax.tree.leaves(rows)[0]), row_bytes)))


def to_device(small: Tree) -> Tree:
    """Small arguments of many calls, sent to an accelerator once. On a CPU that would cost more than it saves."""
    return small if on_cpu() else jax.device_put(small)


def n_parts(on_cores: int) -> int:
    """Into how many parts to cut work that an accelerator can hold at once."""
    return on_cores if on_cpu() else 1


def passes_per_look() -> int:
    """How many passes to queue before looking at a result. A CPU has no queue, and would only waste the last ones."""
    return 1 if on_cpu() else 8


def by_tiles(function: Callable[[Shared, Chunk], Tree], shared: Shared, chunk: Chunk) -> Tree:
    """Inside a program: `function(shared, chunk)`, which is a sum over rows, on a CPU from parts that fit its cache."""
    if not on_cpu():
        return function(shared, chunk)
    tiles = jax.tree.map(lambda x: x.reshape(len(x) // _TILE, _TILE, *x.shape[1:]), chunk)
    return jax.tree.map(lambda x: x.sum(axis=0), jax.lax.map(partial(function, shared), tiles))


def for_each(function: Callable[..., Tree], *mapped: str) -> Callable[..., Tree]:
    """For a program: `function` along a first axis of the `mapped` arguments, and of all that it returns.

    One item alone, which is what a CPU takes, is spared `vmap`.
    """

    @wraps(function)
    def along_axis(*args: object) -> Tree:
        given = inspect.signature(function).bind(*args).arguments
        items = {name: given[name] for name in mapped}
        if len(jax.tree.leaves(items)[0]) > 1:
            return jax.vmap(lambda item: function(**(given | item)))(items)
        return jax.tree.map(lambda x: x[None], function(**(given | jax.tree.map(lambda x: x[0], items))))

    return along_axis


def parallel_map(function: Callable[..., Tree], *arguments: Sequence[object]) -> list[Tree]:
    """Like `map`, on every core of a CPU, or queued on an accelerator."""
    calls = list(zip(*arguments, strict=True))
    if len(calls) == 1 or not on_cpu():
        return [function(*call) for call in calls]
    results = {}

    def compute(index: int) -> int:
        results[index] = jax.block_until_ready(function(*calls[index]))
        return 1

    tasks = (partial(compute, index) for index in range(len(calls)))
    with jax.default_device(current_device()):  # where the data are
        run_tasks(tasks, len(calls), CPU_CHUNK_BYTES, label="", progress=False)
    return [results[index] for index in range(len(calls))]


@program
def _add(first: Tree, second: Tree) -> Tree:
    return jax.tree.map(jnp.add, first, second)


def add_up(trees: Iterable[Tree]) -> Tree:
    """The sum of trees of arrays, in their order, so that the number of cores changes nothing.

    Pass it to a program as it is, or through `jax.device_get` to NumPy.
    """
    if not on_cpu():
        return reduce(_add, trees)
    return reduce(partial(jax.tree.map, np.add), (jax.tree.map(np.asarray, tree) for tree in trees))


def sum_over_chunks(function: Callable[[Chunk], Tree], chunks: Sequence[Chunk], n_groups: int = 16) -> Tree:
    """The sum of `function` over chunks, by `add_up`. A core takes a group at a time, and holds one running sum."""
    groups = [chunks[first::n_groups] for first in range(min(n_groups, len(chunks)))]
    return add_up(parallel_map(lambda group: add_up(map(function, group)), groups))
