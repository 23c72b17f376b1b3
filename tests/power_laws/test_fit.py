"""The fit of a power law, and its plot."""

import chex
import jax
import mpmath
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import optimize, special

import jaxrel as jr
from jaxrel import kernels
from jaxrel.kernels.power_laws.fit import zeta_rest
from jaxrel.runtime.device import Accelerator, emulating

SMALL = [1] * 8 + [2, 2, 3, 7]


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
    np.testing.assert_allclose(jax.jit(zeta_rest)(exponent, x), expected, rtol=1e-9)


@pytest.mark.parametrize("variant", [jax.jit, lambda f: f], ids=["jit", "eager"])
def test_the_tail_is_a_ratio_of_zeta_functions(variant, x64):
    x = np.array([3.0, 4, 50, 1e6])
    whole = special.zeta(2.5, 3)
    found = variant(kernels.power_law_tail)(np.full(4, 2.5), np.full(4, 3.0), x)
    chex.assert_trees_all_close(found, (x**-2.5 / whole, special.zeta(2.5, x + 1) / whole), rtol=1e-9)


@pytest.mark.quick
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


def test_values_may_sum_past_the_limit_on_a_sample():
    values = np.array([1, 10**5, 10**10] + [10**15] * 20)
    exponent = jr.fit_power_law(values, 1, 0).exponent
    assert -mpmath.zeta(exponent, derivative=1) / mpmath.zeta(exponent) == pytest.approx(np.log(values).mean())


def test_an_accelerators_widths_change_no_minimum():
    values = 3000 // np.arange(1, 400)
    with emulating(Accelerator("gpu", 2**30)):
        fit = jr.fit_power_law(values, n_resamples=0)
    distances = {x: plain_fit(values, x)[1] for x in np.unique(values)[:-1]}
    assert fit.minimum == min(distances, key=distances.get)


@pytest.mark.quick
@pytest.mark.parametrize("form", [pd.Series, jr.spectrum, lambda values: dict(enumerate(values))])
def test_values_come_in_any_form_of_counts(form):
    assert jr.fit_power_law(form([*SMALL, 0]), 1, 0).exponent == pytest.approx(plain_fit(np.array(SMALL), 1)[0])


def test_named_samples_keep_their_names_and_may_sum_past_the_limit():
    samples = {"small": SMALL, "huge": [1, 10**5] + [10**15] * 20}
    exponents = jr.fit_power_law(samples, 1, 0).to_frame()["exponent"]
    assert exponents.to_dict() == pytest.approx({k: jr.fit_power_law(v, 1, 0).exponent for k, v in samples.items()})


@pytest.mark.quick
@pytest.mark.parametrize(
    ("values", "minimum", "cause"),
    [
        ([3, 3], None, "the sample has only one distinct value"),
        (pd.DataFrame([[1, 9], [1, 5]], ["a", "b"]), 5, "sample 'b' has no value above the minimum of 5"),
        ([1, 2], 10**30, "above the minimum"),
        ([1, 2.5], None, "whole"),
        ([1, 2], 0, "minimum"),
        (np.arange(40_000), None, "limit"),
    ],
)
def test_what_cannot_be_fitted_is_refused(values, minimum, cause):
    with pytest.raises(ValueError, match=cause):
        jr.fit_power_law(values, minimum)


def test_values_past_32_bits_are_refused_where_they_would_wrap():
    with emulating(Accelerator("tpu", 2**30)), pytest.raises(ValueError, match="32 bits"):
        jr.fit_power_law([1, 1, 5, 2**32 + 5], n_resamples=0)


@pytest.mark.parametrize("plot", [jr.plot.power_law, jr.PowerLaw.plot])
def test_the_fit_is_drawn_over_its_tail(plot):
    fit = jr.fit_power_law(SMALL, 2, 0)
    data, model = plot(fit, Figure().subplots()).lines
    np.testing.assert_allclose(data.get_xydata(), [[1, 1], [2, 4 / 12], [3, 2 / 12], [7, 1 / 12]])
    survival = special.zeta(fit.exponent, model.get_xdata()) / special.zeta(fit.exponent, 2)
    np.testing.assert_allclose(model.get_ydata(), survival / 3)
