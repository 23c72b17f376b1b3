"""Approximate EM: one sweep over the hidden units, then one step of Adam on the parameters."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax

from jaxrel.kernels.networks.belief_propagation import belief_sweep
from jaxrel.kernels.networks.coordinates import Coordinates, network_at, penalised
from jaxrel.kernels.networks.kinetic import Network, Steps, tanh
from jaxrel.kernels.networks.stochastic import gibbs_sweep
from jaxrel.kernels.networks.variational import variational_sweep

_ADAM = optax.scale_by_adam(b2=0.99)


class Learner(NamedTuple):
    """The state of approximate EM."""

    key: jax.Array
    point: jax.Array
    hidden: jax.Array
    """A path of the hidden spins, the fields that give their means, or the messages of belief propagation."""
    moments: optax.ScaleByAdamState


def start_learner(key: jax.Array, point: jax.Array, hidden: jax.Array) -> Learner:
    """Begin at `point`."""
    return Learner(key, point, hidden, _ADAM.init(point))


def _sweep(
    key: jax.Array, network: Network, tiles: Steps, hidden: jax.Array, method: str
) -> tuple[jax.Array, Network, jax.Array]:
    """The next `Learner.hidden`, the gradient, and an estimate of the hidden spins' means."""
    if method == "belief_propagation":
        return belief_sweep(network, tiles, hidden)
    if method == "stochastic":
        path, gradient = gibbs_sweep(key, network, tiles, hidden)
        return path, gradient, path
    fields, gradient = variational_sweep(network, tiles, hidden, method)
    return fields, gradient, tanh(fields)


def learn(
    learner: Learner, coordinates: Coordinates, tiles: Steps, rates: jax.Array, n: int, method: str
) -> tuple[Learner, jax.Array, jax.Array]:
    """Sweep with the first `n` learning `rates`; and sum over the sweeps the gradient and the hidden spins' means.

    `method` is "stochastic", "belief_propagation", "mean_field" or "tap".
    """

    def step(index: jax.Array, state: tuple[Learner, jax.Array, jax.Array]) -> tuple[Learner, jax.Array, jax.Array]:
        (key, point, hidden, moments), slopes, means = state
        network = network_at(point, coordinates)
        hidden, gradient, latest = _sweep(jax.random.fold_in(key, moments.count), network, tiles, hidden, method)
        _, slope = penalised(point, coordinates, jnp.zeros(()), gradient)
        update, moments = _ADAM.update(slope, moments)
        return Learner(key, point - rates[index] * update, hidden, moments), slopes + slope, means + latest

    means = jnp.zeros((*tiles.moves.shape, len(learner.point) - tiles.spins.shape[-1]), learner.point.dtype)
    return lax.fori_loop(0, n, step, (learner, jnp.zeros_like(learner.point), means))
