"""A table with a row for each sample and state, and one column of counts."""

import re
from typing import NamedTuple

import numpy as np

from jaxrel._options import option
from jaxrel.analysis.inputs.headings import SAMPLES, STATES
from jaxrel.io.count_roles import Roles
from jaxrel.io.table.cells import Cells, distinct_rows

_RANK = re.compile(r"domain|kingdom|phylum|class|order|family|genus|subspecies|variety")
_MOST_DISTINCT = 0.9  # states for each row; with more, the few that recur only share a name


class Long(NamedTuple):
    """The columns that name each row's sample and its state. With none for the sample, all rows belong to one."""

    sample: list[int]
    state: list[int]


def keys(cells: Cells, columns: list[int], joiner: str = " ") -> tuple[np.ndarray, np.ndarray]:
    """A code for each row's cells in some columns, and those cells joined, in the order of reading."""
    if len(columns) == 1:
        return cells.take(columns).labels()
    codes, texts = cells.take(columns).coded()
    numbers, distinct = distinct_rows(codes)
    return numbers, np.array(list(map(joiner.join, texts[distinct])), object)


def _n_distinct(cells: Cells, columns: list[int]) -> int:
    return len(distinct_rows(cells.take(columns).coded()[0])[1]) if columns else 1


def _sample_columns(roles: Roles, cells: Cells) -> list[int] | None:
    """None if the table is not long."""
    others, table = roles.others, roles.table
    if roles.choices.by:
        return roles.positions(roles.choices.by)
    named = [i for i in others if SAMPLES.fullmatch(roles.heading(i))]
    named = [i for i in named if roles.heading(i).startswith("sample")] or named
    ignored = roles.positions(roles.choices.ignore)
    has_states = any(STATES.fullmatch(roles.heading(i)) for i in others)
    if not named and len(others) + len(ignored) < 2:
        return None
    varied = {i: _n_distinct(cells, [i]) for i in others}
    if len(named) == 1 and len(others) > 1 and (has_states or varied[named[0]] < len(cells.lines)):
        return named
    if not others or (not (named and has_states) and max(varied.values()) > _MOST_DISTINCT * len(cells.lines)):
        return None
    state = max(others, key=lambda i: (bool(STATES.fullmatch(roles.heading(i))), varied[i]))
    rest = [i for i in others if i != state and not _RANK.fullmatch(roles.heading(i))]
    if splitting := (named[1:] and named) or [i for i in rest if _n_distinct(cells, [state, i]) > varied[state]]:
        listed = " or ".join(repr(table.name(i)) for i in splitting)
        one = option("samples='columns'")
        raise ValueError(
            f"{table.path} may be a long table, with its samples named in column {listed:.200}. Name that column with"
            f" {option('by=')}, or {option('ignore=')} it to pool the samples; or count each row as a state with {one}"
        )
    return [] if any(_n_distinct(cells, [state, i]) > varied[state] for i in ignored) else None


def find_long(roles: Roles, cells: Cells) -> Long | None:
    """The columns of a long table, or None if each row is a state of its own."""
    if (sample := _sample_columns(roles, cells)) is None:
        return None
    others = [i for i in roles.others if i not in sample]
    n_samples = _n_distinct(cells, sample)
    if named := [i for i in others if STATES.fullmatch(roles.heading(i))]:
        state = named + [i for i in others if _RANK.fullmatch(roles.heading(i))]  # two genera may share an epithet
    else:
        state = [i for i in others if _n_distinct(cells, [*sample, i]) > n_samples] or others
    if not state:
        raise ValueError(f"{roles.table.path} has no column that names the states, beside the samples and the counts")
    n_states = _n_distinct(cells, state)
    return Long(sample, next(([i] for i in named or state if _n_distinct(cells, [i]) == n_states), sorted(state)))


def of_each_sample(cells: Cells, position: int, sample: np.ndarray) -> list[str]:
    """Each sample's cell in a column, on which all its rows must agree."""
    column = cells.take([position])
    codes, texts = column.labels()
    first = codes[np.unique(sample, return_index=True)[1]]
    column.refuse((codes != first[sample])[:, None], "but an earlier row of that sample has another value")
    return texts[first].tolist()
