import numpy as np
import pandas as pd
import pytest

import jaxrel as jr
from jaxrel.analysis.spikes import binning

pytestmark = pytest.mark.quick

TRAINS = {"2": [0.5, 0.7, 2.25], "10": [0.1, 1.5]}


def test_bins_hold_their_left_edge_and_stay_within_trials():
    np.testing.assert_array_equal(jr.bin_spikes(np.arange(1000)[::-1] / 100, 0.01, 0, 10.005), np.ones((1000, 1)))
    first, second = jr.bin_spikes(TRAINS, 0.5, trials=[(0, 0.9), (1.5, 2.5)])
    assert (first.tolist(), second.tolist()) == ([[0, 1]], [[0, 1], [1, 0]])


def test_a_series_is_one_train_or_names_several():
    assert jr.bin_spikes(pd.Series(TRAINS), 1, 0, 3).tolist() == [[2, 1], [0, 1], [1, 0]]
    assert jr.bin_spikes(pd.Series(TRAINS["2"]), 1, 0, 3).tolist() == [[2], [0], [1]]


def test_32_bit_times_on_edges_stay_in_their_bins():
    np.testing.assert_array_equal(jr.bin_spikes([np.float32(np.arange(1000) * 0.02)], 0.02, 0, 20), np.ones((1000, 1)))


def test_trials_with_their_own_clocks_are_never_laid_over_each_other(tmp_path):
    (tmp_path / "a.csv").write_text("trial,unit,time\n1,a,0.1\n1,a,0.9\n2,a,0.2\n2,b,0.7\n")
    spikes = jr.read_spikes(tmp_path / "a.csv")
    assert np.array(jr.bin_spikes(spikes, 0.5, 0, 1)).tolist() == [[[1, 0], [1, 0]], [[1, 0], [0, 1]]]
    with pytest.raises(ValueError, match="own clocks"):
        jr.multiscale_relevance(spikes)


def test_trials_are_told_apart_by_their_clocks(tmp_path):
    (tmp_path / "few.csv").write_text("trial,time\n1,.1\n1,.2\n2,.3\n2,.4\n")
    assert np.shape(jr.bin_spikes(jr.read_spikes(tmp_path / "few.csv"), 0.1, 0, 1)) == (2, 10, 1)
    (tmp_path / "gaps.csv").write_text(
        "trial,time\n" + "".join(f"{i},{10 * i + j / 4}\n" for i in (0, 1) for j in range(9))
    )
    spikes = jr.read_spikes(tmp_path / "gaps.csv")
    np.testing.assert_array_equal(jr.bin_spikes(spikes, 1), np.full((2, 2, 1), 4))
    with pytest.raises(ValueError, match="gaps"):
        jr.multiscale_relevance(spikes)


def test_the_limit_holds_for_all_trials_together(monkeypatch):
    monkeypatch.setattr(binning, "MAX_CELLS", 15)
    spikes = jr.Spikes(np.array(["a"]), trains=(np.array([0.1, 0.9, 0.5]),), trials=(np.array([0, 0, 1]),))
    with pytest.raises(ValueError, match="20 bins x units"):
        jr.bin_spikes(spikes, 0.1, 0, 1)


def test_words_never_cross_a_trials_edge():
    words, trials = jr.spike_words(np.arange(16).reshape(2, 4, 2), 3, 1, binary=False)
    assert words.tolist() == [list(range(start, start + 6)) for start in (0, 2, 8, 10)]
    assert trials.tolist() == [0, 0, 1, 1]


def test_a_trial_too_short_for_a_word_keeps_its_number():
    assert jr.spike_words([np.ones((n_bins, 1)) for n_bins in (2, 1, 5)], 2).trials.tolist() == [0, 2, 2]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: jr.bin_spikes(TRAINS, 1e-12), "limit"),
        (lambda: jr.bin_spikes(TRAINS, 10), "longer than the recording"),
        (lambda: jr.bin_spikes(TRAINS, 1, trials=[0, 2]), "trials must be a list"),
        (lambda: jr.spike_words(np.zeros((3, 2)), 4), "longer than the recording"),
        (lambda: jr.spike_words(np.zeros((200_000, 1), bool), 100_000, 1), "Lower length"),
        (lambda: jr.spike_words([[0.25, 1.5]]), "use bin_spikes"),
    ],
)
def test_bad_input_names_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
