"""The paper's search (Haimovici & Marsili 2015, section 5): take the best move for as long as one gains.

A move passes n observations from one state to another, or to a new one, and keeps the order of the counts. So it is
named by its two landing counts: the source is the next class above u, the target the last one below v, and both
are n away. Inside, every array has a batch of chains on its last axis.
"""

from collections.abc import Callable
from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.informative.frontier import class_term
from jaxrel.kernels.informative.moves import edit_of, edited, passing
from jaxrel.kernels.informative.search import ChainState
from jaxrel.kernels.numerics.control import batch_last
from jaxrel.kernels.numerics.scans import shifted
from jaxrel.kernels.numerics.special import as_float
from jaxrel.records.spectrum import Spectrum

_RADIX = 8  # how many times as far each pass looks for the nearest class
_FUSED_LEVELS = 5  # of a binary search; the time to compile them as one grows exponentially
_MOST_MOVES = 2**30  # in one step of a batch, so that their numbers fit in 32 bits


class AscentInfo(NamedTuple):
    """What a step did. A chain that neither moved nor lacked room is at a local maximum."""

    moved: jax.Array
    gain: jax.Array
    fits: jax.Array
    """False if the state is too short to hold every move. It is then left as it was."""


def _nearest_classes(count: jax.Array, is_class: jax.Array) -> tuple[jax.Array, jax.Array]:
    """For each count: the next class above it, or the length if there is none; and the last below it, or 0."""
    size = len(count)
    above = shifted(jnp.where(is_class, count, size), -1, size)
    below = shifted(jnp.where(is_class, count, 0), 1)
    stride = 1
    while stride < size - 1:
        distances = range(0, min(_RADIX * stride, size), stride)
        above = reduce(jnp.minimum, [shifted(above, -distance, size) for distance in distances])
        below = reduce(jnp.maximum, [shifted(below, distance) for distance in distances])
        above, below = lax.optimization_barrier((above, below))
        stride *= _RADIX
    return above, below


def _larger(a: jax.Array, b: jax.Array) -> jax.Array:
    """`maximum` without its care for NaN, which keeps it from fusing."""
    return jnp.where(a > b, a, b)


