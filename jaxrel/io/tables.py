"""Delimited text: its separator, its header, and its rows as text."""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, islice
from pathlib import Path

from jaxrel.io.text import FilePath, note, open_text

_HEAD_LINES = 2000  # read ahead to find the header
_NUMBER = re.compile(r"[-+]?(\d[\d.,' \u00a0\u202f]*|\.\d+)([eE][-+]?\d+)?")
_NOT_AVAILABLE = {"na", "n/a", "nan", "null", "none"}
_USUAL = ",;\t|"
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def is_number(cell: str) -> bool:
    """Whether `cell` is written like a number."""
    return _NUMBER.fullmatch(cell) is not None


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
    rows: Iterator[tuple[int, list[str]]]
    """Every row of data with its line number. Cells are not yet stripped."""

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


def _records(lines: list[str], rest: Iterator[str], path: FilePath, separator: str | None) -> tuple[str, Iterator]:
    """The separator, and each row's cells with the number of its line."""
    suffix = Path(path).suffix.lower()
    quoting: int = csv.QUOTE_MINIMAL
    if separator is None:
        # Titles and headers stand at the top, so the later lines are the better guide.
        sample = [line for line in lines if line.strip()][:45]
        sample = sample[len(sample) // 3 :]
        try:
            separator = csv.Sniffer().sniff("".join(sample)[-20_000:], _USUAL).delimiter
        except csv.Error:
            separator = "," if suffix == ".csv" else "\t"
            for mark in _USUAL.replace(separator, ""):
                if 2 * sum(mark in line and separator not in line for line in sample) > len(sample):
                    raise ValueError(
                        f"{path}: most lines hold {mark!r}, but not equally often; name the --separator"
                        " ('tab' keeps each line of a plain list whole)"
                    ) from None
            quoting = csv.QUOTE_MINIMAL if suffix in (".csv", ".tsv") else csv.QUOTE_NONE  # a plain list of labels
    separator = _SEPARATORS.get(separator, separator)
    if len(separator) != 1:
        raise ValueError(f"the separator must be one character, 'tab' or 'space', not {separator!r}")
    source = ("" if line.isspace() else line for line in chain(lines, rest))
    if separator == " ":
        source = (" ".join(line.split()) for line in source)
    reader = csv.reader(source, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)  # type: ignore[arg-type]

    def numbered() -> Iterator[tuple[int, list[str]]]:
        n_blank, pending = 0, 0
        try:
            for cells in reader:
                # A lone "" is how a one-column table writes a missing value.
                if (cells and cells[0].strip()) or "".join(cells).strip() or (cells == [""] and suffix == ".csv"):
                    n_blank, pending = n_blank + pending, 0
                    yield reader.line_num, cells
                else:
                    pending += 1
        except csv.Error as error:
            raise ValueError(f"{path}, line {reader.line_num}: {error}; check the quotation marks") from None
        if n_blank:
            note(f"skipped {n_blank:,} blank {'row' if n_blank == 1 else 'rows'}")

    return separator, numbered()


def _is_header(first: list[str], below: list[list[str]], by_convention: bool) -> bool:
    """Whether `first` names the columns. Where the rows do not show it, convention decides."""
    columns = [[row[i] for row in below if i < len(row) and row[i]] for i in range(len(first))]
    recurs = [cell in column for cell, column in zip(first, columns, strict=True)]
    if len(first) > 2 and not recurs[-1] and first in ([str(i + n) for i in range(len(first))] for n in (0, 1)):
        return True
    is_text = [bool(cell) and not is_number(cell) and cell.lower() not in _NOT_AVAILABLE for cell in first]
    for text, column in zip(is_text, columns, strict=True):
        if text and column and sum(map(is_number, column)) >= 0.9 * len(column):
            return True
    return by_convention and any(is_text) and not any(recurs)


@contextmanager
def open_table(
    path: FilePath, wanted: Sequence[str | int], header: bool | None, separator: str | None, encoding: str
) -> Iterator[Table]:
    """Start reading a table. A first row that holds one of the `wanted` column names is its header."""
    with open_text(path, encoding) as file:
        separator, records = _records(list(islice(file, _HEAD_LINES)), file, path, separator)
        ahead = list(islice(records, _HEAD_LINES))
        if not ahead:
            raise ValueError(f"{path} is empty")
        head = [[cell.strip() for cell in cells] for _, cells in ahead]
        width = Counter(map(len, reversed(head))).most_common(1)[0][0]
        names = {_plain(str(name)) for name in wanted if not str(name).isdecimal()}
        is_table = width > 1 or Path(path).suffix.lower() in (".csv", ".tsv")

        # Titles fill only the first cell of their rows, and count as titles only above a header.
        start = next((i for i, row in enumerate(head) if any(row[1:])), 0) if width > 1 else 0
        if header is None:
            header = any(_plain(cell) in names for cell in head[start])
            header = header or _is_header(head[start], head[start + 1 :], is_table)
            if header and len(head) > start + 2 and _is_header(head[start + 1], head[start + 2 :], False):
                raise ValueError(
                    f"{path}, line {ahead[start + 1][0]} looks like a second header;"
                    " delete one of the two, or pass --header if it is data"
                )
            if is_table or header:
                reading = "the header (--no-header counts it)" if header else "data (--header leaves it out)"
                note(f"read line {ahead[start][0]}, {', '.join(head[start])!r:.60}, as {reading}")
        if header and start:
            note(f"skipped the title above line {ahead[start][0]}")
        n_above = start + 1 if header else 0

        def checked(rows: Iterator[tuple[int, list[str]]]) -> Iterator[tuple[int, list[str]]]:
            for line, cells in rows:
                if len(cells) < width or (len(cells) > width and "".join(cells[width:]).strip()):
                    raise ValueError(f"{path}, line {line}: {len(cells)} fields where other rows have {width}")
                yield line, cells

        column_names = None
        if header:
            # R leaves the row names' column out of the header.
            row = [""] + head[start] if len(head[start]) == width - 1 and head[-1][-1] else head[start]
            column_names = next(checked(iter([(ahead[start][0], row + [""] * (not head[-1][-1]))])))[1][:width]
        data = [[cell.strip() for cell in cells] for _, cells in checked(iter(ahead[n_above:]))]
        if not data:
            raise ValueError(f"{path} has a header but no rows; pass --no-header if its one line is data")
        yield Table(path, separator, column_names, width, data, checked(chain(ahead[n_above:], records)))
