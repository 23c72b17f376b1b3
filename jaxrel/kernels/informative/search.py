"""A Metropolis chain on the spectra of size M, with moves large enough to leave the ascent's local maxima."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import max_classes, spectrum_of_small_counts
from jaxrel.kernels.informative.moves import Edit, edit_of, edited, from_singletons, passing
from jaxrel.kernels.numerics.special import as_float
from jaxrel.kernels.sampling.bits import key_words, random_bits, scale
from jaxrel.records.spectrum import AnyArray, Spectrum

_KIND, _SOURCE, _TARGET, _AMOUNT, _VERDICT = range(5)  # what each uniform number of a step decides
_DISSOLVE = 3  # its place among the kinds of move


class ChainState(NamedTuple):
    """A sample, in ascending order with its padding last, and its objective."""

    spectrum: Spectrum
    objective: AnyArray


class StepInfo(NamedTuple):
    """What a step did."""

    accepted: jax.Array


class Steps(NamedTuple):
    """What a chain needs for each of some steps."""

    draws: jax.Array
    """From `step_draws`."""
    temperature: jax.Array
    """A negative one is padding, and makes no move."""
    class_reward: jax.Array
    """What each class adds to the objective, for this step's decision alone."""


def random_start(key: jax.Array, sample_size: ArrayLike, n_states: ArrayLike, capacity: int) -> Spectrum:
    """One observation of each of `n_states` states, and the rest spread evenly at random; for M up to `capacity`."""
    index = jnp.arange(capacity, dtype=jnp.uint32)
    drawn = scale(random_bits(key_words(key), jnp.uint32(0), index), jnp.asarray(n_states, jnp.uint32))
    counts = jnp.zeros(capacity, jnp.int32).at[jnp.where(index < n_states, index, drawn)].add(index < sample_size)
    return spectrum_of_small_counts(counts, capacity, max_classes(capacity) + 2)


def step_draws(key: jax.Array) -> jax.Array:
    """The five uniform numbers of a step. They have 24 bits, and so are the same in either precision."""
    bits = random_bits(key_words(key), jnp.uint32(0), jnp.arange(5))
    return ((bits >> 9).astype(jnp.float32) + 0.5) / 2**23


def _propose(u: jax.Array, spectrum: Spectrum, bulk: ArrayLike) -> tuple[Edit, jax.Array]:
    """A move made from a step's uniform numbers, and the chance of its reverse over its own chance (0 if impossible).

    A third of the moves pass any number of observations from one state to another, or to a new one. The other four
    kinds are equally likely: join two states or split one; dissolve states into singletons or build some from them.
    Those last two trade up to 1 + bulk / k^2 states of count k at once, since Zipf's law has about M / k^2 of them.
    """
    frequency, multiplicity = spectrum
    size = spectrum.sample_size
    n_classes = spectrum.n_classes

    def log_uniform(u: jax.Array, top: jax.Array) -> jax.Array:
        return jnp.clip((top + 1.0) ** u, 1, top).astype(frequency.dtype)

    def chance(n: jax.Array, top: jax.Array) -> jax.Array:
        return jnp.log1p(1 / as_float(n)) / jnp.log1p(as_float(top))

    source_slot = (u[_SOURCE] * n_classes).astype(int)
    source = frequency[source_slot]
    other = frequency[(u[_TARGET] * n_classes).astype(int)]
    target_slot = (u[_TARGET] * (n_classes + 1)).astype(int)
    target = jnp.where(target_slot > 0, frequency[target_slot - 1], 0)
    n = log_uniform(u[_AMOUNT], source)
    built = log_uniform(u[_AMOUNT], size)
    part = 1 + (u[_AMOUNT] * (source - 1)).astype(source.dtype)
    has_twin = multiplicity[source_slot] > 1
    n_singletons = jnp.where(frequency[0] == 1, multiplicity[0], 0)
    kind = jnp.maximum((6 * u[_KIND]).astype(jnp.int32) - 1, 0)
    # The law of this number depends on the count alone, and so drops out of the odds.
    n_traded = log_uniform(u[_TARGET], 1 + as_float(bulk) / as_float(jnp.where(kind == _DISSOLVE, source, built)) ** 2)
    moves = (
        passing(source, target, n),
        passing(source, other, source),
        passing(source, 0, part),
        from_singletons(source, -n_traded),
        from_singletons(built, n_traded),
    )
    possible = (
        (source != target) | has_twin,
        (source != other) | has_twin,
        source > 1,
        multiplicity[source_slot] >= n_traded,
        n_singletons >= built * n_traded,
    )
    allowed = jax.lax.select_n(kind, *possible)
    move = jax.tree.map(partial(jax.lax.select_n, kind), *moves)
    edit = edit_of(spectrum, move.only_if(allowed))
    before = as_float(n_classes)
    after = as_float(n_classes + edit.n_new_classes)
    odds = jax.lax.select_n(
        kind,
        before * (before + 1) / (after * (after + 1)) * chance(n, target + n) / chance(n, source),
        before**2 / (after * (source + other - 1)),
        before * (source - 1) / after**2,
        before * chance(source, size),
        1 / (after * chance(built, size)),
    )
    return edit, odds * allowed


