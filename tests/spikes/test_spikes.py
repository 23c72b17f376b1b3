import json
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
import scipy.io
import scipy.stats

import jaxrel as jr
from jaxrel.runtime.device import Accelerator, emulating

TRAINS = {"2": [0.5, 0.7, 2.25], "10": [0.1, 1.5]}


def curve(ticks, n_ticks, n_bins):
    per_tick = np.bincount(ticks, minlength=n_ticks)
    points = []
    for n in n_bins:
        counts = np.add.reduceat(per_tick, [part[0] for part in np.array_split(range(n_ticks), n)])
        points.append([scipy.stats.entropy(x) for x in (counts, np.bincount(counts, counts))])
    return np.array(points) / np.log(len(ticks))


@pytest.mark.parametrize(("n_spikes", "n_ticks"), [(2, 3), (31, 50), (32, 700), (33, 40), (700, 900), (4095, 300)])
def test_curve_equals_summing_ticks_into_bins(n_spikes, n_ticks):
    rng = np.random.default_rng(n_spikes)
    ticks = rng.choice(n_ticks, n_spikes, p=rng.dirichlet(np.full(n_ticks, 0.3)))
    times = np.append(5 + ticks * 0.01, [4.9, 99])  # unsorted, on the very edges, and two outside
    result = jr.multiscale_relevance(times, 5, 5 + n_ticks * 0.01)
    points = curve(ticks, n_ticks, result.n_bins)
    assert (result.n_spikes, result.n_bins[-1]) == (n_spikes, n_ticks)
    np.testing.assert_allclose(np.column_stack([result.resolution, result.relevance]), points, atol=1e-12)
    x, y = np.array(sorted([(0, 0), (1, 0), *map(tuple, points.round(11))])).T
    assert result.area == pytest.approx(np.trapezoid(y, x), abs=1e-9)


def test_kernel_in_32_bits():
    ticks, n_bins = np.sort(np.random.default_rng(0).integers(0, 500, 64)), np.array([3, 40, 500])
    result = jax.jit(jr.kernels.multiscale_curve)(ticks, 64, 500, n_bins)
    np.testing.assert_allclose(np.column_stack(result[:2]), curve(ticks, 500, n_bins), atol=1e-5)


def test_a_32_bit_device_counts_ticks_up_to_its_limit_and_refuses_more():
    times = np.random.default_rng(0).exponential(size=500).cumsum()
    span = np.ptp(times)
    expected = jr.multiscale_relevance(times, tick=span / (2**31 - 2))
    with emulating(Accelerator("tpu", 2**30)):
        found = jr.multiscale_relevance(times, tick=span / (2**31 - 2))
        with pytest.raises(ValueError, match="32 bits"):
            jr.multiscale_relevance(times, tick=span / 2**32)
        with pytest.raises(ValueError, match="with null trains"):
            jr.multiscale_relevance(times, tick=span / 2**25, n_null=1)
    np.testing.assert_allclose(found.relevance, expected.relevance, atol=1e-6)
    assert found.area == pytest.approx(expected.area, abs=1e-5)


def test_long_null_trains_are_sorted_in_32_bits():
    ticks = jax.jit(jr.kernels.uniform_ticks, static_argnums=3)(jax.random.key(0), 2**17 - 1, 2.0**24, 2**17)
    assert np.diff(ticks).min() >= 0


def test_grid_cells_match_the_authors_code(data):
    spikes = jr.read_spikes(data("gridcells/flekken_spikes.npz"))
    expected = pd.read_csv(Path(__file__).parents[1] / "reference/multiscale_relevance.csv", index_col=0)  # rcubero/MSR
    found = jr.multiscale_relevance(spikes, 0, 1252.920804).to_frame().set_index("unit").loc[expected.index]
    np.testing.assert_allclose(found, expected, rtol=0, atol=1e-12)
    np.testing.assert_array_equal(jr.read_spikes(data("gridcells/original/BEN_T01C1.mat")).trains[0], spikes.trains[0])


def test_null_has_the_law_of_uniform_trains_and_bursts_stand_out():
    rng = np.random.default_rng(0)
    bursts = rng.uniform(0, 9, 80).repeat(np.arange(1, 81)) + rng.exponential(0.02, 3240)
    times = rng.uniform(0, 10, (300, 3240))
    result = jr.multiscale_relevance({"bursts": bursts}, 0, 10, n_null=300)
    uniform = jr.multiscale_relevance(times, 0, 10)
    assert scipy.stats.ks_2samp(result.null_area[0], uniform.area).pvalue > 0.01
    assert result.z_score[0] > 4
    np.testing.assert_array_equal(jr.multiscale_relevance(bursts, 0, 10, n_null=5).null_area, result.null_area[0, :5])


