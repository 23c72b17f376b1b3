import numpy as np
import pytest

import jaxrel as jr
from jaxrel.analysis.inputs import spectra
from jaxrel.analysis.inputs.labels import label_codes
from jaxrel.analysis.inputs.unique import counted, numbered, ranks

pytestmark = pytest.mark.quick

KINDS = [np.int8, np.uint8, np.int32, np.uint32, np.int64, np.uint64]


def spread_out(kind):
    """Many values of a kind: close together at each end of its range and around 0, and over all of it."""
    low, high, rng = np.iinfo(kind).min, np.iinfo(kind).max, np.random.default_rng(0)
    for ends in (low, low + 90), (high - 90, high), (max(low, -40), 40), (3, 60), (0, min(high, 2**31)), (low, high):
        values = rng.integers(*ends, 3000, kind, endpoint=True)
        yield from (np.append(values, np.array(ends, kind)), values[values % 7 > 0], values[::-2])


@pytest.mark.parametrize("kind", KINDS)
def test_the_shortcuts_equal_numpys_unique(kind):
    for values in spread_out(kind):
        distinct, codes, counts = np.unique(values, return_inverse=True, return_counts=True)
        for found, expected in zip(
            (*counted(values), *numbered(values)), (distinct, counts, distinct, codes), strict=True
        ):
            np.testing.assert_array_equal(found, expected, strict=True)


def test_objects_are_numbered_as_they_come_and_missing_values_are_one():
    labels = ["b", float("nan"), 1, "1", None, ("b", None), "b", ("b", float("nan")), 1.0]
    codes, absent = label_codes(np.fromiter(labels, object))
    assert codes.tolist() == [0, 1, 2, 3, 1, 4, 0, 4, 2]
    assert np.flatnonzero(absent).tolist() == [1, 4, 5, 7]


def test_ranks_equal_searchsorted():
    values = np.random.default_rng(0).zipf(1.3, 5000) - 1
    ordered = np.unique(values[values > 0])
    np.testing.assert_array_equal(ranks(ordered, values), np.searchsorted(ordered, values, "right"))


@pytest.mark.parametrize("shape", [(1, 700), (2, 700), (40, 30)])
@pytest.mark.parametrize("scale", [1, 2**33])
def test_spectra_that_are_sorted_in_pieces_equal_those_of_whole_rows(shape, scale, monkeypatch):
    monkeypatch.setattr(spectra, "_PIECE", 100)
    counts = scale * (np.random.default_rng(0).geometric(0.1, shape) - 1)
    counts[:, : shape[1] // 2] = 0
    for row, frequency, multiplicity in zip(counts, *jr.spectrum(counts), strict=True):
        found = frequency[multiplicity > 0], multiplicity[multiplicity > 0]
        np.testing.assert_array_equal(found, np.unique(row[row > 0], return_counts=True))
