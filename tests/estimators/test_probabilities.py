"""`estimate_probabilities`, its kernel and its solver."""

import chex
import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.figure import Figure

import jaxrel as jr
from jaxrel import kernels, plot
from jaxrel.analysis.estimators import probabilities as analysis
from jaxrel.kernels.estimators.rate_grid import Components, log_likelihood
from jaxrel.kernels.numerics import mixture_weights
from jaxrel.kernels.numerics.sizes import pad_to
from tests.oracles import rates
from tests.oracles.equality import assert_identical

WORDS = {"the": 500, "of": 40, "oak": 3, "elm": 2, "ash": 1, "yew": 1, "fir": 1, "box": 1, "bay": 0}


def draw(population, size, seed=0):
    return np.random.default_rng(seed).multinomial(size, population)


def test_the_likelihood_is_the_truncated_negative_binomial(bits):
    # Powers of two are the same numbers in both precisions.
    count = 2.0 ** np.array([0, 1, 4, 10, 20, 30, 52][: 7 if bits == 64 else 5])
    mean = np.r_[2.0**-20, 0.5, count, count * (1 + 2.0**-10)]
    width = 2.0 ** -np.resize([0, 3, 12], len(mean))
    found = np.asarray(jax.jit(log_likelihood)(Components(mean, width), count))
    exact = np.vectorize(rates.truncated_negative_binomial)(count[:, None], mean, width**-2)
    found, exact = (logs - logs.max(axis=1, keepdims=True) for logs in (found, exact))
    tolerance = 1e-6 if bits == 64 else 1e-3
    np.testing.assert_allclose(found, exact, rtol=tolerance, atol=tolerance)


def test_newton_steps_reach_what_em_reaches_in_thousands(x64):
    rng = np.random.default_rng(0)
    likelihood = rng.random((20, 16)) ** 4
    multiplicity = rng.integers(0, 50, 20).astype(float)
    found = jax.jit(mixture_weights.fit_weights)(likelihood, multiplicity)
    assert found.converged
    assert found.n_steps <= 15
    by_em = rates.weights_by_em(likelihood, multiplicity, mixture_weights.PSEUDOCOUNT, 20_000)
    np.testing.assert_allclose(found.n_items, by_em, atol=1e-3)


@pytest.mark.parametrize(
    "population",
    [jr.populations.uniform(1000), jr.populations.zipf(1.1, 10**4), jr.populations.lognormal(1, 1000)],
    ids=["flat", "zipf", "lognormal"],
)
def test_it_is_near_the_best_possible_and_beats_the_shares(population):
    for seed in range(5):
        counts = draw(population, 3000, seed)
        estimates = jr.estimate_probabilities(counts).probabilities, rates.best_from_counts(population, counts), counts
        ours, best, shares = (rates.divergence_on_seen(population, estimate, counts) for estimate in estimates)
        assert best <= ours < min(best + 0.015, shares)


@pytest.mark.quick
def test_gamma_rates_give_their_known_posterior_mean():
    rng = np.random.default_rng(0)
    counts = rng.poisson(rng.gamma(2, 1, 10**5))
    result = jr.estimate_probabilities(counts)
    rare = (counts > 0) & (counts < 8)
    np.testing.assert_allclose(result.probabilities[rare] * counts.sum(), (counts[rare] + 2) / 2, rtol=0.03)
    assert result.unseen_mass == pytest.approx(np.sum(counts == 0) / counts.sum(), rel=0.03)


@pytest.mark.parametrize("rate", [5, 10**3, 10**7])
def test_equal_states_come_out_nearly_equal(rate):
    counts = np.random.default_rng(0).poisson(rate, 60)
    estimate = jr.estimate_probabilities(counts).probabilities[counts > 0]
    assert np.std(estimate) < 0.4 * np.std(counts[counts > 0] / counts.sum())


def test_the_unseen_mass_of_many_equal_states_is_not_biased_by_the_grid():
    counts = np.random.default_rng(0).poisson(5, 10**6)
    assert jr.estimate_probabilities(counts).unseen_mass == pytest.approx(np.exp(-5), rel=0.025)


