"""Units that depend on their own last several bins."""

import numpy as np
import pytest

import jaxrel as jr
from tests.networks.models import TRUTH
from tests.networks.test_kinetic import regression
from tests.oracles.networks import forward_backward, lagged

HISTORY = 64
SPANS = np.eye(10)[np.r_[:7, [7] * 8, [8] * 16, [9] * 32]]  # which of the lags from 2 on share a weight
WEIGHTS = np.outer(np.arange(7) < 6, SPANS @ [-0.4, 0.3, 0, 0, 0.2, 0, 0, 0.04, -0.02, 0.01])


@pytest.fixture(scope="module")
def trials():
    return jr.simulate_kinetic_ising(TRUTH, 600, 10, fields=np.full(7, -0.3), history_weights=WEIGHTS)[..., :6]


@pytest.fixture(scope="module")
def fit(trials):
    return jr.fit_kinetic_ising(trials, 1, history=HISTORY, n_starts=1)


def test_history_is_a_logistic_regression_on_the_lags(trials):
    fit = jr.fit_kinetic_ising(trials, history=HISTORY, l2=30)
    basis = SPANS / np.linalg.norm(SPANS, axis=0)
    past = np.concatenate([lagged(trial, HISTORY, trials.mean(axis=(0, 1)))[:, 2] for trial in trials])
    expected = regression(np.c_[trials[:, :-1].reshape(-1, 6), past @ basis], trials[:, 1:, 2].ravel(), 30)
    np.testing.assert_allclose(np.r_[fit.couplings[2], fit.fields[2]], expected[np.r_[:6, -1]], atol=1e-4)
    np.testing.assert_allclose(fit.history_weights[2], basis @ expected[6:-1], atol=1e-4)
    assert fit.history == HISTORY


def test_planted_history_is_recovered_beside_a_hidden_unit(fit):
    assert np.abs(fit.history_weights - WEIGHTS[:6]).max() < 0.1
    np.testing.assert_allclose(fit.history_weights.mean(axis=0), WEIGHTS[0], atol=0.03)


def test_other_data_are_scored_with_the_fits_own_centre(fit, trials, spins):
    own = np.sum(lagged(spins[:2100], HISTORY, fit.history_centre) * fit.history_weights, axis=2)
    expected, _ = forward_backward(fit.couplings, fit.fields, spins[:2100], np.pad(own, ((0, 0), (0, 1)))[:, None])
    assert jr.held_out_likelihood(fit, spins[:2100]) == pytest.approx(expected, rel=1e-8)
    assert jr.held_out_likelihood(fit, trials) == pytest.approx(fit.log_likelihood, rel=1e-12)


def test_a_simulated_fit_follows_its_history_across_blocks(fit):
    runs = jr.simulate_kinetic_ising(fit, 600, 10, seed=1)
    past = np.concatenate([lagged(run[:, :6], HISTORY, fit.history_centre)[HISTORY:] for run in runs])
    theta = runs[:, HISTORY:-1].reshape(-1, 7) @ fit.couplings[:6].T + fit.fields[:6]
    mean = np.tanh(theta + np.sum(past * fit.history_weights, axis=2))
    residual = runs[:, HISTORY + 1 :, :6].reshape(-1, 6) - mean
    inputs = np.concatenate([past @ SPANS, np.ones((len(past), 6, 1))], axis=2)
    scores = np.einsum("tu,tuk->uk", residual, inputs) / np.sqrt(np.einsum("tu,tuk->uk", 1 - mean**2, inputs**2))
    assert np.abs(scores).max() < 4


@pytest.mark.quick
def test_bad_history_is_refused():
    for history, message in (0, "history"), (2.5, "history"), (257, "limit is 256"):
        with pytest.raises(ValueError, match=message):
            jr.fit_kinetic_ising(np.eye(4), history=history)
    for weights, message in (np.ones(7), "a row for each of the 7"), (np.full((7, 2), np.nan), "finite"):
        with pytest.raises(ValueError, match=message):
            jr.simulate_kinetic_ising(TRUTH, 10, history_weights=weights)
