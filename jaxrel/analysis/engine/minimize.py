"""The loop of L-BFGS."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.tree_util import Partial

from jaxrel.kernels.numerics.lbfgs import Descent, Memory, descend, is_over, start_descent, start_memory
from jaxrel.runtime.data_passes import passes_per_look, to_device
from jaxrel.runtime.device import program
from jaxrel.runtime.progress import progress_bar

Objective: TypeAlias = Callable[[jax.Array], tuple[jax.Array, jax.Array]]
"""From a point to the value there and its gradient."""

_COMPILED_ITERATIONS = 8  # between two chances for the progress bar and Ctrl-C


class Ending(NamedTuple):
    """How a fit stopped."""

    converged: bool
    n_iterations: int


class Minimum(NamedTuple):
    """Where a fit stopped."""

    point: np.ndarray
    value: np.ndarray
    gradient: jax.Array
    ending: Ending
    gain: np.ndarray
    """An estimate of how much further each value could fall."""


class _State(NamedTuple):
    descent: Descent
    memory: Memory
    n_iterations: jax.Array
    over: jax.Array


def _start(points: jax.Array, memory_size: int) -> _State:
    def start(point: jax.Array) -> tuple[Descent, Memory]:
        return start_descent(point), start_memory(point, memory_size)

    descent, memory = (start if points.ndim == 1 else jax.vmap(start))(points)
    return _State(descent, memory, jnp.int32(0), jnp.array(False))


def _advance(state: _State, value: jax.Array, gradient: jax.Array, tolerance: float) -> _State:
    step = partial(descend, tolerance=tolerance)
    descent, memory = (step if gradient.ndim == 1 else jax.vmap(step))(state.descent, state.memory, value, gradient)
    return _State(descent, memory, state.n_iterations + ~state.over, is_over(descent, tolerance).all())


def _advance_until(objective: Partial, state: _State, last: int, tolerance: float) -> _State:
    def step(state: _State) -> _State:
        value, gradient = objective(state.descent.trial)
        return _advance(state, value, gradient, tolerance)

    return lax.while_loop(lambda state: (state.n_iterations < last) & ~state.over, step, state)


_start_program = program(_start, "memory_size")
_advance_program = program(_advance)
_until_program = program(_advance_until)


def minimize(
    objective: Objective,
    start: np.ndarray,
    *,
    tolerance: float,
    max_iterations: int,
    progress: bool | None,
    memory_size: int = 10,
) -> Minimum:
    """Minimise until at most `tolerance` is left to gain. Each row of a 2-D `start` is a problem of its own.

    `objective` works through programs and `data_passes` alone, so that an accelerator is not waited for. Or it is a
    `Partial` of pure JAX, which is compiled into the loop, as calls would cost more than a small problem does.
    An iteration is one evaluation. Call this inside `scope`.
    """
    state = _start_program(start, memory_size)
    limit = to_device(tolerance)
    compiled = isinstance(objective, Partial)
    stride = _COMPILED_ITERATIONS if compiled else passes_per_look()
    with progress_bar(max_iterations, "fit", progress) as advance:
        for first in range(0, max_iterations, stride):
            n = min(stride, max_iterations - first)
            if compiled:
                state = _until_program(objective, state, first + n, limit)
            else:
                for _ in range(n):
                    state = _advance_program(state, *objective(state.descent.trial), limit)
            if np.asarray(state.over):
                break
            advance(n)
    end = state.descent
    point, value, gain, n_iterations = jax.device_get((end.point, end.value, end.gain, state.n_iterations))
    return Minimum(point, value, end.gradient, Ending(bool((gain < tolerance).all()), int(n_iterations)), gain)
