"""QIIME 2's metadata, which may have comments anywhere, short rows, and directives such as #q2:types."""

import csv
import re
from collections.abc import Sequence

DIRECTIVE = "#q2:"
_ID_HEADING = re.compile(r"(?i:(sample[ -]?|feature[ -]?)?id)|#Sample ?ID|#OTU ?ID|sample_name")
_SEPARATORS = "\t,;"  # the specification has only tabs, but a spreadsheet may have saved the file again

is_id_heading = _ID_HEADING.fullmatch
"""Whether a first column with this name makes a table QIIME's metadata."""


def _rows(lines: Sequence[str], separator: str) -> dict[int, list[str]]:
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
    rows: dict[int, list[str]] = {}
    width = 0
    for written in reader:
        cells = list(map(str.strip, written))
        if not any(cells):
            continue
        if not rows and is_id_heading(cells[0]):
            width = max(i for i, cell in enumerate(cells, 1) if cell)
        elif not cells[0].startswith("#") and any(cells[width:]):
            return {}
        if width:
            rows[reader.line_num] = (cells + [""] * width)[:width]
    return rows


def read_rows(lines: Sequence[str]) -> tuple[dict[int, list[str]], str] | None:
    """The header and the rows below it by their line, all of one width, and their separator. None for another table."""
    for separator in _SEPARATORS:
        try:
            if rows := _rows(lines, separator):
                return rows, separator
        except csv.Error:
            continue
    return None
