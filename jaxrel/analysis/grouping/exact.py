"""The best of all partitions of the columns, and the posterior over them. A set of columns is the bits of an index.

One group of a set holds its last column. So the sets that end at a column follow from those before it, all at once.
"""

from functools import reduce

import numpy as np

from jaxrel.kernels.grouping.convolution import LOW_BITS, convolve, disjoint_pairs
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.runtime.chunks import width
from jaxrel.runtime.data_passes import n_parts, parallel_map
from jaxrel.runtime.device import program, scope

_FEWEST_BITS = 12  # smaller tables are padded to these, and share their programs
_PAIRS_PER_PART = 2048  # at least, on a CPU
_MOST_PARTS = 8
_NEGLIGIBLE = 1e-16  # a posterior probability

_convolve = program(convolve, "width")


class _Cuts:
    """Calls `convolve` on the sets of up to `n_bits` columns."""

    def __init__(self, n_bits: int) -> None:
        self.size = 2 ** max(n_bits, _FEWEST_BITS)
        self.rows = disjoint_pairs(max(n_bits, _FEWEST_BITS) - LOW_BITS)
        self.width = width(min(self.rows.shape[1], 4096), item_bytes=32 * 3**LOW_BITS, on_a_cpu=16)

    def table(self, values: np.ndarray, fill: float) -> np.ndarray:
        return np.pad(values, (0, self.size - len(values)), constant_values=fill).reshape(-1, 2**LOW_BITS)

    def __call__(
        self, first: np.ndarray, second: np.ndarray, shift: np.ndarray | None = None, wanted: np.ndarray | None = None
    ) -> np.ndarray:
        """Sets of `first` that are not `wanted` may be left out."""
        rows = self.rows[:, : 3 ** max(len(first).bit_length() - 1 - LOW_BITS, 0)]
        if wanted is not None:
            rows = rows[:, self.table(wanted, False).max(axis=1)[rows[0]]]
        parts = np.array_split(rows, n_parts(min(-(-rows.shape[1] // _PAIRS_PER_PART), _MOST_PARTS)), axis=1)
        room = -(-self.rows.shape[1] // self.width) * self.width
        shifts = None if shift is None else self.table(shift, 0)
        tables = self.table(first, -np.inf), self.table(second, -np.inf), shifts
        with scope():
            found = parallel_map(lambda part: _convolve(*tables, pad_to(part, room), part.shape[1], self.width), parts)
        total = reduce(np.maximum if shift is None else np.add, map(np.asarray, found))
        return total.ravel()[: len(first)].astype(float)


def _best_groups(scores: np.ndarray, best: np.ndarray) -> list[frozenset[int]]:
    """Trace the best partition back from the whole set."""
    groups = []
    left = len(scores) - 1
    while left:
        rests = np.arange(1 << left.bit_length() - 1)
        rests = rests[rests & left == rests]
        rest = int(rests[np.argmax(scores[left ^ rests] + best[rests])])
        groups.append(frozenset(column for column in range(left.bit_length()) if (left ^ rest) >> column & 1))
        left = rest
    return groups


def _together(chance: np.ndarray) -> np.ndarray:
    """Each pair's chance of sharing a group, from each set's `chance` of being one."""
    bits = 1 << np.arange(len(chance).bit_length() - 1)
    for bit in bits:
        halves = chance.reshape(-1, 2, bit)
        halves[:, 0] += halves[:, 1]
    return chance[bits[:, None] | bits]


def search_all(scores: np.ndarray) -> tuple[list[frozenset[int]], np.ndarray]:
    """From the score of every set: the best groups, and each pair's posterior chance of sharing a group."""
    half = len(scores) // 2
    cuts = _Cuts(half.bit_length() - 1)
    best = np.zeros(1)
    log_total = np.zeros(1)
    while (size := len(best)) < half:
        ending_here = scores[size : 2 * size]
        best_here = cuts(ending_here, best)
        log_total = np.concatenate([log_total, best_here + np.log(cuts(ending_here, log_total, shift=best_here))])
        best = np.concatenate([best, best_here])
    # Reversing a table takes each set to its complement.
    without_last, with_last = scores[:half], scores[half:]
    log_weight = with_last + log_total[::-1]
    log_whole = np.logaddexp.reduce(log_weight)
    chance_with = np.exp(log_weight - log_whole)
    # Any other group stands beside one that holds the last column, and few of those are likely.
    shift = log_whole - without_last[::-1]
    chance_without = cuts(with_last, log_total, shift, wanted=chance_with > _NEGLIGIBLE)[::-1]
    return _best_groups(scores, best), _together(np.concatenate([chance_without, chance_with]))
