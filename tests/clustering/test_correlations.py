from itertools import combinations

import chex
import jax
import numpy as np
import pandas as pd
import polars as pl
import pytest
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score

import jaxrel as jr
from jaxrel.runtime.device import Accelerator, emulating
from tests.oracles.clusters import likelihood, series


@pytest.mark.quick
@pytest.mark.parametrize("seed", range(3))
def test_each_merge_is_the_best_of_all_pairs(seed):
    correlation = np.corrcoef(series(seed, 16, 0.3).T)
    result = jr.cluster_correlations(correlation, refine=False)
    cuts = hierarchy.cut_tree(result.linkage).T
    for labels, after in zip(cuts, result.log_likelihoods[1:], strict=False):
        merged = (np.where(labels == a, b, labels) for a, b in combinations(set(labels), 2))
        assert after == pytest.approx(max(likelihood(correlation, x) for x in merged), abs=1e-12)


@pytest.mark.parametrize("seed", range(3))
def test_no_single_move_improves_the_refined_clusters_and_scipy_cuts_them(seed):
    correlation = np.corrcoef(series(seed, 40, 0.25).T)
    result = jr.cluster_correlations(correlation)
    labels = result.labels
    assert result.log_likelihood == pytest.approx(likelihood(correlation, labels))
    assert result.log_likelihood > jr.cluster_correlations(correlation, refine=False).log_likelihood
    moved = (np.where(np.arange(40) == i, to, labels) for i in range(40) for to in range(result.n_clusters + 1))
    assert max(likelihood(correlation, x) for x in moved) < result.log_likelihood + 1e-7
    assert hierarchy.is_valid_linkage(result.linkage)
    assert adjusted_rand_score(hierarchy.fcluster(result.linkage, result.n_clusters, "maxclust"), labels) == 1


def test_merging_stays_on_the_host_in_64_bits(unoptimised):
    correlation = np.corrcoef(series(0).T)
    with emulating(Accelerator("tpu", 2**30)):
        result = jr.cluster_correlations(correlation)
    assert result.log_likelihood == pytest.approx(likelihood(correlation, result.labels), abs=1e-12)


def test_uncorrelated_series_stay_alone():
    result = jr.cluster_correlations(np.eye(5))
    assert (result.n_clusters, result.log_likelihood) == (5, 0)


@pytest.mark.parametrize("form", [pd.DataFrame, pl.DataFrame])
def test_series_keep_their_names(form):
    frame = jr.cluster_correlations(form({"a": [1.0, 0.1, 0.8], "b": [0.1, 1.0, 0.0], "c": [0.8, 0.0, 1.0]})).to_frame()
    assert frame.to_dict("list") == {"series": ["a", "b", "c"], "cluster": [0, 1, 0]}


def test_stocks(data, unoptimised):
    returns = np.log(pd.read_csv(data("stocks/sp500_close_2003_2008.csv"))).diff().dropna()
    correlation = np.corrcoef(returns.where(returns.abs() <= 0.35, 0).T)
    merged = jr.cluster_correlations(correlation, refine=False)
    refined = jr.cluster_correlations(correlation)
    assert (merged.n_clusters, merged.log_likelihood) == (20, pytest.approx(97.8495, abs=1e-4))
    assert refined.log_likelihood == pytest.approx(likelihood(correlation, refined.labels))
    assert refined.log_likelihood > 99


@pytest.mark.quick
@pytest.mark.parametrize(
    ("matrix", "cause"),
    [
        (np.ones((3, 2)), "square"),
        ([[2, 0], [0, 1]], "covariance"),
        ([[1, 0.2], [0.4, 1]], "symmetric"),
        ([[1, -1.5], [-1.5, 1]], "between -1 and 1"),
        ([[1, np.nan], [np.nan, 1]], "finite"),
        (pd.DataFrame(np.ones((2, 2)), columns=["a", "b"]), "'a' with 'b' is 1: identical"),
        (np.broadcast_to(1.0, (10**5, 10**5)), "limit"),
    ],
)
def test_bad_correlations_name_the_cause(matrix, cause):
    with pytest.raises(ValueError, match=cause):
        jr.cluster_correlations(matrix)


@pytest.mark.parametrize("variant", [jax.jit, lambda f: f], ids=["jit", "eager"])
def test_a_clusters_likelihood_is_0_unless_its_series_correlate(variant):
    found = variant(jr.kernels.cluster_likelihood)(size=np.array([2, 2, 1, 0]), total=np.array([3.2, 1.5, 1, 0]))
    chex.assert_trees_all_close(found, np.array([-np.log(1 - 0.6**2) / 2, 0, 0, 0]), rtol=1e-6)


def test_one_trace_of_the_kernels_clusters_any_number_of_series_in_32_bits(unoptimised):
    correlation = np.corrcoef(series(0, n=12, signal=1).T)
    planted = np.arange(12) % 4
    one_astray = np.append(1, planted[1:])

    @jax.jit
    @chex.assert_max_traces(n=1)
    def cluster(n_items):
        merges = jr.kernels.merge_clusters(correlation, n_items=n_items)
        return merges, jr.kernels.move_items(correlation, one_astray, n_items)

    for n in 12, 8:
        merges, moved = jax.device_get(cluster(n))
        chex.assert_shape(list(merges), [(11, 2), (11,), (11,)])
        assert merges.gain[: n - 4].sum() == pytest.approx(likelihood(correlation, planted[:n]), rel=1e-5)
        assert merges.size[n - 2] == n
        np.testing.assert_array_equal(moved, planted)
