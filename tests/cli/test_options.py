"""--base, --progress and --checkpoint, on every command that has them."""

import inspect
import json
import math
import re
from pathlib import Path

import pandas as pd
import pytest
from scipy.stats import entropy

import jaxrel as jr
from jaxrel.report.page import Page

BITS = entropy([1, 4, 7, 10], base=2)
FUNCTIONS = {
    "analyze": ("analyze", True),
    "entropy -m plugin": ("entropy", False),
    "group": ("group_variables", False),
    "cluster": ("relevance_curve", False),
    "network": ("coupling_significance", False),
    "network --no-test": ("fit_kinetic_ising", False),
    "contacts": ("direct_couplings", False),
    "contacts --max-identity 0.9": ("filter_alignment", False),
    "network --equilibrium": ("fit_ising", False),
    "network --hidden 1 --choose": ("choose_hidden_units", False),
    "frontier": ("frontier", False),
    "rarefy": ("rarefy", True),
    "compare": ("compare", True),
    "powerlaw": ("fit_power_law", True),
    "select": ("selection_sweep", True),
    "multiscale": ("multiscale_relevance", True),
    "convergence": ("convergence", True),
    "frontier --search ascent": ("maximize_relevance", True),
}
"""The function that does each command's long work, and whether it can keep a checkpoint."""


@pytest.mark.quick
@pytest.mark.parametrize("command", FUNCTIONS)
def test_progress_and_checkpoint_reach_the_library(run_small, monkeypatch, command):
    name, resumes = FUNCTIONS[command]
    signature = inspect.signature(getattr(jr, name))
    calls = []

    def spy(*arguments, **options):
        calls.append(signature.bind(*arguments, **options).arguments)
        raise ValueError("far enough")

    monkeypatch.setattr(jr, name, spy)
    for options in [], ["--progress"], ["--no-progress", *["--checkpoint", "kept.npz"] * resumes]:
        run_small(*command.split(), *options)
    assert [call["progress"] for call in calls] == [None, True, False]
    assert calls[-1].get("checkpoint") == (Path("kept.npz") if resumes else None)


def test_a_checkpoint_is_kept_extended_and_guarded(run_small):
    fresh = run_small("rarefy", "--size", 9, "--json")[1]
    assert run_small("rarefy", "--size", 9, "--checkpoint", "kept.npz", "--resamples", 70)[0] == 0
    assert run_small("rarefy", "--size", 9, "--checkpoint", "kept.npz", "--json")[1] == fresh
    assert "other inputs or settings" in run_small("rarefy", "--size", 8, "--checkpoint", "kept.npz")[2]


@pytest.mark.parametrize(
    ("command", "value_of", "expected"),
    [
        ("analyze", lambda x: x["resolution"], BITS),
        ("entropy -m plugin", lambda x: x["estimates"]["plugin"], BITS),
        ("rarefy", lambda x: x["samples"][0]["resolution"], BITS),
        ("compare", lambda x: x["samples"][0]["value"], BITS),
        ("select", lambda x: x["resolution"], entropy([4, 2], base=2)),
        ("cluster", lambda x: x["curve"]["resolution"][0], entropy([4, 2], base=2)),
        ("convergence", lambda x: x["rows"][0]["truth"], math.log2(10)),
        ("frontier --mu 99", lambda x: x["points"][1]["resolution"], math.log2(22)),
    ],
    ids=lambda x: x if isinstance(x, str) else "",
)
def test_every_output_is_in_the_base_and_says_so(run_small, folder, monkeypatch, command, value_of, expected):
    nats = json.loads(run_small(*command.split(), "--json")[1])
    bits = json.loads(run_small(*command.split(), "--json", "--base", 2)[1])
    assert (nats["unit"], value_of(nats)) == ("nats", pytest.approx(expected * math.log(2)))
    assert (bits["unit"], value_of(bits)) == ("bits", pytest.approx(expected))
    text = run_small(*command.split(), "--base", 2, "--plot", "out.svg")[1]
    for shown in text.replace("Log evidence of Q* (nats)", ""), (folder / "out.svg").read_text():
        assert ("bits" in shown, "nats" in shown) == (True, False)


@pytest.mark.parametrize("command", ["rarefy", "compare", "convergence", "frontier"])
@pytest.mark.parametrize(("options", "unit"), [([], set()), (["--base", "sample"], {"over log M"})])
def test_a_csv_of_entropies_names_a_unit_that_was_chosen(run_small, command, options, unit):
    run_small(command, "--output", "out.csv", *options)
    assert set(pd.read_csv("out.csv").get("entropy_unit", [])) == unit


@pytest.mark.parametrize(
    ("command", "value_of"),
    [("analyze --resamples 0", lambda x: x["resolution"]), ("entropy -m plugin", lambda x: x["estimates"]["plugin"])],
)
def test_a_table_of_samples_is_in_the_base_and_says_so(run, folder, command, value_of):
    (folder / "one.csv").write_text("site,a,b,c,d\nblank,0,0,0,0\nw,1,4,7,10\n")
    arguments = *command.split(), "one.csv", "--counts", "--base", 10
    figures = json.loads(run(*arguments, "--json")[1])
    assert (figures["unit"], value_of(figures["samples"][0])) == ("base 10", pytest.approx(BITS * math.log10(2)))
    assert set(re.findall("nats|units of log 10", " ".join(run(*arguments)[1].split()))) == {"units of log 10"}


def test_only_an_entropy_has_a_unit(run_small, folder):
    out = run_small("compare", "-s", "hill_1", "--base", 2, "--output", "out.csv", "--plot", "out.svg")[1]
    assert "bits" not in out + (folder / "out.csv").read_text() + (folder / "out.svg").read_text()
    assert json.loads(run_small("compare", "-s", "hill_1", "--base", 2, "--json")[1])["unit"] is None
    run_small("compare", "--plot", "out.svg")
    assert "resolution (nats) at size 22" in (folder / "out.svg").read_text()


@pytest.mark.parametrize("base", [2, "sample"])
def test_a_choice_is_called_arbitrary_in_any_unit_only_if_no_row_repeats(run_small, run, folder, base):
    (folder / "ids.csv").write_text("x,y\n" + "".join(f"{i},{i}\n" for i in range(6)))
    assert "arbitrary" in run("select", "ids.csv", "-n", 1, "--runs", 2, "--base", base)[1]
    assert "arbitrary" not in run_small("select", "--base", 1.1)[1]


@pytest.mark.quick
def test_units_read_well_in_a_sentence():
    units = [Page("", base).unit for base in (None, 2.0, 10.0, "sample")]
    assert units == ["nats", "bits", "units of log 10", "units of log M"]
