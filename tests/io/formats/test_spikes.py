import json
import shutil

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.sparse

import jaxrel as jr

TRAINS = [[0.1, 0.5, 0.9], [0.2, 0.7]]
RASTER = np.array([[0, 1, 0, 0, 0, 1, 0, 0, 0, 1], [0, 0, 1, 0, 0, 0, 0, 1, 0, 0]])  # of TRAINS, at 10 Hz


def trains(path, **options):
    spikes = jr.read_spikes(path, **options)
    return dict(zip(spikes.units.tolist(), (train.tolist() for train in spikes.trains), strict=True))


def cell(*parts):
    return np.fromiter(map(np.asarray, parts), object)


@pytest.fixture
def phy(files, tmp_path):
    shutil.copytree(files / "phy", folder := tmp_path / "phy")
    (folder / "params.py").write_text("raise SystemExit\ndtype = 'int16'\nsample_rate = 30000.\r\n")
    np.save(folder / "amplitudes.npy", np.ones(2370))
    np.save(folder / "spike_templates.npy", np.zeros((2370, 1), np.uint32))
    return folder


def test_sample_numbers_give_the_areas_of_the_times_in_seconds(run, files, phy, tmp_path):
    np.savez(tmp_path / "a.npz", **{name: np.load(phy / f"{name}.npy") for name in ("spike_times", "spike_clusters")})
    for source in [phy], sorted(phy.iterdir()), [files / "phy", "--rate", 30000], [tmp_path / "a.npz", "--rate", 3e4]:
        units = json.loads(run("multiscale", *source, "--null", 0, "--json")[1])["units"]
        areas = {unit["unit"]: round(unit["area"], 4) for unit in units}
        assert areas == {"3": 0.2954, "7": 0.2587, "12": 0.2089}
    assert "need a --bin" in run("network", phy)[2]
    for source in tmp_path / "a.npz", files / "phy/spike_times.npy":
        assert "--rate 30000 for 30 kHz" in run("multiscale", source)[2]
        assert "--rate 30000 for 30 kHz" in run("network", source, "--bin", 0.01)[2]


def test_a_sorters_folder_without_its_noise_and_before_curation(phy):
    (phy / "cluster_group.tsv").write_text("cluster_id\tgroup\n3\tgood\n7\tnoise\n12\tmua\n")
    assert list(trains(phy)) == ["3", "12"]
    (phy / "spike_clusters.npy").unlink()
    assert trains(phy) == {"0": (np.load(phy / "spike_times.npy") / 30000).tolist()}
    with pytest.raises(ValueError, match="is a folder, without"):
        jr.read_spikes(phy.parent)


def test_labels_under_another_name_are_no_train(files, tmp_path):
    for name in "times", "clusters":
        shutil.copy(files / f"phy/spike_{name}.npy", tmp_path / f"my_{name}.npy")
    with pytest.raises(ValueError, match=r"my_clusters\.npy does not hold a spike train"):
        jr.read_spikes(sorted(tmp_path.iterdir()), rate=30000)


def test_nwb_and_matlabs_structs(files):
    assert trains(files / "units.nwb") == dict(zip("01", TRAINS, strict=True))
    assert trains(files / "struct.mat") == dict(zip("12", TRAINS, strict=True))
    assert trains(files / "struct_7.3.mat") == {"a": TRAINS[0], "bc": TRAINS[1], "d": []}  # written by hdf5storage


def test_nwb_with_a_silent_unit_or_with_none(tmp_path):
    with h5py.File(tmp_path / "a.nwb", "w") as file:
        file.update(
            {"units/id": [8, 2, 5], "units/spike_times": [0.5, 0.7], "units/spike_times_index": np.uint8([0, 2, 2])}
        )
    assert trains(tmp_path / "a.nwb") == {"8": [], "2": [0.5, 0.7], "5": []}
    h5py.File(tmp_path / "a.nwb", "w").close()
    with pytest.raises(ValueError, match="not NWB with sorted spikes"):
        jr.read_spikes(tmp_path / "a.nwb")


@pytest.mark.parametrize(
    ("variables", "units"),
    [
        (
            {
                "spikes": {
                    "ts": cell([1, 5, 9], [2, 7]),
                    "times": cell(*TRAINS),
                    "ids": cell([0, 2, 4], [1, 3]),
                    "UID": [9, 4],
                }
            },
            "94",
        ),
        ({"spikes": {"ts": cell([1, 5, 9], [2, 7]), "total": [3, 2], "UID": [1, 2], "sr": 10}}, "12"),
        ({"sp": {"st": [0.1, 0.2, 0.5, 0.7, 0.9], "clu": [4, 6, 4, 6, 4], "amps": np.ones(5)}, "id": 3}, "46"),
        ({"units": [{"id": "a", "times": TRAINS[0]}, {"id": "b", "times": TRAINS[1]}]}, "ab"),
        (
            {"u": np.array([(1, TRAINS[0]), (5, TRAINS[1])], [("depth", object), ("spk", object)])},
            ["u.spk{1}", "u.spk{2}"],
        ),
        ({"times": cell(*TRAINS), "i": 2, "areas": cell("CA1", "CA3")}, ["times{1}", "times{2}"]),
        ({"rat": {"a": TRAINS[0], "b": TRAINS[1], "name": "Ben"}}, ["rat.a", "rat.b"]),
    ],
)
def test_structs_as_toolboxes_lay_them_out(tmp_path, variables, units):
    scipy.io.savemat(tmp_path / "a.mat", variables)
    assert trains(tmp_path / "a.mat") == dict(zip(units, TRAINS, strict=True))


