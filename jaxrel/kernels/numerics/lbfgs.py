"""L-BFGS that asks for one value and gradient at a time, so that the caller can compute them in chunks.

A step has no loop and no branch. On a GPU, optax's two loops over the memory cost hundreds of launches, which is more
than most of the likelihoods do. The compact form (Byrd, Nocedal & Schnabel 1994) gives the same direction.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp

_MOST_TRIALS = 40  # along one direction, after which the line search has failed
# The weak Wolfe conditions: a step gains this share of what the slope promised, and leaves at most this share of it.
_LEAST_GAIN = 1e-4
_MOST_SLOPE = 0.9


class Memory(NamedTuple):
    """The latest moves of the point and changes of the gradient, in a ring. Unused rows are zero."""

    moves: jax.Array
    changes: jax.Array
    curvatures: jax.Array
    """Each move times its change."""
    inverse: jax.Array
    """Of the triangle whose [i, j] is change i times move j, where j is not later than i."""
    n_pairs: jax.Array


class Descent(NamedTuple):
    """A minimisation in progress. It wants the value and gradient at `trial`."""

    trial: jax.Array
    point: jax.Array
    value: jax.Array
    gradient: jax.Array
    direction: jax.Array
    slope: jax.Array
    step: jax.Array
    too_short: jax.Array
    too_long: jax.Array
    n_trials: jax.Array
    gain: jax.Array
    """An estimate of how much further the value can fall."""


def start_memory(point: jax.Array, size: int) -> Memory:
    """Room for `size` pairs."""
    zeros = partial(jnp.zeros, dtype=point.dtype)
    rows = zeros((size, len(point)))
    return Memory(moves=rows, changes=rows, curvatures=zeros(size), inverse=zeros((size, size)), n_pairs=jnp.int32(0))


def start_descent(point: jax.Array) -> Descent:
    """Begin at `point`, in coordinates where the curvature is near 1."""
    zero = jnp.zeros((), point.dtype)
    infinity = jnp.full((), jnp.inf, point.dtype)
    return Descent(
        trial=point,
        point=point,
        value=infinity,
        gradient=jnp.zeros_like(point),
        direction=jnp.zeros_like(point),
        slope=zero,
        step=zero,
        too_short=zero,
        too_long=infinity,
        n_trials=jnp.int32(0),
        gain=infinity,
    )


def is_over(descent: Descent, tolerance: float) -> jax.Array:
    """Whether the descent has converged, or its line search has failed."""
    return (descent.gain < tolerance) | (descent.n_trials >= _MOST_TRIALS)


def _remember(memory: Memory, move: jax.Array, change: jax.Array, wanted: jax.Array) -> Memory:
    """The memory with this pair in place of its oldest, if the pair is `wanted`."""
    slot = memory.n_pairs % len(memory.moves)
    in_slot = jnp.arange(len(memory.moves)) == slot

    def put(rows: jax.Array, row: jax.Array) -> jax.Array:
        return rows.at[slot].set(jnp.where(wanted, row, rows[slot]))

    # The inverse of a triangle loses its first column, and gains a last row, with no change to the rest.
    inverse = jnp.where(wanted & in_slot, 0, memory.inverse)
    curvature = move @ change
    return Memory(
        moves=put(memory.moves, move),
        changes=put(memory.changes, change),
        curvatures=put(memory.curvatures, curvature),
        inverse=put(inverse, (in_slot.astype(move.dtype) - memory.moves @ change @ inverse) / curvature),
        n_pairs=memory.n_pairs + wanted,
    )


def _over_curvature(memory: Memory, gradient: jax.Array, scale: jax.Array) -> jax.Array:
    """The estimate of the inverse Hessian, times `gradient`. It is `scale` along what the memory has not seen."""
    shares = memory.moves @ gradient @ memory.inverse
    rest = scale * (gradient - shares @ memory.changes)
    return rest + memory.inverse @ (memory.curvatures * shares - memory.changes @ rest) @ memory.moves


def _bisect(descent: Descent, lower: jax.Array) -> Descent:
    """Try a longer step if the value was `lower`, and otherwise a shorter one."""
    too_short = jnp.where(lower, descent.step, descent.too_short)
    too_long = jnp.where(lower, descent.too_long, descent.step)
    step = jnp.where(too_short > 0, jnp.minimum(4 * too_short, (too_short + too_long) / 2), too_long / 3)
    return descent._replace(step=step, too_short=too_short, too_long=too_long, n_trials=descent.n_trials + 1)


def descend(
    descent: Descent, memory: Memory, value: jax.Array, gradient: jax.Array, tolerance: float
) -> tuple[Descent, Memory]:
    """Take the trial if it meets the weak Wolfe conditions, or else bisect; then choose the next."""
    rounding = 64 * jnp.finfo(value.dtype).eps * jnp.abs(value)
    new_slope = gradient @ descent.direction
    highest = descent.value + _LEAST_GAIN * descent.step * descent.slope + rounding
    lower = jnp.isfinite(value + new_slope) & (value <= highest)
    over = is_over(descent, tolerance)
    taken = lower & (new_slope >= _MOST_SLOPE * descent.slope) & ~over

    move = descent.trial - descent.point
    change = gradient - descent.gradient
    curved = move @ change > 0  # false at the start, where nothing has moved
    memory = _remember(memory, move, change, taken & curved)
    update = _over_curvature(memory, gradient, jnp.where(curved, move @ change / (change @ change), 1))
    direction = -jnp.where(gradient @ update > 0, update, gradient)
    slope = gradient @ direction
    accepted = start_descent(descent.trial)._replace(
        value=value,
        gradient=gradient,
        direction=direction,
        slope=slope,
        step=jnp.ones_like(value),
        gain=jnp.maximum(-slope, gradient @ gradient) / 2,
    )
    moved = jax.tree.map(partial(jnp.where, taken), accepted, _bisect(descent, lower))
    return moved._replace(trial=moved.point + jnp.where(over, 0, moved.step) * moved.direction), memory
