"""The spectra of a table's rows on subsets of its columns. Nothing is hashed or sorted, so they are exact.

Rows that agree so far share a label. A further column splits them: (label, value) is an address in a scratch array.
Only addresses that were just written are read, so the array is never cleared as a whole.
"""

from dataclasses import dataclass, field
from typing import TypedDict

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting.histograms import BLOCK, histogram_size, spectrum_of_masses
from jaxrel.kernels.counting.spectrum import max_classes
from jaxrel.kernels.numerics.control import unwrapped
from jaxrel.kernels.selection.loops import largest_in_batch
from jaxrel.records.spectrum import Spectrum

MAX_ADDRESSES = 2**31 - 1  # addresses and counts are int32 in either precision
_DIGIT_BITS = 5  # larger values are written in several digits, which bounds the scratch array
_UNROLLED = 8  # passes of labelling; more would only take longer to compile


class _Indexing(TypedDict):
    mode: str
    wrap_negative_indices: bool


_SURE = _Indexing(mode="promise_in_bounds", wrap_negative_indices=False)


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


@jax.tree_util.register_static
@dataclass(frozen=True)
class Widths:
    """How much a kernel takes at once. This changes no result, and the defaults suit a CPU."""

    candidates: int = 1
    """Columns that are tried side by side."""
    counts: int = BLOCK
    """Entries of a histogram of counts that are read together."""
    columns: int = 0
    """At least the columns that rows are labelled by, which fixes the length of that loop; 0 to leave it open."""


NARROW = Widths()


def table_of(codes: ArrayLike, n_values: int, weights: ArrayLike | None = None, sample_size: int = 0) -> Table:
    """The table of `(rows, columns)` integers below `n_values`. `weights` need a `sample_size` that holds them."""
    if sample_size >= MAX_ADDRESSES - BLOCK:
        raise ValueError(f"a table counts its observations in 32 bits, which cannot hold {sample_size:,}")
    codes = jnp.asarray(unwrapped(codes)).T
    n_digits = max(1, -(-(n_values - 1).bit_length() // _DIGIT_BITS))
    radix = 2**_DIGIT_BITS
    digits = jnp.stack([((codes >> _DIGIT_BITS * i) & radix - 1).astype(jnp.uint8) for i in range(n_digits)], axis=1)
    weights = jnp.ones(codes.shape[1], jnp.int32) if weights is None else jnp.asarray(unwrapped(weights), jnp.int32)
    return Table(digits, weights, base=min(n_values, radix), sample_size=sample_size or codes.shape[1])


def lane_size(table: Table) -> int:
    """The entries of the scratch array that one candidate column takes."""
    return len(table.weights) * table.base


def new_scratch(table: Table, widths: Widths) -> jax.Array:
    """Working space, whose content never matters."""
    size = widths.candidates * lane_size(table)
    if size > MAX_ADDRESSES:
        raise ValueError(f"{len(table.weights):,} rows need {size:,} addresses, which do not fit in 32 bits")
    return jnp.zeros(size, jnp.int32)


def _read(scratch: jax.Array, address: jax.Array) -> jax.Array:
    # Fused into the next write, this would make XLA copy the whole array to keep the two in order.
    return lax.optimization_barrier(scratch.at[address].get(**_SURE))


def _labels_of(scratch: jax.Array, address: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The scratch array, and for each row the number of one of the rows that share its address."""
    rows = lax.broadcasted_iota(jnp.int32, address.shape, address.ndim - 1)
    scratch = scratch.at[address].set(rows, **_SURE)
    return scratch, _read(scratch, address)


def split(table: Table, scratch: jax.Array, labels: jax.Array, digits: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The scratch array, and the `labels` split further by a few columns' `(columns, digits, rows)`."""
    for place in range(digits.shape[1]):
        address = labels
        for digit in digits[:, place]:
            address = address * table.base + digit
        scratch, labels = _labels_of(scratch, address)
    return scratch, labels


def split_by(
    table: Table, scratch: jax.Array, columns: jax.Array, n: jax.Array, widths: Widths
) -> tuple[jax.Array, jax.Array]:
    """The scratch array, and a label for each row that is equal where rows agree on the first `n` `columns`."""
    # The room of many candidates holds the addresses of several columns together.
    together = 1
    while max(table.base, 2) ** together <= widths.candidates:
        together += 1

    def add(number: jax.Array, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        # Past the n-th column the last is taken again, which splits nothing.
        places = jnp.minimum(number * together + jnp.arange(together), n - 1)
        return split(table, *state, table.digits[columns[places]])

    start = scratch, jnp.zeros_like(table.weights)
    if widths.columns:
        scratch, labels = lax.fori_loop(0, -(-widths.columns // together), add, start, unroll=_UNROLLED)
    else:
        scratch, labels = lax.fori_loop(0, largest_in_batch(-(-n // together)), add, start)
    return scratch, jnp.where(n > 0, labels, 0)


def extended_spectra(
    table: Table, scratch: jax.Array, labels: jax.Array, columns: jax.Array, widths: Widths
) -> tuple[jax.Array, Spectrum]:
    """The scratch array, and for each of the `columns` the spectrum once it has split the `labels` further."""
    lane = jnp.arange(len(columns), dtype=jnp.int32)[:, None] * lane_size(table)
    *leading, last = jnp.unstack(table.digits[columns], axis=1)
    for digit in leading:
        scratch, labels = _labels_of(scratch, lane + labels * table.base + digit)
    address = lane + labels * table.base + last
    scratch = scratch.at[address].set(0, **_SURE).at[address].add(table.weights, **_SURE)

    def spectrum_of(counts: jax.Array) -> Spectrum:
        mass = jnp.zeros(histogram_size(table.sample_size, widths.counts), jnp.int32)
        mass = mass.at[counts].add(table.weights, **_SURE)
        return spectrum_of_masses(mass, counts.max(), max_classes(table.sample_size), widths.counts)

    counts = _read(scratch, address)
    if len(columns) == 1:  # `vmap` would turn the slices of the histogram into gathers
        return scratch, Spectrum(*(field[None] for field in spectrum_of(counts[0])))
    return scratch, jax.vmap(spectrum_of)(counts)


def subset_spectrum(table: Table, subset: ArrayLike, widths: Widths = NARROW) -> Spectrum:
    """The spectrum of the rows on the columns that the boolean `subset` marks. With none, all rows are one state."""
    subset = jnp.asarray(subset, bool)
    columns = jnp.flatnonzero(subset, size=len(subset))
    n = jnp.sum(subset)
    scratch, labels = split_by(table, new_scratch(table, widths), columns, n - 1, widths)
    _, spectra = extended_spectra(table, scratch, labels, columns[jnp.maximum(n - 1, 0), None], widths)
    first = jnp.arange(spectra.frequency.shape[1]) == 0
    whole = first * jnp.sum(table.weights, dtype=jnp.int32), first.astype(jnp.int32)
    return Spectrum(*(jnp.where(n > 0, x[0], y) for x, y in zip(spectra, whole, strict=True)))
