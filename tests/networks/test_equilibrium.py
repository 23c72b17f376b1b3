import jax
import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.stats import chisquare, entropy

import jaxrel as jr
from jaxrel import kernels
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


def test_a_potential_matches_the_number_of_units_up_and_holds_no_trend():
    rows = SPINS[SPINS.sum(axis=1) < 5]
    fit = jr.fit_ising(rows, potential=True, l2=0)
    p = ising_probabilities(fit.couplings, fit.fields, fit.potential)
    seen = np.bincount((rows > 0).sum(axis=1), minlength=6) / len(rows)
    np.testing.assert_allclose(np.bincount((STATES > 0).sum(axis=1), p), seen, atol=1e-5)
    np.testing.assert_allclose(STATES.T * p @ STATES, rows.T @ rows / len(rows), atol=1e-5)
    np.testing.assert_allclose(np.polyfit(np.arange(6), fit.potential, 2, w=np.sqrt(seen)), 0, atol=1e-10)
    assert fit.entropy == pytest.approx(entropy(p), abs=1e-10)
    for method in "exact", "gibbs":
        counts = np.bincount((jr.sample_ising(fit, 50_000, method=method) > 0) @ 2 ** np.arange(5)[::-1], minlength=32)
        assert counts[31] == 0
        assert chisquare(counts[:31], 50_000 * p[:31]).pvalue > 0.01


def test_errors_are_the_spread_of_the_moments_between_samples():
    fit = jr.fit_ising(SPINS)
    samples = SPINS[np.random.default_rng(0).integers(5000, size=(400, 5000))]
    covariances = [np.cov(rows.T)[np.triu_indices(5, 1)] for rows in samples]
    np.testing.assert_allclose(fit.covariances.standard_error, np.std(covariances, axis=0), rtol=0.12)
    np.testing.assert_allclose(fit.rates.standard_error, (samples > 0).mean(axis=1).std(axis=0), rtol=0.12)


def test_log_partition_is_right_at_a_size_where_xla_fuses_its_table():
    fields = np.linspace(-1, 1, 18)
    couplings = np.kron(np.eye(9), [[0, 0.5], [0.5, 0]])
    first, second = fields[::2], fields[1::2]
    pairs = 2 * np.exp(0.5) * np.cosh(first + second) + 2 * np.exp(-0.5) * np.cosh(first - second)
    with jax.enable_x64(True):
        assert float(jax.jit(kernels.log_partition)(couplings, fields)) == pytest.approx(np.log(pairs).sum())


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
    with pytest.raises(ValueError, match="a potential needs"):
        jr.fit_ising(SPINS, "pseudolikelihood", potential=True)
    with pytest.raises(ValueError, match="tolerance must be above 0"):
        jr.fit_ising(SPINS, tolerance=0)
    with pytest.warns(RuntimeWarning, match="not converged"):
        assert not jr.fit_ising(SPINS, max_iterations=2).converged
