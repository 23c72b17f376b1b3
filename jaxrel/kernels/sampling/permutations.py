"""Random pairings of two variables, for a permutation test."""

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.counting.rows import spectrum_of_labels, spectrum_of_rows
from jaxrel.kernels.sampling.bits import key_words, random_bits, scale
from jaxrel.records.spectrum import Spectrum


def _fisher_yates(key: jax.Array, values: jax.Array, length: jax.Array) -> jax.Array:
    index, words = jnp.arange(len(values), dtype=jnp.uint32), key_words(key)
    high, low = (random_bits(words, jnp.uint32(stream), index) for stream in (0, 1))
    fraction = high * (index + 1)
    partner = scale(high, index + 1) + (fraction + scale(low, index + 1) < fraction)  # from 64 random bits

    def insert(i: jax.Array, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        # Reading one step ahead, after the writes, lets XLA update the array in place.
        shuffled, displaced = state
        shuffled = lax.dynamic_update_index_in_dim(shuffled, displaced, i, 0)
        shuffled = lax.dynamic_update_index_in_dim(shuffled, values[i], partner[i], 0)
        return shuffled, shuffled[partner[i + 1]]

    return lax.fori_loop(jnp.uint32(0), length.astype(jnp.uint32), insert, (values, values[0]))[0]


def _by_sorting(key: jax.Array, values: jax.Array, length: jax.Array) -> jax.Array:
    padding = jnp.arange(len(values)) >= length
    return lax.sort((padding, *jax.random.bits(key, (2, len(values)), jnp.uint32), values), num_keys=3)[-1]


def shuffle(key: jax.Array, values: jax.Array, length: jax.Array) -> jax.Array:
    """`values` with the first `length` in random order. A CPU swaps them in turn, far quicker than it sorts."""
    return lax.platform_dependent(key, values, length, cpu=_fisher_yates, default=_by_sorting)


def circular_shift(key: jax.Array, values: jax.Array, length: jax.Array) -> jax.Array:
    """`values` with the first `length` turned as a ring by a random amount, which keeps their serial dependence."""
    position = jnp.arange(len(values), dtype=jnp.int32)
    source = position + jax.random.randint(key, (), 0, length, jnp.int32)
    return values[jnp.where(position < length, jnp.where(source < length, source, source - length), position)]


def spectrum_of_pairs(x: jax.Array, y: jax.Array, length: jax.Array, n_cells: int | None) -> Spectrum:
    """The spectrum of the first `length` pairs (x, y).

    With `n_cells`, x + y must tell the pairs apart and lie below it, and a table counts them.
    """
    present = jnp.arange(len(x)) < length
    return (
        spectrum_of_rows(jnp.stack([x, y], 1), present)
        if n_cells is None
        else spectrum_of_labels(x + y, present, n_cells)
    )
