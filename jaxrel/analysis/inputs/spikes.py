"""Spike trains in any form, as `Spikes`."""

from collections.abc import Iterable, Mapping, Sequence
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from jaxrel.analysis.inputs.containers import from_polars, is_pandas, refuse_tracer, unmasked
from jaxrel.records.spikes import Spikes

SpikeTrains: TypeAlias = Spikes | Mapping[str, ArrayLike] | Mapping[int, ArrayLike] | Sequence[ArrayLike] | ArrayLike


def is_one_train(spike_trains: object) -> bool:
    """Whether `spike_trains` is a plain list of times."""
    is_list = isinstance(spike_trains, Iterable) and np.ndim(next(iter(spike_trains), 0)) == 0
    return is_list and not isinstance(spike_trains, Mapping)


def _times(times: object, unit: object) -> np.ndarray:
    """One unit's times, as a vector of float64."""
    train = unmasked(times, f"unit {unit!r}")
    if train.dtype.kind not in "iuf" or sum(size > 1 for size in train.shape) > 1:
        raise ValueError(f"unit {unit!r} must be a vector of times, not {train.dtype} of shape {train.shape}")
    if train.dtype == np.float32:  # by way of its shortest decimal, a time on a bin's edge stays there
        train = train.astype(str)
    train = train.astype(float, copy=False).reshape(-1)
    if not (finite := np.isfinite(train)).all():
        raise ValueError(f"unit {unit!r} has the time {train[finite.argmin()]} at position {finite.argmin()}")
    return train


def as_spikes(spike_trains: SpikeTrains) -> Spikes:
    """Check a `Spikes`, a mapping from names to times, a list of trains, or one train."""
    refuse_tracer(spike_trains, "multiscale_curve")
    given = from_polars(spike_trains)
    if isinstance(given, Spikes):
        units = given.units
        trains = list(given.trains)
    elif is_pandas(given, "DataFrame") or isinstance(given, str) or not hasattr(given, "__len__"):
        raise ValueError("spike trains must be a list of arrays of times, a mapping to such, or from read_spikes")
    elif hasattr(given, "items") and not is_one_train(given):
        units = np.fromiter(given.keys(), object)
        trains = [train for _, train in given.items()]
    else:
        trains = [given] if is_one_train(given) else list(given)
        units = np.arange(len(trains))
    if not trains:
        raise ValueError("there are no spike trains")
    trials = given.trials if isinstance(given, Spikes) else None
    return Spikes(units, tuple(map(_times, trains, units.tolist())), trials)
