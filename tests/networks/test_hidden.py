"""`fit_kinetic_ising` with hidden units."""

from unittest.mock import Mock

import numpy as np
import pytest

import jaxrel as jr
from jaxrel import kernels
from jaxrel.analysis.networks import hidden, kinetic
from tests.networks.models import TRUTH
from tests.oracles.networks import block_errors, forward_backward, matched, over_all_paths, relative_error


def test_hidden_unit_is_recovered(whole, spins, hidden_fit):
    observed, from_hidden = block_errors(hidden_fit.couplings, TRUTH, 6)
    assert observed < 0.5 * relative_error(jr.fit_kinetic_ising(spins).couplings, TRUTH[:6, :6])
    assert from_hidden < 0.1
    assert np.mean(hidden_fit.hidden_states[:, 0] * matched(hidden_fit.couplings, TRUTH, 6)[1][6] == whole[:, 6]) > 0.9
    assert hidden_fit.converged
    assert hidden_fit.method == "exact"


def test_likelihood_and_means_carry_across_chunks(spins, hidden_fit):
    expected, means = forward_backward(hidden_fit.couplings, hidden_fit.fields, spins)
    assert hidden_fit.log_likelihood == pytest.approx(expected, rel=1e-11)
    assert jr.held_out_likelihood(hidden_fit, spins) == pytest.approx(expected, rel=1e-11)
    np.testing.assert_allclose(hidden_fit.hidden_means, means, atol=1e-9)


def test_hidden_means_come_back_by_trial(spins):
    fit = jr.fit_kinetic_ising([spins[:5], spins[5:]], 1, hidden_couplings=False, n_starts=2)
    np.testing.assert_allclose(fit.hidden_means[0], over_all_paths(fit.couplings, fit.fields, spins[:5])[3], atol=1e-9)
    assert fit.couplings[6, 6] == 0


@pytest.mark.parametrize(
    ("n_iterations", "gains", "n_starts"),
    [(60, [10], None), (61, [10, 50, 48], None), (61, [10, 90, 50, 70], None), (1, [10, 10, 50], 3)],
    ids=["short descent", "until two agree", "four at most", "as asked"],
)
def test_a_long_descent_starts_again_and_the_likeliest_is_kept(spins, monkeypatch, n_iterations, gains, n_starts):
    plain = jr.fit_kinetic_ising(spins).log_likelihood
    network = kernels.Network(np.eye(8), np.zeros(8), np.zeros((8, 0)), np.zeros((0, 8)))
    ending = hidden.Ending(True, n_iterations)
    descend = Mock(side_effect=[hidden.HiddenFit(network, plain + x, np.zeros((6000, 2)), ending) for x in gains])
    monkeypatch.setattr(kinetic, "fit_exactly", descend)
    assert jr.fit_kinetic_ising(spins, 2, n_starts=n_starts).log_likelihood == plain + max(gains)
    assert len({start.tobytes() for (_, _, start), _ in descend.call_args_list}) == len(gains)


@pytest.mark.parametrize(
    ("method", "loss", "error"), [("stochastic", 1, 0.03), ("mean_field", 3, 0.1), ("tap", 20, 0.2)]
)
def test_other_methods_come_near_the_exact_fit(spins, method, loss, error):
    """The hidden unit gains 1,650 nats. Its couplings are strong, which suits TAP least."""
    exact, fit = (jr.fit_kinetic_ising(spins[:2100], 1, method=x) for x in ("exact", method))
    assert fit.converged
    assert exact.log_likelihood - loss < fit.log_likelihood < exact.log_likelihood + 0.5
    assert max(block_errors(fit.couplings, exact.couplings, 6)) < error
    # These couplings sum to almost zero, so the rule for the sign can fall either way in two fits that agree.
    assert min(exact.couplings[:6, 6].sum(), fit.couplings[:6, 6].sum()) > 0
    sign = np.sign(exact.couplings[:6, 6] @ fit.couplings[:6, 6])
    assert np.corrcoef(exact.hidden_means[:, 0], sign * fit.hidden_means[:, 0])[0, 1] > 0.95


def test_tap_says_when_it_has_gone_astray(spins, monkeypatch):
    monkeypatch.setattr("jaxrel.analysis.networks.hidden._RATE", 100)
    with pytest.warns(RuntimeWarning, match="do not use it|not converged"):
        fit = jr.fit_kinetic_ising(spins[:2100], 1, method="tap", max_iterations=10)
    assert "do not use it" in fit.notes[0]
