from dataclasses import replace

import jax
import jax.numpy as jnp
import mpmath
import numpy as np
import pytest
from scipy import optimize, special, stats

import jaxrel as jr
from jaxrel import kernels
from jaxrel.kernels.power_laws.fit import zeta_rest
from jaxrel.runtime.device import Accelerator, emulating


def plain_fit(values, minimum):
    """Exponent, distance and log likelihood by SciPy's zeta, with the distance taken over every whole number."""
    tail = np.sort(values[values >= minimum])

    def cost(a):
        return a * np.log(tail).sum() + len(tail) * np.log(special.zeta(a, minimum))

    best = optimize.minimize_scalar(cost, bounds=(1.01, 60), method="bounded", options={"xatol": 1e-10})
    x = np.arange(minimum, tail[-1] + 1)
    model = 1 - special.zeta(best.x, x + 1) / special.zeta(best.x, minimum)
    return best.x, np.abs(np.searchsorted(tail, x, "right") / len(tail) - model).max(), -best.fun


def test_zeta_matches_high_precision(x64):
    exponent, x = (grid.ravel() for grid in np.meshgrid([1.01, 1.5, 2.3, 6, 40], [1.0, 2, 9, 100, 1e9]))
    with mpmath.workdps(120):
        expected = [float(mpmath.zeta(a, q) * mpmath.mpf(q) ** a - 1) for a, q in zip(exponent, x, strict=True)]
    np.testing.assert_allclose(zeta_rest(jnp.array(exponent), jnp.array(x)), expected, rtol=1e-9)


@pytest.mark.parametrize(
    ("values", "minimum"),
    [
        ([1] * 8 + [2, 2, 3, 7], 1),
        ([1] * 10**5 + [2], 1),
        ([5, 9, 9, 40, 3000], 3),
        ([50] * 9 + [51, 53, 70], 50),
        ([1, 10**6], 1),
    ],
)
def test_the_fit_at_a_given_minimum_is_the_exact_likelihoods(values, minimum):
    fit = jr.fit_power_law(values, minimum, 0)
    assert (fit.exponent, fit.distance, fit.log_likelihood) == pytest.approx(
        plain_fit(np.array(values), minimum), rel=2e-6, abs=1e-9
    )
    curvature = mpmath.diff(lambda a: mpmath.log(mpmath.zeta(a, minimum)), fit.exponent, 2)
    assert fit.standard_error == pytest.approx(float(len(values) * curvature) ** -0.5, rel=1e-6)
    assert np.isnan(fit.p_value)


def test_the_minimum_is_the_one_of_least_distance_in_both_precisions():
    rng = np.random.default_rng(0)
    batch = np.hstack([rng.zipf(2.2, (4, 400)).clip(1, 10**4), rng.poisson(2, (4, 400))])
    fit = jr.fit_power_law(batch, n_resamples=0)
    for row, values in enumerate(batch):
        distances = {x: plain_fit(values, x)[1] for x in np.unique(values[values > 0])[:-1]}
        assert fit.minimum[row] == min(distances, key=distances.get)
        assert fit.n_tail[row] == np.sum(values >= fit.minimum[row])
    single = jax.jit(jax.vmap(lambda x: kernels.fit_power_law(kernels.spectrum_of_counts(x, 64))))(batch)
    np.testing.assert_allclose(single.exponent, fit.exponent, rtol=1e-4)


@pytest.mark.parametrize(("exponent", "minimum"), [(1.4, 3), (2.5, 500)])
def test_synthetic_data_mix_the_body_with_the_exact_law(exponent, minimum, x64):
    sampler = kernels.power_law_sampler(jr.spectrum([1] * 30 + [2] * 10 + [minimum] * 60), exponent, minimum)
    value, weight = map(
        np.asarray, jax.vmap(kernels.draw_power_law, (0, None))(jax.random.split(jax.random.key(0), 3000), sampler)
    )
    assert (weight.sum(1) == 100).all()
    edges = np.unique(np.r_[minimum + np.array([0, 1, 2, 63, 64, 65, 66]), minimum * 3 ** np.arange(6)])
    survival = np.r_[1, 0.7, 0.6 * special.zeta(exponent, edges) / special.zeta(exponent, minimum), 0]
    seen = np.histogram(value, np.r_[1, 2, edges, np.inf], weights=weight)[0]
    assert stats.chisquare(seen, -np.diff(survival) * 300_000).pvalue > 1e-4


