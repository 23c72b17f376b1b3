"""`coupling_significance`. Most recordings have six units and 6,000 rows, so that they share programs."""

import jax
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy.ndimage import gaussian_filter1d
from scipy.stats import kstest
from sklearn.linear_model import LogisticRegression

import jaxrel as jr
from jaxrel import kernels
from jaxrel.analysis.inputs.spins import times_in_trials
from jaxrel.analysis.networks import significance
from jaxrel.analysis.networks.rings import group_rows
from jaxrel.runtime.device import Accelerator, emulating
from tests.networks.models import jit
from tests.oracles import surrogates as oracle

BETWEEN = ~np.eye(6, dtype=bool)
PLANTED = np.zeros((7, 7))
PLANTED[[1, 2, 4], [0, 1, 3]] = 0.4, 0.4, -0.3
REAL = PLANTED[:6, :6] != 0


def smooth(n_times, seed):
    signal = gaussian_filter1d(np.random.default_rng(seed).normal(size=n_times), 3)
    return signal / signal.std()


def driven(signal, n_trials=None, couplings=0 * PLANTED, seed=0):
    """Units that all follow one `signal`."""
    fields = np.outer(signal - 0.5, np.ones(7))
    return jr.simulate_kinetic_ising(couplings, len(signal), n_trials, seed, fields=fields)[..., :6]


def assert_uniform(results):
    p_values = np.array([result.p_values[:6, :6][BETWEEN] for result in results])
    assert kstest(p_values.ravel(), "uniform").pvalue > 0.01
    assert sum(result.n_significant for result in results) <= 0.02 * p_values.size


@pytest.fixture(scope="module")
def planted():
    return pd.DataFrame(driven(np.zeros(6000), couplings=PLANTED), columns=list("abcdef"))


@pytest.fixture(scope="module")
def result(planted):
    return jr.coupling_significance(planted, false_discovery_rate=0.01)


@pytest.mark.parametrize("n_spans", [0, 2])
def test_sums_are_those_of_a_regression_without_each_source(n_spans):
    rng = np.random.default_rng(0)
    spins = rng.random((3, 400, 3)) < 0.3
    targets = (rng.random((3, 400, 1 + n_spans, 2)) < 0.3 + 0.3 * spins[:, :, None, :2]).astype(np.float32)
    rings = kernels.Rings(spins, rng.normal(size=(3, 400, 1)).astype(np.float32), targets)
    sums = jit(lambda x: kernels.turned_sums(kernels.ring_regression(kernels.ring_moments(x), 10**9, 3), x))(rings)
    expected = oracle.turned_sums(*rings)
    # What a source shares with the target's past is allowed for by a factor, which is right for the data's variance.
    np.testing.assert_allclose(sums[..., 0], expected[..., 0], rtol=0.15 if n_spans else 1e-3, atol=1e-3)
    np.testing.assert_allclose(sums, expected, atol=5 if n_spans else 0.01)


def test_p_values_are_those_of_all_combinations_of_turns_even_far_in_the_tail():
    rng = np.random.default_rng(0)
    totals = rng.gamma(4, size=(8, 8, 4)) + np.linspace(-3, 6, 8)[:, None, None] * (np.arange(4) == 0)
    sums = np.stack([totals - totals.mean(axis=2, keepdims=True), 1 + totals**2 / 9], axis=2)
    _, p_values = jit(jax.vmap(kernels.surrogate_p_value, (0, None)))(sums, rng.integers(4, size=(1000, 8)))
    expected = np.array(list(map(oracle.exact_p_value, sums)))
    assert expected.min() < 3e-4
    np.testing.assert_allclose(np.log(p_values), np.log(expected), atol=0.45)


