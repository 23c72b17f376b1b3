"""A surrogate in which only a hidden unit can tell that the units were not recorded together.

Each unit's steps are rolled to other trials or times, along with all that the observed units and the covariates did to
that unit. So its own dynamics and its locking to the trial stay, and so does the likelihood with no hidden units.
"""

from functools import partial

import jax
import numpy as np

from jaxrel.analysis.inputs.options import host_generator
from jaxrel.analysis.networks.likelihood import step_likelihoods
from jaxrel.analysis.networks.recording import Recording
from jaxrel.analysis.networks.repeats import find_period
from jaxrel.analysis.networks.rings import times_in_trials
from jaxrel.kernels.networks.kinetic import Network, Steps, drive
from jaxrel.runtime.data_passes import parallel_map, split_rows, to_device
from jaxrel.runtime.device import program

_drive = program(drive)


def rolled_rows(recording: Recording, key: jax.Array) -> np.ndarray:
    """As [row, unit], the row that a unit's step is taken from. It has the same time in its trial, or in the period."""
    spins, lengths = recording.spins.rows, recording.spins.lengths
    times = times_in_trials(lengths) if len(lengths) > 1 else np.arange(len(spins)) % (find_period(spins) or 1)
    steps = np.flatnonzero(recording.moves)
    steps = steps[np.argsort(times[steps], kind="stable")]
    times = times[steps]
    first, n_alike = np.searchsorted(times, times), np.bincount(times)[times]
    rows = np.tile(np.arange(len(spins), dtype=np.int32)[:, None], recording.n_units)
    # Evenly spaced turns keep the units as far apart as they can be.
    for unit, turn in enumerate(host_generator(key, 2).permutation(recording.n_units)):
        shift = turn * n_alike // recording.n_units
        rows[steps, unit] = steps[first + (np.arange(len(steps)) - first + shift) % n_alike]
    return rows


def rolled_likelihood(network: Network, steps: Steps, rows: np.ndarray, chunk_rows: int, key: jax.Array) -> float:
    """The log likelihood per step of the surrogate that `rolled_rows` describes. All is on the host."""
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
