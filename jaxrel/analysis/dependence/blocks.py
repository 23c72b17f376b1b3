"""A series cut into a few long blocks, and how much its counts vary between them."""

import itertools

import numpy as np

from jaxrel.analysis.dependence.order import series_of
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.records.dependence import Series

_PIECE = 2**20  # observations counted at once, so that a long series needs little more memory than its codes
_MOST_BLOCKS = 32
_FEWEST_BLOCKS = 4
_BLOCK_LENGTHS = 2  # in one block. Neighbours share the dependence across their ends, which longer blocks dilute


def _edges(series: Series) -> np.ndarray:
    n_rows = len(series.codes)
    if (starts := series.trial_starts) is not None:
        return np.append(starts[np.unique(np.arange(_MOST_BLOCKS) * len(starts) // _MOST_BLOCKS)], n_rows)
    n_blocks = np.clip(n_rows // (_BLOCK_LENGTHS * series.block_length), _FEWEST_BLOCKS, _MOST_BLOCKS)
    return np.unique(np.arange(n_blocks + 1) * n_rows // n_blocks)


def block_table(series: Series) -> np.ndarray:
    """The counts `(blocks, states)` in long stretches of the series, or in groups of whole trials."""
    edges = _edges(series)
    table = np.zeros((len(edges) - 1, int(series.codes.max()) + 1), np.int32)
    for row, (start, stop) in zip(table, itertools.pairwise(edges), strict=True):
        for first in range(start, stop, _PIECE):
            row += np.bincount(series.codes[first : min(first + _PIECE, stop)], minlength=len(row))
    return table


def _overdispersion(series: Series) -> float:
    table = block_table(series)
    sizes = table.sum(axis=1)
    shares = table.sum(axis=0) / sizes.sum()
    if len(shares) == 1 or len(sizes) == 1:  # nothing varies, so only the block length is known
        return series.block_length
    scatter = sum(np.sum((row - size * shares) ** 2) / size for row, size in zip(table, sizes, strict=True))
    return max(scatter / (len(sizes) - 1) / np.sum(shares * (1 - shares)), 1)


def overdispersion(batch: Batch) -> np.ndarray:
    """For each sample, the variance of its counts over that of independent observations; 1 if that is what they are."""
    factors = np.ones(batch.n_rows)
    for row, series in series_of(batch).items():
        factors[row] = _overdispersion(series)
    return factors
