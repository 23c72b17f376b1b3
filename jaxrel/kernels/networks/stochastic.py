"""Monte Carlo over the hidden units' paths, for when their states are too many to list."""

import math
from functools import reduce

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.networks.kinetic import Network, Steps, complete_gradient, drive, log_two_cosh
from jaxrel.kernels.networks.variational import shifted
from jaxrel.kernels.numerics.precision import full_precision
from jaxrel.kernels.numerics.special import log1p
from jaxrel.kernels.sampling.bits import key_words, random_bits


def _uniform(words: jax.Array, stream: jax.Array, shape: tuple[int, ...], dtype: jnp.dtype) -> jax.Array:
    """Uniform numbers strictly between 0 and 1."""
    bits = random_bits(words, stream, jnp.arange(math.prod(shape)).reshape(shape))
    return ((bits >> 9).astype(dtype) + 0.5) / 2**23


def _update_units(network: Network, steps: Steps, rows: tuple[jax.Array, ...]) -> jax.Array:
    """Gibbs updates of each hidden unit in turn, at times of which no two are neighbours."""
    hidden, following, incoming, uniform = rows
    weights = network.couplings[:, steps.spins.shape[1] :]
    after = jnp.concatenate([steps.following.astype(hidden.dtype), following], axis=1)
    # Flipping z multiplies each unit's odds by exp(-4 z w), so no exponential is needed for it.
    pull = incoming + jnp.where(steps.moves[:, None], (after + 1) @ weights, 0)
    limit = 0.6 * math.log(jnp.finfo(hidden.dtype).max)
    odds = jnp.exp(jnp.clip(2 * drive(network, steps, hidden), -limit, limit)).T

    def update(odds: jax.Array, unit: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        spin, pull, uniform, fall, rise = lax.optimization_barrier(unit)
        factor = jnp.where(spin > 0, fall[:, None], rise[:, None])
        ratios = lax.optimization_barrier((1 + odds * factor) / (1 + odds))
        against = jnp.where(steps.moves, reduce(jnp.multiply, ratios), 1) * jnp.exp(2 * spin * pull)
        flips = lax.optimization_barrier(uniform * (1 + against) < 1)
        return jnp.where(flips, odds * factor, odds), jnp.where(flips, -spin, spin)

    return lax.scan(update, odds, (hidden.T, pull.T, uniform.T, jnp.exp(-4 * weights.T), jnp.exp(4 * weights.T)))[1].T


@full_precision
def gibbs_sweep(key: jax.Array, network: Network, tiles: Steps, hidden: jax.Array) -> tuple[jax.Array, Network]:
    """Draw the hidden path afresh, at even times and then odd ones; and give the gradient as if it were seen.

    `tiles` and `hidden` hold the whole recording, cut along a leading axis into parts of even length.
    """
    n = tiles.spins.shape[-1]
    words = key_words(key)
    own = network.rows(slice(n, None))
    from_observed = lax.map(lambda steps: drive(own, steps), tiles)

    def paired(x: jax.Array) -> jax.Array:
        return jnp.asarray(x).reshape(len(x), x.shape[1] // 2, 2, *x.shape[2:])

    def half_sweep(parity: jax.Array, hidden: jax.Array) -> jax.Array:
        incoming = shifted(jnp.where(tiles.moves[..., None], from_observed + hidden @ own.couplings[:, n:].T, 0), 1)
        steps, rows = jax.tree.map(lambda x: paired(x)[:, :, parity], (tiles, (hidden, shifted(hidden, -1), incoming)))
        uniform = _uniform(words, parity, rows[0].shape, hidden.dtype)
        drawn = lax.map(lambda tile: _update_units(network, *tile), (steps, (*rows, uniform)))
        return paired(hidden).at[:, :, parity].set(drawn).reshape(hidden.shape)

    def add_tile(total: Network, tile: tuple[Steps, jax.Array, jax.Array]) -> tuple[Network, None]:
        return jax.tree.map(jnp.add, total, complete_gradient(network, *tile)), None

    hidden = lax.fori_loop(0, 2, half_sweep, hidden)
    return hidden, lax.scan(add_tile, jax.tree.map(jnp.zeros_like, network), (tiles, hidden, shifted(hidden, -1)))[0]


@full_precision
def filter_particles(
    key: jax.Array, network: Network, steps: Steps, particles: jax.Array, first_time: ArrayLike = 0
) -> tuple[jax.Array, jax.Array]:
    """Carry `particles`, as [hidden unit, particle], through the steps; and estimate each step's log p.

    The product of the estimates of p is unbiased, so the sum of their logarithms errs low. A step's draws depend on the
    key and its time, counted from `first_time`, so a recording can be filtered in parts.
    """
    n, n_particles = steps.spins.shape[1], particles.shape[1]
    words = key_words(key)

    def step(particles: jax.Array, row: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        time, base, following, moves = row
        theta = base[:, None] + network.couplings[:, n:] @ particles
        terms = lax.optimization_barrier(following[:, None] * theta[:n] - log_two_cosh(theta[:n]))
        log_weight = terms.sum(axis=0)
        total = jnp.cumsum(jnp.exp(log_weight - log_weight.max()))
        uniform = _uniform(words, time, (len(particles) + 1, n_particles), theta.dtype)
        # Systematic resampling: a particle's parent is the number of particles whose share ends before it.
        ends = jnp.floor(total / total[-1] * n_particles + uniform[0, 0]).astype(jnp.int32)
        parents = jnp.cumsum(jnp.zeros(n_particles, jnp.int32).at[ends].add(1, mode="drop"))
        against = jnp.where(moves, jnp.exp(-2 * theta[n:, parents]), 1)
        log_p = log_weight.max() + log1p(total[-1] - 1) - math.log(n_particles)
        return jnp.where(uniform[1:] * (1 + against) < 1, 1, -1).astype(theta.dtype), jnp.where(moves, log_p, 0)

    rows = jnp.arange(len(steps.moves)) + first_time, drive(network, steps), steps.following, steps.moves
    return lax.scan(step, particles, rows)
