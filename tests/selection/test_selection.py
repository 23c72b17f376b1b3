import json
from collections import Counter
from itertools import combinations
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest
import scipy.stats

import jaxrel as jr
from jaxrel.kernels.selection.loops import largest_in_batch
from jaxrel.kernels.selection.subsets import Widths
from jaxrel.runtime.device import Accelerator, emulating


def entropies(rows):
    counts = Counter(map(tuple, np.asarray(rows).tolist())).values()
    masses = [k * m for k, m in Counter(counts).items()]
    return scipy.stats.entropy(list(counts)), scipy.stats.entropy(masses)


def table(seed, n_columns=18):
    """Columns of up to 8 values, more or less skewed."""
    rng = np.random.default_rng(seed)
    return np.minimum(rng.geometric(rng.uniform(0.4, 0.9, n_columns), (400, n_columns)), 8) - 1


def planted():
    """Five columns that spell out a state with Zipf's law, after 30 columns of noise."""
    rng = np.random.default_rng(0)
    state = rng.choice(243, 500, p=jr.populations.zipf(1.0, 243))
    return np.column_stack([rng.integers(0, 8, (500, 30)), state[:, None] // 3 ** np.arange(5) % 3])


def test_scores_equal_counting_tuples():
    data, masks = table(0), np.random.default_rng(1).random((3, 20, 18)) < np.linspace(0, 1, 20)[:, None]
    scores = jr.score_subsets(data, masks)
    expected = np.array([entropies(data[:, mask]) for mask in masks.reshape(-1, 18)]).T.reshape(2, 3, 20)
    np.testing.assert_allclose([scores.resolution, scores.relevance], expected, atol=1e-12)


def test_rows_that_differ_in_one_of_many_columns_or_values_stay_apart():
    data = np.vstack([np.eye(300, dtype=int), np.zeros((1, 300), int)])
    assert jr.score_subsets(data, np.ones(300, bool)).resolution == pytest.approx(np.log(301))
    data = np.column_stack([np.arange(3000) % 1500 * 2**40, np.arange(3000) % 7 == 0])
    scores = jr.score_subsets(data, [True, True])
    assert (scores.resolution, scores.relevance) == pytest.approx(entropies(data))


def test_scores_match_pymap(data):
    stocks = pd.read_csv(data("stocks/pymap_nasdaq_m1.csv"), index_col=0)
    expected = pd.read_csv(Path(__file__).parents[1] / "reference/nasdaq_subsets.csv")  # by potestiolab/pymap
    scores = jr.score_subsets(stocks, [np.isin(range(10), np.int_(x[1:-1].split())) for x in expected["columns"]])
    assert len(expected) == 1023
    np.testing.assert_allclose(scores.to_frame().iloc[:, 1:], expected.iloc[:, 1:], rtol=0, atol=1e-6)


@pytest.mark.parametrize(("seed", "n"), [(0, 1), (1, 3), (2, 4), (3, 5), (4, 18)])
def test_selection_finds_the_optimum_and_runs_end_at_local_ones(seed, n):
    data = table(seed)
    value = {subset: entropies(data[:, subset])[1] for subset in combinations(range(18), n)}
    result = jr.select_variables(data, n, seed=seed)
    assert result.relevance == pytest.approx(max(value.values()), abs=1e-12)
    assert (result.resolution, result.relevance) == pytest.approx(entropies(data[:, result.best]))
    for mask, relevance in zip(result.subsets[:5], result.run_relevance, strict=False):
        own = set(np.flatnonzero(mask))
        assert relevance == pytest.approx(max(x for subset, x in value.items() if len(own & set(subset)) >= n - 1))


def test_selection_on_the_optimal_partition_and_overlaps_by_their_definition():
    data = table(5)
    sweep = jr.selection_sweep(data, [2, 4], 12)
    result, on_classes = sweep.selections["optimal"][1], sweep.selections["frequency"][1]
    for columns, value in (result.best, result.relevance), (result.subsets[0], result.run_relevance[0]):
        assert value == pytest.approx(jr.optimal_partition(jr.count(data[:, columns])).relevance)
    assert result.relevance >= result.run_relevance.max() - 1e-12
    assert result.self_overlap == pytest.approx(np.mean([a == b for a, b in combinations(result.subsets, 2)]))
    assert sweep.overlap[1] == pytest.approx(np.mean(result.subsets[:, None] == on_classes.subsets))
    assert result.chance_overlap == pytest.approx((4**2 + 14**2) / 18**2)
    np.testing.assert_array_equal(on_classes.subsets, jr.select_variables(data, 4, 20).subsets[:12])


def test_planted_columns_are_recovered_even_where_random_subsets_have_no_repeated_row():
    result = jr.select_variables(planted(), 5, 20, n_null=4, n_subsamples=3)
    assert result.best.tolist() == [30, 31, 32, 33, 34]
    assert set(np.argsort(-result.frequency)[:5]) == set(result.best)
    np.testing.assert_array_equal(result.rank, scipy.stats.rankdata(-result.frequency))
    correlations = [scipy.stats.spearmanr(result.frequency, x.frequency)[0] for x in result.subsamples]
    assert result.stability == pytest.approx(np.mean(correlations))
    assert [x.sample_size for x in result.subsamples] == [250] * 3
    assert result.z_score == pytest.approx(scipy.stats.zmap(result.relevance, result.null_relevance, ddof=1).item())
    assert result.z_score < -1


def test_the_null_keeps_each_column_and_subsamples_repeat_no_row():
    result = jr.select_variables(table(0), 1, 2, n_null=3)
    np.testing.assert_allclose(result.null_relevance, result.relevance)
    assert np.isnan(result.z_score)
    distinct = np.arange(400)[:, None] >> 3 * np.arange(3) & 7
    assert jr.select_variables(distinct, 3, 1, n_subsamples=1).subsamples[0].resolution == pytest.approx(np.log(200))


def test_real_family(data):
    result = jr.select_variables(jr.read_alignment(data("proteins/PF00014_mgap6.fasta.gz")), 10, 30)
    assert result.relevance >= 4.52


def test_names_labels_and_missing_values():
    frame = pd.DataFrame({"a": ["1", "01", 1, "1"], "b": pd.array([2**60, 2**60 + 1, None, None]), "c": 0.5})
    with pytest.raises(ValueError, match="row 2 has a missing value in column 'b'"):
        jr.score_subsets(frame, [True] * 3)
    scores = jr.score_subsets(frame, np.eye(3, dtype=bool), missing="state")
    np.testing.assert_allclose(scores.resolution, np.log(2) * np.array([1.5, 1.5, 0]))
    assert jr.score_subsets(frame, [False, True, False], missing="drop").resolution == pytest.approx(np.log(2))
    assert jr.select_variables(frame[["c", "a"]], 1).best_names.tolist() == ["a"]


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: jr.select_variables(table(0), 0), "n must be a whole number"),
        (lambda: jr.select_variables(table(0), 19), "only 18 columns"),
        (lambda: jr.select_variables(table(0), 2, 10**9), "limit"),
        (lambda: jr.select_variables(table(0), 2, partition="K"), "unknown partition"),
        (lambda: jr.select_variables(np.random.default_rng(0).random((50, 3)), 2), "column 0 looks continuous"),
        (lambda: jr.select_variables(["ACD", "AC"], 1), "differ in length"),
        (lambda: jr.select_variables([1, 2, 3], 1), "must be a table"),
        (lambda: jr.score_subsets(table(0), [[0, 3]]), "boolean mask"),
    ],
)
def test_bad_input_names_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def test_kernel_under_vmap_in_32_bits():
    data, orders = table(0)[:100, :6], np.array([range(6), range(5, -1, -1)])
    runs = jax.jit(jax.vmap(lambda x: jr.kernels.search_subset(jr.kernels.table_of(data, 8), x, 2)))(orders)
    np.testing.assert_allclose(runs.value, [entropies(data[:, np.asarray(x[:2])])[1] for x in runs.order], rtol=1e-5)


