from collections import Counter
from functools import cache
from itertools import pairwise

import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy import optimize, special, stats

import jaxrel as jr
from jaxrel import kernels
from jaxrel.analysis.informative.frontier import relevance_scale
from jaxrel.kernels.informative.bounds import mean_log_occupancy
from jaxrel.kernels.informative.frontier import bisect
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.kernels.partitions import small
from jaxrel.runtime.device import Accelerator, emulating
from tests.oracles import spectra as oracles
from tests.oracles.spectra import classes

MU = [0, 0.5, 1, 2, 5]
GPU, TPU = Accelerator("gpu", 2**31), Accelerator("tpu", 2**31)


@cache
def integer_partitions(total, largest=None):
    if total == 0:
        return [()]
    return [(k, *rest) for k in range(min(largest or total, total), 0, -1) for rest in integer_partitions(total - k, k)]


@cache
def measures(counts):
    return stats.entropy(np.prod(classes(counts), axis=0)), stats.entropy(counts)


def plain_objective(counts, mu):
    return np.dot(measures(counts), (1, mu))


def optimal_objective(counts, mu):
    spectrum = classes(counts)
    return (
        float(oracles.exact_posterior(*spectrum, oracles.cubic_programme(*spectrum, 1), 1)[1])
        + mu * measures(counts)[1]
    )


def counts_of(frequency, multiplicity):
    return tuple(np.repeat(frequency, multiplicity)[::-1].tolist())


def test_the_table_at_a_thousand_observations():
    best, bounds = jr.frontier(1000, MU), jr.relevance_bounds(1000, MU)
    np.testing.assert_allclose(
        best.objective, [3.6598636123, 5.7363549116, 8.2152126001, 14.2553647132, 34.5733987091], atol=1e-10, rtol=0
    )
    np.testing.assert_allclose(bounds.dual.objective[[0, 2, 3]], [3.66042, 8.21521, 14.25536], atol=5e-6, rtol=0)
    np.testing.assert_allclose(bounds.upper.objective, [6.9078, 7.5778, 8.9207, 14.3126, 34.5750], atol=5e-5, rtol=0)
    np.testing.assert_allclose(bounds.lower.objective, [3.2665, 5.4688, 8.0778, 14.2241, 34.5703], atol=5e-5, rtol=0)
    assert jr.relevance_bounds(10**5, 1).dual.objective == pytest.approx(13.268256, abs=1e-6)


@pytest.mark.parametrize("size", range(1, 31))
@pytest.mark.filterwarnings("ignore:.*too few singletons")  # some of all possible samples look filtered
def test_the_frontier_equals_enumeration_and_stays_under_its_bounds(size):
    mu = np.array([-3, -1, -0.9, -0.5, 0, 0.3, 1, 2.5, 8])
    table = np.array([measures(counts) for counts in integer_partitions(size)])
    best, bounds = jr.frontier(size, mu), jr.relevance_bounds(size, mu[1:])
    np.testing.assert_allclose(best.objective, np.max(table[:, :1] + mu * table[:, 1:], axis=0), atol=1e-12)
    assert (best.spectrum.sample_size == size).all()
    assert np.all(best.objective[1:] <= np.minimum(bounds.dual.objective, bounds.upper.objective) + 1e-12)
    if size in (5, 30):
        greatest = jr.analyze(
            [pad_to(np.array(x), size) for x in integer_partitions(size)], n_resamples=0
        ).greatest_relevance
        assert np.all(table[:, 0] <= greatest + 1e-12)


def test_past_the_knapsack_the_certified_gap_holds_the_optimum(monkeypatch):
    mu = np.array([-2, -1, -0.99, -0.6, 0, 0.5, 1, 3, 100])
    exact = jr.frontier(2000, mu).objective
    monkeypatch.setattr("jaxrel.analysis.informative.frontier.MAX_EXACT_SIZE", 0)
    near = jr.frontier(2000, mu)
    assert (near.spectrum.sample_size == 2000).all()
    assert np.all((near.objective <= exact + 1e-12) & (exact <= near.objective + near.gap + 1e-12))
    huge = jr.frontier(10**9, mu)
    assert (huge.spectrum.sample_size == 10**9).all()
    assert huge.gap.max() < 1e-4


def test_the_mean_log_occupancy_is_a_poisson_sum(x64):
    mean, m = np.array([1e-9, 0.01, 0.38, 5, 3000]), np.arange(5000)[:, None]
    np.testing.assert_allclose(
        mean_log_occupancy(jnp.array(mean)), (stats.poisson.pmf(m, mean) * np.log1p(m)).sum(0), rtol=1e-9
    )


