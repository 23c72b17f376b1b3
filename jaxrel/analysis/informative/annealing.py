"""Many Metropolis chains, cooled or at a fixed temperature."""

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
from jaxrel.runtime.replicates import replicate_keys

_SEGMENT = 500  # steps between two chances for Ctrl-C
_HOT, _COLD = 3.0, 0.02  # in units of 1 / M, the scale of moving one observation


class Progress(NamedTuple):
    """A chain under way."""

    state: kernels.ChainState
    best: kernels.ChainState
    n_moves: Any


def schedule(sample_size: int, n_steps: int, temperature: float | None) -> np.ndarray:
    """The temperature of each step."""
    return np.geomspace(_HOT, _COLD, n_steps) / sample_size if temperature is None else np.full(n_steps, temperature)


def _segment(
    key: jax.Array, numbers: jax.Array, chains: Progress, steps: Any, objective: Objective
) -> tuple[Progress, jax.Array]:
    def run(key: jax.Array, chain: Progress) -> tuple[Progress, jax.Array]:
        def step(chain: Progress, inputs: tuple[jax.Array, jax.Array]) -> tuple[Progress, jax.Array]:
            key, temperature = inputs
            state, info = kernels.metropolis_step(key, chain.state, objective, temperature)
            best = jax.tree.map(partial(jnp.where, state.objective > chain.best.objective), state, chain.best)
            after = Progress(state, best, chain.n_moves + info.accepted)
            return jax.tree.map(partial(jnp.where, temperature >= 0), after, chain), state.objective

        return lax.scan(step, chain, (jax.vmap(partial(jax.random.fold_in, key))(steps[0]), steps[1]))

    return jax.vmap(run)(replicate_keys(key, 1, numbers), chains)


_segment_program = program(_segment)


def anneal(
    key: jax.Array,
    numbers: np.ndarray,
    starts: kernels.ChainState,
    temperatures: np.ndarray,
    objective: Objective,
    keep_trace: bool,
    advance: Any,
) -> tuple[Progress, Any]:
    """Run the chains with these `numbers`. Gives their ends, and if asked their objectives after each step."""
    chains, traces = Progress(starts, starts, np.zeros(len(numbers), np.int64)), []
    for first in range(0, len(temperatures), _SEGMENT):
        part = temperatures[first : first + _SEGMENT]
        steps = first + np.arange(_SEGMENT), np.pad(part, (0, _SEGMENT - len(part)), constant_values=-1)  # -1: no step

        def run(rows: tuple[np.ndarray, Progress], steps: Any = steps) -> Any:
            after, trace = _segment_program(key, *rows, steps, objective)
            return after, trace if keep_trace else None

        chains, trace = map_rows(run, (numbers, chains), 2**18, "chains", progress=False)
        traces.append(trace[:, : len(part)] if keep_trace else None)
        advance(len(numbers) * (first + len(part)) // len(temperatures) - len(numbers) * first // len(temperatures))
    return chains, np.hstack(traces) if keep_trace else None
