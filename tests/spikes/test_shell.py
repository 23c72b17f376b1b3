import json

import numpy as np
import pandas as pd

import jaxrel as jr


def test_command_has_the_null_on(run, tmp_path):
    trains = dict(zip(["=a", "$b_"], np.random.default_rng(0).uniform(0, 10, (2, 200)), strict=True))
    np.savez(tmp_path / "s.npz", **trains)
    files = "--output", tmp_path / "o.csv", "--plot", tmp_path / "p.png"
    units = json.loads(run("multiscale", tmp_path / "s.npz", "--json", *files)[1])["units"]
    assert [x["z_score"] for x in units] == jr.multiscale_relevance(trains, n_null=100).z_score.tolist()
    assert pd.read_csv(tmp_path / "o.csv").unit.tolist() == ["'=a", "$b_"]
    assert "2 units with 400 spikes" in run("multiscale", tmp_path / "s.npz", "--null", 0)[1]
