"""Files that are written whole or not at all."""

import errno
import os
import secrets
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import TypeAlias

FilePath: TypeAlias = str | PathLike[str]

_NAME_IN_DRAFT = 60  # characters, which leave a draft's name under the usual limit of 255 bytes


def _is_stream(path: FilePath) -> bool:
    """Whether `path` is a pipe or a device, which cannot be replaced."""
    return os.path.exists(path) and not os.path.isfile(path)


def _new_draft(path: FilePath) -> Path:
    """An empty file beside `path`, with the same permissions."""
    target = Path(os.path.realpath(path))
    try:
        mode = target.stat().st_mode
        if not os.access(target, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
    except FileNotFoundError:
        mode = 0o666
    draft = target.with_name(f".{secrets.token_hex(4)}-{target.name[-_NAME_IN_DRAFT:]}")
    draft.touch(mode)
    return draft


def check_output(path: FilePath, *others: FilePath) -> None:
    """Refuse, before any work is done, a path that cannot be written or that is one of the `others`."""
    target = Path(path)
    try:
        if os.path.isdir(path) or not os.path.isdir(os.path.dirname(os.path.realpath(path))):
            raise ValueError(f"cannot write {path}: {'it is a folder' if os.path.isdir(path) else 'no such folder'}")
        if not _is_stream(path):
            _new_draft(path).unlink()  # only trying tells for sure
    except OSError as error:
        raise ValueError(f"cannot write {path}: {error.strerror}") from None
    for other in map(Path, others):
        if str(other) == "-" and target.exists() and os.path.samestat(target.stat(), os.fstat(sys.stdin.fileno())):
            raise ValueError(f"writing {path} would overwrite the input; choose another name")
        if target.resolve() == other.resolve() or (target.exists() and other.exists() and target.samefile(other)):
            raise ValueError(f"writing {path} would overwrite {other}; choose another name")


@contextmanager
def whole_file(path: FilePath) -> Iterator[Path]:
    """A place to write `path`'s content. It takes `path`'s place only once the writing has succeeded."""
    if _is_stream(path):
        yield Path(path)
        return
    draft = None
    try:
        yield (draft := _new_draft(path))
        with draft.open("r+b") as file:
            os.fsync(file.fileno())  # or a crash could leave the new name on an empty file
        os.replace(draft, os.path.realpath(path))
    except OSError as error:
        if error.errno is None or (draft and error.filename and os.fspath(error.filename) != str(draft)):
            raise
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None  # the draft's name would mean nothing
    finally:
        if draft:
            draft.unlink(missing_ok=True)
