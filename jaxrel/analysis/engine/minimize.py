"""The loop of L-BFGS."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.tree_util import Partial

from jaxrel.kernels.numerics.lbfgs import Descent, descend, is_over, start_descent
from jaxrel.runtime.data_passes import to_device
from jaxrel.runtime.device import on_cpu, program
from jaxrel.runtime.progress import progress_bar

_QUEUED = 8  # iterations between looks at the stop flag; an accelerator wastes those past the end of a descent


class Minimum(NamedTuple):
    """Where a fit stopped."""

    point: np.ndarray
    value: np.ndarray
    converged: bool
    n_iterations: int


def _start(points: jax.Array, memory_size: int) -> tuple[Descent, jax.Array]:
    start = partial(start_descent, memory_size=memory_size)
    return (start if points.ndim == 1 else jax.vmap(start))(points), jnp.int32(0)


def _advance(
    descent: Descent, n_iterations: jax.Array, value: jax.Array, gradient: jax.Array, tolerance: float, branch: bool
) -> tuple[Descent, jax.Array, jax.Array]:
    arguments, side_by_side = (descent, value, gradient), jax.vmap(partial(descend, tolerance=tolerance))
    if gradient.ndim > 1:
        moved = side_by_side(*arguments)
    elif branch:
        moved = descend(descent, value, gradient, tolerance)
    else:  # a GPU asks the host which branch to take, but a batch takes both
        moved = jax.tree.map(lambda x: x[0], side_by_side(*jax.tree.map(lambda x: x[None], arguments)))
    return moved, n_iterations + ~is_over(descent, tolerance).all(), is_over(moved, tolerance).all()


def _advance_until(
    objective: Partial, descent: Descent, n_iterations: jax.Array, last: int, tolerance: float
) -> tuple[Descent, jax.Array, jax.Array]:
    def step(state: tuple[Descent, jax.Array, jax.Array]) -> tuple[Descent, jax.Array, jax.Array]:
        value, gradient = objective(state[0].trial)
        return _advance(state[0], state[1], value, gradient, tolerance, branch=True)

    return lax.while_loop(lambda state: (state[1] < last) & ~state[2], step, (descent, n_iterations, jnp.array(False)))


def _evaluate(objective: Partial, point: jax.Array) -> Any:
    return objective(point)


_start_program, _advance_program = program(_start, "memory_size"), program(_advance, "branch")
_until_program, _evaluate_program = program(_advance_until), program(_evaluate)


def minimize(
    objective: Callable[[Any], tuple[Any, Any]],
    start: np.ndarray,
    tolerance: float,
    max_iterations: int,
    progress: bool | None,
    memory_size: int = 10,
) -> Minimum:
    """Minimise until at most `tolerance` is left to gain. Each row of a 2-D `start` is a problem of its own.

    `objective` gives the value and the gradient, through programs and `data_passes` alone, so that an accelerator is
    not waited for. Or it is a `Partial` of pure JAX, which a CPU compiles into the loop, as calls would cost more than
    a small problem does. An iteration is one evaluation. Call this inside `scope`.
    """
    (descent, n_iterations), limit, branch = _start_program(start, memory_size), to_device(tolerance), on_cpu()
    fused = branch and isinstance(objective, Partial)
    if isinstance(objective, Partial) and not fused:
        objective = partial(_evaluate_program, to_device(objective))
    stride = 1 if branch and not fused else _QUEUED
    with progress_bar(max_iterations, "fit", progress) as advance:
        for first in range(0, max_iterations, stride):
            n = min(stride, max_iterations - first)
            if fused:
                descent, n_iterations, over = _until_program(objective, descent, n_iterations, first + n, limit)
            else:
                for _ in range(n):
                    seen = objective(descent.trial)
                    descent, n_iterations, over = _advance_program(descent, n_iterations, *seen, limit, branch)
            if np.asarray(over):
                break
            advance(n)
    converged = bool((np.asarray(descent.gain) < tolerance).all())
    return Minimum(np.asarray(descent.point), np.asarray(descent.value), converged, int(n_iterations))
