"""From rows to a padded spectrum, without sorting."""

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import max_classes, spectrum_of_small_counts, void_unless
from jaxrel.kernels.numerics.control import unwrapped
from jaxrel.records.spectrum import Spectrum


def _scramble(x: jax.Array) -> jax.Array:
    """MurmurHash3's 32-bit finaliser."""
    x = (x ^ (x >> 16)) * jnp.uint32(0x85EBCA6B)
    x = (x ^ (x >> 13)) * jnp.uint32(0xC2B2AE35)
    return x ^ (x >> 16)


def _as_words(rows: jax.Array) -> jax.Array:
    """Rows of uint32 that are equal exactly where the given rows are."""
    if jnp.issubdtype(rows.dtype, jnp.floating):
        rows = jnp.where(rows == 0, 0, rows).astype(jnp.promote_types(rows.dtype, jnp.float32))  # -0.0 equals 0.0
    words = lax.bitcast_convert_type(rows, jnp.uint32) if rows.dtype.itemsize >= 4 else rows.astype(jnp.uint32)
    return words.reshape(len(rows), -1)


def first_equal_row(rows: jax.Array, present: jax.Array) -> jax.Array:
    """For each present row, the index of the first row that equals it.

    A hash only proposes that row, and a full comparison decides. Rows that lose a collision try again,
    and every round settles at least one state.
    """
    words = _as_words(rows)
    n_rows, width = words.shape
    index = jnp.arange(n_rows, dtype=jnp.int32)
    n_slots = 1 << (2 * n_rows).bit_length()
    hashed = jnp.sum(_scramble(words + _scramble(jnp.arange(1, width + 1, dtype=jnp.uint32))), 1, dtype=jnp.uint32)

    def settle(state: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        waiting, first, salt = state
        slot = (_scramble(hashed + salt) & (n_slots - 1)).astype(jnp.int32)
        proposed = jnp.full(n_slots, n_rows - 1, jnp.int32).at[slot].min(jnp.where(waiting, index, n_rows - 1))[slot]
        settled = waiting & jnp.all(words == words[proposed], axis=1)
        return waiting & ~settled, jnp.where(settled, proposed, first), salt + 1

    return lax.while_loop(lambda state: state[0].any(), settle, (present, index, jnp.uint32(0)))[1]


def spectrum_of_labels(labels: jax.Array, present: jax.Array, n_labels: int, most: int | None = None) -> Spectrum:
    """The spectrum of the `present` labels, which lie in `range(n_labels)` and occur at `most` so often."""
    counts = jnp.zeros(n_labels, jnp.int32).at[labels].add(present.astype(jnp.int32))
    return spectrum_of_small_counts(counts, most or len(labels), min(n_labels, max_classes(len(labels))))


def spectrum_of_rows(rows: ArrayLike, mask: ArrayLike | None = None) -> Spectrum:
    """The spectrum of a sample in which each entry along the first axis is one observation.

    Exact at any row width, and padded to `max_classes(len(rows))`. Rows where `mask` is false are left out.
    If a row that counts holds a NaN, the result is not `valid`.
    """
    rows = lax.stop_gradient(jnp.asarray(unwrapped(rows)))
    if rows.ndim == 0 or rows.size == 0:
        raise ValueError(f"rows must hold at least one observation, not shape {rows.shape}")
    n_rows = len(rows)
    rows = rows.reshape(n_rows, -1)
    present = jnp.ones(n_rows, bool) if mask is None else jnp.asarray(mask, bool)
    if present.shape != (n_rows,):
        raise ValueError(f"mask must have one entry per row, shape ({n_rows},), not {present.shape}")
    spectrum = spectrum_of_labels(first_equal_row(rows, present), present, n_rows)
    return void_unless(~jnp.any(present & jnp.isnan(rows).any(axis=1)), spectrum)
