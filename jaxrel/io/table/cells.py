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


def read_cells(path: FilePath, columns: Sequence[str | int], layout: Layout) -> Cells:
    """Read the `columns` of a table, or all that hold data, without a last row of totals."""
    lines, parts, pieces, empty, n_texts = [], [], [], list[int](), 0
    with open_table(path, columns, **layout) as table:
        positions = [table.position(column) for column in columns] or table.data_columns()
        for block in table.blocks():
            coded, written = block.coded(positions)
            lines.append(block.lines)
            parts.append((coded + n_texts).astype(np.min_scalar_type(n_texts + len(written))))
            pieces.append(np.fromiter(tidy := tidied(written), object, len(tidy)))
            empty += [] if all(tidy) else [code for code, text in enumerate(tidy, n_texts) if not text]
            n_texts += len(written)
    numbers, codes, texts = np.concatenate(lines), np.concatenate(parts), np.concatenate(pieces)
    if len(codes) > 2 and any(is_total(x) and x not in texts[codes[:-1, i]] for i, x in enumerate(texts[codes[-1]])):
        note(f"left out line {numbers[-1]}, which is labelled as a total")
        numbers, codes = numbers[:-1], codes[:-1]
    return Cells(path, table.separator, list(map(table.name, positions)), numbers, codes, texts, empty)
