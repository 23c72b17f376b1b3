"""The one reader of tables: their header, and their rows as text."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from statistics import mode
from typing import NamedTuple, TypedDict

import numpy as np

from jaxrel._options import option
from jaxrel.io.detect.header import HEAD_LINES, find_header
from jaxrel.io.files import FilePath, naming, note, open_text, suffix_of
from jaxrel.io.formats import sheets
from jaxrel.io.formats.delimited import Source, read_delimited
from jaxrel.io.table.batches import Block, Row
from jaxrel.io.table.names import find_column

BLOCK_CELLS = 2**16


class Layout(TypedDict, total=False):
    """What every reader of tables can be told. Each is found out by default."""

    header: bool | None
    """Whether the first row names the columns."""
    separator: str | None
    """One character, "tab" or "space"."""
    encoding: str | None
    sheet: str | None
    """The sheet of a workbook, or the array of an .npz or .mat file."""


@dataclass
class Table:
    """A table that is being read."""

    path: FilePath
    separator: str
    """Empty if the file is not text."""
    names: list[str] | None
    """The header's cells, if there is a header."""
    width: int
    head: list[Sequence[str]]
    """The first rows of data."""
    rows: Iterator[Row | Block]
    """Every row of data, for `blocks` to read."""

    def blocks(self) -> Iterator[Block]:
        """Every row of data. Those that come singly are gathered."""
        lines: list[int] = []
        cells: list[str] = []

        def gathered() -> Iterator[Block]:
            if lines:
                block = Block(np.array(lines), self.width, cells.copy())
                del lines[:], cells[:]
                yield block

        try:
            for row in self.rows:
                if isinstance(row, Block):
                    yield from gathered()
                    yield row
                    continue
                lines.append(row[0])
                cells += row[1]
                if len(cells) >= BLOCK_CELLS:
                    yield from gathered()
        except ValueError:
            yield from gathered()  # they may hold an earlier mistake, which is then the one to report
            raise
        yield from gathered()

    def name(self, position: int) -> str:
        """What to call a column."""
        return (self.names and self.names[position]) or str(position + 1)

    def position(self, column: str | int) -> int:
        """Find a column by its name, in any case, or by its number counting from 1."""
        return find_column(self.path, self.names or [], column, n_numbered=self.width)

    def is_filled(self, position: int) -> bool:
        """Whether a column has anything in its first rows."""
        return any(row[position] for row in self.head)

    def note_unused(self, used: Iterable[int | None]) -> None:
        """Name the columns that are not read."""
        unused = sorted(set(range(self.width)) - set(used))
        if named := [self.name(i) for i in unused if (self.names and self.names[i]) or self.head[0][i]]:
            note(f"left out the {'column' if len(named) == 1 else 'columns'} {', '.join(map(repr, named)):.400}")

    def data_columns(self) -> list[int]:
        """Every column but an unnamed first one, which holds row names, and unnamed empty ones."""

        columns = [i for i in range(self.width) if (self.names and self.names[i]) or self.is_filled(i)]
        if self.names and not self.names[0] and columns[0] == 0:
            note("left out the unnamed first column, as row names")
            return columns[1:]
        return columns


def empty_cell(path: FilePath, line: int, column: str) -> ValueError:
    """The error for an empty cell in a table of observations."""
    drop, state = (option(f"missing={rule!r}") for rule in ("drop", "state"))
    remedy = f"pass {drop} to leave such rows out, or {state} to count them"
    return ValueError(f"{path}, line {line}: column {column} is empty; {remedy}")


def _without_blanks(rows: Iterable[Row | Block], keep_blank: bool) -> Iterator[Row | Block]:
    """Each row that is not blank. With `keep_blank`, a blank one between two others comes with no cells."""
    n_blank = n_skipped = last = 0
    for row in rows:
        if isinstance(row, Block):
            line = int(row.lines[-1])
        else:
            line, cells = row
            # A lone "" is how a one-column table writes a missing value.
            if not ((cells and cells[0].strip()) or "".join(cells).strip() or cells == [""]):
                n_blank += 1
                continue
        if n_blank and last and keep_blank:
            yield from ((blank, []) for blank in range(last + 1, last + 1 + n_blank))
        elif n_blank and last:
            n_skipped += n_blank
        n_blank = 0
        last = line
        yield row
    if n_skipped:
        note(f"skipped {n_skipped:,} blank {'row' if n_skipped == 1 else 'rows'}")


