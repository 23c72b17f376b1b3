import numpy as np
import pytest
from matplotlib.figure import Figure

import jaxrel as jr


@pytest.mark.parametrize("plot", [jr.plot.relevance_curve, jr.RelevanceCurve.plot])
def test_a_curve_runs_from_coarse_to_fine_and_marks_its_peak(plot):
    ax = plot(jr.relevance_curve(["abcd", "aaaa", "aabc"], base=2), Figure().subplots())
    curve, _, peak, _ = ax.lines
    np.testing.assert_allclose(curve.get_xydata(), [[0, 0], [1.5, 1], [2, 0]], atol=1e-12)
    np.testing.assert_allclose(peak.get_xydata(), [[1.5, 1]])
    assert ax.get_xlabel() == "resolution (bits)"


@pytest.mark.parametrize("plot", [jr.plot.clustering, jr.Clustering.plot])
def test_the_likeliest_cut_is_marked(plot):
    linkage = np.array([[0.0, 2, 1, 2], [1, 3, 2, 3]])
    result = jr.Clustering(linkage, log_likelihoods=np.array([0, 0.5, 0.25]), names=np.arange(3))
    curve, best = plot(result, Figure().subplots()).lines
    assert curve.get_xydata().tolist() == [[3, 0], [2, 0.5], [1, 0.25]]
    assert best.get_xydata().tolist() == [[2, 0.5]]
