from collections import Counter
from functools import cache, partial

import chex
import jax
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import jaxrel as jr
from jaxrel import kernels
from jaxrel.kernels.numerics.sizes import pad_to
from tests.oracles import spectra as oracles
from tests.oracles.spectra import classes, plain_evidence
from tests.partitions.cases import PRIORS, REFERENCE, rand_by_pairs, small_counts


@given(small_counts, st.sampled_from(PRIORS))
def test_greedy_and_its_history_follow_the_paper(counts, prior):
    spectrum = classes(counts)
    path = oracles.plain_greedy(*spectrum, prior)
    history = jr.merge_history(counts, prior)
    np.testing.assert_array_equal([history.labels(step) for step in range(history.n_merges + 1)], path)
    np.testing.assert_allclose(
        history.log_evidence, [oracles.plain_evidence(*spectrum, x, prior) for x in path], atol=1e-9
    )
    np.testing.assert_array_equal(jr.optimal_partition(jr.Spectrum(*spectrum), prior, "greedy").labels, path[-1])


@pytest.mark.parametrize("name", ["darwin", "zipf_1e6"])
def test_in_32_bits_greedy_takes_the_same_path(name):
    case = REFERENCE[name]
    spectrum = kernels.Spectrum(*pad_to(np.array([case["frequency"], case["multiplicity"]]), 512))
    merges = jax.device_get(kernels.greedy_merges(spectrum))
    assert isinstance(merges, kernels.Merges)
    chex.assert_shape(merges, [(), (512,), (512,)])
    opening = np.delete(np.arange(len(case["frequency"])), merges.boundary[: merges.n_merges])
    assert np.add.reduceat(case["multiplicity"], opening).tolist() == case["prior=1"]["greedy"]["block_sizes"]


SPREAD = np.array([1, 1, 3, 6, 10, 14, 21, 27, 40])


@cache
def law_of_random_merging(start, span):
    labels = np.array(start)
    evidence = partial(plain_evidence, *classes(SPREAD), prior=1)
    options = [labels - np.clip(labels - first, 0, span - 1) for first in range(labels[-1] + 2 - span)]
    gaining = [tuple(x) for x in options if evidence(x) > evidence(labels)]
    law = Counter() if gaining else Counter({start: 1.0})
    for option in gaining:
        law.update({end: p / len(gaining) for end, p in law_of_random_merging(option, span).items()})
    return law


def assert_follows_the_law(labels, span):
    law = law_of_random_merging(tuple(range(8)), span)
    seen = Counter(map(tuple, labels.tolist()))
    assert len(law) > 2
    assert set(seen) <= set(law)
    assert stats.chisquare([seen[end] for end in law], [len(labels) * p for p in law.values()]).pvalue > 1e-4


def test_random_merging_of_pairs_ends_where_and_as_often_as_it_should():
    @jax.jit
    def ends(spectrum):
        keys = jax.random.split(jax.random.key(0), 10_000)
        return jax.vmap(kernels.random_partition, (0, None))(keys, spectrum).labels

    assert_follows_the_law(ends(kernels.Spectrum(*classes(SPREAD))), span=2)


def test_random_merging_of_triples_does_too_and_reports_each_end():
    runs = jr.random_partitions(SPREAD, 10_000, merge="triples", base=2, progress=False)
    assert_follows_the_law(runs.labels, span=3)
    greedy = jr.optimal_partition(SPREAD, method="greedy")
    for run, labels in zip(runs.to_frame().itertuples(), runs.labels[:20], strict=False):
        expected = np.array(oracles.exact_posterior(*classes(SPREAD), labels, 1), float) / [1, np.log(2), np.log(2)]
        np.testing.assert_allclose([run.log_evidence, run.relevance, run.entropy], expected)
        assert run.rand_index == pytest.approx(rand_by_pairs(labels[[0, *range(8)]], greedy.labels))
    assert repr(runs).startswith(f"RandomPartitions(n_runs=10000, mean_n_blocks={runs.n_blocks.mean():.6g}")


@pytest.mark.parametrize("function", [jr.merge_history, partial(jr.random_partitions, merge="triples")])
def test_results_by_class_say_which_class_each_named_state_is_in(function):
    result = function({"a": 7, "b": 0, "c": 1, "d": 7})
    assert dict(zip(result.states, result.classes.tolist(), strict=True)) == {"a": 1, "b": None, "c": 0, "d": 1}


@pytest.mark.parametrize("function", [jr.merge_history, jr.random_partitions])
def test_a_batch_is_refused_by_name(function):
    with pytest.raises(ValueError, match=f"{function.__name__} takes one sample, not a batch"):
        function({"first": [1, 2], "second": [3]})
