"""Tables that are not text: spreadsheets, Parquet files and arrays."""

import datetime
import io
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxrel._options import option
from jaxrel.io.files import FilePath, open_bytes, suffix_of
from jaxrel.io.formats.arrays import read_arrays
from jaxrel.io.table.cells import TEXT
from jaxrel.io.table.source import HEAD_LINES, Piece, Source

WORKBOOKS = ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods"
PARQUET = ".parquet", ".pq"
ARRAYS = ".npy", ".npz", ".mat"
SUFFIXES = *WORKBOOKS, *PARQUET, *ARRAYS
_CELLS_AT_ONCE = 2**22
_HEAD_CELLS = 2**16


def _text(value: object) -> str:
    """A cell as a CSV file would have it. A missing value is empty."""
    if isinstance(value, float):
        return "" if value != value else str(int(value)) if value.is_integer() else repr(value)
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    return "" if value is None else value.decode(errors="backslashreplace") if isinstance(value, bytes) else str(value)


def _typed(column: pa.Array) -> pa.Array:
    """A column as numbers, which are integers if they can be; or as text, if it has a gap or holds anything else."""
    if pa.types.is_floating(column.type):
        column = pc.add(column.cast(pa.float64()), 0.0)  # so that -0 is 0
        with suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        if not pc.any(column.is_null(nan_is_null=True)).as_py():
            return column
        return pc.if_else(column.is_null(nan_is_null=True), "", column.cast(TEXT))
    if column.type in (pa.string(), TEXT) or pa.types.is_dictionary(column.type):
        return column.cast(TEXT).fill_null("")
    return pa.array(map(_text, column.to_pylist()), TEXT)


