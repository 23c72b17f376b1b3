from itertools import combinations

import numpy as np
import pandas as pd
import pytest
import scipy.stats

import jaxrel as jr
from jaxrel.analysis.selection.search import Search
from jaxrel.runtime.device import Accelerator, emulating
from tests.oracles.subsets import entropies, partition_relevance, planted, row_counts, table


@pytest.mark.parametrize(("seed", "n"), [(0, 1), pytest.param(1, 3, marks=pytest.mark.quick), (2, 4), (4, 18)])
def test_selection_finds_the_optimum_and_runs_end_at_local_ones(seed, n):
    data = table(seed)
    value = {subset: entropies(data[:, subset])[1] for subset in combinations(range(18), n)}
    result = jr.select_variables(data, n, seed=seed, n_shuffles=0)
    assert result.relevance == pytest.approx(max(value.values()), abs=1e-12)
    assert (result.resolution, result.relevance) == pytest.approx(entropies(data[:, result.best]))
    for mask, relevance in zip(result.subsets[:5], result.run_relevance, strict=False):
        own = set(np.flatnonzero(mask))
        assert relevance == pytest.approx(max(x for subset, x in value.items() if len(own & set(subset)) >= n - 1))


def test_selection_on_the_optimal_partition_and_overlaps_by_their_definition(unoptimised):
    data = table(5)[:130]  # so few classes need no second program with a wider band
    sweep = jr.selection_sweep(data, [2, 3], 12, n_shuffles=2)
    result = sweep.selections["optimal"][1]
    on_classes = sweep.selections["frequency"][1]
    for columns, value in (result.best, result.relevance), (result.subsets[0], result.run_relevance[0]):
        assert value == pytest.approx(partition_relevance(row_counts(data[:, columns])))
    assert result.relevance >= result.run_relevance.max() - 1e-12
    assert result.self_overlap == pytest.approx(np.mean([a == b for a, b in combinations(result.subsets, 2)]))
    assert sweep.overlap[1] == pytest.approx(np.mean(result.subsets[:, None] == on_classes.subsets))
    assert result.chance_overlap == pytest.approx((3**2 + 15**2) / 18**2)
    np.testing.assert_array_equal(on_classes.subsets, jr.select_variables(data, 3, 20).subsets[:12])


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
    result = jr.select_variables(jr.read_alignment(data("proteins/PF00014_mgap6.fasta.gz")), 10, 10, n_shuffles=0)
    assert result.relevance >= 4.52


def runs_of(*selections):
    """The subsets and values of all runs, also those of nulls and subsamples, and each best subset."""
    parts = [part for one in selections for part in (one, *one.nulls, *one.subsamples)]
    return [(part.subsets.tolist(), part.run_relevance.tolist(), part.best.tolist()) for part in parts]


@pytest.fixture
def computed(monkeypatch):
    """Collects the number of each run that is computed."""
    numbers = []
    runs = Search.runs

    def counted(search, first, stop, progress):
        numbers.extend(range(first, stop))
        return runs(search, first, stop, progress)

    monkeypatch.setattr(Search, "runs", counted)
    return numbers


def test_a_finished_checkpoint_extends_to_a_fresh_selection(computed, tmp_path):
    jr.select_variables(table(0), 5, 6, checkpoint=tmp_path / "runs.npz")
    extended = jr.select_variables(table(0), 5, 11, checkpoint=tmp_path / "runs.npz", base=2)
    assert computed == list(range(11))
    assert runs_of(extended) == runs_of(jr.select_variables(table(0), 5, 11, base=2))


def test_a_sweeps_checkpoint_holds_every_part_and_extends_to_fresh_selections(computed, tmp_path):
    options = {"partitions": "frequency", "n_null": 2, "n_subsamples": 1, "checkpoint": tmp_path / "runs.npz"}
    jr.selection_sweep(table(0), [5, 2], 5, **options)
    computed.clear()
    extended = jr.selection_sweep(table(0), [5, 2], 7, **options)
    assert computed == [5, 6] * 8
    fresh = (jr.select_variables(table(0), n, 7, n_null=2, n_subsamples=1) for n in (5, 2))
    assert runs_of(*extended.selections["frequency"]) == runs_of(*fresh)
    # Rows in another order have the same selection, but other shuffles and subsamples.
    for data, sizes in (table(0)[::-1], [5, 2]), (table(0), [2, 5]):
        with pytest.raises(ValueError, match="other inputs or settings"):
            jr.selection_sweep(data, sizes, 7, **options)


