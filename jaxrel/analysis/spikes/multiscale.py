"""Multiscale relevance of spike trains."""

import math
import warnings
from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from jaxrel import kernels
from jaxrel._atomic_write import FilePath
from jaxrel.analysis.inputs.options import Seed, check_size, key_of, whole_number
from jaxrel.analysis.inputs.spikes import SpikeTrains, as_spikes, is_one_train
from jaxrel.analysis.spikes.binning import rounding, trial_windows, window
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.curves import MultiscaleRelevance
from jaxrel.records.spikes import Spikes
from jaxrel.runtime.chunks import map_loops
from jaxrel.runtime.device import scope
from jaxrel.runtime.keys import replicate_keys
from jaxrel.runtime.resumable import Job

MAX_TICKS = 2**48
MAX_SPIKES = 2**25
MAX_NULLS = 2**28
_N_SCALES = 101
_BYTES_PER_SPIKE = 128
_MAX_TICKS_32 = 2**31 - 1  # in 32 bits a train's ticks are integers
_MAX_NULL_TICKS_32 = 2**24  # and those of a null train are drawn as floats
_UNBROKEN = 0.9  # the share of a recording that its trials must fill, as a gap would pass for silence
# Trains of like length share a program. Groups are few, as compiling takes as long as a thousand short trains.
_GROUP_ENDS = 2**12, 2**14, *(2**power for power in range(16, 26))


def _scales(n_ticks: int) -> np.ndarray:
    """The numbers of bins of Cubero, Marsili & Roudi 2020."""
    spaced = np.logspace(0.4, round(math.log10(0.99 * n_ticks), 2), _N_SCALES - 1).astype(np.int64)
    return np.unique(np.append(np.minimum(spaced, n_ticks), n_ticks))


def _check_trains(spikes: Spikes, n_null: int) -> None:
    most = max(map(len, spikes.trains))
    remedy = "Split the recording"
    check_size(most, "spikes in a train", limit=MAX_SPIKES, n_bytes=_BYTES_PER_SPIKE * most, remedy=remedy)
    n_nulls = len(spikes.trains) * n_null
    check_size(n_nulls, "null trains", limit=MAX_NULLS, n_bytes=32 * n_nulls, remedy="Lower n_null")
    if spikes.trials is not None and any(map(np.any, spikes.trials)):
        spans = trial_windows(spikes.trains, spikes.trials)
        if spans is None or np.ptp(spans, axis=1).sum() < _UNBROKEN * np.ptp(spans):
            raise ValueError(
                "these trials have gaps or their own clocks; multiscale relevance needs one unbroken recording"
            )


def _whole_ticks(duration: float, n_null: int) -> int:
    """The number of ticks, the last of them short, if the device can tell them all apart."""
    if not 2 < duration <= MAX_TICKS:
        raise ValueError(f"the recording must span from 3 to 2**48 ticks, not {duration:.3g}; choose another tick")
    n_ticks = math.ceil(duration)
    with scope():
        has_64_bits = jax.dtypes.canonicalize_dtype(np.int64) == np.int64
    most = _MAX_NULL_TICKS_32 if n_null else _MAX_TICKS_32
    if n_ticks > most and not has_64_bits:
        raise ValueError(
            f"the recording spans {n_ticks:,} ticks, but this device works in 32 bits, where the limit is {most:,}"
            f"{' with null trains' if n_null else ''}; choose a longer tick, or run on a CPU or a GPU"
        )
    return n_ticks


class _Grid(NamedTuple):
    n_ticks: int
    n_bins: np.ndarray


def _groups(n_spikes: np.ndarray) -> Iterator[tuple[np.ndarray, int]]:
    """The rows of each group of trains that have an area, and the size to which they are padded."""
    groups = np.searchsorted(_GROUP_ENDS, n_spikes, "right")
    for group in np.unique(groups[n_spikes > 1]):
        rows = np.flatnonzero((groups == group) & (n_spikes > 1))
        yield rows, bucket(n_spikes[rows].max() + 1, _GROUP_ENDS[0])


def _curve(train: tuple[jax.Array, jax.Array], grid: _Grid) -> kernels.MultiscaleCurve:
    return kernels.multiscale_curve(*train, *grid)


