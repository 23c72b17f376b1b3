"""A chunk of subsamples of several samples, as `count_counts` gives them."""

import math
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.sampling.hypergeometric import marginal_counts
from jaxrel.kernels.sampling.resample import count_counts
from jaxrel.kernels.sampling.tables.hypergeometric import Thinning
from jaxrel.kernels.sampling.thinning import thinned_counts

LANES = 20  # subsamples of one sample drawn together; it divides the usual numbers of them

Counted = tuple[jax.Array, jax.Array]


class Chunk(NamedTuple):
    """Subsample i has the `key_words` `words[i]`, and is of the plan's sample `rows[i]`."""

    words: jax.Array
    rows: jax.Array
    n_items: jax.Array
    """Those from here on are padding."""


def _count_counts(counts: jax.Array, n_sorted: int) -> Counted:
    n_copies = 8 if counts.shape[1] > 16 * n_sorted else 1
    return jax.vmap(lambda counts: count_counts(counts[:0], counts, n_sorted, n_copies))(counts)


def from_tables(chunk: Chunk, plan: Thinning, n_sorted: int, in_turn: bool) -> Counted:
    """By `thinned_counts`. Each block of gcd(len(rows), LANES) subsamples must be of one row."""
    length = len(chunk.rows)
    n_lanes = math.gcd(length, LANES)

    def draw(block: jax.Array) -> Counted:
        counts = thinned_counts(chunk.words.reshape(-1, n_lanes, 2)[block], plan, chunk.rows[block * n_lanes])
        return _count_counts(counts, n_sorted)

    def store(block: jax.Array, counted: Counted) -> Counted:
        return jax.tree.map(partial(lax.dynamic_update_index_in_dim, index=block, axis=0), counted, draw(block))

    if in_turn:
        empty = tuple(jnp.zeros((length // n_lanes, *x.shape), x.dtype) for x in jax.eval_shape(draw, chunk.n_items))
        histogram, common = lax.fori_loop(0, chunk.n_items // n_lanes, store, empty)
    else:
        histogram, common = jax.vmap(draw)(jnp.arange(length // n_lanes))
    return histogram.reshape(length, -1), common.reshape(length, -1)


def by_marginals(chunk: Chunk, plan: tuple[jax.Array, jax.Array], n_sorted: int, in_turn: bool) -> Counted:
    """By `marginal_counts`, from a plan of counts and sizes."""
    counts, size = plan
    drawn = marginal_counts(chunk.words.T, size[chunk.rows], counts[chunk.rows].T, in_turn)
    return _count_counts(drawn.T, n_sorted)
