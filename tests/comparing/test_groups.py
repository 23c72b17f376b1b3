import json
import re

import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats

import jaxrel as jr

P = jr.populations.zipf(1, 20)
NAMES = [f"s{i}" for i in range(9)]
GROUPS = ["=wet"] * 4 + ["dry"] * 5
EQUAL = pd.DataFrame(np.random.default_rng(0).multinomial(200, P, 9), NAMES)
VALUES = stats.entropy(EQUAL, axis=1)


def welch(first, second, axis=-1):
    return stats.ttest_ind(second, first, axis=axis, equal_var=False)


@pytest.mark.quick
def test_the_p_value_is_the_larger_of_scipys_permutation_test_and_welchs():
    result = jr.compare(EQUAL[:8], GROUPS[:8], "resolution", level=0.9)
    parts = VALUES[:4], VALUES[4:8]
    exact = stats.permutation_test(parts, lambda *x, axis: abs(welch(*x, axis).statistic), alternative="greater")
    assert (result.groups, result.exact, result.n_permutations, result.size) == (("=wet", "dry"), True, 70, 200)
    assert result.p_value == pytest.approx(max(exact.pvalue, welch(*parts).pvalue))
    assert result.means == pytest.approx(np.mean(parts, axis=1))
    critical = max(np.sort(exact.null_distribution)[-8], stats.t.ppf(0.95, welch(*parts).df))
    margin = critical * abs(result.difference / welch(*parts).statistic)
    assert (result.low, result.high) == pytest.approx((result.difference - margin, result.difference + margin))


def test_the_plot_shows_each_sample_over_its_group():
    ax = jr.plot.comparison(jr.compare(EQUAL, GROUPS, "resolution"), Figure().subplots())
    assert [line.get_ydata() for line in ax.lines] == [pytest.approx(VALUES[:4]), pytest.approx(VALUES[4:])]
    assert [label.get_text() for label in ax.get_xticklabels()] == ["=wet", "dry"]


def test_equal_values_show_no_difference():
    result = jr.compare(np.tile(EQUAL.iloc[0], (9, 1)), GROUPS, "resolution")
    assert result.p_value == 1
    assert (result.low, result.high) == pytest.approx((0, 0), abs=1e-12)


def test_samples_that_cannot_take_part_are_named():
    counts = EQUAL.reindex([*NAMES, "blank", "failed", "stray"], fill_value=0)
    counts.loc[["failed", "stray"], 0] = 7, 300
    groups = pd.Series(["dry", "dry", *GROUPS[::-1]], ["blank", "failed", *NAMES[::-1]])
    with pytest.raises(ValueError, match="sample 'stray' has no group"):
        jr.compare(counts, groups, "resolution")
    with pytest.warns(RuntimeWarning, match="'failed'"):
        result = jr.compare(counts, groups, "resolution", missing="drop")
    assert result.left_out == {"blank": "it is empty", "failed": "its size is 7, below 200", "stray": "it has no group"}
    assert result.difference == pytest.approx(VALUES[4:].mean() - VALUES[:4].mean())
    assert "'failed'" in repr(result)


@pytest.mark.parametrize("nothing", [[], {}, jr.count([])])
def test_a_sample_with_no_states_is_left_out(nothing):
    result = jr.compare([*EQUAL.to_numpy(), nothing], [*GROUPS, "dry"], "resolution")
    assert result.left_out == {9: "it is empty"}
    assert result.difference == pytest.approx(VALUES[4:].mean() - VALUES[:4].mean())


@pytest.mark.parametrize("pair", [[("a", 1), ("a", 2)], np.array(["2020-01", "2021-01"], "M8[ns]")])
def test_tuples_and_dates_are_labels(pair):
    groups = [pair[0]] * 4 + [pair[1]] * 5 if isinstance(pair, list) else pair.repeat([4, 5])
    result = jr.compare(EQUAL, groups, "resolution")
    assert list(map(str, result.groups)) == list(map(str, pair))
    assert result.difference == pytest.approx(VALUES[4:].mean() - VALUES[:4].mean())


