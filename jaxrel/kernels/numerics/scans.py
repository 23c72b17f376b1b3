"""Running totals by doubling. On a CPU this vectorises, and XLA's own `cumsum` does not."""

from collections.abc import Callable

import jax
import jax.numpy as jnp
from jax import lax


def shifted(x: jax.Array, n: int, fill: int = 0) -> jax.Array:
    """`x` moved `n` places on along its first axis, or back if `n` is negative."""
    return lax.pad(x, jnp.array(fill, x.dtype), [(n, -n, 0)] + [(0, 0, 0)] * (x.ndim - 1))


def running(combine: Callable[..., jax.Array], x: jax.Array, fill: int = 0, reverse: bool = False) -> jax.Array:
    """`combine` of each row with all before it, or after it. `fill` is the value that changes nothing."""
    for level in range((len(x) - 1).bit_length()):
        x = lax.optimization_barrier(combine(x, shifted(x, -(1 << level) if reverse else 1 << level, fill)))
    return x


def running_count(flags: jax.Array) -> jax.Array:
    """How many of a vector's `flags` are set, up to and including each. They are counted 32 to a word."""
    size = len(flags)
    bit = jnp.arange(32, dtype=jnp.uint32)
    rows = jnp.pad(flags, (0, -size % 32)).reshape(-1, 32)
    words = jnp.sum(rows.astype(jnp.uint32) << bit, axis=1, dtype=jnp.uint32)
    in_word = lax.population_count(words).astype(jnp.int32)
    before = lax.cumsum(in_word) - in_word
    return (before[:, None] + lax.population_count(words[:, None] << (31 - bit)).astype(jnp.int32)).ravel()[:size]