def _read_ahead(records: Iterator[Row | Block]) -> list[Row]:
    """The first `HEAD_LINES` rows, and the rest of a block that they end in."""
    ahead: list[Row] = []
    for record in records:
        ahead += record.rows() if isinstance(record, Block) else [record]
        if len(ahead) >= HEAD_LINES:
            break
    return ahead


class _Shape(NamedTuple):
    """What every row of a file must fit."""

    path: FilePath
    separator: str
    width: int

    def fitted(self, line: int, cells: Sequence[str]) -> Sequence[str]:
        """A row without the empty cells past its end. A blank row gets empty cells."""
        if cells and (len(cells) < self.width or "".join(cells[self.width :]).strip()):
            raise ValueError(
                f"{self.path}, line {line}: {len(cells)} fields where other rows have {self.width}"
                f" ({option('separator')} is {self.separator!r})"
            )
        return cells[: self.width] or [""] * self.width

    def checked(self, rows: Iterable[Row | Block]) -> Iterator[Row | Block]:
        """Every row, fitted."""
        for row in rows:
            if isinstance(row, Block):
                yield from [row] if row.width == self.width else self.checked(row.rows())
            else:
                yield row if len(row[1]) == self.width else (row[0], self.fitted(*row))

    def names(self, header: Row, below: list[Row]) -> list[str]:
        """A name for each column."""
        line, names = header
        if not below:
            raise ValueError(
                f"{self.path} has a header but no rows; pass {option('header=False')} if that line is data"
            )
        if len(names) == self.width - 1:  # R leaves out the column of row names; or rows end in a separator
            _, last_row = below[-1]
            names = ["", *names] if last_row[-1] else [*names, ""]
        return list(self.fitted(line, names))


def _table(source: Source, path: FilePath, wanted: Sequence[str | int], keep_blank: bool) -> Table:
    records = _without_blanks(source.rows, keep_blank)
    ahead = _read_ahead(records)
    head: list[Row] = [(line, list(map(str.strip, cells))) for line, cells in ahead[:HEAD_LINES] if cells]
    if not head:
        raise ValueError(f"{path} is empty")
    width = mode([len(cells) for _, cells in reversed(head)])
    shape = _Shape(path, source.separator, width)
    with naming(path):
        start = find_header(head, width, wanted, header=source.header, is_table=width > 1 or source.is_table)
    data = head if start is None else head[start + 1 :]
    names = None if start is None else shape.names(head[start], data)
    top = [cells if len(cells) == width else shape.fitted(line, cells) for line, cells in data]
    first_line, _ = data[0]
    rows = shape.checked(chain((row for row in ahead if row[0] >= first_line), records))
    return Table(path=path, separator=source.separator, names=names, width=width, head=top, rows=rows)


@contextmanager
def open_table(
    path: FilePath,
    wanted: Sequence[str | int],
    *,
    keep_blank: bool = False,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Iterator[Table]:
    """Start reading a table. With `keep_blank`, a blank row between two others is a row of empty cells."""
    if suffix_of(path) in sheets.SUFFIXES:
        rows, known = sheets.read_sheet(path, sheet)
        if known is None:  # in a spreadsheet, a row with nothing in it is blank
            rows = (cells if any(cells) else [] for cells in rows)
        source = Source(enumerate(rows, 1), separator="", header=header if known is None else known, is_table=True)
        yield _table(source, path, wanted, keep_blank)
        return
    if sheet is not None:
        raise ValueError(f"{path} is text, so it takes no {option('sheet=')}")
    with open_text(path, encoding) as file:
        yield _table(read_delimited(file, path, header, separator), path, wanted, keep_blank)
