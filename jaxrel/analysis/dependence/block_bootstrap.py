"""The independent units of a series, for the bootstrap to resample."""

import itertools

import jax
import numpy as np

from jaxrel.analysis.dependence.blocks import even_edges, table_between
from jaxrel.analysis.engine.sources import Source
from jaxrel.kernels.counting.spectrum import max_classes
from jaxrel.kernels.dependence.block_bootstrap import Units, resample_units
from jaxrel.kernels.numerics.sizes import bucket, fine_bucket, pad_to
from jaxrel.kernels.sampling.tables.multinomial import states_to_sort
from jaxrel.records.dependence import Series
from jaxrel.records.spectrum import Spectrum

_PIECE = 2**18  # observations handled at once, so that a long series needs little more memory than its codes
_FEWEST_UNITS = 8
_MOST_UNITS = 512
_MOST_TRIALS = 4096  # more are joined with their neighbours
_BLOCKS_PER_UNIT = 4  # neighbouring units share the dependence across their ends, which longer ones dilute


def _unit_edges(series: Series) -> np.ndarray:
    series.require_two_parts()
    n_rows = len(series.codes)
    length = series.block_length
    if (starts := series.trial_starts) is not None:
        return np.append(starts, n_rows)[even_edges(len(starts), _MOST_TRIALS)]
    n_blocks = n_rows // length
    n_units = min(max(n_blocks // _BLOCKS_PER_UNIT, _FEWEST_UNITS), _MOST_UNITS, n_blocks)
    return np.append(np.arange(n_units) * n_blocks // n_units * length, n_rows)


def _units(series: Series, sample: Spectrum) -> Units:
    """The trials of the series, or else stretches of whole blocks."""
    codes = series.codes
    edges = _unit_edges(series)
    (counts,) = table_between(codes, edges[[0, -1]]).astype(np.int64)
    order = np.argsort(-counts, kind="stable")
    rank = np.argsort(order)
    entries = []
    for number, (start, stop) in enumerate(itertools.pairwise(edges)):
        for first in range(start, stop, _PIECE):
            state, times = np.unique(rank[codes[first : min(first + _PIECE, stop)]], return_counts=True)
            entries.append(np.stack([np.full(len(state), number), state, times]).astype(np.int32))
    table = np.concatenate(entries, axis=1)
    unit, state, times = pad_to(table, fine_bucket(max(table.shape[1], 4096), coarse_below=2**15))
    frequency, multiplicity = sample
    return Units(
        counts=pad_to(counts[order], bucket(len(order), 256)),
        unit=unit,
        state=state,
        times=times,
        n_units=np.asarray(len(edges) - 1),
        n_slots=bucket(len(edges) - 1, _MOST_UNITS),
        n_sorted=states_to_sort(4 * frequency, multiplicity),
        n_classes=fine_bucket(min(1.5 * len(frequency) + 16, len(order), max_classes(2 * len(codes))), 128),
    )


def _resample(key: jax.Array, units: Units) -> tuple[Spectrum, None]:
    return resample_units(key, units), None


def block_source(series: Series, sample: Spectrum) -> Source:
    """The source of a block bootstrap of `series`, whose spectrum is `sample`."""
    units = _units(series, sample)
    return Source(_resample, units, units.n_classes, 16 * len(units.unit), sample)
