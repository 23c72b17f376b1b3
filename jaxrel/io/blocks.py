"""Many rows of a table at once, so that Python looks at each distinct cell and not at each cell."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np

Row: TypeAlias = tuple[int, Sequence[str]]
"""A line number and the cells."""
Coded: TypeAlias = tuple[np.ndarray, list[str]]
"""Cells as `texts[codes]`, with a row of codes for each row. Texts come in the order of reading, and a few repeat."""

LONGEST_PACKED = 64  # bytes; cells are packed to the length of the longest, so one long cell would cost for all
_MASKS = np.tri(LONGEST_PACKED + 1, LONGEST_PACKED, -1, np.uint8) * np.uint8(255)
_NARROW = 32  # columns
_GOLDEN = 0x9E3779B97F4A7C15  # Knuth's multiplier for hashing, 2**64 / phi


def numbering() -> dict[Any, int]:
    """A dict that gives each key that it is asked for the next number from 0."""
    return defaultdict(count().__next__)


def numbers_of(keys: Iterable[Hashable], number: dict[Any, int]) -> np.ndarray:
    """The number of each key."""
    return np.fromiter(map(number.__getitem__, keys), np.intp)


def tidied(texts: list[str]) -> list[str]:
    """Cells without the spaces around them, and in one Unicode form."""
    texts = list(map(str.strip, texts))
    return texts if "".join(texts).isascii() else [normalize("NFC", text) for text in texts]


def group_rows(words: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A code for each row of a matrix of integers, and the first row with each code.

    Different rows never share a code. Equal ones do unless their hash is taken, which is rare and only costs time.
    This is several times quicker than `np.unique`, and unlike `pd.factorize` it takes rows and loads no pandas.
    """
    words, index, bits = words.view(np.uint64), np.arange(len(words)), len(words).bit_length() + 1
    slots = np.einsum("ij,j", words, np.full(words.shape[1], _GOLDEN, np.uint64).cumprod())
    slots = np.right_shift(slots, 64 - bits, out=slots).view(np.int64)
    owners = np.full(2**bits, len(words), np.int32)
    np.minimum.at(owners, slots, index.astype(np.int32))
    firsts = owners.take(slots).astype(np.intp)
    clashes = np.flatnonzero(words.take(firsts, axis=0) != words) // words.shape[1]
    firsts[clashes] = clashes
    distinct = np.flatnonzero(firsts == index)
    index[distinct] = np.arange(len(distinct))
    return index.take(firsts), distinct


def _coded(cells: Iterable[str], n_rows: int) -> Coded:
    number = numbering()
    return numbers_of(cells, number).reshape(n_rows, -1), list(number)


@dataclass
class ListBlock:
    """Rows of one width, with all their cells in one list."""

    lines: np.ndarray
    width: int
    cells: list[str]

    def row(self, index: int) -> list[str]:
        """The cells of one row."""
        return self.cells[index * self.width : (index + 1) * self.width]

    def coded(self, positions: Sequence[int]) -> Coded:
        """The cells of some columns."""
        cells = np.fromiter(self.cells, object, len(self.cells)).reshape(-1, self.width)
        return _coded(cells[:, positions].ravel().tolist(), len(self.lines))


@dataclass
class TextBlock:
    """Rows of one width, whose cells are only marked in their text."""

    lines: np.ndarray
    data: bytes
    """UTF-8 with no NUL in it, and then `LONGEST_PACKED` of them."""
    starts: np.ndarray
    """`(rows, width)`, like `lengths`."""
    lengths: np.ndarray

    @property
    def width(self) -> int:
        """The number of cells in a row."""
        return self.starts.shape[1]

    def _texts(self, starts: np.ndarray, lengths: np.ndarray) -> list[str]:
        return [self.data[i:j].decode() for i, j in zip(starts.tolist(), (starts + lengths).tolist(), strict=True)]

    def row(self, index: int) -> list[str]:
        """The cells of one row."""
        return self._texts(self.starts[index], self.lengths[index])

    def take(self, rows: slice | np.ndarray) -> "TextBlock":
        """Some of the rows."""
        return TextBlock(self.lines[rows], self.data, self.starts[rows], self.lengths[rows])

    def _cells(self, tidy: Callable[[str], str]) -> list[list[str]]:
        codes, texts = self.coded(range(self.width))
        return np.fromiter(map(tidy, texts), object)[codes].tolist()

    def rows(self) -> Iterator[Row]:
        """Every row by itself."""
        return zip(self.lines.tolist(), self._cells(str), strict=True)

    @cached_property
    def stripped(self) -> list[list[str]]:
        """The stripped cells of every row."""
        return self._cells(str.strip)

    def stripped_rows(self) -> Iterator[Row]:
        """Every row with stripped cells. Few cells of a wide table's first rows are looked at, so they come lazily."""
        cells = self.stripped if self.width <= _NARROW else [_LazyRow(self, i) for i in range(len(self.lines))]
        return zip(self.lines.tolist(), cells, strict=True)

    def coded(self, positions: Sequence[int]) -> Coded:
        """The cells of some columns."""
        starts, lengths = (x.take(positions, axis=1).ravel() for x in (self.starts, self.lengths))
        if (size := max(8, -(-int(lengths.max(initial=0)) // 8) * 8)) > LONGEST_PACKED:
            return _coded(self._texts(starts, lengths), len(self.lines))
        windows = np.ndarray(len(self.data) - size + 1, f"V{size}", self.data, strides=(1,))
        words = windows[starts].view(np.uint64).reshape(-1, size // 8)
        words &= _MASKS[:, :size].view(np.uint64).take(lengths, axis=0)
        codes, firsts = group_rows(words)
        lines = np.full((len(firsts), size + 1), ord("\n"), np.uint8)
        lines[:, :size] = words.take(firsts, axis=0).view(np.uint8)
        return codes.reshape(len(self.lines), -1), lines.tobytes().translate(None, b"\0").decode().split("\n")[:-1]


Block: TypeAlias = ListBlock | TextBlock


def column_of(block: Block, position: int) -> list[str]:
    """The cells of one column."""
    codes, texts = block.coded([position])
    return texts if len(texts) == len(codes) else np.array(texts, object)[codes[:, 0]].tolist()


class _LazyRow(Sequence[str]):
    """The stripped cells of a row, each made when it is asked for."""

    def __init__(self, block: TextBlock, index: int) -> None:
        self._block, self._index, self._width = block, index, block.width

    def __len__(self) -> int:
        return self._width

    def __iter__(self) -> Iterator[str]:
        return iter(self._block.stripped[self._index])

    def __getitem__(self, position: Any) -> Any:
        if isinstance(position, slice):
            return list(self)[position]
        block, cell = self._block, (self._index, position)
        start = block.starts.item(cell)
        return block.data[start : start + block.lengths.item(cell)].decode().strip()
