"""Agreement between partitions."""

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrel.kernels.counting.rows import first_equal_row
from jaxrel.kernels.counting.spectrum import as_floats
from jaxrel.kernels.numerics.special import as_float
from jaxrel.records.spectrum import Spectrum


def _pairs(sizes: jax.Array) -> jax.Array:
    return jnp.sum(sizes * (sizes - 1))


def _adjusted(in_both: jax.Array, in_first: jax.Array, in_second: jax.Array, pairs: jax.Array) -> jax.Array:
    room = in_first * (pairs - in_second) + in_second * (pairs - in_first)
    return 1 - (in_first + in_second - 2 * in_both) * pairs / jnp.where(room > 0, room, 1)


def adjusted_rand_index(first: ArrayLike, second: ArrayLike, sizes: ArrayLike) -> jax.Array:
    """Agreement of two integer labellings: 1 if they are the same partition, 0 by chance (Hubert & Arabie 1985).

    Entry i stands for `sizes[i]` items; pass a spectrum's multiplicity to compare partitions of its states.
    """
    labels = jnp.stack([jnp.asarray(first), jnp.asarray(second)], axis=1)
    sizes = as_float(sizes)

    def pairs_together(rows: jax.Array) -> jax.Array:
        return _pairs(jnp.zeros_like(sizes).at[first_equal_row(rows, sizes > 0)].add(sizes))

    in_both, in_first, in_second = map(pairs_together, (labels, labels[:, :1], labels[:, 1:]))
    return _adjusted(in_both, in_first, in_second, _pairs(jnp.sum(sizes)))


def rand_index_with_classes(spectrum: Spectrum, labels: jax.Array) -> jax.Array:
    """`adjusted_rand_index` of K with the partition of the states that puts class i in block `labels[i]`."""
    _, multiplicity = as_floats(spectrum)
    in_class = _pairs(multiplicity)
    in_block = _pairs(jnp.zeros_like(multiplicity).at[labels].add(multiplicity))
    return _adjusted(in_class, in_class, in_block, _pairs(jnp.sum(multiplicity)))


def unmerged_classes(spectrum: Spectrum, labels: jax.Array) -> jax.Array:
    """How many of the commonest classes, in a row, are blocks of their own: the overlap with K in figure 3."""
    frequency, multiplicity = as_floats(spectrum)
    seen = multiplicity > 0
    merged = seen & (jnp.zeros(len(labels), int).at[labels].add(seen.astype(int))[labels] > 1)
    return jnp.sum(seen & (frequency > jnp.max(jnp.where(merged, frequency, 0))))
