"""The one reader of tables: their header, and their rows in typed columns."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cached_property
from statistics import mode
from typing import TypedDict

import numpy as np
import pyarrow as pa

from jaxrel._options import option
from jaxrel.io.detect.header import find_header
from jaxrel.io.files import FilePath, naming, note, open_text, suffix_of
from jaxrel.io.formats import sheets
from jaxrel.io.formats.delimited import read_delimited
from jaxrel.io.known import ANY_TABLES, Known
from jaxrel.io.table.cells import LABELS, TEXT, Cells, Row, as_types
from jaxrel.io.table.names import find_column
from jaxrel.io.table.numbers import is_plain_number
from jaxrel.io.table.source import Piece, Source


class Layout(TypedDict, total=False):
    """What every reader of tables can be told. Each is found out by default."""

    header: bool | None
    """Whether the first row names the columns."""
    separator: str | None
    """One character, "tab" or "space"."""
    encoding: str | None
    sheet: str | None
    """The sheet of a workbook, the array of an .npz or .mat file, or the label of mothur's table."""


@dataclass
class Table:
    """A table that is being read."""

    path: FilePath
    source: Source
    known: Known | None
    """The format that its signature shows, if any."""
    names: list[str] | None
    """The header's cells, if there is a header."""
    width: int
    head: list[Sequence[str]]
    """The first rows of data."""
    first_line: int
    short_rows: bool

    @cached_property
    def headings(self) -> list[str]:
        """What to call each column."""
        return [name or str(i) for i, name in enumerate(self.names or [""] * self.width, self.source.first_number)]

    def name(self, position: int) -> str:
        """What to call a column."""
        return self.headings[position]

    def position(self, column: str | int) -> int:
        """Find a column by its name, in any case, or by its number counting from 1."""
        return find_column(self.path, self.names or [], column, n_numbered=self.width, first=self.source.first_number)

    def _fitted(self, piece: Piece) -> tuple[Cells, np.ndarray]:
        """A piece's rows without the empty cells past their end, and which of the rows are blank."""
        cells = Cells(self.path, self.source.separator, piece.columns.column_names, piece.lines, piece.columns)
        blank = cells.take([0]).empty()[:, 0]
        if blank.any():
            blank[blank] = cells.where(blank).empty().all(axis=1) & ~np.isin(piece.lines[blank], piece.stated)
        wrong = (piece.widths < self.width) & ~blank & (not self.short_rows)
        if len(cells.names) > self.width:
            wrong |= ~cells.take(range(self.width, len(cells.names))).empty().all(axis=1)
            cells = cells.take(range(self.width))
        if wrong.any():
            raise _misfit(self.path, self.source, piece.lines[wrong][0], piece.widths[wrong][0], self.width)
        return replace(cells, names=self.headings), blank

    def blocks(self, types: Mapping[int, pa.DataType] | None = None, *, keep_blank: bool = False) -> Iterator[Cells]:
        """Every row of data, many at once. With `keep_blank`, a blank row between two others has empty cells.

        The columns whose positions are in `types` are parsed as those, where their cells allow it.
        """
        types = {i: kind for i, kind in (types or {}).items() if _fits(self.head[-1][i], kind)}
        types |= {i: LABELS for i in range(self.width) if i not in types and not self.is_distinct(i)}
        waiting: list[Cells] = []  # blank rows, which count only if another row follows them
        n_skipped = 0
        for piece in _one_ahead(self.source.pieces(self.first_line, self.width, types)):
            cells, blank = self._fitted(piece)
            end = 0 if blank.all() else len(blank) - int(blank[::-1].argmin())  # after the last row that is filled
            if end:
                n_skipped += blank[:end].sum() + sum(len(rows.lines) for rows in waiting)
                yield from [*waiting, cells.part(0, end)] if keep_blank else [cells.where(~blank)]
                waiting = []
            waiting += [cells.part(end, len(blank))] if end < len(blank) else []
        if n_skipped and not keep_blank:
            note(f"skipped {n_skipped:,} blank {'row' if n_skipped == 1 else 'rows'}")

    def is_distinct(self, position: int) -> bool:
        """Whether no cell repeats in a column's first rows."""
        return len({row[position] for row in self.head}) == len(self.head)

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


