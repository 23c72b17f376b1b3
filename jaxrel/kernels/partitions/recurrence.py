"""The dynamic programme behind both exact searches, `exact.py` and `small.py`.

The log evidence is h + g(N): a sum h of block scores, and a convex function of the number of blocks. With g
replaced by a fixed charge per block, the programme finds the best value V(charge). Convexity then gives

- a bound: no partition into N blocks beats V - charge N + g(N);
- a partition that reaches this bound for N = n and n + 1, when the charge is g(n + 1) - g(n).

Every array has a batch of spectra on its last axis.
"""

from collections.abc import Callable, Iterable
from functools import reduce

import jax
import jax.numpy as jnp
from jax import lax

Choice = tuple[jax.Array, jax.Array]
"""The value that a last block gives, and its width."""


def larger(a: jax.Array, b: jax.Array) -> jax.Array:
    """`maximum` without its care for NaN, which lets it fuse with the sums that it compares."""
    return jnp.where(a > b, a, b)


def best_values(
    from_known: Iterable[jax.Array],
    scores: Iterable[Iterable[jax.Array]],
    charges: jax.Array,
    keep: Callable[[jax.Array], jax.Array] = lambda value: value,
) -> jax.Array:
    """The best value at each of several ends in a row, for each charge. Each value passes through `keep`.

    `from_known[j]` is the best option of end j among the blocks that start before the first of these ends.
    `scores[j][i]` is for the block from end i to end j.
    """
    values: list[jax.Array] = []
    for best_known, to_this_end in zip(from_known, scores, strict=True):
        values.append(keep(reduce(larger, map(jnp.add, values, to_this_end), best_known) + charges))
    return jnp.stack(values)


def better(found: Choice, option: Choice) -> Choice:
    """The choice of higher value, or on a tie the one already found."""
    wins = option[0] > found[0]
    return jnp.where(wins, option[0], found[0]), jnp.where(wins, option[1], found[1])


def block_starts(last_widths: jax.Array, n_classes: jax.Array, unroll: int) -> jax.Array:
    """The first class of each class's block, walking back by the width of the best last block at each end."""

    def walk_back(start: jax.Array, at: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        end, width = at
        start = jnp.where(start == end, end - width, start)
        return start, start

    ends = jnp.arange(1, len(last_widths) + 1, dtype=jnp.int32)[:, None]
    return lax.scan(walk_back, n_classes, (ends, last_widths), reverse=True, unroll=unroll)[1]


def pick(x: jax.Array, index: jax.Array, axis: int = 0) -> jax.Array:
    """Each spectrum's own entries of `x`."""
    return jnp.take_along_axis(x, index, axis=axis, mode="clip")
