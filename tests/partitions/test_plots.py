from functools import partial

import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy.stats import entropy

import jaxrel as jr
from tests.oracles.spectra import plain_evidence


def test_each_block_is_a_bar_over_its_ranks_in_its_own_colour():
    ax = jr.plot.partition(
        jr.given_partition([[1, 1, 1, 1, 1], [10, 1, 0, 7, 4]], [1, 0, 0, 1, 0]), Figure().subplots(), sample=1
    )
    (bars,) = ax.collections
    np.testing.assert_allclose(bars.get_segments(), [[[0.5, 0.375], [2.5, 0.375]], [[2.5, 0.125], [4.5, 0.125]]])
    assert len(np.unique(bars.get_colors(), axis=0)) == 2
    np.testing.assert_allclose(ax.patches[0].get_data().values, np.array([10, 7, 4, 1]) / 22)


def test_the_merge_history_runs_from_k_to_the_greedy_partition():
    ax = jr.plot.merge_history(jr.merge_history([1, 4, 7, 10]), Figure().subplots())
    start, end = ax.lines[-2:]
    np.testing.assert_allclose(start.get_xydata(), [[k / 26, 0] for k in (2, 5, 8, 11)])
    np.testing.assert_allclose(end.get_xydata(), [[k / 25, 1] for k in (2, 6, 11)])


def test_boundaries_stand_between_their_counts():
    result = jr.partition_posterior([1, 4, 100])
    (lines,) = jr.plot.partition_posterior(result, Figure().subplots()).collections
    np.testing.assert_allclose(np.array(lines.get_segments())[:, 1], np.c_[[2, 20], result.boundary_probability])


def test_scaling_shows_its_slopes():
    sizes = np.array([[10], [100]])
    ax = jr.plot.scaling(
        jr.Scaling(np.array([100, 10_000]), sizes, sizes**2, sizes**0, relevance=np.log(sizes)), Figure().subplots()
    )
    assert [line.get_label()[-4:] for line in ax.lines] == ["0.50", "1.00", "0.00"]


def test_blocks_are_drawn_from_the_likeliest_down():
    result = jr.Blocks(*np.array([[3, 1], [3, 7], [1, 7], [1, 7]]), probability=np.array([0.1, 0.7]))
    (bars,) = jr.plot.blocks(result, Figure().subplots()).collections
    np.testing.assert_allclose(bars.get_segments(), [[[0.5, 0.7], [1.5, 0.7]], [[1.5, 0.1], [4.5, 0.1]]])


def test_each_draw_is_a_point_in_its_unit():
    result = jr.draw_probabilities(jr.given_partition([5, 2, 9], [0, 0, 1]), 20, base=2)
    ax = jr.plot.draws(result, Figure().subplots())
    np.testing.assert_allclose(ax.lines[0].get_xdata(), entropy(result.probabilities, base=2, axis=1))
    np.testing.assert_array_equal(ax.lines[0].get_ydata(), result.relevance)
    assert ax.get_xlabel() == "entropy H[s] (bits)"


def test_each_random_run_is_a_point_below_the_best():
    result = jr.random_partitions([1, 1, 3, 6, 10, 14, 21, 27, 40], 20, merge="triples")
    evidence = np.array([plain_evidence(*result.spectrum, labels, 1) for labels in result.labels])
    (points,) = jr.plot.random_partitions(result, Figure().subplots()).lines
    np.testing.assert_allclose(points.get_xydata(), np.c_[result.rand_index, evidence - evidence.max()], atol=1e-9)


@pytest.mark.parametrize(
    ("make", "y_label"),
    [
        (jr.optimal_partition, "probability"),
        (lambda counts: jr.optimal_partition(counts).blocks(), "probability"),
        (jr.merge_history, "merges"),
        (jr.partition_posterior, "probability of a boundary"),
        (lambda counts: jr.draw_probabilities(jr.optimal_partition(counts)), "relevance H[Q] (nats)"),
        (partial(jr.random_partitions, merge="triples"), "log evidence less the best run's (nats)"),
    ],
)
def test_a_result_draws_itself_even_for_one_state(make, y_label):
    assert make([5]).plot(Figure().subplots()).get_ylabel() == y_label
