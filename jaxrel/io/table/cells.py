"""Rows of a table in Arrow's typed columns, and their cells as labels, counts or measurements.

`pyarrow.array` and `to_numpy` load pandas, which would delay a small command by a third of a second. So arrays pass
between Arrow and NumPy as buffers.
"""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxrel._options import option
from jaxrel.analysis.inputs.options import MAX_SAMPLE_SIZE
from jaxrel.io.files import FilePath
from jaxrel.io.table.numbers import parse_count, parse_floats

if TYPE_CHECKING:
    import pandas as pd

Row: TypeAlias = tuple[int, Sequence[str]]
"""A line number and the cells."""

TEXT = pa.large_string()
LABELS = pa.dictionary(pa.int32(), TEXT)
"""Text that repeats. The parser's threads number it as they go."""
_WORDS = {2: pa.uint16(), 4: pa.uint32(), 8: pa.uint64()}  # by their bytes; they hash faster than other rows of bytes


def to_arrow(values: np.ndarray, kind: pa.DataType) -> pa.Array:
    """An entry of this `kind` for each row of `values`, with the same bytes."""
    return pa.Array.from_buffers(kind, len(values), [None, pa.py_buffer(np.ascontiguousarray(values))])


def as_objects(texts: pa.Array) -> np.ndarray:
    """Arrow's texts as Python's own."""
    return np.fromiter(texts.to_pylist(), object, len(texts))


def as_types(columns: pa.Table, types: Sequence[pa.DataType]) -> pa.Table:
    """The columns, each converted to its type."""
    return columns.cast(pa.schema(zip(columns.column_names, types, strict=True)))


