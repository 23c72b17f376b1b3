"""Multiscale relevance of spike trains."""

import math
import warnings
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.inputs.options import Seed, key_of, whole_number
from jaxrel.analysis.inputs.spikes import as_spikes, is_one_train
from jaxrel.analysis.spikes.binning import rounding, trial_windows, window
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.curves import MultiscaleRelevance
from jaxrel.runtime.chunks import map_loops
from jaxrel.runtime.device import scope
from jaxrel.runtime.keys import replicate_keys

MAX_TICKS = 2**48
MAX_SPIKES = 2**25
MAX_NULLS = 2**28
_N_SCALES = 101
_BYTES_PER_SPIKE = 128
# In 32 bits a train's ticks are integers, and those of a null train are drawn as floats.
_MAX_TICKS_32, _MAX_NULL_TICKS_32 = 2**31 - 1, 2**24
# Trains of like length share a program. Groups are few, as compiling takes as long as a thousand short trains.
_GROUP_ENDS = 2**12, 2**14, *(2**power for power in range(16, 26))


def _scales(n_ticks: int) -> np.ndarray:
    """The numbers of bins of Cubero, Marsili & Roudi 2020."""
    spaced = np.logspace(0.4, round(math.log10(0.99 * n_ticks), 2), _N_SCALES - 1).astype(np.int64)
    return np.unique(np.append(np.minimum(spaced, n_ticks), n_ticks))


def _check_precision(n_ticks: int, n_null: int) -> None:
    """Refuse more ticks than a device without 64 bits can tell apart."""
    with scope():
        has_64_bits = jax.dtypes.canonicalize_dtype(np.int64) == np.int64
    most = _MAX_NULL_TICKS_32 if n_null else _MAX_TICKS_32
    if n_ticks > most and not has_64_bits:
        raise ValueError(
            f"the recording spans {n_ticks:,} ticks, but this device works in 32 bits, where the limit is {most:,}"
            f"{' with null trains' if n_null else ''}; choose a longer tick, or run on a CPU or a GPU"
        )


class _Grid(NamedTuple):
    n_ticks: int
    n_bins: np.ndarray


class _NullSettings(NamedTuple):
    key: jax.Array
    duration: float
    padding: np.ndarray
    """Empty, and as long as a padded train."""
    grid: _Grid


def _curve(train: tuple[jax.Array, jax.Array], grid: _Grid) -> kernels.MultiscaleCurve:
    return kernels.multiscale_curve(*train, *grid)


def _null_area(null: tuple[jax.Array, jax.Array, jax.Array], settings: _NullSettings) -> jax.Array:
    row, number, n_spikes = null
    key = replicate_keys(settings.key, row, number[None])[0]
    ticks = kernels.uniform_ticks(key, n_spikes, settings.duration, len(settings.padding))
    return _curve((ticks, n_spikes), settings.grid).area


def multiscale_relevance(
    spike_trains: Any,
    start: float | None = None,
    stop: float | None = None,
    tick: float = 0.01,
    n_null: int = 0,
    seed: Seed = 0,
    *,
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
        progress: Whether to show a bar; by default in a terminal or a notebook.
    """
    spikes, n_null, key = as_spikes(spike_trains), whole_number("n_null", n_null, 0), key_of(seed)
    if (most := max(map(len, spikes.trains))) > MAX_SPIKES:
        need = _BYTES_PER_SPIKE * most / 2**30
        raise ValueError(f"{most:,} spikes would need {need:,.0f} GiB; the limit is {MAX_SPIKES:,} a train")
    if spikes.trials is not None and any(map(np.any, spikes.trials)):
        spans = trial_windows(spikes)
        if spans is None or np.ptp(spans, axis=1).sum() < 0.9 * np.ptp(spans):
            raise ValueError(
                "these trials have gaps or their own clocks; multiscale relevance needs one unbroken recording"
            )
    start, stop = window(spikes, start, stop)
    slack = rounding(start, stop, tick, "tick")
    duration = (stop - start) / tick - slack
    if not 2 < duration <= MAX_TICKS:
        raise ValueError(f"the recording must span from 3 to 2**48 ticks, not {duration:.3g}; choose another tick")
    if len(spikes.trains) * n_null > MAX_NULLS:
        raise ValueError(f"{len(spikes.trains) * n_null:,} null trains are past the limit of {MAX_NULLS:,}")
    trains = [x[(x >= start) & (x <= stop)] for x in spikes.trains]
    n_spikes, n_ticks = np.array(list(map(len, trains))), math.ceil(duration)
    _check_precision(n_ticks, n_null)
    if (silent := n_spikes < 2).all():
        raise ValueError(f"every train is empty, or has only one spike, between {start:g} and {stop:g}")
    if silent.any():
        listed = ", ".join(map(repr, spikes.units[silent].tolist()))
        warnings.warn(f"units {listed:.200} are empty or have one spike, so their area is NaN", RuntimeWarning, 2)
    n_bins = _scales(n_ticks)
    grid = _Grid(n_ticks, np.pad(n_bins, (0, _N_SCALES - len(n_bins)), "edge"))  # a repeated point adds no area
    resolution, relevance = np.full((2, len(trains), _N_SCALES), np.nan)
    area, null_area = np.full(len(trains), np.nan), np.full((len(trains), n_null), np.nan)
    groups = np.where(silent, -1, np.searchsorted(_GROUP_ENDS, n_spikes, "right"))
    for group in np.unique(groups[~silent]):
        rows = np.flatnonzero(groups == group)
        size = bucket(n_spikes[rows].max() + 1, _GROUP_ENDS[0])
        ticks = np.stack([pad_to(np.sort(trains[row]) - start, size) for row in rows])
        ticks = np.minimum(np.floor(ticks / tick + slack), n_ticks - 1).astype(np.int64)
        each = partial(map_loops, item_bytes=_BYTES_PER_SPIKE * size, progress=progress)
        curves = each(_curve, (ticks, n_spikes[rows]), grid, label="trains")
        resolution[rows], relevance[rows], area[rows] = curves
        if n_null:
            row, number = np.repeat(rows, n_null), np.tile(np.arange(n_null), len(rows))
            settings = _NullSettings(key, duration, np.zeros((size, 0)), grid)
            areas = each(_null_area, (row, number, n_spikes[row]), settings, label="null trains")
            null_area[rows] = areas.reshape(-1, n_null)
    pick, scales = 0 if is_one_train(spike_trains) else slice(None), slice(len(n_bins))
    return MultiscaleRelevance(
        area=area[pick],
        n_spikes=n_spikes[pick],
        resolution=resolution[pick, scales],
        relevance=relevance[pick, scales],
        null_area=null_area[pick],
        n_bins=n_bins,
        names=spikes.units,
        start=start,
        stop=stop,
    )
