"""What the plots of most informative samples draw."""

import numpy as np
import pytest
from matplotlib.figure import Figure

import jaxrel as jr

MU = [2, 0.5, 1]


@pytest.fixture
def ax():
    return Figure().subplots()


@pytest.fixture(scope="module")
def found():
    return jr.maximize_relevance(50, 1.0, n_chains=3, n_steps=10, trace=True, base=2)


def points_of(result):
    return np.c_[result.resolution, result.relevance]


@pytest.mark.parametrize(
    ("options", "nats", "unit"),
    [({}, 1, "nats"), ({"base": 2}, np.log(2), "bits"), ({"base": 2, "normalize": True}, np.log(1000), "over log M")],
)
def test_the_plane_brings_every_point_to_the_unit_of_its_bounds(options, nats, unit, ax):
    points = {f"_{base}": jr.frontier(1000, MU, base=base) for base in (None, 2, "sample")}
    points["pair"] = tuple(points_of(points[f"_{options.get('base')}"]).T)
    _, dual, _, *drawn = jr.plot.relevance_plane(1000, points, ax, **options).lines
    for line in drawn:
        np.testing.assert_allclose(line.get_xydata() * nats, points_of(points["_None"]))
        room = nats * (np.interp(line.get_xdata(), *dual.get_data()) - line.get_ydata())
        assert np.all((room > 0) & (room < 0.01))
    assert (ax.get_xlabel(), ax.get_ylabel()) == (f"resolution ({unit})", f"relevance ({unit})")
    assert [text.get_text() for text in ax.get_legend().get_texts()][3:] == list(points)


def test_a_point_over_log_m_is_converted_by_its_own_size(ax):
    jr.plot.relevance_plane(1000, {"smaller": jr.frontier(30, MU, base="sample")}, ax)
    np.testing.assert_allclose(ax.lines[-1].get_xydata(), points_of(jr.frontier(30, MU)))


def test_a_frontier_is_drawn_in_its_own_unit(ax):
    best = jr.frontier(50, MU, base=2)
    np.testing.assert_allclose(jr.plot.frontier(best, ax).lines[-1].get_xydata(), points_of(best))
    assert ax.get_xlabel() == "resolution (bits)"


def test_a_search_is_drawn_with_the_ends_of_its_chains(found, ax):
    ends, best = found.plot(ax).lines[3:]
    np.testing.assert_allclose(ends.get_xydata(), points_of(found.chains))
    np.testing.assert_allclose(best.get_xydata(), points_of(found))


@pytest.mark.parametrize("plot", [jr.plot.bounds, jr.RelevanceBounds.plot])
def test_the_bounds_are_drawn_in_the_order_of_mu(plot, ax):
    bounds = jr.relevance_bounds(50, MU, base=2)
    for line, curve in zip(plot(bounds, ax).lines, vars(bounds).values(), strict=True):
        np.testing.assert_array_equal(line.get_xydata(), points_of(curve)[[1, 2, 0]])
    assert ax.get_ylabel() == "relevance (bits)"


@pytest.mark.parametrize("plot", [jr.plot.chains, jr.Chains.plot])
def test_chains_are_drawn_best_first(plot, found, ax):
    (line,) = plot(found.chains, ax).lines
    assert line.get_ydata().tolist() == sorted(found.chains.objective, reverse=True)


def test_traces_are_drawn_per_chain_under_the_best(found, ax):
    *traces, best = jr.plot.traces(found, ax).lines
    np.testing.assert_array_equal([line.get_ydata() for line in traces], found.chains.trace)
    assert best.get_ydata()[0] == found.objective
    assert ax.get_ylabel() == "objective (bits)"


def test_a_statistic_is_drawn_at_its_steps_under_the_verdict(ax):
    drawn = jr.maximize_relevance(50, 1.0, n_chains=3, n_steps=900, temperature=0.02, trace=True)
    lines = jr.plot.traces(drawn, ax, statistic="resolution").lines
    np.testing.assert_array_equal([line.get_ydata() for line in lines], drawn.chains.statistics["resolution"])
    assert lines[0].get_xdata().tolist() == list(range(0, 901, 100))
    assert ax.get_title() == f"not converged, R-hat = {drawn.r_hat:.3f}"
    with pytest.raises(ValueError, match="statistics='n_states'"):
        jr.plot.traces(drawn, ax, statistic="n_states")