@pytest.mark.parametrize(
    "accelerator",
    [Accelerator("gpu", 2**32), Accelerator("gpu", 2**22), Accelerator("tpu", 2**32)],
    ids=["all candidates", "a few candidates", "32 bits"],
)
def test_wide_runs_take_the_narrow_ones_steps(accelerator):
    # Values past 32 take two digits, and starts with these columns are cut short and refilled.
    data = np.column_stack([table(6, 12), np.random.default_rng(0).integers(0, 70, (400, 2))])
    narrow = jr.select_variables(data, 4, 6)
    with emulating(accelerator):
        wide = jr.select_variables(data, 4, 6)
    np.testing.assert_array_equal(wide.subsets, narrow.subsets)
    np.testing.assert_array_equal(wide.best, narrow.best)
    np.testing.assert_allclose(wide.run_relevance, [entropies(data[:, mask])[1] for mask in wide.subsets], rtol=1e-6)


def test_wide_runs_on_the_optimal_partition(x64):
    # Few rows have few classes, for which the partition compiles quickly.
    data, orders = table(5)[:27, :6], np.array([range(6), range(5, -1, -1)])

    def objective(spectrum):
        return jr.kernels.optimal_partition(spectrum).relevance

    def climb(order):
        widths = Widths(candidates=6, counts=28, columns=1)
        return jr.kernels.search_subset(jr.kernels.table_of(data, 8), order, 2, objective, widths=widths)

    runs = jax.jit(jax.vmap(climb))(orders)
    value = {pair: jr.optimal_partition(jr.count(data[:, pair])).relevance for pair in combinations(range(6), 2)}
    for order, found in zip(runs.order.tolist(), runs.value.tolist(), strict=True):
        assert found == pytest.approx(max(x for pair, x in value.items() if set(pair) & set(order[:2])))
        assert found > 0


