"""`fit_kinetic_ising` with hidden units."""

from unittest.mock import Mock

import numpy as np
import pytest

import jaxrel as jr
from jaxrel import kernels
from jaxrel.analysis.networks import hidden, maxima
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


def test_two_starts_that_agree_settle_a_fit(hidden_fit):
    assert hidden_fit.settled
    assert hidden_fit.start_likelihoods == pytest.approx([hidden_fit.log_likelihood] * 2, abs=0.1)
    assert hidden_fit.reproducibility == pytest.approx([1], abs=1e-3)


COURSES = np.random.default_rng(0).uniform(-1, 1, (6000, 3))


@pytest.fixture
def fit_ending_at(spins, monkeypatch):
    """Fit with starts that end at given gains over no hidden units, with the given columns of `COURSES` as means."""
    plain = jr.fit_kinetic_ising(spins).log_likelihood
    couplings = np.eye(8)
    couplings[0, 6:] = 1, 2  # the result lists the second hidden unit first
    network = kernels.Network(couplings, np.zeros(8), np.zeros((8, 0)), np.zeros((0, 8)))

    def fit(gains, columns, **options):
        means = [(-1) ** i * COURSES[:, list(which)] for i, which in enumerate(columns)]
        ends = [
            [hidden.HiddenFit(network, plain + x, m, hidden.Ending(True, 9))] for x, m in zip(gains, means, strict=True)
        ]
        monkeypatch.setattr(maxima, "fit_exactly", descend := Mock(side_effect=ends))
        result = jr.fit_kinetic_ising(spins, 2, **options)
        assert len({start.tobytes() for (_, _, start), _ in descend.call_args_list}) == len(gains)
        assert result.start_likelihoods - plain == pytest.approx(gains)
        assert result.log_likelihood - plain == pytest.approx(max(gains))
        return result

    return fit


def test_starts_that_disagree_are_followed_by_more(fit_ending_at):
    fit = fit_ending_at([10, 50, 10, 90, 50, 89.5, 10, 10], [(0, 2)] * 3 + [(0, 1), (0, 2), (1, 0), (0, 2), (0, 2)])
    assert (fit.settled, fit.converged, fit.notes) == (True, True, ())
    assert fit.reproducibility == pytest.approx([1, 1])


@pytest.mark.parametrize(("second", "columns", "expected"), [(48, (1, 0), [1, 1]), (50, (2, 0), [0, 1])])
def test_a_maximum_that_was_found_once_does_not_pass(fit_ending_at, second, columns, expected):
    with pytest.warns(RuntimeWarning, match="not settled: only one of 3 starts"):
        fit = fit_ending_at([10, 50.1, second], [(0, 1), (0, 1), columns], n_starts=3)
    assert (fit.settled, fit.converged) == (False, False)
    assert fit.reproducibility == pytest.approx(expected, abs=0.05)


def test_a_lone_start_is_never_settled(fit_ending_at):
    assert "settled=False" in repr(fit_ending_at([10], [(0, 1)], n_starts=1))


@pytest.mark.parametrize(
    ("method", "loss", "error"),
    [("stochastic", 1, 0.03), ("belief_propagation", 1.5, 0.03), ("mean_field", 3, 0.1), ("tap", 20, 0.2)],
)
def test_other_methods_come_near_the_exact_fit(spins, method, loss, error):
    """The hidden unit gains 1,650 nats. Its couplings are strong, which suits TAP least."""
    exact, fit = (jr.fit_kinetic_ising(spins[:2100], 1, method=x, n_starts=1) for x in ("exact", method))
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
        fit = jr.fit_kinetic_ising(spins[:2100], 1, method="tap", n_starts=1, max_iterations=10)
    assert "do not use it" in fit.notes[0]
