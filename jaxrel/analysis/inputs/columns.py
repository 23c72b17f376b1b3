"""A table of discrete columns in any accepted form, checked and numbered."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from jaxrel.analysis.inputs.containers import from_polars, masked_as_none
from jaxrel.analysis.inputs.counts import dense, is_pandas, refuse_tracer
from jaxrel.analysis.inputs.labels import label_array, label_codes
from jaxrel.analysis.inputs.observations import MISSING, Missing
from jaxrel.analysis.inputs.options import one_of
from jaxrel.analysis.inputs.unique import numbered
from jaxrel.records.alignment import Alignment

MAX_ROWS = 2**25  # a run of variable selection needs about 200 bytes for each


@dataclass(frozen=True)
class Columns:
    """Checked columns."""

    codes: np.ndarray
    """`(columns, rows)`: each column's values, numbered from 0."""
    names: np.ndarray
    gap_share: np.ndarray | None
    """Of each column of an alignment."""


def _has_fraction(value: Any) -> bool:
    try:
        return float(value.replace(",", ".") if isinstance(value, str) else value) % 1 > 0
    except (TypeError, ValueError):
        return False


def _numbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An integer from 0 for each value, one for all missing ones; and which are missing."""
    if values.dtype.itemsize == 1 and values.dtype.kind in "biuS":
        values = np.ascontiguousarray(values).view(np.uint8)
        number = np.cumsum(np.bincount(values) > 0) - 1
        return number.astype(np.uint8)[values], np.zeros(len(values), bool)
    codes, absent = label_codes(values)
    if absent.any():
        codes = numbered(np.where(absent, -1, codes))[1]
    return codes.astype(np.min_scalar_type(codes.max())), absent


def _split(data: Any) -> tuple[list[np.ndarray], np.ndarray]:
    """Each column's values, and the columns' names."""
    if isinstance(data, Alignment):
        return list(np.ascontiguousarray(data.letters.T)), data.positions
    if is_pandas(data, "DataFrame"):
        plain = (x.to_numpy(None if isinstance(x.dtype, np.dtype) else object) for _, x in data.items())
        return list(plain), data.columns.to_numpy()
    if isinstance(data, list | tuple):
        data = [list(row) if isinstance(row, str) else row for row in data]
        if len(widths := {len(row) for row in data if hasattr(row, "__len__")}) > 1:
            raise ValueError(f"the rows differ in length, from {min(widths)} to {max(widths)}; align them first")
    array = label_array(masked_as_none(data))
    if array.ndim != 2:
        raise ValueError(f"data must be a table (rows, columns) or an alignment, not shape {array.shape}")
    return list(array.T), np.arange(array.shape[1])


def as_columns(data: Any, missing: Missing = "raise", max_rows: int = MAX_ROWS) -> Columns:
    """Check an alignment, a DataFrame, a 2-D array or a list of rows. A string in a list is a row of letters."""
    refuse_tracer(data, "subset_spectrum")
    one_of("missing", missing, MISSING)
    data = from_polars(dense(data))
    columns, names = _split(data)
    if not columns or not len(columns[0]):
        raise ValueError("the table has no rows or no columns")
    if len(columns[0]) > max_rows:
        raise ValueError(f"there are {len(columns[0]):,} rows; the limit here is {max_rows:,}")
    numbered, incomplete = [], np.zeros(len(columns[0]), bool)
    categorical = [dtype == "category" for dtype in data.dtypes] if is_pandas(data, "DataFrame") else None
    for index, (name, values) in enumerate(zip(names.tolist(), columns, strict=True)):
        codes, absent = _numbered(values)
        if missing == "raise" and absent.any():
            raise ValueError(
                f"row {absent.argmax()} has a missing value in column {name!r}; pass missing='drop' to leave such"
                " rows out, or missing='state' to count it as a value"
            )
        n_values = int(codes.max()) + 1
        many = n_values > min(100, len(codes) / 2) and not (categorical and categorical[index])
        if many and values.dtype.kind not in "biu" and any(map(_has_fraction, values[:1000].tolist())):
            raise ValueError(
                f"column {name!r} looks continuous ({n_values:,} different values in {len(codes):,} rows);"
                " bin it first, as with pandas.qcut"
            )
        numbered.append(codes)
        incomplete |= absent
    codes = np.stack(numbered)
    if missing == "drop":
        if incomplete.all():
            raise ValueError("every row has a missing value")
        codes = codes[:, ~incomplete]
    return Columns(codes, names, data.gap_share if isinstance(data, Alignment) else None)
