"""The sums of u v that the divergence needs, for every pair of a sample from one table and a sample from another.

Each kernel adds to `shared`, which is `(first's samples, second's samples, depths)`.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.information.divergence import log_missed, presence
from jaxrel.kernels.numerics.precision import full_precision
from jaxrel.records.spectrum import AnyArray


class Columns(NamedTuple):
    """The counts `(samples, states)` of some states."""

    counts: AnyArray
    sizes: AnyArray
    """Of the whole samples."""


class SingleCounts(NamedTuple):
    """Single counts, each with the number of its sample."""

    counts: AnyArray
    samples: AnyArray
    sizes: AnyArray


@full_precision
def add_columns(shared: jax.Array, first: Columns, second: Columns, depths_at_once: int) -> jax.Array:
    """Add the same states of both tables, by a matrix product at each depth."""

    def product(missed: list[jax.Array]) -> jax.Array:
        return presence(first.counts, missed[0][:, None]) @ presence(second.counts, missed[1][:, None]).T

    missed = [log_missed(side.sizes, shared.shape[-1]).T for side in (first, second)]
    return shared + jnp.moveaxis(lax.map(product, missed, batch_size=depths_at_once), 0, -1)


def add_cells(shared: jax.Array, first: SingleCounts, second: SingleCounts) -> jax.Array:
    """Add pairs of counts of the same state, which is quicker for a state that few samples have."""
    u, v = (presence(x.counts[:, None], log_missed(x.sizes, shared.shape[-1])[x.samples]) for x in (first, second))
    return shared.at[first.samples, second.samples].add(lax.optimization_barrier(u * v))