def test_the_poisson_ensemble_has_the_stated_moments():
    lower = jr.relevance_bounds(1000, 1).lower
    k, mean = lower.spectrum
    m = np.random.default_rng(0).poisson(mean[:100], (100_000, 100))
    total = k[:100] * m
    assert (k @ mean, mean[100:].sum()) == pytest.approx((1000, 0))
    assert np.mean(special.entr(total / 1000).sum(1)) == pytest.approx(lower.relevance, abs=3e-3)
    assert (m.sum(1).mean(), (m > 0).sum(1).mean()) == pytest.approx((lower.n_states, lower.n_classes), rel=3e-3)
    assert total.sum(1).var() == pytest.approx(lower.size_variance, rel=0.02)
    largest = np.max(k[:100] * (m > 0), axis=1)
    np.testing.assert_allclose(np.mean(largest[:, None] <= k[:40], axis=0), lower.largest_count_cdf[:40], atol=6e-3)


@pytest.mark.parametrize("size", [1000, 10**6])
def test_the_closed_forms_are_plain_sums(size):
    k, bounds = np.arange(1.0, size + 1), jr.relevance_bounds(size, 0.5)
    assert bounds.upper.objective == pytest.approx(np.log(np.sum((size / k) ** 0.5)), abs=1e-6)

    def means(cut):
        return 0.38 * np.maximum((k / cut) ** -1.5 - 1, 0)

    n = means(optimize.brentq(lambda cut: np.sum(k * means(cut)) - size, 1, size))
    k, n = k[n > 0], n[n > 0]
    resolution = np.sum(k * n / size * np.log(size / k))
    relevance = resolution - np.sum(k * n / size * ((1 + 0.38 / n) * np.log1p(n / 0.38) - 1))
    assert (bounds.approximation.resolution, bounds.approximation.relevance) == pytest.approx(
        (resolution, relevance), abs=1e-6
    )


@pytest.mark.parametrize(("size", "n_states"), [(1000, 20), (1000, 300), (300, 10**4), (10**6, 100), (50, 1)])
def test_the_relevance_of_noise_matches_simulation(size, n_states, x64):
    draws = np.random.default_rng(0).multinomial(size, np.full(n_states, 1 / n_states), 500)
    expected = jr.relevance(draws)
    assert jax.jit(kernels.uniform_relevance)(size, jr.resolution(draws).mean()) == pytest.approx(
        expected.mean(), abs=0.02
    )


def paper_moves(counts):
    """Section 5, step (ii), on the sorted counts."""
    k = [*counts, 0, 0]
    for i in range(len(counts)):
        for j in range(len(counts) + 1):
            for n in range(1, k[i] + 1):
                if i != j and k[i] - n >= k[i + 1] and (j == 0 or k[j - 1] >= k[j] + n):
                    after = [x + n * ((index == j) - (index == i)) for index, x in enumerate(k)]
                    yield tuple(sorted(filter(None, after), reverse=True))


@pytest.mark.parametrize("mu", [-0.7, 0.0, 1.3])
@pytest.mark.parametrize("general", [False, True])
def test_an_ascent_step_is_the_best_of_the_papers_moves(general, mu, x64):
    starts = integer_partitions(22)[::7]
    if general:
        spectra = jr.Spectrum(*np.stack([pad_to(np.stack(classes(x)), 8) for x in starts], axis=1))
        states = kernels.ChainState(spectra, np.array([plain_objective(x, mu) for x in starts]))
        after, info = general_step(states, mu)
        ends = [counts_of(k, m) for k, m in zip(*map(np.asarray, after.spectrum), strict=True)]
    else:
        after, info = plain_step(np.array([np.bincount(x, minlength=48) for x in starts]), mu)
        ends = [counts_of(np.arange(48), m) for m in np.asarray(after)]
    assert info.fits.all()
    for start, end, gain in zip(starts, ends, np.asarray(info.gain), strict=True):
        options = {start, *paper_moves(start)}
        assert end in options
        assert plain_objective(end, mu) == pytest.approx(max(plain_objective(x, mu) for x in options), abs=1e-12)
        assert gain == pytest.approx(plain_objective(end, mu) - plain_objective(start, mu), abs=1e-12)


@jax.jit
def plain_step(states, mu):
    return jax.vmap(lambda state: kernels.ascent_step(None, state, mu))(states)


@jax.jit
def general_step(states, mu):
    def objective(spectrum):
        return kernels.relevance(spectrum) + mu * kernels.resolution(spectrum)

    def chain(state):  # a scan inside vmap, with an objective that closes over the traced mu
        after, info = jax.lax.scan(lambda now, _: kernels.general_ascent_step(None, now, objective), state, length=1)
        return after, jax.tree.map(lambda x: x[0], info)

    return jax.vmap(chain)(states)


