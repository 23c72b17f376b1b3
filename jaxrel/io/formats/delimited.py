"""Delimited text, parsed by Arrow piece by piece."""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import TextIO

import numpy as np
import pyarrow as pa
from pyarrow import csv

from jaxrel.io.detect.separator import find_separator
from jaxrel.io.files import FilePath, naming, note, suffix_of
from jaxrel.io.known import Known, recognised
from jaxrel.io.table.cells import TEXT, to_arrow
from jaxrel.io.table.numbers import is_text
from jaxrel.io.table.source import HEAD_LINES, Piece, Source

PIECE = 2**22  # characters that are parsed at once
_SMALLEST_BLOCK = 2**20  # bytes that are worth a thread
_PER_COLUMN = 2**11  # characters of a piece; with fewer, setting up a column would cost more than filling it
_HEAD_SIZE = 2**16  # characters, after which the head of a wide table ends
_FEWEST_HEAD_LINES = 16  # enough for a preamble, a header and some rows
_MOST_CELL_LINES = 1000  # after so many, an open quotation mark is a stray one
_MOST_PADDING = 2**25  # empty cells, to fill rows up to the widest
_SEPARATORS = {"tab": "\t", "\\t": "\t", "space": " "}


def _whole_rows(text: str, file: TextIO) -> str:
    """`text`, and the lines of `file` up to the end of a quoted cell that it leaves open."""
    is_open = '"' in text and text.count('"') % 2
    for line in islice(file, _MOST_CELL_LINES if is_open else 0):
        text += line
        if line.count('"') % 2:
            break
    return text if text.endswith("\n") or not text else text + "\n"


