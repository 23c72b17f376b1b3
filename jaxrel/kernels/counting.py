"""From rows or counts to a padded spectrum, and the spectrum's two entropies."""

import math

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.control import redo_unless, unwrapped
from jaxrel.kernels.special import as_float
from jaxrel.records.spectrum import Spectrum


def max_classes(sample_size: int) -> int:
    """The most distinct counts that M observations can have: 1 + 2 + ... + F <= M."""
    return (math.isqrt(8 * sample_size + 1) - 1) // 2


def as_floats(spectrum: Spectrum) -> tuple[jax.Array, jax.Array]:
    """Frequency and multiplicity as floats, whose products cannot wrap. Padding becomes (1, 0), safe in a logarithm."""
    frequency, multiplicity = map(as_float, spectrum)
    wrapped = jnp.any((frequency < 0) & (multiplicity > 0))  # as a count past 2^31 may be; it empties the spectrum
    seen = (multiplicity > 0) & (frequency > 0) & ~wrapped
    return jnp.where(seen, frequency, 1), jnp.where(seen, multiplicity, 0)


def states_seen(spectrum: Spectrum, times: int) -> jax.Array:
    """The number of states seen exactly `times` times, as a float."""
    frequency, multiplicity = as_floats(spectrum)
    return jnp.sum(multiplicity * (frequency == times))


def entropy_sum(mass: jax.Array, probability: jax.Array) -> jax.Array:
    """-sum(mass * log(probability)), where terms of no mass count for nothing."""
    # Mask before the log: masking its output would still give NaN gradients.
    total = -jnp.sum(mass * jnp.log(jnp.where(mass > 0, probability, 1)))
    return jnp.where(total == 0, total - total, total)  # -0.0 becomes 0.0


def resolution(spectrum: Spectrum) -> jax.Array:
    """Entropy of the observed states, H[s], in nats (Haimovici & Marsili 2015, eq. 2)."""
    frequency, multiplicity = as_floats(spectrum)
    sample_size = jnp.sum(frequency * multiplicity)
    return entropy_sum(frequency * multiplicity / sample_size, frequency / sample_size)


def relevance(spectrum: Spectrum) -> jax.Array:
    """Entropy of the observed frequencies, H[K], in nats (eq. 1). No frequency may be listed twice."""
    frequency, multiplicity = as_floats(spectrum)
    mass = frequency * multiplicity / jnp.sum(frequency * multiplicity)
    return entropy_sum(mass, mass)


def void_unless(sound: jax.Array, spectrum: Spectrum) -> Spectrum:
    """`spectrum` if `sound`, and otherwise an empty one, which is not `valid` and has NaN statistics."""
    return Spectrum(*(jnp.where(sound, field, 0) for field in spectrum))


def pack_classes(frequency: jax.Array, multiplicity: jax.Array, n_classes: int) -> tuple[Spectrum, jax.Array]:
    """Gather ascending entries into `n_classes` slots, one per distinct frequency. Also gives each entry's slot.

    Entries of frequency 0 are skipped. An entry of no multiplicity must not share a frequency with another.
    """
    seen = (multiplicity > 0) & (frequency > 0)
    slot = jnp.cumsum(seen & (frequency != jnp.pad(frequency[:-1], (1, 0))), dtype=jnp.int32) - 1
    target = jnp.where(seen, slot, n_classes)
    packed = Spectrum(
        jnp.zeros(n_classes, frequency.dtype).at[target].set(frequency, mode="drop"),
        jnp.zeros(n_classes, multiplicity.dtype).at[target].add(multiplicity, mode="drop"),
    )
    return void_unless(slot[-1] < n_classes, packed), slot


def in_order(spectrum: Spectrum) -> tuple[Spectrum, jax.Array]:
    """The same sample with distinct ascending frequencies and its padding last. Also gives each entry's new slot."""
    frequency, multiplicity = map(jnp.asarray, spectrum)
    size = len(frequency)
    position = jnp.arange(size, dtype=jnp.int32)
    seen = (multiplicity > 0) & (frequency > 0)
    ordered = jnp.all(~seen[1:] | (seen[:-1] & (frequency[:-1] < frequency[1:])))

    def sort(entries: Spectrum) -> tuple[Spectrum, jax.Array]:
        order = jnp.argsort(entries.frequency)
        packed, slot = pack_classes(entries.frequency[order], entries.multiplicity[order], size)
        return packed, position.at[order].set(jnp.maximum(slot, 0))

    entries = Spectrum(jnp.where(seen, frequency, 0), jnp.where(seen, multiplicity, 0))
    return redo_unless(ordered, (entries, position), sort, entries)


def spectrum_of_counts(counts: ArrayLike, n_classes: int) -> Spectrum:
    """The spectrum of one vector of counts, padded to `n_classes`. Zeros are ignored.

    `max_classes(M)` always suffices. With too few slots, or a count that is negative, fractional or NaN,
    the result is not `valid`.
    """
    counts = jnp.asarray(unwrapped(counts))
    if counts.ndim != 1:
        raise ValueError(f"counts must be one vector, not shape {counts.shape}; use jax.vmap for a batch")
    whole = jnp.all((counts >= 0) & (counts % 1 == 0))
    spectrum, _ = pack_classes(jnp.sort(counts), jnp.ones(counts.shape, int), n_classes)
    return void_unless(whole, spectrum)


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


def _first_equal_row(words: jax.Array, present: jax.Array) -> jax.Array:
    """For each present row, the index of the first row that equals it.

    A hash only proposes that row, and a full comparison decides. Rows that lose a collision try again,
    and every round settles at least one state.
    """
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
    counts = jnp.zeros(n_rows, int).at[_first_equal_row(_as_words(rows), present)].add(present.astype(int))
    multiplicity = jnp.zeros(n_rows + 1, int).at[counts].add(1)
    spectrum, _ = pack_classes(jnp.arange(n_rows + 1), multiplicity, max_classes(n_rows))
    return void_unless(~jnp.any(present & jnp.isnan(rows).any(axis=1)), spectrum)
