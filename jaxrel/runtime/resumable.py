"""Numbered replicates in segments, which hosts share and after which progress is reduced and saved.

A replicate depends only on its number, so neither the segments nor the hosts change any result.
"""

import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias, TypeVar

import jax
import numpy as np

from jaxrel._atomic_write import FilePath, check_output
from jaxrel.runtime import checkpoints, hosts
from jaxrel.runtime.checkpoints import Arrays, Progress, packed, unpacked
from jaxrel.runtime.progress import progress_bar

SEGMENT_SECONDS = 10.0
_SAVED_BYTES_PER_SECOND = 1e7  # a large state is slow to save, so its segments are longer
_MOST_GROWTH = 8  # from one segment to the next, as the time of a short one says little

Tree = TypeVar("Tree")
Compute: TypeAlias = Callable[[int, int, bool | None], Tree]
"""From the first replicate, the one past the last and whether to show progress; to a tree of arrays with a row each."""
Fold: TypeAlias = Callable[[Arrays, Arrays, int], Arrays]
"""From the state (empty at first), a segment's arrays and its first replicate, to the next state."""


def joined(parts: list[Arrays]) -> Arrays:
    """Each array of the parts that are not empty, end to end. Short rows repeat their last entry."""

    def join(*arrays: np.ndarray) -> np.ndarray:
        if len({x.shape[1:] for x in arrays}) > 1:
            width = max(x.shape[1] for x in arrays)
            arrays = tuple(np.pad(x, ((0, 0), (0, width - x.shape[1])), "edge") for x in arrays)
        return np.concatenate(arrays) if len(arrays) > 1 else arrays[0]

    return list(map(join, *filter(None, parts)))


