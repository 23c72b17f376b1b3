"""Writing results."""

import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxrel.io.layout import is_number
from jaxrel.io.text import FilePath

if TYPE_CHECKING:
    import pandas as pd


def check_output(path: FilePath, *others: FilePath) -> None:
    """Refuse, before any work is done, a path that cannot be written or that is one of the `others`."""
    target = Path(path)
    if target.is_dir() or not target.resolve().parent.is_dir():
        raise ValueError(f"cannot write {path}: {'it is a folder' if target.is_dir() else 'no such folder'}")
    for other in map(Path, others):
        if target.resolve() == other.resolve() or (target.exists() and other.exists() and target.samefile(other)):
            raise ValueError(f"writing {path} would overwrite {other}; choose another name")


@contextmanager
def whole_file(path: FilePath) -> Iterator[Path]:
    """A place to write `path`'s content. It takes `path`'s place only once the writing has succeeded."""
    if Path(path).exists() and not Path(path).is_file():  # a pipe or a device cannot be replaced
        yield Path(path)
        return
    target = Path(path).resolve()
    draft = target.with_name(f".{secrets.token_hex(4)}-{target.name}")
    try:
        draft.touch(target.stat().st_mode if target.exists() else 0o666)
        yield draft
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)


def label_text(label: Any) -> str:
    """A state as text; a row's cells are joined with " | "."""
    return " | ".join(map(str, label)) if isinstance(label, tuple) else str(label)


def _spreadsheet_text(label: Any) -> str:
    text = label_text(label)
    return f"'{text}" if text.startswith(("=", "+", "-", "@", "\t", "\r")) and not is_number(text) else text


def write_csv(frame: "pd.DataFrame", path: FilePath) -> None:
    """Write a result's `to_frame()`, whole or not at all. Text that a spreadsheet would run gets a leading '."""
    text = {name: column.map(_spreadsheet_text) for name, column in frame.items() if column.dtype.kind == "O"}
    with whole_file(path) as draft:
        frame.assign(**text).to_csv(draft, index=False, encoding="utf-8", lineterminator="\n")