def test_a_state_with_no_room_for_a_move_is_left_alone():
    state = jnp.zeros(8, int).at[7].set(1).at[3].set(2)
    after, info = kernels.ascent_step(None, state, 1.0)
    assert not info.fits
    assert after.tolist() == state.tolist()


@pytest.mark.parametrize(("partition", "objective"), [("frequency", plain_objective), ("optimal", optimal_objective)])
@pytest.mark.parametrize("mu", [-0.6, 1.0])
def test_ascents_keep_m_rise_and_end_at_local_maxima(partition, objective, mu):
    result = jr.maximize_relevance(60, mu, partition, "ascent", 9, trace=True)
    chains = result.chains
    assert (chains.spectrum.sample_size == 60).all()
    assert ((np.diff(chains.trace) > 0).sum(1) == chains.n_moves).all()
    np.testing.assert_allclose(chains.trace[:, -1], chains.objective, atol=1e-11)
    for k, m, value in zip(*chains.spectrum, chains.objective, strict=True):
        assert value == pytest.approx(objective(counts_of(k, m), mu), abs=1e-12)
        assert max(objective(x, mu) for x in paper_moves(counts_of(k, m))) <= value + 1e-11
    assert result.objective == chains.objective.max() <= jr.maximize_relevance(60, mu, partition).objective + 1e-12


def test_an_ascent_from_one_huge_count_ends_at_a_local_maximum():
    end = counts_of(*jr.maximize_relevance(300, -0.5, method="ascent", n_states=1).spectrum)
    assert sum(end) == 300
    assert max(plain_objective(x, -0.5) for x in paper_moves(end)) <= plain_objective(end, -0.5) + 1e-11


@pytest.mark.parametrize("prior", [0.05, 1.0, 6.0])
def test_the_small_search_equals_the_general_one(prior, x64):
    rng = np.random.default_rng(0)
    counts = [
        rng.multinomial(400, rng.dirichlet(np.full(rng.integers(1, 14), rng.uniform(0.1, 30)))) for _ in range(600)
    ]
    spectra = jr.Spectrum(*np.stack([pad_to(np.stack(classes(x)), 13) for x in counts], axis=1))
    found = small_relevance(spectra, small.small_tables(400, prior))
    np.testing.assert_allclose(found, jr.optimal_partition(spectra, prior).relevance, atol=1e-12)


small_relevance = jax.jit(jax.vmap(small.small_optimal_relevance, (0, None)))


@pytest.mark.parametrize(("size", "mu", "temperature"), [(8, 0.5, 0.6), (11, -0.5, 0.3)])
def test_a_chain_at_fixed_temperature_has_the_boltzmann_law(size, mu, temperature):
    chains = jr.maximize_relevance(size, mu, n_chains=8000, n_steps=500, temperature=temperature).chains
    seen, states = Counter(map(counts_of, *chains.spectrum)), integer_partitions(size)
    assert set(seen) <= set(states)
    law = special.softmax([plain_objective(x, mu) / temperature for x in states])
    assert stats.chisquare([seen[x] for x in states], 8000 * law).pvalue > 1e-4
    assert 0.1 < chains.acceptance_rate.mean() < 0.9


@pytest.mark.parametrize(
    ("size", "mu"), [(1, 1), (2, -1), (1000, -1), (1000, -0.15), (960, 0), (1000, 0.5), (1000, 1), (1000, 5)]
)
def test_the_default_search_reaches_the_frontier_and_never_beats_it(size, mu):
    found, best = jr.maximize_relevance(size, mu), jr.frontier(size, mu).objective
    assert -1e-12 < best - found.objective < (0.001 if mu >= 0.5 else 0.01)
    assert found.chains.objective.max() <= found.objective + 1e-12
    assert (found.chains.spectrum.sample_size == size).all()
    assert found.objective == pytest.approx(plain_objective(counts_of(*found.spectrum), mu))


def test_a_trace_starts_from_the_given_states_and_a_chain_does_not_depend_on_the_others():
    few, more = (
        jr.maximize_relevance(50, 1, n_states=[1, 50], n_chains=n, n_steps=700, trace=True).chains for n in (2, 5)
    )
    np.testing.assert_allclose(few.trace[:, 0], [0, np.log(50)], atol=1e-12)
    np.testing.assert_allclose(few.trace[:, -1], few.objective, atol=1e-11)
    np.testing.assert_allclose(few.trace, more.trace[:2], atol=1e-12)


