"""Coordinates for a kinetic model's parameters in which the likelihood's curvature is near 1."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxrel.kernels.networks.kinetic import Network


class Coordinates(NamedTuple):
    """A point has a row per unit: its weights along `axes`, its field at the `mean` input, and its field offsets."""

    mean: jax.Array
    """Of the inputs: all spins, then the covariates."""
    axes: jax.Array
    """Orthogonal, so that the penalty is the same along them as on the weights."""
    scale: jax.Array
    """Of each coordinate; 0 holds it at zero."""
    precision: jax.Array
    """Of each coordinate's normal prior, before scaling."""


def network_at(point: jax.Array, coordinates: Coordinates) -> Network:
    """The parameters at `point`."""
    n_units, n_inputs, scaled = len(point), len(coordinates.mean), point * coordinates.scale
    weights = scaled[:, :n_inputs] @ coordinates.axes.T
    fields = scaled[:, n_inputs] - weights @ coordinates.mean
    return Network(weights[:, :n_units], fields, weights[:, n_units:], scaled[:, n_inputs + 1 :].T)


def penalised(point: jax.Array, coordinates: Coordinates, gradient: Network) -> tuple[jax.Array, jax.Array]:
    """Each unit's penalty; and the gradient at `point` of the penalty less the log likelihood, from the latter's."""
    stiffness = coordinates.precision * coordinates.scale**2
    (slope,) = jax.linear_transpose(lambda x: network_at(x, coordinates), point)(gradient)
    return jnp.sum(stiffness * point**2, axis=1) / 2, stiffness * point - slope
