"""The loop of L-BFGS."""

from collections.abc import Callable
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxrel.kernels.networks.descent import Descent, descend, is_over, start_descent
from jaxrel.runtime.device import program
from jaxrel.runtime.progress import progress_bar


class Minimum(NamedTuple):
    """Where a fit stopped."""

    point: np.ndarray
    value: np.ndarray
    converged: bool
    n_iterations: int


def _start(points: jax.Array, memory_size: int) -> Descent:
    return (
        start_descent(points, memory_size) if points.ndim == 1 else jax.vmap(lambda x: _start(x, memory_size))(points)
    )


def _advance(descent: Descent, value: jax.Array, gradient: jax.Array, tolerance: float) -> tuple[Descent, jax.Array]:
    if gradient.ndim > 1:
        return jax.vmap(_advance, (0, 0, 0, None))(descent, value, gradient, tolerance)
    descent = descend(descent, value, gradient, tolerance)
    return descent, is_over(descent, tolerance)


_start_program, _advance_program = program(_start, "memory_size"), program(_advance)


def minimize(
    objective: Callable[[Any], tuple[Any, Any]],
    start: np.ndarray,
    tolerance: float,
    max_iterations: int,
    progress: bool | None,
    memory_size: int = 10,
) -> Minimum:
    """Minimise until at most `tolerance` is left to gain. Each row of a 2-D `start` is a problem of its own.

    `objective` gives the value and the gradient. An iteration is one call of it. Call this inside `scope`.
    """
    descent, n_iterations, over = _start_program(start, memory_size), 0, np.array(False)
    with progress_bar(max_iterations, "fit", progress) as advance:
        while n_iterations < max_iterations and not np.asarray(over).all():
            descent, over = _advance_program(descent, *objective(descent.trial), tolerance)
            n_iterations += 1
            advance(1)
    converged = bool((np.asarray(descent.gain) < tolerance).all())
    return Minimum(np.asarray(descent.point), np.asarray(descent.value), converged, n_iterations)
