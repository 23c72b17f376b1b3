"""What each format hands to the reader of tables."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import pyarrow as pa

HEAD_LINES = 2000  # read ahead to find the separator and the header


class Piece(NamedTuple):
    """Consecutive rows as they were written, blank ones too."""

    lines: np.ndarray
    widths: np.ndarray
    """How many cells each row has. The `columns` fill the shorter rows up with empty cells."""
    columns: pa.Table
    stated: Sequence[int] = ()
    """The lines that look blank, but on which a table of one column states a missing value."""


class Source(NamedTuple):
    """An open file."""

    head: Piece
    """Its first rows."""
    pieces: Callable[[int, int, Mapping[int, pa.DataType]], Iterator[Piece]]
    """The rows from a line on, given their width and the types that columns of text are expected to convert to."""
    header: bool | list[str] | None
    """Whether it has a header, or None if that is open; or else the names themselves."""
    separator: str = ""
    is_table: bool = True
    """Whether, other things being equal, it has a header. A plain list has none."""
    first_number: int = 1
    """Of its first column."""
    row_numbers: range | None = None
    """The numbers that name its rows, if it keeps them outside its columns."""
