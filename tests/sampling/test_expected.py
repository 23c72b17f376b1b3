import jax
import numpy as np
import pytest

from jaxrel import kernels
from tests.oracles.expected import mean_resolution, simulated_entropies

SIZE = 2000
RANK = np.arange(1, 301)
WEIGHTS = np.array([1 / RANK, (RANK <= 200) / RANK**2, 0.9**RANK, RANK <= 10, RANK <= 300, RANK <= 1])
POPULATIONS = WEIGHTS / WEIGHTS.sum(axis=1, keepdims=True)


@jax.jit
@jax.vmap
def evaluated(p):
    """H[s] and H[K], and their gradients."""
    both = kernels.expected_resolution, kernels.expected_relevance
    values, gradients = zip(*(jax.value_and_grad(kernel)(p, SIZE) for kernel in both), strict=True)
    return jax.numpy.stack(values), jax.numpy.stack(gradients)


def in_64_bits(populations):
    with jax.enable_x64(True):
        return jax.device_get(evaluated(populations))


def test_resolution_is_the_sum_over_all_counts_and_both_are_the_means_of_simulated_samples():
    for p, found in zip(POPULATIONS, in_64_bits(WEIGHTS)[0], strict=True):
        assert found[0] == pytest.approx(mean_resolution(p, SIZE), abs=1e-9)
        samples = simulated_entropies(p, SIZE, 2000)
        assert np.all(np.abs(found - samples.mean(axis=0)) <= 3.5 * samples.std(axis=0) / np.sqrt(2000) + 1e-12)


@pytest.mark.parametrize("state", [0, 7, 150, 299])
def test_gradients_are_finite_differences_also_at_a_probability_of_zero(state):
    step = 1e-8 * (np.arange(300) == state)
    values, gradients = in_64_bits(POPULATIONS)
    one, two = (in_64_bits(POPULATIONS + n * step)[0] for n in (1, 2))
    np.testing.assert_allclose(gradients[..., state], (4 * one - two - 3 * values) / 2e-8, rtol=1e-4, atol=1e-4)


def test_32_bits_give_the_values_and_gradients_of_64():
    values, gradients = in_64_bits(POPULATIONS)
    with jax.enable_x64(False):
        rounded, rounded_gradients = evaluated(POPULATIONS.astype(np.float32))
    np.testing.assert_allclose(rounded, values, atol=5e-5, equal_nan=False)
    np.testing.assert_allclose(rounded_gradients, gradients, atol=2e-4, equal_nan=False)


def test_bad_input_is_refused_or_gives_nan():
    assert np.isnan(in_64_bits(POPULATIONS - 1e-4 * (RANK == 300))[0][1]).all()
    with pytest.raises(ValueError, match="one vector"):
        kernels.expected_resolution(POPULATIONS, 10)
    with pytest.raises(ValueError, match="whole number"):
        kernels.expected_relevance(POPULATIONS[0], 0)