def _last_best(gains: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The greatest of each column, and the last row that has it."""

    def better(a: tuple[jax.Array, jax.Array], b: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        wins = (a[0] > b[0]) | ((a[0] == b[0]) & (a[1] > b[1]))
        return jnp.where(wins, a[0], b[0]), jnp.where(wins, a[1], b[1])

    rows = lax.broadcasted_iota(jnp.int32, gains.shape, 0)
    return lax.reduce((gains, rows), (jnp.array(-jnp.inf, gains.dtype), jnp.int32(0)), better, (0,))


def _least_gain(magnitude: jax.Array) -> jax.Array:
    """Among terms of this size a smaller gain may be rounding, and a chain that took it could go round for ever."""
    return jnp.maximum(4 * jnp.finfo(magnitude.dtype).eps * jnp.abs(magnitude), 1e-12)


class _Sources(NamedTuple):
    """The giving end of the moves that land on each count."""

    landing: jax.Array
    distance: jax.Array
    one_class: jax.Array
    """What the two ends' gains lack, if both leave the same class."""
    one_landing: jax.Array
    """The same, if both land on the same count."""


class _Targets(NamedTuple):
    """The receiving end."""

    landing: jax.Array
    distance: jax.Array
    gain: jax.Array


def _target_gains(sources: _Sources, targets: _Targets) -> jax.Array:
    """What each target adds to each source's own gain, or -inf if the two make no move."""
    is_one_class = targets.landing == sources.landing + 2 * sources.distance
    extra = jnp.where(is_one_class, sources.one_class, 0)
    extra = jnp.where(targets.landing == sources.landing, sources.one_landing, extra)
    return jnp.where(sources.distance == targets.distance, targets.gain + extra, -jnp.inf)


def _best_target_gains(sources: _Sources, targets: _Targets, n_targets: int) -> jax.Array:
    lowest = jnp.array(-jnp.inf, targets.gain.dtype)

    def try_block(block: jax.Array, best: jax.Array) -> jax.Array:
        some = _Targets(*(lax.dynamic_slice_in_dim(x, block * n_targets, n_targets)[:, None] for x in targets))
        return _larger(lax.reduce(_target_gains(sources, some), lowest, _larger, (0,)), best)

    n_blocks = -(-len(targets.gain) // n_targets)
    return lax.fori_loop(0, n_blocks, try_block, jnp.full_like(targets.gain, lowest))


def _ascend(operand: tuple[jax.Array, jax.Array], n_targets: int) -> tuple[jax.Array, AscentInfo]:
    multiplicity, mu = operand
    n_counts, n_chains = multiplicity.shape
    count = jnp.arange(n_counts, dtype=jnp.int32)[:, None]
    source, target = _nearest_classes(count, multiplicity > 0)
    longest_move = jnp.max(jnp.where(source < n_counts, source - count, 0), axis=0)
    fits = (multiplicity[-1] == 0) & (target[-1] + longest_move < n_counts)
    sample_size = jnp.sum(count * multiplicity, axis=0)

    def at(x: jax.Array, index: jax.Array) -> jax.Array:
        # A flat index keeps the chains on the last axis, where `take_along_axis` would have a GPU transpose them.
        flat = jnp.minimum(index, n_counts - 1) * n_chains + jnp.arange(n_chains, dtype=jnp.int32)
        return x.ravel().at[flat].get(mode="promise_in_bounds", wrap_negative_indices=False)

    fewer2, fewer, now, more, more2 = (class_term(count, multiplicity + n, sample_size, mu) for n in range(-2, 3))
    landing, leaving = lax.optimization_barrier((more - now, fewer - now))
    sources = _Sources(
        landing=count,
        distance=jnp.where(source < n_counts, source - count, -1),
        one_class=at(jnp.where(multiplicity > 1, fewer2 - 2 * fewer + now, -jnp.inf), source),
        one_landing=more2 - 2 * more + now,
    )
    targets = _Targets(landing=count, distance=count - target, gain=at(leaving, target) + landing)
    by_source, sources, targets = lax.optimization_barrier((at(leaving, source) + landing, sources, targets))

    gains = by_source + _best_target_gains(sources, targets, n_targets)
    gain, u = _last_best(gains)
    chosen = _Sources(u, *(at(x, u) for x in sources[1:]))
    _, v = _last_best(_target_gains(chosen, targets))
    largest_term = (1 + jnp.abs(mu)) * jnp.log(as_float(sample_size))
    moved = fits & (gain > _least_gain(largest_term))
    ends = (u + chosen.distance, -1), (v - chosen.distance, -1), (u, 1), (v, 1)
    change = sum(sign * (count == k) for k, sign in ends)
    after = jnp.where(count > 0, multiplicity + change, 0).astype(jnp.int32)
    return jnp.where(moved, after, multiplicity), AscentInfo(moved, jnp.where(moved, gain, 0), fits)


def ascent_step(
    key: jax.Array | None, state: jax.Array, mu: ArrayLike, n_targets: int = 8
) -> tuple[jax.Array, AscentInfo]:
    """The best move for H[K] + mu H[s], with every source set against `n_targets` targets at once. `key` is not used.

    `state[k]` is the number of states seen k times, with `state[0]` zero. Its length must be a multiple of 8.
    Returns the state after the move, and what the step did.
    """
    if len(state) % 8:
        raise ValueError(f"the state's length must be a multiple of 8, not {len(state)}; pad it with zeros")
    step = batch_last(partial(_ascend, n_targets=min(n_targets, len(state))))
    return step((jnp.asarray(state, jnp.int32), as_float(mu)))


def _move_lengths(frequency: jax.Array, multiplicity: jax.Array) -> jax.Array:
    """For each chain, source class i and target class j (0 for a new state): how many observations may pass."""
    seen = multiplicity > 0
    n_slots = frequency.shape[1]
    targets = jnp.pad(frequency, ((0, 0), (1, 0)))
    below = jnp.where(seen, jnp.diff(targets), 0)
    has_next = jnp.pad(seen, ((0, 0), (0, 1)))
    above = jnp.where(has_next, jnp.pad(below, ((0, 0), (0, 1))), jnp.iinfo(jnp.int32).max)
    is_target = jnp.pad(seen, ((0, 0), (1, 0)), constant_values=True)
    has_two_states = (frequency[:, :, None] != targets[:, None]) | (multiplicity[:, :, None] > 1)
    lengths = jnp.minimum(below[:, :, None], above[:, None]) * (is_target[:, None] & has_two_states)
    # Toward the class just below, a move past the middle only repeats a shorter one with the two states swapped.
    return jnp.where(jnp.eye(n_slots, n_slots + 1, dtype=bool), lengths // 2, lengths)


def _first_above(ascending: jax.Array, value: jax.Array) -> jax.Array:
    """The place of the first entry above `value`, or of the last entry if none is."""
    last = len(ascending) - 1
    place = jnp.int32(0)
    for level in reversed(range(last.bit_length())):
        probe = jnp.minimum(place + (2**level - 1), last)
        place += 2**level * (ascending[probe] <= value).astype(jnp.int32)
        if level % _FUSED_LEVELS == 0:
            place = lax.optimization_barrier(place)
    return jnp.minimum(place, last)


def _ascend_generally(
    state: ChainState, objective: Callable[[Spectrum], jax.Array], n_moves: int
) -> tuple[ChainState, AscentInfo]:
    frequency, multiplicity = (field.T for field in state.spectrum)
    n_chains, n_slots = frequency.shape
    lengths = _move_lengths(frequency, multiplicity)
    fits = jnp.sum(multiplicity > 0, axis=1) + 2 <= n_slots
    fits &= jnp.cumsum(fits * as_float(lengths).sum(axis=(1, 2))) < _MOST_MOVES
    ends = jnp.cumsum(lengths * fits[:, None, None], dtype=jnp.int32)

    def after(number: jax.Array) -> tuple[jax.Array, Spectrum]:
        pair = _first_above(ends, number)
        chain, i, j = jnp.unravel_index(pair, lengths.shape)
        target = jnp.where(j > 0, frequency[chain, j - 1], 0)
        move = passing(frequency[chain, i], target, ends[pair] - number).only_if(number < ends[-1])
        spectrum = Spectrum(frequency[chain], multiplicity[chain])
        return chain, lax.optimization_barrier(edited(spectrum, edit_of(spectrum, move)))

    def score(found: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        # The moves of all chains form one list, so that a chain with few waits for none with many.
        first, best, choice = found
        numbers = first + jnp.arange(n_moves, dtype=jnp.int32)
        chain, spectra = jax.vmap(after)(numbers)
        values = jnp.where(numbers < ends[-1], jax.vmap(objective)(spectra), -jnp.inf)
        raised = best.at[chain].max(values)
        wins = (values == raised[chain]) & (values > best[chain])
        choice = jnp.where(raised > best, last, choice).at[chain].min(jnp.where(wins, numbers, last))
        return first + n_moves, raised, choice

    last = ends[-1]
    start = jnp.int32(0), state.objective, jnp.full(n_chains, last)
    _, best, choice = lax.while_loop(lambda found: found[0] < last, score, start)
    moved = best - state.objective > _least_gain(best)
    proposal = ChainState(jax.vmap(after, out_axes=-1)(choice)[1], best)
    info = AscentInfo(moved, jnp.where(moved, best - state.objective, 0), fits)
    return jax.tree.map(partial(jnp.where, moved), proposal, state), info


def general_ascent_step(
    key: jax.Array | None, state: ChainState, objective: Callable[[Spectrum], jax.Array], n_moves: int = 256
) -> tuple[ChainState, AscentInfo]:
    """`ascent_step` for any objective, which is given `n_moves` spectra at a time. It needs two free slots.

    Under `vmap`, the objective must be the same for all chains. Chains whose moves come after the batch's first 2^30
    are reported not to fit.
    """
    traced = jax.make_jaxpr(objective)(state.spectrum)  # this brings out any traced values that it closes over

    def step(state: ChainState, constants: list[jax.Array]) -> tuple[ChainState, AscentInfo]:
        evaluate = partial(jax.core.eval_jaxpr, traced.jaxpr, constants)
        return _ascend_generally(state, lambda spectrum: evaluate(*spectrum)[0], n_moves)

    return batch_last(step)(state, traced.consts)
