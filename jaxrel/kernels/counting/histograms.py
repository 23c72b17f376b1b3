"""A spectrum from a long histogram of counts, at a cost that follows its largest count."""

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.numerics.scans import running
from jaxrel.records.spectrum import Spectrum

BLOCK = 256


def histogram_size(sample_size: int, block: int = BLOCK) -> int:
    """How many entries `spectrum_of_masses` needs for counts from 0 to `sample_size`."""
    return block * (sample_size // block + 1)


def spectrum_of_masses(mass: jax.Array, largest: jax.Array, n_classes: int, block: int = BLOCK) -> Spectrum:
    """The spectrum in which `mass[k]` observations belong to states seen k times, and none is seen over `largest`.

    The histogram is read `block` entries at a time.
    """

    def add(number: jax.Array, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        frequency, n_filled = state
        seen = (lax.dynamic_slice(mass, (number * block,), (block,)) > 0).astype(jnp.int32)
        # Doubling is quicker on a short block, but passes over a long one too often.
        rank = n_filled + (running(jnp.add, seen) if block <= BLOCK else lax.cumsum(seen))
        counts = number * block + jnp.arange(block, dtype=jnp.int32)
        return frequency.at[jnp.where(seen, rank - 1, n_classes)].set(counts, mode="drop"), rank[-1]

    first = jnp.int32(0)
    empty = jnp.zeros(n_classes, jnp.int32), first
    if block == len(mass):
        frequency, _ = add(first, empty)
    else:
        frequency, _ = lax.fori_loop(first, largest.astype(jnp.int32) // block + 1, add, empty)
    return Spectrum(frequency, mass[frequency] // jnp.maximum(frequency, 1))