def test_a_categorical_sets_the_direction():
    result = jr.compare(EQUAL, pd.Categorical(GROUPS, ["dry", "=wet"]), "resolution")
    assert result.difference == pytest.approx(VALUES[:4].mean() - VALUES[4:].mean())


@pytest.mark.parametrize(
    ("groups", "options", "cause"),
    [
        (GROUPS[1:], {}, "8 labels, but there are 9 samples"),
        (["a"] * 9, {}, "groups, not 1"),
        (["a"] * 8 + ["b"], {}, "group 'b' has one sample"),
        (GROUPS, {"size": 201}, "its size is 200, below 201"),
        (GROUPS, {"n_permutations": 0}, "n_permutations"),
    ],
)
def test_bad_requests_name_their_cause(groups, options, cause):
    with pytest.raises(ValueError, match=cause):
        jr.compare(EQUAL, groups, "resolution", **options)


@pytest.fixture
def qiime(tmp_path):
    table = EQUAL.T.assign(blank=0).astype(float).assign(taxonomy="k__Bacteria; p__X").rename_axis("#OTU ID")
    (tmp_path / "otus.tsv").write_text("# Constructed from biom file\n" + table.to_csv(sep="\t"))
    rows = "".join(f"{name}\t{i}\t{group}\n" for i, (name, group) in enumerate(zip(NAMES, GROUPS, strict=True)))
    (tmp_path / "map.tsv").write_text("#SampleID\tday\thabitat\n#q2:types\tnumeric\tcategorical\n" + rows)
    return tmp_path / "otus.tsv"


def test_the_command_takes_groups_from_metadata_or_a_column(run, qiime, tmp_path):
    expected = jr.compare(EQUAL, GROUPS, "resolution")
    command = "compare", qiime, "--metadata", tmp_path / "map.tsv", "--group", "habitat"
    status, out, _ = run(*command, "--output", tmp_path / "out.csv", "--plot", tmp_path / "out.svg")
    assert status == 0
    assert re.search(rf"dry less =wet +\{expected.difference:+.4f}.*{expected.p_value:.4f}.*Left out blank", out, re.S)
    written = pd.read_csv(tmp_path / "out.csv")
    assert (written["group"][0], written["resolution"].tolist()) == ("'=wet", pytest.approx(VALUES))
    assert "=wet" in (tmp_path / "out.svg").read_text()
    EQUAL.add_prefix("sp").assign(treated=[0] * 4 + [1] * 5).to_csv(tmp_path / "sites.csv")
    figures = json.loads(run("compare", tmp_path / "sites.csv", "--group", "treated", "--json")[1])
    assert (figures["difference"], figures["p_value"]) == pytest.approx((expected.difference, expected.p_value))
    assert "overwrite" in run(*command, "--output", tmp_path / "map.tsv")[2]


def test_rarefy_prints_writes_and_draws(run, qiime, tmp_path):
    command = "rarefy", qiime, "-s", "resolution"
    status, out, _ = run(*command, "--output", tmp_path / "out.csv", "--plot", tmp_path / "out.png")
    assert status == 0
    assert re.search(rf"s8 +200 +{VALUES[8]:.4f}.*Left out blank", out, re.S)
    assert pd.read_csv(tmp_path / "out.csv")["resolution"].tolist() == pytest.approx(VALUES)
    assert (tmp_path / "out.png").read_bytes().startswith(b"\x89PNG")
    assert json.loads(run(*command, "--size", 1, "--json")[1])["samples"][0]["resolution"] == 0
    assert "size is 201" in run(*command, "--size", 201)[2]


def test_analyze_and_entropy_take_a_table_as_a_batch(run, qiime):
    figures = json.loads(run("analyze", qiime, "--counts", "--resamples", 0, "--json")[1])
    assert [row["resolution"] for row in figures["samples"]] == pytest.approx(VALUES)
    assert figures["left_out"] == {"blank": "it is empty"}
    one = json.loads(run("entropy", qiime, "--counts", "--column", "s3", "--json")[1])
    assert json.loads(run("entropy", qiime, "--counts", "--json")[1])["samples"][3]["high"] == pytest.approx(
        one["high"]
    )
    assert f"{one['high']:.4f}" in run("analyze", qiime, "--counts")[1]
