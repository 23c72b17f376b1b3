import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import entropy

import jaxrel as jr
from tests.networks.models import SPINS, STATES
from tests.oracles.networks import ising_probabilities


@pytest.mark.quick
def test_exact_fit_matches_the_moments():
    fit = jr.fit_ising(SPINS > 0, l2=0)
    p = ising_probabilities(fit.couplings, fit.fields)
    np.testing.assert_allclose(p @ STATES, SPINS.mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(STATES.T * p @ STATES, SPINS.T @ SPINS / 5000, atol=1e-5)
    assert fit.entropy == pytest.approx(entropy(p), abs=1e-10)
    assert fit.log_likelihood == pytest.approx(-5000 * entropy(p), rel=1e-5)
    assert fit.to_frame().iloc[1].tolist() == [0, 2, fit.couplings[0, 2]]


@pytest.mark.quick
def test_penalty_moves_each_correlation_as_documented():
    fit = jr.fit_ising(SPINS, l2=100)
    p = ising_probabilities(fit.couplings, fit.fields)
    np.testing.assert_allclose(SPINS.T @ SPINS / 5000 - STATES.T * p @ STATES, fit.couplings * 100 / 5000, atol=1e-5)
    assert fit.entropy == pytest.approx(entropy(p), abs=1e-10)


def test_pseudolikelihood_is_maximised():
    def cost(x):
        upper = np.triu(x.reshape(5, 5), 1)
        return np.logaddexp(0, -2 * SPINS * (x[::6] + SPINS @ (upper + upper.T))).sum() / 5000

    best, fit = minimize(cost, np.zeros(25), tol=1e-8), jr.fit_ising(SPINS, "pseudolikelihood", l2=0)
    np.testing.assert_allclose(np.triu(fit.couplings) + np.diag(fit.fields), np.triu(best.x.reshape(5, 5)), atol=1e-4)
    assert fit.log_likelihood == pytest.approx(-5000 * best.fun)


@pytest.mark.parametrize("method", ["exact", "pseudolikelihood"])
def test_silent_and_identical_units_stay_finite(method):
    with pytest.warns(RuntimeWarning, match="never changed|separable"):
        fit = jr.fit_ising(np.c_[SPINS[:, [0, 0, 1, 2]], -np.ones(5000)], method)
    assert fit.converged
    assert len(fit.notes) == 2
    assert 2 < fit.couplings[0, 1] < 10
    assert not fit.couplings[4].any()


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="up to 24 units"):
        jr.fit_ising(np.eye(30), "exact")
    with pytest.warns(RuntimeWarning, match="not converged"):
        assert not jr.fit_ising(SPINS, max_iterations=2).converged
