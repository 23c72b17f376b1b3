import itertools
import json
from collections.abc import Iterator

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxrel as jr
from jaxrel.analysis.counting.recorder import Recorder
from jaxrel.io.formats import delimited
from tests.dependence.cases import chain, observations


@pytest.mark.quick
@pytest.mark.parametrize(
    ("samples", "missing", "expected"),
    [
        (np.array([3.0, np.nan, -1, 3]), "drop", [3, -1, 3]),
        (np.array([[2, 0], [0, 1], [2, 0]]), "raise", [[2, 0], [0, 1], [2, 0]]),
        (np.array([["b", "a"], ["a", "b"], ["b", "a"]]), "raise", [["b", "a"], ["a", "b"], ["b", "a"]]),
        (np.array([[np.nan, 1], [2, 0], [0, 1]]), "drop", [[2, 0], [0, 1]]),
        (iter(["b", None, "a", float("nan"), "b"]), "state", ["b", None, "a", None, "b"]),
        (np.array([127, -128, 128, 127]), "raise", [127, -128, 128, 127]),
        (np.array([2**64 - 1, 5, 5], np.uint64), "raise", [2**64 - 1, 5, 5]),
        (np.array([True, False, True]), "raise", [True, False, True]),
        (np.array(["yew", "oak", "yew"]), "raise", ["yew", "oak", "yew"]),
        ([None, "b", 1, "b"], "drop", ["b", 1, "b"]),
        (pd.DataFrame({"x": ["u", "v", "u"], "y": [1, 2, 1]}), "raise", [["u", 1], ["v", 2], ["u", 1]]),
    ],
)
def test_a_tally_remembers_its_observations(samples, missing, expected):
    declared, by_default = itertools.tee(samples) if isinstance(samples, Iterator) else (samples, samples)
    assert observations(jr.count(declared, 2, missing=missing)) == expected
    assert observations(jr.count(by_default, missing=missing)) == expected


def test_tallies_add_with_their_order():
    total = sum([jr.count(list("abab"), trials=2), jr.count(list("cca"), trials=1)])
    assert (observations(total), total.series.trial_starts.tolist()) == (list("ababcca"), [0, 2, 4])
    with pytest.raises(ValueError, match="order is lost"):
        total + jr.count(list("ab"))


@pytest.mark.quick
def test_sorting_is_told_from_a_time_series():
    x = chain(0, stay=0)
    rng = np.random.default_rng(0)
    by_site = np.stack([np.sort(x % 4), chain(1, stay=0) % 5], axis=1)
    grouped = rng.permutation(50)[np.sort(x)]
    for rows in (np.sort(x), grouped, np.sort(x.reshape(5, -1)).ravel(), np.sort(x.astype(str))[::-1], by_site):
        assert jr.serial_dependence(rows).order == "sorted"
    cycle = np.cumsum(rng.random(3000) < 0.02) % 12
    for rows in (chain(0), chain(0, 0.99) % 2, cycle, np.stack([np.sort(x % 4), chain(1)], axis=1)):
        assert jr.serial_dependence(rows).order == "dependent"
    assert jr.count(np.sort(x), "auto").block_length == 1 < jr.count(grouped, "auto").block_length


@pytest.mark.parametrize(
    ("states", "counts", "is_sorted"),
    [
        ("abc", [90] * 3, False),
        ("abcd", [90] * 4, True),
        ("caebd", [99, 90, 80, 70, 60], False),
        ("caebfd", [99, 90, 80, 70, 60, 50], True),
        ("caebfd", [90] * 6, False),
    ],
)
def test_a_grouped_series_is_sorted_from_four_states_by_name_or_six_by_count(states, counts, is_sorted):
    assert jr.count(np.repeat(list(states), counts), "auto").series.is_sorted == is_sorted


def test_a_series_of_one_state_may_be_stuck():
    assert [jr.count([0] * n, "auto").block_length for n in (5, 6, 30)] == [1, 2, 10]


def test_the_reader_keeps_order_as_its_codes_widen(tmp_path, monkeypatch):
    for name, size in ("PIECE", 400), ("_PER_COLUMN", 1), ("HEAD_LINES", 20):
        monkeypatch.setattr(delimited, name, size)
    highest = []
    take = Recorder.take
    monkeypatch.setattr(Recorder, "take", lambda self, piece: (highest.append(piece.max()), take(self, piece)))
    cells = [f"w{i // 2 % 300}" for i in range(1000)]
    written = [cell + " " * (i % 7 == 0) for i, cell in enumerate(cells)]
    (tmp_path / "rows.csv").write_text("run,word\n1,\n" + "".join(f"{i // 400},{x}\n" for i, x in enumerate(written)))
    tally = jr.io.read_observations(tmp_path / "rows.csv", block_length=1, trials="run", missing="drop")
    assert (observations(tally), tally.series.trial_starts.tolist()) == (cells, [0, 400, 800])
    assert (tally.series.codes.itemsize, tally.to_dict()) == (2, jr.count(cells).to_dict())
    assert highest[1] < 256 <= max(highest)  # the first states were kept in bytes, which then had to widen


def test_the_commands_allow_for_dependence_and_say_so(run, tmp_path):
    def figures(rows, *options):
        (tmp_path / "rows.txt").write_text("\n".join("abcdefghij"[x % 10] + "x" * (x // 10) for x in rows))
        return json.loads(run("entropy", tmp_path / "rows.txt", "--no-header", "--json", *options)[1])

    x = chain(0)
    plain = jr.entropy_interval(np.bincount(x))
    allowed = jr.entropy_interval(jr.count(x, "auto"))
    assert figures(np.sort(x))["dependence"]["order"] == "sorted"
    for rows, options in ((np.sort(x), []), (x, ["--block-length", 1]), (x, ["--words", "--block-length", 1])):
        assert figures(rows, *options)["low"] == pytest.approx(plain.low)
    for options in ([], ["--words"]):
        assert figures(x, *options)["low"] == pytest.approx(allowed.low)
    out = run("analyze", tmp_path / "rows.txt", "--resamples", 0)[1]
    assert "serially dependent" in out
    assert f"{stats.entropy(np.bincount(x)):.4f}" in out
