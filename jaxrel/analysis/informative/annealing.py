"""Many Metropolis chains, cooled or at a fixed temperature, alone or each at the foot of a ladder of temperatures."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxrel.analysis.informative.objective import Objective, Outcome
from jaxrel.kernels.informative.search import ChainState, Steps, exchange, step_draws, until_a_move
from jaxrel.records.spectrum import AnyArray, Spectrum
from jaxrel.runtime import chunks
from jaxrel.runtime.device import program
from jaxrel.runtime.keys import replicate_keys

SMALL_SIZE = 1000
_GROWTH_POWER = 0.6  # found by trial; the number of classes, and the barriers between them, grow about as sqrt(M)
_TEMPERATURES = 15.0, 0.02  # first and last, in units of `growth` / M; moving one observation gains about 1 / M
_FREEZING_POINT = 8.0  # in the same units
_LEANINGS = -2.0, 14.0  # in units of 1 / sqrt(M), the scale of adding a class
_LEANING_SHARE = 0.7  # of the steps, over which a chain's leaning fades
_MOST_AHEAD = 32  # steps tried at once; about one in ten moves, so more would seldom be reached
_ROUND_STEPS = 500  # between two chances for Ctrl-C
_LEAST_TRIES = 100  # in a round, however many steps are tried at once
_SHORTEST_LEG = 100  # steps between two pauses
_LEAST_TRIES_OF_A_LEG = 20
_MOST_LEGS = 400

_Trace: TypeAlias = tuple[jax.Array, jax.Array] | None
"""A chain's number of steps and its objective after every try, if they are kept."""


class Schedule(NamedTuple):
    """How the steps change along a chain."""

    n_steps: int
    first_temperature: float
    cooling: float
    """The fall in the temperature's logarithm at each step."""
    leaning: float
    """The scale of each chain's own reward for a class, at the first step."""
    bulk: float
    """As `until_a_move` takes it."""


class Chain(NamedTuple):
    """A chain under way."""

    number: AnyArray
    heat: AnyArray
    """Its temperature over the schedule's."""
    state: ChainState
    best: ChainState
    n_steps: AnyArray
    n_moves: AnyArray


def growth(sample_size: int) -> float:
    """The factor by which a chain needs more steps, and more heat for each observation, than one on a small sample."""
    return max(sample_size / SMALL_SIZE, 1) ** _GROWTH_POWER


def freezing_point(sample_size: int) -> float:
    """The temperature below which a chain may never change its number of classes."""
    return _FREEZING_POINT * growth(sample_size) / sample_size


def pauses_of(n_steps: int) -> np.ndarray:
    """The steps at which chains are observed, from 0 to the last."""
    leg = _SHORTEST_LEG * math.ceil(n_steps / (_SHORTEST_LEG * _MOST_LEGS))
    return np.append(np.arange(0, n_steps, leg), n_steps)


def schedule_of(sample_size: int, n_steps: int, temperature: float | None) -> Schedule:
    """Cool, unless a temperature is given.

    The number of classes freezes early, and not always at its best value. So at first each cooling chain leans
    toward a number of its own.
    """
    bulk = float(max(sample_size - SMALL_SIZE, 0))
    if temperature is not None:
        return Schedule(n_steps, float(temperature), cooling=0.0, leaning=0.0, bulk=bulk)
    hot, cold = _TEMPERATURES
    cooling = math.log(hot / cold) / max(n_steps - 1, 1)
    return Schedule(n_steps, hot * growth(sample_size) / sample_size, cooling, 1 / math.sqrt(sample_size), bulk)


def _next_steps(key: jax.Array, chain: Chain, schedule: Schedule, stop: int, n: int) -> Steps:
    step = chain.n_steps + jnp.arange(n, dtype=jnp.int32)
    temperature = schedule.first_temperature * jnp.exp(-schedule.cooling * step.astype(float))
    spread = (0.125 + 0.618034 * chain.number) % 1  # the golden ratio spreads any number of chains evenly
    own_leaning = _LEANINGS[0] + spread * (_LEANINGS[1] - _LEANINGS[0])
    fading = jnp.maximum(1 - step / (_LEANING_SHARE * schedule.n_steps), 0)
    return Steps(
        draws=jax.vmap(lambda step: step_draws(jax.random.fold_in(key, step)))(step),
        temperature=jnp.where(step < stop, chain.heat * temperature, -1),
        class_reward=own_leaning * schedule.leaning * fading,
    )


def _round(
    key: jax.Array,
    schedule: Schedule,
    objective: Objective,
    n_tries: int,
    n_ahead: int,
    keep_trace: bool,
    stop: int,
    chains: Chain,
) -> tuple[Chain, _Trace]:
    """Some tries of `n_ahead` steps each, which go no further than step `stop`."""

    def run(key: jax.Array, start: Chain) -> tuple[Chain, _Trace]:
        all_steps = _next_steps(key, start, schedule, stop, n_tries * n_ahead)

        def try_steps(chain: Chain, _: None) -> tuple[Chain, _Trace]:
            first = chain.n_steps - start.n_steps
            steps = jax.tree.map(lambda x: lax.dynamic_slice_in_dim(x, first, n_ahead), all_steps)
            state, n_taken, moved = until_a_move(chain.state, steps, objective.after, schedule.bulk)
            best = jax.tree.map(partial(jnp.where, state.objective > chain.best.objective), state, chain.best)
            n_steps = jnp.minimum(chain.n_steps + n_taken, stop)
            chain = chain._replace(state=state, best=best, n_steps=n_steps, n_moves=chain.n_moves + moved)
            return chain, (chain.n_steps, state.objective) if keep_trace else None

        # Unrolling spares a wide device the launches that count the tries and copy the state.
        return lax.scan(try_steps, start, length=n_tries, unroll=min(n_ahead, 4))

    return jax.vmap(run)(replicate_keys(key, 1, chains.number), chains)


