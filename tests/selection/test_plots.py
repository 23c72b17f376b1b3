from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

import jaxrel as jr

SELECTION = jr.Selection(
    best=np.array([0, 2]),
    relevance=1.25,
    resolution=3.0,
    subsets=np.array([[1, 0, 1, 0], [1, 1, 0, 0]], bool),
    run_relevance=np.array([1.25, 1.0]),
    names=np.array(["a", "b", r"$\oops$", "d"]),
    sample_size=100,
    partition="frequency",
    base=2,
)


@pytest.mark.parametrize("plot", [jr.plot.subset_scores, jr.SubsetScores.plot])
def test_subsets_are_points_coloured_by_their_size(plot):
    masks = np.array([[True, False], [True, True]])
    scores = jr.SubsetScores(np.array([1.0, 2]), np.array([0.5, 0.25]), masks, names=np.arange(2), base=2)
    ax = plot(scores, Figure().subplots())
    (points,) = ax.collections
    assert points.get_offsets().tolist() == [[1, 0.5], [2, 0.25]]
    assert points.get_array().tolist() == [1, 2]
    assert ax.get_ylabel() == "relevance (bits)"


@pytest.mark.parametrize("plot", [jr.plot.selection, jr.Selection.plot])
def test_each_column_is_a_bar_and_the_best_stand_apart(plot):
    ax = plot(SELECTION, Figure().subplots())
    ax.figure.draw_without_rendering()  # would fail if a name were read as mathematics
    best, others = ([(round(bar.get_center()[0]), bar.get_height()) for bar in bars] for bars in ax.containers)
    assert best == [(0, 1), (2, 0.5)]
    assert others == [(1, 0.5), (3, 0)]
    assert ax.get_title() == "n = 2, H[K] = 1.250 (bits)"


@pytest.mark.parametrize("plot", [jr.plot.selection_sweep, jr.SelectionSweep.plot])
def test_overlaps_are_drawn_in_order_of_size(plot):
    single = replace(SELECTION, best=np.array([0]), subsets=np.array([[1, 0, 0, 0]] * 2, bool))
    itself, chance = plot(jr.SelectionSweep({"frequency": (SELECTION, single)}), Figure().subplots()).lines
    np.testing.assert_allclose(itself.get_xydata(), [[1, 1], [2, 0.5]])
    np.testing.assert_allclose(chance.get_xydata(), [[1, 10 / 16], [2, 0.5]])


def test_the_shuffles_are_drawn_beside_the_runs():
    judged = replace(
        SELECTION,
        run_dependence=np.ones(2),
        null_dependence=np.zeros((1, 2)),
        null_subsets=np.array([[[1, 1, 0, 0], [0, 0, 1, 1]]], bool),
    )
    ax = judged.plot(Figure().subplots())
    assert ax.lines[1].get_ydata().tolist() == [0.5] * 4
    assert ax.get_title().endswith("p = 0.5")
    _, shuffled, _ = jr.SelectionSweep({"frequency": (judged,)}).plot(Figure().subplots()).lines
    assert shuffled.get_xydata().tolist() == [[2, 0]]
