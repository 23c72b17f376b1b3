"""Proximal gradient descent on a smooth cost plus an L1 penalty, one evaluation at a time.

The steps have Barzilai and Borwein's length. The coordinates should have a curvature near 1.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

_STEP_RANGE = 1e-3, 1e3
_BACKTRACK = 0.3
_ROUNDINGS = 16  # a cost that rose by no more than this many rounding errors did not rise


class LassoState(NamedTuple):
    """The best point so far, and the next one to evaluate."""

    point: jax.Array
    value: jax.Array
    """With the penalty."""
    gradient: jax.Array
    """Without it."""
    step: jax.Array
    trial: jax.Array
    gain: jax.Array
    """About how much further the value could fall."""


def start_lasso(point: jax.Array) -> LassoState:
    """The state in which `point` is the first trial."""
    unknown = jnp.full((), jnp.inf, point.dtype)
    return LassoState(point, unknown, jnp.zeros_like(point), jnp.ones_like(unknown), point, unknown)


def lasso_step(state: LassoState, value: jax.Array, gradient: jax.Array, weights: jax.Array) -> LassoState:
    """The next state, from the smooth cost and its gradient at `state.trial`. The penalty is `weights` . |point|."""
    value = value + jnp.sum(weights * jnp.abs(state.trial))
    is_better = value <= state.value + _ROUNDINGS * jnp.finfo(value.dtype).eps * jnp.abs(value)
    moved = state.trial - state.point
    curvature = jnp.sum(moved * (gradient - state.gradient))
    step = jnp.where(curvature > 0, jnp.clip(jnp.sum(moved**2) / curvature, *_STEP_RANGE), 1)
    step = jnp.where(is_better, step, _BACKTRACK * state.step)
    point = jnp.where(is_better, state.trial, state.point)
    gradient = jnp.where(is_better, gradient, state.gradient)

    def after(step: jax.Array | float) -> jax.Array:
        free = point - step * gradient
        return free - jnp.clip(free, -step * weights, step * weights)

    gain = jnp.sum((after(1.0) - point) ** 2) / 2
    return LassoState(point, jnp.where(is_better, value, state.value), gradient, step, after(step), gain)
