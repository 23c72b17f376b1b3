import json
import math
import re
import subprocess
import sys
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

import jaxrel as jr
from tests.oracles.spectra import reference

CASE = reference("partitions")["greedy_misses"]
LABELS = ["[red]a\x1b[2J"] + ["=b"] * 4 + ["c"] * 7 + ["d"] * 10


@pytest.fixture
def labels(tmp_path):
    path = tmp_path / "labels.txt"
    path.write_text("\n".join(LABELS))
    return path


@pytest.mark.parametrize(
    ("content", "options"),
    [
        ("\n".join(LABELS), []),
        ("id,kind\n" + "".join(f"{i},{label}\n" for i, label in enumerate(LABELS)), ["--column", "kind"]),
        ("A " + "b, " * 4 + "c\n" * 7 + "D. " * 10, ["--words"]),
        ("1\n4\n7\n10\n0\n", ["--counts"]),
        ("name\tx\tn\na\t0\t1\nb\t0\t4\nc\t0\t7\nd\t0\t10\n", ["--counts", "--column", "n"]),
    ],
)
def test_every_way_of_reading_gives_the_reference(run, tmp_path, content, options):
    (tmp_path / "sample").write_text(content)
    status, out, _ = run("analyze", tmp_path / "sample", "--json", *options)
    figures = json.loads(out)
    assert status == 0
    assert (figures["resolution"], figures["relevance"]) == pytest.approx((CASE["resolution"], CASE["relevance"]))
    assert figures["partition"]["n_blocks"] == 2
    assert figures["partition"]["log_evidence"] == pytest.approx(CASE["prior=1"]["exact"]["log_evidence"])
    assert figures["bootstrap"]["resolution"]["standard_error"] > 0


def test_the_report_shows_figures_and_labels_as_text(run, labels):
    _, out, err = run("analyze", labels)
    assert re.search(r"Resolution H\[s\] +1\.1732 +0\.\d+ +-0\.\d+", out)
    assert re.search(r"1 +2 +7-10 +3\.75e-01 +d, c", out)
    assert r"=b, [red]a\x1b[2J" in out
    assert "as data" in err
    assert "\x1b" not in out + err


def test_output_files(run, labels, tmp_path):
    assert run("analyze", labels, "--output", tmp_path / "out.csv", "--plot", tmp_path / "out.png")[0] == 0
    assert pd.read_csv(tmp_path / "out.csv").to_dict("list") == {
        "state": ["d", "c", "'=b", LABELS[0]],
        "count": [10, 7, 4, 1],
        "block": [1, 1, 0, 0],
        "probability": pytest.approx([0.375, 0.375, 0.125, 0.125]),
    }
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_a_header_is_always_announced(run, tmp_path):
    (tmp_path / "data.csv").write_text("species\nfrog\n")
    _, out, err = run("analyze", tmp_path / "data.csv", "--json", "--resamples", 1)
    assert "line 1, 'species', as the header" in err
    assert json.loads(out)["bootstrap"]["relevance"]["standard_error"] is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["--counts"], "line 1"),
        (["--column", "kind"], "no column 'kind'"),
        (["--words", "--counts"], "--words"),
        (["--prior", "-1"], "prior"),
        (["--resamples", "-1"], "resamples"),
        (["--encoding", "klingon"], "klingon"),
        (["--output", "{file}"], "overwrite"),
        (["--output", "{file}/no/such.csv"], "no such folder"),
        (["--plot", "{file}.doc"], ".png"),
    ],
)
def test_bad_input_is_one_line_and_a_failure(run, labels, options, cause):
    status, out, err = run("analyze", labels, *(option.format(file=labels) for option in options))
    assert (status, out, err.count("\n")) == (1, "", 1)
    assert cause in err
    assert labels.read_text() == "\n".join(LABELS)


def test_a_missing_file_is_named(run, tmp_path):
    assert run("analyze", tmp_path / "gone.txt")[::2] == (
        1,
        f"jaxrel: {tmp_path / 'gone.txt'}: No such file or directory\n",
    )


def test_a_real_book_in_its_own_process(data):
    book = data("text/darwin_1228.txt")
    command = [sys.executable, "-m", "jaxrel", "analyze", book, "--words", "--json", "--resamples", "50"]
    done = subprocess.run(command, capture_output=True, text=True, check=True)
    counts = list(Counter(re.findall("[a-z]+", book.read_text().lower())).values())
    assert json.loads(done.stdout)["resolution"] == pytest.approx(entropy(counts), abs=1e-12)
    assert not done.stderr


