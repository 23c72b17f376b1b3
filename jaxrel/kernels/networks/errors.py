"""What the standard errors of one unit's parameters are made of, in a model with no hidden units."""

import jax
import jax.numpy as jnp

from jaxrel.kernels.networks.kinetic import Network, Steps, drive, inputs, tanh


def _inputs_and_mean(network: Network, unit: jax.Array, steps: Steps) -> tuple[jax.Array, jax.Array]:
    """The spans of the unit's own past, if there are any, and then `inputs`; and the mean of its next spin."""
    x = inputs(steps)
    theta = drive(network.rows(unit[None]), steps)
    if network.past_weights is not None and steps.past is not None:
        past = steps.past[:, :, unit] * steps.moves[:, None]
        theta = theta + past @ network.past_weights[unit, :, None]
        x = jnp.concatenate([past, x], axis=1)
    return x, tanh(theta)


def unit_information(network: Network, unit: jax.Array, steps: Steps) -> tuple[jax.Array, jax.Array]:
    """The Fisher information among the unit's inputs, and between its windows and its inputs."""
    x, mean = _inputs_and_mean(network, unit, steps)
    weighted = x * (1 - mean**2)
    return weighted.T @ x, jax.ops.segment_sum(weighted, steps.window, len(network.field_offsets))


def block_gradients(
    network: Network, unit: jax.Array, window_means: jax.Array, steps: Steps, block: jax.Array, n_blocks: int
) -> jax.Array:
    """The gradient in the weights of the unit's inputs, summed over each `block` of steps.

    `window_means` are the parts of the inputs that the field offsets can stand in for.
    """
    x, mean = _inputs_and_mean(network, unit, steps)
    if len(window_means):
        x = x - window_means[steps.window]
    residual = (steps.following[:, unit, None] - mean) * steps.moves[:, None]
    return jax.ops.segment_sum(residual * x, block, n_blocks)