def test_the_test_is_calibrated_has_power_and_redoes_an_overflow(monkeypatch):
    rng = np.random.default_rng(1)
    values = rng.zipf(3, (100, 100))
    p = jr.fit_power_law(values, 1, 63).p_value
    assert stats.kstest(p - rng.random(100) / 64, "uniform").pvalue > 1e-3
    assert jr.fit_power_law(rng.geometric(0.2, 3000), 1, 63).p_value == 1 / 64
    wide, planned = rng.zipf(1.6, 200), kernels.power_law_sampler
    expected = jr.fit_power_law(wide, n_resamples=63).synthetic_distances
    monkeypatch.setattr(kernels, "power_law_sampler", lambda *given: replace(planned(*given), room=16, n_classes=32))
    np.testing.assert_allclose(jr.fit_power_law(wide, n_resamples=63).synthetic_distances, expected, rtol=1e-10)


@pytest.mark.parametrize(
    ("values", "minimum", "cause"),
    [
        ([3, 3], None, "all values are equal"),
        ([1, 5], 5, "above the minimum"),
        ([1, 2.5], None, "whole"),
        ([1, 2], 0, "minimum"),
        (np.arange(40_000), None, "limit"),
    ],
)
def test_what_cannot_be_fitted_is_refused(values, minimum, cause):
    with pytest.raises(ValueError, match=cause):
        jr.fit_power_law(values, minimum)


def test_hidden_field_spins_follow_their_stated_probabilities():
    sample = jr.hidden_field_spins(100_000, 4, mean=-0.4, scale=0.8)
    _, first, counts = np.unique(sample.spins, axis=0, return_index=True, return_counts=True)
    assert stats.chisquare(counts, 100_000 * np.exp(sample.log_probability[first])).pvalue > 1e-4
    assert np.mean(sample.spins * sample.field[:, None]) == pytest.approx(
        np.mean(sample.field * np.tanh(sample.field)), abs=0.005
    )


@pytest.mark.parametrize(
    ("n_spins", "mean", "scale"), [(200, 0.0, 1.0), (10_000, 0.0, 5.0), (100, -2.0, 100.0), (300, -3.0, 0.1)]
)
def test_log_probabilities_match_a_fine_grid(n_spins, mean, scale, x64):
    field, step = np.linspace(-40 - 9 * scale, 40 + 9 * scale, 1_000_001, retstep=True)
    log_prior, log_norm = stats.norm.logpdf(field, mean, scale) + np.log(step), np.logaddexp(field, -field)
    up = np.array([0, 1, n_spins // 2, n_spins])
    expected = [special.logsumexp(log_prior + (2 * k - n_spins) * field - n_spins * log_norm) for k in up]
    np.testing.assert_allclose(
        kernels.hidden_field_log_probability(n_spins, mean, scale)[up], expected, atol=1e-5, rtol=0
    )


def test_values_may_sum_past_the_limit_on_a_sample():
    values = np.array([1, 10**5, 10**10] + [10**15] * 20)
    exponent = jr.fit_power_law(values, 1, 0).exponent
    assert -mpmath.zeta(exponent, derivative=1) / mpmath.zeta(exponent) == pytest.approx(np.log(values).mean())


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


def test_the_explained_share_of_large_groups_in_32_bits():
    group = np.arange(10**6) % 2
    values = -9.1 + group + np.random.default_rng(0).integers(0, 2, 10**6)
    ratio = stats.f_oneway(values[::2], values[1::2]).statistic
    with emulating(Accelerator("tpu", 2**30)):
        found = jr.explained_variance(group, group, values)
    assert found == pytest.approx((ratio - 1) / (ratio + 10**6 - 2), abs=1e-5)


def test_values_past_32_bits_are_refused_where_they_would_wrap():
    with emulating(Accelerator("tpu", 2**30)), pytest.raises(ValueError, match="32 bits"):
        jr.fit_power_law([1, 1, 5, 2**32 + 5], n_resamples=0)


def test_an_accelerators_widths_change_no_result():
    values = 3000 // np.arange(1, 400)
    sample = jr.hidden_field_spins(1000, 4)
    with emulating(Accelerator("gpu", 2**30)):
        fit = jr.fit_power_law(values, n_resamples=0)
        wide = jr.hidden_field_spins(1000, 4)
    distances = {x: plain_fit(values, x)[1] for x in np.unique(values)[:-1]}
    assert fit.minimum == min(distances, key=distances.get)
    np.testing.assert_array_equal(wide.spins, sample.spins)
    np.testing.assert_allclose(wide.log_probability, sample.log_probability, rtol=1e-12)


def test_the_field_explains_the_variance_and_an_unrelated_covariate_does_not():
    sample = jr.hidden_field_spins(20_000, 300)
    bins = np.digitize(sample.field, np.linspace(-3, 3, 200))
    assert jr.explained_variance(sample.spins, bins, sample.log_probability) > 0.97
    assert abs(jr.explained_variance(sample.spins, bins[::-1], sample.log_probability)) < 0.01
