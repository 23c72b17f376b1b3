"""Walker's alias tables: built many at once, by NumPy or on a device, and read with one gather per draw.

A table has 2^b slots. Each is one uint32, with a threshold in its high bits and the alias in its low b bits.
Probabilities are thereby rounded to multiples of 2^-32.
"""

from collections.abc import Callable

import numpy as np

from jaxrel.records.spectrum import AnyArray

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
    return np.concatenate(list(map(_uneven_tables, np.split(weights, ends[cuts - 1]), np.split(sizes, cuts))))


def _uneven_tables(weights: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    starts = np.cumsum(sizes) - sizes

    def table_sum(x: np.ndarray) -> np.ndarray:
        return np.add.reduceat(x, starts).repeat(sizes)

    return _tables(weights, np.log2(sizes).astype(np.int64).repeat(sizes), starts.repeat(sizes), table_sum)


def even_tables(weights: AnyArray) -> AnyArray:
    """A table for each row of `weights`, end to end. It takes NumPy arrays, or JAX's in 64-bit mode."""
    size = weights.shape[1]
    start = weights.__array_namespace__().arange(weights.size) & -size

    def table_sum(x: AnyArray) -> AnyArray:
        return x.reshape(-1, size).sum(axis=1).repeat(size)

    return _tables(weights.ravel(), size.bit_length() - 1, start, table_sum)


def even_tables_in_parts(weights: np.ndarray) -> np.ndarray:
    """`even_tables` a few at a time, which keeps NumPy's temporary arrays in the cache."""
    return np.concatenate(list(map(even_tables, np.array_split(weights, -(-weights.size // _GROUP)))))


def _tables(
    weights: AnyArray, n_bits: AnyArray | int, start: AnyArray, table_sum: Callable[[AnyArray], AnyArray]
) -> AnyArray:
    """Each slot's table has 2^`n_bits` slots from `start`. Only in JAX must every length be known beforehand."""
    xp = weights.__array_namespace__()
    n = len(weights)
    slot = xp.arange(n)
    positions, histogram = ({}, {"minlength": n}) if xp is np else ({"size": n, "fill_value": n - 1}, {"length": n})
    # Round running sums in 2^-52ths of each table, so that every table's shares add up to exactly 2^32.
    fine = xp.rint(weights / table_sum(weights) * 2.0**52).astype(xp.int64)
    fine += (slot == start) * (2**52 - table_sum(fine))
    dropped = (xp.cumsum(fine) - fine + 2**19) & (2**20 - 1)  # the sum may wrap, as only its low bits count
    capacity = _ONE >> n_bits
    spare = ((dropped + fine) >> 20) - capacity

    # Sweep: slots short of their capacity fill up from the slots over it, in order. A donor that is drained
    # below its capacity fills up from the next donor. Both running sums meet at the end of every table.
    is_over = spare > 0
    donors = xp.flatnonzero(is_over, **positions)
    lack = xp.maximum(-spare, 0)
    lacked = xp.cumsum(lack)
    spared = xp.cumsum(spare * is_over)[donors]
    last_served = xp.searchsorted(lacked, spared)
    finishing = xp.bincount(last_served, **histogram)
    turn = xp.where(is_over, xp.cumsum(is_over), xp.cumsum(finishing) - finishing)
    lack += is_over * xp.append(0, lacked[last_served] - spared)[turn]
    alias = xp.where(lack > 0, xp.append(donors, 0)[turn], slot)
    return ((-lack << n_bits) + alias - start).astype(xp.uint32)
