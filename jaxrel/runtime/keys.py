"""Random replicates. Replicate i of row r depends on its input and on (key, r, i) alone."""

from collections.abc import Callable
from typing import TypeVar

import jax
from jax import lax
from jax.typing import ArrayLike

from jaxrel.runtime.device import on_cpu

Drawn = TypeVar("Drawn")

_VECTOR_BYTES = 2**14


def side_by_side(item_bytes: int) -> bool:
    """Whether to vectorise over replicates. A CPU is faster on large ones in turn, each staying in its cache."""
    return not on_cpu() or item_bytes <= _VECTOR_BYTES


def replicate_keys(key: jax.Array, row: ArrayLike, numbers: jax.Array) -> jax.Array:
    """Inside a program: the keys of a row's replicates."""
    row_key = jax.random.fold_in(key, row)
    return jax.vmap(lambda number: jax.random.fold_in(row_key, number))(numbers)


def map_replicates(
    draw: Callable[[jax.Array], Drawn], key: jax.Array, row: ArrayLike, numbers: jax.Array, vectorise: bool
) -> Drawn:
    """Inside a program: `draw` with the keys of a row's replicates."""
    keys = replicate_keys(key, row, numbers)
    return jax.vmap(draw)(keys) if vectorise else lax.map(draw, keys)
