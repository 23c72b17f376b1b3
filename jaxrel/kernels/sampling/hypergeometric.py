"""Draws without replacement at any count."""

import math

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.control import checked_jit
from jaxrel.kernels.sampling.binomial import split_down_tree
from jaxrel.kernels.sampling.bits import key_words, random_bits
from jaxrel.kernels.special import as_float, log1p, rising_rest


def _offset(key: jax.Array, n: jax.Array, few: jax.Array, many: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Stadlober's ratio of uniforms (1989), for n and `few` up to half of all: the mode, and the offset from it."""
    total, words, lane = jnp.maximum(few + many, 2), key_words(key), jnp.arange(len(n), dtype=jnp.uint32)
    mean = n * few / total
    width = math.sqrt(8 / math.e) * jnp.sqrt(mean * many / total * (total - n) / (total - 1) + 0.5)
    width += 3 - 2 * math.sqrt(3 / math.e)
    mode = jnp.floor((n + 1) * (few + 1) / (total + 2))
    # The four cells of the two-by-two table at the mode, each plus one. A step raises two and lowers two.
    cells = jnp.stack([mode, many - n + mode, few - mode, n - mode]) + 1
    sign = jnp.array([[1.0], [1.0], [-1.0], [-1.0]])
    tilt = cells[2] * cells[3] - cells[0] * cells[1]

    def attempt(state: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        number, waiting, offset = state
        u, v = ((as_float(random_bits(words, 2 * number + i, lane)) + 0.5) / 2.0**32 for i in (0, 1))
        step = jnp.floor(mean - mode + 0.5 + width * (v - 0.5) / u)
        inside = (step >= -mode) & (step <= jnp.minimum(few, n) - mode)
        step = jnp.where(inside, step, 0)
        odds = (tilt - step * (total + 4)) / ((cells[0] + step) * (cells[1] + step))
        rests = lax.optimization_barrier(rising_rest(cells, sign * step))
        log_ratio = step * log1p(odds) - (rests[0] + rests[1] + rests[2] + rests[3])
        accept = waiting & inside & (u * u <= jnp.exp(log_ratio))
        return number + 1, waiting & ~accept, jnp.where(accept, step, offset)

    start = jnp.uint32(0), mean > 0, jnp.zeros_like(mean)
    return mode, lax.while_loop(lambda state: state[1].any(), attempt, start)[2]


def _split(key: jax.Array, n: jax.Array, left: jax.Array, right: jax.Array) -> jax.Array:
    """How many of `n` draws without replacement come from the `left` observations and not from the `right`."""
    total, few = left + right, jnp.minimum(left, right)
    taken = jnp.maximum(jnp.minimum(n, total - n), 0)
    mode, offset = _offset(key, as_float(taken), as_float(few), as_float(total - few))
    fewer = mode.astype(int) + offset.astype(int)
    fewer = jnp.where(taken == n, fewer, few - fewer)
    return jnp.where(left <= right, fewer, n - fewer)


@checked_jit
def multivariate_hypergeometric(key: jax.Array, size: ArrayLike, counts: ArrayLike) -> jax.Array:
    """The counts of `size` observations drawn without replacement from the integer vector `counts`.

    Its time does not depend on the counts, and all of its arguments may be traced. A negative count, or a size
    that is negative or above the counts' sum, gives no draws at all.
    """
    counts, size = jnp.asarray(counts, int), jnp.asarray(size, int)
    possible = (size >= 0) & (size <= jnp.sum(counts)) & jnp.all(counts >= 0)
    return split_down_tree(_split, key, size, jnp.where(possible, counts, 0))
