"""Files that are written whole or not at all."""

import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TypeAlias

FilePath: TypeAlias = str | PathLike[str]


def check_output(path: FilePath, *others: FilePath) -> None:
    """Refuse, before any work is done, a path that cannot be written or that is one of the `others`."""
    target = Path(path)
    if target.is_dir() or not target.resolve().parent.is_dir():
        raise ValueError(f"cannot write {path}: {'it is a folder' if target.is_dir() else 'no such folder'}")
    for other in map(Path, others):
        if str(other) == "-" and target.exists() and os.path.samestat(target.stat(), os.fstat(sys.stdin.fileno())):
            raise ValueError(f"writing {path} would overwrite the input; choose another name")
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
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # or a crash could leave the new name on an empty file
        os.replace(draft, target)
    finally:
        draft.unlink(missing_ok=True)
