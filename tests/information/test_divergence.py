import json

import jax
import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import stats
from scipy.spatial.distance import jensenshannon

import jaxrel as jr
from jaxrel import kernels, plot
from jaxrel.analysis.information import all_pairs
from jaxrel.analysis.inputs.counts import as_batch
from jaxrel.runtime.device import Accelerator, emulating

ZIPF = jr.populations.zipf(1.0, 250)
OTHER = np.roll(ZIPF, 3)
TREES = {"oak": 600, "ash": 300, "elm": 100}, {"ash": 40, "oak": 60}
LOG_2 = np.log(2)


def untested(first, second):
    return jr.divergence(first, second, n_permutations=0)


def sticky(rng, population, size):
    visits = rng.choice(len(population), size, p=population)
    return jr.count(np.repeat(visits, rng.geometric(0.2, size))[:size])


@pytest.mark.quick
def test_the_kernel_gives_the_exact_value_of_deep_samples_in_float32():
    first, second = np.array([5, 3, 2, 0]) * 10**7, np.array([1, 1, 4, 4]) * 10**6
    assert jax.jit(kernels.jensen_shannon)(first, second) == pytest.approx(jensenshannon(first, second) ** 2, abs=1e-5)


@settings(max_examples=20)
@given(st.lists(st.tuples(st.integers(0, 9), st.integers(0, 9)), max_size=6))
def test_deep_samples_give_the_exact_value_in_either_order(pairs):
    first, second = np.array([(1, 2), *pairs]).T * [[10**10], [10**13]]
    result = untested(first, second)
    assert result.estimate == pytest.approx(jensenshannon(first, second) ** 2, abs=3e-6)
    assert result.high - result.low < 1e-4
    assert untested(second, first).estimate == pytest.approx(result.estimate, abs=1e-12)


@pytest.mark.parametrize("sizes", [(300, 300), (300, 3000), (300, 30_000)])
def test_one_population_averages_zero_at_any_sizes(sizes):
    rng = np.random.default_rng(0)
    tables = [rng.multinomial(sizes, ZIPF) for _ in range(60)]
    estimates = [all_pairs.pairwise_divergences(as_batch(table, ""), most_reach=300)[0, 1] for table in tables]
    assert abs(np.mean(estimates)) < 3 * stats.sem(estimates) < 0.015
    assert jensenshannon(*tables[0]) ** 2 > 0.08


def test_populations_that_share_no_state_give_one_bit():
    first, second = np.random.default_rng(0).multinomial([200, 20_000], ZIPF[:100] / ZIPF[:100].sum())
    result = jr.divergence(dict(enumerate(first)), dict(enumerate(second, 100)), base=2, n_permutations=0)
    assert (result.estimate, result.high) == pytest.approx((1, 1))
    assert 0.9 < result.low < 1


def test_intervals_cover_and_errors_are_far_below_those_of_the_plug_in():
    rng = np.random.default_rng(0)
    truth = jensenshannon(ZIPF, OTHER) ** 2
    results = [untested(rng.multinomial(400, ZIPF), rng.multinomial(4000, OTHER)) for _ in range(60)]
    errors = np.array([[x.estimate, jensenshannon(*x.counts) ** 2] for x in results]) - truth
    ours, plug_in = np.sqrt(np.mean(errors**2, axis=0))
    assert ours < plug_in / 2
    assert np.mean([x.low <= truth <= x.high for x in results]) >= 0.9
    assert np.mean([x.high - x.low for x in results]) < 8 * ours


def test_samples_without_a_coincidence_allow_any_divergence():
    first, second = np.repeat(np.eye(2, dtype=int), 20, axis=1)
    result = untested(first, second)
    assert (result.low, result.high) == (0, LOG_2)
    with pytest.warns(RuntimeWarning, match="no state that repeats"):
        jr.divergence([first, second])


def test_the_p_value_is_that_of_all_ways_to_deal_the_observations():
    counts = np.array([[9, 3, 1], [10, 14, 6]])
    whole = counts.sum(axis=0)
    parts = np.array([x for x in np.ndindex(*whole + 1) if sum(x) == 13])
    scores = np.array([stats.chi2_contingency([x, whole - x], lambda_=0).statistic for x in [counts[0], *parts]])
    exact = stats.multivariate_hypergeom.pmf(parts, whole, 13) @ (scores[1:] >= scores[0] - 1e-9)
    result = jr.divergence(*counts, n_permutations=20_000)
    assert result.p_value == pytest.approx(exact, abs=0.007)
    assert result.low == 0


