"""Spins in a hidden field, and the variance that a covariate explains."""

import chex
import jax
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import special, stats

import jaxrel as jr
from jaxrel import kernels
from jaxrel.runtime.device import Accelerator, emulating


@pytest.fixture(scope="module")
def sample():
    return jr.hidden_field_spins(100_000, 4, mean=-0.4, scale=0.8)


def test_hidden_field_spins_follow_their_stated_probabilities(sample):
    _, first, counts = np.unique((sample.spins > 0) @ [1, 2, 4, 8], return_index=True, return_counts=True)
    assert stats.chisquare(counts, 100_000 * np.exp(sample.log_probability[first])).pvalue > 1e-4
    expected = np.mean(sample.field * np.tanh(sample.field))
    assert np.mean(sample.spins * sample.field[:, None]) == pytest.approx(expected, abs=0.005)


def test_the_kernels_spins_have_the_mean_tanh_of_their_field():
    draw = jax.jit(lambda: kernels.hidden_field_spins(jax.random.key(0), 20, n_spins=10_000, mean=0.3, scale=0.5))
    spins, field = jax.device_get(draw())
    chex.assert_shape([spins, field], [(20, 10_000), (20,)])
    np.testing.assert_allclose(spins.mean(axis=1), np.tanh(field), atol=0.04)


def test_an_accelerators_widths_change_no_spin(sample):
    with emulating(Accelerator("gpu", 2**30)):
        wide = jr.hidden_field_spins(100_000, 4, mean=-0.4, scale=0.8)
    np.testing.assert_array_equal(wide.spins, sample.spins)
    np.testing.assert_allclose(wide.log_probability, sample.log_probability, rtol=1e-12)


@pytest.mark.parametrize("plot", [jr.plot.hidden_field, jr.HiddenFieldSample.plot])
def test_the_plot_has_each_rows_field_and_log_probability(plot, sample):
    (line,) = plot(sample, Figure().subplots()).lines
    np.testing.assert_array_equal(line.get_data(), [sample.field, sample.log_probability])


def test_the_frame_has_a_row_for_each_observation(sample):
    np.testing.assert_array_equal(sample.to_frame(), np.c_[sample.field, sample.log_probability, sample.spins])
    assert repr(sample) == "HiddenFieldSample(sample_size=100000, n_spins=4)"


@pytest.mark.quick
@pytest.mark.parametrize(
    ("arguments", "cause"), [((10**9, 10), "GiB"), ((1, 10_001), "n_spins is 10,001"), ((5, 5, 0, -1), "scale")]
)
def test_spins_that_cannot_be_drawn_are_refused(arguments, cause):
    with pytest.raises(ValueError, match=cause):
        jr.hidden_field_spins(*arguments)


log_probabilities = jax.jit(kernels.hidden_field_log_probability, static_argnames="n_spins")


@pytest.mark.parametrize(
    ("n_spins", "mean", "scale"), [(300, 0.0, 1.0), (10_000, 0.0, 5.0), (300, -2.0, 100.0), (300, -3.0, 0.1)]
)
def test_log_probabilities_match_a_fine_grid(n_spins, mean, scale, x64):
    field, step = np.linspace(-40 - 9 * scale, 40 + 9 * scale, 1_000_001, retstep=True)
    log_weight = stats.norm.logpdf(field, mean, scale) + np.log(step) - n_spins * np.logaddexp(field, -field)
    up = np.array([0, 1, n_spins // 2, n_spins])
    expected = [special.logsumexp(log_weight + (2 * k - n_spins) * field) for k in up]
    found = np.asarray(log_probabilities(n_spins, mean, scale))
    chex.assert_shape(found, (n_spins + 1,))
    np.testing.assert_allclose(found[up], expected, atol=1e-5, rtol=0)


@pytest.mark.quick
def test_the_explained_share_is_an_analysis_of_variance():
    rng = np.random.default_rng(2)
    group = rng.integers(0, 7, 500)
    states = rng.poisson(1 + group)
    log_p = np.log(np.bincount(states)[states])
    ratio = stats.f_oneway(*(log_p[group == g] for g in range(7))).statistic
    expected = (ratio - 1) * 6 / (ratio * 6 + 493)
    assert jr.explained_variance(states, group) == pytest.approx(expected)
    assert jr.explained_variance(np.zeros(500), group, log_p) == pytest.approx(expected)
    with pytest.raises(ValueError, match="bin it"):
        jr.explained_variance(states, rng.random(500))


@pytest.mark.parametrize("variant", [jax.jit, lambda f: f], ids=["jit", "eager"])
def test_the_kernel_leaves_out_values_that_are_not_present(variant, x64):
    values = np.array([1.0, 3, 6, 8, 100])
    share = variant(kernels.explained_share)(values, np.array([0, 0, 1, 1, 1]), values < 100)
    chex.assert_trees_all_close(share, 1 - 2 / np.var(values[:4], ddof=1))


def test_the_explained_share_of_large_groups_in_32_bits():
    group = np.arange(10**6) % 2
    values = -9.1 + group + np.random.default_rng(0).integers(0, 2, 10**6)
    ratio = stats.f_oneway(values[::2], values[1::2]).statistic
    with emulating(Accelerator("tpu", 2**30)):
        found = jr.explained_variance(group, group, values)
    assert found == pytest.approx((ratio - 1) / (ratio + 10**6 - 2), abs=1e-5)


def test_the_field_explains_the_variance_and_an_unrelated_covariate_does_not():
    sample = jr.hidden_field_spins(20_000, 300)
    bins = np.digitize(sample.field, np.linspace(-3, 3, 200))
    assert jr.explained_variance(sample.spins, bins, sample.log_probability) > 0.97
    assert abs(jr.explained_variance(sample.spins, bins[::-1], sample.log_probability)) < 0.01
