"""A table whose columns are variables."""

import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Unpack

import numpy as np
import pyarrow as pa

from jaxrel._options import option
from jaxrel.analysis.inputs.headings import IDENTIFIERS, numbers_observations, plain_words
from jaxrel.analysis.inputs.summaries import is_total
from jaxrel.io.files import FilePath, note
from jaxrel.io.table.cells import TEXT, Cells
from jaxrel.io.table.numbers import MINUS, is_number
from jaxrel.io.table.reader import Layout, Table, joined, open_table

if TYPE_CHECKING:
    import pandas as pd

_LABEL = re.compile(r"(?i)date|day|year|month|time\w*|step")
_N_JUDGED = 100  # rows; a column with no number in them holds labels


def refuse_identifiers(table: Table, positions: Sequence[int], remedy: str) -> None:
    """Stop if one of the columns that would make up a state only tells the rows apart."""
    for i in positions if table.names and len(positions) > 1 else ():
        if numbers_observations(table.name(i), [row[i] for row in table.head]):
            cause = "is named like an identifier and does not repeat, so each row would be a state of its own"
            raise ValueError(f"{table.path}: column {table.name(i)!r} {cause}; {remedy}")


def without_total(cells: Cells) -> Cells:
    """The rows, but for a last one that is labelled as a total."""
    n_rows = len(cells.lines)
    if n_rows < 3 or not (positions := cells.of_text()):
        return cells
    ((line, last),) = cells.take(positions).part(n_rows - 1, n_rows).rows()
    if any(is_total(x) and cells.column(i).count(x) == 1 for i, x in zip(positions, last, strict=True)):
        note(f"left out line {line}, which is labelled as a total")
        return cells.part(0, n_rows - 1)
    return cells


def read_cells(
    path: FilePath,
    columns: Sequence[str | int],
    layout: Layout,
    expected: Callable[[str], str | None] = lambda name: None,
    *,
    may_be_list: bool = False,
) -> Cells:
    """Read the `columns` of a table, or all that hold data, without a last row of totals.

    `expected` gives the type of number that the column of a name may be parsed as, or None to keep its text.
    """
    with open_table(path, columns, may_be_list=may_be_list, **layout) as table:
        positions = [table.position(column) for column in columns] or table.data_columns()
        types = {i: pa.type_for_alias(kind) for i in positions if (kind := expected(table.name(i)))}
        return without_total(joined(block.take(positions) for block in table.blocks(types)))


def read_columns(path: FilePath, columns: Sequence[str | int] = (), **layout: Unpack[Layout]) -> "pd.DataFrame":
    """The cells of a table as text, indexed by line. An empty one is "". The arguments are `read_observations`'."""
    return read_cells(path, columns, layout, may_be_list=True).to_frame()


def empty_cell(path: FilePath, line: int, column: str) -> ValueError:
    """The error for an empty cell in a table of observations."""
    drop, state = (option(f"missing={rule!r}") for rule in ("drop", "state"))
    remedy = f"pass {drop} to leave such rows out, or {state} to count them"
    return ValueError(f"{path}, line {line}: column {column} is empty; {remedy}")


def without_gaps(cells: Cells, missing: str) -> Cells:
    """Apply the rule for empty cells."""
    if missing == "state" or not (empty := cells.empty()).any():
        return cells
    row, column = np.argwhere(empty)[0]
    if missing == "raise" or empty.any(axis=1).all():
        raise empty_cell(cells.path, cells.lines[row], cells.names[column])
    note(f"dropped {empty.any(axis=1).sum():,} with an empty cell, from line {cells.lines[row]} on")
    return cells.where(empty.sum(axis=1) == 0)


def _names_rows(heading: str) -> bool:
    return bool(_LABEL.fullmatch(heading) or IDENTIFIERS.fullmatch(plain_words(heading)))


def without_labels(cells: Cells) -> Cells:
    """A table of numbers without its columns of text, dates or row numbers."""
    top = cells.part(0, _N_JUDGED)
    texts = {i for i in cells.of_text() if not any(is_number(cell.replace(MINUS, "-")) for cell in top.column(i))}
    are_numbers = [i not in texts and not _names_rows(name) for i, name in enumerate(cells.names)]
    if not any(are_numbers):
        raise ValueError(f"{cells.path} has no column of numbers")
    if labels := [name for name, is_kept in zip(cells.names, are_numbers, strict=True) if not is_kept]:
        note(f"left out as labels: {', '.join(labels):.200}")
    return cells.take(np.flatnonzero(are_numbers).tolist())


def numbers_frame(cells: Cells) -> "pd.DataFrame":
    """The cells as finite floats, indexed by line."""
    import pandas as pd

    return pd.DataFrame(cells.numbers(), pd.Index(cells.lines, name="line"), cells.names, copy=False)


def as_numbers(frame: "pd.DataFrame") -> "pd.DataFrame":
    """The cells from `read_columns` as finite floats. The whole table has decimal points, or else decimal commas."""
    flat = pa.array(map(str, frame.to_numpy(object).ravel("F")), TEXT)
    columns = [flat[i * len(frame) : (i + 1) * len(frame)] for i in range(frame.shape[1])]
    table = pa.Table.from_arrays(columns, list(map(str, range(len(columns)))))
    path, separator = frame.attrs.get("path", "the table"), frame.attrs.get("separator", "")
    cells = Cells(path, separator, list(frame.columns), frame.index.to_numpy(), table)
    return numbers_frame(cells).set_axis(frame.index)


def split_digits(frame: "pd.DataFrame") -> "pd.DataFrame":
    """A lone column of equally long rows of 0s and 1s as a column for each place, from 1; any other table as it is."""
    import pandas as pd

    rows = frame.iloc[:, 0]
    if frame.shape[1] > 1 or len(rows.iloc[0]) < 2 or not rows.str.fullmatch(f"[01]{{{len(rows.iloc[0])}}}").all():
        return frame
    note("read each 0 or 1 of a row as a column")
    digits = np.frombuffer("".join(rows).encode(), np.uint8).reshape(len(rows), -1) - ord("0")
    return pd.DataFrame(digits, frame.index, range(1, digits.shape[1] + 1))
