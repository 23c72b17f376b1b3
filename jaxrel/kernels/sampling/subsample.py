"""A chunk of subsamples of several samples, as `count_counts` gives them.

Subsample i has the `key_words` `words[i]` and is of the plan's sample `rows[i]`. Those from `n_items` on are padding.
"""

import math
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.sampling.hypergeometric import marginal_counts
from jaxrel.kernels.sampling.resample import count_counts
from jaxrel.kernels.sampling.tables.hypergeometric import Thinning
from jaxrel.kernels.sampling.thinning import thinned_counts

LANES = 20  # subsamples of one sample drawn together; it divides the usual numbers of them


def _count_counts(counts: jax.Array, n_sorted: int) -> tuple[jax.Array, jax.Array]:
    n_copies = 8 if counts.shape[1] > 16 * n_sorted else 1
    return jax.vmap(lambda counts: count_counts(counts[:0], counts, n_sorted, n_copies))(counts)


def from_tables(words: jax.Array, plan: Thinning, rows: jax.Array, n_items: jax.Array, n_sorted: int) -> Any:
    """By `thinned_counts`. Each run of gcd(len(rows), LANES) subsamples must be of one row."""
    n_lanes = math.gcd(len(rows), LANES)

    def draw(block: jax.Array) -> tuple[jax.Array, jax.Array]:
        counts = thinned_counts(words.reshape(-1, n_lanes, 2)[block], plan, rows[block * n_lanes])
        return _count_counts(counts, n_sorted)

    def store(block: jax.Array, counted: Any) -> Any:
        return jax.tree.map(partial(lax.dynamic_update_index_in_dim, index=block, axis=0), counted, draw(block))

    def in_turn() -> Any:
        empty = tuple(jnp.zeros((len(blocks), *x.shape), x.dtype) for x in jax.eval_shape(draw, n_items))
        return lax.fori_loop(0, n_items // n_lanes, store, empty)

    blocks = jnp.arange(len(rows) // n_lanes)
    counted = lax.platform_dependent(cpu=in_turn, default=lambda: jax.vmap(draw)(blocks))
    return tuple(x.reshape(len(rows), -1) for x in counted)


def by_marginals(words: jax.Array, plan: Any, rows: jax.Array, _: jax.Array, n_sorted: int) -> Any:
    """By `marginal_counts`, from a plan of counts and sizes."""
    counts, size = plan
    drawn = marginal_counts(words.T, size[rows], counts[rows].T)
    return _count_counts(drawn.T, n_sorted)
