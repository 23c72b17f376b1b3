import numpy as np
from matplotlib.figure import Figure

import jaxrel as jr


def test_convergence_has_a_panel_per_population_and_shows_names_as_text():
    result = jr.convergence({"$\\oops$": [0.5, 0.5], "b": [0.1, 0.9]}, [20, 10], "plugin", 50)
    figure = Figure()
    first, _ = jr.plot.convergence(result, "bias", figure.subplots(2))
    figure.draw_without_rendering()  # would fail if the name were read as mathematics
    np.testing.assert_allclose(first.lines[0].get_xydata(), [[10, result.rows[1].bias], [20, result.rows[0].bias]])


def test_a_histogram_holds_every_value_and_marks_the_observed_one():
    ax = jr.plot.histogram(jr.Bootstrap("n_states", np.int64(4), np.array([2, 3, 3, 4]), 1), Figure().subplots())
    assert [bar.get_height() for bar in ax.patches] == [1, 2, 1]
    assert ax.lines[0].get_xdata()[0] == 4
