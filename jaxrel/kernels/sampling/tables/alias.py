"""Walker's alias tables: built with NumPy, many at once, and read in a kernel with one gather per draw.

A table has 2^b slots. Each is one uint32, with a threshold in its high bits and the alias in its low b bits.
Probabilities are thereby rounded to multiples of 2^-32.
"""

from collections.abc import Callable

import numpy as np

_ONE = 2**32
_GROUP = 2**14
REACH = 6.5  # standard deviations in a table of counts; what lies beyond would round to zero in it


def upper_count(mean: np.ndarray) -> np.ndarray:
    """The end of the table for a count that is no more spread out than Poisson's."""
    return mean + REACH * np.sqrt(mean) + 9


def tabulate(
    lowest: np.ndarray, sizes: np.ndarray, growth: Callable[[np.ndarray], np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """Every table's counts and probabilities, end to end, for laws with P(c) = P(c - 1) growth(c) / c."""
    starts = np.cumsum(sizes) - sizes
    count = np.arange(sizes.sum()) + np.repeat(lowest - starts, sizes)
    # The recurrence restarts in each table so that rounding errors do not build up.
    step = np.log(np.maximum(growth(count), 1e-30) / np.maximum(count, 1))
    step[starts] = 0
    step[starts[1:]] = -np.add.reduceat(step, starts)[:-1]
    weights = np.exp(np.cumsum(step))
    return count, weights / np.repeat(np.add.reduceat(weights, starts), sizes)


def table_sizes(n_outcomes: np.ndarray) -> np.ndarray:
    """The number of slots that each table needs: a power of two, and at least two."""
    return 2 ** np.ceil(np.log2(np.maximum(n_outcomes, 2))).astype(np.int64)


def alias_tables(weights: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Tables for consecutive runs of `weights`, of lengths `sizes` (see `table_sizes`), laid end to end."""
    # A few tables at a time keep the many temporary arrays in the cache.
    ends = np.cumsum(sizes)
    cuts = np.flatnonzero(np.diff((ends - 1) // _GROUP)) + 1
    return np.concatenate(list(map(_tables, np.split(weights, ends[cuts - 1]), np.split(sizes, cuts))))


def _tables(weights: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    starts = np.cumsum(sizes) - sizes
    probability = weights / np.repeat(np.add.reduceat(weights, starts), sizes)
    # Round running sums in 2^-52ths of each table, so that every table's shares add up to exactly 2^32.
    fine = np.rint(probability * 2.0**52).astype(np.uint64)
    fine[starts] += (2**52 - np.add.reduceat(fine, starts)).astype(np.uint64)
    rounded = (np.cumsum(fine) + np.uint64(2**19)) >> np.uint64(20)
    share = (np.diff(rounded, prepend=np.uint64(0)) & np.uint64(2**44 - 1)).astype(np.int64)

    # Sweep: slots short of their capacity fill up from the slots over it, in order. A donor that is drained
    # below its capacity fills up from the next donor. Both running sums meet at the end of every table.
    size = np.repeat(sizes, sizes)
    capacity = _ONE // size
    short, over = np.flatnonzero(share < capacity), np.flatnonzero(share > capacity)
    lack = capacity[short] - share[short]
    lacked, spared = np.cumsum(lack), np.cumsum(share[over] - capacity[over])
    last_served = np.searchsorted(lacked, spared)
    alias = np.arange(len(share))
    alias[short] = np.repeat(over, np.diff(last_served, prepend=-1))
    overdrawn = lacked[last_served] - spared
    share[over] = capacity[over] - overdrawn
    alias[over] = np.where(overdrawn > 0, np.roll(over, -1), over)
    return ((share * size) % _ONE + (alias - np.repeat(starts, sizes))).astype(np.uint32)
