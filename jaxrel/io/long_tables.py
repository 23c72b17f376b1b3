"""A table with a row for each sample and state, and one column of counts."""

import re
from functools import cache
from typing import NamedTuple

import numpy as np

from jaxrel._options import option
from jaxrel.analysis.inputs.headings import SAMPLES, STATES
from jaxrel.io.columns import without_total
from jaxrel.io.count_roles import Roles
from jaxrel.io.table.cells import Cells, distinct_rows

_RANK = re.compile(r"domain|kingdom|phylum|class|order|family|genus|subspecies|variety")
_OCCASION = re.compile(r"year|date|month|season|week|day|visit|time ?point|replicate")
_MOST_DISTINCT = 0.9  # states for each row; with more, the few that recur only share a name


class Key(NamedTuple):
    """What some columns say of each row, as `names[codes]`."""

    columns: list[int]
    codes: np.ndarray
    names: np.ndarray


class Long(NamedTuple):
    """Each row's sample and its state. With no column for the sample, all rows belong to one."""

    cells: Cells
    sample: Key
    state: Key


class _Keys:
    """Numbers the rows by some of their columns."""

    def __init__(self, cells: Cells) -> None:
        self.cells = cells
        self._labels = cache(lambda position: cells.take([position]).labels())

    def _distinct(self, columns: list[int]) -> tuple[np.ndarray, np.ndarray]:
        return distinct_rows(np.column_stack([self._labels(i)[0] for i in columns]))

    def count(self, *columns: int) -> int:
        """How many different rows these columns make."""
        return len((self._distinct(list(columns)) if columns[1:] else self._labels(columns[0]))[1]) if columns else 1

    def key(self, columns: list[int], joiner: str) -> Key:
        """The rows' cells in these columns, joined."""
        if not columns:
            return Key(columns, np.zeros(len(self.cells.lines), np.int32), np.array(["all"], object))
        if len(columns) == 1:
            key = Key(columns, *self._labels(columns[0]))
            self.cells.take(columns).refuse((key.names == "")[key.codes, None], "")
            return key
        codes, rows = self._distinct(columns)
        parts = [self._labels(i)[1][cells] for i, cells in zip(columns, rows.T, strict=True)]
        return Key(columns, codes, np.array(list(map(joiner.join, zip(*parts, strict=True))), object))


def _sample_columns(roles: Roles, keys: _Keys) -> list[int] | None:
    """None if the table is not long."""
    others, table, cells = roles.others, roles.table, keys.cells
    if roles.choices.by:
        return roles.positions(roles.choices.by)
    named = [i for i in others if SAMPLES.fullmatch(roles.heading(i))]
    named = [i for i in named if roles.heading(i).startswith("sample")] or named
    ignored = roles.positions(roles.choices.ignore)
    has_states = any(STATES.fullmatch(roles.heading(i)) for i in others)
    if not named and len(others) + len(ignored) < 2:
        return None
    varied = {i: keys.count(i) for i in others}
    if len(named) == 1 and has_states:  # a site on two occasions may be one sample or two
        occasions = [i for i in roles.edges if _OCCASION.fullmatch(roles.heading(i))]
        named += [i for i in occasions if keys.count(named[0], i) > varied[named[0]]]
    if len(named) == 1 and len(others) > 1 and (has_states or varied[named[0]] < len(cells.lines)):
        return named
    if roles.choices.samples == "columns":
        return None
    if not others or (not (named and has_states) and max(varied.values()) > _MOST_DISTINCT * len(cells.lines)):
        return None
    state = max(others, key=lambda i: (bool(STATES.fullmatch(roles.heading(i))), varied[i]))
    rest = [i for i in others if i != state and not _RANK.fullmatch(roles.heading(i))]
    if splitting := (named if len(named) > 1 else []) or [i for i in rest if keys.count(state, i) > varied[state]]:
        listed = " or ".join(repr(table.name(i)) for i in splitting)
        one = option("samples='columns'")
        raise ValueError(
            f"{table.path} may be a long table, with its samples named in column {listed:.200}. Name each such column with"
            f" {option('by=')}, or {option('ignore=')} it to pool the samples; or count each row as a state with {one}"
        )
    return [] if any(keys.count(state, i) > varied[state] for i in ignored) else None


def find_long(roles: Roles, cells: Cells) -> Long | None:
    """The columns of a long table, or None if each row is a state of its own."""
    keys = _Keys(cells)
    if (sample := _sample_columns(roles, keys)) is None:
        return None
    if (rows := without_total(cells)) is not cells:
        keys = _Keys(rows)
    others = [i for i in roles.others if i not in sample]
    n_samples = keys.count(*sample)
    if named := [i for i in others if STATES.fullmatch(roles.heading(i))]:
        state = named + [i for i in others if _RANK.fullmatch(roles.heading(i))]  # two genera may share an epithet
    else:
        state = [i for i in others if keys.count(*sample, i) > n_samples] or others
    if not state:
        raise ValueError(f"{roles.table.path} has no column that names the states, beside the samples and the counts")
    n_states = keys.count(*state)
    state = next(([i] for i in named or state if keys.count(i) == n_states), sorted(state))
    return Long(rows, keys.key(sample, "/"), keys.key(state, " "))


def of_each_sample(cells: Cells, position: int, sample: np.ndarray) -> list[str]:
    """Each sample's cell in a column, on which all its rows must agree."""
    column = cells.take([position])
    codes, texts = column.labels()
    first = codes[np.unique(sample, return_index=True)[1]]
    column.refuse((codes != first[sample])[:, None], "but an earlier row of that sample has another value")
    return texts[first].tolist()
