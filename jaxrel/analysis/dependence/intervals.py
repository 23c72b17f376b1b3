"""What a series tells about its population: the entropy with an interval, and the unseen mass."""

import jax
import numpy as np

from jaxrel.analysis.comparing.permutations import student_quantile
from jaxrel.analysis.dependence.blocks import (
    MOST_STRETCHES,
    dispersion,
    even_edges,
    reach,
    stretch_edges,
    table_between,
)
from jaxrel.analysis.dependence.repeats import Blocks, repeats_of
from jaxrel.kernels.dependence.intervals import Scatter, batch_means, series_interval
from jaxrel.kernels.estimators.interval import Interval
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.dependence import Series
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.device import program, scope

_PIECE = 2**18  # observations handled at once, so that a long series needs little more memory than its codes
_ENOUGH_DRAWS = 40  # a stretch that is worth so many independent observations may be shorter than two block lengths
_FEWEST_TRIALS = 4  # fewer are cut in halves, so that some blocks are far apart even without one trial
_FEWEST_CLASSES = 256  # each width is a program to compile

_batch_means = program(batch_means)
_interval = program(series_interval)


def _by_class(table: np.ndarray) -> tuple[Spectrum, np.ndarray]:
    """The spectrum of a table's sum, and the observations of each class in each row. Both are padded."""
    frequency, classes, multiplicity = np.unique(table.sum(axis=0), return_inverse=True, return_counts=True)
    width = bucket(len(frequency), _FEWEST_CLASSES)
    by_class = np.array([np.bincount(classes, row, width) for row in table])
    return Spectrum(pad_to(frequency, width), pad_to(multiplicity, width)), pad_to(by_class, MOST_STRETCHES, axis=0)


def _blocks(series: Series, edges: np.ndarray, effective_size: float) -> Blocks:
    """The blocks of the jackknife, given the `edges` of the series' long stretches."""
    n_stretches = len(edges) - 1
    are_trials = series.trial_starts is not None
    if not are_trials:
        n_stretches = int(np.clip(effective_size // _ENOUGH_DRAWS, n_stretches, MOST_STRETCHES))
        edges = even_edges(len(series.codes), n_stretches)
    elif n_stretches >= _FEWEST_TRIALS:
        return Blocks(table_between(series.codes, edges), 1, are_trials)
    halves = np.sort(np.append(edges, (edges[:-1] + edges[1:]) // 2))
    return Blocks(table_between(series.codes, halves), 2, are_trials)


def interval_of(series: Series, level: float) -> Interval:
    """The entropy's interval from a series whose observations depend on each other."""
    series.require_two_parts()
    edges = stretch_edges(series)
    table = table_between(series.codes, edges)
    spectrum, by_class = _by_class(table)
    with scope():
        error, inflation = jax.device_get(_batch_means(spectrum, by_class))
        effective_size = len(series.codes) / dispersion(table, series.block_length)
        blocks = _blocks(series, edges, min(effective_size, len(series.codes) / max(inflation, 1)))
        n_stretches = len(blocks.table) // blocks.per_stretch
        scatter = Scatter(
            n_stretches=n_stretches,
            critical=student_quantile(level, n_stretches - 1),
            least_margin=student_quantile(level, len(table) - 1) * error,
            effective_size=np.float64(effective_size),
        )
        return jax.device_get(_interval(spectrum, *repeats_of(blocks), scatter, level))


def isolated_share(series: Series) -> float:
    """The share of observations whose state occurs nowhere else but close by, and in the same trial.

    This is the Good-Turing estimate with each observation's neighbours left out along with it. To leave out all of
    its trial would give the unseen mass of a smaller sample.
    """
    codes = series.codes
    first = np.full(int(codes.max()) + 1, len(codes))
    last = np.zeros_like(first)
    pieces = [(codes[start : start + _PIECE], start) for start in range(0, len(codes), _PIECE)]
    for piece, start in pieces:
        np.minimum.at(first, piece, start + np.arange(len(piece)))
        np.maximum.at(last, piece, start + np.arange(len(piece)))
    distance = reach(series)
    begin = last - distance + 1
    end = first + distance
    if series.trial_starts is not None:
        alone = np.equal(*(np.searchsorted(series.trial_starts, x, "right") for x in (first, last)))
        end = np.where(alone, end, 0)
    n_isolated = 0
    for piece, start in pieces:
        position = start + np.arange(len(piece))
        n_isolated += int(np.count_nonzero((begin[piece] <= position) & (position < end[piece])))
    return n_isolated / len(codes)
