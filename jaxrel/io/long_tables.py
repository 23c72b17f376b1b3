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
_OCCASION = re.compile(r"year|date|month|season|week|day|visit|time ?point|replicate|block|treatment|depth")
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

    def repeats(self, column: int) -> bool:
        """Whether a column has at most half as many values as rows, as one that groups them has."""
        return 2 * self.count(column) <= len(self.cells.lines)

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


def _undecided(roles: Roles, columns: list[int]) -> ValueError:
    listed = " or ".join(repr(roles.table.name(i)) for i in columns)
    return ValueError(
        f"{roles.table.path} may be a long table, with its samples named in column {listed:.200}. Name each such column"
        f" with {option('by=')}, or leave it out with {option('ignore=')} to add up its rows"
    )


def _by_headings(roles: Roles, keys: _Keys) -> list[int]:
    """The column whose heading shows that it names the samples of a long table, if there is one."""
    named = [i for i in roles.others if SAMPLES.fullmatch(roles.heading(i))]
    named = [i for i in named if roles.heading(i).startswith("sample")] or named
    if not named or len(roles.others) == len(named):
        return []
    has_states = any(STATES.fullmatch(roles.heading(i)) for i in roles.others)
    if not has_states and keys.count(*named) == len(keys.cells.lines):
        return []  # each sample has one row
    occasions = [i for i in roles.edges if _OCCASION.fullmatch(roles.heading(i))]
    named += [i for i in occasions if keys.count(*named, i) > keys.count(*named)]
    if len(named) > 1:  # a site on two occasions may be one sample or two
        raise _undecided(roles, named)
    return named


def _is_pooled(roles: Roles, keys: _Keys) -> bool:
    """Whether the states recur in samples that the user asked to ignore. Any other samples are an error."""
    others, ignored = roles.others, roles.positions(roles.choices.ignore)
    numbered = [i for i in roles.edges if i not in others and i not in roles.data]
    others = others or numbered
    if not others or len({*others, *numbered, *ignored}) < 2 or roles.choices.samples == "columns":
        return False
    state = max(others, key=lambda i: (bool(STATES.fullmatch(roles.heading(i))), keys.count(i)))
    if keys.count(state) == len(keys.cells.lines):
        return False
    rest = [i for i in [*others, *ignored] if i != state and not _RANK.fullmatch(roles.heading(i))]
    samples = [i for i in rest if keys.count(state, i) > keys.count(state)]
    samples += [
        i for i in numbered if i not in samples and keys.count(state, i) == len(keys.cells.lines) and keys.repeats(i)
    ]
    if not (unsettled := [i for i in samples if i not in ignored]):
        return bool(samples)
    if max(map(keys.count, others)) > _MOST_DISTINCT * len(keys.cells.lines):
        return False
    one = option("samples='columns'")
    raise ValueError(f"{_undecided(roles, unsettled)}. To count each row as a state of its own, pass {one}")


def _refuse_subsamples(roles: Roles, keys: _Keys, sample: list[int], state: list[int]) -> None:
    """Stop if another column tells apart the rows that would be added up, as a treatment within a site does."""
    n_cells = keys.count(*sample, *state)
    rest = [i for i in roles.edges if i not in [*sample, *state, *roles.data] and keys.repeats(i)]
    if parting := [i for i in rest if keys.count(*sample, *state, i) > n_cells]:
        raise _undecided(roles, [*sample, *parting])


def find_long(roles: Roles, cells: Cells) -> Long | None:
    """The columns of a long table, or None if each row is a state of its own."""
    keys = _Keys(cells)
    sample = roles.positions(roles.choices.by) or _by_headings(roles, keys)
    if not sample and not _is_pooled(roles, keys):
        return None
    if (rows := without_total(cells)) is not cells:
        keys = _Keys(rows)
    others = [i for i in roles.others if i not in sample] or [i for i in roles.edges if i not in [*sample, *roles.data]]
    n_samples = keys.count(*sample)
    if named := [i for i in others if STATES.fullmatch(roles.heading(i))]:
        state = named + [i for i in others if _RANK.fullmatch(roles.heading(i))]  # two genera may share an epithet
    else:
        state = [i for i in others if keys.count(*sample, i) > n_samples] or others
    if not state:
        raise ValueError(f"{roles.table.path} has no column that names the states, beside the samples and the counts")
    n_states = keys.count(*state)
    state = next(([i] for i in named or state if keys.count(i) == n_states), sorted(state))
    if sample and not roles.choices.by and keys.count(*sample, *state) < len(rows.lines):
        _refuse_subsamples(roles, keys, sample, state)
    return Long(rows, keys.key(sample, "/"), keys.key(state, " "))


def of_each_sample(cells: Cells, position: int, sample: np.ndarray) -> list[str]:
    """Each sample's cell in a column, on which all its rows must agree."""
    column = cells.take([position])
    codes, texts = column.labels()
    first = codes[np.unique(sample, return_index=True)[1]]
    column.refuse((codes != first[sample])[:, None], "but an earlier row of that sample has another value")
    return texts[first].tolist()