@pytest.mark.parametrize("large", [[1000], [300, 1000, 5000], [10**i for i in range(3, 16)], [2**51, 2**52]])
@pytest.mark.parametrize("rare", [[], [1, 1, 1], [1] * 500 + [2] * 100 + [3] * 30])
def test_isolated_counts_keep_their_share(rare, large):
    counts = np.array(large + rare)
    estimate = jr.estimate_probabilities(counts).probabilities[: len(large)]
    np.testing.assert_array_less(np.abs(estimate * counts.sum() - large), 0.1 * np.sqrt(large))


@pytest.mark.filterwarnings("ignore:.*(singletons|repeats)")
@given(st.lists(st.integers(0, 6) | st.integers(0, 300) | st.integers(0, 2**47), min_size=1, max_size=60).filter(any))
def test_any_counts_converge_to_a_distribution(counts):
    result = jr.estimate_probabilities(counts)
    assert result.converged
    np.testing.assert_array_equal(result.probabilities > 0, np.array(counts) > 0)
    assert result.probabilities.sum() + np.nan_to_num(result.unseen_mass) == pytest.approx(1, abs=1e-12)
    np.testing.assert_array_equal(jr.estimate_probabilities(counts[::-1]).probabilities, result.probabilities[::-1])


@pytest.mark.quick
def test_one_state_has_nearly_everything():
    assert jr.estimate_probabilities([1000]).probabilities == pytest.approx([1], abs=1e-6)


@pytest.mark.parametrize("size", [1000, 2**53])
def test_without_repeats_the_rates_stop_where_one_repeat_would_be_expected(size):
    with pytest.warns(RuntimeWarning, match="no state that repeats"):
        result = jr.estimate_probabilities(jr.Spectrum(np.array([1]), np.array([size])))
    assert 1 < result.probabilities[0] * size**2 < 3
    assert result.converged


def test_filtered_counts_get_plain_shares_and_no_unseen_mass():
    counts = draw(jr.populations.zipf(1.1, 10**4), 3000)
    counts[counts == 1] = 0
    with pytest.warns(RuntimeWarning, match="too few singletons") as caught:
        result = jr.estimate_probabilities(counts)
    assert caught[0].filename == __file__
    assert result.filtered
    assert np.isnan(result.unseen_mass)
    np.testing.assert_allclose(result.probabilities, counts / counts.sum())
    assert "filtered" in plot.probabilities(result, Figure().subplots()).get_title()


def test_a_fit_that_did_not_converge_warns(monkeypatch):
    evaluate = analysis.evaluate

    def stopped_early(batch, recipe, progress=None):
        found = evaluate(batch, recipe)
        return found._replace(converged=[False]) if recipe is analysis._FIT else found

    monkeypatch.setattr(analysis, "evaluate", stopped_early)
    with pytest.warns(RuntimeWarning, match="did not converge"):
        assert not jr.estimate_probabilities(WORDS).converged


def test_in_a_series_of_bursts_the_rare_states_pay_for_the_unseen():
    population = jr.populations.zipf(1.1, 10**4)
    visits = np.random.default_rng(0).choice(len(population), 2000, p=population)
    tally = jr.count(np.repeat(visits, 5), block_length=5)
    result = jr.estimate_probabilities(tally)
    assert result.unseen_mass == pytest.approx(1 - population[tally.states].sum(), abs=0.03)
    assert result.probabilities.sum() + result.unseen_mass == pytest.approx(1, abs=1e-12)
    assert result.probabilities.max() == pytest.approx(tally.counts.max() / 10**4, rel=0.03)
    ours, shares = (
        rates.divergence_on_seen(population[tally.states], x, tally.counts)
        for x in (result.probabilities, tally.counts)
    )
    assert ours < 0.8 * shares


