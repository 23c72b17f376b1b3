"""Many Metropolis chains, cooled or at a fixed temperature."""

import math
from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxrel.analysis.informative.objective import Objective, Outcome
from jaxrel.kernels.informative.search import ChainState, Steps, step_draws, until_a_move
from jaxrel.records.spectrum import AnyArray
from jaxrel.runtime import chunks
from jaxrel.runtime.device import program
from jaxrel.runtime.keys import replicate_keys

_TEMPERATURES = 15.0, 0.02  # first and last, in units of 1 / M, the scale of moving one observation
_LEANINGS = -2.0, 14.0  # in units of 1 / sqrt(M), the scale of adding a class
_LEANING_SHARE = 0.7  # of the steps, over which a chain's leaning fades
_MOST_AHEAD = 32  # steps tried at once; about one in ten moves, so more would seldom be reached
_ROUND_STEPS = 500  # between two chances for Ctrl-C
_LEAST_TRIES = 100  # in a round, however many steps are tried at once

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


class Chain(NamedTuple):
    """A chain under way."""

    number: AnyArray
    state: ChainState
    best: ChainState
    n_steps: AnyArray
    n_moves: AnyArray


def schedule_of(sample_size: int, n_steps: int, temperature: float | None) -> Schedule:
    """Cool, unless a temperature is given.

    The number of classes freezes early, and not always at its best value. So at first each cooling chain leans
    toward a number of its own.
    """
    if temperature is not None:
        return Schedule(n_steps, float(temperature), cooling=0.0, leaning=0.0)
    hot, cold = _TEMPERATURES
    cooling = math.log(hot / cold) / max(n_steps - 1, 1)
    return Schedule(n_steps, hot / sample_size, cooling, leaning=1 / math.sqrt(sample_size))


def _next_steps(key: jax.Array, chain: Chain, schedule: Schedule, n: int) -> Steps:
    step = chain.n_steps + jnp.arange(n, dtype=jnp.int32)
    temperature = schedule.first_temperature * jnp.exp(-schedule.cooling * step.astype(float))
    spread = (0.125 + 0.618034 * chain.number) % 1  # the golden ratio spreads any number of chains evenly
    own_leaning = _LEANINGS[0] + spread * (_LEANINGS[1] - _LEANINGS[0])
    fading = jnp.maximum(1 - step / (_LEANING_SHARE * schedule.n_steps), 0)
    return Steps(
        draws=jax.vmap(lambda step: step_draws(jax.random.fold_in(key, step)))(step),
        temperature=jnp.where(step < schedule.n_steps, temperature, -1),
        class_reward=own_leaning * schedule.leaning * fading,
    )


def _round(
    key: jax.Array, schedule: Schedule, objective: Objective, n_ahead: int, keep_trace: bool, chains: Chain
) -> tuple[Chain, _Trace]:
    """Some tries of `n_ahead` steps each."""
    n_tries = max(_ROUND_STEPS // n_ahead, _LEAST_TRIES)

    def run(key: jax.Array, start: Chain) -> tuple[Chain, _Trace]:
        all_steps = _next_steps(key, start, schedule, n_tries * n_ahead)

        def try_steps(chain: Chain, _: None) -> tuple[Chain, _Trace]:
            first = chain.n_steps - start.n_steps
            steps = jax.tree.map(lambda x: lax.dynamic_slice_in_dim(x, first, n_ahead), all_steps)
            state, n_taken, moved = until_a_move(chain.state, steps, objective.after)
            best = jax.tree.map(partial(jnp.where, state.objective > chain.best.objective), state, chain.best)
            chain = Chain(chain.number, state, best, chain.n_steps + n_taken, chain.n_moves + moved)
            return chain, (chain.n_steps, state.objective) if keep_trace else None

        # Unrolling spares a wide device the launches that count the tries and copy the state.
        return lax.scan(try_steps, start, length=n_tries, unroll=min(n_ahead, 4))

    return jax.vmap(run)(replicate_keys(key, 1, chains.number), chains)


_round_program = program(_round, "n_ahead", "keep_trace")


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
) -> Outcome:
    """Run the chains with these `numbers`."""
    n_chains, n_slots = starts.spectrum.frequency.shape
    zeros = np.zeros(n_chains, np.int32)
    chains = Chain(numbers, starts, starts, n_steps=zeros, n_moves=zeros)
    step_bytes = 64 * _LEAST_TRIES + objective.move_bytes(n_slots)
    n_ahead = chunks.width(_MOST_AHEAD, n_chains * step_bytes)
    chain_bytes = max(n_ahead * step_bytes, 2**18)
    trace = np.full((n_chains, schedule.n_steps + 1 if keep_trace else 1), np.nan)
    trace[:, 0] = starts.objective
    n_reported = 0
    advance = partial(_round_program, key, schedule, objective, n_ahead, keep_trace)
    while chains.n_steps.min() < schedule.n_steps:
        chains, visited = chunks.map_rows(advance, chains, chain_bytes, "chains", progress=False)
        if keep_trace:
            steps, values = visited
            np.put_along_axis(trace, np.minimum(steps, schedule.n_steps), values, axis=1)
        n_done = n_chains * min(int(chains.n_steps.min()), schedule.n_steps) // schedule.n_steps
        report(n_done - n_reported)
        n_reported = n_done
    path = _filled_forward(trace) if keep_trace else None
    return Outcome(chains.state.spectrum, chains.best.spectrum, chains.n_moves, path)
