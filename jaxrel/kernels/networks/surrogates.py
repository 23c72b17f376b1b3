"""What a source adds to the prediction of a target, in the data and in surrogates.

A ring is a few steps that are interchangeable unless the source drives the target, such as one moment of a film in
successive repeats. A surrogate turns the source's values round the ring, and leaves the target's in place.

Everything is measured from its mean over the ring, and the regressions are linear. So the residuals of a regression
without the source follow exactly from those of one regression with all sources.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxrel.kernels.numerics.precision import full_precision
from jaxrel.records.spectrum import AnyArray

_LEAST_OWN_SHARE = 10  # times the ridge. An input with less variance of its own is a copy or a sum of others


class Rings(NamedTuple):
    """Steps as `(places in a ring, rings, ...)`. A ring of equal steps adds nothing, and serves as padding."""

    spins: AnyArray
    """`(..., sources)`, of 0 and 1, at time t."""
    outside: AnyArray
    """`(..., inputs)`: whatever else all targets are regressed on, perhaps with no column."""
    targets: AnyArray
    """`(..., 1 + spans, targets)`: each target's spin at t + 1, and then what it did in some spans before t."""


class RingMoments(NamedTuple):
    """Sums of products over steps, which add over parts of a recording. The inputs are `spins`, then `outside`."""

    inputs: jax.Array
    """`(inputs, inputs)`."""
    mixed: jax.Array
    """`(inputs, 1 + spans, targets)`."""
    own: jax.Array
    """`(targets, 1 + spans, 1 + spans)`."""


class RingRegression(NamedTuple):
    """Each target on the inputs and its own past, and each source on the other inputs."""

    weights: jax.Array
    """`(inputs, targets)`. A spin's weight is what turning it on adds to the probability that the target is on."""
    past_weights: jax.Array
    """`(spans, targets)`."""
    to_unique: jax.Array
    """`(inputs, sources)`: from the inputs to the part of each source that the other inputs do not explain."""
    unique_weights: jax.Array
    """`(targets, sources)`: how much of that part a target's residual regains when the source is left out."""


def _centred(rings: Rings) -> tuple[jax.Array, jax.Array]:
    """The inputs and the targets, less their means over each ring, with a row for each step."""
    inputs = jnp.concatenate([rings.spins, rings.outside], axis=2)

    def centre(x: jax.Array) -> jax.Array:
        return (x - sum(x) / len(x)).reshape(-1, *x.shape[2:])

    return centre(inputs), centre(jnp.asarray(rings.targets, inputs.dtype))


@full_precision
def ring_moments(rings: Rings) -> RingMoments:
    """What `ring_regression` needs to know of some rings."""
    inputs, targets = _centred(rings)
    return RingMoments(
        inputs=inputs.T @ inputs,
        mixed=jnp.einsum("tp,tai->pai", inputs, targets),
        own=jnp.einsum("tai,tbi->iab", targets, targets),
    )


def _ridge(squares: jax.Array) -> jax.Array:
    """What to add to these sums of squares, so that constant and repeated columns do no harm."""
    return jnp.finfo(squares.dtype).eps ** (2 / 3) * (squares + 1)


def _inverse(products: jax.Array, squares: jax.Array) -> jax.Array:
    return jnp.linalg.inv(products + jnp.diag(_ridge(squares)))


@full_precision
def ring_regression(moments: RingMoments, n_free: jax.Array, n_sources: int) -> RingRegression:
    """Least squares, from the sum of `ring_moments` over all rings.

    `n_free` is the number of steps in those rings, less one for each ring. `n_sources` is static.
    """
    squares = jnp.diag(moments.inputs)
    inverse = _inverse(moments.inputs, squares)
    on_inputs = jnp.einsum("pq,qai->pai", inverse, moments.mixed)
    left = moments.own - jnp.einsum("pai,pbi->iab", moments.mixed, on_inputs)
    past_inverse = jax.vmap(_inverse)(left[:, 1:, 1:], jnp.diagonal(moments.own, axis1=1, axis2=2)[:, 1:])
    past_weights = jnp.einsum("iab,ib->ai", past_inverse, left[:, 1:, 0])
    weights = on_inputs[:, 0] - jnp.sum(on_inputs[:, 1:] * past_weights, axis=1)

    variance = jnp.diag(inverse)[:n_sources]
    is_distinct = _LEAST_OWN_SHARE * _ridge(squares[:n_sources]) * variance < 1
    # A source that the target drives shares variance with the target's past, which leaves less to estimate from.
    past_on_source = on_inputs[:n_sources, 1:]
    added_variance = jnp.einsum("jai,iab,jbi->ij", past_on_source, past_inverse, past_on_source)
    # Both residuals of a pair lie in what the inputs leave free, so by chance they are more alike than a surrogate's.
    share_left = jnp.maximum(1 - jnp.sum(inverse * moments.inputs) / jnp.maximum(n_free, 1), 0)
    return RingRegression(
        weights=weights,
        past_weights=past_weights,
        to_unique=inverse[:, :n_sources] / variance * is_distinct,
        unique_weights=weights[:n_sources].T * jnp.sqrt(share_left / (1 + added_variance / variance)),
    )


@full_precision
def turned_sums(regression: RingRegression, rings: Rings) -> jax.Array:
    """Sums over steps as `(targets, sources, 2, turns)`, for each turn of the rings. Turn 0 is the data.

    A term is the target's residual without the source, times the source's unique part. The second sum is of squares.
    """
    inputs, targets = _centred(rings)
    size = len(rings.spins)
    own = sum(targets[:, 1 + span] * weights for span, weights in enumerate(regression.past_weights))
    residual = targets[:, 0] - inputs @ regression.weights - own
    unique = inputs @ regression.to_unique
    places = (jnp.arange(size)[:, None] + jnp.arange(size)) % size
    turned = unique.reshape(size, -1, unique.shape[1])[places].reshape(size, *unique.shape)

    def over_steps(of_target: jax.Array, of_source: jax.Array) -> jax.Array:
        return of_target.T @ of_source

    def sums(turned: jax.Array) -> jax.Array:
        """The residual without source j is `residual + regained[:, j] * unique[:, j]`, here multiplied out."""
        regained = regression.unique_weights
        ones = jnp.ones((len(unique), 1), unique.dtype)
        both = unique * turned
        total = over_steps(residual, turned) + regained * over_steps(ones, both)
        squares = (
            over_steps(residual**2, turned**2)
            + 2 * regained * over_steps(residual, both * turned)
            + regained**2 * over_steps(ones, both**2)
        )
        return jnp.stack([total, squares], axis=-1)

    return jnp.moveaxis(jax.vmap(sums)(turned), 0, -1)
