"""Any table of counts, taken apart into samples and states."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import chain, compress

import numpy as np
import pyarrow as pa

from jaxrel._options import option, worded
from jaxrel.analysis.inputs.headings import STATES, against_names, against_values, plain_words
from jaxrel.analysis.inputs.options import check_size
from jaxrel.analysis.inputs.summaries import not_states, totals
from jaxrel.io.count_roles import AXES, Choices, Roles
from jaxrel.io.detect.header import header_or_data
from jaxrel.io.files import FilePath, naming, note
from jaxrel.io.formats.sheets import chosen
from jaxrel.io.known import COUNT_TABLES
from jaxrel.io.long_tables import Long, find_long, of_each_sample
from jaxrel.io.table.cells import Cells
from jaxrel.io.table.numbers import is_number
from jaxrel.io.table.reader import Layout, Table, joined, open_table
from jaxrel.records.tally import Tally

MAX_CELLS = 2**28
_CORNERS = ["#OTU ID", "OTU ID", "OTU", "#SampleID", "sample", "site", "species", "taxonomy"]


@dataclass(frozen=True)
class Counted:
    """The counts of a file, with a row for each sample."""

    counts: np.ndarray
    """Those of a large BIOM table are sparse rows instead."""
    samples: list[str]
    states: list[str]
    axis: str
    """Where the file has its samples."""
    described: dict[str, list[str]] = field(default_factory=dict)
    """What other columns say about each sample."""

    def tally(self) -> Tally:
        """The first sample."""
        return Tally(np.fromiter(self.states, object, len(self.states)), self.counts[0])


def check_cells(size: int, path: FilePath) -> None:
    """Refuse a table of so many counts if it is too large."""
    check_size(size, f"counts of {path}", limit=MAX_CELLS, n_bytes=8 * size, remedy="Split the table")


def _may_name_a_sample(table: Table) -> bool:
    """Whether "species 850" comes first: a numbered sample's header, or the commonest word of a list."""
    top = table.names or table.head[0]
    is_word = top[0].isalpha() and not top[0].isupper()
    is_heading = bool(table.names or STATES.fullmatch(plain_words(top[0])))
    return len(top) == 2 and bool(is_number(top[1])) and is_heading and (is_word or not table.names)


@contextmanager
def open_counts(path: FilePath, choices: Choices, layout: Layout) -> Iterator[Roles]:
    """Start reading a table of counts."""
    with open_table(path, [*choices.named, *_CORNERS], formats=COUNT_TABLES, **layout) as table:
        if table.known and table.known.samples:
            note(f"read {path} as {table.known.name}" + (table.known.remark and f". {table.known.remark}"))
        is_open = layout.get("header") is None and not table.known and not choices.named
        if is_open and _may_name_a_sample(table):
            raise header_or_data(f"the first row of {path}")
        yield Roles(table, choices)


def _read_cells(roles: Roles, sheet: str | None) -> Cells:
    """Every row; of a known format, those that make up one table."""
    table, known = roles.table, roles.table.known
    blocks = []
    for block in table.blocks(dict.fromkeys(roles.data, pa.uint32())):
        blocks.append(block)
        check_cells(sum(len(block.lines) for block in blocks) * len(roles.data), table.path)
    cells = joined(blocks)
    if known and known.parts is not None:
        codes, labels = cells.take([known.parts]).labels()
        return cells.where(labels[codes] == chosen(labels.tolist(), sheet, table.path, "label"))
    if known and known.rank is not None:
        codes, ranks = cells.take([known.rank]).labels()
        if (lowest := next((rank for rank in reversed(known.ranks) if rank in ranks), None)) is None:
            raise ValueError(f"{table.path} has no classified reads")
        note(f"kept the rows of rank {lowest}, the lowest; the others count their reads again, or were not resolved")
        return cells.where(ranks[codes] == lowest)
    return cells


def _row_names(table: Table, cells: Cells, label: int | None) -> list[str]:
    if label is not None:
        return cells.column(label)
    if table.source.row_numbers is None:
        return list(map(str, range(1, len(cells.lines) + 1)))
    return [str(table.source.row_numbers[row]) for row in (cells.lines - table.source.head.lines[0]).tolist()]


def _without_summaries(names: list[str], counts: np.ndarray, path: FilePath, kind: str) -> np.ndarray:
    """Which rows of `counts` are samples or states."""
    with naming(path):
        found = [not_states(names), (totals(names, counts), "a total of the others")]
    kept = np.ones(len(names), bool)
    for left_out, what in found:
        if left_out.any():
            note(f"left out as {what}: {kind} {', '.join(map(repr, compress(names, left_out))):.200}")
            kept &= ~left_out
    return kept


def _one_sample(roles: Roles, cells: Cells) -> Counted:
    table, label = roles.table, roles.state_label
    if not roles.choices.columns and not (table.known and table.known.counts):
        table.note_unused([label, *roles.data])
    counts = cells.take(roles.data).counts()
    states = _row_names(table, cells, label)
    if label is not None:
        if not (kept := _without_summaries(states, counts.astype(float), table.path, "row")).all():
            counts = counts[kept]
            states = list(compress(states, kept))
        if not np.diff(np.sort(np.fromiter(map(hash, states), np.int64))).all():  # thrice as quick as a set
            note("some rows have the same name; each is still a state of its own")
    return Counted(counts.T, [table.name(roles.data[0])], states, "columns")