def test_direct_couplings_are_found_and_indirect_ones_are_not(result):
    np.testing.assert_array_equal(result.significant, REAL)
    np.testing.assert_array_equal(np.isnan(result.p_values), ~BETWEEN)
    assert result.p_values[1, 0] < 1e-9
    assert result.effects[1, 0] == pytest.approx((np.tanh(-0.1) - np.tanh(-0.9)) / 2, abs=0.04)
    assert (result.surrogates, result.period, result.n_tested) == ("shifts", None, 30)


@pytest.mark.parametrize("layout", ["trials", "unequal trials", "one array"])
def test_a_repeated_stimulus_is_no_coupling(layout):
    def recording(seed):
        trials = driven(smooth(250, seed), 24, seed=seed)
        if layout == "unequal trials":
            return [trial[: 250 - 2 * (7 * i % 24)] for i, trial in enumerate(trials)]
        return trials.reshape(-1, 6) if layout == "one array" else trials

    results = [jr.coupling_significance(recording(seed)) for seed in range(8)]
    assert_uniform(results)
    assert {result.period for result in results} == {250 if layout == "one array" else None}
    assert jr.coupling_significance(recording(0), surrogates="shifts").n_significant > 20


def test_the_effect_has_the_true_sign_where_a_stimulus_turns_the_coupling():
    result = jr.coupling_significance(driven(smooth(250, 0), 24, couplings=PLANTED / 2))
    assert result.significant[4, 3]
    assert result.effects[4, 3] < 0 < result.couplings[4, 3]


def test_a_known_covariate_is_no_coupling():
    signals = [smooth(6000, seed) for seed in range(8)]
    assert_uniform([jr.coupling_significance(driven(x, seed=i), covariates=x) for i, x in enumerate(signals)])


def test_a_hidden_unit_takes_away_the_couplings_that_it_caused():
    truth = PLANTED.copy()
    truth[:, 6] = [0.6] * 6 + [1.2]
    spins = jr.simulate_kinetic_ising(truth, 6000)[:, :6]
    assert jr.coupling_significance(spins).n_significant > 20
    result = jr.coupling_significance(spins, 1, false_discovery_rate=0.01)
    np.testing.assert_array_equal(result.significant, np.pad(REAL, (0, 1)))


def test_a_unit_that_bursts_is_not_driven_by_the_unit_that_it_drives():
    spins = jr.simulate_kinetic_ising(2 * PLANTED, 6000, history_weights=np.full((7, 1), 0.6))[:, :6]
    result = jr.coupling_significance(spins, false_discovery_rate=0.01)
    assert result.couplings[0, 1] > 0.1
    np.testing.assert_array_equal(result.significant, REAL)


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_silent_rare_and_copied_units_are_not_significant():
    spins = np.random.default_rng(0).random((6000, 6)) < [0, 0, 0, 0.5, 0.5, 0.5]
    spins[[1000, 3000], 1] = spins[1001, 2] = True
    spins[:, 4] = spins[:, 3]
    result = jr.coupling_significance(spins)
    assert (result.n_significant, result.n_tested, result.period) == (0, 30, None)
    assert np.all(result.p_values[1:, 0] == 1)


def test_rings_hold_one_time_of_successive_trials_and_each_step_once():
    lengths = np.array([5, 3, 5, 4, 5, 5, 2])
    times = times_in_trials(lengths)
    moves = np.append(times[1:] > 0, False)
    rows = group_rows(times, moves).rows
    assert moves[rows].all()
    assert (times[rows] == times[rows[:, :1]]).all()
    assert len(np.unique(rows)) == rows.size == 15


@pytest.mark.filterwarnings("ignore:the data are separable")
def test_notes_say_when_little_can_be_tested(planted):
    with pytest.warns(RuntimeWarning, match="only 0%.*surrogates='shifts'|may not reach significance"):
        result = jr.coupling_significance([planted[:5990], planted[5990:]])
    assert (len(result.notes), result.n_significant) == (2, 0)


