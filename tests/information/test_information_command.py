import json

import numpy as np
import pandas as pd
import pytest

import jaxrel as jr
from tests.dependence.cases import chain

FRAMES = np.tile(np.arange(240), 5)
SPIKES = pd.DataFrame({"frame": FRAMES, "<b>": np.tile(chain(0, 0.9, 240) % 2, 5), "c": chain(1, 0.9, 1200) % 2})


def test_the_command_finds_the_repeats_and_reports_what_python_does(run, tmp_path):
    SPIKES.drop(7).to_csv(path := tmp_path / "spikes.csv", index=False)
    kept = SPIKES.drop(7)
    result = jr.mutual_information(kept["frame"], kept[["<b>", "c"]], n_permutations=99, base=2)
    command = "information", path, "-x", "frame", "--permutations", 99, "--base", 2
    figures = json.loads(run(*command, "--json")[1])
    assert (figures["y"], figures["n_states"], figures["null_kind"]) == (["<b>", "c"], [240, 4], "trial_shift")
    assert [figures["estimate"], figures["low"]] == pytest.approx([result.estimate, result.low])
    status, out, _ = run(*command, "--report", tmp_path / "report.html")
    assert status == 0
    assert "p = 0.01, the least possible" in out
    assert "&lt;b&gt;, c" in (tmp_path / "report.html").read_text()


def test_counts_are_expanded_and_empty_cells_dropped_on_request(run, tmp_path):
    (path := tmp_path / "counts.csv").write_text("a,b,n\nu,v,30\nw,z,30\nw,,5\nq,v,0\n")
    command = "information", path, "--counts", "n", "--method", "plugin", "--permutations", 0, "--json"
    assert "line 4: column b is empty" in run(*command)[2]
    figures = json.loads(run(*command, "--missing", "drop")[1])
    assert (figures["sample_size"], figures["estimate"]) == (60, pytest.approx(np.log(2)))


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ([], "name two variables with --x and --y"),
        (["-x", "frame", "-y", "frame"], "named twice"),
        (["-x", "frame", "--null", "trial_swap"], "give --trials"),
        (["--counts", "c", "--trials", "frame"], "counts have no order"),
        (["-x", "frame", "--method", "nsb"], "needs the number of possible states"),
    ],
)
def test_bad_options_are_named(run, tmp_path, options, cause):
    SPIKES.to_csv(path := tmp_path / "spikes.csv", index=False)
    status, _, err = run("information", path, *options)
    assert status == 1
    assert cause in err
