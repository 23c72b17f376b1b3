"""QIIME 2's metadata, which may have comments anywhere, short rows, and directives such as #q2:types.

Its specification is Python's dialect of Excel. That allows quoted cells which other tables refuse as stray marks.
"""

import csv
import io
import re
from typing import TYPE_CHECKING
from unicodedata import normalize

if TYPE_CHECKING:
    import pandas as pd

DIRECTIVE = "#q2:"
_ID_HEADING = re.compile(r"(?i:(sample[ -]?|feature[ -]?)?id)|#Sample ?ID|#OTU ?ID|sample_name")
_SEPARATORS = "\t,;"  # the specification has only tabs, but a spreadsheet may have saved the file again

is_id_heading = _ID_HEADING.fullmatch
"""Whether a first column with this name makes a table QIIME's metadata."""


def _rows(text: str, separator: str) -> dict[int, list[str]]:
    """The header and the rows below it by their line, all of one width; or nothing, if `text` does not fit."""
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    rows: dict[int, list[str]] = {}
    width = 0
    for written in reader:
        cells = list(map(str.strip, written))
        if not any(cells):
            continue
        if not rows and is_id_heading(cells[0]):
            width = max(i for i, cell in enumerate(cells, 1) if cell)
        elif any(cells[width:]) and not cells[0].startswith("#"):
            return {}
        if width:
            rows[reader.line_num] = cells if len(cells) == width else (cells + [""] * width)[:width]
    return rows


def read_metadata(text: str) -> "pd.DataFrame | None":
    """The cells below the header, indexed by line; or None for another kind of table."""
    import pandas as pd

    text = normalize("NFC", text)
    for separator in _SEPARATORS:
        try:
            rows = _rows(text, separator)
        except csv.Error:
            continue
        if rows:
            header = rows.pop(min(rows))
            cells = pd.DataFrame(list(rows.values()), list(rows), header, object)
            cells.attrs["separator"] = separator
            return cells
    return None
