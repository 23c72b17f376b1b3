"""Delimited text as rows of cells."""

import csv
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Any, NamedTuple, TextIO, TypeAlias

from jaxrel.io.layout import HEAD_LINES, find_separator, is_text
from jaxrel.io.text import FilePath, note, suffix_of

Row: TypeAlias = tuple[int, list[str]]
"""A line number and the cells."""

_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


class Source(NamedTuple):
    """A file's rows, blank ones too, and what its kind says about them."""

    rows: Iterator[Row]
    separator: str
    header: bool | None
    is_table: bool
    """Whether, other things being equal, it has a header. A plain list has none."""


def _rows(lines: Iterator[str], path: FilePath, separator: str, quoted: bool) -> Iterator[Row]:
    lines = ("" if line.isspace() else line for line in lines)
    if separator == " ":
        lines = (" ".join(line.split()) for line in lines)
    quoting: Any = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
    try:
        last = 0
        for cells in reader:
            if reader.line_num > last + 1 and any(
                cell.startswith(("\n", separator)) and "\n" in cell for cell in cells
            ):
                raise ValueError(f'{path}, line {last + 1}: a lone " would join the next rows to this cell; remove it')
            yield (last := reader.line_num), cells
    except csv.Error as error:
        raise ValueError(f"{path}, line {reader.line_num}: {error}; check the quotation marks") from None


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
    return Source(_rows(chain(lines, file), path, separator, quoted), separator, header, suffix in (".csv", ".tsv"))
