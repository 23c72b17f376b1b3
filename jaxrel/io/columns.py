"""A table whose columns are variables."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.io.layout import is_text
from jaxrel.io.tables import empty_cell, open_table
from jaxrel.io.text import FilePath, note

if TYPE_CHECKING:
    import pandas as pd


def read_columns(
    path: FilePath,
    columns: Sequence[str | int] = (),
    *,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str = "utf-8-sig",
) -> "pd.DataFrame":
    """Read a table as text, indexed by line number. An empty cell is "". The arguments are `read_observations`'."""
    from unicodedata import normalize

    import pandas as pd

    class Cells(dict[str, str]):
        """Equal cells share one string, so that a large table of few values stays small."""

        def __missing__(self, cell: str) -> str:
            self[cell] = normalize("NFC", cell.strip())
            return self[cell]

    with open_table(path, columns, header, separator, encoding) as table:
        positions = [table.position(column) for column in columns] or table.data_columns()
        lines, rows, tidy = [], [], Cells().__getitem__
        for line, cells in table.rows:
            lines.append(line)
            rows.append(list(map(tidy, map(cells.__getitem__, positions))))
    frame = pd.DataFrame(np.array(rows, object), pd.Index(lines, name="line"), map(table.name, positions), object)
    frame.attrs.update(path=str(path), decimal_comma=table.separator != ",")
    return frame


def without_gaps(frame: "pd.DataFrame", missing: str) -> "pd.DataFrame":
    """Apply the rule for empty cells to a table from `read_columns`."""
    empty = frame.to_numpy() == ""
    if missing == "state" or not empty.any():
        return frame
    row, column = np.argwhere(empty)[0]
    if missing == "raise" or empty.any(axis=1).all():
        raise empty_cell(frame.attrs["path"], frame.index[row], frame.columns[column])
    note(f"dropped {empty.any(axis=1).sum():,} with an empty cell, from line {frame.index[row]} on")
    return frame[~empty.any(axis=1)]


def without_row_names(frame: "pd.DataFrame") -> "pd.DataFrame":
    """A table of numbers without a first column of names, dates or times."""
    name = frame.columns[0]
    if all(map(is_text, frame.iloc[:100, 0])) or re.fullmatch(r"(?i)date|day|year|month|time\w*|index|id|step", name):
        note(f"left out the first column, {name}, as row names")
        return frame.iloc[:, 1:]
    return frame


def as_numbers(frame: "pd.DataFrame") -> "pd.DataFrame":
    """The cells from `read_columns` as finite floats. A decimal comma is fine unless commas separate the columns."""
    import pandas as pd

    cells = pd.Series(frame.to_numpy().ravel(), dtype=object)
    try:
        values = cells.to_numpy(float)
    except ValueError:
        comma = frame.attrs["decimal_comma"] and not cells.str.contains(".", regex=False).any()
        values = pd.to_numeric(cells.str.replace(",", ".") if comma else cells, errors="coerce").to_numpy(float)
    if not (finite := np.isfinite(values)).all():
        row, column = divmod(int(finite.argmin()), frame.shape[1])
        raise ValueError(
            f"{frame.attrs['path']}, line {frame.index[row]}: column {frame.columns[column]} holds"
            f" {frame.iat[row, column]!r:.40}, which is not a plain number"
        )
    return pd.DataFrame(values.reshape(frame.shape), frame.index, frame.columns)
