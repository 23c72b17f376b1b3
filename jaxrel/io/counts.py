"""A table with one state per row, and its count."""

import re
from collections.abc import Callable
from decimal import Decimal, InvalidOperation
from typing import Unpack

import numpy as np

from jaxrel.analysis.inputs.counts import MAX_SAMPLE_SIZE
from jaxrel.io.detect.separator import is_number
from jaxrel.io.detect.totals import without_totals
from jaxrel.io.files import FilePath, note
from jaxrel.io.table.batches import Block
from jaxrel.io.table.reader import Layout, Table, open_table
from jaxrel.records.tally import Tally

_GROUPED = re.compile(r"[1-9]\d{0,2}(?P<mark>[.,' \u00a0\u202f])\d{3}((?P=mark)\d{3})*")


def _count(cell: str, decimal_marks: str) -> int:
    """The count in `cell`, or a ValueError that finishes the sentence 'the count X ...'."""
    if not cell:
        raise ValueError("is missing; write 0 for a state that was not seen")
    if grouped := _GROUPED.fullmatch(cell):
        if cell.count(grouped["mark"]) == 1 and grouped["mark"] in decimal_marks:
            raise ValueError("could be a fraction or thousands; counts must be whole numbers, without separators")
        cell = cell.replace(grouped["mark"], "")
    try:
        value = Decimal(cell.replace(",", ".") if "," in decimal_marks else cell)
    except InvalidOperation:
        raise ValueError("is not a number; see --separator, or read each row as one observation") from None
    if not value.is_finite() or value > MAX_SAMPLE_SIZE:
        raise ValueError("is not a number from 0 to 2**53")
    if value < 0:
        raise ValueError("is negative; counts must be 0 or more")
    if value % 1:
        kind = "looks like a probability" if value < 1 else "is not a whole number"
        raise ValueError(f"{kind}; give the raw counts, as results depend on sample size")
    return int(value)


def _plain_counts(texts: list[str]) -> np.ndarray | None:
    """The counts, if all are plain digits or BIOM's "12.0". Nearly all are, and NumPy reads those far quicker."""
    text = (";" + ";".join(texts) + ";").replace(".0;", ";")
    if text.isascii() and ";;" not in text and text.replace(";", "").isdecimal():
        counts = np.fromstring(text[1:-1], np.int64, sep=";")
        if len(counts) == len(texts) and counts.max() <= MAX_SAMPLE_SIZE:
            return counts
    return None


def count_reader(table: Table, positions: list[int]) -> Callable[[Block], np.ndarray]:
    """A function from a block to its counts at `positions`."""
    decimal_marks = ".," if table.separator == ";" else "."
    fixed_point = all(row[i].endswith(".000") for row in table.head for i in positions)

    def read(block: Block) -> np.ndarray:
        codes, texts = block.coded(positions)
        if (counts := _plain_counts(texts)) is not None:
            return counts.take(codes)
        counts = np.zeros(len(texts), np.int64)
        for code, cell in enumerate(map(str.strip, texts)):
            whole = cell.removesuffix(".000") if fixed_point else cell
            try:
                counts[code] = int(whole) if whole.isdecimal() and len(whole) < 16 else _count(whole, decimal_marks)
            except ValueError as error:
                row, column = np.argwhere(codes == code)[0]
                name = f", column {table.name(positions[column])!r:.40}" * (len(positions) > 1)
                raise ValueError(
                    f"{table.path}, line {block.lines[row]}{name}: the count {cell!r:.40} {error}"
                ) from None
        return counts.take(codes)

    return read


def numeric_columns(table: Table, columns: list[int]) -> list[int]:
    """Those of the `columns` that hold a number."""
    return [i for i in columns if any(is_number(row[i]) for row in table.head)]


def _count_column(table: Table, columns: list[int]) -> int:
    numeric = numeric_columns(table, columns)
    if len(columns) > 1 and len(numeric) != 1:
        names = ", ".join(map(table.name, numeric or columns))
        raise ValueError(f"{table.path} has several columns; name the one with the counts with --column ({names:.200})")
    return (numeric or columns)[0]


def counts_in_column(table: Table, position: int | None) -> Tally:
    """`read_counts` of a table that is open."""
    is_chosen = position is not None
    position = _count_column(table, table.data_columns()) if position is None else position
    filled = [i for i in range(table.width) if i != position and any(row[i] for row in table.head)]
    texts = [i for i in filled if not is_number(table.head[0][i])]
    label = max(texts, key=lambda i: len({row[i] for row in table.head}), default=filled[0] if filled else None)
    label = 0 if position and table.name(0).startswith("#OTU") else label  # numbered, and with a taxonomy beside them
    if not is_chosen:
        table.note_unused([position, label])
    read, states, parts = count_reader(table, [position]), list[str](), []
    for block in table.blocks():
        parts.append(read(block)[:, 0])
        if label is not None:
            states += map(str.strip, block.column(label))
    counts = np.concatenate(parts)
    states = states or list(map(str, range(1, len(counts) + 1)))
    kept = (
        np.ones(len(counts), bool) if label is None else without_totals(states, counts.astype(float), table.path, "row")
    )
    if label is not None and len(set(states)) < len(states):
        note("some rows have the same name; each is still a state of its own")
    return Tally(np.array(states, object)[kept], counts[kept])


def read_counts(
    path: FilePath,
    column: str | int | None = None,
    **layout: Unpack[Layout],
) -> Tally:
    """Read one count per row. Each row is a state, named by the first other column, or else by its number from 1.

    `column` is needed if several columns hold numbers. The other arguments are those of `read_observations`.
    """
    with open_table(path, [] if column is None else [column], **layout) as table:
        return counts_in_column(table, None if column is None else table.position(column))
