"""Containers that `numpy.asarray` would misread: it drops masks, and gives a frame's columns one common type."""

import sys
from typing import Any

import numpy as np


def has_masked(value: object) -> bool:
    """Whether `value` hides an entry behind a mask, also inside lists."""
    if not isinstance(value, list | tuple):
        return isinstance(value, np.ma.MaskedArray) and np.ma.is_masked(value)
    may_hide = any(issubclass(kind, list | tuple | np.ma.MaskedArray) for kind in set(map(type, value)))
    return may_hide and any(map(has_masked, value))


def unmasked(value: object, name: str, dtype: type | None = None) -> np.ndarray:
    """`value` as an array, for an argument in which a missing entry can have no meaning."""
    if has_masked(value):
        raise ValueError(f"{name} has masked values; fill them in, or leave them out")
    return np.asarray(value, dtype)


def masked_as_none(value: Any) -> Any:
    """`value`, as lists with None for each masked entry if it has any."""
    if not has_masked(value):
        return value
    return list(map(masked_as_none, value)) if isinstance(value, list | tuple) else value.tolist()


def from_polars(value: object) -> Any:
    """A polars frame or series as that of pandas, with each column in its own type. Anything else stays as it is."""
    polars = sys.modules.get("polars")
    if polars is None or not isinstance(value, polars.DataFrame | polars.Series):
        return value
    import pandas as pd

    if isinstance(value, polars.DataFrame):
        return pd.DataFrame({column.name: from_polars(column) for column in value.get_columns()})
    # Beside a null, integers would become floats.
    return pd.Series(value.to_list(), dtype=object) if value.null_count() else pd.Series(value.to_numpy())
