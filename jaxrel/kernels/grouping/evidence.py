"""The evidence of a group of columns in a minimally complex model (de Mulatier & Marsili).

A group has a free probability for each of its K possible patterns, under Jeffreys' prior. Its log evidence is a sum of
`count_terms` over the patterns that were seen, less a `normaliser` that depends on K alone.
"""

import math

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.special import as_float, log_rising
from jaxrel.kernels.selection.subsets import _SURE, NARROW, Table, Widths, lane_size, new_scratch, split, split_by
from jaxrel.records.spectrum import Spectrum

_LOG_HUGE = 70.0  # e^70 fits in float32, and adding a sample size to it changes nothing in float64


def count_terms(counts: ArrayLike) -> jax.Array:
    """lgamma(k + 1/2) - lgamma(1/2) of each count k."""
    counts = as_float(counts)
    return jnp.where(counts > 0, log_rising(as_float(0.5), jnp.maximum(counts, 1)), 0)


def normaliser(log_patterns: ArrayLike, sample_size: ArrayLike) -> jax.Array:
    """lgamma(M + K / 2) - lgamma(K / 2), from log K, since K itself can overflow."""
    log_half = as_float(log_patterns) - math.log(2)
    held = jnp.minimum(log_half, _LOG_HUGE)
    return log_rising(jnp.exp(held), as_float(sample_size)) + sample_size * (log_half - held)


def group_evidence(spectrum: Spectrum, log_patterns: ArrayLike) -> jax.Array:
    """The log evidence of a group of columns, from its spectrum and the logarithm of its number of possible patterns.

    That number is the product of the sizes of the columns' alphabets. The log evidences of a partition's groups add.
    """
    frequency, multiplicity = map(as_float, spectrum)
    return jnp.sum(multiplicity * count_terms(frequency)) - normaliser(log_patterns, jnp.sum(frequency * multiplicity))


def _summed(table: Table, terms: jax.Array, labels: jax.Array, n_labels: int) -> jax.Array:
    """For each labelling of the rows, the sum of `terms` at its counts. They lie end to end, with `n_labels` each."""
    n_groups = len(labels) // len(table.weights)
    # Fused into the scatter or the sum, what lies before each barrier would run one element at a time.
    labels, weights = lax.optimization_barrier((labels, jnp.tile(table.weights, n_groups)))
    counts = jnp.zeros(n_groups * n_labels, jnp.int32).at[labels].add(weights, **_SURE)
    found = lax.optimization_barrier(terms.at[counts].get(**_SURE))
    return found.reshape(n_groups, n_labels).sum(axis=1)


def sum_of_few_patterns(
    table: Table, terms: jax.Array, columns: jax.Array, strides: jax.Array, n_patterns: int
) -> jax.Array:
    """The sum of `terms[k]` over a group's counts k, when `strides` number its patterns below `n_patterns`."""
    number = jnp.zeros_like(table.weights)
    for column, stride in zip(columns, strides, strict=True):
        for place, digit in enumerate(table.digits[column]):
            number += stride * table.base**place * digit
    return _summed(table, terms, number, n_patterns)[0]


def sum_of_any_patterns(
    table: Table, terms: jax.Array, columns: jax.Array, n: jax.Array, widths: Widths = NARROW
) -> jax.Array:
    """The same sum for the first `n` `columns`, however many patterns they can form."""
    _, labels = split_by(table, new_scratch(table, widths), columns, n, widths)
    return _summed(table, terms, labels, len(labels))[0]


def sums_of_extensions(
    table: Table, terms: jax.Array, columns: jax.Array, n: jax.Array, n_low: int, widths: Widths = NARROW
) -> jax.Array:
    """The same sum for the first `n` `columns` with each subset of the table's first `n_low`, in binary order.

    Each further column doubles the labellings, so a subset costs one split.
    """
    scratch = jnp.zeros(max(2**n_low // 2, 1) * lane_size(table), jnp.int32)
    scratch, labels = split_by(table, scratch, columns, n, widths)
    for column in range(n_low):
        digits = lax.optimization_barrier(jnp.tile(table.digits[column, None], 2**column))
        scratch, finer = split(table, scratch, labels, digits)
        labels = lax.optimization_barrier(jnp.concatenate([labels, len(labels) + finer]))
    return _summed(table, terms, labels, len(table.weights))
