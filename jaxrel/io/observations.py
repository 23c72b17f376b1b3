"""A table with one observation per row."""

from collections.abc import Hashable, Sequence
from itertools import chain, compress
from typing import Unpack

import numpy as np

from jaxrel._options import option, worded
from jaxrel.analysis.counting.recorder import Recorder
from jaxrel.analysis.dependence.order import BlockLength, check_block_length, with_order
from jaxrel.analysis.inputs.observations import MISSING, Missing
from jaxrel.analysis.inputs.options import one_of
from jaxrel.analysis.inputs.unique import numbers_of
from jaxrel.io.detect.totals import is_total
from jaxrel.io.files import FilePath, note
from jaxrel.io.table.batches import Block, coded, tidied
from jaxrel.io.table.reader import Layout, Table, empty_cell, open_table
from jaxrel.records.tally import Tally


def _states(block: Block, positions: list[int]) -> tuple[np.ndarray, Sequence[Hashable], np.ndarray]:
    """The rows' states as `states[codes]`, and which cells of each state are empty."""
    if len(positions) == 1:
        codes, texts = coded(block.column(positions[0]))
        texts = tidied(texts)
        return codes, texts, np.array([not text for text in texts])[:, None]
    codes, rows = coded(zip(*map(block.column, positions), strict=True))
    cells = np.array(tidied(list(chain.from_iterable(rows))), object).reshape(len(rows), -1)
    return codes, list(map(tuple, cells.tolist())), cells == ""


def _refuse_total(table: Table, last: Block) -> None:
    label = last.cells[-last.width].strip()
    if table.width > 1 and is_total(label) and all(row[0] != label for row in table.head[:-1]):
        remedy = f"delete it, or see {worded(python='read_counts', shell='--counts')}"
        raise ValueError(f"{table.path}, line {last.lines[-1]} is a total and no observation; {remedy}")


def _record(
    table: Table, positions: list[int], trial: int | None, missing: Missing, states: Recorder, trials: Recorder
) -> None:
    """Record the state and the trial of every row that is not dropped."""
    n_dropped = first_gap = 0
    for block in table.blocks():
        codes, distinct, empty = _states(block, positions)
        whole = np.asarray(~empty.any(axis=1) | (missing == "state"))
        kept = slice(None) if whole.all() else whole[codes]
        gap = len(codes) if whole.all() else int(whole[codes].argmin())
        if trial is not None:
            trial_codes, labels = block.coded([trial])
            numbers = numbers_of(map(str.strip, labels), trials.number)[trial_codes[:, 0]]
            if "" in trials.number and ((row := (numbers == trials.number[""]).argmax()) <= gap or missing != "raise"):
                place = f"{table.path}, line {block.lines[row]}"
                raise ValueError(f"{place}: the trial, in column {table.name(trial)}, is empty")
            trials.take(numbers[kept])
        if gap < len(codes):
            first_gap = first_gap or int(block.lines[gap])
            if missing == "raise":
                raise empty_cell(table.path, first_gap, table.name(positions[empty[codes[gap]].argmax()]))
        numbers = np.zeros(len(distinct), np.intp)
        numbers[whole] = numbers_of(compress(distinct, whole.tolist()), states.number)
        states.take(numbers := numbers.take(codes[kept]))
        n_dropped += len(codes) - len(numbers)
    _refuse_total(table, block)
    if n_dropped:
        note(f"dropped {n_dropped:,} with an empty cell, from line {first_gap} on")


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
    states = Recorder(block_length, has_trials=trials is not None)
    row_trials = Recorder(block_length, has_trials=True)
    wanted = columns if trials is None else [*columns, trials]
    with open_table(path, wanted, keep_blank=missing == "state", **layout) as table:
        trial = None if trials is None else table.position(trials)
        positions = [table.position(column) for column in columns] or [i for i in table.data_columns() if i != trial]
        if not positions:
            raise ValueError(f"{path} has no column but that of the trials")
        _record(table, positions, trial, missing, states, row_trials)
    if not states.number:
        raise ValueError(f"every row of {path} has an empty cell")
    tally = states.tally(columns=tuple(map(table.name, positions)) if len(positions) > 1 else None)
    if tally.columns and not columns and len(tally) == tally.counts.sum() > 1:
        remedy = f"{option('columns=')} and {worded(python='read_counts', shell='--counts')}"
        note(f"no row repeats; if a column holds identifiers or counts, see {remedy}")
    in_trials = None if trial is None else row_trials.in_order()
    return with_order(tally, states.in_order(), block_length, None if in_trials is None else in_trials.values)