def _exchanges(
    key: jax.Array, leg: int, temperatures: jax.Array, numbers: jax.Array, objectives: jax.Array
) -> jax.Array:
    def of_ladder(key: jax.Array, objectives: jax.Array) -> jax.Array:
        return exchange(jax.random.fold_in(key, leg), objectives, temperatures, leg % 2)

    return jax.vmap(of_ladder)(replicate_keys(key, 2, numbers), objectives)


_round_program = program(_round, "n_tries", "n_ahead", "keep_trace")
_exchanges_program = program(_exchanges)


def _exchanged(key: jax.Array, leg: int, temperatures: np.ndarray, numbers: np.ndarray, chains: Chain) -> Chain:
    """The chains after neighbours on each ladder have been offered each other's state."""
    ladders = numbers, np.reshape(chains.state.objective, (len(numbers), -1))
    swap = partial(_exchanges_program, key, leg, temperatures)
    rungs = chunks.map_rows(lambda chunk: swap(*chunk), ladders, 64 * len(temperatures), "chains", progress=False)
    order = (rungs + len(temperatures) * np.arange(len(numbers))[:, None]).ravel()
    return chains._replace(state=jax.tree.map(lambda x: x[order], chains.state))


def _filled_forward(trace: np.ndarray) -> np.ndarray:
    """Each NaN replaced by the last number before it in its row."""
    steps = np.arange(trace.shape[1])
    for row in trace:
        row[:] = row[np.maximum.accumulate(np.where(np.isnan(row), 0, steps))]
    return trace


def anneal(
    key: jax.Array,
    numbers: np.ndarray,
    schedule: Schedule,
    starts: ChainState,
    objective: Objective,
    *,
    keep_trace: bool,
    report: Callable[[int], object],
    n_rungs: int = 1,
    observe: Callable[[Spectrum], np.ndarray] | None = None,
) -> Outcome:
    """Run the chains with these `numbers`. If there is something to `observe`, they pause for it now and then.

    With several rungs, each has a ladder of warmer companions up to the freezing point, and swaps at every pause.
    """
    n_chains, n_slots = starts.spectrum.frequency.shape
    heats = np.ones(1)
    if n_rungs > 1:
        heats = np.geomspace(1, freezing_point(objective.sample_size) / schedule.first_temperature, n_rungs)
    states = jax.tree.map(lambda x: np.repeat(x, n_rungs, axis=0), starts)
    zeros = np.zeros(n_chains * n_rungs, np.int32)
    streams = (n_rungs * numbers[:, None] + np.arange(n_rungs)).ravel()
    chains = Chain(streams, np.tile(heats, n_chains), states, states, n_steps=zeros, n_moves=zeros)

    step_bytes = 64 * _LEAST_TRIES + objective.move_bytes(n_slots)
    n_ahead = chunks.width(_MOST_AHEAD, len(streams) * step_bytes)
    chain_bytes = max(n_ahead * step_bytes, 2**18)
    n_tries = max(_ROUND_STEPS // n_ahead, _LEAST_TRIES)
    stops = [schedule.n_steps]
    if observe:
        n_tries = max(_SHORTEST_LEG // n_ahead, _LEAST_TRIES_OF_A_LEG)
        stops = pauses_of(schedule.n_steps).tolist()

    trace = np.full((n_chains, schedule.n_steps + 1 if keep_trace else 1), np.nan)
    trace[:, 0] = starts.objective
    draws = []
    n_reported = 0
    for leg, stop in enumerate(stops):
        advance = partial(_round_program, key, schedule, objective, n_tries, n_ahead, keep_trace, stop)
        while chains.n_steps.min() < stop:
            chains, visited = chunks.map_rows(advance, chains, chain_bytes, "chains", progress=False)
            if keep_trace:
                steps, values = visited
                np.put_along_axis(trace, steps[::n_rungs], values[::n_rungs], axis=1)
            n_done = n_chains * int(chains.n_steps.min()) // schedule.n_steps
            report(n_done - n_reported)
            n_reported = n_done
        if n_rungs > 1:
            chains = _exchanged(key, leg, heats * schedule.first_temperature, numbers, chains)
        coldest = jax.tree.map(lambda x: x[::n_rungs], chains)
        if keep_trace:
            trace[:, stop] = coldest.state.objective
        if observe:
            draws.append(observe(coldest.state.spectrum))

    winners = n_rungs * np.arange(n_chains) + np.reshape(chains.best.objective, (n_chains, -1)).argmax(axis=1)
    return Outcome(
        ends=coldest.state.spectrum,
        bests=Spectrum(*(field[winners] for field in chains.best.spectrum)),
        n_moves=coldest.n_moves,
        trace=_filled_forward(trace) if keep_trace else None,
        draws=np.stack(draws, axis=1) if observe else None,
    )
