"""The search for the most relevant subset of columns, by single swaps."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import max_classes, relevance
from jaxrel.kernels.selection.loops import in_blocks, largest_in_batch
from jaxrel.kernels.selection.subsets import NARROW, Table, Widths, extended_spectra, new_scratch, split, split_by
from jaxrel.records.spectrum import Spectrum

Objective = Callable[[Spectrum], jax.Array]
_FEWEST_SCORED = 16  # spectra that the objective takes together, so that it vectorises
_ROUNDING = 256  # in units of the last place; a smaller gain is none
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
    table: Table,
    scratch: jax.Array,
    labels: jax.Array,
    order: jax.Array,
    *,
    span: tuple[jax.Array, jax.Array],
    objective: Objective,
    widths: Widths,
) -> tuple[jax.Array, jax.Array]:
    """The objective with each of `order[first:stop]` added to the `labels`, at the same places. The rest is junk."""
    _, stop = span
    lanes = widths.candidates
    group = lanes * -(-min(_FEWEST_SCORED, len(order)) // lanes)
    empty = jnp.zeros((group, max_classes(table.sample_size)), jnp.int32)

    def score_group(start: jax.Array, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        def add(offset: jax.Array, state: tuple[jax.Array, Spectrum]) -> tuple[jax.Array, Spectrum]:
            scratch, spectra = state
            columns = order.at[start + offset + jnp.arange(lanes)].get(mode="clip")
            scratch, more = extended_spectra(table, scratch, labels, columns, widths)
            return scratch, jax.tree.map(lambda x, y: lax.dynamic_update_slice_in_dim(x, y, offset, 0), spectra, more)

        scratch, scores = state
        needed = 0, jnp.minimum(group, stop - start)
        scratch, spectra = in_blocks(add, (scratch, Spectrum(empty, empty)), needed, width=lanes, most=group)
        return scratch, lax.dynamic_update_slice(scores, jax.vmap(objective)(spectra).astype(float), (start,))

    unscored = scratch, jnp.zeros(len(order) + group)
    scratch, scores = in_blocks(score_group, unscored, span, width=group, most=len(order))
    return scratch, scores[: len(order)]


def _swapped(order: jax.Array, one: jax.Array, other: jax.Array) -> jax.Array:
    place = jnp.arange(len(order))
    return order[jnp.where(place == one, other, jnp.where(place == other, one, place))]


class _Start(NamedTuple):
    scratch: jax.Array
    labels: jax.Array
    size: jax.Array
    grows: jax.Array


def _unsaturated(table: Table, scratch: jax.Array, order: jax.Array, n: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The scratch array, and how many of the first `n` columns can be taken before nearly all rows differ."""

    def add(start: _Start) -> _Start:
        scratch, labels = split(table, start.scratch, start.labels, table.digits[order[start.size], None])
        n_states = jnp.sum(jnp.zeros_like(labels).at[labels].max(table.weights) > 0)
        fits = start.grows & (n_states <= _SATURATED * jnp.sum(table.weights))
        size = start.size + fits
        return _Start(scratch, labels, size, grows=fits & (size < n))

    start = _Start(scratch, labels=jnp.zeros_like(table.weights), size=jnp.zeros((), int), grows=n > 0)
    start = lax.while_loop(lambda start: largest_in_batch(start.grows), add, start)
    return start.scratch, start.size


class _Carry(NamedTuple):
    run: SubsetSearch
    scratch: jax.Array
    null_scratch: jax.Array | None


def search_subset(
    table: Table,
    order: ArrayLike,
    n: ArrayLike,
    objective: Objective = relevance,
    n_columns: ArrayLike | None = None,
    widths: Widths = NARROW,
    shuffled: Table | None = None,
) -> SubsetSearch:
    """Climb from the first `n` columns of the permutation `order` to a subset that no single swap improves.

    The search takes one chosen column at a time, tries every other column in its place, and keeps the best. If nearly
    all rows differ on the start, it is cut short and refilled with the best columns. Entries of `order` from
    `n_columns` on are padding. Returns the run as it ended: its subset is `order[:n]`.

    `shuffled` is a stack of tables, with one more leading axis. The mean objective of the same columns on those is
    then subtracted.
    """
    order = jnp.asarray(order)
    n = jnp.asarray(n, int)
    stop = jnp.asarray(len(order) if n_columns is None else n_columns, int)
    places = jnp.arange(len(order))

    def candidates(table: Table, scratch: jax.Array, order: jax.Array, free: jax.Array) -> tuple[jax.Array, jax.Array]:
        scratch, labels = split_by(table, scratch, order, free, widths)
        return _scores(table, scratch, labels, order, span=(free, stop), objective=objective, widths=widths)

    def step(carry: _Carry) -> _Carry:
        run, scratch, null_scratch = carry
        free = jnp.minimum(run.size, n - 1)
        place = jnp.where(run.size < n, free, run.n_steps % n)
        order = _swapped(run.order, place, free)
        scratch, scores = candidates(table, scratch, order, free)
        if shuffled is not None and null_scratch is not None:
            null_scratch, null_scores = jax.vmap(candidates, (0, 0, None, None))(shuffled, null_scratch, order, free)
            scores -= null_scores.mean(axis=0)
        scores = jnp.where((free <= places) & (places < stop), scores, -jnp.inf)
        rounding = _ROUNDING * jnp.finfo(scores.dtype).eps
        gains = scores.max() > scores[free] + rounding
        # The first of the tied columns wins, so that the order in which a device sums decides nothing.
        best = jnp.where(gains, jnp.argmax(scores >= scores.max() - rounding / 2), free)
        order = _swapped(_swapped(order, best, free), place, free)
        n_settled = jnp.where(run.size < n, 0, jnp.where(gains, 1, run.n_settled + 1))
        moved = SubsetSearch(order, value=scores[best], n_steps=run.n_steps + 1, size=free + 1, n_settled=n_settled)
        run = jax.tree.map(lambda new, old: jnp.where(run.n_settled < n, new, old), moved, run)
        return _Carry(run, scratch, null_scratch)

    scratch, size = _unsaturated(table, new_scratch(table, widths), order, n)
    start = SubsetSearch(order, jnp.zeros(()), n_steps=jnp.zeros((), int), size=size, n_settled=jnp.zeros((), int))
    null_scratch = None if shuffled is None else jax.vmap(new_scratch, (0, None))(shuffled, widths)
    carry = _Carry(start, scratch, null_scratch)
    return lax.while_loop(lambda carry: largest_in_batch(carry.run.n_settled < n), step, carry).run
