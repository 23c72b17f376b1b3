"""Coordinates for a kinetic model's parameters in which the likelihood's curvature is near 1."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxrel.kernels.networks.kinetic import Network
from jaxrel.records.spectrum import AnyArray


class Coordinates(NamedTuple):
    """A point has a row per unit.

    That holds its weights along `axes`, its field at the `mean` input, its field offsets, and the weights of its own
    past along its `past_axes`.
    """

    mean: AnyArray
    """Of the inputs: all spins, then the covariates."""
    axes: AnyArray
    """Orthogonal, so that the penalty is the same along them as on the weights."""
    scale: AnyArray
    """Of each coordinate; 0 holds it at zero."""
    precision: AnyArray
    """Of each coordinate's normal prior, before scaling."""
    past_axes: AnyArray | None = None
    """`(observed units, spans, spans)`, each orthogonal too."""


def network_at(point: jax.Array, coordinates: Coordinates) -> Network:
    """The parameters at `point`, which may be flat."""
    scaled = point.reshape(coordinates.scale.shape) * coordinates.scale
    n_units, n_inputs = len(scaled), len(coordinates.mean)
    weights = scaled[:, :n_inputs] @ coordinates.axes.T
    fields = scaled[:, n_inputs] - weights @ coordinates.mean
    offsets = scaled[:, n_inputs + 1 :]
    past_weights = None
    if coordinates.past_axes is not None:
        n_observed, n_spans, _ = coordinates.past_axes.shape
        past_weights = jnp.sum(coordinates.past_axes * offsets[:n_observed, None, -n_spans:], axis=2)
        offsets = offsets[:, :-n_spans]
    return Network(weights[:, :n_units], fields, weights[:, n_units:], offsets.T, past_weights)


def penalised(
    point: jax.Array, coordinates: Coordinates, terms: jax.Array, gradient: Network
) -> tuple[jax.Array, jax.Array]:
    """The penalty less the log likelihood, and its gradient at `point`; from the latter's `terms` and `gradient`.

    A flat point has one cost. A point with a row per unit takes a term for each, and has a cost for each.
    """
    stiffness = (coordinates.precision * coordinates.scale**2).reshape(point.shape)
    (slope,) = jax.linear_transpose(lambda x: network_at(x, coordinates), point)(gradient)
    log_likelihood = terms.sum() if point.ndim == 1 else terms
    return jnp.sum(stiffness * point**2, axis=-1) / 2 - log_likelihood, stiffness * point - slope
