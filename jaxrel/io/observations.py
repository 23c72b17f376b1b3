"""A table with one observation per row."""

from collections.abc import Iterator, Sequence
from typing import Unpack

import numpy as np
import pyarrow as pa

from jaxrel._options import option, worded
from jaxrel.analysis.counting.recorder import Recorder
from jaxrel.analysis.dependence.order import BlockLength, check_block_length, with_order
from jaxrel.analysis.inputs.headings import THE_COUNTS
from jaxrel.analysis.inputs.observations import MISSING, Missing
from jaxrel.analysis.inputs.options import one_of
from jaxrel.analysis.inputs.summaries import is_total
from jaxrel.io.columns import empty_cell, refuse_identifiers
from jaxrel.io.files import FilePath, note
from jaxrel.io.known import ANY_TABLES, OF_PROGRAMS
from jaxrel.io.table.cells import TEXT, Cells, as_objects, distinct_rows
from jaxrel.io.table.reader import Layout, Table, joined, open_table
from jaxrel.records.tally import Tally

_ROWS_PER_STATE = 4  # in a block; numbering it passes over the states so far, which must not cost more than its rows


class _Rows:
    """Records the rows of some columns. Numbers go by first appearance, so what was seen before keeps its own."""

    def __init__(self, block_length: BlockLength, has_trials: bool) -> None:
        self.recorder = Recorder(block_length, has_trials)
        self._texts = pa.nulls(0, TEXT)
        self._states: list[np.ndarray] = []  # once there are any, the numbers of their texts

    def __len__(self) -> int:
        return len(self._states[0] if self._states else self._texts)

    def take(self, cells: Cells) -> None:
        """Record some more rows."""
        codes, texts = cells.encoded()
        merged = pa.concat_arrays([self._texts, texts]).dictionary_encode()
        of_texts = np.from_dlpack(merged.indices)[len(self._texts) :]
        self._texts = merged.dictionary
        rows = of_texts.astype(np.min_scalar_type(len(self._texts)))[codes]
        if rows.shape[1] == 1:
            return self.recorder.take(rows[:, 0])
        numbers, states = distinct_rows(np.concatenate([*self._states, rows]))
        self._states = [states]
        self.recorder.take(numbers[-len(rows) :])

    def tally(self, columns: list[str]) -> Tally:
        """The counts of the rows of these `columns`."""
        texts, counts = as_objects(self._texts), self.recorder.counts[: len(self)]
        return Tally(texts[self._states[0]], counts, tuple(columns)) if self._states else Tally(texts, counts)


def _gathered(blocks: Iterator[Cells], states: _Rows) -> Iterator[Cells]:
    """The blocks, joined as far as the number of states calls for."""
    some: list[Cells] = []
    for block in blocks:
        some.append(block)
        if sum(len(cells.lines) for cells in some) >= _ROWS_PER_STATE * len(states):
            yield joined(some)
            some = []
    if some:
        yield joined(some)


def _refuse_total(table: Table, last: Cells) -> None:
    label = last.columns.column(0)[-1].as_py()
    if table.width > 1 and is_total(str(label)) and all(row[0] != label.strip() for row in table.head[:-1]):
        remedy = f"delete it, or see {worded(python='read_counts', shell='--counts')}"
        raise ValueError(f"{table.path}, line {last.lines[-1]} is a total and no observation; {remedy}")


def _record(
    table: Table, positions: list[int], trial: int | None, missing: Missing, states: _Rows, trials: _Rows
) -> None:
    """Record the state and the trial of every row that is not dropped."""
    dropped = []  # the first line and the number of them, in each block
    for block in _gathered(table.blocks(keep_blank=missing == "state"), states):
        whole = block
        if missing != "state" and (empty := block.take(positions).empty()).any():
            row, column = np.argwhere(empty)[0]
            if missing == "raise":
                raise empty_cell(table.path, block.lines[row], table.name(positions[column]))
            has_gap = empty.max(axis=1)
            dropped.append((block.lines[row], has_gap.sum()))
            whole = block.where(~has_gap)
            if has_gap.all():
                continue
        states.take(whole.take(positions))
        if trial is not None:
            if (empty := block.take([trial]).empty()[:, 0]).any():
                place = f"{table.path}, line {block.lines[empty][0]}"
                raise ValueError(f"{place}: the trial, in column {table.name(trial)}, is empty")
            trials.take(whole.take([trial]))
    _refuse_total(table, block)
    if dropped:
        note(f"dropped {sum(n for _, n in dropped):,} with an empty cell, from line {dropped[0][0]} on")


def read_observations(
    path: FilePath,
    columns: Sequence[str | int] | str = (),
    *,
    block_length: BlockLength = None,
    trials: str | int | None = None,
    missing: Missing = "raise",
    **layout: Unpack[Layout],
) -> Tally:
    """The `Tally` of a file's rows. Cells are text, so 001, 01, 1 and NA are four states.

    Args:
        path: A list with one label per line, or a delimited table.
        columns: Those that make up a state, by name or by number from 1. By default, all.
        block_length: As in `count`. With 1, the rows' order is neither kept nor tested.
        trials: The column that names each row's trial.
        missing: What to do with a row that has an empty cell: "raise", "drop", or count it as a "state".
        layout: `header`, `separator`, `encoding` or `sheet`, as in `Layout`.
    """
    one_of("missing", missing, MISSING)
    columns = [columns] if isinstance(columns, str) else columns
    block_length = check_block_length(block_length)
    states = _Rows(block_length, has_trials=trials is not None)
    row_trials = _Rows(block_length, has_trials=True)
    wanted = columns if trials is None else [*columns, trials]
    formats = ANY_TABLES if columns else (*OF_PROGRAMS, *ANY_TABLES)
    as_counts = worded(python="read_count_table", shell="--counts")
    with open_table(path, wanted, may_be_list=True, formats=formats, **layout) as table:
        if table.known and table.known.samples:
            raise ValueError(f"{path} is {table.known.name}, which holds counts; read it with {as_counts}")
        trial = None if trials is None else table.position(trials)
        positions = [table.position(column) for column in columns] or [i for i in table.data_columns() if i != trial]
        if not positions:
            raise ValueError(f"{path} has no column but that of the trials")
        _record(table, positions, trial, missing, states, row_trials)
    if not len(states):
        raise ValueError(f"every row of {path} has an empty cell")
    tally = states.tally(list(map(table.name, positions)))
    if tally.columns and not columns and len(tally) == tally.counts.sum() > 1:
        remedy = f"name the columns of the state with {option('columns=')}, or read counts with {as_counts}"
        refuse_identifiers(table, positions, remedy)
        if counts := list(filter(THE_COUNTS.fullmatch, map(table.name, positions))):
            raise ValueError(f"{path}: no row repeats, and column {counts[0]!r} is named like counts; {remedy}")
        note(f"no row repeats; if a column holds identifiers or counts, {remedy}")
    in_trials = None if trial is None else row_trials.recorder.in_order()
    return with_order(tally, states.recorder.in_order(), block_length, None if in_trials is None else in_trials.values)
