"""The fit by chains, judged by listing the states. Its programs depend on the number of units, so that is always 5."""

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.special import logsumexp
from scipy.stats import entropy

import jaxrel as jr
from jaxrel import kernels
from jaxrel.runtime.device import Accelerator, emulating
from tests.networks.models import COUPLINGS, FIELDS, SPINS, STATES, jit
from tests.oracles.networks import ising_probabilities

_RNG = np.random.default_rng(1)
_BURST = _RNG.random((5000, 1)) < 0.1
_SPARSE = _RNG.random((5000, 5)) < np.where(_BURST, 0.4, 0.01)
CASES = {
    "planted": SPINS > 0,
    "sparse": _SPARSE,
    "a pair that never fires together": _SPARSE & ~(_SPARSE[:, :1] & (np.arange(5) == 1)),
    "a silent unit": np.c_[SPINS[:, :4] > 0, np.zeros(5000, bool)],
    "nearly unanimous": (_RNG.random((5000, 1)) < 0.7) == (_RNG.random((5000, 5)) < 0.99),
    "independent": _RNG.random((5000, 5)) < 0.3,
    "twelve rows": SPINS[:12] > 0,
}
PAIRS = np.triu_indices(5, 1)
MODEL = kernels.IsingModel(COUPLINGS, FIELDS, np.array([0, 0.5, -0.5, 1, 0, -1]))
N_UP = (STATES > 0).sum(axis=1)


def moments_of(p):
    return kernels.IsingMoments(STATES.T * p @ STATES, p @ STATES, np.bincount(N_UP, p))


@pytest.mark.filterwarnings("ignore:.*never changed", "ignore:the data are separable")
@pytest.mark.parametrize("case", CASES)
def test_chains_find_the_exact_fit(case):
    rows = CASES[case]
    fit, exact = jr.fit_ising(rows, "chains", l2=1), jr.fit_ising(rows)
    p, best = (ising_probabilities(model.couplings, model.fields) for model in (fit, exact))
    covariances = np.cov(STATES.T, aweights=p, ddof=0)[PAIRS]
    assert fit.converged
    assert len(rows) * entropy(best, p) < 2.5  # the data's own sampling error costs 7.5
    assert np.abs((covariances - fit.covariances.model) / fit.covariances.standard_error).max() < 1
    assert fit.entropy == pytest.approx(entropy(p), abs=4 * fit.entropy_error + 1e-4)
    assert fit.log_likelihood / len(rows) == pytest.approx(exact.log_likelihood / len(rows), abs=0.03)
    assert fit.entropy_error < 0.02


def test_a_tighter_tolerance_brings_the_exact_moments_closer():
    fit = jr.fit_ising(_SPARSE, "chains", tolerance=0.15)
    covariances = np.cov(STATES.T, aweights=ising_probabilities(fit.couplings, fit.fields), ddof=0)[PAIRS]
    assert fit.converged
    assert fit.covariances._replace(model=covariances).mismatch < 0.15


def test_units_that_never_change_get_no_couplings():
    with pytest.warns(RuntimeWarning, match="never changed"):
        fit = jr.fit_ising(np.zeros((5000, 5)), "chains")
    assert fit.converged
    assert not fit.couplings.any()
    assert fit.rates.model.max() < 1 / 5000


def test_chains_fit_a_potential_and_a_strong_penalty():
    rows = SPINS[np.abs(SPINS.sum(axis=1)) < 5]
    for options in {"potential": True}, {"l2": 5000}:
        fit, exact = (jr.fit_ising(rows, method, **options) for method in ("chains", "exact"))
        assert fit.converged
        np.testing.assert_allclose(fit.couplings, exact.couplings, atol=0.02)
        np.testing.assert_allclose(fit.activity.model, exact.activity.model, atol=0.005)
    assert fit.mismatch == pytest.approx(exact.mismatch, rel=0.05)
    assert fit.mismatch > 5


def test_a_fit_that_runs_out_of_steps_says_so_and_how_far_off_it_is():
    with pytest.warns(RuntimeWarning, match="not converged after 2 iterations"):
        fit = jr.fit_ising(SPINS, "chains", max_iterations=2)
    covariances = np.cov(STATES.T, aweights=ising_probabilities(fit.couplings, fit.fields), ddof=0)[PAIRS]
    gaps = (covariances - np.cov(SPINS.T, ddof=0)[PAIRS]) / fit.covariances.standard_error
    assert not fit.converged
    assert fit.covariances.mismatch == pytest.approx(np.sqrt(np.mean(gaps**2)), rel=0.05)


