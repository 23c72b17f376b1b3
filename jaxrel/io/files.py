"""Opening files."""

import gzip
import io
import logging
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TextIO

import chardet

from jaxrel._atomic_write import FilePath
from jaxrel._options import option

_ENCODINGS = "ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"
_HEAD_BYTES = 2**22
_PLAIN_PER_ACCENT = 2  # bytes; text with fewer is in another alphabet
_ACCENTS_PER_UNICODE = 20  # bytes for each character that is valid UTF-8; text with fewer is UTF-8 with a flaw

note = logging.getLogger("jaxrel.io").info


def suffix_of(path: FilePath) -> str:
    """The ending that tells a file's kind, in lower case and under any .gz."""
    return Path(Path(path).name.lower().removesuffix(".gz")).suffix


@contextmanager
def naming(path: FilePath) -> Iterator[None]:
    """Put `path` before the message of a ValueError."""
    try:
        yield
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


@contextmanager
def open_bytes(path: FilePath) -> Iterator[io.BufferedReader | gzip.GzipFile]:
    """Open `path`, or standard input for "-", and unpack it if it is gzipped."""
    is_input = str(path) == "-"
    with open(sys.stdin.fileno() if is_input else path, "rb", closefd=not is_input) as file:
        try:
            yield gzip.GzipFile(fileobj=file) if file.peek(2).startswith(b"\x1f\x8b") else file
        except (EOFError, gzip.BadGzipFile, zlib.error) as error:
            raise ValueError(f"{path} is damaged or cut short ({error})") from None


def _could_be_western(head: bytes) -> bool:
    """Any bytes decode as Windows-1252, also another alphabet and UTF-8 with a flaw, which would then be garbled."""
    n_plain = len(head.decode("ascii", "ignore"))
    n_accented = len(head) - n_plain
    n_unicode = len(head.decode("utf-8", "ignore")) - n_plain
    return _PLAIN_PER_ACCENT * n_accented <= n_plain and _ACCENTS_PER_UNICODE * n_unicode < n_accented


@contextmanager
def open_text(path: FilePath, encoding: str | None) -> Iterator[TextIO]:
    """Open `path` as text in `encoding`; by default in a form of Unicode, or in Windows' Western European one."""
    try:
        with open_bytes(path) as raw:
            buffer = io.BufferedReader(raw, _HEAD_BYTES)
            head = buffer.peek()
            found = encoding or chardet.detect(head, include_encodings=_ENCODINGS, max_bytes=_HEAD_BYTES)["encoding"]
            found = "utf-8" if found in (None, "ascii") and not encoding else str(found)
            is_western = not encoding and found == "Windows-1252"
            if "\0" in head[:1024].decode(found, "ignore") or (is_western and not _could_be_western(head)):
                raise UnicodeError
            if is_western:
                note(f"read {path} as Windows-1252; if accents look wrong, give {option('encoding=')}")
            yield io.TextIOWrapper(buffer, found)
    except UnicodeError:
        kind = f"{encoding} text" if encoding else "text in one known encoding"
        remedy = "save it as UTF-8, or name its encoding, as in " + option("encoding='cp1252'")
        raise ValueError(f"{path} is not {kind}; {remedy}") from None
    except LookupError as error:
        if type(error) is not LookupError:
            raise
        raise ValueError(str(error)) from None
