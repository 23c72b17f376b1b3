"""Expected entropies. The baseline is a mean over 100 simulated samples, which is noisier and has no gradient."""

from functools import partial

import jax

import jaxrel as jr
from bench.job import Ways, job
from jaxrel import kernels
from jaxrel.runtime.device import program, scope
from tests.oracles.expected import simulated_entropies


def _with_gradient(probabilities: jax.Array, sample_size: int) -> tuple[jax.Array, jax.Array]:
    return jax.value_and_grad(kernels.expected_relevance)(probabilities, sample_size)


_program = program(_with_gradient, "sample_size")


@job("`kernels.expected_relevance` and its gradient; states and M", 1000, 10**5)
def expected_relevance(size: int) -> Ways:
    probabilities = jr.populations.zipf(1.0, size)

    def ours() -> object:
        with scope():
            return jax.device_get(_program(probabilities, size))

    return ours, {"simulation": partial(simulated_entropies, probabilities, size, 100)}
