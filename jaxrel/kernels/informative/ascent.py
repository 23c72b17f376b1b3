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
from jaxrel.kernels.informative.search import ChainState, apply_move, passing
from jaxrel.kernels.numerics.control import batch_last
from jaxrel.kernels.numerics.scans import running, shifted
from jaxrel.kernels.numerics.special import as_float
from jaxrel.records.spectrum import Spectrum


class AscentInfo(NamedTuple):
    """What a step did. A chain that neither moved nor lacked room is at a local maximum."""

    moved: jax.Array
    gain: jax.Array
    fits: jax.Array
    """False if the state is too short to hold every move. It is then left as it was."""


def _ends(multiplicity: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array, jax.Array]:
    """The counts; the source of a move that lands on each (or the length, if none); its target; and whether all fit."""
    size = len(multiplicity)
    count = jnp.arange(size, dtype=jnp.int32).reshape(-1, *[1] * (multiplicity.ndim - 1))
    source = running(jnp.minimum, shifted(jnp.where(multiplicity > 0, count, size), -1, size), size, reverse=True)
    target = running(jnp.maximum, shifted(jnp.where(multiplicity > 0, count, 0), 1))
    longest = jnp.max(jnp.where(source < size, source - count, 0), axis=0)
    return count, source, target, (multiplicity[-1] == 0) & (target[-1] + longest < size)


def _least_gain(gain: jax.Array) -> float:
    return 1e-12 if gain.dtype == jnp.float64 else 4e-6  # below this, a gain may be rounding


