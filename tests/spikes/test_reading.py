import numpy as np
import pytest
import scipy.io

import jaxrel as jr

TRAINS = {"2": [0.5, 0.7, 2.25], "10": [0.1, 1.5]}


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
