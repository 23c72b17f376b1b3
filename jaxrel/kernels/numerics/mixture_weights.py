"""The weights of a mixture of given components, by maximum likelihood in a few Newton steps."""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax

PSEUDOCOUNT = 1e-3  # items added to each component: too few to matter, but they make the optimum unique
_MOST_STEPS = 60  # about 10 are usual, and under 20 with 2**53 items
_TOLERANCE = 1e-4  # nats that the last step may gain; Newton's method leaves far less after it
_FIRST_SLACK = 0.1  # the start that took fewest steps
_TO_BOUNDARY = 0.99  # the most of its value that a weight may lose in one step
_CUT = 0.3  # the barrier falls to this share of itself after a blocked step,
_DEEPEST_CUT = 0.02  # and to this share after a full one
_RIDGE = 16  # rounding errors added to the Hessian's diagonal, so that it stays positive definite


class Weights(NamedTuple):
    """A point on the way to the optimum."""

    n_items: jax.Array
    """The expected number of items in each component."""
    slack: jax.Array
    """The Lagrange multipliers that keep those numbers positive."""
    covariance: jax.Array
    """Of those numbers, as the inverse of the Hessian."""
    step_length: jax.Array
    n_steps: jax.Array
    converged: jax.Array


def membership(likelihood: jax.Array, n_items: jax.Array) -> jax.Array:
    """The chance that an item of each kind came from each component."""
    joint = likelihood * n_items
    return joint * (1 / jnp.sum(joint, axis=1, keepdims=True))


def _inverse(matrix: jax.Array) -> jax.Array:
    """Of a small positive definite matrix, by the sweep operator.

    JAX's own solvers call LAPACK on a CPU, and batches of those calls can stall when every core runs one.
    """
    index = jnp.arange(len(matrix))
    entry = partial(lax.dynamic_index_in_dim, keepdims=False, allow_negative_indices=False)

    def sweep(pivot: jax.Array, swept: jax.Array) -> jax.Array:
        is_pivot = index == pivot
        row = entry(swept, pivot)
        column = jnp.where(is_pivot, -1, row)
        # Fused into the update, these would be computed again for every element, ten times as slowly.
        column, scaled, keep = lax.optimization_barrier((column, column / entry(row, pivot), 1.0 - is_pivot))
        return swept * keep * keep[:, None] - column[:, None] * scaled

    return -lax.fori_loop(0, len(matrix), sweep, matrix)


def _longest_step(relative_change: jax.Array) -> jax.Array:
    return 1 / jnp.maximum(jnp.max(-relative_change) / _TO_BOUNDARY, 1)


def fit_weights(likelihood: jax.Array, multiplicity: jax.Array) -> Weights:
    """Maximise sum(multiplicity log(likelihood @ n)) - sum(n) + PSEUDOCOUNT sum(log n) over n.

    `likelihood` has a row for each kind of item, at any scale, and a column for each component. This is a primal-dual
    interior-point method whose barrier stops falling at the pseudocount.
    """
    n_components = likelihood.shape[1]
    rounding = jnp.finfo(likelihood.dtype).eps
    tolerance = _TOLERANCE + rounding * jnp.sum(multiplicity)

    def step(now: Weights) -> Weights:
        gap = now.n_items * now.slack
        cut = jnp.maximum(_CUT * (1 - now.step_length) ** 2, _DEEPEST_CUT)
        barrier = jnp.maximum(cut * jnp.mean(gap), PSEUDOCOUNT)
        per_item = 1 / (likelihood @ now.n_items)
        gradient = (multiplicity * per_item) @ likelihood - 1 + barrier / now.n_items
        curvature = (likelihood.T * (multiplicity * per_item**2)) @ likelihood
        covariance = _inverse(curvature + jnp.diag((now.slack + _RIDGE * rounding) / now.n_items))
        direction = covariance @ gradient
        change = direction / now.n_items
        slack_change = barrier / gap - 1 - change
        length = _longest_step(change)
        slack_length = _longest_step(slack_change)
        return Weights(
            n_items=now.n_items * (1 + length * change),
            slack=now.slack * (1 + slack_length * slack_change),
            covariance=covariance,
            step_length=jnp.minimum(length, slack_length),
            n_steps=now.n_steps + 1,
            converged=(jnp.max(gap) < 2 * PSEUDOCOUNT) & (gradient @ direction < tolerance),
        )

    def unfinished(now: Weights) -> jax.Array:
        return ~now.converged & (now.n_steps < _MOST_STEPS)

    ones = jnp.ones(n_components, likelihood.dtype)
    start = Weights(
        n_items=multiplicity @ membership(likelihood, ones) + 1,
        slack=_FIRST_SLACK * ones,
        covariance=jnp.diag(ones),
        step_length=jnp.zeros((), likelihood.dtype),
        n_steps=jnp.zeros((), jnp.int32),
        converged=jnp.zeros((), bool),
    )
    return lax.while_loop(unfinished, step, start)
