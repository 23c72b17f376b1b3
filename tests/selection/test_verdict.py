from dataclasses import replace
from itertools import combinations

import numpy as np
import pytest

import jaxrel as jr
from jaxrel.analysis.inputs.options import host_generator, key_of
from jaxrel.analysis.selection.search import REFERENCE, SHUFFLE
from tests.oracles.subsets import entropies, planted, sector, table


def shuffled(data, *stream):
    return host_generator(key_of(0), *stream).permuted(data.T, axis=1).T


def if_shuffled(data, columns):
    """H[s] and H[K], on average over the shuffles that are never searched."""
    return np.mean([entropies(shuffled(data, REFERENCE, i)[:, columns]) for i in range(4)], axis=0)


def test_the_table_and_its_shuffles_get_the_same_runs_and_the_same_score():
    data = table(1)
    result = jr.select_variables(data, 4, 5, n_shuffles=6, n_null=2, base=2)
    np.testing.assert_array_equal(result.null_subsets[:2], [null.subsets[:2] for null in result.nulls])
    tables = [data, *(shuffled(data, SHUFFLE, i) for i in range(6))]
    ends = zip(tables, [result.subsets[:2], *result.null_subsets], strict=True)
    gains = np.array([[if_shuffled(data, x)[0] - entropies(rows[:, x])[0] for x in runs] for rows, runs in ends])
    np.testing.assert_allclose([result.run_dependence, *result.null_dependence], gains / np.log(2), atol=1e-12)
    assert result.dependence == pytest.approx(if_shuffled(data, result.best)[0] / np.log(2) - result.resolution)
    assert result.p_value == np.mean(gains.sum(axis=1) >= gains[0].sum())
    assert result.null_overlap == pytest.approx(np.mean([one == other for one, other in result.null_subsets]))
    assert "19 shuffles or more" in result.verdict


def test_the_verdict_changes_no_choice_and_survives_saving(tmp_path):
    plain = jr.select_variables(table(0), 5, 6, n_shuffles=0)
    jr.save(jr.select_variables(table(0), 5, 6), tmp_path / "selection.npz")
    result = jr.load(tmp_path / "selection.npz")
    np.testing.assert_array_equal(result.subsets, plain.subsets)
    np.testing.assert_array_equal(result.best, plain.best)
    assert np.isnan([plain.p_value, plain.null_overlap, *plain.excess_frequency]).all()
    assert result.verdict.startswith("There is no evidence")
    shuffled_share = result.null_subsets.reshape(48, 18).mean(axis=0)
    np.testing.assert_allclose(result.to_frame().excess_frequency, plain.frequency - shuffled_share)


def test_the_verdict_tells_a_sector_from_columns_that_shuffles_choose_too():
    found = jr.select_variables(sector(0), 6, 20)
    assert found.p_value == 1 / 25
    assert "and the choice reflects more than" in found.verdict
    assert found.excess_frequency.argmax() < 6
    assert "the best 6 show no dependence" in replace(found, dependence=0.0).verdict
    # These five depend on each other, but they are also the only columns of three values.
    assert "but the choice mostly reflects" in jr.select_variables(planted(), 5, 20).verdict


def test_one_column_has_nothing_to_depend_on():
    assert jr.select_variables(table(0), 1, 2).p_value == 1


def test_beyond_the_null_finds_the_greatest_excess_and_runs_end_at_local_ones(tmp_path):
    data = table(2)[:, :9]
    excess = {x: entropies(data[:, x])[1] - if_shuffled(data, x)[1] for x in combinations(range(9), 3)}
    options = {"n_shuffles": 0, "checkpoint": tmp_path / "runs.npz"}
    result = jr.select_variables(data, 3, 4, beyond_null=True, **options)
    assert tuple(result.best) == max(excess, key=excess.get)
    assert result.excess_relevance == pytest.approx(max(excess.values()))
    for mask, relevance in zip(result.subsets, result.run_relevance, strict=True):
        assert relevance == pytest.approx(entropies(data[:, mask])[1])
        assert excess[tuple(np.flatnonzero(mask))] == max(x for near, x in excess.items() if mask[[near]].sum() >= 2)
    with pytest.raises(ValueError, match="other inputs or settings"):
        jr.select_variables(data, 3, 4, **options)