def _curves(trains: list[np.ndarray], grid: _Grid, progress: bool | None) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The resolution, the relevance and the area of each train of sorted ticks."""
    n_spikes = np.array(list(map(len, trains)))
    resolution, relevance = np.full((2, len(trains), _N_SCALES), np.nan)
    area = np.full(len(trains), np.nan)
    for rows, size in _groups(n_spikes):
        items = np.stack([pad_to(trains[row], size, dtype=np.int64) for row in rows]), n_spikes[rows]
        curves = map_loops(_curve, items, grid, item_bytes=_BYTES_PER_SPIKE * size, label="trains", progress=progress)
        resolution[rows], relevance[rows], area[rows] = curves
    return resolution, relevance, area


class _Null(NamedTuple):
    """What all null trains depend on, beside their numbers of spikes."""

    key: jax.Array
    duration: float
    grid: _Grid


def _null_area(train: tuple[jax.Array, jax.Array, jax.Array], shared: tuple[_Null, jax.Array]) -> jax.Array:
    row, number, n_spikes = train
    null, padding = shared
    key = replicate_keys(null.key, row, number[None])[0]
    ticks = kernels.uniform_ticks(key, n_spikes, null.duration, size=len(padding))
    return _curve((ticks, n_spikes), null.grid).area


def _null_areas(n_spikes: np.ndarray, null: _Null, first: int, stop: int, progress: bool | None) -> np.ndarray:
    """`(nulls, trains)`: the areas of each train's nulls with these numbers."""
    areas = np.full((stop - first, len(n_spikes)), np.nan)
    for rows, size in _groups(n_spikes):
        row, number = (x.ravel() for x in np.meshgrid(rows, np.arange(first, stop)))
        areas[number - first, row] = map_loops(
            _null_area,
            items=(row, number, n_spikes[row]),
            shared=(null, np.zeros((size, 0))),  # an empty array, whose shape tells the program the size
            item_bytes=_BYTES_PER_SPIKE * size,
            label="null trains",
            progress=progress,
        )
    return areas


def multiscale_relevance(
    spike_trains: SpikeTrains,
    start: float | None = None,
    stop: float | None = None,
    tick: float = 0.01,
    n_null: int = 0,
    seed: Seed = 0,
    *,
    checkpoint: FilePath | None = None,
    progress: bool | None = None,
) -> MultiscaleRelevance:
    """The area under each train's curve of relevance against resolution, as its time bins shrink to one tick.

    The area depends on the number of spikes too: `z_score` tells whether that alone explains it. A train with fewer
    than two spikes between `start` and `stop` has no area: it gets NaN, and a warning names it.

    Args:
        spike_trains: From `read_spikes`; or one array of times, a list of them or a mapping to them, in any order.
        start: Of the recording; by default the first spike of any train. Spikes outside are left out.
        stop: Likewise.
        tick: The finest bin, in the unit of the times.
        n_null: Uniform trains to draw for each train, with its number of spikes.
        seed: Of those trains.
        checkpoint: A file in which to save their areas, from which to resume or to add more of them.
        progress: Whether to show a bar; by default in a terminal or a notebook.

    Returns:
        Each train's area and curve, and the areas of its null.
    """
    spikes = as_spikes(spike_trains)
    n_null = whole_number("n_null", n_null, 0)
    key = key_of(seed)
    _check_trains(spikes, n_null)
    start, stop = window(spikes, start, stop)
    slack = rounding(start, stop, tick, "tick")
    duration = (stop - start) / tick - slack
    n_ticks = _whole_ticks(duration, n_null)
    inside = (np.sort(x[(x >= start) & (x <= stop)]) for x in spikes.trains)
    trains = [np.minimum(np.floor((x - start) / tick + slack), n_ticks - 1) for x in inside]
    n_spikes = np.array(list(map(len, trains)))
    if (silent := n_spikes < 2).all():
        raise ValueError(f"every train is empty, or has only one spike, between {start:g} and {stop:g}")
    if silent.any():
        listed = ", ".join(map(repr, spikes.units[silent].tolist()))
        warnings.warn(f"units {listed:.200} are empty or have one spike, so their area is NaN", RuntimeWarning, 2)
    n_bins = _scales(n_ticks)
    grid = _Grid(n_ticks, np.pad(n_bins, (0, _N_SCALES - len(n_bins)), "edge"))  # a repeated point adds no area
    null_area = np.empty((len(trains), 0))
    if n_null:
        identity = n_spikes, _Null(key, duration, grid)
        compute = partial(_null_areas, *identity)
        null_area = Job(n_null, identity, "null trains", progress, checkpoint).run(compute).T.copy()
    resolution, relevance, area = _curves(trains, grid, progress)
    pick = 0 if is_one_train(spike_trains) else slice(None)
    return MultiscaleRelevance(
        area=area[pick],
        n_spikes=n_spikes[pick],
        resolution=resolution[pick, : len(n_bins)],
        relevance=relevance[pick, : len(n_bins)],
        null_area=null_area[pick],
        n_bins=n_bins,
        names=spikes.units,
        start=start,
        stop=stop,
    )
