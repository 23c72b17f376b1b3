"""`compare` with subjects, covariates, a numeric variable, compositions and filtered tables."""

import itertools
import json

import jax
import numpy as np
import pandas as pd
import pytest
from matplotlib.figure import Figure
from scipy import stats
from scipy.spatial.distance import pdist, squareform

import jaxrel as jr
from jaxrel import kernels, plot
from jaxrel.analysis.comparing.design import design_of, fit_of
from jaxrel.analysis.comparing.permutations import Plan, compare_divergences, compare_values
from jaxrel.analysis.inputs.options import key_of
from jaxrel.cli.subjects import subject_columns
from tests.oracles.contrasts import cluster_robust

SUBJECT = np.repeat(np.arange(10), 2)
AFTER = np.tile([0, 1], 10)
EXPONENT = 0.6 + 0.1 * SUBJECT + 0.12 * AFTER
FALLING = np.random.default_rng(0).multinomial(2000, [jr.populations.zipf(x, 20) for x in EXPONENT])
VALUES = stats.entropy(FALLING, axis=1)


def design(variable, n_groups=2, subject=None, covariates=()):
    subject = np.arange(len(variable)) if subject is None else subject
    return design_of(np.array(variable), n_groups, subject, np.reshape(covariates, (len(variable), -1)))


def plan(seed=0, n_permutations=255):
    return Plan(0.95, n_permutations, key_of(seed), progress=False)


@pytest.mark.quick
def test_ten_subjects_who_all_fall_get_the_sign_test_and_the_paired_interval():
    result = jr.compare(FALLING, AFTER, "resolution", subjects=SUBJECT)
    assert (result.design, result.n_permutations, result.p_value) == ("within", 1024, 2 / 1024)
    paired = stats.ttest_rel(VALUES[1::2], VALUES[::2]).confidence_interval()
    assert (result.low, result.high) == pytest.approx(paired, rel=0.03)
    assert result.means == pytest.approx([VALUES[::2].mean(), VALUES[1::2].mean()])
    assert len(plot.comparison(result, Figure().subplots()).collections[-1].get_segments()) == 10


def test_four_pairs_get_the_t_test_unless_their_differences_are_equal():
    result = jr.compare(FALLING[:8], AFTER[:8], "resolution", subjects=SUBJECT[:8])
    paired = stats.ttest_rel(VALUES[1:8:2], VALUES[:8:2])
    assert (result.p_value, result.low, result.high) == pytest.approx((paired.pvalue, *paired.confidence_interval()))
    assert jr.compare(FALLING[AFTER[:8]], AFTER[:8], "resolution", subjects=SUBJECT[:8]).p_value == 2 / 16


def test_subjects_who_lack_a_partner_do_not_drown_the_pairs():
    rng = np.random.default_rng(0)
    subject, group = np.r_[SUBJECT, 10:15], np.r_[AFTER, 0, 0, 0, 1, 1]
    values = 30 * rng.normal(size=15)[subject] + rng.normal(size=25) + 2 * group
    test = compare_values(values, design(group, 2, subject), plan())
    paired = stats.ttest_rel(values[1:20:2], values[:20:2]).confidence_interval()
    assert (test.low[0], test.high[0]) == pytest.approx(paired, abs=0.2)


def test_numbered_samples_are_never_matched_to_the_wrong_rows():
    expected = jr.compare(FALLING, AFTER, "resolution", subjects=SUBJECT).difference
    groups, subjects = pd.Series(AFTER), pd.Series(SUBJECT)
    named_by_text = pd.DataFrame(FALLING).rename(index=str)[::-1]
    assert jr.compare(named_by_text, groups, "resolution", subjects=subjects).difference == pytest.approx(expected)
    with pytest.raises(ValueError, match="numbered from 0 to 19"):
        jr.compare(pd.DataFrame(FALLING, range(1, 21)), groups, "resolution", missing="drop")


def test_a_subject_counts_once_however_often_it_was_sampled():
    rows = np.repeat(np.arange(8), [5, 1, 1, 2, 1, 3, 1, 1])
    repeated = jr.compare(FALLING[rows], AFTER[rows], "resolution", subjects=rows)
    once = jr.compare(FALLING[:8], AFTER[:8], "resolution")
    assert repeated.design == "between"
    assert repeated.contrasts[0] == pytest.approx(once.contrasts[0])


