"""Spike trains in any form, as `Spikes`."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxrel.analysis.inputs.containers import unmasked
from jaxrel.analysis.inputs.counts import is_pandas, refuse_tracer
from jaxrel.records.spikes import Spikes


def is_one_train(spike_trains: Any) -> bool:
    """Whether `spike_trains` is a plain list of times."""
    return not isinstance(spike_trains, Spikes | Mapping) and np.ndim(next(iter(spike_trains), 0)) == 0


def as_spikes(spike_trains: Any) -> Spikes:
    """Check a `Spikes`, a mapping from names to times, a list of trains, or one train."""
    refuse_tracer(spike_trains, "multiscale_curve")
    if isinstance(spike_trains, Spikes):
        units, trains, trials = spike_trains.units, list(spike_trains.trains), spike_trains.trials
    elif isinstance(spike_trains, Mapping) or (is_pandas(spike_trains, "Series") and not is_one_train(spike_trains)):
        pairs = list(spike_trains.items())
        units, trains, trials = np.fromiter((unit for unit, _ in pairs), object), [x for _, x in pairs], None
    elif is_pandas(spike_trains, "DataFrame") or isinstance(spike_trains, str) or not hasattr(spike_trains, "__len__"):
        raise ValueError("spike trains must be a list of arrays of times, a mapping to such, or from read_spikes")
    else:
        trains = [spike_trains] if is_one_train(spike_trains) else list(spike_trains)
        units, trials = np.arange(len(trains)), None
    if not trains:
        raise ValueError("there are no spike trains")
    for index, unit in enumerate(units.tolist()):
        train = unmasked(trains[index], f"unit {unit!r}")
        if train.dtype.kind not in "iuf" or sum(size > 1 for size in train.shape) > 1:
            raise ValueError(f"unit {unit!r} must be a vector of times, not {train.dtype} of shape {train.shape}")
        # By way of its shortest decimal, a 32-bit time on a bin's edge stays there.
        trains[index] = train = (
            (train.astype(str) if train.dtype == np.float32 else train).astype(float, copy=False).reshape(-1)
        )
        if not (finite := np.isfinite(train)).all():
            raise ValueError(f"unit {unit!r} has the time {train[finite.argmin()]} at position {finite.argmin()}")
    return Spikes(units, tuple(trains), trials)