def test_a_batch_shares_its_longest_loop():
    lengths = np.array([[1, 5], [3, 2]])
    assert jax.vmap(jax.vmap(largest_in_batch, out_axes=None), out_axes=None)(lengths) == 5


def test_kernels_refuse_what_32_bits_cannot_count():
    with pytest.raises(ValueError, match="32 bits"):
        jr.kernels.table_of([[0], [1]], 2, [2**30, 2**30], sample_size=2**31)
    many_rows = jax.ShapeDtypeStruct((2**26, 1), np.uint8)
    with pytest.raises(ValueError, match="32 bits"):
        jax.eval_shape(lambda codes: jr.kernels.subset_spectrum(jr.kernels.table_of(codes, 32), [True]), many_rows)


def test_command_thins_an_alignment_and_reports_gaps(run, tmp_path):
    rows = ["".join("ACDEFGH-"[x] for x in row) for row in np.unique(planted(), axis=0)]
    (tmp_path / "family.txt").write_text("".join(f">s\n{row}\n" for row in rows + rows[:12]))
    files = "--output", tmp_path / "o.csv", "--plot", tmp_path / "p.png"
    status, out, notes = run("select", tmp_path / "family.txt", "-n", 5, "--runs", 10, "--json", *files)
    figures = json.loads(out)
    assert (status, figures["n_dropped"], figures["best"]) == (0, 12, [31, 32, 33, 34, 35])
    assert "dropped 12 of 512" in notes
    assert pd.read_csv(tmp_path / "o.csv").gap_share[0] == pytest.approx(np.mean([row[0] == "-" for row in rows]))
    assert "512 sequences" in run("select", tmp_path / "family.txt", "--no-thin", "--runs", 2, "--subsamples", 1)[1]


def test_command_sweeps_a_table(run, tmp_path):
    pd.DataFrame(table(5)).add_prefix("$c_").to_csv(tmp_path / "t.csv")
    options = "-n", 2, "-n", 3, "--partition", "both", "--runs", 4, "--plot", tmp_path / "p.png", "--json"
    figures = json.loads(run("select", tmp_path / "t.csv", *options)[1])
    assert figures["selections"][0]["best"] == [f"$c_{i}" for i in jr.select_variables(table(5), 2).best]
    assert len(figures["overlap"]) == 2
