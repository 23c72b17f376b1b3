"""Draws without replacement at any count."""

import math

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.control import checked_jit
from jaxrel.kernels.numerics.special import as_float, log1p, rising_rest
from jaxrel.kernels.sampling.bits import key_words, random_shares


def _attempt(shares: list[jax.Array], n: jax.Array, few: jax.Array, many: jax.Array) -> tuple[jax.Array, jax.Array]:
    """A proposal, and whether it stands: Stadlober's ratio of uniforms (1989), for `n` and `few` up to half of all.

    It works on the offset from the mode, so that no digit is lost.
    """
    (u, v), total = shares, jnp.maximum(few + many, 2)
    mean = n * few / total
    width = math.sqrt(8 / math.e) * jnp.sqrt(mean * many / total * (total - n) / (total - 1) + 0.5)
    width += 3 - 2 * math.sqrt(3 / math.e)
    mode = jnp.floor((n + 1) * (few + 1) / (total + 2))
    step = jnp.floor(mean - mode + 0.5 + width * (v - 0.5) / u)
    inside = (step >= -mode) & (step <= jnp.minimum(few, n) - mode)
    step, inside = lax.optimization_barrier((jnp.where(inside, step, 0), inside))
    # The four cells of the two-by-two table at the mode, each plus one. A step raises two and lowers two.
    cells = jnp.stack([mode + 1, many - n + mode + 1, few - mode + 1, n - mode + 1])
    cells, steps = lax.optimization_barrier((cells, jnp.stack([step, step, -step, -step])))
    odds = (cells[2] * cells[3] - cells[0] * cells[1] - step * (total + 4)) / ((cells[0] + step) * (cells[1] + step))
    log_ratio = step * log1p(odds) - sum(lax.optimization_barrier(rising_rest(cells, steps)))
    accept = lax.optimization_barrier((mean == 0) | (inside & (u * u <= jnp.exp(log_ratio))))
    return mode.astype(int) + step.astype(int), accept


def marginal_counts(words: jax.Array, size: jax.Array, counts: jax.Array) -> jax.Array:
    """`multivariate_hypergeometric` from `key_words`, with any batch on the last axis of each argument.

    Each sample moves on to its next state as soon as a proposal stands, so none waits for another's rejections.
    """

    def advance(progress: tuple[jax.Array, ...]) -> tuple[jax.Array, ...]:
        n, total, state, number, drawn = progress
        own = jnp.take_along_axis(counts, state[None], 0, mode="clip")[0] * (n > 0)
        few, taken = jnp.minimum(own, total - own), jnp.minimum(n, total - n)
        shares = [random_shares(words, 2 * number + i, state) for i in (0, 1)]
        fewer, accept = _attempt(shares, as_float(taken), as_float(few), as_float(total - few))
        fewer = jnp.where(taken == n, fewer, few - fewer)
        here = accept * jnp.where(own == few, fewer, n - fewer)
        drawn = jnp.put_along_axis(drawn, state[None], here[None], 0, inplace=False, mode="drop")
        return n - here, total - accept * own, state + accept, jnp.where(accept, 0, number + 1), drawn

    total, zero = jnp.sum(counts, axis=0), jnp.zeros(size.shape, jnp.uint32)
    start: tuple[jax.Array, ...] = size * (total > 0), total, zero, zero, jnp.zeros_like(counts)
    return lax.while_loop(lambda progress: jnp.any(progress[0] > 0), advance, start)[-1]


@checked_jit
def multivariate_hypergeometric(key: jax.Array, size: ArrayLike, counts: ArrayLike) -> jax.Array:
    """The counts of `size` observations drawn without replacement from the integer vector `counts`.

    It draws one state after another, so its time does not depend on the counts, and all of its arguments may be
    traced. A negative count, or a size that is negative or above the counts' sum, gives no draws at all.
    """
    counts, size = jnp.asarray(counts, int), jnp.asarray(size, int)
    possible = (size >= 0) & (size <= jnp.sum(counts)) & jnp.all(counts >= 0)
    return marginal_counts(key_words(key), size, jnp.where(possible, counts, 0))
