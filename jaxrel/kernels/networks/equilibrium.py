"""The pairwise maximum-entropy model, p(s) proportional to exp(h.s + s.J s / 2), with J symmetric and no diagonal."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.networks.exact import all_states
from jaxrel.kernels.networks.kinetic import flip_thresholds, log_two_cosh
from jaxrel.kernels.numerics.precision import full_precision
from jaxrel.records.spectrum import AnyArray


def log_weight(couplings: jax.Array, fields: jax.Array, spins: jax.Array) -> jax.Array:
    """log p of each row of `spins`, up to a constant."""
    return jnp.sum(spins * (fields + spins @ couplings / 2), axis=-1)


def all_log_weights(couplings: jax.Array, fields: jax.Array) -> jax.Array:
    """`log_weight` of every state, flat in the order of `all_states`.

    The states of two halves of the units form a table, so the work is one matrix product.
    """
    n = len(fields) // 2
    low = all_states(n, fields.dtype)
    high = all_states(len(fields) - n, fields.dtype)
    within = log_weight(couplings[n:, n:], fields[n:], high)[:, None] + log_weight(couplings[:n, :n], fields[:n], low)
    return (within + high @ ((couplings[n:, :n] + couplings[:n, n:].T) / 2) @ low.T).ravel()


@full_precision
def log_partition(couplings: jax.Array, fields: jax.Array) -> jax.Array:
    """log Z, by summing over every state. Its gradient is the model's moments."""
    return jax.nn.logsumexp(all_log_weights(couplings, fields))


@full_precision
def log_pseudolikelihood(couplings: jax.Array, fields: jax.Array, spins: jax.Array, counts: jax.Array) -> jax.Array:
    """The sum over rows and units of log p(unit | all others), with each row seen `counts` times."""
    spins = spins.astype(fields.dtype)
    theta = fields + spins @ couplings
    return jnp.sum(counts[:, None] * (spins * theta - log_two_cosh(theta)))


class IsingCoordinates(NamedTuple):
    """A point times `scale` has the couplings above its diagonal, and on it the fields at the `mean` spins."""

    scale: AnyArray
    mean: AnyArray
    stiffness: AnyArray
    """The penalty's curvature along each coordinate."""


def ising_at(point: jax.Array, coordinates: IsingCoordinates) -> tuple[jax.Array, jax.Array]:
    """The couplings and the fields at `point`."""
    scaled = point.reshape(coordinates.scale.shape) * coordinates.scale
    couplings = jnp.triu(scaled, 1) + jnp.triu(scaled, 1).T
    return couplings, jnp.diag(scaled) - couplings @ coordinates.mean


@full_precision
def ising_sweep(
    key: jax.Array,
    couplings: jax.Array,
    fields: jax.Array,
    spins: jax.Array,
    first_chain: ArrayLike = 0,
    units_at_once: int = 1,
) -> jax.Array:
    """One Gibbs update of each unit in turn. `spins` is `(units,)`, or `(units, chains)` for independent chains.

    A chain's draws depend on the key and its number, counted from `first_chain`, so chains can be run in parts.
    `units_at_once` is static and changes no draw: that many units share a product, which spares a GPU launches.
    """
    n_units = len(fields)
    n_blocks = -(-n_units // units_at_once)
    size = -(-n_units // n_blocks)
    padding = 0, n_blocks * size - n_units  # of units that have no couplings
    weights = jnp.pad(couplings, padding).reshape(n_blocks, size, -1)
    outside = jnp.pad(fields, padding).reshape(n_blocks, size, 1)
    start = jnp.pad(spins.reshape(n_units, -1), (padding, (0, 0))).reshape(n_blocks, size, -1)
    units, chains = jnp.indices((n_blocks * size, start.shape[-1]), jnp.int32)
    thresholds = flip_thresholds(key, units, chains + first_chain, fields.dtype).reshape(start.shape)

    def update(block: jax.Array, state: jax.Array) -> jax.Array:
        margins = weights[block] @ state.reshape(n_blocks * size, -1) + outside[block] - thresholds[block]
        on_later = jnp.tril(weights[block].reshape(size, n_blocks, size)[:, block], -1)
        for unit in range(size - 1):
            change = jnp.where(margins[unit] > 0, 1, -1).astype(state.dtype) - state[block, unit]
            margins = margins + jnp.outer(on_later[:, unit], change)
        return state.at[block].set(jnp.where(margins > 0, 1, -1).astype(state.dtype))

    end = lax.fori_loop(0, n_blocks, update, start)
    return end.reshape(n_blocks * size, -1)[:n_units].reshape(spins.shape)


@full_precision
def draw_ising(key: jax.Array, couplings: jax.Array, fields: jax.Array, sample_size: int) -> jax.Array:
    """Independent rows of int8 spins, drawn from the list of all states."""
    total = jnp.cumsum(jax.nn.softmax(all_log_weights(couplings, fields)))
    index = jnp.searchsorted(total, total[-1] * (1 - jax.random.uniform(key, (sample_size,), total.dtype)))
    return (2 * (index[:, None] >> jnp.arange(len(fields), dtype=index.dtype) & 1) - 1).astype(jnp.int8)