@dataclass(frozen=True)
class _Dialect:
    """How a file is written."""

    path: FilePath
    separator: str
    is_quoted: bool
    rewrite: tuple[str, str] | None
    has_quoted_blanks: bool

    def _parse(
        self, text: str, width: int, types: Mapping[int, pa.DataType], on_ragged: Callable[[csv.InvalidRow], str] | None
    ) -> pa.Table:
        names = list(map(str, range(width)))
        data = text.encode()
        has_quotes = self.is_quoted and '"' in text
        n_blocks = 1 if on_ragged else min(pa.cpu_count(), len(data) // _SMALLEST_BLOCK + 1)  # threads number no rows
        return csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(use_threads=n_blocks > 1, block_size=len(data) // n_blocks + 1, column_names=names),
            csv.ParseOptions(
                delimiter=self.separator,
                quote_char=has_quotes and '"',
                newlines_in_values=has_quotes,
                ignore_empty_lines=False,
                invalid_row_handler=on_ragged,
            ),
            csv.ConvertOptions(
                column_types={name: types.get(i, TEXT) for i, name in enumerate(names)},
                null_values=[],
                check_utf8=False,
            ),
        )

    def _ragged(self, text: str, first_line: int, width: int) -> tuple[pa.Table, np.ndarray]:
        """Rows of any width as text, and their widths. Those that Arrow sets aside are filled up and parsed again."""
        aside: list[csv.InvalidRow] = []

        def set_aside(row: csv.InvalidRow) -> str:
            aside.append(row)
            return "skip"

        columns = self._parse(text, width, {}, set_aside)
        widths = np.full(len(columns) + len(aside), width)
        if not aside:
            return columns, widths
        widths[[row.number - 1 for row in aside]] = [row.actual_columns for row in aside]
        widest = max(width, widths.max())
        if widest > width and widest * len(widths) > len(text) + _MOST_PADDING:
            line = first_line + widths.argmax()
            raise ValueError(f"{self.path}, line {line}: {widest:,} fields, far more than other rows have")
        filled = "".join(row.text + self.separator * (widest - row.actual_columns) + "\n" for row in aside)
        others = self._parse(filled, widest, {}, None)
        if not len(columns):
            return others, widths
        if widest > width:
            blanks = self._parse("\n" * len(columns), widest - width, {}, None)
            columns = pa.Table.from_arrays(columns.columns + blanks.columns, others.column_names)
        order = np.argsort(np.argsort(widths != width, stable=True))
        return pa.concat_tables([columns, others]).take(to_arrow(order, pa.int64())), widths

    def _quoted_cells(self) -> re.Pattern[str]:
        return re.compile(rf'(?m)(?:^|(?<={re.escape(self.separator)})) *("(?:[^"]|"")*+"?)')

    def _tidied(self, text: str) -> str:
        if self.rewrite:
            text = re.sub(*self.rewrite, text, flags=re.MULTILINE)
        if self.separator == " " and any(gap in f"\n{text}" for gap in ("\t", "  ", " \n", "\n ")):
            return "\n".join(" ".join(line.split()) for line in text.split("\n"))
        if self.is_quoted and self.separator != " " and '"' in text and ' "' in text:
            return self._quoted_cells().sub(r"\1", text)  # Arrow would take a mark after a space for text
        return text

    def _last_lines(self, text: str, first_line: int) -> np.ndarray:
        """The lines of `text` on which a row ends, and not only a line of a quoted cell."""
        ends = np.ones(text.count("\n"), bool)
        row = seen = 0
        for match in self._quoted_cells().finditer(text):
            if "\n" not in (cell := match[1]):
                continue
            row += text.count("\n", seen, match.start())
            seen = match.start()
            is_padding = self.has_quoted_blanks and (cell[1:-1].isspace() or cell[-2] != self.separator)
            opens_badly = cell[1] in ("\n", self.separator) and not is_padding
            if opens_badly or not text.startswith(("\n", self.separator), match.end()):
                place = f"{self.path}, line {first_line + row}"
                raise ValueError(f'{place}: a lone " would join the next rows to this cell; check the quotation marks')
            ends[row : row + cell.count("\n")] = False
        return first_line + np.flatnonzero(ends)

    def piece(self, text: str, first_line: int, width: int, types: Mapping[int, pa.DataType]) -> Piece:
        """The rows of `text`. If one does not have this `width` or these `types`, all are read as text."""
        text = self._tidied(text)
        stated = []
        if self.is_quoted and '"' in text and '\n""' in f"\n{text}":
            stated = [n for n, line in enumerate(text.split("\n"), first_line) if line.strip() == '""']
        try:
            columns = self._parse(text, width, types, None)
            widths = np.full(len(columns), width)
        except pa.ArrowInvalid:
            if self.is_quoted and '"' in text:
                self._last_lines(text, first_line)  # a stray mark is the likelier cause
            columns, widths = self._ragged(text, first_line, width)
        lines = first_line + np.arange(len(columns))
        if '"' in text and text.count("\n") > len(columns):
            lines = self._last_lines(text, first_line)
        return Piece(lines, widths, columns, stated)


def _header_in_comment(comment: str, row: str, separator: str) -> str:
    """The last comment, if it has a cell for each column of numbers, as NumPy writes a header; or else nothing."""
    names, cells = (line.split(separator.strip(" ") or None) for line in (comment[2:], row))
    is_header = len(names) == len(cells) > 1 and not any(is_text(cell.strip()) for cell in cells)
    return separator.join(names) if is_header else ""


def _head(file: TextIO) -> list[str]:
    lines = []
    size = n_rows = 0
    for line in islice(file, HEAD_LINES):
        lines.append(line)
        size += len(line)
        n_rows += not line.startswith("#")
        if size > _HEAD_SIZE and n_rows >= _FEWEST_HEAD_LINES:
            break
    return _whole_rows("".join(lines), file).split("\n")[:-1]


def read_delimited(
    file: TextIO,
    path: FilePath,
    *,
    header: bool | None,
    separator: str | None,
    formats: Sequence[Known],
    wanted: Sequence[str | int] | None,
) -> tuple[Source, Known | None]:
    """Start reading an open text file, and tell which of the `formats` it has. `wanted` is `find_separator`'s."""
    if not (lines := _head(file)):
        raise ValueError(f"{path} is empty")
    suffix = suffix_of(path)
    separator = _SEPARATORS.get(separator, separator) if separator else None
    if declared := re.fullmatch(r'"?sep=(.)"?', lines[0]):  # as Excel reads it
        lines[0] = ""
        separator = separator or declared[1]
    n_comments = next((i for i, line in enumerate(lines) if line[:2].strip() != "#"), 0)
    known, n_preamble = recognised(lines[n_comments:], formats, header, separator)
    with naming(path):
        separator = separator or (known and known.separator) or find_separator(lines[n_comments:], suffix, wanted)
    is_table = suffix in (".csv", ".tsv")
    is_quoted = (is_table or separator is not None) and not (known and known.rewrite)
    separator = separator or ("," if suffix == ".csv" else "\t")
    if len(separator) != 1 or not separator.isascii():
        raise ValueError(f"the separator must be one ASCII character, 'tab' or 'space', not {separator!r}")
    if n_comments := n_comments + n_preamble:
        may_name = header is not False and not known
        names = _header_in_comment(lines[n_comments - 1], lines[n_comments], separator) if may_name else ""
        lines[:n_comments] = [""] * (n_comments - 1) + [names]
        header = True if names else header
        note(f"skipped the comment above line {n_comments + 1}")
    if known:
        lines[n_comments] = known.corner + lines[n_comments]
    dialect = _Dialect(
        path, separator, is_quoted, known.rewrite if known else None, bool(known and known.has_quoted_blanks)
    )

    def pieces(first_line: int, width: int, types: Mapping[int, pa.DataType]) -> Iterator[Piece]:
        text = "\n".join(lines[first_line - 1 :]) + "\n"
        while text := _whole_rows(text + file.read(max(PIECE, _PER_COLUMN * width)) + file.readline(), file):
            piece = dialect.piece(text, first_line, width, types)
            yield piece
            first_line = piece.lines[-1] + 1
            text = ""

    head = dialect.piece("\n".join(lines) + "\n", 1, lines[-1].count(separator) + 1, {})
    return Source(head, pieces, (known and known.header) or header, separator, is_table), known
