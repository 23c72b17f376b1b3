import numpy as np
import pytest
from matplotlib.figure import Figure

import jaxrel as jr

RESULT = jr.MultiscaleRelevance(
    area=np.array([0.3, np.nan, 0.2]),
    n_spikes=np.array([100, 1, 10]),
    resolution=np.array([[0.5, 0.25], [np.nan, np.nan], [0.1, 0.9]]),
    relevance=np.array([[0.4, 0.2], [np.nan, np.nan], [0.1, 0.3]]),
    null_area=np.array([[0.24, 0.25, 0.26], [np.nan] * 3, [0.1, 0.2, 0.3]]),
    n_bins=np.array([2, 9]),
    names=np.array(["high", "silent", "low"]),
    start=0.0,
    stop=1.0,
)


@pytest.mark.parametrize("plot", [jr.plot.raster, jr.Spikes.plot])
def test_a_raster_has_a_band_for_each_unit_and_in_it_a_row_for_each_trial(plot):
    units = np.array(["a", r"$\oops$"])
    trains = np.array([0.1, 0.7]), np.array([0.4])
    ax = plot(jr.Spikes(units, trains), Figure().subplots())
    ax.figure.draw_without_rendering()  # would fail if a name were read as mathematics
    assert [line.get_xydata().tolist() for line in ax.lines] == [[[0.1, 0], [0.7, 0]], [[0.4, 1]]]
    assert ax.get_yticklabels()[0].get_text() == "a"
    ax = plot(jr.Spikes(units, trains, trials=(np.array([0, 1]), np.array([1]))), Figure().subplots())
    assert [line.get_ydata().tolist() for line in ax.lines] == [[-0.25, 0.25], [1.25]]


@pytest.mark.parametrize("plot", [jr.plot.spike_words, jr.SpikeWords.plot])
def test_words_are_columns_with_a_line_between_trials(plot):
    ax = plot(jr.spike_words([[[1, 0], [0, 0]], [[2, 1]]]), Figure().subplots())
    assert ax.images[0].get_array().tolist() == [[1, 0, 1], [0, 0, 1]]
    assert [segment[0, 0] for segment in ax.collections[0].get_segments()] == [1.5]


def test_curves_run_from_left_to_right_and_the_extremes_are_named():
    low, high = jr.plot.multiscale_curves(RESULT, Figure().subplots()).lines
    assert high.get_xydata().tolist() == [[0.25, 0.2], [0.5, 0.4]]
    assert [low.get_label(), high.get_label()] == ["unit low: 0.200", "unit high: 0.300"]


@pytest.mark.parametrize("plot", [jr.plot.multiscale_relevance, jr.MultiscaleRelevance.plot])
def test_areas_stand_over_two_standard_deviations_of_their_nulls(plot):
    ax = plot(RESULT, Figure().subplots())
    np.testing.assert_array_equal(ax.lines[0].get_xydata(), [[100, 0.3], [1, np.nan], [10, 0.2]])
    np.testing.assert_allclose(ax.collections[0].get_segments()[0], [[100, 0.23], [100, 0.27]])
