import json
import math

import numpy as np
import pandas as pd
import pytest
from scipy.stats import entropy

import jaxrel as jr
from bench.routes import ROUTES
from jaxrel import kernels
from jaxrel.analysis.grouping.exact import search_all
from jaxrel.runtime import device
from tests.oracles.grouping import enumerated, evidence, evidence_of_labels, sectors

pytestmark = pytest.mark.usefixtures("unoptimised")


def weak(seed):
    """Mixed alphabets, and dependence that leaves doubt."""
    return sectors([3, 2, 1, 1], 4, 400, 0.5, seed)[0] % [2, 2, 4, 2, 3, 2, 2]


@pytest.mark.parametrize("guarded", [True, False])
@pytest.mark.parametrize("seed", range(4))
def test_the_exact_search_equals_enumeration(seed, guarded):
    labels, log_evidence, together = enumerated(weak(seed))
    result = jr.group_variables(weak(seed), guarded=guarded)
    assert result.is_exact
    assert result.labels.tolist() == labels.tolist()
    assert result.log_evidence == pytest.approx(log_evidence, abs=1e-9)
    np.testing.assert_allclose(result.together, together, atol=1e-6 if guarded else 1e-11)


def test_sets_of_many_columns_are_cut_as_their_independent_halves_are():
    rng = np.random.default_rng(0)
    first, second = (np.r_[0, rng.normal(0, 2, 2**n - 1)] for n in (7, 6))
    scores = np.full((len(second), len(first)), -np.inf)
    scores[0] = first
    scores[:, 0] = second
    groups, together = search_all(scores.ravel())
    (low, low_chances), (high, high_chances) = search_all(first), search_all(second)
    assert set(groups) == {*low, *(frozenset(7 + column for column in group) for group in high)}
    np.testing.assert_allclose(together[:7, :7], low_chances, atol=1e-12)
    np.testing.assert_allclose(together[7:, 7:], high_chances, atol=1e-12)


def test_the_supreme_court(data):
    data("surveys/US_SupremeCourt_n9_N895.dat")
    result = jr.group_variables(jr.datasets.supreme_court())
    assert (result.n_groups, round(result.log_evidence, 4)) == (2, -3300.3955)


def test_the_kernel_is_right_for_more_patterns_than_a_float_can_hold(x64):
    rows = np.random.default_rng(0).integers(0, 21, (300, 300)).repeat(np.arange(300) % 3 + 1, axis=0)
    spectrum = kernels.Spectrum(np.array([1, 2, 3]), np.array([100, 100, 100]))
    assert kernels.group_evidence(spectrum, 300 * math.log(21)) == pytest.approx(evidence(rows, range(300)), rel=1e-13)


def test_a_hundred_columns_of_21_letters():
    rows, planted = sectors([2] * 10 + [1] * 80, 21, 500, 0.9)
    result = jr.group_variables(rows, n_chains=1, n_steps=4)
    assert not result.is_exact
    assert result.labels.tolist() == planted.tolist()
    assert result.log_evidence == pytest.approx(evidence_of_labels(rows, planted), rel=1e-12)
    assert "may well be dependent" in repr(result)


@pytest.mark.parametrize("method", ["exact", "anneal"])
def test_planted_sectors_are_recovered(method):
    rows, planted = sectors([4, 3, 3, 1, 1], 2, 500, 0.7)
    result = jr.group_variables(rows, method)
    assert result.labels.tolist() == planted.tolist()
    assert result.log_evidence == pytest.approx(evidence_of_labels(rows, planted), rel=1e-12)
    assert result.cohesion[:10].min() > 0.99


def test_independent_skewed_constant_and_unique_columns_stay_alone():
    skewed = np.random.default_rng(0).random((500, 9)) < [0.5, 0.5, 0.5, 0.5, 0.2, 0.1, 0.02, 0.01, 0]
    result = jr.group_variables(np.column_stack([skewed, np.arange(500)]))
    assert result.n_groups == 10
    assert result.together[8].tolist() == np.eye(10)[8].tolist()
    assert jr.group_variables(np.zeros((500, 3), int)).log_evidence == pytest.approx(0, abs=1e-9)


def test_the_guard_refuses_a_group_that_only_predicts_uniform_rows():
    rows = np.random.default_rng(0).integers(0, 21, (500, 5))
    plain = jr.group_variables(rows, guarded=False)
    assert plain.n_groups == 1
    assert plain.log_evidence == pytest.approx(evidence(rows, range(5)), rel=1e-12)
    assert plain.log_evidence < -500 * sum(entropy(np.bincount(column)) for column in rows.T)
    np.testing.assert_allclose(jr.group_variables(rows).together, np.eye(5), atol=1e-9)


def test_the_guard_refuses_the_large_groups_that_chance_gives_in_few_rows():
    tables = np.random.default_rng(0).integers(0, 2, (5, 50, 12))
    assert max(np.bincount(jr.group_variables(rows).labels).max() for rows in tables) <= 4
    assert min(np.bincount(jr.group_variables(rows, guarded=False).labels).max() for rows in tables) > 4


