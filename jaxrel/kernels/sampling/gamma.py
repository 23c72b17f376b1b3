"""Gamma draws side by side. `jax.random.gamma` loops over them one at a time."""

import math

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.numerics.special import log1p, sine
from jaxrel.kernels.sampling.bits import key_words, random_shares


def gamma(key: jax.Array, shape: jax.Array) -> jax.Array:
    """A draw for each entry of the vector `shape`, which is at least 1 (Marsaglia & Tsang 2000)."""
    words = key_words(key)
    index = jnp.arange(len(shape), dtype=jnp.uint32)
    centre = shape - 1 / 3
    spread = lax.rsqrt(9 * centre)

    def attempt(state: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        number, waiting, excess = state
        radius, angle, v = (random_shares(words, 3 * number + i, index) for i in range(3))
        normal = lax.optimization_barrier(jnp.sqrt(-2 * log1p(radius - 1)) * sine(math.pi * (angle - 0.5)))
        y = normal * spread
        log_ratio = normal**2 / 2 + centre * (3 * (log1p(y) - y) - y * y * (3 + y))
        accept = lax.optimization_barrier(waiting & (y > -1) & (log1p(v - 1) < log_ratio))
        return number + 1, waiting & ~accept, jnp.where(accept, y, excess)

    start = jnp.uint32(0), jnp.isfinite(spread) & (spread > 0), 0 * spread
    return centre * (1 + lax.while_loop(lambda state: state[1].any(), attempt, start)[2]) ** 3
