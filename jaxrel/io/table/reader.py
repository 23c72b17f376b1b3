"""The one reader of tables: their header, and their rows as text."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import TypedDict

import numpy as np

from jaxrel.io.detect.header import find_header, positions_named
from jaxrel.io.detect.separator import HEAD_LINES
from jaxrel.io.files import FilePath, note, open_text, suffix_of
from jaxrel.io.formats import sheets
from jaxrel.io.formats.delimited import Source, read_delimited
from jaxrel.io.table.batches import Block, Row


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

    def blocks(self, n_cells: int = 2**16) -> Iterator[Block]:
        """Every row of data. Those that come singly are gathered to about `n_cells`."""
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
                if len(cells) >= n_cells:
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
        names, wanted = self.names or [], str(column).strip()
        found = positions_named(names, wanted)
        if len(found) > 1:
            raise ValueError(f"{self.path} has {len(found)} columns named {wanted!r}; choose one by its number")
        if found:
            return found[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= self.width:
            return int(wanted) - 1
        has = f"its columns are {', '.join(map(repr, names))}" if names else f"it has {self.width}, and no header"
        hint = "; if the file has more, name its --separator" if self.width == 1 else ""
        raise ValueError(f"{self.path} has no column {wanted!r}; {has:.300}{hint}")

    def note_unused(self, used: Iterable[int | None]) -> None:
        """Name the columns that are not read."""
        unused = sorted(set(range(self.width)) - set(used))
        if named := [self.name(i) for i in unused if (self.names and self.names[i]) or self.head[0][i]]:
            note(f"left out the {'column' if len(named) == 1 else 'columns'} {', '.join(map(repr, named)):.400}")

    def data_columns(self) -> list[int]:
        """Every column but an unnamed first one, which holds row names, and unnamed empty ones."""

        def is_data(i: int) -> bool:
            return bool(self.names and self.names[i]) or any(row[i] for row in self.head)

        columns = list(filter(is_data, range(self.width)))
        if self.names and not self.names[0] and columns[0] == 0:
            note("left out the unnamed first column, as row names")
            return columns[1:]
        return columns


def empty_cell(path: FilePath, line: int, column: str) -> ValueError:
    """The error for an empty cell in a table of observations."""
    return ValueError(
        f"{path}, line {line}: column {column} is empty;"
        " pass --missing drop to leave such rows out, or --missing state to count them"
    )


def _without_blanks(rows: Iterable[Row | Block], keep_blank: bool) -> Iterator[Row | Block]:
    """Each row that is not blank. With `keep_blank`, a blank one between two others comes with no cells."""
    n_blank, n_skipped, last = 0, 0, 0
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
        n_blank, last = 0, line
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


def _table(source: Source, path: FilePath, wanted: Sequence[str | int], keep_blank: bool) -> Table:
    records = _without_blanks(source.rows, keep_blank)
    ahead = _read_ahead(records)
    head: list[Row] = [(line, list(map(str.strip, cells))) for line, cells in ahead[:HEAD_LINES] if cells]
    if not head:
        raise ValueError(f"{path} is empty")
    width = Counter([len(cells) for _, cells in reversed(head)]).most_common(1)[0][0]

    def fitted(line: int, cells: Sequence[str]) -> Sequence[str]:
        if cells and (len(cells) < width or "".join(cells[width:]).strip()):
            raise ValueError(
                f"{path}, line {line}: {len(cells)} fields where other rows have {width}"
                f" (the --separator is {source.separator!r})"
            )
        return cells[:width] or [""] * width

    def checked(rows: Iterable[Row | Block]) -> Iterator[Row | Block]:
        for row in rows:
            if isinstance(row, Block):
                yield from [row] if row.width == width else checked(row.rows())
            else:
                yield row if len(row[1]) == width else (row[0], fitted(*row))

    try:
        start = find_header(head, width, wanted, source.header, width > 1 or source.is_table)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    column_names = None
    if start is not None:
        (line, names), head = head[start], head[start + 1 :]
        if not head:
            raise ValueError(f"{path} has a header but no rows; pass --no-header if its one line is data")
        if len(names) == width - 1:  # R leaves out the column of row names; or rows end in a separator
            names = ["", *names] if head[-1][1][-1] else [*names, ""]
        column_names = list(fitted(line, names))
    top = [cells if len(cells) == width else fitted(line, cells) for line, cells in head]
    rows = checked(chain((row for row in ahead if row[0] >= head[0][0]), records))
    return Table(path, source.separator, column_names, width, top, rows)


@contextmanager
def open_table(
    path: FilePath,
    wanted: Sequence[str | int],
    keep_blank: bool = False,
    *,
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
        yield _table(Source(enumerate(rows, 1), "", header if known is None else known, True), path, wanted, keep_blank)
        return
    if sheet is not None:
        raise ValueError(f"{path} is text, so it has no --sheet")
    with open_text(path, encoding) as file:
        yield _table(read_delimited(file, path, header, separator), path, wanted, keep_blank)
