"""Chunks of random replicates. Replicate i of row r depends on its sampler and on (key, r, i) alone."""

from collections.abc import Callable
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.runtime.device import on_cpu

_VECTOR_BYTES = 2**16


def side_by_side(item_bytes: int) -> bool:
    """Whether to vectorise over replicates. A CPU is faster on large ones in turn, each staying in its cache."""
    return not on_cpu() or item_bytes <= _VECTOR_BYTES


def map_replicates(
    draw: Callable[[jax.Array], Any], key: jax.Array, row: jax.Array, first: jax.Array, size: int, vectorise: bool
) -> Any:
    """Inside a program: `draw` with the keys of replicates `first` to `first + size - 1` of a row."""
    row_key = jax.random.fold_in(key, row)
    keys = jax.vmap(lambda index: jax.random.fold_in(row_key, index))(first + jnp.arange(size))
    return jax.vmap(draw)(keys) if vectorise else lax.map(draw, keys)
