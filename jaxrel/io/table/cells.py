"""A whole table in memory, as codes of its cells' texts."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.io.detect.totals import is_total
from jaxrel.io.files import FilePath, note
from jaxrel.io.table.batches import tidied
from jaxrel.io.table.reader import Layout, open_table

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Cells:
    """The cells are `texts[codes]`, so a large table of few values stays small. A text may have several codes."""

    path: FilePath
    separator: str
    names: list[str]
    lines: np.ndarray
    codes: np.ndarray
    """`(rows, columns)`."""
    texts: np.ndarray
    empty: list[int]
    """The codes of empty cells."""

    def take(self, columns: Sequence[int]) -> "Cells":
        """Some of the columns."""
        return replace(self, names=[self.names[i] for i in columns], codes=self.codes.take(columns, axis=1))

    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        """A code for each cell, row by row, and the distinct texts in the order of reading."""
        import pandas as pd

        used = pd.unique(self.codes.ravel())
        merged, texts = pd.factorize(self.texts[used])
        renumbered = np.zeros(len(self.texts), np.min_scalar_type(len(texts)))
        renumbered[used] = merged
        return renumbered[self.codes.ravel()], texts

    def refuse_empty(self) -> None:
        """Refuse a gap in columns that say what each row belongs to, or when it was."""
        if (empty := np.isin(self.codes, self.empty)).any():
            row, column = np.argwhere(empty)[0]
            raise ValueError(f"{self.path}, line {self.lines[row]}: column {self.names[column]} is empty")

    def to_frame(self) -> "pd.DataFrame":
        """The cells as text, indexed by line number."""
        import pandas as pd

        frame = pd.DataFrame(self.texts[self.codes], pd.Index(self.lines, name="line"), self.names, object, copy=False)
        frame.attrs.update(path=str(self.path), separator=self.separator)
        return frame


def rows_by_code(codes: np.ndarray) -> list[np.ndarray]:
    """The rows that have each code, in their order. Short integers are sorted in linear time."""
    counts = np.bincount(codes)
    return np.split(np.argsort(codes.astype(np.min_scalar_type(len(counts))), stable=True), np.cumsum(counts)[:-1])


def read_cells(path: FilePath, columns: Sequence[str | int], layout: Layout) -> Cells:
    """Read the `columns` of a table, or all that hold data, without a last row of totals."""
    blocks = []  # the lines, the codes and the texts of each
    empty: list[int] = []
    n_texts = 0
    with open_table(path, columns, **layout) as table:
        positions = [table.position(column) for column in columns] or table.data_columns()
        for block in table.blocks():
            codes, written = block.coded(positions)
            tidy = tidied(written)
            codes = (codes + n_texts).astype(np.min_scalar_type(n_texts + len(tidy)))
            blocks.append((block.lines, codes, np.fromiter(tidy, object, len(tidy))))
            empty += [] if all(tidy) else [code for code, text in enumerate(tidy, n_texts) if not text]
            n_texts += len(tidy)
    lines, codes, texts = map(np.concatenate, zip(*blocks, strict=True))
    if len(codes) > 2 and any(is_total(x) and x not in texts[codes[:-1, i]] for i, x in enumerate(texts[codes[-1]])):
        note(f"left out line {lines[-1]}, which is labelled as a total")
        lines = lines[:-1]
        codes = codes[:-1]
    names = list(map(table.name, positions))
    return Cells(path, table.separator, names, lines=lines, codes=codes, texts=texts, empty=empty)
