"""Draws without replacement at any count."""

import math

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.control import checked_jit
from jaxrel.kernels.sampling.bits import key_words, random_shares
from jaxrel.kernels.special import as_float, log1p, rising_rest


def _hypergeometric(words: jax.Array, state: jax.Array, n: jax.Array, few: jax.Array, many: jax.Array) -> jax.Array:
    """Stadlober's ratio of uniforms (1989), for `n` and `few` up to half of all. It works on the offset from the mode,
    so that no digit is lost."""
    total = jnp.maximum(few + many, 2)
    mean = n * few / total
    width = math.sqrt(8 / math.e) * jnp.sqrt(mean * many / total * (total - n) / (total - 1) + 0.5)
    width += 3 - 2 * math.sqrt(3 / math.e)
    mode = jnp.floor((n + 1) * (few + 1) / (total + 2))
    # The four cells of the two-by-two table at the mode, each plus one. A step raises two and lowers two.
    cells = mode + 1, many - n + mode + 1, few - mode + 1, n - mode + 1
    tilt = cells[2] * cells[3] - cells[0] * cells[1]

    def attempt(progress: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        number, waiting, offset = progress
        u, v = (random_shares(words, 2 * number + i, state) for i in (0, 1))
        step = jnp.floor(mean - mode + 0.5 + width * (v - 0.5) / u)
        inside = (step >= -mode) & (step <= jnp.minimum(few, n) - mode)
        step, inside = lax.optimization_barrier((jnp.where(inside, step, 0), inside))
        odds = (tilt - step * (total + 4)) / ((cells[0] + step) * (cells[1] + step))
        rests = lax.optimization_barrier(list(map(rising_rest, cells, (step, step, -step, -step))))
        log_ratio = step * log1p(odds) - sum(rests)
        accept = lax.optimization_barrier(waiting & inside & (u * u <= jnp.exp(log_ratio)))
        return number + 1, waiting & ~accept, jnp.where(accept, step, offset)

    start = jnp.uint32(0), mean > 0, jnp.zeros_like(mean)
    return mode.astype(int) + lax.while_loop(lambda progress: progress[1].any(), attempt, start)[2].astype(int)


def marginal_counts(words: jax.Array, size: jax.Array, counts: jax.Array) -> jax.Array:
    """`multivariate_hypergeometric` from `key_words`, with any batch on the last axis of each argument."""

    def draw_state(state: jax.Array, left: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        n, total, drawn = left
        own = counts[state]
        few, taken = jnp.minimum(own, total - own), jnp.minimum(n, total - n)
        fewer = _hypergeometric(words, state, as_float(taken), as_float(few), as_float(total - few))
        fewer = jnp.where(taken == n, fewer, few - fewer)
        here = jnp.where(own == few, fewer, n - fewer)
        return n - here, total - own, lax.dynamic_update_index_in_dim(drawn, here, state, 0)

    occupied = jnp.any(counts.reshape(len(counts), -1) > 0, axis=1)
    n_states = jnp.max(occupied * jnp.arange(1, len(counts) + 1))
    start: tuple[jax.Array, ...] = size, jnp.sum(counts, axis=0), jnp.zeros_like(counts)
    return lax.fori_loop(0, n_states, draw_state, start)[2]


@checked_jit
def multivariate_hypergeometric(key: jax.Array, size: ArrayLike, counts: ArrayLike) -> jax.Array:
    """The counts of `size` observations drawn without replacement from the integer vector `counts`.

    It draws one state after another, so its time does not depend on the counts, and all of its arguments may be
    traced. A negative count, or a size that is negative or above the counts' sum, gives no draws at all.
    """
    counts, size = jnp.asarray(counts, int), jnp.asarray(size, int)
    possible = (size >= 0) & (size <= jnp.sum(counts)) & jnp.all(counts >= 0)
    return marginal_counts(key_words(key), size, jnp.where(possible, counts, 0))