def test_the_test_holds_its_level_on_sparse_samples_and_finds_a_difference():
    rng = np.random.default_rng(0)
    p_values = [jr.divergence(*rng.multinomial([100, 3000], ZIPF), n_permutations=99).p_value for _ in range(60)]
    assert stats.kstest(p_values, "uniform").pvalue > 0.01
    result = jr.divergence(*rng.multinomial(3000, [ZIPF, OTHER]), level=0.995, n_permutations=99)
    assert result.p_value == 0.01
    assert result.low > 0


def test_each_state_has_fishers_p_value_and_benjamini_and_hochbergs_verdict():
    rng = np.random.default_rng(0)
    first, second = rng.multinomial(500, ZIPF), rng.multinomial(5000, OTHER)
    result = untested(first, second)
    law = stats.hypergeom(5500, first + second, 500)
    exact = 2 * np.minimum(law.cdf(first), law.sf(first - 1))
    np.testing.assert_allclose(np.log(result.state_p_values[exact < 0.2]), np.log(exact[exact < 0.2]), rtol=0.05)
    assert result.state_p_values[exact >= 0.2].min() > 0.18
    assert result.differs[stats.false_discovery_control(exact.clip(0, 1)) < 0.04].all()
    assert not result.differs[exact > 0.05].any()
    assert result.most_different[0] == 0


def test_named_states_are_matched_by_name():
    result = untested(pd.Series(TREES[0]), jr.count(["oak"] * 60 + ["ash"] * 40, block_length=1))
    assert float(result) == untested([600, 300, 100], [60, 40, 0]).estimate
    assert result.to_frame().query("differs")["state"].tolist() == ["elm"]


def test_the_kernel_gives_the_estimate_of_small_samples():
    first, second = np.array([[9, 3, 1, 0], [10, 34, 2, 1]])
    assert jax.jit(kernels.jensen_shannon)(first, second) == pytest.approx(untested(first, second).estimate, abs=1e-5)


@pytest.mark.parametrize("sizes", [(300, 300), (300, 3000)])
def test_a_filter_is_not_taken_for_a_difference(sizes):
    rng = np.random.default_rng(0)
    tables = [rng.multinomial(sizes, np.full(150, 1 / 150)) for _ in range(20)]
    results = [jr.divergence(*(table * (table > 1))) for table in tables]
    assert all(result.filtered for result in results)
    assert np.mean([result.estimate for result in results]) < 0.04
    assert np.mean([jensenshannon(*result.counts) ** 2 for result in results]) > 0.15
    assert sum(result.p_value <= 0.05 or result.differs.any() for result in results) <= 2


def test_a_high_filter_at_very_different_sizes_is_not_taken_for_a_difference():
    tables = np.random.default_rng(0).multinomial([300, 100_000], jr.populations.zipf(1, 3000), (10, 2))
    results = [jr.divergence(*(table * (table >= 5))) for table in tables]
    assert all(result.filtered and result.low == 0 for result in results)


def test_equal_counts_are_not_taken_for_a_filter():
    first = np.repeat([10, 10, 0], 50)
    result = untested(first, first[::-1])
    assert result.estimate == pytest.approx(LOG_2 / 2, abs=0.02)
    assert result.n_differing == 100
    assert untested([2] * 50, [2] * 50).estimate == 0


def test_a_difference_shows_through_a_filter():
    table = np.random.default_rng(0).multinomial([600, 6000], [ZIPF, OTHER])
    result = jr.divergence(*(table * (table > 1)))
    assert result.filtered
    assert 0 < result.low < jensenshannon(ZIPF, OTHER) ** 2 < result.high
    assert result.p_value < 1e-6


def test_bursts_are_not_taken_for_a_difference():
    rng = np.random.default_rng(0)
    pairs = [(sticky(rng, ZIPF, 3000), sticky(rng, ZIPF, 3000)) for _ in range(10)]
    results = [jr.divergence(*pair) for pair in pairs]
    assert np.mean([result.estimate for result in results]) < 0.02
    assert sum(result.p_value <= 0.05 or result.differs.any() for result in results) <= 1
    assert untested(*results[0].counts).low > 0.05  # bare counts cannot know better


