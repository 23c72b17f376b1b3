"""A table of discrete columns in any accepted form, checked and numbered."""

from dataclasses import dataclass

import numpy as np

from jaxrel.analysis.inputs.containers import dense, from_polars, is_pandas, masked_as_none, refuse_tracer
from jaxrel.analysis.inputs.labels import label_array, label_codes
from jaxrel.analysis.inputs.observations import MISSING, Missing
from jaxrel.analysis.inputs.options import check_size, one_of
from jaxrel.records.alignment import Alignment

MAX_ROWS = 2**25
_BYTES_PER_ROW = 200  # in a run of variable selection
_MANY_VALUES = 100  # a column with more, or with more than half as many as it has rows, may hold measurements


@dataclass(frozen=True)
class Columns:
    """Checked columns."""

    codes: np.ndarray
    """`(columns, rows)`: each column's values, numbered from 0."""
    names: np.ndarray
    gap_share: np.ndarray | None
    """Of each column of an alignment."""


def _has_fraction(value: str | float) -> bool:
    try:
        return float(value.replace(",", ".") if isinstance(value, str) else value) % 1 > 0
    except (TypeError, ValueError):
        return False


def _refuse_continuous(name: object, values: np.ndarray, n_values: int) -> None:
    many = n_values > min(_MANY_VALUES, len(values) / 2)
    if many and values.dtype.kind not in "biu" and any(map(_has_fraction, values[:1000].tolist())):
        raise ValueError(
            f"column {name!r} looks continuous ({n_values:,} different values in {len(values):,} rows);"
            " bin it first, as with pandas.qcut"
        )


def _split(data: object) -> tuple[list[np.ndarray], np.ndarray, np.ndarray]:
    """Each column's values, its name, and whether it is declared to hold categories."""
    if isinstance(data, Alignment):
        return list(np.ascontiguousarray(data.letters.T)), data.positions, np.ones(len(data.positions), bool)
    if is_pandas(data, "DataFrame"):
        columns = [x.to_numpy(None if isinstance(x.dtype, np.dtype) else object) for _, x in data.items()]
        return columns, data.columns.to_numpy(), np.array([dtype == "category" for dtype in data.dtypes])
    if isinstance(data, list | tuple):
        data = [list(row) if isinstance(row, str) else row for row in data]
        if len(widths := {len(row) for row in data if hasattr(row, "__len__")}) > 1:
            raise ValueError(f"the rows differ in length, from {min(widths)} to {max(widths)}; align them first")
    array = label_array(masked_as_none(data))
    if array.ndim != 2:
        raise ValueError(f"data must be a table (rows, columns) or an alignment, not shape {array.shape}")
    return list(array.T), np.arange(array.shape[1]), np.zeros(array.shape[1], bool)


def as_columns(data: object, missing: Missing = "raise", max_rows: int = MAX_ROWS) -> Columns:
    """Check an alignment, a DataFrame, a 2-D array or a list of rows. A string in a list is a row of letters."""
    refuse_tracer(data, "subset_spectrum")
    one_of("missing", missing, MISSING)
    columns, names, categorical = _split(from_polars(dense(data)))
    if not columns or not (n_rows := len(columns[0])):
        raise ValueError("the table has no rows or no columns")
    check_size(n_rows, "rows", limit=max_rows, n_bytes=_BYTES_PER_ROW * n_rows, remedy="Pass fewer")
    numbered = []
    incomplete = np.zeros(n_rows, bool)
    for name, values, is_categorical in zip(names.tolist(), columns, categorical, strict=True):
        # Letters and booleans are numbered far faster as integers.
        codes, absent = label_codes(values.view(np.uint8) if values.dtype.itemsize == 1 else values)
        if missing == "raise" and absent.any():
            raise ValueError(
                f"row {absent.argmax()} has a missing value in column {name!r}; pass missing='drop' to leave such"
                " rows out, or missing='state' to count it as a value"
            )
        largest = int(codes.max())
        if not is_categorical:
            _refuse_continuous(name, values, largest + 1)
        numbered.append(codes.astype(np.min_scalar_type(largest)))
        incomplete |= absent
    codes = np.stack(numbered)
    if missing == "drop":
        if incomplete.all():
            raise ValueError("every row has a missing value")
        codes = codes[:, ~incomplete]
    return Columns(codes, names, data.gap_share if isinstance(data, Alignment) else None)
