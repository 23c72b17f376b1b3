"""The log evidence as a sum of small terms, for searches among partitions into runs of classes.

Up to a constant of the sample, eq. 11 is the sum of `block_score` over the blocks plus g(N), whose steps are
`block_charge`. Its lgamma terms reach M log M and their differences drown in float32. Here they cancel by hand.

The supported partition adds lgamma(m) to the score of a block of m states.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import as_floats, in_order
from jaxrel.kernels.numerics.special import as_float, log1p, log_gamma_of_part, log_rising, rising_rest
from jaxrel.kernels.partitions.evidence import PartitionResult, given_partition
from jaxrel.records.spectrum import Spectrum


class Block(NamedTuple):
    """States that share a probability."""

    total: jax.Array
    """Observations, K."""
    size: jax.Array
    """States, m."""
    deviance: jax.Array
    """The sum over states of k log(k m / (K + a))."""


class Classes(NamedTuple):
    """A spectrum made ready for a search: its classes in ascending order, each as a block."""

    blocks: Block
    """Slots past `n_classes` hold harmless blocks."""
    n_classes: jax.Array
    sample_size: jax.Array
    prior: jax.Array
    slot: jax.Array
    """Where each entry of the given spectrum went."""
    states_from: jax.Array | None = None
    """The states in each class and all above it. Only a search for the supported partition has them."""


def uniform_block(total: jax.Array, size: jax.Array, prior: jax.Array) -> Block:
    """A block whose states all have the same count."""
    return Block(total, size, -total * log1p(prior / total))


def classes_of(spectrum: Spectrum, prior: ArrayLike) -> Classes:
    """Prepare a search. Its outcome is discrete, so no gradient passes."""
    ordered, slot = in_order(lax.stop_gradient(spectrum))
    frequency, multiplicity = as_floats(ordered)
    prior = lax.stop_gradient(as_float(prior))
    size = jnp.where(multiplicity > 0, multiplicity, 1)
    blocks = uniform_block(frequency * size, size, prior)
    return Classes(blocks, ordered.n_classes.astype(jnp.int32), jnp.sum(frequency * multiplicity), prior, slot)


def merge(left: Block, right: Block, prior: jax.Array) -> Block:
    """The union of two blocks."""
    total = left.total + right.total
    # Both terms use one rounded `contrast`, so that its error cancels to first order.
    contrast = right.total * left.size - left.total * right.size
    scale = 1 / ((total + prior) * left.size * right.size)
    added = left.total * log1p((prior * right.size - contrast) * right.size * scale)
    added += right.total * log1p((prior * left.size + contrast) * left.size * scale)
    return Block(total, left.size + right.size, left.deviance + right.deviance + added)


def block_score(block: Block, prior: jax.Array) -> jax.Array:
    """A block's term of eq. 11, less the sum over its states of k log k - k."""
    return rising_rest(prior, block.total) - block.deviance


def search_score(block: Block, classes: Classes) -> jax.Array:
    """A block's term in what the search of these `classes` maximises."""
    score = block_score(block, classes.prior)
    return score if classes.states_from is None else score + log_gamma_of_part(block.size, classes.states_from[0])


def block_charge(n_blocks: jax.Array, sample_size: jax.Array, prior: jax.Array) -> jax.Array:
    """g(N + 1) - g(N), with g(N) = lgamma(aN) - lgamma(M + aN). It is negative and rises with N."""
    weight = prior * n_blocks
    return log_rising(weight + 1, prior) - log1p(1 / as_float(n_blocks)) - log_rising(sample_size + weight, prior)


def partition_of_runs(spectrum: Spectrum, classes: Classes, opens: jax.Array, prior: ArrayLike) -> PartitionResult:
    """The partition with a new block at each ordered class where `opens` is true, as it is at class 0."""
    labels = jnp.cumsum(opens, dtype=jnp.int32) - 1
    return given_partition(spectrum, labels[classes.slot], prior)