def _earliest(numbers: jax.Array, *fields: jax.Array) -> Sequence[jax.Array]:
    """The row with the lowest number, and that row of each field: one reduction in place of a search and gathers."""

    def earlier(a: Sequence[jax.Array], b: Sequence[jax.Array]) -> Sequence[jax.Array]:
        return tuple(jnp.where(a[0] < b[0], x, y) for x, y in zip(a, b, strict=True))

    never = jnp.array(jnp.iinfo(numbers.dtype).max, numbers.dtype), *(jnp.zeros((), x.dtype) for x in fields)
    return jax.lax.reduce(tuple(jnp.broadcast_arrays(numbers, *fields)), never, earlier, (0,))


def until_a_move(
    state: ChainState, steps: Steps, objective_after: Callable[[ChainState, Edit], jax.Array], bulk: ArrayLike = 0
) -> tuple[ChainState, jax.Array, jax.Array]:
    """Take `steps` up to the first that moves. Gives the state, the number of steps taken, and whether one moved.

    A step that does not move leaves the state as it was, so all are tried at once, and the chain is still the one
    that single steps would give. A `bulk` of about M lets a step move many rare states at once.
    """

    def attempt(step: Steps) -> tuple[jax.Array, Edit, jax.Array]:
        u = as_float(step.draws)
        edit, odds = _propose(u[:_VERDICT], state.spectrum, bulk)
        objective = objective_after(state, edit)
        gain = objective - state.objective + step.class_reward * edit.n_new_classes
        accepted = (odds > 0) & (gain >= step.temperature * jnp.log(u[_VERDICT] / odds))
        moves = accepted & (step.temperature >= 0) & edit.changes_anything
        return moves, edit, jnp.where(moves, objective, state.objective)

    moves, edits, objectives = jax.vmap(attempt)(steps)
    n_steps = len(moves)
    moves, objectives = jax.lax.optimization_barrier((moves[:, None], objectives[:, None]))
    numbers = jnp.where(moves, jnp.arange(n_steps, dtype=jnp.int32)[:, None], n_steps)
    # If no step moves, whichever is taken for the earliest edits nothing.
    earliest = _earliest(numbers, objectives, *(field * moves for field in edits))
    first, objective, *edit = jax.lax.optimization_barrier(earliest)
    after = ChainState(edited(state.spectrum, Edit(*edit)), objective[0])
    return after, jnp.minimum(first[0] + 1, n_steps), first[0] < n_steps


def exchange(key: jax.Array, objectives: jax.Array, temperatures: jax.Array, parity: ArrayLike) -> jax.Array:
    """Parallel tempering: for each rung of a ladder, the rung whose state it takes. Each keeps its own law.

    The rungs whose number has this `parity` may swap with the next.
    """
    rung = jnp.arange(len(objectives))
    partner = jnp.clip(jnp.where(rung % 2 == parity, rung + 1, rung - 1), 0, len(rung) - 1)
    u = jax.random.uniform(key, rung.shape, jnp.float32)[jnp.minimum(rung, partner)]
    log_odds = (objectives[partner] - objectives) * (1 / temperatures - 1 / temperatures[partner])
    return jnp.where(jnp.log(u) < log_odds, partner, rung)


def metropolis_step(
    key: jax.Array, state: ChainState, objective: Callable[[Spectrum], jax.Array], temperature: ArrayLike
) -> tuple[ChainState, StepInfo]:
    """The state after a step, and whether it moved. A spectrum's stationary weight is exp(objective / temperature).

    The spectrum needs `max_classes(M) + 2` slots, as `random_start` gives it.
    """
    steps = Steps(step_draws(key)[None], as_float(temperature)[None], jnp.zeros(1))
    state = jax.tree.map(jnp.asarray, state)
    state, _, moved = until_a_move(state, steps, lambda state, edit: objective(edited(state.spectrum, edit)))
    return state, StepInfo(moved)