def _segment(compute: Callable[[int, int], Arrays], first: int, stop: int, n_hosts: int) -> tuple[Arrays, float]:
    """A segment of which each host computes a part; and the seconds that the slowest took."""
    start = time.monotonic()
    if n_hosts == 1:
        return compute(first, stop), time.monotonic() - start
    low, high = (first + (stop - first) * (jax.process_index() + side) // n_hosts for side in (0, 1))
    try:
        message = packed(compute(low, high) if high > low else [], seconds=time.monotonic() - start)
    except ValueError as error:  # every host must raise it, or the others would wait
        message = packed([], error=str(error))
    parts, labels = zip(*map(unpacked, hosts.gather(message)), strict=True)
    for label in labels:
        if "error" in label:
            raise ValueError(label["error"])
    return joined(list(parts)), max(label["seconds"] for label in labels)


def _content(path: FilePath, n_hosts: int) -> bytes:
    """The first host's checkpoint; empty if it has none yet."""
    content = b""
    if n_hosts == 1 or jax.process_index() == 0:
        check_output(path)
        content = Path(path).read_bytes() if Path(path).exists() else b""
    return hosts.gather(content)[0] if n_hosts > 1 else content


@dataclass(frozen=True)
class Job:
    """`n` numbered replicates, and how to run them."""

    n: int
    identity: object
    """Everything that the replicates depend on, or a function from `n` to that.

    Hosts that differ in it each do their own job whole.
    """
    label: str
    progress: bool | None
    checkpoint: FilePath | None = None
    first_segment: int = 1
    largest_segment: int = 2**62
    ends_with_observed: bool = False
    """Whether the last of the `n` is the observed sample, and no replicate."""
    caveat: str = ""
    """What else to say if a checkpoint is of another job."""
    starts_afresh: bool = False
    """Whether to replace what the checkpoint holds, which is a job that this one supersedes."""

    def run(self, compute: Compute[Tree]) -> Tree:
        """The tree of all replicates."""
        if self.checkpoint is None and hosts.n_hosts() == 1:
            return compute(0, self.n, self.progress)
        tree = None

        def leaves_of(first: int, stop: int) -> Arrays:
            nonlocal tree
            leaves, tree = jax.tree.flatten(compute(first, stop, False))
            return leaves

        state = self._in_segments(leaves_of, fold=None)
        if tree is None:  # all came from the checkpoint or from other hosts
            leaves_of(0, 1)
        return jax.tree.unflatten(tree, state)

    def reduce(self, compute: Compute[object], fold: Fold) -> Arrays:
        """The last state of `fold`."""
        return self._in_segments(lambda first, stop: jax.tree.leaves(compute(first, stop, False)), fold)

    def is_in_checkpoint(self) -> bool:
        """Whether the checkpoint holds some of this job, for any number of replicates."""
        if self.checkpoint is None:
            return False
        content = _content(self.checkpoint, self._n_hosts(self._digest(self.n, None)))
        if not content:
            return False
        made_for, _, n_planned = checkpoints.read(content, self.checkpoint)
        return made_for in (self._digest(self.n, None), self._digest(n_planned, None))

    def _digest(self, n: int, fold: Fold | None) -> str:
        identity = self.identity(n) if callable(self.identity) else self.identity
        return checkpoints.digest((identity, n, self.label, fold is None))

    def _n_hosts(self, digest: str) -> int:
        """How many hosts have this same job."""
        if hosts.n_hosts() == 1 or len(set(hosts.gather(digest.encode()))) == 1:
            return hosts.n_hosts()
        if self.checkpoint is not None:
            raise ValueError("the processes have different inputs or settings, so they cannot share a checkpoint")
        return 1

    def _resumed(self, path: FilePath, fold: Fold | None, n_hosts: int) -> Progress:
        """The progress of this job, or of one that differs only in its number of replicates."""
        content = _content(path, n_hosts)
        if not content or self.starts_afresh:
            return Progress(0, [])
        made_for, (n_done, state), n_planned = checkpoints.read(content, path)
        if made_for == self._digest(self.n, fold):
            return Progress(n_done, state)
        if made_for != self._digest(n_planned, fold):
            raise ValueError(
                f"the checkpoint {path} was made with other inputs or settings{self.caveat}; repeat the call that made"
                " it, or name another file"
            )
        n_kept = min(n_done, n_planned - self.ends_with_observed)
        if n_kept > self.n - self.ends_with_observed:
            raise ValueError(
                f"the checkpoint {path} holds {n_kept:,} {self.label}; ask for at least as many, or name another file"
            )
        if fold is None:
            return Progress(n_kept, [array[:n_kept] for array in state])
        # A fold sets its scales by the first segment, so that must be whole.
        return Progress(n_kept, state) if n_kept >= self.first_segment else Progress(0, [])

    def _in_segments(self, compute: Callable[[int, int], Arrays], fold: Fold | None) -> Arrays:
        digest = self._digest(self.n, fold)
        n_hosts = self._n_hosts(digest)
        n_done, state = Progress(0, []) if self.checkpoint is None else self._resumed(self.checkpoint, fold, n_hosts)
        size = max(self.first_segment, hosts.n_devices()) if fold or self.checkpoint is not None else self.n
        with progress_bar(self.n - n_done, self.label, self.progress) as advance:
            while n_done < self.n:
                stop = min(n_done + size, self.n)
                segment, seconds = _segment(compute, n_done, stop, n_hosts)
                state = fold(state, segment, n_done) if fold else joined([state, segment])
                if self.checkpoint is not None and (n_hosts == 1 or jax.process_index() == 0):
                    checkpoints.save(self.checkpoint, digest, Progress(stop, state), self.n)
                advance(stop - n_done)
                n_done = stop
                size = min(_next_size(size, seconds, state), self.largest_segment)
        return state


def _next_size(size: int, seconds: float, state: Arrays) -> int:
    wanted_seconds = SEGMENT_SECONDS + sum(array.nbytes for array in state) / _SAVED_BYTES_PER_SECOND
    return int(size * np.clip(wanted_seconds / (seconds + 1e-9), 1, _MOST_GROWTH))