def test_the_kernels_give_the_cluster_robust_variance_of_a_regression(x64):
    rng = np.random.default_rng(0)
    subject = np.repeat(np.arange(8), [1, 1, 1, 1, 2, 3, 4, 5])
    x, z = rng.normal(size=(2, 18))
    fit = fit_of(design(x, 0, subject, z), np.ones(18))
    order = fit.design.samples
    columns = np.c_[fit.design.stratum[:, None] == np.unique(fit.design.stratum), z[order], x[order]]
    points = fit.design.centred(rng.normal(size=(18, 3)))
    cluster = fit.model.cluster

    slope, variance, freedom = cluster_robust(points[:, 0], columns, cluster)
    found = jax.jit(kernels.linear_contrasts)(points[:, 0], kernels.LinearModel(*fit.model))
    assert isinstance(found, kernels.Contrasts)
    assert (found.estimate[0], found.variance[0], fit.model.freedom[0]) == pytest.approx((slope, variance, freedom))
    deviate = stats.norm.isf(stats.t.sf(abs(slope) / np.sqrt(variance), freedom))
    assert np.sqrt(found.score[0]) == pytest.approx(deviate, rel=0.02)

    moved = np.r_[2, 0, 1, 3:15, 17, 15, 16]
    slopes, variance, _ = cluster_robust(points[moved], columns, cluster)
    related = np.array(np.nonzero(np.triu(cluster[:, None] == cluster)))
    found = jax.jit(kernels.distance_contrasts)(points @ points.T, moved, fit.model, related)
    assert (found.estimate[0], found.variance[0]) == pytest.approx((np.linalg.norm(slopes), variance))


def test_the_means_over_all_subsamples_are_exact(x64):
    draws = [np.bincount(chosen) for chosen in itertools.combinations([0, 0, 0, 0, 1, 1, 2, 3], 4)]
    expected = np.mean([(np.count_nonzero(x), stats.entropy(x)) for x in draws], axis=0)
    assert np.array(jax.jit(kernels.rarefied_means)(jr.spectrum([4, 2, 1, 1]), 4)) == pytest.approx(expected)


def test_a_covariate_that_goes_with_the_group_explains_it():
    older = SUBJECT >= 5
    assert jr.compare(FALLING, older, "resolution").p_value < 0.001
    table = pd.DataFrame(FALLING, [f"s{i}" for i in range(20)])
    named = pd.DataFrame({"age": EXPONENT, "run": np.tile(list("aabb"), 5)}, table.index)
    result = jr.compare(table, older, "resolution", covariates=named[::-1])
    columns = np.c_[np.ones(20), EXPONENT, named["run"] == "b", older]
    assert result.difference == pytest.approx(np.linalg.lstsq(columns, VALUES)[0][-1])
    assert (result.covariates, result.p_value > 0.05) == (("age", "run"), True)
    for given in columns[:, 1:3], list(columns.T[1:3]), dict(named.items()):
        assert jr.compare(table, older, "resolution", covariates=given).p_value == pytest.approx(result.p_value)


