"""Random pairings of two variables, for a permutation test."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting.rows import spectrum_of_labels, spectrum_of_rows
from jaxrel.kernels.numerics.scans import shifted
from jaxrel.kernels.sampling.bits import key_words, random_bits, scale
from jaxrel.records.spectrum import Spectrum


def _partners(key: jax.Array, size: int, start: jax.Array) -> jax.Array:
    """For each i, a place from `start` to i. Step i moves what is there to place i, and puts value i there."""
    index = jnp.arange(size, dtype=jnp.uint32)
    n_places = index + 1 - start
    words = key_words(key)
    high, low = (random_bits(words, jnp.uint32(stream), index) for stream in (0, 1))
    fraction = high * n_places
    return start + scale(high, n_places) + (fraction + scale(low, n_places) < fraction)  # from 64 random bits


def _steps_in_turn(partner: jax.Array, values: jax.Array, length: jax.Array) -> jax.Array:
    def insert(i: jax.Array, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        # Reading one step ahead, after the writes, lets XLA update the array in place.
        shuffled, displaced = state
        shuffled = lax.dynamic_update_index_in_dim(shuffled, displaced, i, 0)
        shuffled = lax.dynamic_update_index_in_dim(shuffled, values[i], partner[i], 0)
        return shuffled, shuffled[partner[i + 1]]

    return lax.fori_loop(jnp.uint32(0), length.astype(jnp.uint32), insert, (values, values[0]))[0]


def _steps_at_once(partner: jax.Array, values: jax.Array, length: jax.Array) -> jax.Array:
    """A place ends with the value of the last step that chose it, or else with what its own step moved there.

    That is the value of the step before it with the same partner, or else what the partner's own step moved there.
    """
    step = jnp.arange(len(values), dtype=jnp.int32)
    partner = jnp.where(step < length, partner.astype(jnp.int32), step)
    chosen, by_partner = lax.sort((partner, step), num_keys=1, is_stable=True)
    before = jnp.where(chosen == shifted(chosen, 1, -1), shifted(by_partner, 1), -1)
    before = jnp.zeros_like(step).at[by_partner].set(before, unique_indices=True)

    def jump(state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        further = state[0][state[0]]
        return further, jnp.any(further != state[0])

    origin = lax.while_loop(lambda state: state[1], jump, (jnp.where(before < 0, partner, step), jnp.array(True)))[0]
    moved_in = jnp.where(before < 0, step, before)[origin]
    last = jnp.full_like(step, -1).at[partner].max(step)
    return values[jnp.where(last < 0, moved_in, last)]


def shuffle(
    key: jax.Array, values: jax.Array, length: jax.Array, in_turn: bool = False, start: ArrayLike = 0
) -> jax.Array:
    """`values` with the first `length` in random order, by Fisher and Yates's steps.

    `in_turn` gives the same order. It is several times as quick on a CPU, and hopeless on an accelerator.
    To shuffle within runs of places, let `start` give each place the first of its run.
    """
    take_steps = _steps_in_turn if in_turn else _steps_at_once
    partners = _partners(key, len(values), jnp.asarray(start, jnp.uint32))
    return take_steps(partners, jnp.asarray(values), jnp.asarray(length))


def circular_shift(key: jax.Array, values: jax.Array, length: jax.Array) -> jax.Array:
    """`values` with the first `length` turned as a ring by a random amount, which keeps their serial dependence."""
    position = jnp.arange(len(values), dtype=jnp.int32)
    source = position + jax.random.randint(key, (), 0, length, jnp.int32)
    around = jnp.where(source < length, source, source - length)
    return jnp.asarray(values)[jnp.where(position < length, around, position)]


class Trials(NamedTuple):
    """The trials of a series, padded with empty ones. A trial may take the place of any of its `kind`."""

    start: jax.Array
    length: jax.Array
    kind: jax.Array
    of_row: jax.Array
    """Each observation's trial."""


def swap_trials(key: jax.Array, values: jax.Array, trials: Trials, turn: bool = False) -> jax.Array:
    """`values` with whole trials in random order. One that is too short for its new place starts over.

    With `turn`, each is also turned as a ring by its own random amount, and those of a kind must be equally long.
    """
    start, length, kind, of_row = map(jnp.asarray, trials)
    number = jnp.arange(len(start), dtype=jnp.int32)
    words = key_words(key)
    rank, offset = (random_bits(words, jnp.uint32(stream), number) for stream in (0, 1))
    partner = number.at[jnp.argsort(kind)].set(lax.sort((kind, rank, number), num_keys=2)[2])
    new_length = jnp.maximum(length[partner], 1)
    row = jnp.arange(len(values), dtype=jnp.int32)

    def look_up(table: jax.Array, index: jax.Array = of_row) -> jax.Array:
        return table.at[index].get(mode="clip", wrap_negative_indices=False)

    if not turn:
        return look_up(jnp.asarray(values), look_up(start[partner]) + (row - look_up(start)) % look_up(new_length))
    offset = scale(offset, new_length.astype(jnp.uint32)).astype(jnp.int32)
    # Without the barrier, each trial's offset would be drawn again for every row.
    end, step = lax.optimization_barrier((start + length - offset, start[partner] + offset - start))
    return look_up(jnp.asarray(values), row + look_up(step) - (row >= look_up(end)) * look_up(length))


def spectrum_of_pairs(x: jax.Array, y: jax.Array, length: jax.Array, n_cells: int | None, most: int) -> Spectrum:
    """The spectrum of the first `length` pairs (x, y), none of which occurs more than `most` times.

    With `n_cells`, x + y must tell the pairs apart and lie below it, and a table counts them.
    """
    present = jnp.arange(len(x)) < length
    return (
        spectrum_of_rows(jnp.stack([x, y], 1), present)
        if n_cells is None
        else spectrum_of_labels(x + y, present, n_cells, most)
    )
