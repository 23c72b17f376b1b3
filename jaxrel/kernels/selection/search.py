"""The search for the most relevant subset of columns, by single swaps."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import max_classes, relevance
from jaxrel.kernels.selection.subsets import Table, extended_spectrum, new_scratch, split, split_by
from jaxrel.records.spectrum import Spectrum

Objective = Callable[[Spectrum], jax.Array]
_AT_ONCE = 16  # spectra that the objective scores together
_SATURATED = 0.9  # states per observation; beyond it, relevance is too flat to guide a swap


class SubsetSearch(NamedTuple):
    """One run."""

    order: jax.Array
    """The columns, with the chosen ones first."""
    value: jax.Array
    """The objective."""
    n_steps: jax.Array
    size: jax.Array
    """How many columns are chosen so far."""
    n_settled: jax.Array
    """How many places of the subset in a row have been found to hold their best column."""


def _scores(
    table: Table, scratch: jax.Array, labels: jax.Array, order: jax.Array, span: tuple, objective: Objective
) -> tuple[jax.Array, jax.Array]:
    """The objective with each of `order[first:stop]` added to the `labels`, at the same places; -inf elsewhere."""
    first, stop = span
    empty = jnp.zeros((_AT_ONCE, max_classes(table.sample_size)), jnp.int32)

    def score_group(group: jax.Array, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        start = first + group * _AT_ONCE

        def add(i: jax.Array, state: tuple[jax.Array, Spectrum]) -> tuple[jax.Array, Spectrum]:
            scratch, one = extended_spectrum(table, state[0], labels, order[start + i])
            return scratch, jax.tree.map(lambda x, row: lax.dynamic_update_index_in_dim(x, row, i, 0), state[1], one)

        size = jnp.minimum(_AT_ONCE, stop - start)
        scratch, spectra = lax.fori_loop(0, size, add, (state[0], Spectrum(empty, empty)))
        return scratch, lax.dynamic_update_slice(state[1], jax.vmap(objective)(spectra).astype(float), (start,))

    start = scratch, jnp.zeros(len(order) + _AT_ONCE)
    scratch, scores = lax.fori_loop(0, -((first - stop) // _AT_ONCE), score_group, start)
    place = jnp.arange(len(order))
    return scratch, jnp.where((first <= place) & (place < stop), scores[: len(order)], -jnp.inf)


def _swapped(order: jax.Array, one: jax.Array, other: jax.Array) -> jax.Array:
    return order.at[one].set(order[other]).at[other].set(order[one])


def _unsaturated(table: Table, order: jax.Array, n: jax.Array) -> tuple[jax.Array, jax.Array]:
    """A scratch array, and how many of the first `n` columns can be taken before nearly all rows differ."""

    def add(state: Any) -> Any:
        scratch, labels, size, _ = state
        scratch, labels = split(table, scratch, labels, table.digits[order[size]])
        n_states = jnp.sum(jnp.zeros_like(labels).at[labels].max(table.weights) > 0)
        fits = n_states <= _SATURATED * jnp.sum(table.weights)
        return scratch, labels, size + fits, fits

    start = new_scratch(table), jnp.zeros_like(table.weights), jnp.zeros((), int), jnp.array(True)
    return lax.while_loop(lambda state: state[3] & (state[2] < n), add, start)[::2]


def search_subset(
    table: Table, order: ArrayLike, n: ArrayLike, objective: Objective = relevance, n_columns: ArrayLike | None = None
) -> SubsetSearch:
    """Climb from the first `n` columns of the permutation `order` to a subset that no single swap improves.

    The places of the subset take turns: all columns outside are scored in that place, and the best moves in. If nearly
    all rows differ on the start, it is cut short and refilled with the best columns. Entries of `order` from
    `n_columns` on are padding.
    """
    order, n = jnp.asarray(order), jnp.asarray(n, int)
    stop = jnp.asarray(len(order) if n_columns is None else n_columns, int)

    def step(carry: tuple[jax.Array, SubsetSearch]) -> tuple[jax.Array, SubsetSearch]:
        scratch, run = carry
        free = jnp.minimum(run.size, n - 1)
        place = jnp.where(run.size < n, free, run.n_steps % n)
        order = _swapped(run.order, place, free)
        scratch, labels = split_by(table, scratch, order, free)
        scratch, scores = _scores(table, scratch, labels, order, (free, stop), objective)
        gains = scores.max() > scores[free] + 256 * jnp.finfo(scores.dtype).eps
        best = jnp.where(gains, scores.argmax(), free)
        order = _swapped(_swapped(order, best, free), place, free)
        n_settled = jnp.where(run.size < n, 0, jnp.where(gains, 1, run.n_settled + 1))
        return scratch, SubsetSearch(order, scores[best], run.n_steps + 1, free + 1, n_settled)

    scratch, size = _unsaturated(table, order, n)
    start = SubsetSearch(order, jnp.zeros(()), jnp.zeros((), int), size, jnp.zeros((), int))
    return lax.while_loop(lambda carry: carry[1].n_settled < n, step, (scratch, start))[1]