@pytest.mark.parametrize("temperature", [None, 0.05])
def test_steps_tried_at_once_make_the_chain_of_single_steps(temperature):
    def run():
        return jr.maximize_relevance(50, 1, n_chains=5, n_steps=700, temperature=temperature, trace=True)

    narrow = run()
    with emulating(GPU):
        wide = run()
    np.testing.assert_array_equal(wide.chains.spectrum, narrow.chains.spectrum)
    np.testing.assert_array_equal(wide.chains.n_moves, narrow.chains.n_moves)
    np.testing.assert_allclose(wide.chains.trace, narrow.chains.trace, atol=1e-12)
    assert wide.objective == pytest.approx(wide.chains.trace.max(), abs=1e-11)


def test_the_public_step_keeps_its_objective_and_says_when_it_moved(x64):
    def objective(spectrum):
        return kernels.relevance(spectrum) + kernels.resolution(spectrum) / 2

    def step(state, key):
        state, info = kernels.metropolis_step(key, state, objective, 0.1)
        return state, (state, info)

    start = kernels.random_start(jax.random.key(0), 30, 7, 30)
    keys = jax.random.split(jax.random.key(1), 300)
    states, info = jax.lax.scan(step, kernels.ChainState(start, objective(start)), keys)[1]
    visited = list(map(counts_of, *map(np.asarray, states.spectrum)))
    assert {sum(x) for x in visited} == {30}
    assert info.accepted[1:].tolist() == [a != b for a, b in pairwise(visited)]
    assert info.accepted.sum() > 30
    np.testing.assert_allclose(states.objective, [plain_objective(x, 0.5) for x in visited], atol=1e-12)


@pytest.mark.parametrize("crowd", [4, 100])
def test_ascents_kept_together_are_those_of_small_groups(crowd, monkeypatch):
    narrow = jr.maximize_relevance(60, -0.6, method="ascent", n_chains=9, trace=True).chains
    monkeypatch.setattr("jaxrel.analysis.informative.ascent._CROWD", crowd)
    with emulating(GPU):
        wide = jr.maximize_relevance(60, -0.6, method="ascent", n_chains=9, trace=True).chains
    np.testing.assert_array_equal(wide.spectrum, narrow.spectrum)
    np.testing.assert_allclose(wide.trace, narrow.trace, atol=1e-12)


def test_a_wide_knapsack_equals_enumeration():
    table = np.array([measures(counts) for counts in integer_partitions(30)])
    with emulating(GPU):
        best = jr.frontier(30, MU)
    np.testing.assert_allclose(best.objective, np.max(table[:, :1] + MU * table[:, 1:], axis=0), atol=1e-12)


@pytest.mark.parametrize("depth", [1, 3])
def test_bisection_takes_the_same_steps_at_any_depth(depth):
    assert bisect(lambda x: x < 0.3, 0.0, 1.0, n_steps=10, depth=depth) == np.ceil(0.3 * 2**10) / 2**10


def test_looking_ahead_changes_no_yardstick():
    rows = np.array([30, 1000]), np.array([2.0, 5.0])
    narrow = relevance_scale(*rows)
    with emulating(GPU):
        np.testing.assert_allclose(relevance_scale(*rows), narrow, atol=1e-10)


def test_in_float32_a_huge_frontier_sample_has_its_exact_size():
    with emulating(TPU):
        near = jr.frontier(10**8 + 1, [0, 1, 100])
    assert (near.spectrum.sample_size == 10**8 + 1).all()
    assert near.gap.max() < 1e-3


def test_in_float32_rounding_is_not_taken_for_a_gain():
    state = np.zeros(8, int)
    for size in range(190, 210):
        state[1] = size  # for a large mu, singletons are the optimum
        assert not plain_step(state[None], 100.0)[1].moved[0]


@pytest.mark.parametrize("function", [jr.frontier, jr.relevance_bounds, jr.maximize_relevance])
@pytest.mark.parametrize(
    ("size", "mu", "cause"),
    [
        (0, 1, "sample_size"),
        (10.5, 1, "whole"),
        (10, np.nan, "mu"),
        (10, "1", "mu"),
        (10, 1e9, "mu"),
        (10**10, 1, "limit"),
    ],
)
def test_bad_sizes_and_weights_are_refused(function, size, mu, cause):
    with pytest.raises(ValueError, match=cause):
        function(size, mu)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_chains": 10**9}, "GiB"),
        ({"n_states": 11}, "n_states"),
        ({"temperature": -1}, "temperature"),
        ({"method": "ascent", "n_steps": 5}, "metropolis"),
    ],
)
def test_bad_search_options_are_refused(options, cause):
    with pytest.raises(ValueError, match=cause):
        jr.maximize_relevance(10, 1, **options)