def _source(batches: Iterable[Sequence[pa.Array]], first_line: int, header: bool | list[str] | None) -> Source:
    """The source of `batches` of columns, whose first row counts as `first_line`."""

    def numbered() -> Iterator[Piece]:
        line = first_line
        for batch in batches:
            columns = pa.Table.from_arrays(list(map(_typed, batch)), list(map(str, range(len(batch)))))
            lines = line + np.arange(len(columns))
            line += len(columns)
            stated = range(lines[0], line) if len(batch) == 1 and header is not None else ()
            yield Piece(lines, np.full(len(lines), len(batch)), columns, stated)

    def cut(piece: Piece, rows: slice) -> Piece:
        return Piece(piece.lines[rows], piece.widths[rows], piece.columns[rows], piece.stated)

    rest = numbered()
    first = next(rest)
    head = cut(first, slice(min(HEAD_LINES, max(_HEAD_CELLS // first.columns.num_columns, 16))))
    return Source(head, lambda line, *_: chain([cut(first, slice(max(line - first_line, 0), None))], rest), header)


def chosen(names: Sequence[str], sheet: str | None, path: FilePath, kind: str) -> str:
    """The one of the `names` that `sheet` asks for, or the only one."""
    fits = [name for name in names if sheet is None or name.casefold().strip() == sheet.casefold().strip()]
    if not names:
        raise ValueError(f"{path} is empty")
    if len(fits) != 1:
        listed = ", ".join(map(repr, names))
        raise ValueError(f"{path} has the {kind}s {listed:.300}; choose one with {option('sheet=')}")
    return fits[0]


def read_workbook(path: FilePath, sheet: str | None) -> tuple[np.ndarray, tuple[int, int]]:
    """A sheet's cells as text, and how many empty rows and columns come before them."""
    import python_calamine as calamine

    try:
        with open_bytes(path) as file:
            book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(file.read()))
        tells_merged = suffix_of(path) != ".ods"
        sheets = {name: book.get_sheet_by_name(name, load_merged_cells=tells_merged) for name in book.sheet_names}
    except calamine.CalamineError as error:
        raise ValueError(f"{path} is not a spreadsheet that can be read ({error})") from None
    shown = {x.name for x in book.sheets_metadata if sheet or x.visible == calamine.SheetVisibleEnum.Visible}
    found = sheets[chosen([name for name in sheets if sheets[name].height and name in shown], sheet, path, "sheet")]
    rows = found.to_python(preserve_errors=True)
    cells = np.array([[x.value if isinstance(x, calamine.CellError) else _text(x) for x in y] for y in rows], object)
    assert found.start is not None
    for corners in (tells_merged and found.merged_cell_ranges) or ():
        # A merged cell holds for each of its rows. Across columns, it is a title or a remark.
        (top, left), (bottom, _) = np.subtract(corners, found.start)
        if 0 <= top < len(cells) and 0 <= left < cells.shape[1]:
            cells[top : bottom + 1, left] = cells[top, left]
    return cells, found.start


def _parquet(file: io.IOBase, path: FilePath) -> Source:
    from pyarrow import parquet

    try:
        table = parquet.ParquetFile(file if file.seekable() else io.BytesIO(file.read()))
    except ValueError as error:
        raise ValueError(f"{path} is not a Parquet file ({error})") from None
    if not table.metadata.num_rows:
        raise ValueError(f"{path} has a header but no rows")
    # pandas stores its index last, but writes it first in a CSV file. Of a range it stores only the ends.
    index = (table.schema_arrow.pandas_metadata or {}).get("index_columns", [])
    stored = [name for name in index if isinstance(name, str)]
    names = stored + [name for name in table.schema_arrow.names if name not in stored]
    names[1:] = [name for name in names[1:] if not name.startswith("__index_level_")]
    batches = (batch.select(names).columns for batch in table.iter_batches(max(1, _CELLS_AT_ONCE // len(names))))
    source = _source(batches, 2, ["" if name.startswith("__index_level_") else name for name in names])
    ranges = [range(x["start"], x["stop"], x["step"]) for x in index if isinstance(x, dict)]
    return source._replace(row_numbers=next((x for x in ranges if len(x) == table.metadata.num_rows), None))


def _arrays(path: FilePath, sheet: str | None) -> Source:
    arrays = {name: x.squeeze() if suffix_of(path) == ".mat" else x for name, x in read_arrays(path).items()}
    if sheet is not None or len({x.shape for x in arrays.values()}) != 1 or next(iter(arrays.values())).ndim != 1:
        name = chosen(list(arrays), sheet, path, "array")
        arrays = {name: arrays[name]}
    name, array = next(iter(arrays.items()))
    if array.dtype.kind in "Oc" or array.ndim not in (1, 2) or not array.size:
        kind = f"shape {array.shape} and type {array.dtype}"
        raise ValueError(f"{path}: {name} has {kind}; a table has one or two axes, of real numbers or text")
    if len(arrays) == 1 and not array.dtype.names:
        return _source([[_column(x) for x in array.reshape(len(array), -1).T]], 1, False)
    columns = arrays if len(arrays) > 1 else {field: array[field] for field in array.dtype.names or ()}
    return _source([list(map(_column, columns.values()))], 2, list(columns))


def _column(values: np.ndarray) -> pa.Array:
    if values.dtype.kind not in "biuf":
        return pa.array(map(_text, values.tolist()), TEXT)
    return pa.array(values.astype(np.int8 if values.dtype == bool else values.dtype.newbyteorder("=")))


@contextmanager
def open_sheet(path: FilePath, sheet: str | None, header: bool | None) -> Iterator[Source]:
    """Start reading a file with one of the `SUFFIXES`. Only a spreadsheet leaves its `header` open."""
    if suffix_of(path) in WORKBOOKS:
        cells, (n_above, n_left) = read_workbook(path, sheet)
        source = _source([[pa.array(column, TEXT) for column in cells.T]], n_above + 1, None)
        yield source._replace(header=header, first_number=n_left + 1)
    elif suffix_of(path) in PARQUET:
        with open_bytes(path) as file:
            yield _parquet(file, path)
    else:
        yield _arrays(path, sheet)
