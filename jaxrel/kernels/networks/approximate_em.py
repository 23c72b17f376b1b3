"""Approximate EM: one sweep over the hidden units, then one step of Adam on the parameters."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax

from jaxrel.kernels.networks.coordinates import Coordinates, network_at, penalised
from jaxrel.kernels.networks.kinetic import Steps, tanh
from jaxrel.kernels.networks.stochastic import gibbs_sweep
from jaxrel.kernels.networks.variational import variational_sweep

_ADAM = optax.scale_by_adam(b2=0.99)


class Learner(NamedTuple):
    """The state of approximate EM."""

    key: jax.Array
    point: jax.Array
    hidden: jax.Array
    """A path of the hidden spins, or the fields that give their means."""
    moments: optax.ScaleByAdamState


def start_learner(key: jax.Array, point: jax.Array, hidden: jax.Array) -> Learner:
    """Begin at `point`."""
    return Learner(key, point, hidden, _ADAM.init(point))


def learn(
    learner: Learner, coordinates: Coordinates, tiles: Steps, rates: jax.Array, n: int, method: str
) -> tuple[Learner, jax.Array, jax.Array]:
    """Sweep with the first `n` learning `rates`; and sum over the sweeps the gradient and the hidden spins' means.

    `method` is "stochastic", "mean_field" or "tap".
    """

    def step(index: jax.Array, state: tuple[Learner, jax.Array, jax.Array]) -> tuple[Learner, jax.Array, jax.Array]:
        (key, point, hidden, moments), slopes, means = state
        network = network_at(point, coordinates)
        if method == "stochastic":
            hidden, gradient = gibbs_sweep(jax.random.fold_in(key, moments.count), network, tiles, hidden)
        else:
            hidden, gradient = variational_sweep(network, tiles, hidden, method)
        _, slope = penalised(point, coordinates, jnp.zeros(()), gradient)
        update, moments = _ADAM.update(slope, moments)
        means = means + (hidden if method == "stochastic" else tanh(hidden))
        return Learner(key, point - rates[index] * update, hidden, moments), slopes + slope, means

    return lax.fori_loop(0, n, step, (learner, jnp.zeros_like(learner.point), jnp.zeros_like(learner.hidden)))
