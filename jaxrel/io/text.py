"""Opening text files."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from os import PathLike
from typing import TextIO, TypeAlias

FilePath: TypeAlias = str | PathLike[str]

note = logging.getLogger("jaxrel.io").info


@contextmanager
def open_text(path: FilePath, encoding: str) -> Iterator[TextIO]:
    """Open `path` for reading. Bytes that are not text in `encoding` raise a ValueError."""
    problem = f"{path} is not {encoding.removesuffix('-sig')} text; save it as UTF-8 text, or name its --encoding"
    try:
        with open(path, encoding=encoding) as file:
            if "\0" in file.buffer.peek(1024)[:1024].decode(encoding, "ignore"):  # type: ignore[attr-defined]
                raise ValueError(problem)
            yield file
    except UnicodeError:
        raise ValueError(f"{problem} (such as cp1252 or utf-16)") from None
    except LookupError as error:
        if type(error) is not LookupError:
            raise
        raise ValueError(str(error)) from None
