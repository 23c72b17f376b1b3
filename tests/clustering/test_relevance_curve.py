import numpy as np
import pandas as pd
import polars as pl
import pytest
import scipy.stats
from scipy.cluster import hierarchy
from sklearn.metrics import adjusted_rand_score

import jaxrel as jr
from jaxrel.analysis.clustering import dendrograms
from jaxrel.runtime import progress
from tests.oracles.clusters import series
from tests.oracles.spectra import classes, cubic_programme
from tests.oracles.subsets import partition_relevance

LABELINGS = {"one": list("aaaaaa"), "three": list("aaabbc"), "six": list("abcdef")}


@pytest.mark.parametrize("method", ["ward", "single", "centroid"])
def test_every_cut_of_a_dendrogram(method, monkeypatch):
    monkeypatch.setattr(dendrograms, "_SLAB", 50)
    linkage = hierarchy.linkage(np.random.default_rng(0).standard_t(3, (120, 2)), method)
    curve = jr.relevance_curve(linkage)
    cluster = np.arange(120)
    for cut in range(120):
        sizes = np.unique(cluster, return_counts=True)[1]
        assert curve.n_clusters[cut] == len(sizes)
        assert curve.resolution[cut] == pytest.approx(scipy.stats.entropy(sizes))
        assert curve.relevance[cut] == pytest.approx(scipy.stats.entropy(np.bincount(sizes, sizes)))
        np.testing.assert_array_equal(curve.labels(cut), pd.factorize(cluster)[0])
        if cut % 10 == 9:
            frequency, multiplicity = classes(sizes)
            blocks = cubic_programme(frequency, multiplicity, 1.0)[frequency.searchsorted(sizes)]
            assert curve.partition_relevance[cut] == pytest.approx(partition_relevance(sizes))
            assert curve.rand_index[cut] == pytest.approx(adjusted_rand_score(sizes, blocks))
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


@pytest.mark.parametrize(("base", "unit"), [(2, np.log(2)), ("sample", np.log(6))])
@pytest.mark.parametrize("clusterings", [LABELINGS, hierarchy.linkage(series(0, n=6).T)], ids=["labels", "linkage"])
def test_base_scales_the_entropies_alone(clusterings, base, unit):
    expected = jr.relevance_curve(clusterings).to_frame()
    expected[["resolution", "relevance", "partition_relevance"]] /= unit
    curve = jr.relevance_curve(clusterings, base=base)
    pd.testing.assert_frame_equal(curve.to_frame(), expected, rtol=1e-12)
    assert curve.base == base


@pytest.mark.parametrize("form", [dict, pd.DataFrame, pl.DataFrame])
def test_labelings_keep_their_names_and_the_repr_counts_the_chosen_clusters(form):
    curve = jr.relevance_curve(form(LABELINGS))
    assert curve.to_frame().n_clusters.to_dict() == {"one": 1, "three": 3, "six": 6}
    assert "n_clusters_at={'peak': 3, 'slope_point': 3}" in repr(curve)


@pytest.mark.parametrize("show", [True, False])
def test_progress_counts_the_cuts(show, monkeypatch, capsys):
    monkeypatch.setattr(progress, "DELAY_SECONDS", 0)
    jr.relevance_curve(hierarchy.linkage(series(0, n=6).T), progress=show)
    assert ("0/6" in capsys.readouterr().err) == show


@pytest.mark.quick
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
