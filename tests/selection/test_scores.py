from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import jaxrel as jr
from tests.oracles.subsets import entropies, table


@pytest.mark.quick
@pytest.mark.parametrize(("base", "unit"), [(None, 1), (2, np.log(2)), ("sample", np.log(400))])
def test_scores_equal_counting_tuples(base, unit):
    data = table(0)
    masks = np.random.default_rng(1).random((3, 20, 18)) < np.linspace(0, 1, 20)[:, None]
    scores = jr.score_subsets(data, masks, base=base)
    expected = np.array([entropies(data[:, mask]) for mask in masks.reshape(-1, 18)]).T.reshape(2, 3, 20)
    np.testing.assert_allclose([scores.resolution, scores.relevance], expected / unit, atol=1e-12)
    assert scores.base == base


def test_rows_that_differ_in_one_of_many_columns_or_values_stay_apart(unoptimised):
    row = np.arange(3000)
    data = np.column_stack([np.eye(3000, 300, dtype=int), row % 1500 * 2**40, row % 7 == 0])
    is_wide = np.arange(302) < 300
    scores = jr.score_subsets(data, [is_wide, ~is_wide])
    expected = entropies(data[:, is_wide]), entropies(data[:, ~is_wide])
    np.testing.assert_allclose(np.c_[scores.resolution, scores.relevance], expected)


def test_scores_match_pymap(data, unoptimised):
    stocks = pd.read_csv(data("stocks/pymap_nasdaq_m1.csv"), index_col=0)
    expected = pd.read_csv(Path(__file__).parents[1] / "reference/nasdaq_subsets.csv")  # by potestiolab/pymap
    scores = jr.score_subsets(stocks, [np.isin(range(10), np.int_(x[1:-1].split())) for x in expected["columns"]])
    assert len(expected) == 1023
    np.testing.assert_allclose(scores.to_frame().iloc[:, 1:], expected.iloc[:, 1:], rtol=0, atol=1e-6)


def test_names_labels_and_missing_values():
    frame = pd.DataFrame({"a": ["1", "01", 1, "1"], "b": pd.array([2**60, 2**60 + 1, None, None]), "c": 0.5})
    with pytest.raises(ValueError, match="row 2 has a missing value in column 'b'"):
        jr.score_subsets(frame, [True] * 3)
    scores = jr.score_subsets(frame, np.eye(3, dtype=bool), missing="state")
    np.testing.assert_allclose(scores.resolution, np.log(2) * np.array([1.5, 1.5, 0]))
    assert jr.score_subsets(frame, [False, True, False], missing="drop").resolution == pytest.approx(np.log(2))
    assert scores.to_frame()["columns"].tolist() == [("a",), ("b",), ("c",)]


def test_indices_do_not_pass_for_a_mask():
    with pytest.raises(ValueError, match="boolean mask"):
        jr.score_subsets(table(0), [[0, 3]])
