import json
import re

import numpy as np
import pandas as pd
import pytest

import jaxrel as jr
from tests.cli.samples import LABELS
from tests.oracles.spectra import reference

CASE = reference("partitions")["greedy_misses"]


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
    status, out, _ = run("analyze", tmp_path / "sample", "--json", "--resamples", 2, *options)
    figures = json.loads(out)
    assert status == 0
    assert (figures["resolution"], figures["relevance"]) == pytest.approx((CASE["resolution"], CASE["relevance"]))
    assert figures["partition"]["n_blocks"] == 2
    assert figures["partition"]["log_evidence"] == pytest.approx(CASE["prior=1"]["exact"]["log_evidence"])
    assert figures["bootstrap"]["resolution"]["standard_error"] > 0


def test_the_report_shows_figures_and_labels_as_text(run, labels):
    _, out, err = run("analyze", labels, "--resamples", 100)
    assert re.search(r"Resolution H\[s\] \(Shannon\) +1\.1732 +0\.\d+ +-0\.\d+", out)
    assert re.search(r"but weakly.* 1 +2 +7-10 +3\.\d\de-01 +d, c ", out, re.S)
    assert r"=b, [red]a\x1b[2J" in out
    assert "as data" in err
    assert "\x1b" not in out + err


def test_equal_states_get_one_level_and_planted_levels_are_found(run, tmp_path):
    def first_lines(weights):
        counts = np.random.default_rng(0).multinomial(3000, np.divide(weights, sum(weights)))
        (tmp_path / "counts.txt").write_text("\n".join(map(str, counts)))
        return " ".join(run("analyze", tmp_path / "counts.txt", "--counts", "--resamples", 0)[1].split())

    equal = first_lines([1] * 100)
    assert re.match(r"3,000 observations of 100 states. They support one level .* 0 100 \d+-\d+ 1.00e-02", equal)
    assert int(re.search(r"partition Q\* (\d+)", equal)[1]) > 1
    assert "They support 2 levels of probability. " in first_lines([1] * 50 + [5] * 50)


def test_output_files(run, labels, tmp_path):
    outputs = "--output", tmp_path / "out.csv", "--plot", tmp_path / "out.png"
    assert run("analyze", labels, "--resamples", 0, *outputs)[0] == 0
    assert pd.read_csv(tmp_path / "out.csv").to_dict("list") == {
        "state": ["d", "c", "'=b", LABELS[0]],
        "count": [10, 7, 4, 1],
        "level": jr.supported_partition([10, 7, 4, 1]).labels.tolist(),
        "probability": pytest.approx(jr.estimate_probabilities([10, 7, 4, 1]).probabilities),
        "block": [1, 1, 0, 0],
        "block_probability": pytest.approx([0.375, 0.375, 0.125, 0.125]),
    }
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")


def test_a_header_is_always_announced(run, tmp_path):
    (tmp_path / "data.csv").write_text("species\nfrog\n")
    _, out, err = run("analyze", tmp_path / "data.csv", "--json", "--resamples", 1)
    assert "line 1, 'species', as the header" in err
    assert json.loads(out)["bootstrap"]["relevance"]["standard_error"] is None


def test_analyze_reports_on_the_population(run, labels):
    figures = json.loads(run("analyze", labels, "--json", "--resamples", 0)[1])
    assert figures["unseen_mass"] == pytest.approx(1 / 22)
    assert figures["entropy"]["low"] < figures["entropy"]["estimate"] < figures["entropy"]["high"]
    assert (
        f"{figures['entropy']['low']:.4f} to {figures['entropy']['high']:.4f}"
        in run("analyze", labels, "--resamples", 0)[1]
    )


def test_analyze_sets_relevance_between_noise_and_the_bound(run, tmp_path):
    best = jr.frontier(1000, 1)
    (tmp_path / "counts.txt").write_text("\n".join(map(str, np.repeat(*best.spectrum))))
    command = "analyze", tmp_path / "counts.txt", "--counts", "--resamples", 0
    figures = json.loads(run(*command, "--json")[1])
    assert figures["uniform_relevance"] < figures["relevance"] == pytest.approx(figures["greatest_relevance"], abs=1e-3)
    assert "100% of that" in " ".join(run(*command)[1].split())
