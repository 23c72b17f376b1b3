"""A table with one observation per row."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from operator import itemgetter
from typing import Any, Unpack
from unicodedata import normalize

import numpy as np

from jaxrel.analysis.observations import MISSING, Missing
from jaxrel.analysis.options import one_of
from jaxrel.analysis.series import BlockLength, check_block_length, with_series
from jaxrel.io.order import PIECE, Recorder
from jaxrel.io.tables import Layout, Row, Table, empty_cell, open_table
from jaxrel.io.text import FilePath, note
from jaxrel.io.totals import is_total
from jaxrel.records.tally import Tally


def _noting_trials(table: Table, position: int, recorder: Recorder) -> Iterator[Row]:
    """The table's rows, while their trials are recorded."""
    number: dict[str, int] = {}
    pending: list[int] = []
    for line, cells in table.rows:
        if not (trial := cells[position].strip()):
            raise ValueError(f"{table.path}, line {line}: the trial, in column {table.name(position)}, is empty")
        pending.append(number.setdefault(trial, len(number)))
        if len(pending) == PIECE:
            recorder.take(pending)
        yield line, cells
    recorder.take(pending)


def _record(
    table: Table, rows: Iterator[Row], positions: list[int], missing: Missing, recorder: Recorder
) -> tuple[dict[Any, int], int]:
    """Record every row. Gives the number of each state as it is written, and the first line with an empty cell."""
    state_of, first_gap = itemgetter(*positions), 0
    number: dict[Any, int] = {}
    pending: list[int] = []
    while True:
        for line, cells in islice(rows, PIECE):
            if (found := number.get(state_of(cells))) is None:
                found = number[state_of(cells)] = len(number)
                if not first_gap and (gap := next((i for i in positions if not cells[i].strip()), None)) is not None:
                    first_gap = line
                    if missing == "raise":
                        raise empty_cell(table.path, line, table.name(gap))
            pending.append(found)
        if not pending:
            if table.width > 1 and is_total(cells[0]) and all(row[0] != cells[0] for row in table.head[:-1]):
                raise ValueError(f"{table.path}, line {line} is a total and no observation; delete it, or see --counts")
            return number, first_gap
        recorder.take(pending)


def read_observations(
    path: FilePath,
    columns: Sequence[str | int] | str = (),
    *,
    block_length: BlockLength = None,
    trials: str | int | None = None,
    missing: Missing = "raise",
    **layout: Unpack[Layout],
) -> Tally:
    """Count the rows of a file. Cells are text, so 001, 01, 1 and NA are four states.

    Args:
        path: A list with one label per line, or a delimited table.
        columns: Those that make up a state, by name or by number from 1. By default, all.
        block_length: As in `count`. The commands use "detect". Without it or `trials`, the rows' order is not kept.
        trials: The column that names each row's trial.
        missing: What to do with a row that has an empty cell: "raise", "drop", or count it as a "state".
        layout: `header`, `separator`, `encoding` or `sheet`, as in `Layout`.
    """
    one_of("missing", missing, MISSING)
    columns = [columns] if isinstance(columns, str) else columns
    block_length, wanted = check_block_length(block_length), [*columns, *([] if trials is None else [trials])]
    keeps_order = block_length is not None or trials is not None
    states, trial_numbers = Recorder(keeps_order), Recorder(True)
    with open_table(path, wanted, missing == "state", **layout) as table:
        trial = None if trials is None else table.position(trials)
        positions = [table.position(column) for column in columns] or [i for i in table.data_columns() if i != trial]
        if not positions:
            raise ValueError(f"{path} has no column but that of the trials")
        rows = table.rows if trial is None else _noting_trials(table, trial, trial_numbers)
        as_written, first_gap = _record(table, rows, positions, missing, states)
    number: dict[Any, int] = {}
    is_row, renumbered, dropped = len(positions) > 1, [], np.zeros(len(as_written), bool)
    for index, state in enumerate(as_written):
        parts = tuple(normalize("NFC", cell.strip()) for cell in (state if is_row else [state]))
        dropped[index] = drop = missing == "drop" and not all(parts)
        renumbered.append(0 if drop else number.setdefault(parts if is_row else parts[0], len(number)))
    written = states.counts[: len(as_written)]
    if dropped.any():
        note(f"dropped {written[dropped].sum():,} with an empty cell, from line {first_gap} on")
    if not number:
        raise ValueError(f"every row of {path} has an empty cell")
    counts = np.zeros(len(number), np.int64)
    np.add.at(counts, renumbered, written * ~dropped)
    if is_row and not columns and len(counts) == counts.sum() > 1:
        note("no row repeats; if a column holds identifiers or counts, see --column and --counts")
    names = tuple(map(table.name, positions)) if is_row else None
    tally = replace(Tally.from_mapping(number, names), counts=counts)
    if not keeps_order:
        return tally
    kept = ~dropped[states.codes()] if dropped.any() else slice(None)
    of_trials = None if trial is None else trial_numbers.codes()[kept]
    return with_series(tally, states.codes(renumbered)[kept], block_length, of_trials)
