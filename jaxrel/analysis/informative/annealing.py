"""Many Metropolis chains, cooled or at a fixed temperature."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxrel import kernels
from jaxrel.analysis.informative.objective import Objective
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.device import program
from jaxrel.runtime.keys import replicate_keys

_SEGMENT = 500  # steps between two chances for Ctrl-C
_HOT, _COLD = 15.0, 0.02  # in units of 1 / M, the scale of moving one observation
_LEANINGS = -2.0, 14.0  # in units of 1 / sqrt(M), the scale of adding a class


class Progress(NamedTuple):
    """A chain under way."""

    state: kernels.ChainState
    best: kernels.ChainState
    n_moves: Any


class Schedule(NamedTuple):
    """What changes from step to step. A negative temperature is padding, and makes no step."""

    number: Any
    temperature: Any
    leaning: Any
    """The scale of each chain's own reward for a class."""


def schedule(sample_size: int, n_steps: int, temperature: float | None) -> Schedule:
    """Cool, unless a temperature is given.

    The number of classes freezes early, and not always at its best value. So at first each cooling chain leans
    toward a number of its own.
    """
    number = np.arange(n_steps)
    if temperature is not None:
        return Schedule(number, np.full(n_steps, float(temperature)), np.zeros(n_steps))
    leaning = np.maximum(1 - number / (0.7 * n_steps), 0) / np.sqrt(sample_size)
    return Schedule(number, np.geomspace(_HOT, _COLD, n_steps) / sample_size, leaning)


def _segment(key: jax.Array, numbers: jax.Array, chains: Progress, steps: Schedule, objective: Objective) -> Any:
    def run(key: jax.Array, chain: Progress, own_leaning: jax.Array) -> tuple[Progress, jax.Array]:
        def step(chain: Progress, inputs: tuple[jax.Array, Schedule]) -> tuple[Progress, jax.Array]:
            key, now = inputs
            reward = own_leaning * now.leaning

            def rewarded(state: kernels.ChainState, sign: int) -> kernels.ChainState:
                return state._replace(objective=state.objective + sign * reward * state.spectrum.n_classes)

            state, info = kernels.metropolis_step(
                key, rewarded(chain.state, 1), lambda x: objective(x) + reward * x.n_classes, now.temperature
            )
            state = rewarded(state, -1)
            best = jax.tree.map(partial(jnp.where, state.objective > chain.best.objective), state, chain.best)
            after = Progress(state, best, chain.n_moves + info.accepted)
            return jax.tree.map(partial(jnp.where, now.temperature >= 0), after, chain), state.objective

        return lax.scan(step, chain, (jax.vmap(partial(jax.random.fold_in, key))(steps.number), steps))

    spread = (0.125 + 0.618034 * numbers) % 1  # the golden ratio spreads any number of chains evenly
    return jax.vmap(run)(replicate_keys(key, 1, numbers), chains, _LEANINGS[0] + spread * (_LEANINGS[1] - _LEANINGS[0]))


_segment_program = program(_segment)


def anneal(
    key: jax.Array,
    numbers: np.ndarray,
    starts: kernels.ChainState,
    steps: Schedule,
    objective: Objective,
    keep_trace: bool,
    report: Callable[[int], object],
) -> tuple[Progress, Any]:
    """Run the chains with these `numbers`. Gives their ends, and if asked their objectives after each step."""
    chains, traces, n_steps = Progress(starts, starts, np.zeros(len(numbers), np.int64)), [], len(steps.number)

    def run(part: Schedule, rows: tuple[np.ndarray, Progress]) -> Any:
        after, trace = _segment_program(key, *rows, part, objective)
        return after, trace if keep_trace else None

    for first in range(0, n_steps, _SEGMENT):
        n = min(_SEGMENT, n_steps - first)
        part = Schedule(*(np.pad(x[first : first + n], (0, _SEGMENT - n), constant_values=-1) for x in steps))
        chains, trace = map_rows(partial(run, part), (numbers, chains), 2**18, "chains", progress=False)
        if keep_trace:
            traces.append(trace[:, :n])
        report(len(numbers) * (first + n) // n_steps - len(numbers) * first // n_steps)
    return chains, np.hstack(traces) if keep_trace else None
