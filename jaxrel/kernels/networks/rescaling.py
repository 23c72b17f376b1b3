"""Coordinates that follow the curvature as a fit with hidden units moves.

A hidden unit changes when each unit is uncertain, and so which steps say most about it. On sparse spikes, coordinates
that stay as they began take four times the iterations.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxrel.kernels.networks.coordinates import Coordinates, network_at, penalised
from jaxrel.kernels.networks.kinetic import Network, Steps, drive, tanh
from jaxrel.records.spectrum import AnyArray

_UNSEEN_SHARE = 0.3  # of the curvature that a hidden spin would give if it were seen


class Rescaling(NamedTuple):
    """Moves from a point of `Coordinates`. Each array has that point's shape."""

    origin: AnyArray
    scale: AnyArray
    centre: AnyArray
    """The input of each coordinate at which a move along it leaves theta as it was; the field makes up for it."""


def weighted_moments(network: Network, coordinates: Coordinates, steps: Steps, means: jax.Array) -> jax.Array:
    """The sums over steps of each unit's variance times each coordinate's input, and times that input's square."""
    n = steps.spins.shape[1]
    variance = jnp.where(steps.moves[:, None], 1 - tanh(drive(network, steps, means)) ** 2, 0)
    variance = variance.at[:, n:].multiply(_UNSEEN_SHARE)
    inputs = (jnp.concatenate([steps.spins, means, steps.covariates], axis=1) - coordinates.mean) @ coordinates.axes
    doubt = _UNSEEN_SHARE * (1 - means**2) @ coordinates.axes[n : len(network.fields)] ** 2
    by_window = jax.ops.segment_sum(variance, steps.window, len(network.field_offsets)).T
    of_fields = jnp.concatenate([variance.sum(axis=0)[:, None], by_window], axis=1)
    first = [variance.T @ inputs, of_fields]
    second = [variance.T @ (inputs**2 + doubt), of_fields]
    if coordinates.past_axes is not None and steps.past is not None:
        past = jnp.einsum("tsu,usa->uat", steps.past.astype(variance.dtype), coordinates.past_axes)
        for sums, values in (first, past), (second, past**2):
            sums.append(jnp.pad(jnp.einsum("uat,tu->ua", values, variance[:, :n]), ((0, means.shape[1]), (0, 0))))
    return jnp.stack([jnp.concatenate(first, axis=1), jnp.concatenate(second, axis=1)])


def rescaling_at(point: jax.Array, coordinates: Coordinates, moments: jax.Array) -> Rescaling:
    """Moves along which the curvature at `point` is near 1, from the `weighted_moments` there."""
    first, second = moments
    field = len(coordinates.mean)
    total = first[:, field, None] + 1  # a unit that is never in doubt must not get endless steps
    centre = (first / total).at[:, field].set(0)
    curvature = jnp.maximum(second - total * centre**2, 0) + coordinates.precision + 1
    own_scale = jnp.where(coordinates.scale > 0, coordinates.scale, jnp.inf)
    return Rescaling(
        point, 1 / (jnp.sqrt(curvature) * own_scale), centre * coordinates.scale / own_scale[:, field, None]
    )


def point_after(move: jax.Array, rescaling: Rescaling, coordinates: Coordinates) -> jax.Array:
    """Where a flat `move` leads."""
    step = move.reshape(rescaling.scale.shape) * rescaling.scale
    return rescaling.origin + step.at[:, len(coordinates.mean)].add(-jnp.sum(step * rescaling.centre, axis=1))


def network_after(move: jax.Array, rescaling: Rescaling, coordinates: Coordinates) -> tuple[jax.Array, Network]:
    """The point after `move`, and its parameters."""
    point = point_after(move, rescaling, coordinates)
    return point, network_at(point, coordinates)


def cost_after(
    move: jax.Array, rescaling: Rescaling, coordinates: Coordinates, terms: jax.Array, gradient: Network
) -> tuple[jax.Array, jax.Array]:
    """As `penalised`, with the gradient in `move`."""
    point, pull = jax.vjp(lambda move: point_after(move, rescaling, coordinates).ravel(), move)
    cost, slope = penalised(point, coordinates, terms, gradient)
    return cost, pull(slope)[0]
