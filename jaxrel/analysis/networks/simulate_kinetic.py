"""Simulating the kinetic Ising model."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from jaxrel.analysis.inputs.options import Seed, check_size, key_of, whole_number
from jaxrel.analysis.inputs.spins import MAX_SPINS, Tables, Trials, as_model, check_names
from jaxrel.analysis.networks.history import MAX_HISTORY, by_span
from jaxrel.analysis.networks.recording import as_covariates
from jaxrel.kernels.networks.kinetic import Network, outside_drive, run_network
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.records.equilibrium import IsingFit
from jaxrel.records.networks import KineticIsingFit
from jaxrel.records.spectrum import AnyArray
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.data_passes import to_device
from jaxrel.runtime.device import on_host, program, scope
from jaxrel.runtime.keys import replicate_keys

_BLOCK = MAX_HISTORY  # steps per call, so that one program serves every length; a block holds the next one's past
# A step's launches take an accelerator about as long as a CPU takes for this many products of a coupling and a spin.
_LEAST_DEVICE_WORK = 2**19
_NOISE_WORK = 128  # drawing a unit's noise costs a CPU as much as this many of those products


class _History(NamedTuple):
    """As in `KineticIsingFit`, with zeros for the hidden units."""

    weights: AnyArray
    centre: AnyArray


@program
def _block(
    key: jax.Array,
    numbers: jax.Array,
    index: int,
    couplings: jax.Array,
    history: _History | None,
    outside: jax.Array,
    before: jax.Array,
) -> jax.Array:
    """The next block of each numbered trial, from the block `before`, which is all zeros at first."""
    drives = jnp.broadcast_to(outside, before.shape[1:])

    def run(key: jax.Array, before: jax.Array) -> jax.Array:
        key = jax.random.fold_in(key, index)
        if history is None:
            return run_network(key, couplings, drives, before[-1])
        weights, centre = map(jnp.asarray, history)
        recent = jnp.where(before == 0, centre, before)[::-1][: weights.shape[1] + 1]
        return run_network(key, couplings, drives - weights.sum(axis=1) * centre, recent, weights)

    return jax.vmap(run)(replicate_keys(key, 0, numbers), before)


_outside = program(outside_drive)


def network_of(fit: KineticIsingFit, covariates: Trials) -> Network:
    """The parameters of `fit`, if it can serve for these covariates, in trials of their lengths."""
    if (n := fit.covariate_weights.shape[1]) != covariates.rows.shape[1]:
        raise ValueError(f"the fit has {n} covariates, but {covariates.rows.shape[1]} were given")
    check_names(covariates, "covariates", fit.covariate_names)
    if fit.field_window and covariates.lengths.max() - 1 > (n_covered := len(fit.field_offsets) * fit.field_window):
        raise ValueError(f"the fit's fields cover {n_covered:,} steps of a trial")
    past_weights = None if fit.history_weights is None else by_span(fit.history_weights)
    return Network(fit.couplings, fit.fields, fit.covariate_weights, fit.field_offsets, past_weights)


def _history_of(model: KineticIsingFit | ArrayLike, given: ArrayLike | None, n_units: int) -> _History | None:
    """A fit's own history terms, or those that were given with a matrix."""
    if isinstance(model, KineticIsingFit):
        if given is not None:
            raise ValueError("history_weights go with a matrix of couplings; a fit has its own")
        if model.history_weights is None or model.history_centre is None:
            return None
        return _History(pad_to(model.history_weights, n_units, axis=0), pad_to(model.history_centre, n_units))
    if given is None:
        return None
    weights = np.asarray(given, float)
    if weights.ndim != 2 or len(weights) != n_units or weights.shape[1] >= MAX_HISTORY:
        raise ValueError(
            f"history_weights must have a row for each of the {n_units} units and under {MAX_HISTORY} columns, not"
            f" shape {weights.shape}"
        )
    if not np.isfinite(weights).all():
        raise ValueError("history_weights must be finite")
    return _History(weights, np.zeros(n_units))


