import numpy as np
import pytest
from matplotlib.figure import Figure

import jaxrel as jr

pytestmark = pytest.mark.quick


def test_an_open_interval_ends_in_an_arrow():
    result = jr.EntropyInterval(np.array([1.0, 2]), np.array([0.5, 1]), np.array([1.5, np.inf]), 0.9, base=2)
    ax = jr.plot.entropy_interval(result, Figure().subplots())
    assert ax.collections[0].get_segments()[0].tolist() == [[0.5, 0], [1.5, 0]]
    assert ax.lines[1].get_ydata().tolist() == [1]
    assert result.plot(Figure().subplots()).get_xlabel() == "entropy (bits), with its 90% interval"


def test_unseen_states_show_both_chances_for_each_named_sample():
    result = jr.UnseenStates(np.zeros(2), np.array([0.01, 0.02]), np.array([0.3, 0.4]), np.array(["dry", "wet"]))
    ax = jr.plot.unseen_states(result, Figure().subplots())
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[0.3, 0], [0.4, 1]], [[0.01, 0], [0.02, 1]]]
    assert [label.get_text() for label in result.plot(Figure().subplots()).get_yticklabels()] == ["dry", "wet"]
