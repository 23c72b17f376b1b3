"""The exact Q* of small samples, for searches that need it for millions of them.

With a few dozen classes the programme of `recurrence.py` can try every charge at once on every block, and with a
small M the block scores come from two tables. That is several times faster than the rounds and the band of `exact.py`.
"""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.control import batch_last
from jaxrel.kernels.numerics.scans import running
from jaxrel.kernels.numerics.special import as_float, log_rising
from jaxrel.kernels.partitions.evidence import block_posterior
from jaxrel.kernels.partitions.recurrence import best_values, better, block_starts, pick
from jaxrel.kernels.partitions.scores import block_charge
from jaxrel.records.spectrum import Spectrum

MAX_SLOTS = 32
MAX_SAMPLE_SIZE = 4096


class Tables(NamedTuple):
    """A block scores `of_total[K] - K of_size[m]`; a charge's best value plus its offset is the log evidence."""

    of_total: jax.Array
    of_size: jax.Array
    charges: jax.Array
    offsets: jax.Array
    prior: jax.Array


def _look_up(table: jax.Array, index: jax.Array) -> jax.Array:
    return table.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def small_tables(sample_size: ArrayLike, prior: ArrayLike) -> Tables:
    """Prepare for samples of this size, which may be up to 4,096."""
    size = as_float(sample_size)
    prior = as_float(prior)
    whole = as_float(jnp.maximum(jnp.arange(MAX_SAMPLE_SIZE + 1), 1))
    number = jnp.arange(1, MAX_SLOTS + 1)
    charges = block_charge(number, size, prior)
    offsets = jnp.cumsum(charges) - charges * (number + 1)
    # A term in proportion to K changes no choice, and this one keeps the sums small.
    of_total = log_rising(prior, whole) - whole * (jnp.log(size) / 2 - 1)
    # The charge from n to n + 1 blocks serves both numbers, so odd n suffice.
    return Tables(of_total, jnp.log(whole), charges[::2], offsets[::2], prior)


def _best_blocks(spectrum: Spectrum, tables: Tables) -> tuple[jax.Array, jax.Array]:
    """The observations and states of each block of Q*, for a batch on the last axis."""
    n_slots = len(spectrum.frequency)
    charges, offsets = (x[: (n_slots + 1) // 2, None] for x in (tables.charges, tables.offsets))
    frequency, multiplicity = (field.astype(jnp.int32) for field in spectrum)
    n_classes = jnp.sum(multiplicity > 0, axis=0, dtype=jnp.int32)
    totals, sizes = (running(jnp.add, jnp.pad(x, ((1, 0), (0, 0)))) for x in (frequency * multiplicity, multiplicity))

    def scores_up_to(end: int) -> jax.Array:
        total, size = (x[end] - x[:end] for x in (totals, sizes))
        return lax.optimization_barrier(_look_up(tables.of_total, total) - total * _look_up(tables.of_size, size))

    scores = [scores_up_to(end) for end in range(1, n_slots + 1)]
    values = best_values([x[0] for x in scores], [x[1:] for x in scores], charges, keep=lax.optimization_barrier)
    reached = pick(values, n_classes[None, None] - 1)[0] + offsets
    lane = jnp.max(jnp.where(reached == reached.max(axis=0), jnp.arange(len(charges))[:, None], 0), axis=0)
    chosen = lax.optimization_barrier(pick(values, lane[None, None], axis=1)[:, 0])

    def last_width(scores: jax.Array) -> jax.Array:
        options = [scores[0], *map(jnp.add, chosen, scores[1:])]
        return reduce(better, zip(options, map(jnp.int32, range(len(options), 0, -1)), strict=True))[1]

    widths = jnp.stack([lax.optimization_barrier(jnp.broadcast_to(last_width(x), lane.shape)) for x in scores])
    starts = block_starts(widths, n_classes, unroll=n_slots)
    # A block is noted at its last class, and any other class gets an empty one.
    ends = jnp.arange(1, n_slots + 1, dtype=jnp.int32)[:, None]
    first = jnp.where(jnp.vstack([starts[1:], n_classes]) == ends, starts, ends)
    total, size = (as_float(x[1:] - pick(x, first)) for x in (totals, sizes))
    return total, size


def small_optimal_relevance(spectrum: Spectrum, tables: Tables) -> jax.Array:
    """`optimal_partition(...).relevance` of an ascending spectrum with its padding last, of up to 32 slots.

    Under `vmap`, `tables` must be the same for the whole batch.
    """
    total, size = batch_last(_best_blocks)(spectrum, tables)
    return block_posterior(total, size, tables.prior).relevance
