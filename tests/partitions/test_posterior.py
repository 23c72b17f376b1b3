import itertools
from collections import Counter

import jax
import jax.numpy as jnp
import numpy as np
import pytest
import scipy.stats
from hypothesis import given
from hypothesis import strategies as st
from scipy import special, stats

import jaxrel as jr
from jaxrel import kernels
from jaxrel.kernels.sampling.gamma import gamma
from tests.oracles import spectra as oracles
from tests.oracles.spectra import classes, plain_evidence

COUNTS = [1, 1, 1, 3, 0, 6, 6, 11, 19]


def enumerated(counts, prior):
    """Every partition into runs, its posterior probability, and its evidence, relevance and entropy."""
    spectrum = classes(counts)
    runs = np.array(oracles.all_runs(len(spectrum[0])))
    figures = [oracles.exact_posterior(*spectrum, labels, prior) for labels in runs]
    weights = special.softmax([float(evidence - figures[0][0]) for evidence, *_ in figures])
    return runs, weights, np.array(figures, float)


@given(
    st.lists(st.integers(1, 40), min_size=1, max_size=7),
    st.sampled_from([0.01, 1.0, 10.0]),
    st.sampled_from([0, 10**8]),
)
def test_the_posterior_equals_enumeration(counts, prior, offset):
    counts = np.array(counts) * (3000 if offset else 1) + offset
    (frequency, multiplicity), (runs, weights, figures) = classes(counts), enumerated(counts, prior)
    result = jr.partition_posterior(counts, prior)
    np.testing.assert_allclose(result.boundary_probability, weights @ np.diff(runs), atol=1e-9)
    np.testing.assert_allclose(result.n_blocks_probability, np.bincount(runs[:, -1] + 1, weights), atol=1e-9)
    np.testing.assert_allclose([result.relevance, result.entropy], weights @ figures[:, 1:], atol=1e-9)
    assert result.log_evidence == pytest.approx(special.logsumexp(figures[:, 0]) - np.log(len(runs)), rel=1e-12)
    each = [
        ((np.bincount(x, frequency * multiplicity) + prior) / np.bincount(x, multiplicity))[x]
        / (sum(counts) + prior * (x[-1] + 1))
        for x in runs
    ]
    np.testing.assert_allclose(result.probabilities, (weights @ each)[np.searchsorted(frequency, counts)], rtol=1e-9)


def test_a_large_posterior_is_consistent_and_the_same_in_32_bits():
    case = oracles.reference("partitions")["darwin"]
    spectrum = jr.Spectrum(np.array(case["frequency"]), np.array(case["multiplicity"]))
    result = jr.partition_posterior(spectrum)
    assert result.probabilities @ spectrum.multiplicity == pytest.approx(1, abs=1e-11)
    assert result.boundary_probability.sum() + 1 == pytest.approx(result.n_blocks)
    best = case["prior=1"]["exact"]["log_evidence"]
    assert best - 250 * np.log(2) < result.log_evidence < best
    np.testing.assert_allclose(
        kernels.partition_posterior(spectrum).boundary[1:], result.boundary_probability, atol=2e-3
    )


def test_a_batch_gives_each_samples_own_posterior():
    batch = jr.partition_posterior([COUNTS, [39, 61] + [0] * 7])
    np.testing.assert_allclose(batch.probabilities[0], jr.partition_posterior(COUNTS).probabilities)
    assert batch.to_frame().iloc[-1].tolist() == pytest.approx([1, 39, 61, enumerated([39, 61], 1)[1][1]])
    with pytest.raises(ValueError, match="2,048"):
        jr.partition_posterior(np.arange(1, 3000))


def test_draws_follow_the_posterior():
    result = jr.partition_posterior(COUNTS, n_draws=20_000)
    draws, weights = result.draws, enumerated(COUNTS, 1)[1]
    cuts = np.diff(draws.group_probabilities) != 0
    assert stats.chisquare(np.bincount(cuts @ [8, 4, 2, 1], minlength=16), 20_000 * weights).pvalue > 1e-4
    np.testing.assert_allclose(draws.entropy, stats.entropy(draws.probabilities, axis=1))
    for name in ("probabilities", "entropy", "relevance", "n_blocks"):
        values = getattr(draws, name)
        assert np.all(np.abs(values.mean(0) - getattr(result, name)) <= 4 * stats.sem(values)), name


def test_draws_for_one_partition_are_dirichlet():
    draws = jr.draw_probabilities(jr.given_partition([5, 0, 2, 9], ["a", "a", "a", "b"], prior=0.5), 5000).probabilities
    assert stats.kstest(draws[:, 3], stats.beta(9.5, 7.5).cdf).pvalue > 1e-4
    np.testing.assert_allclose(draws[:, :3], (1 - draws[:, 3:]) * [0.5, 0, 0.5])