def test_widths_change_no_result(planted, result, monkeypatch):
    monkeypatch.setattr(significance, "_MOST_PAIRS", 18)
    with emulating(Accelerator("gpu", 2**33)):
        other = jr.coupling_significance(planted)
    np.testing.assert_allclose(other.p_values, result.p_values, rtol=1e-6)


def test_the_result_is_tabled_drawn_and_saved(result, tmp_path):
    frame = result.to_frame().query("significant")
    assert list(frame.source + frame.target) == ["ab", "bc", "de"]
    assert "n_significant=3, n_tested=30" in repr(result)
    ax = jr.plot.significant_couplings(result, Figure().add_subplot())
    np.testing.assert_array_equal(ax.images[0].get_array().compressed(), result.effects[REAL])
    jr.save(result, tmp_path / "result")
    pd.testing.assert_frame_equal(jr.load(tmp_path / "result").to_frame(), result.to_frame())


@pytest.mark.quick
@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"false_discovery_rate": 5}, "between 0 and 1"),
        ({"n_surrogates": 10}, "at least 100"),
        ({"n_surrogates": 10**7}, "limit is 100,000"),
        ({"surrogates": "shuffles"}, "choose from auto, shifts"),
        ({"n_hidden": 11}, "up to 10"),
        ({"l1": "best"}, "l1 must be 'auto' or"),
        ({"l1": -1}, "l1 must be 'auto' or"),
        ({"l1": 3, "n_hidden": 1}, "no hidden units"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        jr.coupling_significance(np.eye(4), **options)


def test_a_sparse_fit_keeps_the_planted_couplings_at_their_unshrunk_size(planted):
    fit = jr.fit_kinetic_ising(planted, l1="auto")
    np.testing.assert_array_equal(fit.couplings != 0, REAL | ~BETWEEN)
    alone = LogisticRegression(C=4, tol=1e-10).fit(planted[:-1][["a", "b"]], planted.b[1:]).coef_[0] / 2
    np.testing.assert_allclose(fit.couplings[1, :2], alone, atol=1e-4)


def test_lasso_steps_reach_the_soft_threshold_of_a_separable_cost():
    curvature, centre = np.float32([0.5, 1, 4]), np.float32([3, -0.5, -1])

    def step(_, state):
        gap = state.trial - centre
        return kernels.lasso_step(state, curvature @ gap**2 / 2, curvature * gap, np.ones(3, np.float32))

    state = jit(lambda point: jax.lax.fori_loop(0, 30, step, kernels.start_lasso(point)))(0 * centre)
    np.testing.assert_allclose(state.point, [1, 0, -0.75], rtol=1e-3)


def test_the_l1_penalty_chooses_as_scikit_learn_does(spins):
    sources, target = spins[:-1].astype(float), spins[1:, 0]
    errors = 1 / np.sqrt(target.var() * sources.var(axis=0) * len(target))
    free = np.r_[1e3, np.ones(5)]  # a unit's coupling to itself has next to no penalty
    kept = []
    for l1 in 2, 12, 25:
        lasso = LogisticRegression(C=2 / l1, l1_ratio=1, solver="liblinear", intercept_scaling=10, tol=1e-7)
        kept.append(lasso.fit(sources * errors * free, target).coef_[0] != 0)
        np.testing.assert_array_equal(jr.fit_kinetic_ising(spins, l1=l1, l2=0).couplings[0] != 0, kept[-1])
    assert len(set(map(sum, kept))) > 1


def test_standard_errors_allow_for_slow_rates():
    def ratios(seed):
        rng = np.random.default_rng(seed)
        drift = gaussian_filter1d(rng.normal(size=(3000, 6)), 4, axis=0)
        spins = drift / drift.std() + rng.logistic(size=drift.shape) / 3 > 0
        fit = jr.fit_kinetic_ising(spins, standard_errors=True)
        return (fit.couplings / fit.standard_errors)[BETWEEN]

    assert np.std(list(map(ratios, range(15)))) == pytest.approx(1, abs=0.1)
