"""Draws without replacement at any count.

The states are cut in halves again and again, and each cut shares out the draws of its part. The cut before state m
divides the states from m - r to m + r, where r is the lowest set bit of m.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.control import unwrapped
from jaxrel.kernels.numerics.scans import running
from jaxrel.kernels.numerics.special import as_float, log1p, rising_rest_from_one
from jaxrel.kernels.sampling.bits import key_words, random_shares

ATTEMPTS = 8  # made at once for each cut, where the cuts are side by side


def _attempt(shares: list[jax.Array], n: jax.Array, few: jax.Array, many: jax.Array) -> tuple[jax.Array, jax.Array]:
    """A proposal, and whether it stands: Stadlober's ratio of uniforms (1989), for `n` and `few` up to half of all.

    It works on the offset from the mode, so that no digit is lost.
    """
    u, v = shares
    total = jnp.maximum(few + many, 2)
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
    log_ratio = step * log1p(odds) - sum(lax.optimization_barrier(rising_rest_from_one(cells, steps)))
    accept = lax.optimization_barrier((mean == 0) | (inside & (u * u <= jnp.exp(log_ratio))))
    return mode.astype(int) + step.astype(int), accept


class _Cutting(NamedTuple):
    """Lanes that each work through some cuts, with a batch on the last axis."""

    cut: jax.Array
    """0 once a lane is done."""
    n_failed: jax.Array
    drawn: jax.Array
    """How many of the draws are of the states before each place."""


def _make_cuts(
    words: jax.Array,
    held: jax.Array,
    drawn: jax.Array,
    first: jax.Array,
    following: Callable[[jax.Array], jax.Array],
    n_attempts: int,
) -> jax.Array:
    """`drawn` after each lane's `first` cut and those `following` it. `held` is like `drawn`, for the whole sample.

    A lane moves on as soon as a proposal stands, so none waits for another's rejections.
    """

    def at(x: jax.Array, place: jax.Array) -> jax.Array:
        return jnp.take_along_axis(x, place, 0, mode="clip")

    def advance(now: _Cutting) -> _Cutting:
        reach = now.cut & -now.cut
        low, high = now.cut - reach, now.cut + reach
        drawn_before = at(now.drawn, low)
        held_before = at(held, low)
        n = at(now.drawn, high) - drawn_before
        left = at(held, now.cut) - held_before
        total = at(held, high) - held_before
        few = jnp.minimum(left, total - left)
        taken = jnp.minimum(n, total - n)

        number = now.n_failed + jnp.arange(n_attempts, dtype=jnp.uint32)[:, None, None]
        shares = [random_shares(words, 2 * number + i, now.cut) for i in (0, 1)]
        proposed, stands = _attempt(shares, *(as_float(x[None]) for x in (taken, few, total - few)))
        fewer = proposed[0]
        accept = stands[0]
        for attempt in range(1, n_attempts):
            fewer = jnp.where(accept, fewer, proposed[attempt])
            accept = accept | stands[attempt]

        fewer = jnp.where(taken == n, fewer, few - fewer)
        here = drawn_before + jnp.where(left == few, fewer, n - fewer)
        return _Cutting(
            cut=jnp.where(accept, following(now.cut), now.cut),
            n_failed=jnp.where(accept, 0, now.n_failed + n_attempts),
            drawn=jnp.put_along_axis(now.drawn, now.cut, here, 0, inplace=False, mode="drop"),
        )

    return lax.while_loop(lambda now: now.cut.any(), advance, _Cutting(first, jnp.zeros_like(first), drawn)).drawn


def marginal_counts(words: jax.Array, size: jax.Array, counts: jax.Array, in_turn: bool) -> jax.Array:
    """`multivariate_hypergeometric` from `key_words`, with a batch on the last axis of each argument."""
    held = running(jnp.add, jnp.pad(counts, ((1, 0), (0, 0))))
    n_states = jnp.sum(held < held[-1], axis=0, dtype=jnp.uint32)  # those from here on have no observations
    drawn = jnp.where(jnp.arange(len(held))[:, None] < n_states, 0, size * (n_states > 0))
    reaches = [1 << level for level in reversed(range((len(counts) - 1).bit_length()))]

    def following(cut: jax.Array) -> jax.Array:
        reach = cut & -cut
        return jnp.where(cut + 2 * reach < n_states, cut + 2 * reach, reach // 2)

    if in_turn:
        cuts = jnp.array([0, *reaches], jnp.uint32)[:, None]
        first = jnp.max(jnp.where(cuts < n_states, cuts, 0), axis=0, keepdims=True)
        return jnp.diff(_make_cuts(words, held, drawn, first, following, n_attempts=1), axis=0)
    for reach in reaches:
        cuts = jnp.arange(reach, len(counts), 2 * reach, jnp.uint32)[:, None]
        drawn = _make_cuts(words, held, drawn, jnp.where(cuts < n_states, cuts, 0), jnp.zeros_like, ATTEMPTS)
    return jnp.diff(drawn, axis=0)


@partial(jax.jit, static_argnames="in_turn")
def _draw(key: jax.Array, size: ArrayLike, counts: ArrayLike, in_turn: bool) -> jax.Array:
    counts = jnp.asarray(counts, int)
    size = jnp.asarray(size, int)
    possible = (size >= 0) & (size <= jnp.sum(counts)) & jnp.all(counts >= 0)
    return marginal_counts(key_words(key)[:, None], size[None], jnp.where(possible, counts, 0)[:, None], in_turn)[:, 0]


def multivariate_hypergeometric(key: jax.Array, size: ArrayLike, counts: ArrayLike, in_turn: bool = False) -> jax.Array:
    """The counts of `size` observations drawn without replacement from the integer vector `counts`.

    Its time does not depend on the counts, and its first three arguments may be traced. A negative count, or a size
    that is negative or above the counts' sum, gives no draws at all. `in_turn` gives the same counts, by one cut after
    another: that is several times as quick on a CPU, and slow on an accelerator.
    """
    return _draw(key, *unwrapped((size, counts)), in_turn)
