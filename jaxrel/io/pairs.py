"""A table with a pair of observations in each row."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from jaxrel._options import option
from jaxrel.analysis.inputs.observations import Missing, state_codes
from jaxrel.analysis.inputs.options import check_size
from jaxrel.io.columns import refuse_identifiers, without_gaps, without_total
from jaxrel.io.files import FilePath
from jaxrel.io.table.cells import Cells
from jaxrel.io.table.reader import Layout, Table, joined, open_table

_MOST_COUNTED = 2**27


class Pairs(NamedTuple):
    """Each observation's states and trial as numbers from 0, and the names of the columns behind them."""

    x: np.ndarray
    y: np.ndarray
    trials: np.ndarray | None
    x_columns: list[str]
    y_columns: list[str]


def _states(cells: Cells) -> np.ndarray:
    """A number for each row. Shorter texts come first, so that whole numbers keep their order."""
    codes, texts = cells.coded()
    rank = np.argsort(sorted(range(len(texts)), key=lambda i: (len(texts[i]), texts[i])))
    return state_codes(rank[codes] if codes.shape[1] > 1 else rank[codes[:, 0]])[0]


def _positions(table: Table, x: Sequence[str], y: Sequence[str], other: Sequence[str]) -> list[list[int]]:
    """Of the columns of x, of y, and of any other. A variable that was not named gets those that are left."""
    of_x, of_y, of_other = ([table.position(column) for column in columns] for columns in (x, y, other))
    named = [*of_x, *of_y, *of_other]
    if repeated := [position for position in named if named.count(position) > 1]:
        raise ValueError(f"column {table.name(repeated[0])} is named twice; each column has one role")
    left = [position for position in table.data_columns() if position not in named]
    if not x and not y and len(left) == 2:
        return [left[:1], left[1:], of_other]
    if not (x or y) or not (left or (x and y)):
        names = ", ".join(map(table.name, table.data_columns()))
        raise ValueError(f"name two variables with {option('x')} and {option('y')}; {table.path} has {names:.200}")
    refuse_identifiers(table, [] if x and y else left, f"name both variables, with {option('x')} and {option('y')}")
    return [of_x or left, of_y or left, of_other]


def read_pairs(
    path: FilePath,
    x: Sequence[str],
    y: Sequence[str],
    layout: Layout,
    *,
    trials: str | None,
    counts: str | None,
    missing: Missing,
) -> Pairs:
    """The pairs in columns `x` and `y`. Another column may name their `trials`, or else hold their `counts`."""
    other = [column for column in (trials, counts) if column is not None]
    with open_table(path, [*x, *y, *other], **layout) as table:
        of_x, of_y, of_other = _positions(table, x, y, other)
        cells = without_total(joined(block.take([*of_x, *of_y, *of_other]) for block in table.blocks()))
    first, second, rest = (
        part.tolist() for part in np.split(range(len(cells.names)), np.cumsum([len(of_x), len(of_y)]))
    )
    if rest:
        cells.take(rest).refuse_empty()
    cells = without_gaps(cells, missing)
    states = [_states(cells.take(part)) for part in (first, second)]
    if counts is not None:
        times = cells.take(rest).counts()[:, 0]
        total = sum(times.tolist())
        check_size(total, "pairs", limit=_MOST_COUNTED, n_bytes=64 * total, remedy="See kernels.cells_of_table")
        states = [codes.repeat(times) for codes in states]
    of_trials = None if trials is None else _states(cells.take(rest))
    return Pairs(states[0], states[1], of_trials, cells.take(first).names, cells.take(second).names)