def test_analyze_reports_on_the_population(run, labels):
    figures = json.loads(run("analyze", labels, "--json", "--resamples", 0)[1])
    assert figures["unseen_mass"] == pytest.approx(1 / 22)
    assert figures["entropy"]["low"] < figures["entropy"]["estimate"] < figures["entropy"]["high"]
    assert f"{figures['entropy']['low']:.4f} to {figures['entropy']['high']:.4f}" in run("analyze", labels)[1]


def test_entropy_gives_the_reference_in_either_unit(run, tmp_path):
    case = reference("entropies")["ordinary"]
    (tmp_path / "counts.txt").write_text("\n".join(map(str, case["counts"])))
    command = "entropy", tmp_path / "counts.txt", "--counts", "--n-states", 100, "-m", "nsb", "-m", "zhang"
    figures = json.loads(run(*command, "--json", "--bits")[1])
    assert figures["estimate"] * math.log(2) == pytest.approx(case["chao_wang_jost"])
    assert figures["estimates"] == pytest.approx({name: case[name] / math.log(2) for name in ("nsb", "zhang")})
    assert re.search(r"2\.7528 nats.*nsb +2\.8061", run(*command)[1], re.DOTALL)


def test_entropy_without_repeats_is_open_above(run, tmp_path):
    (tmp_path / "ids.txt").write_text("1\n2\n3\n")
    status, out, err = run("entropy", tmp_path / "ids.txt", "-m", "plugin")
    assert (status, err.count("no upper limit")) == (0, 1)
    assert "or more" in out
    assert json.loads(run("entropy", tmp_path / "ids.txt", "--json")[1])["high"] is None


def test_convergence_prints_writes_and_draws(run, tmp_path):
    command = "convergence", "-p", "uniform:10", "-p", "zipf:2,50", "-s", "1e3", "-e", "plugin", "--samples", 4000
    status, out, _ = run(*command, "--output", tmp_path / "out.csv", "--plot", tmp_path / "out.svg")
    row = pd.read_csv(tmp_path / "out.csv").iloc[0]
    assert status == 0
    assert row["bias"] == pytest.approx(-9 / 2000, abs=4 * row["bias_se"])
    assert f"{row['bias']:+.4f}" in out
    assert json.loads(run(*command, "--json")[1])["rows"][0]["bias"] == pytest.approx(row["bias"])
    assert "zipf:2,50" in (tmp_path / "out.svg").read_text()


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-p", "gauss:1"], "unknown population"),
        (["-p", "zipf"], "zipf:EXPONENT[,N_STATES]"),
        (["-p", "geometric:2"], "between 0 and 1"),
        (["-s", "10.5"], "whole number"),
        (["-e", "best"], "unknown estimator"),
    ],
)
def test_convergence_names_bad_options(run, options, cause):
    status, _, err = run("convergence", *options)
    assert (status, err.count("\n")) == (1, 1)
    assert cause in err


def test_analyze_sets_relevance_between_noise_and_the_bound(run, tmp_path):
    best = jr.frontier(1000, 1)
    (tmp_path / "counts.txt").write_text("\n".join(map(str, np.repeat(*best.spectrum))))
    command = "analyze", tmp_path / "counts.txt", "--counts", "--resamples", 0
    figures = json.loads(run(*command, "--json")[1])
    assert figures["uniform_relevance"] < figures["relevance"] == pytest.approx(figures["greatest_relevance"], abs=1e-3)
    assert "100% of that" in " ".join(run(*command)[1].split())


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
    assert run("frontier", 10.5)[::2] == (1, "jaxrel: sample_size must be a whole number of at least 1, not 10.5\n")


def test_powerlaw_fits_values_or_counts_of_rows(run, tmp_path):
    values = [1] * 8 + [2, 2, 3, 7]
    (tmp_path / "values.txt").write_text("\n".join(map(str, [*values, 0])))
    (tmp_path / "rows.txt").write_text("".join(f"s{i}\n" * n for i, n in enumerate(values)))
    options = "--minimum", 1, "--resamples", 20
    figures = json.loads(run("powerlaw", tmp_path / "rows.txt", "--observations", "--json", *options)[1])
    assert figures["exponent"] == pytest.approx(2.305, abs=5e-4)
    out = run("powerlaw", tmp_path / "values.txt", *options, "--plot", tmp_path / "out.pdf")[1]
    assert re.search(rf"{figures['exponent']:.4f}.*Zeros left out +1.*{figures['p_value']:.3f}", out, re.DOTALL)
