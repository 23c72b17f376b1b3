"""A table whose columns are variables."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING, Unpack

import numpy as np

from jaxrel.io.files import FilePath, note
from jaxrel.io.table.batches import coded
from jaxrel.io.table.cells import read_cells
from jaxrel.io.table.numbers import MINUS, is_number, parse_floats
from jaxrel.io.table.reader import Layout, empty_cell

if TYPE_CHECKING:
    import pandas as pd

_LABEL = re.compile(r"(?i)date|day|year|month|time\w*|index|id|step")
_N_JUDGED = 100  # rows; a column with no number in them holds labels


def read_columns(path: FilePath, columns: Sequence[str | int] = (), **layout: Unpack[Layout]) -> "pd.DataFrame":
    """The cells of a table as text, indexed by line. An empty one is "". The arguments are `read_observations`'."""
    return read_cells(path, columns, layout).to_frame()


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


def without_labels(frame: "pd.DataFrame") -> "pd.DataFrame":
    """A table of numbers without its columns of text, dates or row numbers."""
    is_label = [
        bool(_LABEL.fullmatch(name)) or not any(is_number(cell.replace(MINUS, "-")) for cell in cells)
        for name, cells in zip(frame.columns, frame.to_numpy()[:_N_JUDGED].T, strict=True)
    ]
    if all(is_label):
        raise ValueError(f"{frame.attrs['path']} has no column of numbers")
    if any(is_label):
        note(f"left out as labels: {', '.join(frame.columns[is_label]):.200}")
    return frame.loc[:, np.logical_not(is_label)]


def as_numbers(frame: "pd.DataFrame") -> "pd.DataFrame":
    """The cells from `read_columns` as finite floats. The whole table has decimal points, or else decimal commas."""
    import pandas as pd

    def refuse(index: int, cause: str) -> ValueError:
        row, column = divmod(index, frame.shape[1])
        place = f"{frame.attrs['path']}, line {frame.index[row]}: column {frame.columns[column]}"
        return ValueError(f"{place} holds {frame.iat[row, column]!r:.40}, which {cause}")

    cells = frame.to_numpy(object).ravel()
    try:
        values = cells.astype(float)
    except ValueError:
        codes, distinct = coded(cells)
        texts = [cell if isinstance(cell, str) else "" for cell in distinct]
        points = parse_floats(texts, thousands=",", decimal=".")[codes]
        commas = parse_floats(texts, thousands=".", decimal=",")[codes]
        values = min(points, commas, key=lambda x: np.isnan(x).sum())
        if not np.isnan(points + commas).any() and (differ := points != commas).any():
            if frame.attrs["separator"] not in (",", ";"):
                raise refuse(int(differ.argmax()), "could have thousands or decimals; write decimal points") from None
            values = commas if frame.attrs["separator"] == ";" else points
    if not (finite := np.isfinite(values)).all():
        raise refuse(int(finite.argmin()), "is not a number")
    return pd.DataFrame(values.reshape(frame.shape), frame.index, frame.columns)
