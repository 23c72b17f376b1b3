"""Long work in chunks: under a memory budget, on every core and device, and open to Ctrl-C."""

import os
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any, TypeVar

import jax
import numpy as np

from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.runtime.device import current_device, emulated, local_devices, on_cpu, program, scope
from jaxrel.runtime.progress import progress_bar

CPU_CHUNK_BYTES = 2**23  # a CPU is fastest on chunks that stay in its caches
CPU_BUDGET_BYTES = 2**30  # for the chunks of all threads together

Rows = TypeVar("Rows")
Shared = TypeVar("Shared")
Mapped = TypeVar("Mapped")

Task = Callable[[], int]
"""Computes one chunk, stores its results, and returns how many items that was."""

_is_in_task: ContextVar[bool] = ContextVar("is_in_task", default=False)


def budget() -> int:
    """The bytes that one chunk may take."""
    if on_cpu():
        return CPU_CHUNK_BYTES
    pretended = emulated()
    memory = pretended.memory if pretended else (current_device().memory_stats() or {}).get("bytes_limit", 2**33)
    return int(memory) // 8


def chunk_size(item_bytes: int, n_items: int, on_a_cpu: int | None = None) -> int:
    """How many items a call of a program takes: as many as fit the budget, or 1.

    A CPU takes `on_a_cpu` items, if that is given. It pads few items to a whole chunk, which spares it programs.
    """
    n_devices = len(local_devices())
    share = -(-n_items // n_devices)
    if on_cpu() and on_a_cpu:
        return on_a_cpu
    if not on_cpu():
        most = bucket(share, 8, per_octave=4)
    elif n_devices > 1:
        most = min(256, bucket(share, 8))
    else:
        most = 256
    n_fitting = max(budget() // int(item_bytes), 1)
    power_of_two = 2 ** (n_fitting.bit_length() - 1)
    return 1 if n_items == 1 else min(most, power_of_two)


def width(n_items: int, item_bytes: int, on_a_cpu: int = 1) -> int:
    """How many of `n_items` a kernel takes at once, as a static number: few on a CPU, and elsewhere all that fit.

    `item_bytes` is what one more of them costs in the whole chunk. A width must change no result.
    """
    return on_a_cpu if on_cpu() else max(1, min(n_items, budget() // int(item_bytes)))


def n_cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def chunks_per_call(size: int, n_items: int) -> int:
    """How many chunks a program should take in turn. That spares a CPU trips through Python, if each core has many."""
    return 4 if on_cpu() and -(-n_items // size) >= 16 * max(n_cores(), len(local_devices())) else 1


def _n_threads(chunk_bytes: int) -> int:
    # XLA runs a loop on one core, so a CPU takes a thread per core. On an accelerator a second thread
    # queues the next chunk while the first fetches its results.
    n_devices = len(local_devices())
    return max(1, min(max(n_cores(), n_devices), CPU_BUDGET_BYTES // chunk_bytes)) if on_cpu() else 2 * n_devices


def run_tasks(tasks: Iterable[Task], n_items: int, chunk_bytes: int, label: str, progress: bool | None = None) -> None:
    """Run every task inside `scope`. After an error or Ctrl-C, those under way finish and no other starts.

    Each device takes the next task when it is free. Chunks loop for different times and may be redone with more room,
    so one sharded program would keep all devices waiting for the slowest.
    """
    pending = iter(tasks)
    lock = threading.Lock()
    stop = threading.Event()
    users_choice = jax.default_device.value
    # Naming the only device would compile a program again that the caller's thread has already run.
    devices = local_devices() if len(local_devices()) > 1 else [users_choice]

    def work(device: jax.Device | None, advance: Callable[[int], object]) -> None:
        _is_in_task.set(True)
        with jax.default_device(device), scope():
            done = 0
            while not stop.is_set():
                with lock, jax.default_device(users_choice):  # tasks are sized for all devices, not for this one
                    advance(done)
                    task = next(pending, None)
                if task is None:
                    return
                done = task()

    n_threads = _n_threads(chunk_bytes)
    with progress_bar(n_items, label, progress) as advance, ThreadPoolExecutor(n_threads) as pool:
        try:
            workers = [
                pool.submit(copy_context().run, work, devices[i % len(devices)], advance) for i in range(n_threads)
            ]
            # Waking now and then lets Ctrl-C through on every platform and in notebooks.
            while (state := wait(workers, 0.1, FIRST_EXCEPTION)).not_done:
                for worker in state.done:
                    worker.result()
        finally:
            stop.set()
    for worker in workers:
        worker.result()


def map_rows(
    function: Callable[[Rows], object],
    rows: Rows,
    item_bytes: int,
    label: str,
    progress: bool | None = None,
    on_a_cpu: int | None = None,
) -> Any:
    """Apply a batched `function` to a tree of NumPy arrays in chunks of one fixed size, and join what it returns."""
    n_rows = len(jax.tree.leaves(rows)[0])
    size = chunk_size(item_bytes, n_rows, on_a_cpu)
    results = {}

    def compute(first: int) -> int:
        n = min(size, n_rows - first)
        chunk = jax.tree.map(lambda x: pad_to(x[first : first + n], size, axis=0), rows)
        results[first] = jax.tree.map(lambda x: np.asarray(x)[:n], function(chunk))
        return n

    if n_rows <= size or _is_in_task.get():  # inside a task, the other cores have tasks of their own
        with scope():
            for first in range(0, max(n_rows, 1), size):
                compute(first)
    else:
        run_tasks(
            (partial(compute, first) for first in range(0, n_rows, size)), n_rows, size * item_bytes, label, progress
        )
    return jax.tree.map(lambda *parts: np.concatenate(parts), *(results[first] for first in sorted(results)))


def _each(function: Callable[[Rows, Shared], Mapped], in_turn: bool, items: Rows, shared: Shared) -> Mapped:
    if len(jax.tree.leaves(items)[0]) == 1:
        return jax.tree.map(lambda x: x[None], function(jax.tree.map(lambda x: x[0], items), shared))
    if in_turn:
        return jax.lax.map(lambda x: function(x, shared), items)
    return jax.vmap(function, (0, None))(items, shared)


_each_program = program(_each, "function", "in_turn")


def map_loops(
    function: Callable[..., object],
    items: object,
    shared: object,
    *,
    item_bytes: int,
    label: str,
    progress: bool | None,
    per_call: int = 1,
) -> Any:
    """`function(item, shared)` for items that each loop for as long as they need: in turn on a CPU, else side by side.

    `function` selects the program, so it must not be new. A CPU takes up to `per_call` items at a time.
    """
    in_turn = on_cpu()
    item_bytes = max(item_bytes, CPU_CHUNK_BYTES // per_call) if in_turn else item_bytes
    return map_rows(lambda chunk: _each_program(function, in_turn, chunk, shared), items, item_bytes, label, progress)