@pytest.mark.filterwarnings("ignore:the data are separable")
def test_a_model_that_traps_its_chains_gets_a_stronger_penalty_or_says_so():
    rows = SPINS[:2000, [0, 0, 0, 1, 1]]
    with pytest.warns(RuntimeWarning, match="not converged: with l2=0 its chains remember"):
        trapped = jr.fit_ising(rows, "chains", l2=0)
    assert not trapped.converged
    assert np.isnan(trapped.entropy)
    with pytest.warns(RuntimeWarning, match="l2 was raised"):
        fit = jr.fit_ising(rows, "chains")
    assert fit.converged
    assert fit.l2 > 1
    assert jr.sample_ising(fit, 20_000, method="gibbs").mean(axis=0) == pytest.approx(rows.mean(axis=0), abs=0.04)


def test_the_seed_decides_the_fit_and_an_accelerator_finds_the_same():
    fit, again, other = (jr.fit_ising(SPINS, "chains", seed=seed).couplings for seed in (0, 0, 1))
    with emulating(Accelerator("gpu", 2**33)):
        wide = jr.fit_ising(SPINS, "chains").couplings
    np.testing.assert_array_equal(again, fit)
    assert np.abs(wide - fit).max() < np.abs(other - fit).max() / 10


def test_plots_show_the_gaps_and_the_numbers_of_units_up(tmp_path):
    jr.save(jr.fit_ising(SPINS, l2=500), tmp_path / "fit.npz")
    fit = jr.load(tmp_path / "fit.npz")
    _, gaps = jr.plot.moments(fit, Figure().add_subplot()).lines[0].get_data()
    np.testing.assert_allclose(gaps * fit.covariances.standard_error, -fit.couplings[PAIRS] * 500 / 5000, atol=1e-5)
    seen, model, independent = (line.get_ydata() for line in jr.plot.activity(fit, Figure().add_subplot()).lines)
    np.testing.assert_allclose(seen, np.bincount((SPINS > 0).sum(axis=1)) / 5000)
    np.testing.assert_allclose(model, np.bincount(N_UP, ising_probabilities(fit.couplings, fit.fields)))
    np.testing.assert_allclose(
        independent, np.bincount(N_UP, ising_probabilities(0 * COUPLINGS, np.arctanh(SPINS.mean(0))))
    )


def test_kernels_estimate_moments_and_log_z_in_float32():
    @jit
    def run(key, model):
        spins, work = kernels.anneal_ising(key, model, np.zeros(5), jnp.ones((5, 2**14)), np.linspace(0, 1, 41), 0, 2)
        spins = kernels.ising_step(jax.random.fold_in(key, 1), model, spins, units_at_once=2)
        return work, kernels.chain_moments(model, spins, np.full(5, 0.3, np.float32))

    work, found = run(jax.random.key(0), MODEL)
    log_z = logsumexp(STATES @ FIELDS + np.sum(STATES @ COUPLINGS * STATES, axis=1) / 2 + MODEL.potential[N_UP])
    assert logsumexp(work, b=2**5 / 2**14) == pytest.approx(log_z, abs=0.015)
    for estimate, exact in zip(found, moments_of(ising_probabilities(*MODEL)), strict=True):
        np.testing.assert_allclose(estimate, exact, atol=0.025)


def test_steps_on_exact_moments_reach_the_model_in_float32():
    p = ising_probabilities(COUPLINGS, FIELDS)
    target = kernels.MomentTarget(moments_of(p), 1, 0, np.ones(5, bool), np.ones(6, bool))
    model, step = kernels.IsingModel(np.zeros((5, 5)), np.zeros(5)), jit(kernels.moment_step)
    for _ in range(100):
        found = moments_of(ising_probabilities(*map(np.asarray, model[:2])))
        model = step(model, target, found, SPINS[:500].T, 0.25, 1e-4)
    np.testing.assert_allclose(model.couplings, COUPLINGS, atol=1e-3)
    np.testing.assert_allclose(model.fields, FIELDS, atol=1e-3)
