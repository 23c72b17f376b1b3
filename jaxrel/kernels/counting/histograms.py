"""A spectrum from a long histogram of counts, at a cost that follows its largest count."""

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.numerics.scans import running
from jaxrel.records.spectrum import Spectrum

BLOCK = 256


def histogram_size(sample_size: int) -> int:
    """How many entries `spectrum_of_masses` needs for counts from 0 to `sample_size`."""
    return BLOCK * (sample_size // BLOCK + 1)


def spectrum_of_masses(mass: jax.Array, largest: jax.Array, n_classes: int) -> Spectrum:
    """The spectrum in which `mass[k]` observations belong to states seen k times, and none is seen over `largest`."""

    def add(block: jax.Array, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        frequency, n_filled = state
        seen = lax.dynamic_slice(mass, (block * BLOCK,), (BLOCK,)) > 0
        rank = n_filled + running(jnp.add, seen.astype(jnp.int32))
        counts = block * BLOCK + jnp.arange(BLOCK, dtype=jnp.int32)
        return frequency.at[jnp.where(seen, rank - 1, n_classes)].set(counts, mode="drop"), rank[-1]

    start = jnp.zeros(n_classes, jnp.int32), jnp.int32(0)
    frequency, _ = lax.fori_loop(jnp.int32(0), largest.astype(jnp.int32) // BLOCK + 1, add, start)
    return Spectrum(frequency, mass[frequency] // jnp.maximum(frequency, 1))