def distinct_rows(codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """A number for each row of `codes`, and the distinct rows in the order of reading."""
    size = codes.shape[1] * codes.itemsize
    encoded = to_arrow(codes, _WORDS.get(size, pa.binary(size))).dictionary_encode()
    rows = np.frombuffer(encoded.dictionary.buffers()[1], codes.dtype, len(encoded.dictionary) * codes.shape[1])
    return np.from_dlpack(encoded.indices), rows.reshape(-1, codes.shape[1])


def tidied(cells: pa.Array | pa.ChunkedArray) -> pa.Array | pa.ChunkedArray:
    """Cells as text without the spaces around it, and in one Unicode form."""
    texts = pc.utf8_trim_whitespace(cells.cast(TEXT))
    if pc.all(pc.string_is_ascii(texts), min_count=0).as_py():
        return texts
    written = texts.to_pylist()
    composed = [normalize("NFC", text) for text in written]  # an older Arrow's `utf8_normalize` only decomposes
    return texts if composed == written else pa.array(composed, TEXT)


def _are_empty(cells: pa.Array) -> np.ndarray:
    are_spaces = np.from_dlpack(pc.utf8_is_space(cells).cast(pa.int8())) > 0
    return are_spaces | (np.from_dlpack(pc.binary_length(cells)) == 0)


def rows_by_code(codes: np.ndarray) -> list[np.ndarray]:
    """The rows that have each code, in their order. Short integers are sorted in linear time."""
    counts = np.bincount(codes)
    return np.split(np.argsort(codes.astype(np.min_scalar_type(len(counts))), stable=True), np.cumsum(counts)[:-1])


@dataclass(frozen=True)
class Cells:
    """Some rows of a table. A column holds `TEXT`, `LABELS` that all occur in it, or numbers with none missing."""

    path: FilePath
    separator: str
    names: list[str]
    lines: np.ndarray
    columns: pa.Table

    def take(self, columns: Sequence[int]) -> "Cells":
        """Some of the columns."""
        return replace(self, names=[self.names[i] for i in columns], columns=self.columns.select(columns))

    def _with_rows(self, lines: np.ndarray, columns: pa.Table) -> "Cells":
        if LABELS in (types := columns.schema.types) and len(lines) < len(self.lines):
            columns = as_types(columns, [TEXT if kind == LABELS else kind for kind in types])
        return replace(self, lines=lines, columns=columns)

    def part(self, start: int, stop: int) -> "Cells":
        """Consecutive rows."""
        return self._with_rows(self.lines[start:stop], self.columns[start:stop])

    def where(self, kept: np.ndarray) -> "Cells":
        """The rows for which `kept` is true."""
        if kept.all():
            return self
        return self._with_rows(self.lines[kept], self.columns.take(to_arrow(np.flatnonzero(kept), pa.int64())))

    def _flat(self) -> pa.Array:
        """Every cell, column after column; as text, unless all columns have one type."""
        chunks = [chunk for column in self.columns.columns for chunk in column.chunks]
        is_mixed = len(set(self.columns.schema.types)) > 1
        return pa.concat_arrays([chunk.cast(TEXT) for chunk in chunks] if is_mixed else chunks)

    def _shaped(self, flat: pa.Array) -> np.ndarray:
        return np.from_dlpack(flat).reshape(len(self.names), -1).T

    def encoded(self) -> tuple[np.ndarray, pa.Array]:
        """The cells as `texts[codes]`: a row of codes for each row, and the distinct texts."""
        encoded = self._flat().dictionary_encode()
        codes = self._shaped(encoded.indices)
        if not (texts := tidied(encoded.dictionary)).equals(encoded.dictionary):
            merged = texts.dictionary_encode()
            codes = np.from_dlpack(merged.indices)[codes]
            texts = merged.dictionary
        return codes, texts

    def coded(self) -> tuple[np.ndarray, np.ndarray]:
        """`encoded`, with the texts as Python's own."""
        codes, texts = self.encoded()
        return codes, as_objects(texts)

    def labels(self) -> tuple[np.ndarray, np.ndarray]:
        """`coded` of a single column, whose texts are in the order of reading."""
        codes, texts = self.coded()
        return codes[:, 0], texts

    def column(self, position: int) -> list[str]:
        """The cells of one column."""
        return tidied(self.columns.column(position)).to_pylist()

    def rows(self) -> Iterator[Row]:
        """Every row by itself."""
        codes, texts = self.coded()
        return zip(self.lines.tolist(), texts[codes].tolist(), strict=True)

    def of_text(self) -> list[int]:
        """The positions of the columns that hold text."""
        return [i for i, kind in enumerate(self.columns.schema.types) if kind in (TEXT, LABELS)]

    def empty(self) -> np.ndarray:
        """Which cells hold nothing but spaces."""
        empty = np.zeros(self.columns.shape, bool, order="F")
        if positions := self.of_text():
            chunks = [chunk for i in positions for chunk in self.columns.column(i).chunks]
            written = pa.concat_arrays([chunk.dictionary if chunk.type == LABELS else chunk for chunk in chunks])
            if _are_empty(written).any():  # it seldom is, and labels are quicker to search than their rows
                empty[:, positions] = _are_empty(self.take(positions)._flat().cast(TEXT)).reshape(len(positions), -1).T
        return empty

    def typed(self, dtype: type[np.number]) -> np.ndarray | None:
        """The cells in this type, if every column was parsed as numbers that it can hold."""
        try:
            parts = [np.asarray(rows.to_tensor(row_major=False)) for rows in self.columns.to_batches()]
            return np.concatenate(parts, dtype=dtype, casting="safe")
        except TypeError:
            return None

    def _first(self, wrong: np.ndarray) -> tuple[str, str, str]:
        """The file and line, the column and the text of the first cell that is `wrong`."""
        row, column = map(int, np.argwhere(wrong)[0])
        return f"{self.path}, line {self.lines[row]}", self.names[column], self.column(column)[row]

    def refuse(self, wrong: np.ndarray, cause: str) -> None:
        """Stop at the first cell that is `wrong`, if any is."""
        if wrong.any():
            line, column, cell = self._first(wrong)
            raise ValueError(f"{line}: column {column} " + (f"holds {cell!r:.40}, {cause}" if cell else "is empty"))

    def refuse_empty(self) -> None:
        """Refuse a gap in columns that say what each row belongs to, or when it was."""
        self.refuse(self.empty(), "")

    def counts(self) -> np.ndarray:
        """The cells as int64 from 0 up."""
        counts = self.typed(np.int64)
        if counts is not None and counts.view(np.uint64).max() <= MAX_SAMPLE_SIZE:  # unsigned, a negative one is huge
            return counts
        codes, texts = self.coded()
        ending = ".000" if all(text.endswith(".000") for text in texts) else ""  # then these are not thousands
        values = np.zeros(len(texts), np.int64)
        for code, text in enumerate(texts):
            try:
                values[code] = parse_count(text.removesuffix(ending), ".," if self.separator == ";" else ".")
            except ValueError as error:
                line, column, _ = self._first(codes == code)
                if len(self.names) == 1:
                    raise ValueError(f"{line}: the count {text!r:.40} {error}") from None
                remedy = f"If the column holds no counts, leave it out with {option('ignore=')}"
                raise ValueError(f"{line}, column {column!r:.40}: the count {text!r:.40} {error}. {remedy}") from None
        return values[codes]

    def _parsed(self) -> np.ndarray:
        """Text as floats, or NaN. The whole table has decimal points, or else decimal commas."""
        with suppress(pa.ArrowInvalid):
            return self._shaped(self._flat().cast(pa.float64())).copy(order="K")
        codes, texts = self.coded()
        points = parse_floats(texts, thousands=",", decimal=".")[codes]
        commas = parse_floats(texts, thousands=".", decimal=",")[codes]
        if np.isnan(points + commas).any():
            return min(points, commas, key=lambda x: np.isnan(x).sum())
        if self.separator not in (",", ";"):
            self.refuse(points != commas, "which could have thousands or decimals; write decimal points")
        return commas if self.separator == ";" else points

    def numbers(self) -> np.ndarray:
        """The cells as finite floats."""
        values = self._parsed() if (typed := self.typed(np.float64)) is None else typed
        self.refuse(~np.isfinite(values), "which is not a number")
        return values

    def to_frame(self) -> "pd.DataFrame":
        """The cells as text, indexed by line number."""
        import pandas as pd

        codes, texts = self.coded()
        frame = pd.DataFrame(texts.take(codes.T).T, pd.Index(self.lines, name="line"), self.names, object, copy=False)
        frame.attrs.update(path=str(self.path), separator=self.separator)
        return frame
