"""The spectra of a table's rows on subsets of its columns. Nothing is hashed or sorted, so they are exact.

Rows that agree so far share a label. A further column splits them: (label, value) is an address in a scratch array.
"""

from dataclasses import dataclass, field
from typing import Any

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting.histograms import histogram_size, spectrum_of_masses
from jaxrel.kernels.counting.spectrum import max_classes
from jaxrel.records.spectrum import Spectrum

_SURE: dict[str, Any] = {"mode": "promise_in_bounds", "wrap_negative_indices": False}


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Table:
    """Discrete columns."""

    digits: jax.Array
    """`(columns, digits, rows)`: each value written in base `base`."""
    weights: jax.Array
    """How many observations each row stands for, as int32; 0 for padding."""
    base: int = field(metadata={"static": True})
    sample_size: int = field(metadata={"static": True})
    """At least the sum of the weights."""


def table_of(codes: ArrayLike, n_values: int, weights: ArrayLike | None = None, sample_size: int = 0) -> Table:
    """Prepare `(rows, columns)` integers in `range(n_values)`. With `weights`, give a `sample_size` that holds them."""
    codes = jnp.asarray(codes).T
    n_digits = max(1, -(-(n_values - 1).bit_length() // 5))
    base = n_values if n_digits == 1 else 32  # which bounds the scratch array
    digits = jnp.stack([((codes >> 5 * place) & 31).astype(jnp.uint8) for place in range(n_digits)], axis=1)
    weights = jnp.ones(codes.shape[1], jnp.int32) if weights is None else jnp.asarray(weights, jnp.int32)
    return Table(digits, weights, base, sample_size or codes.shape[1])


def new_scratch(table: Table) -> jax.Array:
    """Working space. Each function here takes it as zeros and gives it back as zeros."""
    return jnp.zeros(len(table.weights) * table.base, jnp.int32)


def _read_and_clear(scratch: jax.Array, address: jax.Array) -> tuple[jax.Array, jax.Array]:
    values = scratch.at[address].get(**_SURE)
    # The zero is tied to what was read, or XLA would copy the whole array to keep the two in order.
    values = lax.optimization_barrier(values)
    return scratch.at[address].set(jnp.minimum(values, 0), **_SURE), values


def split(table: Table, scratch: jax.Array, labels: jax.Array, digits: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The scratch array, and the `labels` split further by a column's `digits`."""
    rows = jnp.arange(len(labels), dtype=jnp.int32)
    for digit in digits:
        address = labels * table.base + digit
        scratch, labels = _read_and_clear(scratch.at[address].set(rows, **_SURE), address)
    return scratch, labels


def split_by(table: Table, scratch: jax.Array, columns: jax.Array, n: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The scratch array, and a label for each row that is equal where rows agree on the first `n` `columns`."""
    start = scratch, jnp.zeros_like(table.weights)
    return lax.fori_loop(0, n, lambda i, state: split(table, state[0], state[1], table.digits[columns[i]]), start)


def extended_spectrum(
    table: Table, scratch: jax.Array, labels: jax.Array, column: jax.Array
) -> tuple[jax.Array, Spectrum]:
    """The scratch array, and the spectrum once `column` has split the `labels` further."""
    digits = table.digits[column]
    scratch, labels = split(table, scratch, labels, digits[:-1])
    address = labels * table.base + digits[-1]
    scratch = scratch.at[address].add(table.weights, **_SURE)
    scratch, counts = _read_and_clear(scratch, address)
    mass = jnp.zeros(histogram_size(table.sample_size), jnp.int32)
    mass = mass.at[counts].add(table.weights, **_SURE)
    return scratch, spectrum_of_masses(mass, counts.max(), max_classes(table.sample_size))


def subset_spectrum(table: Table, subset: ArrayLike) -> Spectrum:
    """The spectrum of the rows on the columns that the boolean `subset` marks. With none, all rows are one state."""
    subset = jnp.asarray(subset, bool)
    columns, n = jnp.flatnonzero(subset, size=len(subset)), jnp.sum(subset)
    scratch, labels = split_by(table, new_scratch(table), columns, n - 1)
    spectrum = extended_spectrum(table, scratch, labels, columns[jnp.maximum(n - 1, 0)])[1]
    first = jnp.arange(len(spectrum.frequency)) == 0
    whole = first * jnp.sum(table.weights, dtype=jnp.int32), first.astype(jnp.int32)
    return Spectrum(*(jnp.where(n > 0, x, y) for x, y in zip(spectrum, whole, strict=True)))
