import json

import numpy as np
import pandas as pd
import pytest

import jaxrel as jr
from tests.oracles.subsets import planted, table


def test_command_thins_an_alignment_and_reports_gaps(run, tmp_path):
    rows = ["".join("ACDEFGH-"[x] for x in row) for row in np.unique(planted(), axis=0)]
    (tmp_path / "family.txt").write_text("".join(f">s\n{row}\n" for row in rows + rows[:12]))
    files = "--output", tmp_path / "o.csv", "--plot", tmp_path / "p.png"
    command = "select", tmp_path / "family.txt"
    status, out, notes = run(*command, "-n5", "--runs=10", "--json", *files)
    figures = json.loads(out)
    assert (status, figures["n_dropped"], figures["best"]) == (0, 12, [31, 32, 33, 34, 35])
    assert (figures["p_value"], figures["n_shuffles"]) == (0.04, 24)
    assert "dropped 12 of 512" in notes
    assert pd.read_csv(tmp_path / "o.csv").gap_share[0] == pytest.approx(np.mean([row[0] == "-" for row in rows]))
    shown = " ".join(run(*command, "--no-thin", "--runs=2", "--subsamples=1")[1].split())
    assert "512 sequences" in shown
    assert "each site's own frequencies" in shown


def test_command_sweeps_a_table(run, tmp_path):
    data = table(5)[:130]
    pd.DataFrame(data).add_prefix("$c_").to_csv(tmp_path / "t.csv")
    options = (
        "-n",
        2,
        "-n",
        3,
        "--partition",
        "both",
        "--runs",
        4,
        "--shuffles",
        2,
        "--plot",
        tmp_path / "p.png",
        "--json",
    )
    figures = json.loads(run("select", tmp_path / "t.csv", *options)[1])
    assert figures["selections"][0]["best"] == [f"$c_{i}" for i in jr.select_variables(data, 2).best]
    assert len(figures["overlap"]) == 2
    assert figures["selections"][1]["p_value"] == pytest.approx(jr.select_variables(data, 3, 4, n_shuffles=2).p_value)
