import numpy as np
import pytest
from matplotlib.figure import Figure
from scipy import stats

import jaxrel as jr
from jaxrel.analysis.dependence import lags
from tests.dependence.cases import chain


@pytest.mark.quick
def test_the_profile_is_a_count_of_pairs_around_the_ring():
    x = chain(0, n=300)
    result = jr.serial_dependence(x)
    count = np.bincount(x)[x]
    weight = np.where(count > 1, 1 / np.maximum(count - 1, 1), 0)
    surprise = stats.zscore(-np.log(count))
    for window in (0, 3, 8):
        shifts = range(result.lag[window], result.lag[window + 1])
        repeats = np.mean([np.sum(weight * (x == np.roll(x, -lag))) for lag in shifts])
        correlation = np.mean([surprise * np.roll(surprise, -lag) for lag in shifts])
        assert result.excess_repeats[window] == pytest.approx(repeats - np.sum(count > 1) / 299)
        assert result.surprise_correlation[window] == pytest.approx(correlation + 1 / 299)


def test_a_period_does_not_hide_slow_mixing():
    walk = np.cumsum(np.random.default_rng(0).choice([-1, 1], 3000)) % 40
    assert jr.count(walk, "auto").block_length > 40**2 / (2 * np.pi**2)  # the walk's relaxation time


@pytest.mark.parametrize("reach", [6, 2000])
def test_a_long_series_is_scanned_near_and_far(reach, monkeypatch):
    monkeypatch.setattr(lags, "_MOST_ROWS", 3000)
    # Independent draws, each held for `reach` steps, depend on each other up to exactly that lag.
    series = (np.repeat(chain(seed, 0, 300_000 // reach), reach) for seed in range(9))
    lengths = [jr.count(x, "auto").block_length for x in series]
    assert np.median(lengths) == pytest.approx(reach, rel=0.2)  # within half a window
    assert min(lengths) > 0.8 * reach


def test_spaced_rows_take_every_allowed_gap_and_every_phase_alike():
    rows = lags.spaced_rows(10**5, 10)
    assert np.unique(np.diff(rows)).tolist() == list(range(10, 16))
    for period in (2, 5, 12):
        np.testing.assert_allclose(np.bincount(rows % period), len(rows) / period, rtol=0.15)


def test_the_plot_shows_both_signals_and_the_block_length():
    result = jr.serial_dependence(chain(0))
    repeats, surprise, block = jr.plot.serial_dependence(result, Figure().subplots()).lines
    np.testing.assert_array_equal(repeats.get_xydata(), np.c_[result.lag, result.excess_repeats])
    np.testing.assert_array_equal(surprise.get_ydata(), result.surprise_correlation)
    assert block.get_xdata()[0] == result.block_length
    too_short = jr.serial_dependence([1, 2, 1]).plot(Figure().subplots())
    too_short.figure.draw_without_rendering()
    assert (len(too_short.lines), too_short.get_title()) == (2, "independent observations")
