"""The exact likelihood with hidden units, as a hidden Markov model over their 2^H states.

A step from hidden state z to z' has the weight leave[z] link[z, z'] enter[z'], and `link` is the same at every step.

Time can be cut into segments that run side by side. Each first multiplies its steps into one transfer matrix. A scan
of logarithmic depth over those gives the message that enters each segment, which then fills in its own steps. That is
2^H times the arithmetic of taking the steps in turn, so it pays only on a device that would otherwise stand idle.
"""

import math
from functools import partial, reduce
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

from jaxrel.kernels.networks.kinetic import Network, Steps, drive, pull_back
from jaxrel.kernels.numerics.precision import full_precision
from jaxrel.kernels.numerics.special import log1p


class StepWeights(NamedTuple):
    """The factors of each step, scaled to a largest value of 1."""

    leave: jax.Array
    link: jax.Array
    enter: jax.Array
    log_scale: jax.Array
    moves: jax.Array


def all_states(n: int, dtype: jnp.dtype) -> jax.Array:
    """The 2^n rows of -1 and +1."""
    return (2 * (jnp.arange(2**n)[:, None] >> jnp.arange(n) & 1) - 1).astype(dtype)


def halves(x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """exp(x) and exp(-x), each over exp|x|."""
    decay = jnp.exp(-2 * jnp.abs(x))
    return lax.optimization_barrier((jnp.where(x < 0, decay, 1), jnp.where(x < 0, 1, decay)))


def _sum_log_two_cosh(a: jax.Array, b: jax.Array) -> jax.Array:
    """The sum over i of log 2cosh(a[i, t] + b[i, z]), as [z, t]. One logarithm serves a product of several terms."""
    n_groups = math.ceil(len(a) / (12 if a.dtype == jnp.float64 else 4))
    size = math.ceil(len(a) / n_groups)
    padding = (0, n_groups * size - len(a)), (0, 0)  # each row of padding adds log 2

    def add_group(total: jax.Array, group: tuple[jax.Array, ...]) -> tuple[jax.Array, None]:
        a_up, a_down, b_up, b_down = lax.optimization_barrier(group)  # fused, the slicing would not vectorise
        factors = (b_up[i, :, None] * a_up[i] + b_down[i, :, None] * a_down[i] for i in range(size))
        return total - log1p(lax.optimization_barrier(2.0**size / reduce(jnp.multiply, factors) - 1)), None

    groups = tuple(half.reshape(n_groups, size, -1) for x in (a, b) for half in halves(jnp.pad(x, padding)))
    return lax.scan(add_group, jnp.abs(a).sum(0) + jnp.abs(b).sum(0)[:, None] + len(a) * math.log(2), groups)[0]


def _drives(network: Network, steps: Steps) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Every hidden state; and the two terms of theta: that of each step, and that of each state as [unit, state]."""
    n_observed = steps.spins.shape[1]
    states = all_states(len(network.fields) - n_observed, network.fields.dtype)
    return states, drive(network, steps), network.couplings[:, n_observed:] @ states.T


def step_weights(network: Network, steps: Steps) -> StepWeights:
    """Factor the probability of each step."""
    n = steps.spins.shape[1]
    states, of_step, of_state = _drives(network, steps)
    following = steps.following.astype(of_step.dtype)
    link = of_state[n:].T @ states.T
    leave = following @ of_state[:n] - _sum_log_two_cosh(of_step.T, of_state).T + link.max(axis=1)
    top_leave = leave.max(axis=1, keepdims=True)
    top_enter = jnp.abs(of_step[:, n:]).sum(axis=1, keepdims=True)
    return StepWeights(
        leave=jnp.where(steps.moves[:, None], jnp.exp(leave - top_leave), 1),
        link=jnp.exp(link - link.max(axis=1, keepdims=True)),
        enter=jnp.where(steps.moves[:, None], jnp.exp(of_step[:, n:] @ states.T - top_enter), 1),
        log_scale=(top_leave + top_enter)[:, 0] + (following * of_step[:, :n]).sum(axis=1),
        moves=steps.moves,
    )


def _normalised(x: jax.Array) -> jax.Array:
    return x / x.sum()


def _in_turn(
    link: jax.Array, rows: tuple[jax.Array, ...], start: jax.Array, reverse: bool
) -> tuple[jax.Array, jax.Array]:
    """The message after the last row, and that before each. `start` is a message, or a matrix of them in rows."""

    def step(message: jax.Array, row: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        first, second, moves = row
        # Where a trial ends, the next one starts from the uniform distribution.
        return _normalised(jnp.where(moves, (message * first) @ link * second, 1)), message

    return lax.scan(step, start, rows, reverse=reverse)


def _entering(transfers: jax.Array, start: jax.Array) -> jax.Array:
    """The message that enters each segment, from the segments' transfer matrices."""
    so_far = lax.associative_scan(jax.vmap(lambda earlier, later: _normalised(earlier @ later)), transfers[:-1])
    return jnp.concatenate([start[None], jax.vmap(_normalised)(start @ so_far)])


def _pass(weights: StepWeights, start: jax.Array, n_segments: int, reverse: bool) -> tuple[jax.Array, jax.Array]:
    rows = weights.leave, weights.enter, weights.moves
    through = partial(_in_turn, weights.link, reverse=reverse)
    if n_segments == 1:
        return through(rows, start)
    if n_segments < 1 or len(weights.moves) % n_segments:
        raise ValueError(f"n_segments must divide the {len(weights.moves):,} rows, but it is {n_segments:,}")
    segments = jax.tree.map(lambda x: x.reshape(n_segments, -1, *x.shape[1:]), rows)
    transfers, _ = jax.vmap(through, (0, None))(segments, jnp.eye(len(start), dtype=start.dtype))
    order = slice(None, None, -1 if reverse else 1)
    ends, messages = jax.vmap(through)(segments, _entering(transfers[order], start)[order])
    return ends[order][-1], messages.reshape(weights.leave.shape)


def forward(weights: StepWeights, start: jax.Array, n_segments: int) -> tuple[jax.Array, jax.Array, jax.Array]:
    """From the distribution of the first hidden state: that after the last step, that before each, and its log p."""
    end, messages = _pass(weights, start, n_segments, reverse=False)
    # With a second output the loop would be too large for XLA to compile as one piece, and four times slower.
    totals = jnp.sum((messages * weights.leave) @ weights.link * weights.enter, axis=1)
    return end, messages, jnp.where(weights.moves, jnp.log(totals) + weights.log_scale, 0)


def backward(weights: StepWeights, end: jax.Array, n_segments: int) -> tuple[jax.Array, jax.Array]:
    """From the weight that the future gives the last hidden state: that of the first, and that after each step."""
    turned = weights._replace(leave=weights.enter, link=weights.link.T, enter=weights.leave)
    return _pass(turned, end, n_segments, reverse=True)


def posterior_gradient(
    network: Network, steps: Steps, weights: StepWeights, past: jax.Array, future: jax.Array, units_at_once: int
) -> tuple[Network, jax.Array]:
    """The gradient of the log likelihood and the hidden units' means, from the messages of `forward` and `backward`."""
    moves = steps.moves[:, None]
    states, of_step, of_state = _drives(network, steps)
    left, right = past * weights.leave, future * weights.enter
    ahead = right @ weights.link.T
    left = jnp.where(moves, left / (left * ahead).sum(axis=1, keepdims=True), 0)
    now, then = left * ahead, left @ weights.link * right  # the hidden state's posterior before and after each step
    basis = jnp.concatenate([jnp.ones((1, len(states)), states.dtype), states.T])
    by_state = now.T

    def expected_tanh(unit: tuple[jax.Array, ...]) -> tuple[jax.Array, jax.Array]:
        step_up, step_down, state_up, state_down = unit
        up, down = state_up[:, None] * step_up, state_down[:, None] * step_down
        sums = basis @ (by_state * (up - down) / (up + down))
        return sums[0], sums[1:].sum(axis=1)

    batch_size = units_at_once if units_at_once > 1 else None
    mean_tanh, tanh_by_hidden = lax.map(expected_tanh, (*halves(of_step.T), *halves(of_state)), batch_size=batch_size)
    following = jnp.where(moves, steps.following, 0).astype(states.dtype)
    means = now @ states
    gradient = pull_back(network, steps, jnp.concatenate([following, then @ states], axis=1) - mean_tanh.T)
    pairs = states.T @ (left.T @ right * weights.link).T @ states
    from_hidden = jnp.concatenate([following.T @ means, pairs]) - tanh_by_hidden
    couplings = jnp.concatenate([gradient.couplings, from_hidden], axis=1)
    return gradient._replace(couplings=couplings), jnp.where(moves, means, past @ states)


@full_precision
def kinetic_likelihood(
    network: Network, steps: Steps, n_segments: int = 1, units_at_once: int = 1
) -> tuple[jax.Array, Network, jax.Array]:
    """The exact log likelihood given each trial's first observed spins, its gradient, and the hidden units' means.

    Each trial's first hidden state is uniform. The last row of `steps` must be no step.

    `n_segments`, which must divide the number of rows, and `units_at_once` are static and change only the rounding.
    The defaults suit a CPU. A GPU is fastest with a few rows to a segment, and all units at once.
    """
    weights = step_weights(network, steps)
    uniform = jnp.full(len(weights.link), 1 / len(weights.link), weights.link.dtype)
    _, past, log_p = forward(weights, uniform, n_segments)
    _, future = backward(weights, uniform, n_segments)
    return log_p.sum(), *posterior_gradient(network, steps, weights, past, future, units_at_once)