def test_base_scales_every_entropy_by_its_own_sample_and_changes_no_choice():
    options = {"n_runs": 3, "n_null": 1, "n_subsamples": 1}
    nats = jr.select_variables(table(0), 3, **options)
    sweep = jr.selection_sweep(table(0), 3, partitions="frequency", base="sample", **options)
    (scaled,) = sweep.selections["frequency"]
    pairs = (scaled, nats, 400), (*scaled.nulls, *nats.nulls, 400), (*scaled.subsamples, *nats.subsamples, 200)
    for found, expected, n_rows in pairs:
        for name in "relevance", "resolution", "run_relevance":
            np.testing.assert_allclose(getattr(found, name), getattr(expected, name) / np.log(n_rows))
        assert found.best.tolist() == expected.best.tolist()
        assert found.base == sweep.base == "sample"


def test_a_repr_shows_every_chosen_column_and_by_name_if_it_has_one():
    frame = pd.DataFrame(table(0, n_columns=25))
    assert f"best={list(range(25))}" in repr(jr.select_variables(frame, 25, 1))
    named = frame.add_prefix("site ")
    assert f"best_names={list(named)}" in repr(jr.select_variables(named, 25, 1))
    assert f"{{'frequency': {{25: {list(named)}}}}}" in repr(jr.selection_sweep(named, 25, 1, "frequency"))
    assert jr.select_variables(named.assign(flat=0.5)[["flat", "site 3"]], 1).best_names.tolist() == ["site 3"]


@pytest.mark.quick
@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: jr.select_variables(table(0), 0), "n must be a whole number"),
        (lambda: jr.select_variables(table(0), 19), "only 18 columns"),
        (lambda: jr.select_variables(table(0), 2, 10**9), "limit"),
        (lambda: jr.select_variables(table(0), 2, n_shuffles=10**9), "Lower n_shuffles"),
        (lambda: jr.select_variables(table(0), 2, n_shuffles=-1), "n_shuffles must be a whole number"),
        (lambda: jr.select_variables(table(0), 2, partition="K"), "unknown partition"),
        (lambda: jr.select_variables(np.random.default_rng(0).random((50, 3)), 2), "column 0 looks continuous"),
        (lambda: jr.select_variables(["ACD", "AC"], 1), "differ in length"),
        (lambda: jr.select_variables([1, 2, 3], 1), "must be a table"),
        (lambda: jr.select_variables(table(0), 2, 10**7, base=1), "base must be"),
        (lambda: jr.selection_sweep(table(0), []), "at least one size"),
    ],
)
def test_bad_input_names_the_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize(
    "accelerator",
    [Accelerator("gpu", 2**22), Accelerator("tpu", 2**32)],
    ids=["a few candidates", "all candidates, in 32 bits"],
)
def test_wide_runs_take_the_narrow_ones_steps(accelerator, unoptimised):
    # Values past 32 take two digits, and starts with these columns are cut short and refilled.
    data = np.column_stack([table(6, 12), np.random.default_rng(0).integers(0, 70, (400, 2))])
    narrow = jr.select_variables(data, 4, 6, n_shuffles=3)
    with emulating(accelerator):
        wide = jr.select_variables(data, 4, 6, n_shuffles=3)
    np.testing.assert_array_equal(wide.subsets, narrow.subsets)
    np.testing.assert_array_equal(wide.best, narrow.best)
    np.testing.assert_array_equal(wide.null_subsets, narrow.null_subsets)
    np.testing.assert_allclose(wide.null_dependence, narrow.null_dependence, atol=1e-5)
    np.testing.assert_allclose(wide.run_relevance, [entropies(data[:, mask])[1] for mask in wide.subsets], rtol=1e-6)
