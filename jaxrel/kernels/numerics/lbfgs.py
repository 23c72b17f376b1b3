"""L-BFGS that asks for one value and gradient at a time, so that the caller can compute them in chunks."""

from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import lax

_MOST_TRIALS = 40


class Descent(NamedTuple):
    """A minimisation in progress. It wants the value and gradient at `trial`."""

    trial: jax.Array
    point: jax.Array
    value: jax.Array
    direction: jax.Array
    slope: jax.Array
    step: jax.Array
    too_short: jax.Array
    too_long: jax.Array
    n_trials: jax.Array
    gain: jax.Array
    """An estimate of how much further the value can fall."""
    memory: Any


def start_descent(point: jax.Array, memory_size: int) -> Descent:
    """Begin at `point`, in coordinates where the curvature is near 1."""
    zero, infinity = jnp.zeros((), point.dtype), jnp.full((), jnp.inf, point.dtype)
    memory = optax.scale_by_lbfgs(memory_size).init(point)
    return Descent(point, point, infinity, 0 * point, zero, zero, zero, infinity, jnp.int32(0), infinity, memory)


def is_over(descent: Descent, tolerance: float) -> jax.Array:
    """Whether the descent has converged, or its line search has failed."""
    return (descent.gain < tolerance) | (descent.n_trials >= _MOST_TRIALS)


def descend(descent: Descent, value: jax.Array, gradient: jax.Array, tolerance: float) -> Descent:
    """Take the trial if it meets the weak Wolfe conditions, or else bisect; then choose the next."""
    rounding = 64 * jnp.finfo(value.dtype).eps * jnp.abs(value)
    new_slope = gradient @ descent.direction
    lower = jnp.isfinite(value + new_slope) & (value <= descent.value + 1e-4 * descent.step * descent.slope + rounding)

    def accept() -> Descent:
        lbfgs = optax.scale_by_lbfgs(len(descent.memory.weights_memory))
        update, memory = lbfgs.update(gradient, descent.memory, descent.trial)
        # optax shortens its first step to unit length, but these coordinates already carry the right scale.
        direction = -jnp.where((descent.memory.count > 0) & (gradient @ update > 0), update, gradient)
        slope = gradient @ direction
        return start_descent(descent.trial, 1)._replace(
            value=value,
            direction=direction,
            slope=slope,
            step=jnp.ones_like(value),
            gain=jnp.maximum(-slope, gradient @ gradient) / 2,
            memory=memory,
        )

    def bisect() -> Descent:
        too_short = jnp.where(lower, descent.step, descent.too_short)
        too_long = jnp.where(lower, descent.too_long, descent.step)
        step = jnp.where(too_short > 0, jnp.minimum(4 * too_short, (too_short + too_long) / 2), too_long / 3)
        return descent._replace(step=step, too_short=too_short, too_long=too_long, n_trials=descent.n_trials + 1)

    over = is_over(descent, tolerance)
    moved = lax.cond(lower & (new_slope >= 0.9 * descent.slope) & ~over, accept, bisect)
    return moved._replace(trial=moved.point + jnp.where(over, 0, moved.step) * moved.direction)
