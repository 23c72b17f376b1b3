"""A table with one state per row, and its count."""

from collections.abc import Callable
from typing import Unpack

import numpy as np

from jaxrel._options import option
from jaxrel.io.detect.totals import without_totals
from jaxrel.io.files import FilePath, note
from jaxrel.io.formats.biom import read_biom
from jaxrel.io.table.batches import Block
from jaxrel.io.table.numbers import is_number, parse_count, parse_plain_counts
from jaxrel.io.table.reader import Layout, Table, open_table
from jaxrel.records.tally import Tally


def count_reader(table: Table, positions: list[int]) -> Callable[[Block], np.ndarray]:
    """A function from a block to its counts at `positions`."""
    decimal_marks = ".," if table.separator == ";" else "."
    fixed_point = all(row[i].endswith(".000") for row in table.head for i in positions)

    def read(block: Block) -> np.ndarray:
        codes, texts = block.coded(positions)
        if (counts := parse_plain_counts(texts)) is not None:
            return counts.take(codes)
        counts = np.zeros(len(texts), np.int64)
        for code, cell in enumerate(map(str.strip, texts)):
            try:
                counts[code] = parse_count(cell.removesuffix(".000") if fixed_point else cell, decimal_marks)
            except ValueError as error:
                row, column = np.argwhere(codes == code)[0]
                place = f"{table.path}, line {block.lines[row]}"
                place += f", column {table.name(positions[column])!r:.40}" if len(positions) > 1 else ""
                raise ValueError(f"{place}: the count {cell!r:.40} {error}") from None
        return counts.take(codes)

    return read


def numeric_columns(table: Table, columns: list[int]) -> list[int]:
    """Those of the `columns` that hold a number."""
    return [i for i in columns if any(is_number(row[i]) for row in table.head)]


def _count_column(table: Table, columns: list[int]) -> int:
    numeric = numeric_columns(table, columns)
    if len(columns) > 1 and len(numeric) != 1:
        names = ", ".join(map(table.name, numeric or columns))
        remedy = f"name the one with the counts with {option('column=')} ({names:.200})"
        raise ValueError(f"{table.path} has several columns; {remedy}")
    return (numeric or columns)[0]


def _label_column(table: Table, position: int) -> int | None:
    """The column that names the states whose counts are at `position`: the text that varies most, or the first."""
    if position and table.name(0).startswith("#OTU"):  # numbered, and with a taxonomy beside them
        return 0
    filled = [i for i in range(table.width) if i != position and table.is_filled(i)]
    texts = [i for i in filled if not is_number(table.head[0][i])]
    return max(texts, key=lambda i: len({row[i] for row in table.head}), default=filled[0] if filled else None)


def counts_in_column(table: Table, column: int | None) -> Tally:
    """`read_counts` of a table that is open."""
    position = _count_column(table, table.data_columns()) if column is None else column
    label = _label_column(table, position)
    if column is None:
        table.note_unused([position, label])
    read = count_reader(table, [position])
    states: list[str] = []
    parts = []
    for block in table.blocks():
        parts.append(read(block)[:, 0])
        if label is not None:
            states += map(str.strip, block.column(label))
    counts = np.concatenate(parts)
    if label is None:
        return Tally(np.array(list(map(str, range(1, len(counts) + 1))), object), counts)
    kept = without_totals(states, counts.astype(float), table.path, "row")
    if len(set(states)) < len(states):
        note("some rows have the same name; each is still a state of its own")
    return Tally(np.array(states, object)[kept], counts[kept])


def read_counts(path: FilePath, column: str | int | None = None, **layout: Unpack[Layout]) -> Tally:
    """The `Tally` of a table with a count per row. A state is named by another column, or by its number from 1.

    `column` is needed if several columns hold numbers. The other arguments are those of `read_observations`.
    """
    if biom := read_biom(path):
        return biom.tally(column)
    with open_table(path, [] if column is None else [column], **layout) as table:
        return counts_in_column(table, None if column is None else table.position(column))
