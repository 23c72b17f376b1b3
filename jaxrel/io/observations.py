"""A table with one observation per row."""

from collections.abc import Sequence
from dataclasses import replace
from itertools import chain, compress
from typing import Any, Unpack

import numpy as np

from jaxrel.analysis.dependence.order import BlockLength, check_block_length, with_series
from jaxrel.analysis.inputs.observations import MISSING, Missing
from jaxrel.analysis.inputs.options import one_of
from jaxrel.io.detect.totals import is_total
from jaxrel.io.files import FilePath, note
from jaxrel.io.table.batches import Block, numbering, numbers_of, tidied
from jaxrel.io.table.reader import Layout, Table, empty_cell, open_table
from jaxrel.io.table.recorder import PIECE, Recorder
from jaxrel.records.tally import Tally


def _states(block: Block, positions: list[int]) -> tuple[np.ndarray, list[Any], np.ndarray]:
    """The rows' states as `states[codes]`, and which cells of each state are empty."""
    if len(positions) == 1:
        codes = numbers_of(block.column(positions[0]), number := numbering())
        texts = tidied(list(number))
        return codes, texts, np.array([not text for text in texts])[:, None]
    codes = numbers_of(zip(*map(block.column, positions), strict=True), number := numbering())
    cells = np.array(tidied(list(chain.from_iterable(number))), object).reshape(len(number), -1)
    return codes, list(map(tuple, cells.tolist())), cells == ""


def _record(
    table: Table, positions: list[int], trial: int | None, missing: Missing, recorder: Recorder, trials: Recorder
) -> dict[Any, int]:
    """Record the state and the trial of every row that is not dropped. Gives the number of each state."""
    number, trial_number, n_dropped, first_gap = numbering(), numbering(), 0, 0
    for block in table.blocks(PIECE):
        codes, states, empty = _states(block, positions)
        whole = np.asarray(~empty.any(axis=1) | (missing == "state"))
        kept = slice(None) if whole.all() else whole[codes]
        gap = len(codes) if whole.all() else int(whole[codes].argmin())
        if trial is not None:
            trial_codes, labels = block.coded([trial])
            numbers = numbers_of(map(str.strip, labels), trial_number)[trial_codes[:, 0]]
            if "" in trial_number and ((row := (numbers == trial_number[""]).argmax()) <= gap or missing != "raise"):
                place = f"{table.path}, line {block.lines[row]}"
                raise ValueError(f"{place}: the trial, in column {table.name(trial)}, is empty")
            trials.take(numbers[kept])
        if gap < len(codes):
            first_gap = first_gap or int(block.lines[gap])
            if missing == "raise":
                raise empty_cell(table.path, first_gap, table.name(positions[empty[codes[gap]].argmax()]))
        numbers = np.zeros(len(states), np.intp)
        numbers[whole] = numbers_of(compress(states, whole.tolist()), number)
        recorder.take(numbers := numbers.take(codes[kept]))
        n_dropped += len(codes) - len(numbers)
    line, label = block.lines[-1], block.cells[-block.width].strip()
    if table.width > 1 and is_total(label) and all(row[0] != label for row in table.head[:-1]):
        raise ValueError(f"{table.path}, line {line} is a total and no observation; delete it, or see --counts")
    if n_dropped:
        note(f"dropped {n_dropped:,} with an empty cell, from line {first_gap} on")
    return number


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
        number = _record(table, positions, trial, missing, states, trial_numbers)
    if not number:
        raise ValueError(f"every row of {path} has an empty cell")
    is_row, counts = len(positions) > 1, states.counts[: len(number)]
    if is_row and not columns and len(counts) == counts.sum() > 1:
        note("no row repeats; if a column holds identifiers or counts, see --column and --counts")
    names = tuple(map(table.name, positions)) if is_row else None
    tally = replace(Tally.from_mapping(number, names), counts=counts)
    if not keeps_order:
        return tally
    return with_series(tally, states.codes(), block_length, None if trial is None else trial_numbers.codes())
