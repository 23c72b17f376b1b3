"""Opening files."""

import gzip
import io
import logging
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import Any, TextIO, TypeAlias

FilePath: TypeAlias = str | PathLike[str]

BINARY_TABLES = ".xlsx", ".xlsm", ".parquet", ".pq", ".npy", ".npz", ".mat"

note = logging.getLogger("jaxrel.io").info


def suffix_of(path: FilePath) -> str:
    """The ending that tells a file's kind, in lower case and under any .gz."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


@contextmanager
def open_bytes(path: FilePath) -> Iterator[Any]:
    """Open `path`, or standard input for "-", and unpack it if it is gzipped."""
    is_input = str(path) == "-"
    with open(sys.stdin.fileno() if is_input else path, "rb", closefd=not is_input) as file:
        try:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path} is damaged or cut short ({error})") from None


@contextmanager
def open_text(path: FilePath, encoding: str) -> Iterator[TextIO]:
    """Open `path` for reading. Bytes that are not text in `encoding` raise a ValueError."""
    problem = f"{path} is not {encoding.removesuffix('-sig')} text; save it as UTF-8 text, or name its --encoding"
    try:
        with open_bytes(path) as raw, io.TextIOWrapper(raw, encoding) as file:
            if "\0" in raw.peek(1024)[:1024].decode(encoding, "ignore"):
                raise ValueError(problem)
            yield file
    except UnicodeError:
        raise ValueError(f"{problem} (such as cp1252 or utf-16)") from None
    except LookupError as error:
        if type(error) is not LookupError:
            raise
        raise ValueError(str(error)) from None
