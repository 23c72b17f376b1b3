"""The kernels of diversity and coverage."""

import math
from fractions import Fraction

import chex
import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jaxrel as jr
from jaxrel import kernels
from jaxrel.kernels.numerics.sizes import pad_to

SHARES = np.array([9, 4, 4, 2, 1]) / 20
SPECTRUM = jr.Spectrum(np.array([1, 2, 4, 9, 0]), np.array([1, 1, 2, 1, 0]))


def coverage(counts, size):
    total = int(sum(counts))
    missed = (Fraction(k * math.comb(total - k, size), total * math.comb(total - 1, size)) for k in map(int, counts))
    return float(1 - sum(missed))


@pytest.mark.quick
@pytest.mark.parametrize("variant", [jax.jit, lambda function: function], ids=["jit", "eager"])
def test_hill_numbers_are_richness_perplexity_and_inverse_simpson(variant):
    found = variant(lambda spectrum: [kernels.hill_number(spectrum, order) for order in range(3)])(SPECTRUM)
    chex.assert_shape(found, ())
    assert found == pytest.approx([5, np.exp(stats.entropy(SHARES)), 1 / np.sum(SHARES**2)], rel=1e-6)


@given(st.lists(st.integers(1, 60), min_size=2, max_size=8), st.floats(0, 1))
def test_expected_coverage_is_the_ratio_of_binomials(counts, share):
    size = int(share * (sum(counts) - 1))
    spectrum = jr.Spectrum(pad_to(np.array(counts), 8), np.arange(8) < len(counts))
    with jax.enable_x64(True):
        found = jax.jit(kernels.expected_coverage)(spectrum, size)
    assert float(found) == pytest.approx(coverage(counts, size), abs=1e-12)


def test_the_size_for_a_coverage_is_the_first_that_reaches_it():
    size_for = jax.jit(chex.assert_max_traces(kernels.size_for_coverage, n=1))
    for wanted in 0.3, 0.6, 0.9:
        size = int(size_for(SPECTRUM, wanted))
        assert coverage([9, 4, 4, 2, 1], size - 1) < wanted <= coverage([9, 4, 4, 2, 1], size)
