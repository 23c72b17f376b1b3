from collections import Counter

import numpy as np
import pandas as pd
import pytest

import jaxrel as jr

pytestmark = pytest.mark.quick


def test_labels_are_never_converted():
    labels = ["001", "01", "1", "NA", 1, "1"]
    assert jr.count(labels).to_dict() == Counter(labels)
    assert jr.count(iter(labels)).to_dict() == jr.count(pd.Series(labels)).to_dict() == Counter(labels)


@pytest.mark.parametrize("width", [1, 8, 9, 64, 65, 300])
@pytest.mark.parametrize("values", [[False, True], [-1, 1], [7, 8], [0, 256], [-100, 100], [0.5, -0.0], ["a", "bc"]])
def test_rows_of_any_width_and_type(width, values):
    rng = np.random.default_rng(width)
    rows = np.array(values)[(rng.random((200, width)) < 0.5 / width).astype(int)]
    assert jr.count(rows).to_dict() == jr.count(rows.tolist()).to_dict() == Counter(map(tuple, rows.tolist()))


def test_a_frame_keeps_its_names_and_its_large_integers():
    tally = jr.count(pd.DataFrame({"id": [2**60, 2**60 + 1, 2**60], "x": [0.5, 0.5, 0.5]}))
    assert tally.columns == ("id", "x")
    assert tally.to_dict() == {(2**60, 0.5): 2, (2**60 + 1, 0.5): 1}


@pytest.mark.parametrize(
    "samples",
    [
        [1, None, 1, float("nan")],
        np.array([1, np.nan, 1, -np.nan]),
        np.array([[1, 2], [np.nan, 2], [1, 2], [-np.nan, 2]]),
        [(1, 2), (None, 2), (1, 2), (float("nan"), 2)],
        np.ma.array([1, 5, 1, 6], mask=[0, 1, 0, 1]),
        pd.Series([1, None, 1, None], dtype="Int64"),
        pd.Series(["a", None, "a", None], dtype="category"),
        pd.Series(pd.to_datetime(["2020", None, "2020", None])),
        pd.DataFrame({"a": ["x", None, "x", None], "b": 1}),
    ],
)
def test_missing_values_need_a_decision(samples):
    with pytest.raises(ValueError, match=r'observation 1 has a missing value.*missing="drop"'):
        jr.count(samples)
    assert jr.count(samples, missing="drop").counts.tolist() == [2]
    assert jr.count(samples, missing="state").counts.tolist() == [2, 2]


@pytest.mark.parametrize("samples", [np.array([3, 1, 3, 2, 1, 9]), list("abcaab"), np.eye(3)[[0, 1, 0, 2, 1, 1]]])
def test_tallies_add(samples):
    total = sum([jr.count(samples[:3]), jr.count(samples[3:])])
    assert total.to_dict() == jr.count(samples).to_dict()
    assert total.states.dtype == jr.count(samples).states.dtype


def test_missing_states_add_up_to_one_state():
    tally = jr.count(np.array([1, np.nan]), missing="state")
    assert (tally + tally).counts.tolist() == [2, 2]


@pytest.mark.parametrize("dtype", ["Int64", "category"])
@pytest.mark.parametrize("wrap", [pd.Series, pd.DataFrame, lambda values: values])
def test_large_integers_stay_apart_beside_a_gap(wrap, dtype):
    values = pd.array([2**53, 2**53 + 1, None], "Int64").astype(dtype)
    assert jr.count(wrap(values), missing="drop").counts.tolist() == [1, 1]


def test_tallies_of_different_columns_do_not_add():
    with pytest.raises(ValueError, match="different columns"):
        jr.count(pd.DataFrame({"a": [1]})) + jr.count(pd.DataFrame({"b": [1]}))


@pytest.mark.parametrize(
    ("samples", "cause"),
    [("text", "split"), ({"a": 1}, "counts already"), (np.zeros((2, 2, 2)), "reshape"), ([{1}], "hashable")],
)
def test_what_is_not_a_sample_is_refused(samples, cause):
    with pytest.raises(ValueError, match=cause):
        jr.count(samples)
