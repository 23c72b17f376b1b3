"""Loops that carry a large scratch array, and that vanish when they are wide enough."""

from collections.abc import Callable
from typing import TypeVar

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

State = TypeVar("State")


@jax.custom_batching.custom_vmap
def largest_in_batch(x: jax.Array) -> jax.Array:
    """`x`; under `vmap`, the largest `x` of the batch.

    If the items of a batch leave a loop at different times, JAX copies all that it carries on every trip. A loop that
    ends on this value copies nothing, but its spare trips must do no harm.
    """
    return x


@largest_in_batch.def_vmap
def _over_batch(_size: int, _is_batched: list[bool], x: jax.Array) -> tuple[jax.Array, bool]:
    return largest_in_batch(x.max(axis=0)), False


def in_blocks(
    body: Callable[[jax.Array, State], State], state: State, span: tuple[ArrayLike, ArrayLike], width: int, most: int
) -> State:
    """`body(start, state)` for blocks of `width` items that cover `range(*span)`, which lies in `range(most)`.

    If one block holds them all it starts at 0, and there is no loop.
    """
    if width >= most:
        return body(jnp.zeros((), int), state)
    first, stop = (jnp.asarray(x, int) for x in span)
    n_blocks = largest_in_batch(-((first - stop) // width))
    return lax.fori_loop(0, n_blocks, lambda block, state: body(first + block * width, state), state)
