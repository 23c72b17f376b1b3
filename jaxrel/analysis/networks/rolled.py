"""A surrogate in which only a hidden unit can tell that the units were not recorded together.

Each unit's steps are rolled to other trials or times, along with all that the observed units and the covariates did to
that unit. So its own dynamics and its locking to the trial stay, and so does the likelihood with no hidden units.
"""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from jaxrel.analysis.inputs.options import host_generator
from jaxrel.analysis.inputs.spins import times_in_trials
from jaxrel.analysis.networks.likelihood import step_likelihoods
from jaxrel.analysis.networks.recording import Recording
from jaxrel.analysis.networks.repeats import Repeats
from jaxrel.kernels.networks.kinetic import Network, Steps, drive
from jaxrel.runtime.data_passes import parallel_map, split_rows, to_device
from jaxrel.runtime.device import program

_drive = program(drive)


class Rolled(NamedTuple):
    """Where the surrogate's steps come from."""

    rows: np.ndarray
    """As [row, unit], the row that a unit's step is taken from."""
    parted: float
    """The share of the pairs of units that end up apart. It is only about a half with two trials."""


def _stimulus_times(lengths: np.ndarray, repeats: Repeats) -> np.ndarray:
    """For each row, a number that it shares with the rows that may take its place."""
    if not repeats.by_trials:
        return np.arange(lengths.sum()) % (repeats.period or 1)
    # What the longest trial has beyond all others is not repeated, so those steps are rolled among themselves.
    return np.minimum(times_in_trials(lengths), np.sort(lengths)[-2] - 1)


def roll_apart(recording: Recording, repeats: Repeats, key: jax.Array) -> Rolled:
    """Give each unit the steps of other trials, periods or times."""
    n_units = recording.n_units
    times = _stimulus_times(recording.spins.lengths, repeats)
    steps = np.flatnonzero(recording.moves)
    steps = steps[np.argsort(times[steps], kind="stable")]
    times = times[steps]
    first, n_alike = np.searchsorted(times, times), np.bincount(times)[times]
    rows = np.tile(np.arange(len(recording.moves), dtype=np.int32)[:, None], n_units)
    # Evenly spaced turns keep the units as far apart as they can be.
    for unit, turn in enumerate(host_generator(key, 2).permutation(n_units)):
        shift = turn * n_alike // n_units
        rows[steps, unit] = steps[first + (np.arange(len(steps)) - first + shift) % n_alike]
    n_companions = np.maximum(n_units / n_alike - 1, 0).mean()
    return Rolled(rows, parted=1 - n_companions / max(n_units - 1, 1))


def rolled_likelihood(network: Network, steps: Steps, rows: np.ndarray, chunk_rows: int, key: jax.Array) -> float:
    """The log likelihood per step of the surrogate with these `Rolled.rows`. All is on the host."""
    n = steps.spins.shape[1]
    drives = parallel_map(partial(_drive, to_device(network)), split_rows(steps, chunk_rows))
    theta = np.concatenate(jax.device_get(drives))[:, :n]
    spins, following, theta = (np.take_along_axis(x, rows, axis=0) for x in (steps.spins, steps.following, theta))
    # An observed unit gets its theta as its one span of the past, and so needs no other parameter.
    is_hidden = np.arange(len(network.fields)) >= n
    of_hidden = Network(
        couplings=network.couplings * (is_hidden[:, None] | is_hidden),
        fields=network.fields * is_hidden,
        covariate_weights=network.covariate_weights * is_hidden[:, None],
        field_offsets=network.field_offsets * is_hidden,
        past_weights=np.ones((n, 1)),
    )
    rolled = steps._replace(spins=spins, following=following, past=theta[:, None])
    return float(step_likelihoods(of_hidden, rolled, chunk_rows, key, progress=False).sum() / steps.moves.sum())
