"""Counting the repeats of each observation's state, near it and far away, in a series that is cut into blocks."""

from typing import NamedTuple

import numpy as np

from jaxrel.analysis.dependence.blocks import MOST_STRETCHES
from jaxrel.analysis.inputs.unique import numbered
from jaxrel.kernels.dependence.intervals import Repeats, Windows
from jaxrel.kernels.numerics.sizes import bucket, pad_to

_FEWEST_EDGES = 2048  # each width is a program to compile


class Blocks(NamedTuple):
    """The counts `(blocks, states)` of a series."""

    table: np.ndarray
    per_stretch: int
    """How many blocks the jackknife leaves out at a time."""
    are_trials: bool
    """Whether even neighbouring blocks are independent. If not, the last and the first are neighbours too."""


class _Steps(NamedTuple):
    """A histogram, as the places at which its height changes."""

    places: np.ndarray
    changes: np.ndarray


def _steps(start: np.ndarray, stop: np.ndarray, height: np.ndarray) -> _Steps:
    """The sum of bars that each run from `start` up to `stop`."""
    places, index = numbered(np.append(start, stop))
    return _Steps(places, np.bincount(index, np.append(height, -height)))


def _heights(steps: _Steps, edges: np.ndarray) -> np.ndarray:
    return np.append(0, steps.changes.cumsum())[steps.places.searchsorted(edges[:-1], "right")]


def _windows(sizes: np.ndarray, are_trials: bool) -> Windows:
    before, after = (np.roll(sizes, shift) * (not are_trials) for shift in (1, -1))
    return Windows(sizes, before, after)


class _Counter:
    """The cells of a table that are not zero, from which the repeats within any choice of blocks are counted."""

    def __init__(self, blocks: Blocks) -> None:
        self.blocks = blocks
        self.block, self.state = np.nonzero(blocks.table)
        self.times = blocks.table[self.block, self.state].astype(np.int64)
        self.sizes = blocks.table.sum(axis=1)

    def row(self, is_kept: np.ndarray) -> tuple[list[_Steps], tuple[np.ndarray, ...]]:
        """The three histograms of one row of `Repeats`, and its other fields."""
        table, _, are_trials = self.blocks
        kept = np.flatnonzero(is_kept)
        block, state, times = (x[is_kept[self.block]] for x in (self.block, self.state, self.times))

        def beside(shift: int) -> np.ndarray:
            neighbour = np.zeros(len(table), np.intp)
            neighbour[kept] = np.roll(kept, shift)
            return table[neighbour[block], state] * (not are_trials)

        before, after = beside(1), beside(-1)
        counts = np.bincount(state, times).astype(np.int64)
        far = counts[state] - times - before - after
        seen = counts[counts > 0]
        histograms = [
            _steps(seen - 1, seen, seen),
            _steps(far, far + 1, times),
            _steps(far + before, far + before + times, np.ones_like(times)),
        ]
        n_far_blocks = np.bincount(state)[state] - 1 - (before > 0) - (after > 0)
        rare = np.bincount(n_far_blocks, minlength=3)[:3] / [1, 2, 3]  # a state in j blocks has j cells
        windows = _windows(self.sizes[kept], are_trials)
        size = np.sum(windows.own)
        n_near = np.sum(windows.own / size * np.sum(windows, axis=0))
        return histograms, (rare, times[far == 0].sum(), size, n_near)


def repeats_of(blocks: Blocks) -> tuple[Repeats, Windows]:
    """The repeats in the whole series and without each of its stretches, and the windows of the whole."""
    counter = _Counter(blocks)
    stretch = np.arange(len(blocks.table)) // blocks.per_stretch
    rows = [counter.row(stretch != left_out) for left_out in range(-1, stretch[-1] + 1)]
    rows += rows[:1] * (1 + MOST_STRETCHES - len(rows))
    histograms, others = zip(*rows, strict=True)
    edges = np.unique(np.concatenate([steps.places for three in histograms for steps in three]))
    edges = np.pad(edges, (0, bucket(len(edges), _FEWEST_EDGES) - len(edges)), "edge")
    density = np.array([[_heights(steps, edges) for steps in three] for three in histograms])
    windows = _windows(counter.sizes, blocks.are_trials)
    return (
        Repeats(edges, density, *map(np.array, zip(*others, strict=True))),
        Windows(*(pad_to(x, 2 * MOST_STRETCHES) for x in windows)),
    )
