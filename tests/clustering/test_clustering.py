import json
import math
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import scipy.stats
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score

import jaxrel as jr
from jaxrel.analysis.clustering import dendrograms
from jaxrel.runtime.device import Accelerator, emulating


def likelihood(correlation, labels):
    total = 0.0
    for label in set(labels):
        members = np.flatnonzero(np.equal(labels, label))
        n, c = len(members), correlation[np.ix_(members, members)].sum()
        if c > n > 1:
            total += math.log(n / c) + (n - 1) * math.log((n * n - n) / (n * n - c))
    return total / 2


def series(seed, n=24, signal=0.6):
    rng = np.random.default_rng(seed)
    return signal * rng.normal(size=(200, 4))[:, np.arange(n) % 4] + rng.normal(size=(200, n))


@pytest.mark.parametrize("method", ["ward", "single", "centroid"])
def test_every_cut_of_a_dendrogram(method, monkeypatch):
    monkeypatch.setattr(dendrograms, "_SLAB", 50)
    linkage = hierarchy.linkage(np.random.default_rng(0).standard_t(3, (120, 2)), method)
    curve, cluster = jr.relevance_curve(linkage), np.arange(120)
    for cut in range(120):
        sizes = np.unique(cluster, return_counts=True)[1]
        assert curve.n_clusters[cut] == len(sizes)
        assert curve.resolution[cut] == pytest.approx(scipy.stats.entropy(sizes))
        assert curve.relevance[cut] == pytest.approx(scipy.stats.entropy(np.bincount(sizes, sizes)))
        np.testing.assert_array_equal(curve.labels(cut), pd.factorize(cluster)[0])
        if cut % 10 == 9:
            best = jr.optimal_partition(sizes)
            assert curve.partition_relevance[cut] == pytest.approx(best.relevance)
            assert curve.rand_index[cut] == pytest.approx(adjusted_rand_score(sizes, best.labels))
        if cut < 119:
            cluster[np.isin(cluster, linkage[cut, :2])] = 120 + cut
    stack = jr.relevance_curve(np.array([curve.labels(cut) for cut in range(120)]), "optimal")
    np.testing.assert_allclose(stack.to_frame(), curve.to_frame())
    assert curve.relevance[curve.peak] == pytest.approx(curve.relevance.max())
    assert stack.peak == np.argmax(curve.partition_relevance.round(12))
    assert curve.slope_point == np.argmax((curve.resolution + curve.relevance).round(12))


def test_four_points_are_not_mistaken_for_a_linkage():
    assert jr.relevance_curve([[0, 0, 1, 1], [0, 1, 2, 3]]).n_clusters.tolist() == [2, 4]
    assert jr.relevance_curve([[0, 1, 1, 2], [2, 3, 2, 3]]).n_clusters.tolist() == [3, 2, 1]


@pytest.mark.parametrize(
    ("clusterings", "cause"),
    [
        ([[0, 1, 0.5, 2], [1, 3, 0.7, 3]], "cluster 1 is merged more than once"),
        ([[0, 3, 0.5, 2], [1, 2, 0.7, 3]], "row 0 merges a cluster that does not exist"),
        ([[0, 1, 0.5, 2], [2, 3, 0.7, 2]], "row 1 gives the size 2 to 3 points"),
        ([[0, 1, np.nan, 2]], "not finite"),
        ([[0, 1, 0.5], [2, 3, 0.7]], "fractions"),
        ([[0, 1, 1], [0, 1]], "one length"),
        ({"k": [0, None, 1]}, "labeling 'k'.*missing"),
        ([[0, 1, 1, 2], [2, 3, 2, 2], [4, 5, 3, 5]], "row 2 gives the size 5"),
        (hierarchy.cut_tree(hierarchy.linkage(series(0).T)), "transpose"),
        (hierarchy.cut_tree(hierarchy.linkage(series(0).T), [2, 5, 10]), "transpose"),
        ([0, 1, 1], r"pass \[labels\]"),
    ],
)
def test_bad_clusterings_name_the_cause(clusterings, cause):
    with pytest.raises(ValueError, match=cause):
        jr.relevance_curve(clusterings)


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


