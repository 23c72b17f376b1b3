import numpy as np
from matplotlib.figure import Figure

import jaxrel as jr


def test_each_block_is_a_bar_over_its_ranks_in_its_own_colour():
    ax = jr.plot.partition(jr.optimal_partition([[1, 1, 1, 1, 1], [10, 1, 0, 7, 4]]), Figure().subplots(), sample=1)
    (bars,) = ax.collections
    np.testing.assert_allclose(bars.get_segments(), [[[0.5, 0.375], [2.5, 0.375]], [[2.5, 0.125], [4.5, 0.125]]])
    assert len(np.unique(bars.get_colors(), axis=0)) == 2
    np.testing.assert_allclose(ax.patches[0].get_data().values, np.array([10, 7, 4, 1]) / 22)


def test_the_merge_history_runs_from_k_to_the_greedy_partition():
    ax = jr.plot.merge_history(jr.merge_history([1, 4, 7, 10]), Figure().subplots())
    start, end = ax.lines[-2:]
    np.testing.assert_allclose(start.get_xydata(), [[k / 26, 0] for k in (2, 5, 8, 11)])
    np.testing.assert_allclose(end.get_xydata(), [[k / 25, 1] for k in (2, 6, 11)])
