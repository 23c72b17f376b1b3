"""A series cut into a few long stretches, and how much its counts vary between them."""

import itertools

import numpy as np

from jaxrel.analysis.dependence.lags import LAPS, scan_lags
from jaxrel.analysis.dependence.order import series_of
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.records.dependence import Series

MOST_STRETCHES = 32
FEWEST_STRETCHES = 4
_BLOCK_LENGTHS = 2  # in one stretch. Neighbours share the dependence across their ends, which longer ones dilute
_TRIALS_DIFFER = 1.5  # if they vary so many times as much as their stretches, which would hide that
_PIECE = 2**20  # observations counted at once, so that a long series needs little more memory than its codes


def even_edges(n_rows: int, n_stretches: int) -> np.ndarray:
    """Where equal stretches start, and where the last ends."""
    return np.unique(np.arange(n_stretches + 1) * n_rows // n_stretches)


def stretch_edges(series: Series) -> np.ndarray:
    """The edges of stretches that are long enough to be independent, or of groups of whole trials."""
    n_rows = len(series.codes)
    if (starts := series.trial_starts) is not None:
        return np.append(starts, n_rows)[even_edges(len(starts), MOST_STRETCHES)]
    n_stretches = np.clip(n_rows // (_BLOCK_LENGTHS * series.block_length), FEWEST_STRETCHES, MOST_STRETCHES)
    return even_edges(n_rows, n_stretches)


def table_between(codes: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The count of each state from each edge up to the next."""
    table = np.zeros((len(edges) - 1, int(codes.max()) + 1), np.int32)
    for row, (start, stop) in zip(table, itertools.pairwise(edges), strict=True):
        for first in range(start, stop, _PIECE):
            row += np.bincount(codes[first : min(first + _PIECE, stop)], minlength=len(row))
    return table


def reach(series: Series) -> int:
    """The distance from which observations are independent even within a trial.

    Trials that differ make it long. A block length that was given, or found before tallies were added, misses that.
    """
    if series.trial_starts is None:
        return series.block_length
    found = scan_lags(series.codes).block_length
    if LAPS * found > len(series.codes) / series.n_trials:  # it may fade only because the trials end
        return len(series.codes)
    return max(series.block_length, found)


def _cut(edges: np.ndarray, shortest: int) -> np.ndarray:
    """These edges, and more that cut each part evenly into stretches of at least the `shortest` length."""
    cuts = [
        start + even_edges(stop - start, max((stop - start) // shortest, 1))
        for start, stop in itertools.pairwise(edges)
    ]
    return np.unique(np.concatenate(cuts))


def block_table(series: Series) -> np.ndarray:
    """The counts `(stretches, states)` in long stretches of the series, or in groups of whole trials.

    Trials that are too few are cut into stretches, unless they differ more than those stretches do.
    """
    edges = stretch_edges(series)
    table = table_between(series.codes, edges)
    if not 0 < series.n_trials < FEWEST_STRETCHES:
        return table
    shortest = max(_BLOCK_LENGTHS * reach(series), len(series.codes) // MOST_STRETCHES + 1)
    finer = table_between(series.codes, _cut(edges, shortest))
    return table if dispersion(table, 1) > _TRIALS_DIFFER * dispersion(finer, 1) else finer


def dispersion(table: np.ndarray, block_length: int) -> float:
    """The variance of a `block_table`'s rows over that of random ones, and at least 1."""
    sizes = table.sum(axis=1)
    shares = table.sum(axis=0) / sizes.sum()
    if len(shares) == 1 or len(sizes) == 1:  # nothing varies, so only the block length is known
        return block_length
    scatter = sum(np.sum((row - size * shares) ** 2) / size for row, size in zip(table, sizes, strict=True))
    return max(scatter / (len(sizes) - 1) / np.sum(shares * (1 - shares)), 1)


def overdispersion(batch: Batch) -> np.ndarray:
    """For each sample, the variance of its counts over that of independent observations; 1 if that is what they are."""
    factors = np.ones(batch.n_rows)
    for row, series in series_of(batch).items():
        factors[row] = dispersion(block_table(series), series.block_length)
    return factors
