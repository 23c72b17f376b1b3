"""What a series gives the estimators: independent units to resample, and spaced subsamples that are independent."""

import itertools

import jax
import numpy as np

from jaxrel.analysis.comparing.permutations import student_quantile
from jaxrel.analysis.dependence.lags import spaced_rows
from jaxrel.analysis.engine.sources import Source
from jaxrel.analysis.engine.statistics import INTERVAL, Settings, evaluate
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import as_batch
from jaxrel.analysis.inputs.spectra import joined
from jaxrel.kernels.counting.spectrum import max_classes
from jaxrel.kernels.dependence.block_bootstrap import Units, resample_units
from jaxrel.kernels.dependence.intervals import SeriesErrors, dependent_interval, surprise_variances
from jaxrel.kernels.estimators.interval import Interval
from jaxrel.kernels.numerics.sizes import bucket, fine_bucket, pad_to
from jaxrel.kernels.sampling.tables.multinomial import states_to_sort
from jaxrel.records.dependence import Series
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.device import program, scope

_PIECE = 2**18  # observations handled at once, so that a long series needs little more memory than its codes
_FEWEST_UNITS = 8
_MOST_UNITS = 512
_MOST_TRIALS = 4096  # more are joined with their neighbours
_BLOCKS_PER_UNIT = 4  # neighbouring units share the dependence across their ends, which longer ones dilute
_N_SPACED = 32


def _unit_edges(series: Series) -> np.ndarray:
    n_rows = len(series.codes)
    length = series.block_length
    if series.trial_starts is not None:
        if len(series.trial_starts) < 2:
            raise ValueError("one trial cannot show how trials vary; give at least two, or a block_length instead")
        starts = series.trial_starts
        return np.append(starts[np.unique(np.arange(_MOST_TRIALS) * len(starts) // _MOST_TRIALS)], n_rows)
    if (n_blocks := n_rows // length) < 2:
        raise ValueError(f"block_length is {length:,}, so the {n_rows:,} observations do not make two blocks; lower it")
    n_units = min(max(n_blocks // _BLOCKS_PER_UNIT, _FEWEST_UNITS), _MOST_UNITS, n_blocks)
    return np.append(np.arange(n_units) * n_blocks // n_units * length, n_rows)


def units_of(batch: Batch) -> Units:
    """The trials of the batch's series, or else stretches of whole blocks."""
    assert batch.series is not None
    codes = batch.series.codes
    edges = _unit_edges(batch.series)
    order = np.argsort(-batch.counts[0], kind="stable")
    rank = np.argsort(order)
    entries = []
    for number, (start, stop) in enumerate(itertools.pairwise(edges)):
        for first in range(start, stop, _PIECE):
            state, times = np.unique(rank[codes[first : min(first + _PIECE, stop)]], return_counts=True)
            entries.append(np.stack([np.full(len(state), number), state, times]).astype(np.int32))
    table = np.concatenate(entries, axis=1)
    unit, state, times = pad_to(table, fine_bucket(max(table.shape[1], 4096), coarse_below=2**15))
    frequency, multiplicity = batch.sample(0)
    return Units(
        counts=pad_to(batch.counts[0, order], bucket(len(order), 256)),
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


def block_source(batch: Batch) -> Source:
    """The source of a block bootstrap."""
    units = units_of(batch)
    return Source(_resample, units, units.n_classes, 16 * len(units.unit), batch.sample(0))


def spaced_batch(series: Series) -> Batch:
    """Subsamples whose observations lie too far apart to repeat each other, each starting somewhere else."""
    codes = series.codes
    length = series.spacing
    stretch = min(len(codes), _PIECE * length)
    rows = spaced_rows(stretch, length)
    spectra = []
    for shift in np.unique(np.arange(_N_SPACED) * min(5 * length, len(codes)) // _N_SPACED) if length > 1 else [0]:
        counts = np.zeros(int(codes.max()) + 1, np.int64)
        for first in range(0, len(codes), stretch):
            chosen = first + rows[: np.searchsorted(rows, len(codes) - first - length, "right")]
            counts += np.bincount(codes.take(chosen + shift, mode="wrap"), minlength=len(counts))
        spectra.append(np.unique(counts[counts > 0], return_counts=True))
    return as_batch(joined(spectra), "entropy_interval")


_variances = program(surprise_variances, "n_slots")
_combine = program(dependent_interval)


def series_interval(batch: Batch, whole: Interval, settings: Settings) -> Interval:
    """Correct `whole`, the interval that takes the batch's one sample as independent, for its dependence."""
    assert batch.series is not None
    units = units_of(batch)
    spaced = spaced_batch(batch.series)
    ends = jax.tree.map(
        lambda x: np.pad(x, (0, _N_SPACED - len(x)), constant_values=np.nan), evaluate(spaced, INTERVAL, settings)
    )
    critical = student_quantile(settings.confidence, units.n_units - 1)
    drift = batch.series.lingering / len(batch.series.codes)
    with scope():
        single, variance = np.asarray(_variances(units.counts, units.unit, units.state, units.times, units.n_slots))
        errors = SeriesErrors(single / spaced.spectrum.sample_size[0], variance, critical, drift)
        return jax.device_get(_combine(whole, ends, errors, settings.confidence))


def isolated_share(series: Series) -> float:
    """The share of observations whose state occurs nowhere else but in their own block or trial.

    This is the Good-Turing estimate with each observation's neighbours left out along with it.
    """
    codes = series.codes
    first = np.full(int(codes.max()) + 1, len(codes))
    last = np.zeros_like(first)
    pieces = [(codes[start : start + _PIECE], start) for start in range(0, len(codes), _PIECE)]
    for piece, start in pieces:
        np.minimum.at(first, piece, start + np.arange(len(piece)))
        np.maximum.at(last, piece, start + np.arange(len(piece)))
    if series.trial_starts is None:
        begin = last - series.block_length + 1
        end = first + series.block_length
    else:
        alone = np.equal(*(np.searchsorted(series.trial_starts, x, "right") for x in (first, last)))
        begin = first
        end = np.where(alone, last + 1, 0)
    n_isolated = 0
    for piece, start in pieces:
        position = start + np.arange(len(piece))
        n_isolated += int(np.count_nonzero((begin[piece] <= position) & (position < end[piece])))
    return n_isolated / len(codes)
