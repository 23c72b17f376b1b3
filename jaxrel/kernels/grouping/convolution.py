"""The best way, and the sum of all ways, to cut each set in two. A set is the bits of an index."""

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxrel.kernels.selection.loops import in_blocks
from jaxrel.kernels.selection.subsets import _SURE

LOW_BITS = 8
"""A table of sets has a column for each value of these bits, and a row for each value of the others."""


def disjoint_pairs(n_bits: int) -> np.ndarray:
    """`(2, 3**n_bits)`: all pairs of sets that share no bit. Those of fewer bits come first."""
    pairs = np.zeros((2, 1), np.int32)
    for bit in range(n_bits):
        pairs = np.hstack([pairs, pairs + [[1 << bit], [0]], pairs + [[0], [1 << bit]]], dtype=np.int32)  # noqa: RUF005
    return pairs


def convolve(
    first: jax.Array, second: jax.Array, shift: jax.Array | None, rows: jax.Array, n_rows: jax.Array, width: int
) -> jax.Array:
    """For each set S, the greatest first(B) + second(S - B); or given a `shift`, the sum of exp(that - shift(S)).

    B and S - B come from the first `n_rows` pairs of `rows`, which are taken `width` at a time and fill whole blocks.
    """
    one, other = disjoint_pairs(LOW_BITS)

    def spread(table: jax.Array, row: jax.Array, column: np.ndarray) -> jax.Array:
        return lax.optimization_barrier(table[row].T).at[column].get(**_SURE)

    def add(start: jax.Array, total: jax.Array) -> jax.Array:
        own, rest = lax.dynamic_slice_in_dim(rows, start, width, axis=1)
        terms = spread(first, own, one) + spread(second, rest, other)
        whole = jnp.where(start + jnp.arange(width) < n_rows, own | rest, len(total))
        part = jnp.full((2**LOW_BITS, width), nothing).at[one | other]
        if shift is None:
            return total.at[whole].max(part.max(terms, **_SURE).T, mode="drop")
        terms = jnp.exp(terms - spread(shift, own | rest, one | other))
        return total.at[whole].add(part.add(terms, **_SURE).T, mode="drop")

    nothing = jnp.array(-jnp.inf if shift is None else 0, first.dtype)
    return in_blocks(add, jnp.full_like(first, nothing), (0, n_rows), width, most=rows.shape[1])