def test_a_struct_with_trials_or_with_doubtful_fields(tmp_path):
    scipy.io.savemat(path := tmp_path / "a.mat", {"spike": {"time": cell(*TRAINS), "trial": cell([2, 2, 10], [1, 10])}})
    assert [x.tolist() for x in jr.read_spikes(path).trials] == [[1, 1, 2], [0, 2]]
    scipy.io.savemat(path, {"by_trial": cell(*TRAINS, *TRAINS).reshape(2, 2), "depths": [0.5, 1.5]})
    with pytest.raises(ValueError, match="'by_trial' must be a vector of times"):
        jr.read_spikes(path)
    scipy.io.savemat(path, {"s": {"spk": cell(*TRAINS), "amplitude": cell([3.5, 2, 1], [2, 2.5])}})
    with pytest.raises(ValueError, match="name the arrays"):
        jr.read_spikes(path)
    assert list(trains(path, time="spk").values()) == TRAINS
    scipy.io.savemat(path, {"s": {"times": cell(*TRAINS)}, "track": {"time": [0.5, 1]}})
    with pytest.raises(ValueError, match=r"s\.times, track\.time"):
        jr.read_spikes(path)
    assert list(trains(path, time="s.times").values()) == TRAINS


def test_a_raster_is_spikes_at_a_rate_or_else_spins(tmp_path):
    sparse = scipy.sparse.csc_array(RASTER.T.astype(float))
    scipy.sparse.save_npz(tmp_path / "a.npz", sparse)
    scipy.io.savemat(tmp_path / "b.mat", {"s": {"raster": sparse}})
    np.save(tmp_path / "c.npy", RASTER.T > 0)
    with h5py.File(tmp_path / "d.mat", "w", userblock_size=512) as file:
        file.update({"x/data": sparse.data, "x/ir": np.uint64(sparse.indices), "x/jc": np.uint64(sparse.indptr)})
        file["x"].attrs["MATLAB_sparse"] = np.uint64(10)
    with open(tmp_path / "d.mat", "r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file")
    for path in tmp_path.iterdir():
        assert trains(path, rate=10) == dict(zip("12", TRAINS, strict=True))
        np.testing.assert_array_equal(jr.io.read_spins(path).spins[0], RASTER.T)
        with pytest.raises(ValueError, match=r"raster of 2 units by 10 bins.*rate="):
            jr.read_spikes(path)
    scipy.sparse.save_npz(tmp_path / "a.npz", scipy.sparse.coo_array(2 * RASTER))
    assert trains(tmp_path / "a.npz", rate=10)["2"] == [0.2, 0.2, 0.7, 0.7]
    scipy.sparse.save_npz(tmp_path / "a.npz", sparse / 3)
    with pytest.raises(ValueError, match="not of the spikes in each bin"):
        jr.read_spikes(tmp_path / "a.npz", rate=10)


@pytest.mark.parametrize(
    "content",
    [
        "0.1 0.5 0.9\n0.2 0.7",
        "# two cells\n\n1e-1\t0.5\t0.9\n0.2\t0.7\tNaN\n",
        "0.1,0.5,0.9\n0.2,0.7,\n,,\n",
        "0.1, 0.5, 0.9\n0.2, 0.7\n",
        "0,1;0,5;0,9\n0,2;0,7;\n",
    ],
)
def test_a_train_on_each_line(saved, content):
    assert list(trains(saved(content, "a.txt")).values()) == TRAINS


def test_lines_name_their_trains(files):
    assert {unit: len(train) for unit, train in trains(files / "trains.txt").items()} == {"1": 5, "2": 3, "3": 4}


@pytest.mark.parametrize(
    "content", ["0.1 3 50.5\n0.2 4 60.5\n", "0.1 3.5 9.5\n" * 3, "1 1.5 2.5 3.5\n2 2.5 3.5\n", "1 2 300\n1 2 400\n"]
)
def test_a_table_whose_rows_happen_to_rise_is_no_train_on_each_line(saved, content):
    with pytest.raises(ValueError, match=r"a\.txt"):
        jr.read_spikes(saved(content, "a.txt"))


def test_milliseconds_in_a_table_need_their_rate(saved):
    path = saved("unit,time\na,100\na,2500\n", "a.csv")
    assert trains(path, rate=1000) == {"a": [0.1, 2.5]}
    for rate, cause in (None, "whole numbers"), (0, "rate must be"), (np.nan, "rate must be"):
        with pytest.raises(ValueError, match=cause):
            jr.read_spikes(path, rate=rate)


def test_times_that_are_headed_as_milliseconds_are_not_taken_for_seconds(saved):
    path = saved("sender\ttime_ms\n1\t10.5\n1\t200.5\n")
    with pytest.raises(ValueError, match="rate=1000"):
        jr.read_spikes(path, time="time_ms")
    assert jr.read_spikes(path, time="time_ms", rate=1000).trains[0].tolist() == [0.0105, 0.2005]