def test_merging_stays_on_the_host_in_64_bits():
    correlation = np.corrcoef(series(0).T)
    with emulating(Accelerator("tpu", 2**30)):
        result = jr.cluster_correlations(correlation)
    assert result.log_likelihood == pytest.approx(likelihood(correlation, result.labels), abs=1e-12)


def test_uncorrelated_series_stay_alone():
    result = jr.cluster_correlations(np.eye(5))
    assert (result.n_clusters, result.log_likelihood) == (5, 0)


def test_stocks(data):
    returns = np.log(pd.read_csv(data("stocks/sp500_close_2003_2008.csv"))).diff().dropna()
    correlation = np.corrcoef(returns.where(returns.abs() <= 0.35, 0).T)
    merged, refined = jr.cluster_correlations(correlation, refine=False), jr.cluster_correlations(correlation)
    assert (merged.n_clusters, merged.log_likelihood) == (20, pytest.approx(97.8495, abs=1e-4))
    assert refined.log_likelihood == pytest.approx(likelihood(correlation, refined.labels))
    assert refined.log_likelihood > 99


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


def test_command_finds_planted_clusters_from_series_prices_or_correlations(run, tmp_path):
    returns = pd.DataFrame(series(0, signal=1) / 100).add_prefix("s")
    prices = np.exp(returns.cumsum()).set_axis(pd.date_range("2020", periods=200).rename("Day of trade"))
    returns.to_csv(tmp_path / "returns.csv", index=False, sep=";", decimal=",")
    with_total = pd.concat([returns, returns.sum().to_frame().T]).assign(remark=["a"] * 200 + ["Total"])
    with_total.to_csv(tmp_path / "total.csv", index=False)
    total, plain = (run("cluster", tmp_path / name, "--json")[1] for name in ("total.csv", "returns.csv"))
    assert total == plain
    returns.corr().to_csv(tmp_path / "matrix.csv")
    prices.to_csv(tmp_path / "prices.csv")
    for arguments in ["returns.csv"], ["matrix.csv"], ["prices.csv", "--holds", "prices"]:
        figures = json.loads(run("cluster", tmp_path / arguments[0], *arguments[1:], "--json")[1])
        assert figures["labels"] == [0, 1, 2, 3] * 6
    (returns.corr() * np.tri(24)).to_csv(tmp_path / "triangle.csv")
    returns.cumsum().to_csv(tmp_path / "sums.csv")
    assert "must be symmetric" in run("cluster", tmp_path / "triangle.csv")[2]
    assert "part of a correlation matrix" in run("cluster", tmp_path / "matrix.csv", "-c", "s0", "-c", "s1")[2]
    assert "running sums" in run("cluster", tmp_path / "sums.csv")[2]
    assert "--holds prices" in run("cluster", tmp_path / "prices.csv")[2]
    out = run("cluster", tmp_path / "matrix.csv", "--output", tmp_path / "o.csv", "--plot", tmp_path / "p.png")[1]
    assert "24 series fall into 4 clusters" in out
    assert pd.read_csv(tmp_path / "o.csv").columns.tolist() == ["series", "likeliest", "peak", "slope"]


def test_command_takes_clusterings_of_the_users_own(run, tmp_path):
    linkage = hierarchy.linkage(series(0).T)
    np.savetxt(tmp_path / "z.txt", linkage)
    figures = json.loads(run("cluster", tmp_path / "z.txt", "--holds", "linkage", "--json")[1])
    assert figures["peak"]["labels"] == jr.relevance_curve(linkage).peak_labels.tolist()
    (tmp_path / "k.csv").write_text("name,one,two\na,0,0\nb,0,0\nc,0,1\n")
    assert json.loads(run("cluster", tmp_path / "k.csv", "--holds", "labelings", "--json")[1])["curve"]["cut"] == [
        "one",
        "two",
    ]
