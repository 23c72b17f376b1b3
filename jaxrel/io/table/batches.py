"""Many rows of a table at once, so that Python looks at each distinct cell and not at each cell."""

from collections import defaultdict
from collections.abc import Hashable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import count
from typing import Any, TypeAlias
from unicodedata import normalize

import numpy as np

Row: TypeAlias = tuple[int, Sequence[str]]
"""A line number and the cells."""
Coded: TypeAlias = tuple[np.ndarray, list[str]]
"""Cells as `texts[codes]`, with a row of codes for each row. Texts come in the order of reading."""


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


@dataclass
class Block:
    """Rows of one width, with all their cells in one list. Cells are not yet stripped."""

    lines: np.ndarray
    width: int
    cells: list[str]

    def rows(self) -> Iterator[Row]:
        """Every row by itself."""
        for index, line in enumerate(self.lines.tolist()):
            yield line, self.cells[index * self.width : (index + 1) * self.width]

    def column(self, position: int) -> list[str]:
        """The cells of one column."""
        return self.cells[position :: self.width]

    def coded(self, positions: Sequence[int]) -> Coded:
        """The cells of some columns."""
        cells, number = self.cells, numbering()
        if list(positions) != list(range(self.width)):
            cells = np.fromiter(cells, object, len(cells)).reshape(-1, self.width)[:, positions].ravel().tolist()
        return numbers_of(cells, number).reshape(len(self.lines), -1), list(number)
