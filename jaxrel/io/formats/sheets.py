"""Tables that are not text: spreadsheets, Parquet files and arrays, as rows of text."""

import datetime
import io
from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from jaxrel._optional import require
from jaxrel._options import option
from jaxrel.io.files import FilePath, open_bytes, suffix_of
from jaxrel.io.formats.arrays import read_arrays

WORKBOOKS = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
PARQUET = ".parquet", ".pq"
ARRAYS = ".npy", ".npz", ".mat"
SUFFIXES = *WORKBOOKS, *PARQUET, *ARRAYS
_CELLS_AT_ONCE = 2**18


def _text(value: object) -> str:
    """A cell as a CSV file would have it. A missing value is empty."""
    if isinstance(value, float):
        return "" if value != value else str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return "" if value is None else value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _chosen(names: Sequence[str], sheet: str | None, path: FilePath, kind: str) -> str:
    fits = [name for name in names if sheet is None or name.casefold().strip() == sheet.casefold().strip()]
    if not names:
        raise ValueError(f"{path} is empty")
    if len(fits) != 1:
        listed = ", ".join(map(repr, names))
        raise ValueError(f"{path} has the {kind}s {listed:.300}; choose one with {option('sheet=')}")
    return fits[0]


def _workbook(path: FilePath, sheet: str | None) -> Iterator[list[str]]:
    import python_calamine as calamine

    try:
        with open_bytes(path) as file:
            book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names}
    except calamine.CalamineError as error:
        raise ValueError(f"{path} is not a spreadsheet that can be read ({error})") from None
    shown = {x.name for x in book.sheets_metadata if sheet or x.visible == calamine.SheetVisibleEnum.Visible}
    cells = sheets[_chosen([name for name in sheets if sheets[name].height and name in shown], sheet, path, "sheet")]
    assert cells.start is not None
    yield from [[]] * cells.start[0]  # so that lines are numbered as the spreadsheet's rows
    yield from (
        [x.value if isinstance(x, calamine.CellError) else _text(x) for x in row]
        for row in cells.to_python(preserve_errors=True)
    )


def _parquet(path: FilePath) -> Iterator[list[str]]:
    parquet = require("pyarrow.parquet", "parquet")
    with open_bytes(path) as file:
        try:
            table = parquet.ParquetFile(file if file.seekable() else io.BytesIO(file.read()))
        except ValueError as error:
            raise ValueError(f"{path} is not a Parquet file ({error})") from None
        # pandas stores its index last, but writes it first in a CSV file.
        index = [x for x in (table.schema_arrow.pandas_metadata or {}).get("index_columns", []) if isinstance(x, str)]
        names = index + [name for name in table.schema_arrow.names if name not in index]
        names[1:] = [name for name in names[1:] if not name.startswith("__index_level_")]
        yield ["" if name.startswith("__index_level_") else name for name in names]
        for batch in table.iter_batches(max(1, _CELLS_AT_ONCE // len(names))):
            yield from map(list, zip(*(map(_text, batch[name].to_pylist()) for name in names), strict=True))


def _array_rows(array: np.ndarray) -> Iterator[list[str]]:
    step = max(1, _CELLS_AT_ONCE // array.shape[1])
    for first in range(0, len(array), step):
        values, codes = np.unique(array[first : first + step], return_inverse=True)
        texts = np.array([_text(x) for x in (values.astype(int) if values.dtype == bool else values).tolist()], object)
        yield from texts[codes.reshape(-1, array.shape[1])].tolist()


def _arrays(path: FilePath, sheet: str | None) -> tuple[Iterable[list[str]], bool]:
    arrays = {name: x.squeeze() if suffix_of(path) == ".mat" else x for name, x in read_arrays(path).items()}
    if sheet is not None or len({x.shape for x in arrays.values()}) != 1 or next(iter(arrays.values())).ndim != 1:
        name = _chosen(list(arrays), sheet, path, "array")
        arrays = {name: arrays[name]}
    name, array = next(iter(arrays.items()))
    if array.dtype.kind == "O" or array.ndim not in (1, 2) or not array.size:
        raise ValueError(f"{path}: {name} has shape {array.shape} and type {array.dtype}; a table has one or two axes")
    if len(arrays) == 1 and not array.dtype.names:
        return _array_rows(array.reshape(len(array), -1)), False
    columns = arrays if len(arrays) > 1 else {field: array[field] for field in array.dtype.names or ()}
    cells = zip(*(map(_text, x.tolist()) for x in columns.values()), strict=True)
    return [list(columns), *map(list, cells)], True


def read_sheet(path: FilePath, sheet: str | None) -> tuple[Iterable[list[str]], bool | None]:
    """The rows of a file with one of the `SUFFIXES`; and whether the first is a header, or None if that is open."""
    if suffix_of(path) in WORKBOOKS:
        return _workbook(path, sheet), None
    return (_parquet(path), True) if suffix_of(path) in PARQUET else _arrays(path, sheet)
