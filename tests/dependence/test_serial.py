import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import jaxrel as jr
from jaxrel.analysis.dependence import lags
from jaxrel.io.table import reader

P = jr.populations.zipf(1, 50)


def chain(seed, stay=0.9, n=3000, p=P):
    rng = np.random.default_rng(seed)
    return rng.choice(len(p), n, p=p)[np.cumsum(rng.random(n) > stay) % n]


def observations(tally):
    return tally.states[tally.series.codes].tolist()


def test_the_profile_is_a_count_of_pairs_around_the_ring():
    x = chain(0, n=300)
    result, count = jr.serial_dependence(x), np.bincount(x)[x]
    weight = np.where(count > 1, 1 / np.maximum(count - 1, 1), 0)
    surprise = stats.zscore(-np.log(count))
    for window in (0, 3, 8):
        shifts = range(result.lag[window], result.lag[window + 1])
        repeats = np.mean([np.sum(weight * (x == np.roll(x, -lag))) for lag in shifts])
        correlation = np.mean([surprise * np.roll(surprise, -lag) for lag in shifts])
        assert result.excess_repeats[window] == pytest.approx(repeats - np.sum(count > 1) / 299)
        assert result.surprise_correlation[window] == pytest.approx(correlation + 1 / 299)


def test_intervals_cover_on_slow_chains_and_lose_the_bias():
    tallies = [jr.count(chain(seed), "auto") for seed in range(60)]
    results, truth = [jr.entropy_interval(tally) for tally in tallies], stats.entropy(P)
    plain_bias = np.mean([jr.entropy_interval(tally.counts).estimate for tally in tallies]) - truth
    assert np.mean([x.low < truth < x.high for x in results]) >= 0.9
    assert abs(np.mean([x.estimate for x in results]) - truth) < -plain_bias / 2
    assert np.median([x.high - x.low for x in results]) < 10 * np.std([x.estimate for x in results])
    assert jr.entropy(tallies[0]) == results[0].estimate


def test_a_faint_correlation_that_lasts_widens_the_interval():
    laws = np.stack([jr.populations.zipf(exponent, 50) for exponent in (1, 1.25)])
    truth, n_covered = stats.entropy(laws.mean(axis=0)), 0
    for seed in range(40):
        regime, draws = chain(seed, 0.997, 12_000, [0.5, 0.5]), [chain(100 + seed, 0, 12_000, p) for p in laws]
        interval = jr.entropy_interval(jr.count(np.choose(regime, draws), "auto"))
        n_covered += interval.low < truth < interval.high
    assert n_covered >= 36


def test_a_period_does_not_hide_slow_mixing():
    walk = np.cumsum(np.random.default_rng(0).choice([-1, 1], 3000)) % 40
    assert jr.count(walk, "auto").series.spacing > 40**2 / (2 * np.pi**2)  # the walk's relaxation time


def test_independent_rows_keep_the_plain_results():
    tallies = [jr.count(chain(seed, stay=0), "auto") for seed in range(100)]
    assert sum(tally.block_length > 1 for tally in tallies) <= 3
    assert jr.entropy_interval(tallies[0]).high == jr.entropy_interval(tallies[0].counts).high


def test_a_long_series_is_scanned_near_and_far(monkeypatch):
    monkeypatch.setattr(lags, "_MOST_ROWS", 3000)
    assert 2 <= jr.count(chain(0, 0.5, 10**5), "auto").block_length <= 12
    assert 2000 < jr.count(chain(0, 0.999, 3 * 10**5), "auto").block_length < 20_000


def test_the_bootstrap_resamples_blocks():
    single = chain(0, stay=0, n=300)
    result = jr.bootstrap(jr.count(np.repeat(single, 10), 10), "resolution")
    assert result.estimate == pytest.approx(stats.entropy(np.bincount(single)))
    assert result.standard_error == pytest.approx(np.log(np.bincount(single)[single]).std() / np.sqrt(300), rel=0.25)


def test_the_bootstrap_resamples_whole_trials_wherever_their_rows_stand():
    tally = jr.count(list("acbdac"), trials=[1, 2, 1, 2, 1, 2])
    values, times = np.unique(jr.bootstrap(tally, "resolution").samples.round(9), return_counts=True)
    assert values == pytest.approx([stats.entropy([2, 1]), stats.entropy([2, 1, 2, 1])])
    assert stats.chisquare(times).pvalue > 1e-4


def test_unseen_mass_leaves_out_a_block_or_a_trial():
    x = chain(0, n=300, p=jr.populations.uniform(60))
    same, row = x[:, None] == x, np.arange(300)
    far, elsewhere = abs(row[:, None] - row) >= 20, row[:, None] // 100 != row // 100
    assert jr.unseen_mass(jr.count(x, 20)) == pytest.approx(1 - (same & far).any(1).mean())
    assert jr.unseen_mass(jr.count(x, trials=3)) == pytest.approx(1 - (same & elsewhere).any(1).mean())


@pytest.mark.parametrize(
    ("samples", "missing", "expected"),
    [
        (np.array([3.0, np.nan, -1, 3]), "drop", [3, -1, 3]),
        (np.array([[2, 0], [0, 1], [2, 0]]), "raise", [[2, 0], [0, 1], [2, 0]]),
        (np.array([["b", "a"], ["a", "b"], ["b", "a"]]), "raise", [["b", "a"], ["a", "b"], ["b", "a"]]),
        (np.array([[np.nan, 1], [2, 0], [0, 1]]), "drop", [[2, 0], [0, 1]]),
        (iter(["b", None, "a", float("nan"), "b"]), "state", ["b", None, "a", None, "b"]),
        ([None, "b", 1, "b"], "drop", ["b", 1, "b"]),
        (pd.DataFrame({"x": ["u", "v", "u"], "y": [1, 2, 1]}), "raise", [["u", 1], ["v", 2], ["u", 1]]),
    ],
)
def test_a_tally_remembers_its_observations(samples, missing, expected):
    assert observations(jr.count(samples, 2, missing=missing)) == expected


