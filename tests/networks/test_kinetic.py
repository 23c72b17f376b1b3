"""`fit_kinetic_ising` with every unit observed, and its checks of the input."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression

import jaxrel as jr
from jaxrel.analysis.inputs.spins import as_spins, check_layout
from tests.networks.models import TRUTH


def regression(inputs, target, l2):
    scale = np.sqrt(4 / max(l2, 1e-8))  # scikit-learn's default penalty on scaled inputs is this one
    model = LogisticRegression(solver="newton-cholesky", tol=1e-12).fit(scale * inputs, target)
    return np.r_[scale * model.coef_[0], model.intercept_] / 2


@pytest.mark.quick
@pytest.mark.parametrize("l2", [0, 300])
def test_observed_fit_is_a_logistic_regression_per_unit(spins, l2):
    fit = jr.fit_kinetic_ising(spins, l2=l2)
    expected = np.array([regression(spins[:-1].astype(float), y, l2) for y in spins[1:].T])
    np.testing.assert_allclose(np.c_[fit.couplings, fit.fields], expected, atol=2e-5)
    theta = spins[:-1] @ fit.couplings.T + fit.fields
    assert fit.log_likelihood == pytest.approx(-np.logaddexp(0, -2 * spins[1:] * theta).sum(), rel=1e-12)
    assert fit.converged
    assert fit.couplings.dtype == np.float64


def test_every_coding_gives_the_same_fit(spins):
    expected = jr.fit_kinetic_ising(spins).couplings
    for coded in (spins > 0, (spins > 0).astype(np.uint8), (spins + 1) / 2, spins.tolist(), pd.DataFrame(spins > 0)):
        np.testing.assert_array_equal(jr.fit_kinetic_ising(coded).couplings, expected)


@pytest.mark.quick
def test_trials_keep_their_steps_apart(spins):
    trials = spins.reshape(-1, 3, 6)
    fit = jr.fit_kinetic_ising(trials)
    expected = regression(trials[:, :-1].reshape(-1, 6).astype(float), trials[:, 1:, 0].ravel(), 1)
    np.testing.assert_allclose(fit.couplings[0], expected[:6], atol=2e-5)
    np.testing.assert_array_equal(jr.fit_kinetic_ising(list(trials)).couplings, fit.couplings)
    assert fit.n_steps == 4000
    cells = np.fromiter(trials, object)
    np.testing.assert_array_equal(jr.fit_kinetic_ising(cells).couplings, fit.couplings)


def test_trials_that_look_transposed_get_a_note(spins, monkeypatch):
    assert "30 units but no trial of over 6 rows" in check_layout(as_spins(spins.reshape(-1, 6, 30)))[0]
    assert not check_layout(as_spins(spins.reshape(-1, 8, 30)))
    monkeypatch.setattr("jaxrel.analysis.inputs.spins._NOTED_UNITS", 6)
    monkeypatch.setattr("jaxrel.analysis.inputs.spins._NOTED_UNITS_PER_TIME", 1)
    with pytest.warns(RuntimeWarning, match="6 units but no trial of over 3 rows"):
        jr.fit_kinetic_ising(spins.reshape(-1, 3, 6))


def test_covariates_and_varying_fields_with_their_errors():
    rng = np.random.default_rng(0)
    covariate, offsets = rng.normal(50, 10, 100), np.repeat(rng.normal(0, 0.5, (4, 7)), 25, axis=0)
    fields = offsets + np.outer(covariate - 50, np.linspace(-0.05, 0.05, 7))
    trials = jr.simulate_kinetic_ising(TRUTH, 100, 30, fields=fields)[..., :6]
    fit = jr.fit_kinetic_ising(trials, covariates=covariate, field_window=25, l2=2, standard_errors=True)
    # The same model as one regression, with a column for each window.
    centre, spread, windows = covariate[:-1].mean(), covariate[:-1].std(), np.eye(4)[np.arange(99) // 25]
    design = np.c_[trials[:, :-1].reshape(-1, 6), np.tile(np.c_[(covariate[:-1] - centre) / spread, windows], (30, 1))]
    weights = regression(design, trials[:, 1:, 0].ravel(), 2)
    design = np.c_[design, np.ones(len(design))]
    covariance = np.linalg.inv(design.T / np.cosh(design @ weights) ** 2 @ design + np.diag([2] * 11 + [0]))
    field = np.r_[np.zeros(6), -centre / spread, np.zeros(4), 1]
    # Each error is the larger of the curvature's and of the sandwich's, over sqrt(3,000) stretches of time.
    gradients = design * (trials[:, 1:, 0].ravel() - np.tanh(design @ weights))[:, None]
    stretch = (np.arange(3000) * 54 // 3000).reshape(30, 100)[:, :-1].ravel()
    shifts = np.eye(54)[stretch].T @ gradients @ covariance
    errors = np.sqrt(np.maximum(np.diag(covariance), np.sum(shifts**2, axis=0)))
    field_error = np.sqrt(max(field @ covariance @ field, np.sum((shifts @ field) ** 2)))
    np.testing.assert_allclose(fit.couplings[0], weights[:6], atol=1e-4)
    np.testing.assert_allclose(fit.standard_errors[0], errors[:6], rtol=1e-4)
    assert fit.covariate_weights[0, 0] == pytest.approx(weights[6] / spread, abs=1e-5)
    assert fit.covariate_errors[0, 0] == pytest.approx(errors[6] / spread, rel=1e-4)
    assert fit.field_errors[0] == pytest.approx(field_error, rel=1e-4)
    np.testing.assert_allclose(fit.fields[0] + fit.field_offsets[:, 0], field @ weights + weights[7:11], atol=1e-4)
    assert jr.held_out_likelihood(fit, trials, covariate) == pytest.approx(fit.log_likelihood, rel=1e-10)
    again = jr.simulate_kinetic_ising(fit, 100, 30, covariates=covariate, seed=1)
    assert np.corrcoef(again.mean(axis=0).ravel(), trials.mean(axis=0).ravel())[0, 1] > 0.7


def test_inputs_that_never_vary_leave_the_errors_of_the_fields(spins):
    trials = np.c_[spins[:3000, :5], -np.ones(3000)].reshape(30, 100, 6)
    with pytest.warns(RuntimeWarning, match="unit 5 never changed"):
        fit = jr.fit_kinetic_ising(trials, covariates=np.full((30, 100), 3.0), field_window=25, standard_errors=True)
    inputs = np.c_[trials[:, :-1, :5].reshape(-1, 5), np.tile(np.eye(4)[np.arange(99) // 25], (30, 1))]
    design = np.c_[inputs, np.ones(len(inputs))]
    theta = design @ regression(inputs, trials[:, 1:, 0].ravel(), 1)
    covariance = np.linalg.inv(design.T / np.cosh(theta) ** 2 @ design + np.diag([1] * 9 + [0]))
    assert fit.field_errors[0] == pytest.approx(np.sqrt(covariance[9, 9]), rel=1e-4)


def test_names_reach_the_frame_and_guard_the_score(spins):
    frame = pd.DataFrame(spins, columns=list("abcdef"))
    fit = jr.fit_kinetic_ising(frame)
    assert fit.to_frame().iloc[1].tolist() == ["b", "a", fit.couplings[0, 1]]
    with pytest.raises(ValueError, match="columns of spins differ"):
        jr.held_out_likelihood(fit, frame[list("bacdef")])


@pytest.mark.parametrize("options", [{}, {"l2": 0}, {"n_hidden": 1}])
def test_silent_unit_has_no_couplings_and_a_note(spins, options):
    frame = pd.DataFrame(spins > 0, columns=list("abcdef")).assign(c=False)
    with pytest.warns(RuntimeWarning, match="unit c never changed"):
        fit = jr.fit_kinetic_ising(frame, **options)
    np.testing.assert_allclose([fit.couplings[2], fit.couplings[:, 2]], 0, atol=1e-12)
    assert -10 < fit.fields[2] < -2
    assert fit.converged
    assert "never changed" in repr(fit)


def test_a_unit_that_fires_in_the_first_row_is_not_called_silent(spins):
    with pytest.warns(RuntimeWarning, match="separable|unit 5 changed only in a trial's first row"):
        fit = jr.fit_kinetic_ising(np.c_[spins[:, :5] > 0, np.arange(6000) == 0])
    assert "couplings to there are left at 0" in fit.notes[1]
    np.testing.assert_allclose(fit.couplings[5], 0, atol=1e-12)


@pytest.mark.parametrize("l2", [1, 0])
@pytest.mark.parametrize(("sources", "note"), [([1], "coupling 1 -> 0"), ([1, 2, 3], "unit 0")])
def test_separable_data_give_finite_couplings_and_a_note(sources, note, l2):
    rows = np.random.default_rng(0).choice([-1, 1], (2100, 6))
    rows[1:, 0] = np.sign(rows[:-1, sources].sum(axis=1))
    with pytest.warns(RuntimeWarning, match=f"separable for (the )?{note}"):
        fit = jr.fit_kinetic_ising(rows, l2=l2)
    assert 2 < fit.couplings[0, 1] < 30


def test_copies_of_a_unit_share_its_effect(spins):
    with pytest.warns(RuntimeWarning, match="copies"):
        fit = jr.fit_kinetic_ising(spins[:, [0, 1, 2, 3, 4, 4]], l2=0)
    np.testing.assert_allclose(fit.couplings[:, 4], fit.couplings[:, 5], atol=1e-9)


@pytest.mark.parametrize("options", [{}, {"n_hidden": 1}, {"n_hidden": 1, "method": "stochastic"}])
def test_a_fit_that_has_not_converged_says_so(spins, options):
    with pytest.warns(RuntimeWarning, match="not converged"):
        fit = jr.fit_kinetic_ising(spins[:2100], max_iterations=3, **options)
    assert not fit.converged
    assert "not converged" in fit.notes[-1]


def test_int8_spins_are_checked_like_any_others():
    for row, message in ([1, 2], "holds 2"), ([1, -128], "holds -128"), ([0, -1], "both 0 and -1"):
        with pytest.raises(ValueError, match=message):
            jr.fit_kinetic_ising(np.array([[1, -1], row], np.int8))


GOOD = np.eye(4)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        (2 * GOOD, {}, "row 0, column 0 holds 2.0; for spike counts"),
        (GOOD / 2, {}, "holds 0.5"),
        (np.where(GOOD, np.nan, 1), {}, "missing"),
        ([[0, 1], [-1, 1]], {}, "both 0 and -1"),
        ([GOOD, 2 * GOOD - 1], {}, "both 0 and -1"),
        ([["0", "1"]], {}, "not text"),
        ([0, 1, 1], {}, r"shape \(3,\)"),
        ([GOOD, np.eye(3)], {}, "trial 1 has shape"),
        (GOOD[:1], {}, "at least two rows"),
        (np.ones((3, 5000)), {}, "transpose"),
        (np.eye(6, 300), {}, "only 6 rows.*transpose"),
        (GOOD, {"covariates": {"speed": [1, 2, 3, 4]}}, "pass a DataFrame"),
        (GOOD, {"n_hidden": -1}, "n_hidden"),
        (GOOD, {"n_hidden": 11, "method": "exact"}, "up to 10"),
        (np.ones((10**6, 1), bool), {"n_hidden": 10, "method": "exact"}, "GiB.*method 'stochastic'"),
        (GOOD, {"n_hidden": 1, "method": "tap", "hidden_couplings": True}, "unsound"),
        (GOOD, {"n_hidden": 1, "method": "belief_propagation", "hidden_couplings": True}, "unsound"),
        (GOOD, {"n_hidden": 1, "standard_errors": True}, "no hidden units"),
        (GOOD, {"covariates": [1, 2, 3]}, "a row for each time"),
        (GOOD, {"covariates": [1, 2, 3, np.inf]}, "finite"),
        (GOOD, {"field_window": 1}, "needs repeats"),
        (np.ones((3 * 10**6, 6), bool), {"field_window": 2}, "9,000,000 varying fields would need"),
        (GOOD, {"covariates": np.array(1.0)}, "a row per time"),
        (GOOD, {"l2": -1}, "l2"),
    ],
)
def test_bad_input_is_refused(data, options, message):
    with pytest.raises(ValueError, match=message):
        jr.fit_kinetic_ising(data, **options)
