import numpy as np
from matplotlib.figure import Figure
from scipy.special import zeta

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


def test_the_plane_holds_its_points_under_the_dual_bound():
    best = jr.frontier(1000, [0.5, 1, 2])
    _, dual, _, points = jr.plot.relevance_plane(1000, {"_best": best}, Figure().subplots(), normalize=True).lines
    np.testing.assert_allclose(points.get_xydata() * np.log(1000), np.c_[best.resolution, best.relevance])
    np.testing.assert_allclose(np.interp(points.get_xdata(), *dual.get_data()), points.get_ydata(), atol=2e-3)


def test_a_power_law_is_drawn_over_its_tail():
    fit = jr.fit_power_law([1] * 8 + [2, 2, 3, 7], 2, 0)
    data, model = jr.plot.power_law(fit, Figure().subplots()).lines
    np.testing.assert_allclose(data.get_xydata(), [[1, 1], [2, 4 / 12], [3, 2 / 12], [7, 1 / 12]])
    np.testing.assert_allclose(model.get_ydata(), zeta(fit.exponent, model.get_xdata()) / zeta(fit.exponent, 2) / 3)


def test_traces_are_drawn_per_chain():
    result = jr.maximize_relevance(30, 1, n_chains=3, n_steps=10, trace=True)
    np.testing.assert_array_equal(
        jr.plot.traces(result, Figure().subplots()).lines[2].get_ydata(), result.chains.trace[2]
    )
