"""Equality in type, value, dtype and shape, all the way down."""

import dataclasses

import numpy as np
import pandas as pd


def assert_identical(found, expected):
    assert type(found) is type(expected), (found, expected)
    if expected is np.ma.masked:
        assert found is expected
    elif dataclasses.is_dataclass(expected):
        for field in dataclasses.fields(expected):
            assert_identical(getattr(found, field.name), getattr(expected, field.name))
    elif isinstance(expected, pd.Series):
        pd.testing.assert_series_equal(found, expected, check_exact=True)
    elif isinstance(expected, pd.DataFrame):
        pd.testing.assert_frame_equal(found, expected, check_exact=True)
        assert found.attrs == expected.attrs
    elif isinstance(expected, np.ma.MaskedArray):
        assert_identical(found.data, expected.data)
        assert_identical(found.mask, expected.mask)
        assert_identical(found.filled(), expected.filled())
    elif isinstance(expected, np.ndarray):
        assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
        if expected.dtype.hasobject:
            assert_identical(list(found.flat), list(expected.flat))
        else:
            assert found.tobytes() == expected.tobytes()
    elif isinstance(expected, dict):
        assert_identical(list(found.items()), list(expected.items()))
    elif isinstance(expected, list | tuple):
        for pair in zip(found, expected, strict=True):
            assert_identical(*pair)
    elif isinstance(expected, int | str | bytes | frozenset):
        assert found == expected
    else:  # unlike ==, this holds for NaN, and tells -0.0 from 0.0 and one time zone from another
        assert repr(found) == repr(expected)
        assert getattr(found, "unit", None) == getattr(expected, "unit", None)
