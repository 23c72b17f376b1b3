"""The best partition of the frequency classes into consecutive runs: Q*, or the supported partition.

It tries charges in the programme of `recurrence.py` until no bound is above the best value reached. It looks only at
blocks up to a given width. Whether that lost anything is checked, and if it may have, the search runs again wider.

Inside the search every array has a batch of spectra on its last axis. `at_once` is how many charges a round tries, and
how many classes a step of each loop takes. More means fewer steps and more work, and the same answer.
"""

import math
from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.control import batch_last, checked_jit, redo_unless
from jaxrel.kernels.numerics.special import log1p, log_rising
from jaxrel.kernels.partitions.evidence import PartitionResult
from jaxrel.kernels.partitions.recurrence import Choice, best_values, better, block_starts, larger, pick
from jaxrel.kernels.partitions.scores import (
    Block,
    Classes,
    block_charge,
    classes_of,
    merge,
    partition_of_runs,
    search_score,
)
from jaxrel.records.spectrum import Spectrum

NARROW = 4  # the `at_once` that suits a CPU
WIDE = 8  # and an accelerator
_TABLE_ENTRIES = 2**22  # a larger table of block scores is computed piece by piece, in every round
_PIECE_LENGTHS = 32, 128  # the least and the most
_ROUNDING = 0.01  # nats by which a start must be beaten, so that rounding cannot certify too narrow a band


class Band(NamedTuple):
    """How many classes a block may hold in a search's first attempt."""

    reach: float
    """In units of the square root of the number of classes."""
    least: int
    most: int
    less: int = 0
    """Classes to take off the reach."""

    def width(self, n_slots: int, level: int) -> int:
        """The band to try at each level. Level 0 suits broad spectra; a band of `n_slots` leaves nothing out."""
        first = min(max(math.ceil(self.reach * math.sqrt(n_slots)) - self.less, self.least), self.most)
        width = first * 3**level
        return n_slots if level and 2 * width > n_slots else min(n_slots, width)


OPTIMAL_BAND = Band(reach=1.55, least=16, most=384)


class _Scores(NamedTuple):
    """Scores of the blocks that end at some consecutive classes."""

    table: jax.Array
    """`table[w, j]` is the block of `width - w` classes that ends at class j."""
    handicap: jax.Array
    """How far behind the best option the widest block must be, to stay behind at every later end."""


def _rows(x: jax.Array, first: jax.Array | int, length: int, axis: int = 0) -> jax.Array:
    return lax.dynamic_slice_in_dim(x, first, length, axis, allow_negative_indices=False)


def _scores(classes: Classes, first: jax.Array | int, length: int, width: int) -> _Scores:
    """Score the blocks that end at classes `first` to `first + length - 1`, widening all of them at once."""
    prior = classes.prior
    padded = Block(*(jnp.pad(field, ((width, length), (0, 0)), constant_values=1) for field in classes.blocks))

    def below(distance: jax.Array | int) -> Block:
        return Block(*(_rows(field, first + width - distance, length) for field in padded))

    def widen(step: jax.Array, state: tuple[Block, jax.Array]) -> tuple[Block, jax.Array]:
        block, table = state
        row = search_score(block, classes)[None]
        table = lax.dynamic_update_slice_in_dim(table, row, width - 1 - step, 0, allow_negative_indices=False)
        return merge(below(step + 1), block, prior), table

    last = below(0)
    n_steps: jax.Array | int = width
    if length < len(classes.slot):  # no block starts before the first class, or ends after the last
        n_steps = jnp.where(first < classes.n_classes.max(), jnp.minimum(first + length, width), 0)
    wider, table = lax.fori_loop(0, n_steps, widen, (last, jnp.zeros((width, *last.total.shape))))
    # For a >= 1/2 the scores obey the quadrangle inequality: a start that is beaten by a later start stays
    # beaten as the end moves on. For a < 1/2 it can catch up, by at most this much.
    recovery = jnp.maximum(0.5 - prior, 0) * log1p((wider.total - last.total) / (last.total + prior - 0.5))
    if classes.states_from is not None:
        above = _rows(jnp.pad(classes.states_from, ((0, length), (0, 0))), first + 1, length)
        recovery += _recovery_by_size(wider.size, last.size, above)
    return _Scores(table, recovery + _ROUNDING)


def _recovery_by_size(wide: jax.Array, last: jax.Array, above: jax.Array) -> jax.Array:
    """The most that lgamma(size) can give a block of `wide` states over a later start, as their end moves on.

    lgamma is convex, so the gain is greatest over the smallest rival, which holds only the `last` class, and when both
    have taken in all the states `above`.
    """
    return log_rising(last + above, wide - last) - log_rising(last, wide - last)