def test_tallies_add_with_their_order():
    total = sum([jr.count(list("abab"), trials=2), jr.count(list("cca"), trials=1)])
    assert (observations(total), total.series.trial_starts.tolist()) == (list("ababcca"), [0, 2, 4])
    with pytest.raises(ValueError, match="order is lost"):
        total + jr.count(list("ab"))


def test_sorting_is_told_from_a_time_series():
    x, rng = chain(0, stay=0), np.random.default_rng(0)
    by_site = np.stack([np.sort(x % 4), chain(1, stay=0) % 5], axis=1)
    grouped = rng.permutation(50)[np.sort(x)]
    for rows in (np.sort(x), grouped, np.sort(x.reshape(5, -1)).ravel(), np.sort(x.astype(str))[::-1], by_site):
        assert jr.serial_dependence(rows).order == "sorted"
    cycle = np.cumsum(rng.random(3000) < 0.02) % 12
    for rows in (chain(0), chain(0, 0.99) % 2, cycle, np.stack([np.sort(x % 4), chain(1)], axis=1)):
        assert jr.serial_dependence(rows).order == "dependent"
    assert jr.count(np.sort(x), "auto").block_length == 1 < jr.count(grouped, "auto").block_length


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"block_length": 7}, "block_length is 7, longer than the 6 observations"),
        ({"block_length": 4}, "two blocks"),
        ({"block_length": 0}, "whole number"),
        ({"block_length": "long"}, "'auto'"),
        ({"trials": [1, 2]}, "trials has 2 labels"),
        ({"trials": 4}, "4 equal trials"),
        ({"trials": 1}, "one trial"),
        ({"trials": [1, 1, None, 2, 2, 2]}, "observation 2 is missing"),
    ],
)
def test_bad_structure_names_its_cause(options, cause):
    with pytest.raises(ValueError, match=cause):
        jr.entropy_interval(jr.count(list("aabbab"), **options))


def test_shifts_keep_dependence_in_the_null():
    x, y = chain(0, n=200) % 3, chain(1, n=200) % 3
    result = jr.mutual_information(x, y, "plugin", 4000)
    margins = stats.entropy(np.bincount(x)) + stats.entropy(np.bincount(y))
    every_shift = [margins - stats.entropy(np.bincount(3 * x + np.roll(y, i))) for i in range(200)]
    assert result.null_kind == "shift"
    assert np.unique(result.null.round(9)) == pytest.approx(np.unique(np.round(every_shift, 9)))
    assert result.p_value == pytest.approx(np.mean(np.array(every_shift) >= every_shift[0]), abs=0.03)


def test_conditions_in_blocks_are_told_from_sorted_rows():
    blocks, repeated = np.repeat(np.arange(4), 300), np.tile(np.repeat(np.arange(4), 100), 3)
    for x in (blocks, repeated):
        results = [jr.mutual_information(x, chain(seed, 0.95, 1200) % 3, "plugin", 99, seed) for seed in range(20)]
        assert sum(result.p_value <= 0.05 for result in results) <= 3
    assert jr.mutual_information(chain(0, 0.95, 1200), blocks, "plugin", 99).null_kind == "shift"
    response = (chain(0, 0, 1200) + blocks) % 7
    for y in (response, response[np.lexsort((response, blocks))]):
        result = jr.mutual_information(blocks, y, "plugin", 99)
        assert (result.null_kind, result.p_value) == ("shuffle", 0.01)


def test_the_reader_keeps_order_as_its_codes_widen(tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "BLOCK_CELLS", 100)
    cells = [f"w{i // 2 % 300}" for i in range(1000)]
    written = [cell + " " * (i % 7 == 0) for i, cell in enumerate(cells)]
    (tmp_path / "rows.csv").write_text("run,word\n1,\n" + "".join(f"{i // 400},{x}\n" for i, x in enumerate(written)))
    tally = jr.io.read_observations(tmp_path / "rows.csv", block_length=1, trials="run", missing="drop")
    assert (observations(tally), tally.series.trial_starts.tolist()) == (cells, [0, 400, 800])
    assert (tally.series.codes.itemsize, tally.to_dict()) == (2, jr.count(cells).to_dict())


def test_the_commands_allow_for_dependence_and_say_so(run, tmp_path):
    def figures(rows, *options):
        (tmp_path / "rows.txt").write_text("\n".join("abcdefghij"[x % 10] + "x" * (x // 10) for x in rows))
        return json.loads(run("entropy", tmp_path / "rows.txt", "--no-header", "--json", *options)[1])

    x = chain(0)
    plain, allowed = jr.entropy_interval(np.bincount(x)), jr.entropy_interval(jr.count(x, "auto"))
    assert figures(np.sort(x))["dependence"]["order"] == "sorted"
    for rows, options in ((np.sort(x), []), (x, ["--block-length", 1]), (x, ["--words"])):
        assert figures(rows, *options)["low"] == pytest.approx(plain.low)
    for options in ([], ["--words", "--block-length", "auto"]):
        assert figures(x, *options)["low"] == pytest.approx(allowed.low)
    out = run("analyze", tmp_path / "rows.txt", "--resamples", 0)[1]
    assert "serially dependent" in out
    assert f"{stats.entropy(np.bincount(x)):.4f}" in out
