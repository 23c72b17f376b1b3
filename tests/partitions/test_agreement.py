import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

import jaxrel as jr
from jaxrel import kernels
from tests.partitions.cases import COUNTS, rand_by_pairs


@given(st.lists(st.tuples(st.integers(0, 3), st.sampled_from("abc"), st.integers(1, 3)), min_size=1, max_size=15))
def test_the_rand_index_counts_pairs(items):
    first, second, weights = map(list, zip(*items, strict=True))
    expected = rand_by_pairs(np.repeat(first, weights), np.repeat(second, weights))
    assert jr.adjusted_rand_index(first, second, weights) == pytest.approx(expected)


def test_the_kernel_weighs_each_entry_by_its_size():
    first, second, sizes = np.array([[0, 0, 1, 1, 2], [5, 5, 5, 7, 7], [2, 1, 3, 0, 4]])
    expected = rand_by_pairs(np.repeat(first, sizes), np.repeat(second, sizes))
    assert float(jax.jit(kernels.adjusted_rand_index)(first, second, sizes)) == pytest.approx(expected)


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


@pytest.mark.parametrize("weight", [np.inf, np.nan, -1, 0.5])
def test_the_rand_index_refuses_a_weight_that_is_no_count(weight):
    with pytest.raises(ValueError, match="whole numbers of 0 or more"):
        jr.adjusted_rand_index([0, 0, 1, 1], [0, 1, 1, 1], [1, weight, 1, 1])


def test_the_overlap_is_the_run_of_unmerged_classes_from_the_top():
    spectrum = kernels.Spectrum(np.array([1, 5, 6, 30, 90, 0]), np.array([9, 1, 1, 2, 1, 0]))
    overlap = jax.jit(jax.vmap(kernels.unmerged_classes, (None, 0)))(
        spectrum, np.array([[0, 1, 1, 2, 3, 3], [0, 1, 2, 3, 3, 0]])
    )
    assert overlap.tolist() == [2, 0]


def test_a_missing_label_is_refused_only_where_it_would_be_compared():
    annotated = pd.Series({"c": "y", "a": "x", "other": None, "b": "x"})
    assert jr.adjusted_rand_index(pd.Series({"a": 0, "b": 0, "c": 1}), annotated) == 1
    assert jr.adjusted_rand_index([0, 0, 1, 1], np.ma.array([np.nan, 3, 4, 4], mask=[1, 0, 0, 0])) == 1
    with pytest.raises(ValueError, match="a label is missing"):
        jr.adjusted_rand_index(pd.Series({"a": 0, "other": 1}), annotated)
