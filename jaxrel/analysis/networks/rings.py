"""Which steps a surrogate may exchange: rings of rows, in groups that turn independently."""

from typing import NamedTuple

import numpy as np

from jaxrel.analysis.inputs.spins import times_in_trials
from jaxrel.analysis.networks.recording import Recording
from jaxrel.kernels.networks.surrogates import Rings
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.runtime.chunks import width
from jaxrel.runtime.data_passes import rows_per_chunk

_LARGEST_RING = 8  # a ring of g steps costs g passes, and keeps 1 - 1/g of the information
_N_TURNS = 128  # groups times the size of a ring, which leaves the null distribution at least 64 degrees of freedom
_LEAST_RUN = 16  # steps in a stretch, and rings in a group; neighbouring steps depend on each other
_LEAST_HISTORY = 16  # bins, which cover a burst of spikes at the usual widths of a bin
_CPU_ROWS = 512  # so that the turned copies of a tile stay in the cache


class Grouping(NamedTuple):
    """The rows of each ring as `(rings, places)`, in the order of time."""

    rows: np.ndarray

    @property
    def size(self) -> int:
        """How many steps a ring has."""
        return self.rows.shape[1]

    @property
    def n_free(self) -> int:
        """The degrees of freedom that are left once each ring's mean is taken away."""
        return len(self.rows) * (self.size - 1)

    @property
    def n_groups(self) -> int:
        """How many groups turn independently."""
        return max(1, min(_N_TURNS // self.size, len(self.rows) // _LEAST_RUN))


def times_in_stretches(n_rows: int, period: int) -> np.ndarray:
    """Each row's time in a stretch that stands in for a trial, and is a whole number of periods long."""
    n_periods = max(n_rows // (_N_TURNS * period), -(-_LEAST_RUN // period))
    return np.arange(n_rows) % (n_periods * period)


def group_rows(times: np.ndarray, moves: np.ndarray) -> Grouping:
    """Rings of the steps that have one time in successive trials, of the size that keeps the most information."""
    rows = np.flatnonzero(moves)
    rows = rows[np.argsort(times[rows], kind="stable")]
    n_trials = np.bincount(times[rows])
    size = max(range(_LARGEST_RING, 1, -1), key=lambda size: np.sum(n_trials // size) * (size - 1))
    is_kept = times_in_trials(n_trials) < np.repeat(n_trials // size * size, n_trials)
    rings = rows[is_kept].reshape(-1, size)
    return Grouping(rings[np.argsort(rings[:, 0])])


def _with_own_past(recording: Recording, targets: slice) -> np.ndarray:
    """As [row, 1 + span, target]: whether the target is on next, and how often it was in each span of its trial."""
    is_on = recording.spins.rows[:, targets] > 0
    longest = max(recording.history, _LEAST_HISTORY)
    ends = [1, 2, 3, *2 ** np.arange(2, (longest - 1).bit_length() + 1)]
    # These counts wrap, but no span is longer than 128, so their differences are right.
    n_before = np.cumsum(is_on, axis=0, dtype=np.uint8) - is_on
    rows = np.arange(len(is_on))
    times = times_in_trials(recording.spins.lengths)
    at_ends = [n_before[rows - np.minimum(end - 1, times)] for end in ends]
    return np.stack([np.roll(is_on, -1, axis=0), *map(np.subtract, at_ends, at_ends[1:])], axis=1)


def in_tiles(recording: Recording, outside: np.ndarray, grouping: Grouping, targets: slice) -> list[list[Rings]]:
    """For each batch of groups, its tiles. A tile has the batch's groups on its first axis, and spins of 0 and 1."""
    size = grouping.size
    groups = np.array_split(grouping.rows, grouping.n_groups)
    row_bytes = 64 * size * (recording.n_units + outside.shape[1])
    most_rings = max(rows_per_chunk(len(groups[0]) * size, row_bytes, _CPU_ROWS) // size, 1)
    n_tiles = max(-(-len(groups[0]) // most_rings), 1)
    n_rings = bucket(-(-len(groups[0]) // n_tiles), _LEAST_RUN, per_octave=4)
    batch = width(len(groups), item_bytes=row_bytes * size * n_rings + 32 * size * recording.n_units**2)
    rows = np.stack([pad_to(group, n_tiles * n_rings, axis=0) for group in groups])
    rows = rows.reshape(len(groups), n_tiles, n_rings, size).transpose(1, 0, 3, 2)
    steps = Rings(recording.spins.rows > 0, outside, _with_own_past(recording, targets))
    return [
        [Rings(*(x[tile[first : first + batch]] for x in steps)) for tile in rows]
        for first in range(0, len(groups), batch)
    ]