def _outside_drive(fit: KineticIsingFit, fields: np.ndarray, covariates: Tables | None, n_times: int) -> np.ndarray:
    """`fields`, with what the fit's covariates and field offsets add at each time."""
    given = as_covariates(covariates, np.array([n_times]))
    window = np.minimum(np.arange(n_times), max(n_times - 2, 0)) // (fit.field_window or n_times)
    with scope():
        return np.asarray(_outside(network_of(fit, given)._replace(fields=fields), given.rows, window))


def simulate_kinetic_ising(
    model: KineticIsingFit | ArrayLike,
    n_times: int,
    n_trials: int | None = None,
    seed: Seed = 0,
    *,
    fields: ArrayLike | None = None,
    covariates: Tables | None = None,
    history_weights: ArrayLike | None = None,
    burn_in: int = 100,
    progress: bool | None = None,
) -> np.ndarray:
    """Spins of -1 and +1 as int8 `(n_times, units)`, or `(n_trials, n_times, units)`. Hidden units are included.

    Args:
        model: A result of `fit_kinetic_ising`, or a matrix whose [i, j] is the coupling from j to i.
        n_times: The length of a trial.
        n_trials: How many independent trials. Each depends only on the seed and its own number.
        seed: An int or a JAX key.
        fields: One for each unit, or a row of them for each time; row t acts on the spins at t + 1. By default
            those of the fit, or zero.
        covariates: For a fit that had them: a row for each time, the same in every trial.
        history_weights: For a matrix: [i, k] is the effect on unit i of its own spin k + 2 steps earlier.
        burn_in: Steps before the first row, under the first row's fields, from independent spins.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.
    """
    if isinstance(model, IsingFit):
        raise ValueError("this is an equilibrium model; draw from it with sample_ising")
    couplings, outside = as_model(model, fields)
    key = key_of(seed)
    n_times = whole_number("n_times", n_times, 1)
    burn_in = whole_number("burn_in", burn_in, 0)
    n = 1 if n_trials is None else whole_number("n_trials", n_trials, 1)
    n_units = len(couplings)
    history = _history_of(model, history_weights, n_units)
    size = n * (n_times + burn_in) * n_units
    check_size(size, "spins", limit=MAX_SPINS, n_bytes=2 * size, remedy="Lower n_times or n_trials")
    if outside.shape[:-1] not in ((), (n_times,)):
        raise ValueError(f"fields must have shape ({n_units},) or ({n_times}, {n_units}), not {outside.shape}")
    if isinstance(model, KineticIsingFit):
        outside = _outside_drive(model, outside, covariates, n_times)
    elif covariates is not None:
        raise ValueError(
            "covariates need a fit's weights; with a matrix, pass their effect as a row of fields per time"
        )

    def run(numbers: np.ndarray) -> np.ndarray:
        weights, own, rows, trials = to_device((couplings, history, outside if outside.ndim == 1 else None, numbers))
        blocks = [np.zeros((len(numbers), _BLOCK, n_units), np.int8)]  # so the first step has no couplings
        for first in range(0, burn_in + n_times, _BLOCK):
            if outside.ndim > 1:
                rows = outside[np.clip(np.arange(first, first + _BLOCK) - burn_in - 1, 0, n_times - 1)]
            blocks.append(_block(key, trials, first, weights, own, rows, blocks[-1]))
        return np.concatenate(jax.device_get(blocks[1:]), axis=1)[:, burn_in : burn_in + n_times]

    # Each step needs the one before it, so only trials and units can fill a device.
    with on_host(when=n * n_units * (n_units + _NOISE_WORK) < _LEAST_DEVICE_WORK):
        spins = map_rows(run, np.arange(n), (32 * _BLOCK + burn_in + n_times) * n_units, "trials", progress)
    return spins[0] if n_trials is None else spins
