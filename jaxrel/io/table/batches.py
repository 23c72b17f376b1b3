"""Many rows of a table at once, so that Python looks at each distinct cell and not at each cell."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeAlias
from unicodedata import normalize

import numpy as np

from jaxrel.analysis.inputs.unique import Label, numbering, numbers_of

Row: TypeAlias = tuple[int, Sequence[str]]
"""A line number and the cells."""


def coded(labels: Iterable[Label]) -> tuple[np.ndarray, list[Label]]:
    """`labels` as `distinct[codes]`: the codes, and the distinct labels in the order of reading."""
    number: dict[Label, int] = numbering()
    return numbers_of(labels, number), list(number)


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

    def coded(self, positions: Sequence[int]) -> tuple[np.ndarray, list[str]]:
        """The cells of some columns as `texts[codes]`, with a row of codes for each row."""
        cells = self.cells
        if list(positions) != list(range(self.width)):
            cells = np.fromiter(cells, object, len(cells)).reshape(-1, self.width)[:, positions].ravel().tolist()
        codes, texts = coded(cells)
        return codes.reshape(len(self.lines), -1), texts
