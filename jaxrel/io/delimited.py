"""Delimited text as rows of cells."""

import csv
import io
import re
from collections import deque
from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple, TextIO

from jaxrel.io.blocks import Row, TextBlock
from jaxrel.io.layout import HEAD_LINES, find_separator, is_text
from jaxrel.io.splitting import split_lines
from jaxrel.io.text import FilePath, note, suffix_of

_TOP = 5  # lines that are read row by row: a title and a header are seldom like the rows below them
_PIECE = 2**18  # characters that are split at once; their arrays should fit the processor's cache
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


class Source(NamedTuple):
    """A file's rows, blank ones too, and what its kind says about them."""

    rows: Iterator[Row | TextBlock]
    separator: str
    header: bool | None
    is_table: bool
    """Whether, other things being equal, it has a header. A plain list has none."""


def _pieces(ahead: list[str], file: TextIO) -> Iterator[str]:
    """The lines that were read `ahead` and then the file's, many at a time."""
    step = max(1, _PIECE * len(ahead) // (1 + sum(map(len, ahead))))
    yield from ("".join(ahead[first : first + step]) for first in range(0, len(ahead), step))
    while piece := file.read(_PIECE):
        yield piece + file.readline()


def _rows(
    top: list[str], pieces: Iterator[str], path: FilePath, separator: str, quoted: bool
) -> Iterator[Row | TextBlock]:
    """A block for each piece that only needs splitting, and the other rows one by one."""
    pending = deque(top)

    def lines() -> Iterator[str]:
        while pending:
            line = pending.popleft()
            yield " ".join(line.split()) if separator == " " else "" if line.isspace() else line
            if not pending:  # a cell in quotation marks goes on into the next piece
                pending.extend(io.StringIO(next(pieces, "")))

    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines(), delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    last = n_split = 0
    try:
        for cells in reader:
            line = n_split + reader.line_num
            if line > last + 1 and any(cell.startswith(("\n", separator)) and "\n" in cell for cell in cells):
                raise ValueError(f'{path}, line {last + 1}: a lone " would join the next rows to this cell; remove it')
            yield (last := line), cells
            while not pending and (piece := next(pieces, "")):
                if block := split_lines(piece, last + 1, separator, quoted):
                    last, n_split = last + len(block.lines), n_split + len(block.lines)
                    yield block
                else:
                    pending.extend(io.StringIO(piece))
    except csv.Error as error:
        raise ValueError(f"{path}, line {n_split + reader.line_num}: {error}; check the quotation marks") from None


def read_delimited(file: TextIO, path: FilePath, header: bool | None, separator: str | None) -> Source:
    """Start reading an open text file."""
    lines, suffix = list(islice(file, HEAD_LINES)), suffix_of(path)
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\n', lines[0])):  # as Excel reads it
        lines[0], separator = "", separator or declared[1]
    n_comments = next((i for i, line in enumerate(lines) if line[:2].strip() != "#"), 0)
    try:
        separator = _SEPARATORS.get(separator, separator) if separator else find_separator(lines[n_comments:], suffix)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    quoted = separator is not None or suffix in (".csv", ".tsv")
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
    n_top = n_comments + _TOP
    rows = _rows(lines[:n_top], _pieces(lines[n_top:], file), path, separator, quoted)
    return Source(rows, separator, header, suffix in (".csv", ".tsv"))
