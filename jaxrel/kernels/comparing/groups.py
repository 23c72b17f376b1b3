"""Contrasts in a linear model, of one value per row or of the distances between rows, with robust errors."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.precision import full_precision
from jaxrel.kernels.numerics.special import log1p
from jaxrel.records.spectrum import AnyArray

_ROUNDING = 64  # a variance under so many epsilons of the total is none


class LinearModel(NamedTuple):
    """A design, with a row for each observation. Rows of zeros are padding."""

    basis: AnyArray
    """Orthonormal columns that span the tested variable and the covariates."""
    weights: AnyArray
    """A column for each contrast, whose estimate is `values @ weights`."""
    error_weights: AnyArray
    """The same, raised to make up for what the fit takes out of the residuals (Bell & McCaffrey's CR2)."""
    freedom: AnyArray
    """The degrees of freedom of each contrast's variance."""
    cluster: AnyArray | None = None
    """A number below that of the rows, shared by rows that may be dependent. None if all are independent."""


class Contrasts(NamedTuple):
    """An entry for each contrast."""

    estimate: jax.Array
    """For distances, the length of the contrast."""
    variance: jax.Array
    score: jax.Array
    """Their ratio t^2 as a squared normal deviate, so that a contrast of few rows cannot outshout the others."""


def _shrinkage(freedom: jax.Array) -> jax.Array:
    return freedom * ((8 * freedom + 1) / (8 * freedom + 3)) ** 2


def ratio_at_score(score: ArrayLike, freedom: jax.Array) -> jax.Array:
    """The |t| that has this score."""
    return jnp.sqrt(freedom * jnp.expm1(score / _shrinkage(freedom)))


def _scored(estimate: jax.Array, variance: jax.Array, total: jax.Array, model: LinearModel) -> Contrasts:
    """The score is Wallace's approximation. It is finite where rows have no spread, and 0 if all are equal."""
    precision = jnp.finfo(estimate.dtype)
    variance = jnp.maximum(variance, _ROUNDING * precision.eps * total * jnp.sum(model.weights**2, axis=0))
    ratio = estimate**2 / jnp.maximum(variance, precision.tiny)
    return Contrasts(estimate, variance, _shrinkage(model.freedom) * log1p(ratio / model.freedom))


def _by_cluster(rows: jax.Array, model: LinearModel) -> jax.Array:
    return rows if model.cluster is None else jax.ops.segment_sum(rows, model.cluster, len(rows))


@full_precision
def linear_contrasts(values: jax.Array, model: LinearModel) -> Contrasts:
    """The contrasts of `values`, from which the means that `model.basis` leaves out must have been taken.

    For independent groups the variance is Welch's, and for pairs it is that of the paired t-test.
    """
    residuals = values - model.basis @ (values @ model.basis)
    if model.cluster is None:
        variance = residuals**2 @ model.error_weights**2
    else:
        variance = jnp.sum(_by_cluster(residuals[:, None] * model.error_weights, model) ** 2, axis=0)
    return _scored(values @ model.weights, variance, jnp.sum(values**2), model)


@full_precision
def distance_contrasts(gram: jax.Array, order: jax.Array, model: LinearModel, related: jax.Array) -> Contrasts:
    """`linear_contrasts` of points in any space, given as their inner products. Point `order[i]` goes to row i.

    `related` has two rows, which list each pair i <= j of one cluster once. Padding pairs a padded row with itself.
    Under `vmap` over `order`, the work is one matrix product with `gram`.
    """
    gram, order, model = jax.tree.map(jnp.asarray, (gram, order, model))
    place = jnp.zeros_like(order).at[order].set(jnp.arange(len(order), dtype=order.dtype), unique_indices=True)
    projected = (model.basis.T[:, place] @ gram)[:, order]
    coordinates = model.basis.T @ model.weights
    squared = jnp.sum(coordinates * (projected @ model.basis @ coordinates), axis=0)

    # A cluster's weighted residuals are its weighted points less their fit. Their square has these three terms.
    first, second = related
    pair_weights = jnp.where(first == second, 1, 2)[:, None] * model.error_weights[first] * model.error_weights[second]
    of_points = gram[order[first], order[second]] @ pair_weights
    fitted = _by_cluster(model.error_weights[:, :, None] * model.basis[:, None, :], model)
    crossed = model.error_weights[:, :, None] * (fitted if model.cluster is None else fitted[model.cluster])
    of_fit = jnp.einsum("ia,jab->ijb", model.basis, jnp.einsum("sja,sjb->jab", fitted, fitted))
    variance = of_points + jnp.einsum("ijb,bi->j", of_fit - 2 * crossed, projected)
    return _scored(jnp.sqrt(jnp.maximum(squared, 0)), variance, jnp.abs(jnp.trace(gram)), model)