def _one_ahead(pieces: Iterator[Piece]) -> Iterator[Piece]:
    """The pieces, each parsed in another thread while the one before it is in use."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, pieces, None)
        while piece := coming.result():
            coming = pool.submit(next, pieces, None)
            yield piece


def _fits(cell: str, kind: pa.DataType) -> bool:
    return cell.removeprefix("-").isdecimal() or (pa.types.is_floating(kind) and bool(is_plain_number(cell)))


def joined(blocks: Iterable[Cells]) -> Cells:
    """All the rows of some blocks. A column stays typed if it has one type in all of them."""
    first, *_ = blocks = list(blocks)
    parts = [block.columns for block in blocks]
    if any(part.schema != parts[0].schema for part in parts):
        types = [
            same[0] if len(set(same)) == 1 else TEXT for same in zip(*(x.schema.types for x in parts), strict=True)
        ]
        parts = [as_types(part, types) for part in parts]
    return replace(first, lines=np.concatenate([block.lines for block in blocks]), columns=pa.concat_tables(parts))


def _misfit(path: FilePath, source: Source, line: int, n_cells: int, width: int) -> ValueError:
    separator = f"{option('separator')} is {source.separator!r}"
    return ValueError(f"{path}, line {line}: {n_cells} fields where other rows have {width} ({separator})")


def _head_rows(piece: Piece) -> list[Row]:
    """The rows that are not blank, each with the cells that it has."""
    rows = Cells("", "", piece.columns.column_names, piece.lines, piece.columns).rows()
    cut = ((line, cells[:width]) for (line, cells), width in zip(rows, piece.widths.tolist(), strict=True))
    return [(line, cells) for line, cells in cut if any(cells) or line in piece.stated]


def _table(source: Source, known: Known | None, path: FilePath, wanted: Sequence[str | int], short_rows: bool) -> Table:
    if not (head := _head_rows(source.head)):
        raise ValueError(f"{path} is empty")
    widths = [len(cells) for _, cells in reversed(head)]
    width = max(widths) if short_rows else mode(widths)
    names = source.header if isinstance(source.header, list) else None
    if not isinstance(source.header, list):
        with naming(path):
            start = find_header(head, width, wanted, header=source.header, is_table=width > 1 or source.is_table)
        if start is not None:
            (line, top), *head = head[start:]
            if not head:
                raise ValueError(f"{path} has a header but no rows; pass {option('header=False')} if that line is data")
            if len(top) == width - 1:  # R leaves out the column of row names; or rows end in a separator
                top = ["", *top] if head[-1][1][-1] and not short_rows else [*top, ""]
            if (len(top) < width and not short_rows) or any(top[width:]):
                raise _misfit(path, source, line, len(top), width)
            names = [*top, *[""] * width][:width]
    # A row has the number of its last line, so the data start where the row before them ends.
    first_line = int(source.head.lines[source.head.lines < head[0][0]].max(initial=0)) + 1
    rows = [cells if len(cells) == width else [*cells, *[""] * width][:width] for _, cells in head]
    return Table(path, source, known, names, width, head=rows, first_line=first_line, short_rows=short_rows)


@contextmanager
def open_table(
    path: FilePath,
    wanted: Sequence[str | int],
    *,
    may_be_list: bool = False,
    formats: Sequence[Known] = ANY_TABLES,
    short_rows: bool = False,
    header: bool | None = None,
    separator: str | None = None,
    encoding: str | None = None,
    sheet: str | None = None,
) -> Iterator[Table]:
    """Start reading a table.

    Args:
        path: The file.
        wanted: Columns that were asked for. A row that holds one of their names is the header.
        may_be_list: Whether each line may be one label, so that its spaces part no cells.
        formats: Those to recognise.
        short_rows: Whether a row may leave out its last cells.
        header: As in `Layout`, and so are the rest.
    """
    if suffix_of(path) in sheets.SUFFIXES:
        with sheets.open_sheet(path, sheet, header) as source:
            yield _table(source, None, path, wanted, short_rows)
        return
    with open_text(path, encoding) as file:
        asked = wanted if may_be_list else None
        source, known = read_delimited(file, path, header=header, separator=separator, formats=formats, wanted=asked)
        has_parts = known is not None and known.parts is not None
        if sheet is not None and not has_parts:
            raise ValueError(f"{path} is text, so it takes no {option('sheet=')}")
        yield _table(source, known, path, wanted, short_rows or has_parts)
