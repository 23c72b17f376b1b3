"""The loop of L-BFGS."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.kernels.networks.descent import Descent, descend, is_over, start_descent
from jaxrel.runtime.device import on_cpu, program
from jaxrel.runtime.progress import progress_bar
from jaxrel.runtime.sums import resident

_QUEUED = 8  # iterations between looks at an accelerator; those past the end of a descent are wasted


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
    arguments, side_by_side = (descent, value, gradient), jax.vmap(descend, (0, 0, 0, None))
    if gradient.ndim > 1:
        moved = side_by_side(*arguments, tolerance)
    elif branch:
        moved = descend(*arguments, tolerance)
    else:  # a GPU asks the host which branch to take, but a batch takes both
        moved = jax.tree.map(lambda x: x[0], side_by_side(*jax.tree.map(lambda x: x[None], arguments), tolerance))
    return moved, n_iterations + ~is_over(descent, tolerance).all(), is_over(moved, tolerance).all()


_start_program, _advance_program = program(_start, "memory_size"), program(_advance, "branch")


def minimize(
    objective: Callable[[Any], tuple[Any, Any]],
    start: np.ndarray,
    tolerance: float,
    max_iterations: int,
    progress: bool | None,
    memory_size: int = 10,
) -> Minimum:
    """Minimise until at most `tolerance` is left to gain. Each row of a 2-D `start` is a problem of its own.

    `objective` gives the value and the gradient, through programs and `runtime.sums` alone, so that an accelerator is
    not waited for. An iteration is one call of it. Call this inside `scope`.
    """
    descent, n_iterations = _start_program(start, memory_size)
    n_queued, limit = 1 if (branch := on_cpu()) else _QUEUED, resident(tolerance)
    with progress_bar(max_iterations, "fit", progress) as advance:
        for first in range(0, max_iterations, n_queued):
            for _ in range(n := min(n_queued, max_iterations - first)):
                value, gradient = objective(descent.trial)
                descent, n_iterations, over = _advance_program(descent, n_iterations, value, gradient, limit, branch)
            if np.asarray(over):
                break
            advance(n)
    converged = bool((np.asarray(descent.gain) < tolerance).all())
    return Minimum(np.asarray(descent.point), np.asarray(descent.value), converged, int(n_iterations))
