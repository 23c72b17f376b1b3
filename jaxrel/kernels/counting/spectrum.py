"""From counts to a padded spectrum, and the spectrum's two entropies."""

import math

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.control import redo_unless, unwrapped
from jaxrel.kernels.numerics.scans import running_count
from jaxrel.kernels.numerics.special import as_float, log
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


def states_seen(spectrum: Spectrum, times: ArrayLike) -> jax.Array:
    """The number of states seen exactly `times` times, as a float."""
    frequency, multiplicity = as_floats(spectrum)
    return jnp.sum(multiplicity * (frequency == times))


def entropy_sum(mass: jax.Array, probability: jax.Array) -> jax.Array:
    """-sum(mass * log(probability)), where terms of no mass count for nothing."""
    # Mask before the log: masking its output would still give NaN gradients.
    total = -jnp.sum(jax.lax.optimization_barrier(mass * log(jnp.where(mass > 0, probability, 1))))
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
    slot = running_count(seen & (frequency != jnp.pad(frequency[:-1], (1, 0)))) - 1
    target = jnp.where(seen, slot, n_classes)
    packed = Spectrum(
        jnp.zeros(n_classes, frequency.dtype).at[target].set(frequency, mode="drop"),
        jnp.zeros(n_classes, multiplicity.dtype).at[target].add(multiplicity, mode="drop"),
    )
    return void_unless(slot[-1] < n_classes, packed), slot


def without_rare(spectrum: Spectrum, least_count: ArrayLike) -> Spectrum:
    """An ordered spectrum without the states seen under `least_count` times. The commonest always stay."""
    frequency, multiplicity = spectrum
    is_rare = (multiplicity > 0) & (frequency < jnp.minimum(least_count, jnp.max(frequency)))
    source = jnp.arange(len(frequency)) + jnp.sum(is_rare)
    return Spectrum(*(field.at[source].get(mode="fill", fill_value=0) for field in spectrum))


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


def spectrum_of_small_counts(counts: jax.Array, largest: int, n_classes: int) -> Spectrum:
    """`spectrum_of_counts` of integers from 0 to `largest`, by a histogram in place of a sort."""
    multiplicity = jnp.zeros(largest + 1, int).at[counts].add(1)
    return pack_classes(jnp.arange(largest + 1), multiplicity, n_classes)[0]