def test_a_difference_shows_through_bursts_alone_and_in_a_table():
    rng = np.random.default_rng(0)
    first, second = sticky(rng, ZIPF, 3000), sticky(rng, OTHER, 3000)
    result = jr.divergence(first, second)
    assert result.dependent
    assert 0 < result.low < jensenshannon(ZIPF, OTHER) ** 2 < result.high
    assert result.states[result.most_different[0]] == 0
    assert jr.divergence([first, second]).estimate[0, 1] == pytest.approx(result.estimate)
    swapped = jr.divergence(second, first)  # whose states are in another order
    assert (swapped.low, swapped.high) == pytest.approx((result.low, result.high))


@pytest.mark.parametrize("device", [None, Accelerator("tpu", 2**33)])
def test_a_pair_in_a_table_gives_what_it_gives_alone(device, monkeypatch):
    monkeypatch.setattr(all_pairs, "_CPU_SIDE", 16)
    rng = np.random.default_rng(0)
    table = rng.multinomial(rng.integers(100, 2000, 20), rng.dirichlet(20 * ZIPF, 20))
    table[0] = rng.poisson(2, 250)
    table[0, table[0] == 1] = 0
    with emulating(device):
        matrix = jr.divergence(table).estimate
    rows = [0, 1, 2, 18, 19]
    alone = [[untested(table[i], table[j]).estimate if i != j else 0 for j in rows] for i in rows]
    tolerance = 1e-4 if device else 1e-12
    np.testing.assert_allclose(matrix[np.ix_(rows, rows)], alone, rtol=0, atol=tolerance)


@pytest.mark.quick
@pytest.mark.parametrize(
    ("arguments", "options", "cause"),
    [
        (([1, 2], [1, 2, 3]), {}, "list 2 and 3 states"),
        (([[1, 2], [1, 2, 3]],), {}, "list 2 and 3 states"),
        (({"a": 1, "b": 2}, [1, 2]), {}, "only some samples name"),
        ((jr.Spectrum(np.array([1, 2]), np.array([3, 1])), [1, 2]), {}, "a spectrum does not say"),
        (([1, 2],), {}, "this is one sample"),
        (([[1, 2], [3, 4]], [1, 2]), {}, "takes one sample"),
        (([0, 0], [1, 2]), {}, "all counts are zero"),
        ((np.ones((20_000, 1), int) * [2, 3],), {}, "the limit is 16,384"),
        (TREES, {"base": "sample"}, "no one sample size"),
        (TREES, {"false_discovery_rate": 5}, "between 0 and 1"),
    ],
)
def test_bad_input_is_refused(arguments, options, cause):
    with pytest.raises(ValueError, match=cause):
        jr.divergence(*arguments, **options)


def test_the_plots_name_what_differs_and_put_like_samples_together():
    ax = plot.divergence(untested(*TREES), names=("north", "$outh"))
    assert [text.get_text() for text in ax.texts] == ["elm"]
    assert ax.lines[1].get_xydata().tolist() == [[0.1, 0.005]]
    table = jr.DivergenceTable(np.array([[0, 0.6, 0.1], [0.6, 0, 0.5], [0.1, 0.5, 0]]), np.array(list("abc")))
    assert [label.get_text() for label in plot.divergence_table(table).get_yticklabels()] == list("bac")


def test_the_command_compares_two_files_a_table_or_a_pair_of_it(run, tmp_path):
    for name, counts in zip("ab", TREES, strict=True):
        (tmp_path / f"{name}.csv").write_text("tree,count\n" + "".join(f"{x},{n}\n" for x, n in counts.items()))
    (table := tmp_path / "table.csv").write_text("site,oak,ash,elm\na,600,300,100\nb,60,40,0\nc,0,0,500\n")
    expected = untested(*TREES).estimate
    for arguments in (tmp_path / "a.csv", tmp_path / "b.csv", "--counts"), (table, "--pair", "a", "b"):
        found = json.loads(run("divergence", *arguments, "--json", "--permutations", 0)[1])
        assert found["estimate"] == pytest.approx(expected)
        assert [state["state"] for state in found["differing"]] == ["elm"]
    assert f"{expected:.4f}" in run("divergence", table, "--output", tmp_path / "matrix.csv")[1]
    assert pd.read_csv(tmp_path / "matrix.csv", index_col=0).loc["b"].tolist() == pytest.approx([expected, 0, LOG_2])
    assert "holds one sample" in run("divergence", tmp_path / "a.csv")[2]
    assert "no sample is named 'z'" in run("divergence", table, "--pair", "a", "z")[2]
