"""Writing results."""

from typing import TYPE_CHECKING

from jaxrel._atomic_write import FilePath, whole_file
from jaxrel.io.table.numbers import is_number

if TYPE_CHECKING:
    import pandas as pd


def label_text(label: object) -> str:
    """A state as text; a row's cells are joined with " | "."""
    return " | ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _spreadsheet_text(label: object) -> str:
    text = label_text(label)
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) and not is_number(text) else text


def write_csv(frame: "pd.DataFrame", path: FilePath) -> None:
    """Write a result's `to_frame()`, whole or not at all. Text that a spreadsheet would run gets a leading '."""
    frame = frame.reset_index() if any(frame.index.names) else frame
    frame = frame.apply(lambda column: column.map(_spreadsheet_text) if column.dtype.kind == "O" else column)
    with whole_file(path) as draft:
        frame.rename(columns=_spreadsheet_text).to_csv(draft, index=False, encoding="utf-8", lineterminator="\n")
