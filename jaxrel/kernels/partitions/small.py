"""The exact Q* of small samples, for searches that need it for millions of them.

It rests on the same argument as `exact.py`. With a few dozen classes, every charge can be tried at once on every
block, and with a small M the block scores come from two tables. That is several times faster than the general search.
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
    size, prior, whole = (
        as_float(sample_size),
        as_float(prior),
        as_float(jnp.maximum(jnp.arange(MAX_SAMPLE_SIZE + 1), 1)),
    )
    number = jnp.arange(1, MAX_SLOTS + 1)
    charges = block_charge(number, size, prior)
    offsets = jnp.cumsum(charges) - charges * (number + 1)
    # A term in proportion to K changes no choice, and this one keeps the sums small. The charge from n to n + 1
    # blocks serves both numbers, so odd n suffice.
    return Tables(
        log_rising(prior, whole) - whole * (jnp.log(size) / 2 - 1), jnp.log(whole), charges[::2], offsets[::2], prior
    )


def _best_blocks(spectrum: Spectrum, tables: Tables) -> tuple[jax.Array, jax.Array]:
    """The observations and states of each block of Q*, for a batch on the last axis."""
    n_slots, (of_total, of_size, *_) = len(spectrum.frequency), tables
    charges, offsets = (x[: (n_slots + 1) // 2, None] for x in (tables.charges, tables.offsets))
    frequency, multiplicity = (field.astype(jnp.int32) for field in spectrum)
    totals, sizes = (running(jnp.add, jnp.pad(x, ((1, 0), (0, 0)))) for x in (frequency * multiplicity, multiplicity))
    scores, values = [], [jnp.zeros((len(charges), frequency.shape[1]))]
    for end in range(1, n_slots + 1):
        total = totals[end] - totals[:end]
        score = _look_up(of_total, total) - total * _look_up(of_size, sizes[end] - sizes[:end])
        scores.append(lax.optimization_barrier(score))
        best = reduce(lambda a, b: jnp.where(a > b, a, b), map(jnp.add, values, scores[-1])) + charges
        values.append(lax.optimization_barrier(jnp.where(multiplicity[end - 1] > 0, best, values[-1])))
    reached = values[-1] + offsets
    lane = jnp.max(jnp.where(reached == reached.max(axis=0), jnp.arange(len(charges))[:, None], 0), axis=0)
    chosen = jnp.take_along_axis(jnp.stack(values), lane[None, None], axis=1, mode="clip")[:, 0]
    chosen = lax.optimization_barrier(chosen)

    def better(a: tuple[jax.Array, ArrayLike], b: tuple[jax.Array, ArrayLike]) -> tuple[jax.Array, ArrayLike]:
        return jnp.where(a[0] >= b[0], a[0], b[0]), jnp.where(a[0] >= b[0], a[1], b[1])

    # Walking back, note each block's observations and states at its last class.
    opening, firsts = jnp.sum(multiplicity > 0, axis=0, dtype=jnp.int32), []
    for end in range(n_slots, 0, -1):
        start = reduce(better, [(chosen[i] + scores[end - 1][i], jnp.int32(i)) for i in range(end)])[1]
        firsts.append(jnp.where(opening == end, lax.optimization_barrier(start), end))
        opening = jnp.minimum(opening, firsts[-1])
    first = jnp.stack(firsts[::-1])
    total, size = (as_float(x[1:] - jnp.take_along_axis(x, first, axis=0, mode="clip")) for x in (totals, sizes))
    return total, size


def small_optimal_relevance(spectrum: Spectrum, tables: Tables) -> jax.Array:
    """`optimal_partition(...).relevance` of an ascending spectrum with its padding last, of up to 32 slots.

    Under `vmap`, `tables` must be the same for the whole batch.
    """
    total, size = batch_last(_best_blocks)(spectrum, tables)
    return block_posterior(total, size, tables.prior).relevance