def _ascend(operand: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, AscentInfo]:
    multiplicity, mu = operand
    count, source, target, fits = _ends(multiplicity)
    size, sample_size = len(count), jnp.sum(count * multiplicity, axis=0)

    def at(x: jax.Array, index: jax.Array) -> jax.Array:
        return jnp.take_along_axis(x, index, axis=0, mode="clip")

    fewer2, fewer, now, more, more2 = (class_term(count, multiplicity + n, sample_size, mu) for n in range(-2, 3))
    landing, leaving = lax.optimization_barrier((more - now, fewer - now))
    # The two ends add up, unless both leave one class or both land on one count.
    one_class = at(jnp.where(multiplicity > 1, fewer2 - 2 * fewer + now, -jnp.inf), source)
    one_landing = more2 - 2 * more + now
    down, up = jnp.where(source < size, source - count, -1), count - target
    by_source, by_target = at(leaving, source) + landing, at(leaving, target) + landing
    by_source, by_target, down, up, one_class, one_landing = lax.optimization_barrier(
        (by_source, by_target, down, up, one_class, one_landing)
    )

    def partner(
        u: jax.Array,
        down: jax.Array,
        one_class: jax.Array,
        one_landing: jax.Array,
        v: ArrayLike,
        up: jax.Array,
        by_target: jax.Array,
    ) -> jax.Array:
        extra = jnp.where(v == u, one_landing, jnp.where(v == u + 2 * down, one_class, 0))
        return jnp.where(down == up, by_target + extra, -jnp.inf)

    def scan_targets(first: jax.Array, best: jax.Array) -> jax.Array:
        options = [
            partner(count, down, one_class, one_landing, v, up[v], by_target[v])
            for v in (8 * first + n for n in range(8))
        ]
        return reduce(lambda a, b: jnp.where(a > b, a, b), options, best)

    gains = by_source + lax.fori_loop(
        jnp.int32(0), jnp.int32(-(-size // 8)), scan_targets, jnp.full_like(now, -jnp.inf)
    )
    gain = gains.max(axis=0)
    u = jnp.max(jnp.where(gains == gain, count, 0), axis=0, keepdims=True)
    row = partner(u, at(down, u), at(one_class, u), at(one_landing, u), count, up, by_target)
    v = jnp.max(jnp.where(row == row.max(axis=0), count, 0), axis=0, keepdims=True)
    moved = fits & (gain > _least_gain(gain))
    change = sum(sign * (count == k) for k, sign in ((at(source, u), -1), (at(target, v), -1), (u, 1), (v, 1)))
    after = jnp.where(count > 0, multiplicity + change, 0).astype(jnp.int32)
    return jnp.where(moved, after, multiplicity), AscentInfo(moved, jnp.where(moved, gain, 0), fits)


def ascent_step(key: jax.Array | None, state: jax.Array, mu: ArrayLike) -> tuple[jax.Array, AscentInfo]:
    """The best move for H[K] + mu H[s], with all moves scored at once. `key` is not used.

    `state[k]` is the number of states seen k times, with `state[0]` zero. Its length must be a multiple of 8.
    """
    if len(state) % 8:
        raise ValueError(f"the state's length must be a multiple of 8, not {len(state)}; pad it with zeros")
    return batch_last(_ascend)((jnp.asarray(state, jnp.int32), as_float(mu)))


def _ascend_generally(
    state: ChainState, objective: Callable[[Spectrum], jax.Array], n_moves: int
) -> tuple[ChainState, AscentInfo]:
    frequency, multiplicity = (field.T for field in state.spectrum)
    n_chains, n_slots = frequency.shape
    seen = multiplicity > 0
    fits = jnp.sum(seen, axis=1) + 2 <= n_slots
    # A move is a source class i, a target class j (0 for a new state), and any n up to the gaps beside them.
    targets = jnp.pad(frequency, ((0, 0), (1, 0)))
    below = jnp.where(seen, jnp.diff(targets), 0)
    above = jnp.where(jnp.pad(seen, ((0, 0), (0, 1))), jnp.pad(below, ((0, 0), (0, 1))), below.max())
    above *= jnp.pad(seen, ((0, 0), (1, 0)), constant_values=True)
    possible = fits[:, None, None] & ((frequency[:, :, None] != targets[:, None]) | (multiplicity[:, :, None] > 1))
    lengths = jnp.minimum(below[:, :, None], above[:, None]) * possible
    # Toward the class just below, a move past the middle only repeats a shorter one with the two states swapped.
    ends = jnp.cumsum(jnp.where(jnp.eye(n_slots, n_slots + 1, dtype=bool), lengths // 2, lengths), dtype=jnp.int32)

    def after(number: jax.Array) -> tuple[jax.Array, Spectrum]:
        pair = jnp.minimum(jnp.searchsorted(ends, number, side="right", method="scan_unrolled"), len(ends) - 1)
        chain, i, j = jnp.unravel_index(pair, (n_chains, n_slots, n_slots + 1))
        move = passing(frequency[chain, i], targets[chain, j], ends[pair] - number)
        return chain, apply_move(Spectrum(frequency[chain], multiplicity[chain]), move * (number < ends[-1]))

    def score(found: tuple[jax.Array, jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array, jax.Array]:
        # The moves of all chains form one list, so that a chain with few waits for none with many.
        first, best, choice = found
        numbers = first + jnp.arange(n_moves, dtype=jnp.int32)
        chain, spectra = jax.vmap(after)(numbers)
        values = jnp.where(numbers < ends[-1], jax.vmap(objective)(spectra), -jnp.inf)
        raised = best.at[chain].max(values)
        wins = (values == raised[chain]) & (values > best[chain])
        return (
            first + n_moves,
            raised,
            jnp.where(raised > best, last, choice).at[chain].min(jnp.where(wins, numbers, last)),
        )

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

    Under `vmap`, the objective must be the same for all chains.
    """
    traced = jax.make_jaxpr(objective)(state.spectrum)  # this brings out any traced values that it closes over

    def step(state: ChainState, constants: list[jax.Array]) -> tuple[ChainState, AscentInfo]:
        return _ascend_generally(
            state, lambda spectrum: jax.core.eval_jaxpr(traced.jaxpr, constants, *spectrum)[0], n_moves
        )

    return batch_last(step)(state, traced.consts)
