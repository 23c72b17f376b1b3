"""How alike aligned sequences are, compared 32 columns at a time."""

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike


def bit_planes(codes: ArrayLike, n_bits: int) -> jax.Array:
    """Small integers `(sequences, columns)` as `(words, n_bits, sequences)`: a word holds one bit of 32 columns."""
    codes = jnp.asarray(codes).T
    codes = jnp.pad(codes, ((0, -len(codes) % 32), (0, 0))).reshape(-1, 1, 32, codes.shape[1]).astype(jnp.uint32)
    bits = (codes >> jnp.arange(n_bits, dtype=jnp.uint32)[:, None, None]) & 1
    return jnp.sum(bits << jnp.arange(32, dtype=jnp.uint32)[:, None], axis=2, dtype=jnp.uint32)


def differences(one: jax.Array, planes: jax.Array) -> tuple[jax.Array, jax.Array]:
    """In how many columns `one` differs from each sequence of `planes`, and in how many either has a code above 0."""

    def add(word: jax.Array, totals: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        unequal = filled = jnp.uint32(0)
        for own, others in zip(one[word], planes[word], strict=True):
            unequal = unequal | (own ^ others)
            filled = filled | own | others
        return totals[0] + lax.population_count(unequal), totals[1] + lax.population_count(filled)

    zeros = jnp.zeros(planes.shape[-1], jnp.uint32)
    return lax.fori_loop(0, len(planes), add, (zeros, zeros), unroll=min(len(planes), 4))


def survivors(alike: jax.Array) -> jax.Array:
    """Which items stay, going down a list, when each that stays removes the later ones that are `alike`.

    An item's fate is settled one round after those of the earlier ones like it, so most lists take a few rounds.
    """
    removes = jnp.triu(alike, 1)

    def revise(guesses: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        _, stays = guesses
        return stays, ~jnp.any(removes & stays[:, None], axis=0)

    everyone = jnp.ones(len(alike), bool)
    return lax.while_loop(lambda guesses: jnp.any(guesses[0] != guesses[1]), revise, (~everyone, everyone))[1]
