"""The public kernels of sampling, as a user's own program calls them."""

import chex
import jax
import numpy as np
import pytest
from scipy import stats

import jaxrel as jr
from jaxrel import kernels
from tests.oracles.spectra import fits_law

KEYS = jax.random.split(jax.random.key(0), 4000)


def test_a_population_sampler_follows_its_law_and_is_traced_once_for_any_probabilities():
    @jax.jit
    @chex.assert_max_traces(n=1)
    def draw(sampler):
        return jax.vmap(kernels.resample, (0, None))(KEYS, sampler)

    for p in 0.9, 0.95:
        sampler = kernels.population_sampler(np.array([p, 1 - p]), 100)
        spectra = draw(sampler)
        chex.assert_shape(spectra, (len(KEYS), sampler.n_classes))
        assert fits_law(np.max(spectra.frequency, axis=1), stats.binom(100, p)) > 1e-4


@pytest.mark.quick
@pytest.mark.parametrize("variant", [jax.jit, lambda function: function], ids=["jit", "eager"])
def test_a_circular_shift_is_a_roll_of_the_values_before_the_padding(variant):
    shifted = variant(jax.vmap(kernels.circular_shift, (0, None, None)))(KEYS, np.arange(8), 5)
    chex.assert_shape(shifted, (len(KEYS), 8))
    first = np.asarray(shifted[:, :1])
    np.testing.assert_array_equal(shifted[:, :5], (first + np.arange(5)) % 5)
    assert stats.chisquare(np.bincount(first.ravel(), minlength=5)).pvalue > 1e-4


def test_a_resample_is_the_same_with_and_without_jit():
    sampler = kernels.resampler(jr.spectrum([9, 4, 1, 1]))
    eager = kernels.resample(KEYS[0], sampler)
    chex.assert_trees_all_equal(eager, jax.jit(kernels.resample)(KEYS[0], sampler))
    assert eager.sample_size == 15
