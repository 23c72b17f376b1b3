from collections import Counter

import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import entropy

import jaxrel as jr
from jaxrel import kernels
from tests.counting.cases import pairs, relevance_by_hand
from tests.oracles.spectra import classes, reference

count_lists = st.lists(st.integers(0, 40), min_size=1, max_size=30).filter(any)


@pytest.mark.parametrize("case", reference("partitions").values(), ids=reference("partitions"))
def test_entropies_match_the_reference(case):
    counts = np.repeat(case["frequency"], case["multiplicity"])
    assert jr.resolution(counts) == pytest.approx(case["resolution"], abs=1e-13)
    assert jr.relevance(counts) == pytest.approx(case["relevance"], abs=1e-13)


@pytest.mark.quick
@given(count_lists)
def test_entropies_match_scipy(counts):
    assert pairs(jr.spectrum(counts)) == Counter(filter(None, counts))
    assert jr.resolution(counts, base=2) == pytest.approx(entropy(counts, base=2), abs=1e-13)
    assert jr.relevance(counts) == pytest.approx(relevance_by_hand(counts), abs=1e-13)


def test_base_sample_divides_by_log_of_each_sample_size():
    assert jr.resolution([[1, 1, 1, 1], [8, 8, 0, 0], [1, 0, 0, 0]], base="sample") == pytest.approx([1, 0.25, 0])


def test_an_entropy_of_zero_has_no_sign():
    assert not np.signbit([jr.resolution([7]), jr.relevance([3, 3])]).any()


def test_leading_axes_are_a_batch_of_any_length():
    counts = np.random.default_rng(0).poisson(3, (7, 101, 40))
    np.testing.assert_allclose(jr.resolution(counts), entropy(counts, axis=-1), atol=1e-13)
    spectra = jr.spectrum(counts)
    assert pairs(jr.Spectrum(spectra.frequency[3, 50], spectra.multiplicity[3, 50])) == pairs(classes(counts[3, 50]))
    np.testing.assert_array_equal(jr.relevance(spectra), jr.relevance(counts))


def test_spectrum_of_counts_under_jit_and_vmap(bits):
    counts = np.random.default_rng(1).poisson(2, (5, 50))
    spectra = jax.device_get(jax.jit(jax.vmap(lambda row: kernels.spectrum_of_counts(row, 12)))(counts))
    chex.assert_shape(spectra, (5, 12))
    for row, *spectrum in zip(counts, *spectra, strict=True):
        assert pairs(spectrum) == pairs(classes(row))
    values = jax.jit(jax.vmap(kernels.resolution))(spectra)
    assert values.dtype == f"float{bits}"
    np.testing.assert_allclose(values, entropy(counts, axis=1), rtol=1e-6)


@pytest.mark.parametrize("variant", [jax.jit, lambda f: f])
def test_the_kernels_give_the_entropies_with_and_without_jit(variant):
    spectrum = kernels.Spectrum(np.array([1, 3, 0]), np.array([2, 2, 0]))
    found = variant(lambda x: (kernels.resolution(x), kernels.relevance(x)))(spectrum)
    chex.assert_trees_all_close(found, (entropy([1, 1, 3, 3]), entropy([2, 6])), rtol=1e-6)


def test_max_classes_is_the_longest_staircase_that_fits():
    for size in range(1, 60):
        assert kernels.max_classes(size) == np.sum(np.cumsum(np.arange(1, 20)) <= size)


@jax.jit
def spectrum_and_entropies(counts):
    spectrum = kernels.spectrum_of_counts(counts, 3)
    return spectrum.valid, (kernels.resolution(spectrum), kernels.relevance(spectrum))


@pytest.mark.parametrize("counts", [[1, 2, 3, 4], [1, -2, 1, 1], [1, 1.5, 1, 1], [1, np.nan, 1, 1], [0, 0, 0, 0]])
def test_a_spectrum_that_would_be_wrong_is_marked_and_gives_nan(counts):
    valid, entropies = spectrum_and_entropies(np.array(counts))
    assert not valid
    assert np.isnan(entropies).all()


def test_totals_past_int32_do_not_wrap_in_a_32_bit_kernel():
    spectrum = kernels.Spectrum(jnp.array([50_000, 100_000]), jnp.array([100_000, 50_000]))
    assert float(jax.jit(kernels.relevance)(spectrum)) == pytest.approx(np.log(2))


def test_32_bit_kernels_never_wrap_large_integers_silently():
    spectrum = jr.spectrum([3 * 10**9, 5, 1])
    for call in (lambda: kernels.optimal_partition(spectrum), lambda: kernels.spectrum_of_rows(np.array([2**32, 0]))):
        with pytest.raises(ValueError, match="jax_enable_x64"):
            call()
    assert np.isnan(jax.jit(kernels.resolution)(spectrum))


def test_padding_leaves_gradients_finite():
    gradient = jax.jit(jax.grad(lambda k: kernels.resolution((k, jnp.array([1.0, 1, 0])))))(jnp.array([1.0, 3, 0]))
    np.testing.assert_allclose(gradient, [3 * np.log(3) / 16, -np.log(3) / 16, 0], rtol=1e-5)
