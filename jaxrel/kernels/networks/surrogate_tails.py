"""The p-value of a sum whose groups of terms are each turned at random."""

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.stats import norm

from jaxrel.kernels.numerics.precision import full_precision

_LEAST_SQUARES = 1  # about what one coincidence of rare spikes adds, so that less than one cannot score high
_TIE = 1e-4  # scores this close are equal but for rounding, in float32 too
_FEWEST_COUNTED = 10  # a count of surrogates below this is too noisy to be a p-value
_TILTS = 0.5, 200.0  # per standard deviation: from well inside the counted range to where only the best turns are left
_SHRINKAGE = 0.6  # of the search's step; above a half, so that it can undo a turn that it took on an early slope
_N_STEPS = 16  # which leave the tilt within 0.1%, and a p-value of 1e-6 within 2%


def _score(total: jax.Array, squares: jax.Array) -> jax.Array:
    return total / jnp.sqrt(squares + _LEAST_SQUARES)


def _saddlepoint(totals: jax.Array, squares: jax.Array, observed: jax.Array) -> jax.Array:
    """The share of all combinations of turns that score `observed` or more, if it is small (Lugannani & Rice).

    The turns of each group are tilted until the expected sums give that score. The score is taken to be linear in the
    two sums near there, and in that linear form it is a sum over independent groups.
    """

    def tilted(log_tilt: jax.Array, slope: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        terms = totals - slope * squares
        terms = terms - terms.mean(axis=1, keepdims=True)
        exponents = jnp.exp(log_tilt) * _score(terms, jnp.sum(terms**2) / terms.shape[1])
        exponents = exponents - exponents.max(axis=1, keepdims=True)
        weights = jnp.exp(exponents)
        norms = weights.sum(axis=1, keepdims=True)
        return weights / norms, exponents, norms

    def search(state: tuple[jax.Array, jax.Array], step: jax.Array) -> tuple[tuple[jax.Array, jax.Array], None]:
        chances, _, _ = tilted(*state)
        expected_squares = jnp.sum(chances * squares)
        score = _score(jnp.sum(chances * totals), expected_squares)
        return (state[0] + jnp.where(score < observed, step, -step), _score(score / 2, expected_squares)), None

    low, high = jnp.log(jnp.array(_TILTS, totals.dtype))
    steps = (high - low) / 2 * (1 - _SHRINKAGE) * _SHRINKAGE ** jnp.arange(_N_STEPS, dtype=totals.dtype)
    state, _ = lax.scan(search, ((low + high) / 2, jnp.zeros_like(observed)), steps)
    chances, exponents, norms = tilted(*state)
    means = jnp.sum(chances * exponents, axis=1, keepdims=True)
    divergence = jnp.sum(means - jnp.log(norms / totals.shape[1]))
    root = jnp.sqrt(2 * divergence)
    spread = jnp.sqrt(jnp.sum(chances * (exponents - means) ** 2))
    # At the very end of the distribution the approximation fails, and Chernoff's bound is exact.
    return jnp.fmin(norm.sf(root) + norm.pdf(root) * (1 / spread - 1 / root), jnp.exp(-divergence))


@full_precision
def surrogate_p_value(sums: jax.Array, turns: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The score of one pair of units, and its two-sided p-value.

    The score is the sum of the terms over the root of the sum of their squares. If few surrogates reach it, their
    count gives way to a saddlepoint approximation, which resolves far smaller p-values.

    Args:
        sums: `(groups, 2, turns)`: the pair's `turned_sums` in each group of rings.
        turns: `(surrogates, groups)`: by how many places each surrogate turns each group. Give at least 100.
    """
    totals, squares = sums[:, 0], sums[:, 1]
    taken = jax.nn.one_hot(turns, totals.shape[1], dtype=sums.dtype).reshape(len(turns), -1).T
    # With the pair on the left, a batch of pairs is counted along rows, which a CPU does more quickly.
    null = _score(totals.ravel() @ taken, squares.ravel() @ taken)
    observed = _score(totals[:, 0].sum(), squares[:, 0].sum())
    n_above = jnp.sum(null >= observed - _TIE)
    n_below = jnp.sum(null <= observed + _TIE)
    n_beyond = jnp.minimum(n_above, n_below)
    side = jnp.where(n_above < n_below, 1, -1)
    tail = _saddlepoint(side * totals, squares, side * observed)
    counted = (n_beyond + 1).astype(sums.dtype) / (len(turns) + 1)
    return observed, jnp.minimum(2 * jnp.where(n_beyond < _FEWEST_COUNTED, tail, counted), 1)
