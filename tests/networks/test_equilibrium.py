import numpy as np
import pytest
from scipy.optimize import minimize
from scipy.special import softmax
from scipy.stats import chisquare, entropy

import jaxrel as jr
from tests.oracles.networks import states

RNG = np.random.default_rng(0)
UPPER, FIELDS, STATES = np.triu(RNG.normal(0, 0.4, (5, 5)), 1), RNG.normal(0, 0.3, 5), states(5)
COUPLINGS = UPPER + UPPER.T


def probabilities(couplings, fields):
    return softmax(STATES @ fields + np.einsum("si,ij,sj->s", STATES, couplings, STATES) / 2)


SPINS = STATES[RNG.choice(32, 5000, p=probabilities(COUPLINGS, FIELDS))]


def test_exact_fit_matches_the_moments():
    fit = jr.fit_ising(SPINS > 0, l2=0)
    p = probabilities(fit.couplings, fit.fields)
    np.testing.assert_allclose(p @ STATES, SPINS.mean(axis=0), atol=1e-5)
    np.testing.assert_allclose(STATES.T * p @ STATES, SPINS.T @ SPINS / 5000, atol=1e-5)
    assert fit.entropy == pytest.approx(entropy(p), abs=1e-10)
    assert fit.log_likelihood == pytest.approx(-5000 * entropy(p), rel=1e-5)
    assert fit.to_frame().iloc[1].tolist() == [0, 2, fit.couplings[0, 2]]


def test_penalty_moves_each_correlation_as_documented():
    fit = jr.fit_ising(SPINS, l2=100)
    p = probabilities(fit.couplings, fit.fields)
    np.testing.assert_allclose(SPINS.T @ SPINS / 5000 - STATES.T * p @ STATES, fit.couplings * 100 / 5000, atol=1e-5)
    assert fit.entropy == pytest.approx(entropy(p), abs=1e-10)


def test_pseudolikelihood_is_maximised():
    def cost(x):
        upper = np.triu(x.reshape(5, 5), 1)
        return np.logaddexp(0, -2 * SPINS * (x[::6] + SPINS @ (upper + upper.T))).sum() / 5000

    best, fit = minimize(cost, np.zeros(25), tol=1e-8), jr.fit_ising(SPINS, "pseudolikelihood", l2=0)
    np.testing.assert_allclose(np.triu(fit.couplings) + np.diag(fit.fields), np.triu(best.x.reshape(5, 5)), atol=1e-4)
    assert fit.log_likelihood == pytest.approx(-5000 * best.fun)


@pytest.mark.parametrize("method", ["exact", "gibbs"])
def test_samples_follow_the_model(method):
    rows = jr.sample_ising(COUPLINGS, 50_000, fields=FIELDS, method=method)
    counts = np.bincount((rows > 0) @ 2 ** np.arange(5)[::-1], minlength=32)
    assert chisquare(counts, 50_000 * probabilities(COUPLINGS, FIELDS)).pvalue > 0.01


def test_trapped_chains_are_refused_or_kept_in_their_mode():
    magnet = 2 * (1 - np.eye(5))
    with pytest.raises(ValueError, match="remember their state"):
        jr.sample_ising(magnet, 10, method="gibbs")
    assert jr.sample_ising(magnet, 1000, method="gibbs", start=np.zeros((1, 5))).mean() < -0.99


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
    with pytest.raises(ValueError, match="symmetric"):
        jr.sample_ising(UPPER, 10)
    with pytest.warns(RuntimeWarning, match="not converged"):
        assert not jr.fit_ising(SPINS, max_iterations=2).converged


def test_command(run, tmp_path):
    np.save(source := tmp_path / "spins.npy", SPINS)
    status, out, _ = run("network", source, "--equilibrium")
    assert status == 0
    assert f"0 -- 1 {jr.fit_ising(SPINS).couplings[0, 1]:.4f}" in " ".join(out.split())