def _from_long(roles: Roles, long: Long) -> Counted:
    table = roles.table
    described_by = dict(zip(roles.choices.described_by, roles.positions(roles.choices.described_by), strict=True))
    table.note_unused([*long.sample.columns, *long.state.columns, *roles.data, *described_by.values()])
    cells, (_, sample, samples), (_, state, states) = long
    check_cells(len(samples) * len(states), table.path)
    values = cells.take(roles.data).counts()[:, 0]
    if values.sum(dtype=float) >= 2**63:
        raise ValueError(f"the counts of {table.path} add up to more than the limit of 2**53")
    counts = np.zeros((len(samples), len(states)), np.int64)
    np.add.at(counts.ravel(), sample * len(states) + state, values)
    by = " and ".join(repr(table.name(i)) for i in long.sample.columns)
    note(f"read a long table {f'with its samples named by {by}' if by else 'as one sample'}, adding up equal states")
    described = {name: of_each_sample(cells, position, sample) for name, position in described_by.items()}
    return _trimmed(Counted(counts, samples.tolist(), states.tolist(), "rows", described), table.path)


def _trimmed(whole: Counted, path: FilePath) -> Counted:
    """A table without the samples and states that sum up others."""
    samples = _without_summaries(whole.samples, whole.counts, path, "sample")
    states = _without_summaries(whole.states, whole.counts.T, path, "state")
    if samples.all() and states.all():
        return whole
    return Counted(
        whole.counts[np.ix_(samples, states)],
        samples=list(compress(whole.samples, samples)),
        states=list(compress(whole.states, states)),
        axis=whole.axis,
        described={name: list(compress(cells, samples)) for name, cells in whole.described.items()},
    )


def _undoubted(roles: Roles, cells: Cells, *, of_samples: bool) -> np.ndarray:
    """The counts of a wide table, if nothing speaks against a column. Totals are left out later."""
    by_name = chain(against_names(cells.names, of_samples=of_samples), roles.set_apart())
    try:
        counts = cells.counts()
    except ValueError:
        roles.refuse(by_name)  # a column of pH is a likelier cause than a fraction among counts
        raise
    with naming(cells.path):
        is_total = totals(cells.names, counts.T)
    objections = chain(by_name, against_values(cells.names, counts, of_samples=of_samples))
    roles.refuse((i, reason) for i, reason in objections if not is_total[i])
    return counts


def _from_wide(roles: Roles, cells: Cells, is_header_open: bool) -> Counted:
    table, choices, data = roles.table, roles.choices, roles.data
    if table.known and table.known.parts is not None:  # the other tables of the file may be wider
        data = list(compress(data, (~cells.take(data).empty()).sum(axis=0)))
    names = _row_names(table, cells, roles.label)
    axis = roles.axis
    if of_program := (axis is None or not table.names) and not_states(names)[0].any():
        axis = axis or "columns"
    if is_header_open and not table.names and roles.label is not None and len(data) > 1 and not of_program:
        # Samples may be numbered, and their header would then be read as a row of counts.
        raise header_or_data(f"the first row of {table.path}")
    headings = list(map(table.name, data))
    counts = _undoubted(roles, cells.take(data), of_samples=axis == "rows" or roles.names_recur)
    if axis is None:
        rows, columns = (option(f"samples={axis!r}") for axis in AXES)
        raise ValueError(
            f"{table.path} has {len(data):,} columns of counts and does not show which axis holds the samples;"
            f" pass {rows} or {columns}, or name one sample with {option('columns=')}"
        )
    if not (table.known and table.known.counts):
        table.note_unused([roles.label, *roles.positions(choices.described_by), *data])
    if axis == "columns":
        return _trimmed(Counted(counts.T, headings, names, axis), table.path)
    described = {name: cells.column(table.position(name)) for name in choices.described_by}
    if described:  # the columns that nobody asked for may still show that subjects repeat
        unused = set(range(table.width)) - {roles.label, *roles.positions(choices.described_by), *data}
        described = {table.name(i): cells.column(i) for i in sorted(unused)} | described
    return _trimmed(Counted(counts, names, headings, axis, described), table.path)


def counted(roles: Roles, layout: Layout, *, may_be_long: bool = True) -> Counted:
    """Read the rest of an open table."""
    cells = _read_cells(roles, layout.get("sheet"))
    choices, known = roles.choices, roles.table.known
    is_one_column = len(roles.data) == 1
    if choices.by and not is_one_column:
        raise ValueError(f"a long table has one column of counts; name it with {option('columns=')}")
    may_be_long = may_be_long and not (known and known.counts)
    if is_one_column and may_be_long:
        roles.refuse_measurement()
        if long := find_long(roles, cells):
            return _from_long(roles, long)
    if is_one_column and choices.samples != "rows" and not choices.described_by:
        return _one_sample(roles, cells)
    return _from_wide(roles, cells, is_header_open=layout.get("header") is None)


def only_sample(roles: Roles, layout: Layout, *, may_be_long: bool = True) -> Tally:
    """The one sample of an open table."""
    if len(roles.data) > 1 and not (roles.table.known and roles.table.known.samples == "rows"):
        names = ", ".join(map(roles.table.name, roles.data))
        remedy = f"name the one with the counts with {option('column=')} ({names:.200})"
        raise ValueError(f"{roles.table.path} has several columns; {remedy}")
    if len((found := counted(roles, layout, may_be_long=may_be_long)).samples) > 1:
        remedy = worded(python="read it with read_count_table", shell="this command takes one")
        raise ValueError(f"{roles.table.path} holds {len(found.samples):,} samples; {remedy}")
    return found.tally()