def test_the_guard_refuses_the_pairs_that_chance_gives_among_many_columns():
    rows = np.random.default_rng(0).integers(0, 2, (500, 30))
    assert jr.group_variables(rows, guarded=False, n_chains=1, n_steps=4).n_groups < 30
    assert jr.group_variables(rows, n_chains=1, n_steps=4).n_groups == 30


@pytest.mark.parametrize(("n_rows", "n_columns", "n_letters"), [(50, 12, 2), (60, 10, 5), (60, 6, 3), (30, 4, 2)])
def test_independent_columns_of_few_rows_seldom_have_a_firm_group(n_rows, n_columns, n_letters):
    results = list(map(jr.group_variables, np.random.default_rng(0).integers(0, n_letters, (20, n_rows, n_columns))))
    assert sum(bool(result.firm_groups) for result in results) <= 2
    assert n_columns <= 8 or sum(result.n_groups < n_columns for result in results) <= 2


def test_independent_columns_do_not_hang_on_to_a_sector():
    tables = [sectors([3] + [1] * 9, 2, 200, 0.6, seed)[0] for seed in range(20)]
    assert any(len(jr.group_variables(rows, guarded=False).groups[0]) > 3 for rows in tables)
    for rows in tables:
        result = jr.group_variables(rows)
        assert result.groups[0] == [0, 1, 2]
        assert result.log_evidence == pytest.approx(evidence_of_labels(rows, result.labels), rel=1e-12)


def test_a_weak_group_of_a_small_table_does_not_read_as_a_discovery(run, tmp_path):
    frame = pd.DataFrame(np.random.default_rng(0).integers(0, 3, (60, 6)), columns=list("abcdef"))
    result = jr.group_variables(frame)
    assert result.n_groups < 6
    assert result.is_weak.tolist() == (result.to_frame().group_size > 1).tolist()
    assert repr(result).startswith("VariableGroups(joined=[], weakly_joined=[")
    assert not result.plot().patches
    frame.to_csv(tmp_path / "noise.csv", index=False)
    out = run("group", tmp_path / "noise.csv")[1]
    assert "No group of columns stands out from chance." in out
    assert "Gain" not in out


@pytest.mark.parametrize("rows", [[[0], [1], [1]], [[0, 1, 2]], [[0, 1], [0, 2]]])
def test_one_column_or_one_row_has_nothing_to_group(rows):
    result = jr.group_variables(rows)
    assert result.labels.tolist() == list(range(len(rows[0])))
    assert result.notes == ("fewer than two columns vary, so there is nothing to group",)


def test_a_dropped_row_takes_its_letter_with_it_and_the_result_is_kept(tmp_path):
    frame = pd.DataFrame(weak(0), columns=list("$bcdefg"), dtype=float)
    frame.loc[400] = [-1, np.nan, 0, 0, 0, 0, 0]
    with pytest.raises(ValueError, match="missing value in column 'b'"):
        jr.group_variables(frame)
    result = jr.group_variables(frame, missing="drop")
    assert result.log_evidence == pytest.approx(enumerated(weak(0))[1])
    jr.save(result, tmp_path / "groups.npz")
    assert jr.load(tmp_path / "groups.npz").groups == result.groups
    assert len(jr.plot.variable_groups(result).patches) == len(result.firm_groups) > 0


def test_too_many_columns_are_refused():
    with pytest.raises(ValueError, match="limit is 1,024"):
        jr.group_variables(np.eye(2, 1025, dtype=int) + np.arange(2)[:, None] * 2)
    with pytest.raises(ValueError, match="up to 24 columns"):
        jr.group_variables(np.eye(25, dtype=int), "exact")


def test_an_accelerators_route_changes_no_result():
    expected = ROUTES["grouping"]()
    with device.emulating(device.Accelerator("gpu", 2**31)):
        np.testing.assert_allclose(ROUTES["grouping"](), expected, atol=1e-10)


def test_the_command_reads_rows_of_digits_and_alignments(run, tmp_path):
    rows = sectors([4, 3], 2, 500, 0.7)[0]
    (tmp_path / "votes.dat").write_text("".join("".join(map(str, row)) + "\n" for row in rows))
    figures = json.loads(run("group", tmp_path / "votes.dat", "--json", "--output", tmp_path / "o.csv")[1])
    assert (figures["groups"], figures["sample_size"]) == ([[1, 2, 3, 4], [5, 6, 7]], 500)
    assert pd.read_csv(tmp_path / "o.csv").group.tolist() == figures["labels"]
    (tmp_path / "a.fasta").write_text("".join(">s\n" + "".join("AC"[x] for x in row) + "\n" for row in rows))
    out = run("group", tmp_path / "a.fasta", "--no-thin", "--method=anneal", "--report", tmp_path / "r.html")[1]
    assert "not certain" in out
    assert "5, 6, 7" in (tmp_path / "r.html").read_text("utf-8")


def test_the_command_says_that_words_for_missing_values_are_counted(run, tmp_path):
    (tmp_path / "r.csv").write_text("a,b\n" + "0,1\n1,1\n0,0\n1,0\nNA,NA\n" * 20)
    assert "count as values (40 of the cells)" in " ".join(run("group", tmp_path / "r.csv")[1].split())