@pytest.mark.parametrize("prior", [1.0, 0.3])
def test_unseen_states_add_an_empty_block(prior):
    result, n = jr.unseen_states(COUNTS, prior, log_prior_odds=2), jr.optimal_partition(COUNTS, prior).n_blocks
    g = [special.gammaln(prior * k) - special.gammaln(48 + prior * k) for k in (n, n + 1)]
    assert result.log_odds == pytest.approx(2 + g[1] - g[0])
    assert result.discovery_probability == pytest.approx(prior / (48 + prior * n + prior))
    assert result.good_turing == jr.unseen_mass(COUNTS) == 3 / 48


def law_of_random_merging(spectrum, labels, span):
    options = [labels - np.clip(labels - first, 0, span - 1) for first in range(labels[-1] + 2 - span)]
    gaining = [x for x in options if plain_evidence(*spectrum, x, 1) > plain_evidence(*spectrum, labels, 1)]
    law = Counter() if gaining else Counter({tuple(labels): 1.0})
    for option in gaining:
        law.update({end: p / len(gaining) for end, p in law_of_random_merging(spectrum, option, span).items()})
    return law


@pytest.mark.parametrize(("merge", "span"), [("pairs", 2), ("triples", 3)])
def test_random_merging_ends_where_and_as_often_as_it_should(merge, span):
    counts = np.array([1, 1, 3, 6, 10, 14, 21, 27, 40])
    law = law_of_random_merging(classes(counts), np.arange(8), span)
    runs = jr.random_partitions(counts, 10_000, merge=merge)
    seen = Counter(map(tuple, runs.labels.tolist()))
    assert len(law) > 2
    assert set(seen) <= set(law)
    assert stats.chisquare([seen[end] for end in law], [10_000 * p for p in law.values()]).pvalue > 1e-4
    labels, greedy = runs.labels[:20, [0, *range(8)]], jr.optimal_partition(counts, method="greedy")
    np.testing.assert_allclose(runs.rand_index[:20], [rand_by_pairs(x, greedy.labels) for x in labels])
    np.testing.assert_allclose(
        runs.log_evidence[:20], [plain_evidence(*classes(counts), x, 1) for x in runs.labels[:20]]
    )


def rand_by_pairs(first, second):
    pairs = Counter((a == b, c == d) for (a, c), (b, d) in itertools.combinations(zip(first, second, strict=True), 2))
    both, only_first, only_second, neither = (pairs[key] for key in itertools.product((True, False), repeat=2))
    room = (both + only_first) * (only_first + neither) + (both + only_second) * (only_second + neither)
    return 2 * (both * neither - only_first * only_second) / room if room else 1.0


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("abc"), st.integers(1, 3)), min_size=1, max_size=15))
def test_the_rand_index_counts_pairs(items):
    first, second, weights = map(list, zip(*items, strict=True))
    expected = rand_by_pairs(np.repeat(first, weights), np.repeat(second, weights))
    assert jr.adjusted_rand_index(first, second, weights) == pytest.approx(expected)


def test_the_rand_index_takes_partitions_and_leaves_out_unseen_states():
    seen = np.array([k for k in COUNTS if k])
    expected = rand_by_pairs(jr.optimal_partition(seen).labels, seen)
    for counts in (COUNTS, jr.spectrum(COUNTS)):
        value = jr.adjusted_rand_index(jr.optimal_partition(counts), jr.given_partition(counts, "frequency"))
        assert value == pytest.approx(expected)


def test_the_rand_index_matches_states_by_name():
    first = jr.optimal_partition({"a": 1, "b": 1, "c": 50, "d": 50, "only here": 1})
    assert jr.adjusted_rand_index(first, jr.optimal_partition({"a": 1, "c": 50, "b": 1, "d": 50})) == 1
    with pytest.raises(ValueError, match="no item in common"):
        jr.adjusted_rand_index(first, jr.optimal_partition({"z": 1}))


def test_the_overlap_is_the_run_of_unmerged_classes_from_the_top():
    spectrum = kernels.Spectrum(jnp.array([1, 5, 6, 30, 90, 0]), jnp.array([9, 1, 1, 2, 1, 0]))
    overlap = jax.vmap(kernels.unmerged_classes, (None, 0))(
        spectrum, jnp.array([[0, 1, 1, 2, 3, 3], [0, 1, 2, 3, 3, 0]])
    )
    assert overlap.tolist() == [2, 0]


@pytest.mark.parametrize("shape", [1.0, 2.5, 1e3, 1e7])
def test_gamma_draws_follow_their_law(shape, bits):
    drawn = np.asarray(gamma(jax.random.key(0), jax.numpy.full(100_000, shape)), float)
    assert scipy.stats.kstest(drawn, scipy.stats.gamma(shape).cdf).pvalue > 0.01


@pytest.mark.parametrize("weight", [np.inf, np.nan, -1, 0.5])
def test_the_rand_index_refuses_a_weight_that_is_no_count(weight):
    with pytest.raises(ValueError, match="whole numbers of 0 or more"):
        jr.adjusted_rand_index([0, 0, 1, 1], [0, 1, 1, 1], [1, weight, 1, 1])
