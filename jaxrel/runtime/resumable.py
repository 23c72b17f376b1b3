"""Numbered replicates in segments, which hosts share and after which progress is reduced and saved.

A replicate depends only on its number, so neither the segments nor the hosts change any result.
"""

import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import jax
import numpy as np

from jaxrel._atomic_write import FilePath, check_output
from jaxrel.runtime import checkpoints, hosts
from jaxrel.runtime.checkpoints import Progress, packed, unpacked
from jaxrel.runtime.progress import progress_bar

SEGMENT_SECONDS = 10.0

Compute = Callable[[int, int, bool | None], Any]
"""From the first replicate, the one past the last and whether to show progress; to a tree of arrays with a row each."""
Fold = Callable[[list[np.ndarray], list[np.ndarray], int], list[np.ndarray]]
"""From the state (empty at first), a segment's arrays and its first replicate, to the next state."""


def joined(parts: list[list[np.ndarray]]) -> list[np.ndarray]:
    """Each array of the parts that are not empty, end to end. Short rows repeat their last entry."""

    def join(*arrays: np.ndarray) -> np.ndarray:
        if len({x.shape[1:] for x in arrays}) > 1:
            width = max(x.shape[1] for x in arrays)
            arrays = tuple(np.pad(x, ((0, 0), (0, width - x.shape[1])), "edge") for x in arrays)
        return np.concatenate(arrays) if len(arrays) > 1 else arrays[0]

    return list(map(join, *filter(None, parts)))


def _shared(compute: Callable[[int, int], list[np.ndarray]], first: int, stop: int) -> tuple[list[np.ndarray], float]:
    """A segment of which each host computes a part; and the seconds that the slowest took."""
    edges = [first + (stop - first) * i // hosts.n_hosts() for i in range(hosts.n_hosts() + 1)]
    (low, high), start = edges[jax.process_index() :][:2], time.monotonic()
    try:
        message = packed(compute(low, high) if high > low else [], seconds=time.monotonic() - start)
    except ValueError as error:  # every host must raise it, or the others would wait
        message = packed([], error=str(error))
    parts, labels = zip(*map(unpacked, hosts.gather(message)), strict=True)
    for label in labels:
        if "error" in label:
            raise ValueError(label["error"])
    return joined(list(parts)), max(label["seconds"] for label in labels)


def _start(checkpoint: FilePath | None, identity: str, is_shared: bool) -> Progress:
    if checkpoint is None:
        return Progress(0, [])
    content = b""
    if not is_shared or jax.process_index() == 0:
        check_output(checkpoint)
        content = Path(checkpoint).read_bytes() if Path(checkpoint).exists() else b""
    content = hosts.gather(content)[0] if is_shared else content
    return checkpoints.resume(content, checkpoint, identity) if content else Progress(0, [])


def run_replicates(
    compute: Compute,
    n: int,
    identity: object,
    label: str,
    progress: bool | None,
    checkpoint: FilePath | None = None,
    fold: Fold | None = None,
    sizes: tuple[int, int] = (1, 2**62),
) -> Any:
    """The tree of all `n` replicates, or with `fold` its last state.

    `identity` holds everything that the results depend on. Hosts that differ in it each do their own job whole.
    `sizes` are those of the first segment and of the largest.
    """
    is_shared = hosts.n_hosts() > 1
    if not (is_shared or fold or checkpoint is not None):
        return compute(0, n, progress)
    identity, tree = checkpoints.digest((identity, n, label, fold is None)), None
    if is_shared and len(set(hosts.gather(identity.encode()))) > 1:
        if checkpoint is not None:
            raise ValueError("the processes have different inputs or settings, so they cannot share a checkpoint")
        is_shared = False

    def leaves_of(first: int, stop: int) -> list[np.ndarray]:
        nonlocal tree
        leaves, tree = jax.tree.flatten(compute(first, stop, False))
        return leaves

    n_done, state = _start(checkpoint, identity, is_shared)
    size = max(sizes[0], hosts.n_devices()) if fold or checkpoint is not None else n
    with progress_bar(n - n_done, label, progress) as advance:
        while n_done < n:
            stop, start = min(n_done + size, n), time.monotonic()
            leaves, seconds = _shared(leaves_of, n_done, stop) if is_shared else (leaves_of(n_done, stop), None)
            seconds = seconds or time.monotonic() - start
            state = fold(state, leaves, n_done) if fold else joined([state, leaves])
            if checkpoint is not None and not (is_shared and jax.process_index()):
                checkpoints.save(checkpoint, identity, Progress(stop, state))
            advance(stop - n_done)
            # A large state is slow to save, so it is saved less often.
            wanted = SEGMENT_SECONDS + sum(x.nbytes for x in state) / 1e7
            n_done, size = stop, int(np.clip(size * np.clip(wanted / (seconds + 1e-9), 1, 8), 1, sizes[1]))
    if fold:
        return state
    if tree is None:
        leaves_of(0, 1)
    return jax.tree.unflatten(tree, state)
