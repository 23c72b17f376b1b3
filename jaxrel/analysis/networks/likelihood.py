"""The likelihood of a kinetic model with hidden units, chunk by chunk."""

from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.analysis.inputs.options import host_generator
from jaxrel.kernels.networks import exact
from jaxrel.kernels.networks.kinetic import Network, Steps, visible_step_likelihoods
from jaxrel.kernels.networks.stochastic import filter_particles
from jaxrel.runtime.data_passes import add_up, parallel_map, to_device
from jaxrel.runtime.device import program

MAX_EXACT_HIDDEN = 10
N_PARTICLES = 1024

_weights, _forward, _backward = program(exact.step_weights), program(exact.forward), program(exact.backward)
_gradient, _visible = program(exact.posterior_gradient), program(visible_step_likelihoods)
_filter = program(lambda key, index, *rest: filter_particles(jax.random.fold_in(key, index), *rest))


def _uniform(link: jax.Array) -> jax.Array:
    return jnp.full(len(link), 1 / len(link), link.dtype)


_uniform_program = program(_uniform)


def exact_gradient(network: Network, chunks: list[Steps]) -> tuple[Any, Network, list[jax.Array]]:
    """Terms that sum to the log likelihood, its gradient, and the hidden units' means in each chunk."""
    weights = parallel_map(partial(_weights, network), chunks)
    uniform = _uniform_program(weights[0].link)

    def carry(through: Callable[..., Any], order: list[exact.StepWeights]) -> list[list[jax.Array]]:
        message, results = uniform, []
        for part in order:
            message, *rest = through(part, message)
            results.append(rest)
        return results

    ahead, back = parallel_map(carry, (_forward, _backward), (weights, weights[::-1]))
    past, log_p = zip(*ahead, strict=True)
    parts = parallel_map(partial(_gradient, network), chunks, weights, past, [future for (future,) in back[::-1]])
    gradients, means = zip(*parts, strict=True)
    return add_up(log_p), add_up(gradients), list(means)


def step_likelihoods(network: Network, chunks: list[Steps], key: jax.Array) -> np.ndarray:
    """The log probability of each step given those before it: exact, or by a particle filter for many hidden units."""
    n_hidden, results = len(network.fields) - chunks[0].spins.shape[1], []
    network = to_device(network)
    if not n_hidden:
        results = parallel_map(partial(_visible, network), chunks)
    elif n_hidden <= MAX_EXACT_HIDDEN:
        message = np.full(2**n_hidden, 0.5**n_hidden)
        for chunk in chunks:
            message, _, log_p = _forward(_weights(network, chunk), message)
            results.append(log_p)
    else:
        particles = host_generator(key).choice([-1.0, 1.0], (n_hidden, N_PARTICLES))
        for index, chunk in enumerate(chunks):
            particles, log_p = _filter(key, index, network, chunk, particles)
            results.append(log_p)
    return np.concatenate(jax.device_get(results))
