import chex
import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxrel as jr
from jaxrel import kernels
from tests.oracles import spectra as oracles
from tests.oracles.spectra import exact_evidence
from tests.partitions.cases import PRIORS


@pytest.mark.quick
@given(st.lists(st.tuples(st.integers(1, 10**13), st.integers(0, 3)), min_size=1, max_size=8), st.sampled_from(PRIORS))
def test_any_given_partition_matches_the_equations(states, prior):
    counts, labels = np.array(states).T
    result = jr.given_partition(counts, labels, prior)
    expected = oracles.exact_posterior(counts, np.ones_like(counts), labels, prior)
    assert [result.log_evidence, result.relevance, result.entropy] == pytest.approx(expected, rel=1e-13, abs=1e-13)
    total = np.bincount(labels, counts)[labels]
    size = np.bincount(labels)[labels]
    np.testing.assert_allclose(result.probabilities, (total + prior) / (counts.sum() + prior * result.n_blocks) / size)


def test_the_kernels_match_the_equations(bits):
    counts = np.array([1, 1, 1, 2, 2, 9])
    spectrum = kernels.Spectrum(np.array([1, 2, 9, 0, 0]), np.array([3, 2, 1, 0, 0]))
    chex.clear_trace_counter()

    @jax.jit
    @chex.assert_max_traces(n=1)
    def partitions(labels, prior):
        special = kernels.atomic_partition(spectrum, prior), kernels.frequency_partition(spectrum, prior)
        return (*special, kernels.given_partition(spectrum, labels, prior)), kernels.log_evidence(
            spectrum, labels, prior
        )

    for prior in (0.5, 3.0):
        results, evidence = jax.device_get(partitions(np.array([4, 4, 0, 0, 0]), prior))
        for result, labels in zip(results, (np.arange(6), counts, counts > 2), strict=True):
            expected = oracles.exact_posterior(counts, np.ones(6, int), labels, prior)
            assert np.array(result[1:4]) == pytest.approx(expected, rel=1e-5 if bits == 32 else 1e-14)
            assert result.n_blocks == len(set(labels))
        assert evidence == results[-1].log_evidence
    assert np.isnan(partitions(np.array([0, 1, 5, 0, 0]), 1.0)[1])


def test_labels_of_any_type_follow_their_states():
    expected = float(exact_evidence([9, 8, 1], [1, 1, 1], [0, 0, 1], 1))
    counts = {"a": 9, "b": 8, "unseen": 0, "c": 1}
    for labels in (
        ["1", "1", "1", 1],
        {"c": "rare", "a": "common", "b": "common"},
        pd.Series([5, 7, 7], index=["c", "b", "a"]),
        jr.optimal_partition(counts).labels,
    ):
        assert jr.log_evidence(counts, labels) == pytest.approx(expected)
    table = pd.DataFrame([[9, 8, 1]], columns=list("abc"))
    assert jr.log_evidence(table, pd.DataFrame([[1, 0, 0]], columns=list("cab")))[0] == pytest.approx(expected)
    assert jr.log_evidence([[9, 8, 1], [8, 9, 1]], [3, 3, 4]) == pytest.approx([expected] * 2)


@pytest.mark.parametrize("label", [None, np.nan, ("site", np.nan)])
def test_a_seen_state_needs_a_whole_label(label):
    with pytest.raises(ValueError, match="position 1 was seen but has no label"):
        jr.log_evidence({"a": 3, "b": 1}, {"a": "x", "b": label})
    assert jr.log_evidence({"a": 3, "b": 0}, {"a": "x", "b": label}) == pytest.approx(0, abs=1e-14)


@given(st.lists(st.integers(1, 8), min_size=2, max_size=40).filter(lambda counts: len(set(counts)) < len(counts)))
def test_at_a_flat_prior_frequency_beats_atomic(counts):
    assert jr.log_evidence(counts, "frequency") > jr.log_evidence(counts, "atomic")


@pytest.mark.parametrize(("n_equal", "ratio"), [(2, 1.419), (3, 1.755), (10, 3.507)])
def test_at_a_huge_prior_atomic_wins_below_the_papers_ratio(n_equal, ratio):
    counts = [[1000] * n_equal + [round(1000 * ratio) + step] for step in (-1, 1)]
    advantage = jr.log_evidence(counts, "atomic", 1e9) - jr.log_evidence(counts, "frequency", 1e9)
    assert advantage[0] > 0 > advantage[1]
