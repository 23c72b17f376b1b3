import json
import re

import pandas as pd
import pytest


def test_frontier_prints_writes_and_draws(run, tmp_path):
    command = "frontier", "1e3", "--mu", 1, "--mu", -0.5
    status, out, _ = run(*command, "--output", tmp_path / "out.csv", "--plot", tmp_path / "out.png")
    assert status == 0
    assert re.search(r"8\.2152 +\d+ +1: 240, 2: 60, 3: 27", out)
    assert pd.read_csv(tmp_path / "out.csv")["objective"][0] == pytest.approx(8.2152126001)
    assert (tmp_path / "out.png").stat().st_size > 1000
    searched, exact = (
        json.loads(run("frontier", 30, "--mu", 1, "--json", *x)[1]) for x in (["--search", "metropolis"], [])
    )
    assert searched["points"][0]["spectrum"] == exact["points"][0]["spectrum"]
    assert searched["points"][0]["converged"] is True
    assert run("frontier", 10.5)[::2] == (1, "jaxrel: sample_size must be a whole number of at least 1, not 10.5\n")


def test_a_search_that_is_cut_short_says_so_in_every_output(run, tmp_path):
    command = "frontier", 30, "--mu", 0, "--steps", 1
    text = run(*command, "--output", tmp_path / "out.csv", "--report", tmp_path / "out.html")[1]
    for shown in text, (tmp_path / "out.html").read_text():
        assert "has not converged at mu = 0," in " ".join(shown.split())
    assert pd.read_csv(tmp_path / "out.csv")["converged"].tolist() == [False]
    assert json.loads(run(*command, "--json")[1])["points"][0]["converged"] is False


@pytest.mark.parametrize("options", [[], ["--search", "ascent", "--mu", 2]])
def test_a_checkpoint_needs_one_search(run_small, folder, options):
    status, _, err = run_small("frontier", "--checkpoint", "chains.npz", *options)
    assert (status, "--search and a single --mu" in err) == (1, True)
    assert not (folder / "chains.npz").exists()