@pytest.mark.parametrize(
    ("labels", "order"),
    [("a" * 20, {"block_length": 5}), ("aaabbb", {"trials": [0, 0, 0, 1, 1, 1]}), ("abab", {"trials": [0] * 4})],
    ids=["one state", "no state in two trials", "one trial"],
)
def test_a_series_that_shows_little_still_gives_a_distribution(labels, order):
    result = jr.estimate_probabilities(jr.count(list(labels), **order))
    assert np.all(result.probabilities > 0)
    assert result.probabilities.sum() + result.unseen_mass == pytest.approx(1)


@pytest.mark.parametrize("n_trials", [1, 2, 3])
def test_independent_draws_in_few_trials_beat_their_shares(n_trials):
    population = jr.populations.zipf(1, 3000)
    tally = jr.count(np.random.default_rng(0).choice(3000, 3000, p=population), trials=n_trials)
    result = jr.estimate_probabilities(tally)
    truth = population[tally.states]
    assert result.probabilities.sum() == pytest.approx(truth.sum(), abs=0.03)
    ours, shares = (rates.divergence_on_seen(truth, x, tally.counts) for x in (result.probabilities, tally.counts))
    assert ours < shares


def test_two_independent_stretches_keep_their_shares():
    tally = jr.count(np.random.default_rng(0).choice(300, 600), trials=2, block_length=300)
    result = jr.estimate_probabilities(tally)
    np.testing.assert_allclose(result.probabilities, tally.counts / 600 * (1 - result.unseen_mass))


def test_a_batch_keeps_its_names_and_fits_each_sample_alone():
    table = pd.DataFrame([WORDS, {"the": 9, "oak": 1, "bay": 2}], ["long", "short"]).fillna(0)
    result = jr.estimate_probabilities(table)
    for row, counts in enumerate(table.to_numpy()):
        np.testing.assert_allclose(result.probabilities[row], jr.estimate_probabilities(counts).probabilities)
    frame = result.to_frame().set_index(["sample", "state"])
    assert frame.loc["short", "bay"].tolist() == [2, result.probabilities[1, -1]]


def test_a_spectrum_gets_a_probability_per_class_and_is_saved(tmp_path):
    by_state = jr.estimate_probabilities(WORDS)
    by_class = jr.estimate_probabilities(jr.spectrum(WORDS))
    np.testing.assert_array_equal(by_class.probabilities, np.unique(by_state.probabilities)[1:])
    assert by_class.to_frame()["multiplicity"].tolist() == [4, 1, 1, 1, 1]
    jr.save(by_state, tmp_path / "saved")
    assert_identical(jr.load(tmp_path / "saved"), by_state)


@pytest.mark.quick
def test_the_plot_has_a_point_per_count():
    result = jr.estimate_probabilities(WORDS)
    shares, estimates = plot.probabilities(result, Figure().subplots()).lines
    np.testing.assert_allclose(shares.get_ydata(), np.array([1, 2, 3, 40, 500]) / 549)
    np.testing.assert_array_equal(estimates.get_ydata(), result.probabilities[[4, 3, 2, 1, 0]])


def test_the_kernel_takes_any_order_in_float32_and_traces_once():
    kernel = jax.jit(chex.assert_max_traces(kernels.estimate_probabilities, 1))
    order = np.random.default_rng(0).permutation(64)
    for counts in draw(jr.populations.zipf(1.1, 10**4), 3000), draw(np.full(10**5, 1e-5), 10**6), [10**9, 2, 1, 1]:
        spectrum = jr.spectrum(counts)
        found = kernel(jr.Spectrum(*(pad_to(field, 64)[order] for field in spectrum)))
        expected = jr.estimate_probabilities(spectrum)
        chex.assert_shape(found.probabilities, (64,))
        chex.assert_type(found.probabilities, np.float32)
        assert found.converged
        np.testing.assert_allclose(found.probabilities, pad_to(expected.probabilities, 64)[order], rtol=0.01)
    empty = kernel(jr.Spectrum(*np.zeros((2, 64), int)))
    assert np.isnan(empty.unseen_mass)
    assert not empty.converged
