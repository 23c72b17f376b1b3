"""Moves between spectra of one size, which are in ascending order with their padding last.

A move has four rows. What concerns only those is written out row by row, with no reduction and no concatenation,
because each of these would be a launch of its own on a GPU.
"""

from functools import reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.informative.frontier import class_term
from jaxrel.records.spectrum import Spectrum

_ROWS = range(4)


def _sum_of_rows(x: jax.Array) -> jax.Array:
    return reduce(jnp.add, [x[row] for row in _ROWS])


def _rows(*values: ArrayLike) -> jax.Array:
    row = jnp.arange(len(values))
    return reduce(jnp.add, [jnp.where(row == index, value, 0) for index, value in enumerate(values)]).astype(jnp.int32)


class Move(NamedTuple):
    """Counts, and the change in the number of states of each. Count 0 stands for no state."""

    frequency: jax.Array
    change: jax.Array

    def only_if(self, condition: jax.Array) -> "Move":
        """This move, or one that does nothing."""
        return Move(self.frequency * condition, self.change * condition)


class Edit(NamedTuple):
    """What a move does to each of the counts that it names. A row that is not needed has no states before or after."""

    frequency: jax.Array
    place: jax.Array
    """The number of classes below the count, after the move."""
    before: jax.Array
    after: jax.Array
    """The number of states with the count."""

    @property
    def opened(self) -> jax.Array:
        """1 for a class that is new, and -1 for one that is emptied."""
        return jnp.sign(self.after) - jnp.sign(self.before)

    @property
    def n_new_classes(self) -> jax.Array:
        """The change in the number of classes."""
        return _sum_of_rows(self.opened)

    @property
    def changes_anything(self) -> jax.Array:
        """False for a move that only swaps two states."""
        return _sum_of_rows(jnp.abs(self.after - self.before)) > 0


def passing(source: ArrayLike, target: ArrayLike, n: jax.Array) -> Move:
    """The move that passes `n` observations from a state of count `source` to one of count `target`."""
    return Move(_rows(source, target, source - n, target + n), _rows(-1, -1, 1, 1))


def from_singletons(count: jax.Array, n_states: jax.Array) -> Move:
    """The move that builds `n_states` states of this count from singletons, or dissolves them if that is negative."""
    return Move(_rows(count, 1, 0, 0), _rows(n_states, -n_states * count, 0, 0))


def edit_of(spectrum: Spectrum, move: Move) -> Edit:
    """Look up the classes that a move touches."""
    frequency, multiplicity = (field.astype(jnp.int32) for field in spectrum)
    count, change = lax.optimization_barrier(move)
    held = jnp.sum(jnp.where(frequency == count[:, None], multiplicity, 0), axis=1, dtype=jnp.int32)
    rank = jnp.sum((multiplicity > 0) & (frequency < count[:, None]), axis=1, dtype=jnp.int32)
    # A count that is named twice is dealt with in its first row.
    is_repeat = reduce(jnp.logical_or, [(count == count[row]) & (jnp.arange(len(count)) > row) for row in _ROWS])
    net_change = sum(jnp.where(count == count[row], change[row], 0) for row in _ROWS)
    is_needed = (count > 0) & ~is_repeat
    edit = Edit(count, rank, jnp.where(is_needed, held, 0), jnp.where(is_needed, held + net_change, 0))
    place = rank + sum(jnp.where(count[row] < count, edit.opened[row], 0) for row in _ROWS)
    return edit._replace(place=place)


def edited(spectrum: Spectrum, edit: Edit) -> Spectrum:
    """The spectrum after a move. It needs a free slot for each class that the move adds."""
    edit = lax.optimization_barrier(edit)  # or a CPU works it out again for every slot
    slot = jnp.arange(len(spectrum.frequency), dtype=jnp.int32)
    old_slot = slot - sum(jnp.where(slot >= edit.place[row], edit.opened[row], 0) for row in _ROWS)

    def moved(field: jax.Array, values: jax.Array) -> jax.Array:
        field = field.at[old_slot].get(mode="fill", fill_value=0, wrap_negative_indices=False)
        for row in _ROWS:
            is_here = (slot == edit.place[row]) & (edit.after[row] > 0)
            field = jnp.where(is_here, values[row].astype(field.dtype), field)
        return field

    return Spectrum(moved(spectrum.frequency, edit.frequency), moved(spectrum.multiplicity, edit.after))


def frequency_gain(edit: Edit, sample_size: ArrayLike, mu: ArrayLike) -> jax.Array:
    """What a move adds to H[K] + mu H[s], which is a sum over the classes."""
    before, after = (class_term(edit.frequency, states, sample_size, mu) for states in (edit.before, edit.after))
    return _sum_of_rows(lax.optimization_barrier(after - before))