def _next_values(known: jax.Array, scores: jax.Array, charges: jax.Array) -> jax.Array:
    """The best values at several ends in a row, from those at the `width` ends before and the `scores` of their blocks.

    Blocks that start at a known end are compared for all new ends at once. Only the few others must take turns.
    """
    width, n_ends, _ = scores.shape
    by_start = jnp.stack(
        [jnp.pad(scores[:, end], ((end, n_ends - 1 - end), (0, 0)), constant_values=-jnp.inf) for end in range(n_ends)],
        axis=1,
    )
    options = known[:, None] + by_start[:width, :, None]
    from_known = lax.reduce(options, jnp.array(-jnp.inf, options.dtype), larger, (0,))
    among_new = [[by_start[width + start, end] for start in range(end)] for end in range(n_ends)]
    return best_values([from_known[end] for end in range(n_ends)], among_new, charges)


def _run_programme(
    scores_of: Callable[[jax.Array], _Scores], firsts: jax.Array, length: int, width: int, charges: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """Run the programme, and tell for each end whether the start that leaves the band there could still matter.

    Row `width - 1 + j` of the values is the best for the first j classes, with a column per charge.
    """
    stride = len(charges) if width >= len(charges) else 1

    def piece(values: jax.Array, first: jax.Array) -> tuple[jax.Array, jax.Array]:
        table, handicap = scores_of(first)

        def stored(end: jax.Array | int, values: jax.Array, rows: jax.Array) -> jax.Array:
            place = first + end + width - stride
            return lax.dynamic_update_slice_in_dim(values, rows, place, 0, allow_negative_indices=False)

        def step(trip: jax.Array, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            # Rows are stored a step late. Fused with their own computation, the store would not vectorise.
            end = trip * stride
            values = stored(end, *state)
            return values, _next_values(_rows(values, first + end, width), _rows(table, end, stride, axis=1), charges)

        start = values, _rows(values, first + width - stride, stride)
        last = lax.fori_loop(jnp.int32(0), jnp.int32(length // stride), step, start)
        return stored(length, *last), table[0] + handicap

    # The barrier keeps the compiler from writing this large array out as a constant.
    is_start = lax.optimization_barrier(jnp.arange(len(firsts) * length + width) == width - 1)
    values = jnp.where(is_start[:, None, None], jnp.zeros_like(charges), -jnp.inf)
    values, widest = lax.scan(piece, values, firsts)
    # NaN, from a bad prior, raises no doubt here: it must end the search and show in the result.
    doubt = values[:-width] + widest.reshape(-1, 1, widest.shape[-1]) + charges >= values[width:]
    return values, doubt.any(axis=1)


def _block_widths(table: jax.Array, values: jax.Array) -> jax.Array:
    """The width of the best last block at each end, given the values that the programme found."""
    width, length, _ = table.shape

    def compare(w: jax.Array, found: Choice) -> Choice:
        return better(found, (_rows(values, w, length) + _rows(table, w, 1)[0], width - w.astype(jnp.int32)))

    start = jnp.full(table.shape[1:], -jnp.inf), jnp.ones(table.shape[1:], jnp.int32)
    return lax.fori_loop(0, width, compare, start, unroll=width if width <= 48 else 8)[1]


class _Search(NamedTuple):
    tries: jax.Array  # the numbers of blocks whose charges come next
    bounds: jax.Array  # by number of blocks; -inf once settled
    best: jax.Array
    values: jax.Array  # the programme's column that reached `best`
    certified: jax.Array

    @property
    def active(self) -> jax.Array:
        return self.certified & (self.bounds > self.best).any(axis=0)


def _best_charge(
    classes: Classes, run: Callable[[jax.Array], tuple[jax.Array, jax.Array]], width: int, n_ends: int, at_once: int
) -> _Search:
    """`run` the programme with `at_once` charges a round, until the best is certain or the band is in doubt."""
    n_slots = len(classes.slot)
    n_classes = classes.n_classes
    offsets = jnp.arange(1 - at_once, at_once, 2, dtype=jnp.int32)[:, None]  # a charge serves n and n + 1 blocks
    number = jnp.arange(1, n_slots + 1, dtype=jnp.int32)[:, None]
    charge = block_charge(number, classes.sample_size, classes.prior)
    # Taking a typical charge out of g keeps the sums small enough for float32.
    tilt = charge - pick(charge, n_classes[None] // 4)
    tilted_g = lax.scan(lambda total, step: (total + step, total), jnp.zeros_like(tilt[0]), tilt, unroll=2 * at_once)[1]

    def try_charges(search: _Search) -> _Search:
        tries = jnp.clip(search.tries, 1, n_classes)
        values, doubt = run(pick(charge, tries - 1))
        value = pick(values, width - 1 + n_classes[None, None])[0]
        slope = pick(tilt, tries - 1)
        reached = value + pick(tilted_g, tries - 1) - slope * tries
        lines = value[:, None] + tilted_g - slope[:, None] * number
        is_settled = (number == tries[:, None]) | (number == tries[:, None] + 1)
        bounds = reduce(jnp.minimum, jnp.where(is_settled, -jnp.inf, lines), search.bounds)
        best = search.best
        column = search.values
        for lane in range(at_once):
            # A finished search takes nothing from later rounds, so its answer does not depend on its batch.
            wins = search.active & (reached[lane] > best)
            best = jnp.where(wins, reached[lane], best)
            column = jnp.where(wins, values[:, lane], column)
        highest = jnp.max(jnp.where(bounds == bounds.max(axis=0), number, 1), axis=0)
        certified = search.certified & ~(search.active & jnp.any(doubt[:n_slots] & (number < n_classes), axis=0))
        return _Search(highest + offsets, bounds, best, column, certified)

    # At first the numbers of blocks are shares of the number of classes, over a range that widens with the tries.
    # Fewer blocks than these would be wider than Q*'s band, and so raise needless doubts.
    least_share = 1 / 16 if classes.states_from is None else 1 / 64
    shares = np.geomspace(least_share, min(0.15 * at_once, 1), at_once)
    start = _Search(
        tries=jnp.ceil(n_classes * jnp.array(shares)[:, None]).astype(jnp.int32),
        bounds=jnp.where(number <= n_classes, jnp.inf, -jnp.inf),
        best=jnp.full(n_classes.shape, -jnp.inf),
        values=jnp.zeros((n_ends + width, len(n_classes))),
        certified=jnp.ones(n_classes.shape, bool),
    )
    return lax.while_loop(lambda search: search.active.any(), try_charges, start)


def _search_batch(classes: Classes, width: int, table_entries: int, at_once: int) -> tuple[jax.Array, jax.Array]:
    n_slots, n_spectra = classes.slot.shape
    fitting = table_entries // width
    length = n_slots if n_slots <= fitting else min(n_slots, int(np.clip(fitting, *_PIECE_LENGTHS)))
    length += -length % at_once
    firsts = jnp.arange(0, n_slots, length, dtype=jnp.int32)
    whole = _scores(classes, 0, length, width) if len(firsts) == 1 else None

    def scores_of(first: jax.Array) -> _Scores:
        return _scores(classes, first, length, width) if whole is None else whole

    run = partial(_run_programme, scores_of, firsts, length, width)
    found = _best_charge(classes, run, width, len(firsts) * length, at_once)
    widths = lax.map(lambda at: _block_widths(scores_of(at).table, _rows(found.values, at, length + width)), firsts)
    starts = block_starts(widths.reshape(-1, n_spectra)[:n_slots], classes.n_classes, unroll=2 * at_once)
    return found.certified, starts == jnp.arange(n_slots, dtype=jnp.int32)[:, None]


def _search(
    classes: Classes, width: int, table_entries: int = _TABLE_ENTRIES, at_once: int = NARROW
) -> tuple[jax.Array, jax.Array]:
    """Whether blocks of up to `width` classes provably suffice, and if so the classes that open a block."""
    return batch_last(partial(_search_batch, width=width, table_entries=table_entries, at_once=at_once))(classes)


def search_once(classes: Classes, band: Band, level: int, at_once: int) -> tuple[jax.Array, jax.Array]:
    """Whether the band at this `level` provably suffices, and if so the classes that open a block."""
    return _search(classes, band.width(len(classes.slot), level), at_once=at_once)


def search_until_certain(classes: Classes, band: Band) -> jax.Array:
    """The classes that open a block of the best partition."""
    n_slots = len(classes.slot)
    first, *wider = sorted({band.width(n_slots, 0), band.width(n_slots, 1) if n_slots > 1024 else n_slots, n_slots})
    result = _search(classes, first)
    for width in wider:
        # Memory is set aside even for a search that never runs, so these keep no large table.
        result = redo_unless(result[0], result, partial(_search, width=width, table_entries=2**13), classes)
    return result[1]


def banded_partition(
    spectrum: Spectrum, prior: ArrayLike, level: int, at_once: int
) -> tuple[PartitionResult, jax.Array]:
    """One attempt at `optimal_partition`, and whether it is certain. A host loop so compiles only what it needs."""
    classes = classes_of(spectrum, prior)
    certified, opens = search_once(classes, OPTIMAL_BAND, level, at_once)
    return partition_of_runs(spectrum, classes, opens, prior), certified


@checked_jit
def optimal_partition(spectrum: Spectrum, prior: ArrayLike = 1.0) -> PartitionResult:
    """Q*: the partition of greatest evidence (eq. 15) among those that cut the sorted classes into runs.

    Blocks are numbered from the rarest states up. For F classes it takes O(F^1.5) time on a broad spectrum,
    and O(F^2) per round of charges where blocks are wide.
    """
    classes = classes_of(spectrum, prior)
    return partition_of_runs(spectrum, classes, search_until_certain(classes, OPTIMAL_BAND), prior)