def test_a_measurement_gets_a_slope():
    result = jr.compare(FALLING, pd.Series(EXPONENT, name="dose"), "resolution")
    assert (result.groups, result.difference) == ((), pytest.approx(stats.linregress(EXPONENT, VALUES).slope))
    assert result.to_frame()["variable"].tolist() == EXPONENT.tolist()
    assert result.plot(Figure().subplots()).get_xlabel() == "dose"
    assert jr.compare(FALLING, SUBJECT // 4, "resolution").groups == (0, 1, 2)
    assert jr.compare(FALLING, SUBJECT // 4, "resolution", numeric=True).p_value < 0.001
    assert jr.compare(FALLING, SUBJECT + AFTER / 50, "resolution", subjects=SUBJECT).design == "between"


def test_random_arrangements_within_subjects_approach_all_of_them():
    subject, group = np.r_[0, 0, 1, 1, 2, 2, 3, 3, 4:10], np.arange(14) % 2
    points = np.random.default_rng(1).normal(size=(14, 5)) + 0.4 * group[:, None]
    distances = squareform(pdist(points, "sqeuclidean"))
    exact, drawn = (compare_divergences(distances, design(group, 2, subject), plan(0, n)) for n in (319, 318))
    assert (exact.exact, exact.n_permutations, drawn.exact) == (True, 2**4 * 20, False)
    assert drawn.p_value == pytest.approx(exact.p_value, abs=0.06)


def test_points_on_a_line_must_pass_welchs_test_too():
    group = np.repeat([0, 1], [3, 11])
    x = np.r_[4, 7, 9, np.random.default_rng(0).normal(size=11)]
    found = compare_divergences((x - x[:, None]) ** 2, design(group), plan(0, 363))
    assert found.p_value == pytest.approx(stats.ttest_ind(x[:3], x[3:], equal_var=False).pvalue)


def test_for_equal_groups_the_permutations_of_distances_are_permanova(monkeypatch):
    monkeypatch.setattr("jaxrel.analysis.comparing.permutations._also_by_f", lambda found, *_: found)
    points = np.random.default_rng(2).normal(size=(8, 4))
    distances = squareform(pdist(points, "sqeuclidean"))

    def within(first):
        return sum(distances[np.ix_(part, part)].sum() for part in (first, np.setdiff1d(range(8), first)))

    null = np.array([within(first) for first in itertools.combinations(range(8), 4)])
    found = compare_divergences(distances, design(np.arange(8) // 4), plan())
    assert found.p_value == pytest.approx(np.mean(null <= null[0] + 1e-9))


@pytest.mark.parametrize(
    ("group", "subject", "spread"),
    [
        (np.repeat([0, 1], [4, 16]), None, np.repeat([4, 1], [4, 16])),
        (np.r_[AFTER[:10], 0, 0, 0, [1] * 7], np.r_[SUBJECT[:10], 5:15], 0.3),
    ],
    ids=["a small noisy group", "within and between subjects"],
)
def test_the_interval_agrees_with_the_p_value(group, subject, spread):
    rng = np.random.default_rng(0)
    layout = design(group, 2, subject)
    own = 0 if subject is None else rng.normal(size=(40, 20))[:, subject]
    effects = np.linspace(0, 3, 40)[:, None] * np.max(spread) * group
    rows = own + spread * rng.normal(size=(40, 20)) + effects
    tests = [compare_values(x, layout, plan(i)) for i, x in enumerate(rows)]
    rejects = [test.p_value[0] <= 0.05 for test in tests]
    assert set(rejects) == {False, True}
    assert rejects == [not test.low[0] <= 0 <= test.high[0] for test in tests]


def test_two_tiny_groups_do_not_hide_a_difference_between_the_others():
    group = np.repeat(range(4), [2, 2, 13, 13])
    values = np.random.default_rng(0).normal(size=30) + 1.8 * (group == 3)
    test = compare_values(values, design(group, 4), plan(0, 2047))
    plain = stats.ttest_ind(values[4:17], values[17:], equal_var=False).pvalue
    assert test.clearest == 5
    assert plain < test.p_value[5] < 0.05


def test_three_against_three_cannot_leave_out_zero():
    result = jr.compare(FALLING[[0, 0, 0, 19, 19, 19]], list("aaabbb"), "resolution")
    assert result.p_value == 0.1
    assert 0 <= result.high < 1e-9


def test_one_shallow_sample_does_not_set_the_size_and_the_seed_changes_no_value():
    counts = np.vstack([FALLING, FALLING[0] // 8])
    with pytest.warns(RuntimeWarning, match="sample 20 has far fewer"):
        assert jr.compare(counts, [*AFTER, 0], "resolution").size == 2000
    first, second = (jr.compare(FALLING // 10, AFTER, "relevance", seed, subjects=SUBJECT) for seed in (0, 1))
    assert first.contrasts == second.contrasts


def test_two_subjects_are_tested_as_they_are():
    with pytest.warns(RuntimeWarning, match="these two alone"):
        result = jr.compare(FALLING, AFTER, "resolution", subjects=SUBJECT // 5)
    assert result.contrasts == jr.compare(FALLING, AFTER, "resolution", covariates=SUBJECT // 5).contrasts


@pytest.mark.parametrize(
    ("groups", "options", "cause"),
    [
        (SUBJECT > 0, {"subjects": SUBJECT}, "group False has one subject"),
        (AFTER, {"covariates": 1 - AFTER}, "covariates determine the groups"),
        (AFTER + 2 * (SUBJECT > 4), {"subjects": SUBJECT}, "share no subject"),
        (AFTER, {"covariates": np.eye(20)[:, :18]}, "rests on single samples"),
        (AFTER, {"covariates": list("abcdefghijklmnopqrst")}, "20 categories"),
        (AFTER, {"covariates": {"age": np.where(SUBJECT, 1, np.nan)}}, "samples 0, 1 have no covariate 'age'"),
        (AFTER, {"subjects": "mouse"}, "not a name"),
        (list("ab") * 10, {"numeric": True}, "needs a number"),
        ([1] * 20, {"numeric": True}, "two values"),
        ([0] * 10 + [1] * 9 + [2], {}, "group 2 has one sample.*numeric=True"),
    ],
)
def test_a_design_that_cannot_be_tested_is_refused_with_the_reason(groups, options, cause):
    with pytest.raises(ValueError, match=cause):
        jr.compare(FALLING, groups, "resolution", **options)


DEEP = np.repeat([0, 1], 6)
ONE_POPULATION = np.random.default_rng(2).multinomial(500 * 10**DEEP, jr.populations.zipf(1, 120))
FILTERED = ONE_POPULATION * (ONE_POPULATION > 1)


def test_subsamples_of_a_filtered_table_are_like_its_shallow_samples():
    rarefied = jr.rarefy(FILTERED, "n_states", n_resamples=100)
    shallow = np.random.default_rng(1).multinomial(500, jr.populations.zipf(1, 120), 2000)
    assert rarefied.least_count == 2
    assert rarefied.mean[6:].mean() == pytest.approx(np.mean(np.sum(shallow > 1, axis=1)), rel=0.03)
    assert jr.compare(FILTERED, DEEP, "n_states", n_resamples=100).p_value > 0.05


@pytest.mark.parametrize("table", [ONE_POPULATION, FILTERED], ids=["whole", "filtered"])
def test_depth_is_no_difference_of_composition_but_other_states_are(table):
    assert jr.compare(table, DEEP, "composition").p_value > 0.05
    swapped = np.where(DEEP[:, None], table[:, np.r_[1, 0, 2:120]], table)
    result = jr.compare(swapped, DEEP, "composition")
    p = jr.populations.zipf(1, 120)
    truth = stats.entropy((p + p[np.r_[1, 0, 2:120]]) / 2) - stats.entropy(p)
    assert result.p_value == pytest.approx(2 / 924)
    assert result.low < truth < result.high
    x = np.concatenate([line.get_xdata() for line in result.plot(Figure().subplots()).lines])
    assert len({*np.sign(x) * (2 * DEEP - 1)}) == 1


def test_a_table_with_no_singleton_is_filtered_throughout_unless_its_states_are_all_common():
    counts = np.random.default_rng(0).multinomial(1000, jr.populations.geometric(0.8), 12)
    with pytest.warns(RuntimeWarning, match="too few singletons"):
        assert np.isnan(jr.unseen_mass(counts * (counts > 1))).all()
    assert jr.unseen_mass(np.random.default_rng(0).multinomial(1000, [0.5, 0.3, 0.2], 12)).tolist() == [0] * 12


def test_subjects_are_told_by_heading_or_by_codes():
    twice = [str(i) for i in SUBJECT]
    cells = dict.fromkeys(["day", "studyid", "host_subject_id", "host_age", "Mouse No."], twice)
    cells |= {"who": [f"K{i}" for i in SUBJECT], "patient": list(map(str, range(20))), "mom_child": ["C"] * 20}
    assert subject_columns(pd.DataFrame(cells)) == ["studyid", "host_subject_id", "Mouse No.", "who"]


def test_the_command_asks_about_subjects_and_takes_each_answer(run, tmp_path):
    names = pd.Index([f"s{i}" for i in range(20)], name="sample")
    pd.DataFrame(FALLING, names).add_prefix("sp").to_csv(tmp_path / "counts.csv")
    pd.DataFrame({"mouse": SUBJECT, "time": AFTER, "dose": EXPONENT}, names).to_csv(tmp_path / "meta.csv")
    command = "compare", tmp_path / "counts.csv", "--metadata", tmp_path / "meta.csv", "-g"
    status, _, errors = run(*command, "time")
    assert status
    assert "Pass --subjects mouse to allow for that, or --independent" in " ".join(errors.split())
    own_columns = pd.DataFrame(FALLING, names).add_prefix("sp").assign(time=AFTER, cage=[f"c{x}" for x in SUBJECT])
    own_columns.to_csv(tmp_path / "both.csv")
    assert "--subjects cage" in " ".join(run("compare", tmp_path / "both.csv", "-g", "time")[2].split())
    assert json.loads(run(*command, "time", "--subjects", "mouse", "--json")[1])["p_value"] == 2 / 1024
    adjusted = json.loads(run(*command, "time", "--independent", "--covariate", "dose", "--json")[1])
    assert adjusted["p_value"] == pytest.approx(jr.compare(FALLING, AFTER, "resolution", covariates=EXPONENT).p_value)
    slope = stats.linregress(EXPONENT, VALUES).slope
    assert f"{slope:+.4g}" in run(*command, "dose", "--numeric", "--independent")[1]
