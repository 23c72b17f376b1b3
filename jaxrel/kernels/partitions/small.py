"""The exact Q* of small samples, for searches that need it for millions of them.

It rests on the same argument as `exact.py`. With a few dozen classes, every charge can be tried at once on every
block, and with a small M the block scores come from two tables. That is several times faster than the general search.
"""

from functools import reduce

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.control import batch_last
from jaxrel.kernels.partitions.blocks import block_charge
from jaxrel.kernels.partitions.evidence import PartitionResult, given_partition
from jaxrel.kernels.special import as_float, log_rising
from jaxrel.records.spectrum import Spectrum

MAX_SLOTS = 32
MAX_SAMPLE_SIZE = 4096


def _look_up(table: jax.Array, index: jax.Array) -> jax.Array:
    return table.at[index].get(mode="promise_in_bounds", wrap_negative_indices=False)


def _running_sums(x: jax.Array) -> jax.Array:
    """Row j sums the first j rows."""
    total, sums = lax.scan(lambda total, row: (total + row, total), jnp.zeros_like(x[0]), x)
    return jnp.concatenate([sums, total[None]])


def small_optimal_partition(spectrum: Spectrum, sample_size: ArrayLike, prior: ArrayLike = 1.0) -> PartitionResult:
    """`optimal_partition` of an ascending spectrum with its padding last, of up to 32 slots and 4,096 observations.

    Under `vmap`, `sample_size` and `prior` must be the same for the whole batch.
    """
    n_slots, whole = len(spectrum.frequency), as_float(jnp.maximum(jnp.arange(MAX_SAMPLE_SIZE + 1), 1))
    # Centring each term on its typical size keeps it small enough for float32.
    of_total = log_rising(as_float(prior), whole) - whole * (jnp.log(as_float(sample_size)) / 2 - 1)
    of_size = jnp.log(whole)
    charges = block_charge(jnp.arange(1, n_slots + 1), as_float(sample_size), as_float(prior))
    g = jnp.cumsum(charges) - charges
    # The charge from n to n + 1 blocks serves both, so odd n suffice.
    charges, offsets = charges[::2, None], (g - charges * jnp.arange(1, n_slots + 1))[::2, None]

    def search(spectrum: Spectrum) -> jax.Array:
        frequency, multiplicity = (field.astype(jnp.int32) for field in spectrum)
        totals, sizes = _running_sums(frequency * multiplicity), _running_sums(multiplicity)
        scores, values = [], [jnp.zeros((len(charges), frequency.shape[1]))]
        for end in range(1, n_slots + 1):
            total = totals[end] - totals[:end]
            score = _look_up(of_total, total) - total * _look_up(of_size, sizes[end] - sizes[:end])
            scores.append(lax.optimization_barrier(score))
            best = reduce(lambda a, b: jnp.where(a > b, a, b), map(jnp.add, values, scores[-1])) + charges
            values.append(lax.optimization_barrier(jnp.where(multiplicity[end - 1] > 0, best, values[-1])))
        reached = values[-1] + offsets
        lane = jnp.max(jnp.where(reached == reached.max(axis=0), jnp.arange(len(charges))[:, None], 0), axis=0)
        chosen = lax.optimization_barrier([jnp.take_along_axis(x, lane[None], axis=0, mode="clip")[0] for x in values])

        def better(a: tuple[jax.Array, ArrayLike], b: tuple[jax.Array, ArrayLike]) -> tuple[jax.Array, ArrayLike]:
            return jnp.where(a[0] >= b[0], a[0], b[0]), jnp.where(a[0] >= b[0], a[1], b[1])

        opening, opens = jnp.sum(multiplicity > 0, axis=0, dtype=jnp.int32), []
        for end in range(n_slots, 0, -1):
            start = reduce(better, [(chosen[i] + scores[end - 1][i], jnp.int32(i)) for i in range(end)])[1]
            opening = lax.optimization_barrier(jnp.where(opening == end, start, opening))
            opens.append(opening == end - 1)
        return _running_sums(jnp.stack(opens[::-1]).astype(jnp.int32))[1:] - 1

    return given_partition(spectrum, batch_last(search)(spectrum), prior)
