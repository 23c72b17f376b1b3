"""Approximate likelihoods, in which the hidden spins are independent and only their means are kept."""

import math

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import entr

from jaxrel.kernels.networks.kinetic import Network, Steps, drive, log_two_cosh, tanh
from jaxrel.kernels.numerics.precision import full_precision

DAMPING = 0.7  # the share of an update that a sweep takes


def _energy(network: Network, hidden: jax.Array, following: jax.Array, steps: Steps, method: str) -> jax.Array:
    """The approximate log likelihood less the hidden spins' entropy."""
    mean = drive(network, steps, hidden)
    variance = (1 - hidden**2) @ (network.couplings[:, steps.spins.shape[1] :] ** 2).T
    after = jnp.concatenate([steps.following.astype(mean.dtype), following], axis=1)
    if method == "mean_field":
        # Jaakkola and Jordan's bound. The floor keeps the root's slope finite.
        normaliser = log_two_cosh(jnp.sqrt(mean**2 + variance + jnp.finfo(mean.dtype).eps))
    else:
        normaliser = log_two_cosh(mean) + (after**2 - tanh(mean) ** 2) * variance / 2
    return jnp.where(steps.moves[:, None], after * mean - normaliser, 0).sum()


@full_precision
def approximate_likelihood(network: Network, steps: Steps, hidden: jax.Array, method: str) -> jax.Array:
    """The "mean_field" lower bound on the log likelihood, or the "tap" estimate of it, at these hidden means.

    TAP (Dunn & Roudi 2013) is no bound, and grows without limit in the couplings among hidden units.
    """
    entropy = jnp.sum(entr((1 + hidden) / 2) + entr((1 - hidden) / 2))
    n_starts = hidden.shape[1] * jnp.sum(~steps.moves)
    return _energy(network, hidden, jnp.roll(hidden, -1, axis=0), steps, method) + entropy - n_starts * math.log(2)


def variational_sweep(network: Network, tiles: Steps, fields: jax.Array, method: str) -> tuple[jax.Array, Network]:
    """One damped update of the hidden means, which are tanh(`fields`), and the gradient in the parameters.

    `tiles` and `fields` hold the whole recording, cut along a leading axis into parts that fit the cache.
    """
    hidden = tanh(fields)

    def add_tile(total: Network, tile: tuple[jax.Array, jax.Array, Steps]) -> tuple[Network, list[jax.Array]]:
        gradient, *slopes = jax.grad(_energy, (0, 1, 2))(network, *tile, method)
        return jax.tree.map(jnp.add, total, gradient), slopes

    zero = jax.tree.map(jnp.zeros_like, network)
    gradient, slopes = lax.scan(add_tile, zero, (hidden, shifted(hidden, -1), tiles))
    as_source, as_target = slopes
    return fields + DAMPING * (as_source + shifted(as_target, 1) - fields), gradient


def shifted(tiled: jax.Array, n_steps: int) -> jax.Array:
    """`tiled` moved later in time, across its tiles."""
    return jnp.roll(tiled.reshape(-1, tiled.shape[-1]), n_steps, axis=0).reshape(tiled.shape)
