"""Delimited text as rows of cells."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import chain, islice
from typing import Final, NamedTuple, TextIO

import numpy as np

from jaxrel.io.detect.header import HEAD_LINES
from jaxrel.io.detect.separator import find_separator
from jaxrel.io.files import FilePath, naming, note, suffix_of
from jaxrel.io.table.batches import Block, Row
from jaxrel.io.table.numbers import is_text

_PIECE = 2**21  # characters that are read at once; much less is not worth loading pandas for
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


class Source(NamedTuple):
    """A file's rows, blank ones too, and what its kind says about them."""

    rows: Iterator[Row | Block]
    separator: str
    header: bool | None
    is_table: bool
    """Whether, other things being equal, it has a header. A plain list has none."""


def _block(text: str, before: int, separator: str) -> Block | None:
    """A long run of plain rows, by pandas' quicker reader. It forgives what we refuse, so it gets no other rows."""
    n_lines = text.count("\n") + (text[-1] != "\n")
    width = text.partition("\n")[0].count(separator) + 1
    is_plain = len(text) >= _PIECE // 2 and separator in "\t;,|" and not any(mark in text for mark in '"\0\ufeff')
    if not is_plain or text.count(separator) != n_lines * (width - 1) or n_lines < 8 * width or text[0].isspace():
        return None
    import pandas as pd

    try:
        cells = pd.read_csv(io.StringIO(text), sep=separator, header=None, dtype=object, na_filter=False).to_numpy()
    except ValueError:
        return None
    is_whole = cells.shape == (n_lines, width) and all(map(str.strip, cells[:, 0].tolist()))
    return Block(before + 1 + np.arange(n_lines), width, cells.ravel().tolist()) if is_whole else None


def _rows(piece: list[str], file: TextIO, path: FilePath, separator: str, quoted: bool) -> Iterator[Row | Block]:
    """The rows of the first `piece` one by one, and those of the rest of the `file` in blocks where they can be."""

    def tidy(line: str) -> str:
        return "" if line.isspace() else " ".join(line.split()) + "\n" if separator == " " else line

    quoting: Final = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    last = 0
    while piece:
        # A cell in quotation marks may go on past the piece.
        lines = map(tidy, chain(piece, file))
        before = last
        reader = csv.reader(lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                line = before + reader.line_num
                if line > last + 1 and any(cell.startswith(("\n", separator)) and "\n" in cell for cell in cells):
                    raise ValueError(
                        f'{path}, line {last + 1}: a lone " would join the next rows to this cell; remove it'
                    )
                yield (last := line), cells
                if reader.line_num >= len(piece):
                    break
        except csv.Error as error:
            raise ValueError(f"{path}, line {before + reader.line_num}: {error}; check the quotation marks") from None
        while (text := file.read(_PIECE) + file.readline()) and (block := _block(text, last, separator)):
            last += len(block.lines)
            yield block
        piece = io.StringIO(text).readlines()


def _header_in_comment(comment: str, row: str, separator: str) -> str:
    """The last comment, if it has a cell for each column of numbers, as NumPy writes a header; or else nothing."""
    names, cells = (line.split(separator.strip(" ") or None) for line in (comment[2:], row))
    is_header = len(names) == len(cells) > 1 and not any(is_text(cell.strip()) for cell in cells)
    return separator.join(names) if is_header else ""


def read_delimited(file: TextIO, path: FilePath, header: bool | None, separator: str | None) -> Source:
    """Start reading an open text file."""
    lines = list(islice(file, HEAD_LINES))
    suffix = suffix_of(path)
    if lines and (declared := re.fullmatch(r'"?sep=(.)"?\n', lines[0])):  # as Excel reads it
        lines[0] = ""
        separator = separator or declared[1]
    n_comments = next((i for i, line in enumerate(lines) if line[:2].strip() != "#"), 0)
    with naming(path):
        separator = _SEPARATORS.get(separator, separator) if separator else find_separator(lines[n_comments:], suffix)
    is_table = suffix in (".csv", ".tsv")
    quoted = is_table or separator is not None
    separator = separator or ("," if suffix == ".csv" else "\t")
    if len(separator) != 1:
        raise ValueError(f"the separator must be one character, 'tab' or 'space', not {separator!r}")
    if n_comments:
        names = "" if header is False else _header_in_comment(lines[n_comments - 1], lines[n_comments], separator)
        lines[:n_comments] = [""] * (n_comments - 1) + [names]
        header = True if names else header
        note(f"skipped the comment above line {n_comments + 1}")
    return Source(_rows(lines, file, path, separator, quoted), separator, header, is_table)
