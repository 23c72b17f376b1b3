"""A table with one observation per row."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Unpack

import numpy as np

from jaxrel._options import option, worded
from jaxrel.analysis.counting.recorder import Recorder
from jaxrel.analysis.dependence.order import BlockLength, check_block_length, with_order
from jaxrel.analysis.inputs.observations import MISSING, Missing
from jaxrel.analysis.inputs.options import one_of
from jaxrel.analysis.inputs.summaries import is_total
from jaxrel.analysis.inputs.unique import numbering, numbers_of
from jaxrel.io.columns import empty_cell
from jaxrel.io.files import FilePath, note
from jaxrel.io.table.cells import Cells, distinct_rows
from jaxrel.io.table.reader import Layout, Table, open_table
from jaxrel.records.tally import Tally


class _Rows:
    """Records the rows of some columns. A row's key is the bytes of its cells' numbers, which hash quickly."""

    def __init__(self, block_length: BlockLength, has_trials: bool) -> None:
        self.recorder = Recorder(block_length, has_trials)
        self._cell_number: dict[str, int] = numbering()

    def take(self, codes: np.ndarray, texts: np.ndarray) -> None:
        """Record the rows `texts[codes]`."""
        if codes.shape[1] == 1:
            return self.recorder.take(numbers_of(texts, self.recorder.number)[codes[:, 0]])
        numbers, rows = distinct_rows(codes)
        cells = numbers_of(texts, self._cell_number).astype(np.int32)[rows]
        keys = cells.view(f"V{cells.shape[1] * cells.itemsize}")[:, 0].tolist()
        self.recorder.take(numbers_of(keys, self.recorder.number)[numbers])

    def tally(self, columns: list[str]) -> Tally:
        """The counts of the rows of these `columns`."""
        tally = self.recorder.tally()
        if len(columns) == 1:
            return tally
        cells = np.frombuffer(b"".join(tally.states), np.int32).reshape(-1, len(columns))
        return replace(tally, states=np.fromiter(self._cell_number, object)[cells], columns=tuple(columns))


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
    for block in table.blocks(keep_blank=missing == "state"):
        whole = block
        codes, texts = block.take(positions).coded()
        if missing != "state" and "" in texts:
            empty = (texts == "")[codes]
            row, column = np.argwhere(empty)[0]
            if missing == "raise":
                raise empty_cell(table.path, block.lines[row], table.name(positions[column]))
            dropped.append((block.lines[row], empty.any(axis=1).sum()))
            if not len((whole := block.where(~empty.any(axis=1))).lines):
                continue
            codes, texts = whole.take(positions).coded()
        states.take(codes, texts)
        if trial is not None:
            if (empty := block.take([trial]).empty()[:, 0]).any():
                place = f"{table.path}, line {block.lines[empty][0]}"
                raise ValueError(f"{place}: the trial, in column {table.name(trial)}, is empty")
            trials.take(*whole.take([trial]).coded())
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
    with open_table(path, wanted, may_be_list=True, **layout) as table:
        trial = None if trials is None else table.position(trials)
        positions = [table.position(column) for column in columns] or [i for i in table.data_columns() if i != trial]
        if not positions:
            raise ValueError(f"{path} has no column but that of the trials")
        _record(table, positions, trial, missing, states, row_trials)
    if not states.recorder.number:
        raise ValueError(f"every row of {path} has an empty cell")
    tally = states.tally(list(map(table.name, positions)))
    if tally.columns and not columns and len(tally) == tally.counts.sum() > 1:
        remedy = f"{option('columns=')} and {worded(python='read_counts', shell='--counts')}"
        note(f"no row repeats; if a column holds identifiers or counts, see {remedy}")
    in_trials = None if trial is None else row_trials.recorder.in_order()
    return with_order(tally, states.recorder.in_order(), block_length, None if in_trials is None else in_trials.values)