def test_an_empty_train_is_named_and_spoils_no_other():
    with pytest.warns(RuntimeWarning, match="'silent' are empty"):
        result = jr.multiscale_relevance({"silent": [], **TRAINS}, 0, 3)
    np.testing.assert_array_equal(result.area, [np.nan, *jr.multiscale_relevance(TRAINS, 0, 3).area])


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: jr.multiscale_relevance([], 0, 1), "empty"),
        (lambda: jr.multiscale_relevance([[0.1, np.nan]], 0, 1), "unit 0 has the time nan"),
        (lambda: jr.multiscale_relevance(TRAINS, 3, 1), "must come after"),
        (lambda: jr.multiscale_relevance(TRAINS, tick=0), "tick must be above 0"),
        (lambda: jr.multiscale_relevance(TRAINS, tick=5), "another tick"),
        (lambda: jr.bin_spikes(TRAINS, 1e-12), "limit"),
        (lambda: jr.bin_spikes(TRAINS, 10), "longer than the recording"),
        (lambda: jr.spike_words(np.zeros((3, 2)), 4), "longer than the recording"),
        (lambda: jr.spike_words([[0.25, 1.5]]), "use bin_spikes"),
    ],
)
def test_bad_input_names_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_bins_hold_their_left_edge_and_stay_within_trials():
    np.testing.assert_array_equal(jr.bin_spikes(np.arange(1000)[::-1] / 100, 0.01, 0, 10.005), np.ones((1000, 1)))
    first, second = jr.bin_spikes(TRAINS, 0.5, trials=[(0, 0.9), (1.5, 2.5)])
    assert (first.tolist(), second.tolist()) == ([[0, 1]], [[0, 1], [1, 0]])


def test_words_never_cross_a_trials_edge():
    words, trials = jr.spike_words(np.arange(16).reshape(2, 4, 2), 3, 1, binary=False)
    assert words.tolist() == [list(range(start, start + 6)) for start in (0, 2, 8, 10)]
    assert trials.tolist() == [0, 0, 1, 1]


def test_every_kind_of_file_gives_the_same_trains(tmp_path):
    (tmp_path / "a.csv").write_text("Time (s);Neuron ID\n0,1;10\n0,7;2\n0,5;2\n1,5;10\n2,25;2\n")
    (tmp_path / "b.txt").write_text("10 0.1\n2 0.7\n2 0.5\n10 1.5\n2 2.25\n")
    pairs = {"spike_times": [0.1, 0.5, 0.7, 1.5, 2.25], "spike_clusters": [10.0, 2, 2, 10, 2]}
    np.savez(tmp_path / "c.npz", **TRAINS)
    np.savez(tmp_path / "d.npz", **pairs)
    scipy.io.savemat(tmp_path / "e.mat", pairs)
    scipy.io.savemat(tmp_path / "f.mat", {"cells": np.array(list(TRAINS.values()), object), "rate": 3e4})
    for unit, times in TRAINS.items():
        scipy.io.savemat(tmp_path / f"{unit}.mat", {"cellTS": times})
    found = [jr.read_spikes(tmp_path / name) for name in ("a.csv", "c.npz", "d.npz", "e.mat", "f.mat")]
    found += [
        jr.read_spikes(tmp_path / "b.txt", unit="1", time="2"),
        jr.read_spikes([tmp_path / f"{x}.mat" for x in TRAINS]),
    ]
    for spikes in found:
        assert [x.tolist() for x in spikes.trains] == list(TRAINS.values())
        assert spikes.units.tolist() in (list(TRAINS), ["cells{1}", "cells{2}"])
    with pytest.raises(ValueError, match="name the unit= and time="):
        jr.read_spikes(tmp_path / "b.txt")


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


def test_32_bit_times_on_edges_stay_in_their_bins():
    np.testing.assert_array_equal(jr.bin_spikes([np.float32(np.arange(1000) * 0.02)], 0.02, 0, 20), np.ones((1000, 1)))


def test_other_arrays_and_columns_do_not_pass_for_units(tmp_path):
    clock = np.arange(50) / 25
    np.savez(tmp_path / "track.npz", post=clock, posx=np.sin(9 * clock))
    np.savez(tmp_path / "sorted.npz", spike_times=clock**2, amplitudes=clock)
    for name in "track.npz", "sorted.npz":
        with pytest.raises(ValueError, match="does not hold a spike train in each array"):
            jr.read_spikes(tmp_path / name)
    np.savez(tmp_path / "nest.npz", times=[0.1, 0.2], senders=[b"a", b"b"])
    assert jr.read_spikes(tmp_path / "nest.npz").units.tolist() == ["a", "b"]
    (tmp_path / "a.csv").write_text("tetrode,cell,time\n1,1,0.5\n2,1,0.7\n")
    assert jr.read_spikes(tmp_path / "a.csv").units.tolist() == ["1/1", "2/1"]


def test_command_has_the_null_on(run, tmp_path):
    trains = dict(zip(["=a", "$b_"], np.random.default_rng(0).uniform(0, 10, (2, 200)), strict=True))
    np.savez(tmp_path / "s.npz", **trains)
    files = "--output", tmp_path / "o.csv", "--plot", tmp_path / "p.png"
    units = json.loads(run("multiscale", tmp_path / "s.npz", "--json", *files)[1])["units"]
    assert [x["z_score"] for x in units] == jr.multiscale_relevance(trains, n_null=100).z_score.tolist()
    assert pd.read_csv(tmp_path / "o.csv").unit.tolist() == ["'=a", "$b_"]
    assert "2 units with 400 spikes" in run("multiscale", tmp_path / "s.npz", "--null", 0)[1]
