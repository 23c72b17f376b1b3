"""Delimited text: its separator, its header, and its rows as text."""

import csv
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from typing import Any, TypeAlias

from jaxrel.io.layout import find_separator, is_header, is_text
from jaxrel.io.text import FilePath, note, open_text, suffix_of

Row: TypeAlias = tuple[int, list[str]]
"""A line number and the cells."""

_HEAD_LINES = 2000  # read ahead to find the header
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def _plain(name: str) -> str:
    return " ".join(name.casefold().split())


@dataclass
class Table:
    """A table that is being read."""

    path: FilePath
    separator: str
    names: list[str] | None
    """The header's cells, if there is a header."""
    width: int
    head: list[list[str]]
    """The first rows of data."""
    rows: Iterator[Row]
    """Every row of data. Cells are not yet stripped."""

    def name(self, position: int) -> str:
        """What to call a column."""
        return (self.names and self.names[position]) or str(position + 1)

    def position(self, column: str | int) -> int:
        """Find a column by its name, in any case, or by its number counting from 1."""
        names, wanted = self.names or [], str(column).strip()
        found = [i for i, name in enumerate(names) if name == wanted]
        found = found or [i for i, name in enumerate(names) if _plain(name) == _plain(wanted)]
        if len(found) > 1:
            raise ValueError(f"{self.path} has {len(found)} columns named {wanted!r}; choose one by its number")
        if found:
            return found[0]
        if wanted.isdecimal() and 1 <= int(wanted) <= self.width:
            return int(wanted) - 1
        has = f"its columns are {', '.join(map(repr, names))}" if names else f"it has {self.width}, and no header"
        hint = "; if the file has more, name its --separator" if self.width == 1 else ""
        raise ValueError(f"{self.path} has no column {wanted!r}; {has:.300}{hint}")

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


def _records(source: Iterator[str], path: FilePath, separator: str, quoted: bool, keep_blank: bool) -> Iterator[Row]:
    """Each row that is not blank. With `keep_blank`, a blank one between two others comes with no cells."""
    source = ("" if line.isspace() else line for line in source)
    if separator == " ":
        source = (" ".join(line.split()) for line in source)
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(source, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    n_blank, n_skipped, last = 0, 0, 0
    try:
        for cells in reader:
            # A lone "" is how a one-column table writes a missing value.
            if not ((cells and cells[0].strip()) or "".join(cells).strip() or cells == [""]):
                n_blank += 1
                continue
            if keep_blank and last:
                yield from ((line, []) for line in range(last + 1, last + 1 + n_blank))
            elif last:
                n_skipped += n_blank
            n_blank, last = 0, reader.line_num
            yield last, cells
    except csv.Error as error:
        raise ValueError(f"{path}, line {reader.line_num}: {error}; check the quotation marks") from None
    if n_skipped:
        note(f"skipped {n_skipped:,} blank {'row' if n_skipped == 1 else 'rows'}")


def _find_header(
    head: list[Row], width: int, wanted: Sequence[str | int], header: bool | None, is_table: bool
) -> int | None:
    """Which of the rows in `head` is the header, if any. A row that holds a `wanted` name is."""
    # A title fills only the first cell of its row, and is one only above a header.
    start = next((i for i, (_, cells) in enumerate(head) if any(cells[1:])), 0) if width > 1 else 0
    (line, first), below = head[start], [cells for _, cells in head[start + 1 :]]
    if header is None:
        names = {_plain(str(name)) for name in wanted if not str(name).isdecimal()}
        header = any(_plain(cell) in names for cell in first) or is_header(first, below, is_table)
        shown = f"line {line}, {', '.join(first)!r:.60},"
        if header is None:
            raise ValueError(f"{shown} could be a header or data; pass --header or --no-header")
        if header and len(below) > 1 and is_header(below[0], below[1:], False):
            raise ValueError(
                f"line {head[start + 1][0]} looks like a second header; delete one, or pass --header if it is data"
            )
        if header:
            note(f"read {shown} as the header (--no-header counts it)")
        elif any(map(is_text, first)) and first not in below:
            note(f"read {shown} as data (--header leaves it out)")
    if header and start:
        note(f"skipped the title above line {line}")
    return start if header else None


@contextmanager
def open_table(
    path: FilePath,
    wanted: Sequence[str | int],
    header: bool | None,
    separator: str | None,
    encoding: str,
    keep_blank: bool = False,
) -> Iterator[Table]:
    """Start reading a table. With `keep_blank`, a blank row between two others is a row of empty cells."""

    @contextmanager
    def naming_the_file() -> Iterator[None]:
        try:
            yield
        except ValueError as error:
            raise ValueError(f"{path}: {error}") from None

    with open_text(path, encoding) as file:
        lines, suffix = list(islice(file, _HEAD_LINES)), suffix_of(path)
        n_comments = next((i for i, line in enumerate(lines) if line[:2].strip() != "#"), 0)
        with naming_the_file():
            separator = (
                _SEPARATORS.get(separator, separator) if separator else find_separator(lines[n_comments:], suffix)
            )
        is_table = separator is not None or suffix in (".csv", ".tsv")
        separator = separator or ("," if suffix == ".csv" else "\t")
        if len(separator) != 1:
            raise ValueError(f"the separator must be one character, 'tab' or 'space', not {separator!r}")
        if n_comments:
            # The last comment is the header if it has a cell for each column of numbers, as NumPy writes it.
            names, row = (x.split(separator.strip(" ") or None) for x in (lines[n_comments - 1][2:], lines[n_comments]))
            named = header is not False and len(names) == len(row) > 1 and not any(is_text(x.strip()) for x in row)
            lines[:n_comments] = [""] * (n_comments - 1) + [separator.join(names) if named else ""]
            header = True if named else header
            note(f"skipped the comment above line {n_comments + 1}")
        records = _records(chain(lines, file), path, separator, is_table, keep_blank)
        ahead = list(islice(records, _HEAD_LINES))
        head = [(line, [cell.strip() for cell in cells]) for line, cells in ahead if cells]
        if not head:
            raise ValueError(f"{path} is empty")
        width = Counter(len(cells) for _, cells in reversed(head)).most_common(1)[0][0]

        def checked(rows: Iterable[Row]) -> Iterator[Row]:
            for line, cells in rows:
                if cells and (len(cells) < width or (len(cells) > width and "".join(cells[width:]).strip())):
                    raise ValueError(
                        f"{path}, line {line}: {len(cells)} fields where other rows have {width}"
                        f" (the --separator is {separator!r})"
                    )
                yield line, cells or [""] * width

        with naming_the_file():
            start = _find_header(head, width, wanted, header, width > 1 or suffix in (".csv", ".tsv"))
        column_names = None
        if start is not None:
            (line, names), head = head[start], head[start + 1 :]
            if not head:
                raise ValueError(f"{path} has a header but no rows; pass --no-header if its one line is data")
            if len(names) == width - 1:  # R leaves out the column of row names; or rows end in a separator
                names = ["", *names] if head[-1][1][-1] else [*names, ""]
            column_names = next(checked([(line, names)]))[1][:width]
        rows = chain((row for row in ahead if row[0] >= head[0][0]), records)
        yield Table(path, separator, column_names, width, [cells for _, cells in checked(head)], checked(rows))
