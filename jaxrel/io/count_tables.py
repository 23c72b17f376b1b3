"""A wide table of counts, with samples along one axis and states along the other."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress
from typing import TYPE_CHECKING, TypeAlias, Unpack

import numpy as np

from jaxrel._options import option
from jaxrel.analysis.inputs.options import check_size, one_of
from jaxrel.io.counts import count_reader, counts_in_column, numeric_columns
from jaxrel.io.detect.header import counts_up, header_or_data
from jaxrel.io.detect.totals import without_totals
from jaxrel.io.files import FilePath, note
from jaxrel.io.formats.biom import read_biom
from jaxrel.io.table.batches import tidied
from jaxrel.io.table.names import plain_words
from jaxrel.io.table.numbers import is_text
from jaxrel.io.table.reader import Layout, Table, open_table
from jaxrel.records.tally import Tally

if TYPE_CHECKING:
    import pandas as pd

Columns: TypeAlias = Sequence[str | int]

MAX_CELLS = 2**28
_MOST_BY_CHANCE = 5  # rows; a longer column of 1, 2, 3, ... numbers the rows

_AXES = "rows", "columns"
_SUFFIX = r"s?( ?(id|name|number|no))?"
_STATES = re.compile(rf"(z?otu|asv|feature|species|taxon|taxa|taxonomy|gene|clone|clonotype|word|state){_SUFFIX}")
_SAMPLES = re.compile(rf"(sample|site|plot|quadrat|station|subject|library){_SUFFIX}")
_TAXONOMY = re.compile(r"taxonomy|consensus ?lineage")
_NO_COUNTS = re.compile(rf"{_TAXONOMY.pattern}|numotus|label|year|date|latitude|longitude|(otu|asv|feature|sample) ?id")
_CORNERS = ["#OTU ID", "OTU ID", "OTU", "#SampleID", "sample", "site", "species", "taxonomy"]


def _heading(table: Table, position: int) -> str:
    return plain_words(table.names[position]) if table.names else ""


def _name_column(table: Table, taken: Collection[int]) -> int | None:
    """The column that names the rows: one of IDs, or the first if it says so, or else the first of text."""
    free = [i for i in range(table.width) if i not in taken and table.is_filled(i)]
    if not free:
        return None
    free.sort(key=lambda i: not (_NO_COUNTS.fullmatch(_heading(table, i)) and _heading(table, i).endswith("id")))
    first = [row[free[0]] for row in table.head]
    heading = _heading(table, free[0])
    says_so = heading in ("", "id", "name") or _STATES.fullmatch(heading) or _SAMPLES.fullmatch(heading)
    is_numbering = len(first) > _MOST_BY_CHANCE and counts_up(first, 1)
    # "site 1" and "sample" above counts that repeat are samples, not names.
    if table.names and (says_so or is_numbering) and len(set(first)) == len(first):
        return free[0]
    return next((i for i in free if any(is_text(row[i]) for row in table.head[:3])), None)


def _axis(table: Table, label: int | None, data: list[int], known: Collection[str]) -> str:
    """Which axis the table shows its samples to be on."""
    if len(data) == 1:
        return "columns"
    heading = "" if label is None else _heading(table, label)
    in_header = bool(table.names) and any(table.name(i) in known for i in data)
    in_rows = label is not None and any(row[label] in known for row in table.head)
    if in_header != in_rows:
        return "columns" if in_header else "rows"
    if _SAMPLES.fullmatch(heading):
        return "rows"
    if _STATES.fullmatch(heading) or any(_TAXONOMY.fullmatch(_heading(table, i)) for i in range(table.width)):
        return "columns"
    rows, columns = (option(f"samples={axis!r}") for axis in _AXES)
    raise ValueError(
        f"{table.path} has {len(data):,} columns of counts and does not show which axis holds the samples;"
        f" pass {rows} or {columns}, or name one sample with {option('columns=')}"
    )


def _may_hold_counts(table: Table, position: int) -> bool:
    heading = _heading(table, position)
    if table.names and heading in ("no", "nr", ""):
        return not counts_up([row[position] for row in table.head], 1)
    return not _NO_COUNTS.fullmatch(heading)


def _roles(table: Table, columns: Columns, others: Columns, layout: Layout) -> tuple[int | None, list[int]]:
    """The column of names, and those of counts."""
    chosen = list(map(table.position, columns))
    taken = list(map(table.position, others))
    label = _name_column(table, chosen + taken)
    free = [i for i in range(table.width) if i != label and i not in taken and _may_hold_counts(table, i)]
    if not (data := chosen or numeric_columns(table, free)):
        raise ValueError(f"{table.path} has no column of counts; see {option('separator=')} and {option('header=')}")
    if layout.get("header") is None and not table.names and label is not None and len(data) > 1:
        # Samples may be numbered, and their header would then be read as a row of counts.
        raise header_or_data(f"the first row of {table.path}")
    return label, data


def _read_rows(
    table: Table, label: int | None, data: list[int], described_by: Sequence[str]
) -> tuple[np.ndarray, list[str], dict[str, list[str]]]:
    """The counts of every row, its name, and its cells in the columns that it is `described_by`."""
    read = count_reader(table, data)
    parts = []
    names: list[str] = []
    described: dict[str, list[str]] = {name: [] for name in described_by}
    for block in table.blocks():
        numbers = range(len(names) + 1, len(names) + len(block.lines) + 1)
        size = numbers[-1] * len(data)
        check_size(size, f"counts of {table.path}", limit=MAX_CELLS, n_bytes=8 * size, remedy="Split the table")
        part = read(block)
        parts.append(part.astype(np.min_scalar_type(part.max())))  # so that only the whole table takes 8 bytes a count
        names += map(str, numbers) if label is None else tidied(block.column(label))
        for name, cells in described.items():
            cells += tidied(block.column(table.position(name)))
    return np.concatenate(parts, dtype=np.int64), names, described


def _frame(path: FilePath, counts: np.ndarray, samples: list[str], states: list[str], axis: str) -> "pd.DataFrame":
    """The counts, with a row per sample. `axis` is where the file has them."""
    import pandas as pd

    if twice := [name for name, n in Counter(samples).items() if n > 1]:
        raise ValueError(f"{path} has several {axis} named {twice[0]!r:.60}; each sample must have just one")
    note(f"read {len(samples):,} {'sample' if len(samples) == 1 else 'samples'} in {axis}, of {len(states):,} states")
    if empty := [samples[row] for row in np.flatnonzero(~counts.any(axis=1))]:
        if len(empty) == len(samples):
            raise ValueError(f"all counts in {path} are zero")
        note(f"{'this sample is' if len(empty) == 1 else 'these samples are'} empty: {', '.join(map(repr, empty))}")
    return pd.DataFrame(counts, pd.Index(samples, object, name="sample"), pd.Index(states, object), copy=False)


def _read_samples(
    table: Table,
    label: int | None,
    data: list[int],
    samples: str | None,
    *,
    described_by: Sequence[str] = (),
    known: Collection[str] = (),
) -> tuple["pd.DataFrame", dict[str, list[str]]]:
    """The counts without their totals, and the cells of the columns that the samples are `described_by`."""
    if len(data) == 1 and label is not None and len({row[label] for row in table.head}) < len(table.head):
        raise ValueError(
            f"{table.path} has one column of counts, and names recur in column {table.name(label)!r}; reshape such a"
            " long table so that each sample has a row or a column of its own"
        )
    axis = _axis(table, label, data, known) if samples is None else one_of("samples", samples, _AXES)
    table.note_unused([label, *map(table.position, described_by), *data])
    counts, names, described = _read_rows(table, label, data, described_by)
    headings = tidied(list(map(table.name, data)))
    down = without_totals(names, counts, table.path, "row")
    across = without_totals(headings, counts.T, table.path, "column")
    counts = counts if down.all() and across.all() else counts[np.ix_(down, across)]
    names = list(compress(names, down))
    headings = list(compress(headings, across))
    if axis == "columns":
        return _frame(table.path, np.ascontiguousarray(counts.T), headings, names, axis), {}
    described = {name: list(compress(cells, down)) for name, cells in described.items()}
    return _frame(table.path, counts, names, headings, axis), described


def read_one_or_many(
    path: FilePath, samples: str | None, columns: Columns, ignore: Columns, layout: Layout
) -> "Tally | pd.DataFrame":
    """`read_counts` if the table has a single column of counts, and otherwise `read_count_table`."""
    if biom := read_biom(path, samples):
        frame = biom.frame(columns, ignore)
        return biom.tally(frame.index[0]) if len(frame) == 1 else frame
    may_be_one = samples != "rows"
    with open_table(path, [*columns, *ignore], **layout) as table:
        if may_be_one and len(columns) == 1:
            return counts_in_column(table, table.position(columns[0]))
        if may_be_one and not columns and len(numeric_columns(table, table.data_columns())) < 2:
            return counts_in_column(table, None)
        label, data = _roles(table, columns, ignore, layout)
        if may_be_one and len(data) == 1:
            table.note_unused([label, *data])
            return counts_in_column(table, data[0])
        return _read_samples(table, label, data, samples)[0]


def read_grouped_table(
    path: FilePath,
    samples: str | None,
    columns: Columns,
    ignore: Columns,
    layout: Layout,
    *,
    described_by: Sequence[str] = (),
    known: Collection[str] = (),
) -> tuple["pd.DataFrame", dict[str, list[str]]]:
    """`read_count_table`, and the cells of the columns `described_by`. `known` names of samples can show their axis."""
    if biom := read_biom(path, samples):
        frame = biom.frame(columns, ignore)
        return frame, {name: biom.cells(name, frame.index) for name in described_by}
    others = [*ignore, *described_by]
    with open_table(path, [*columns, *others, *_CORNERS], **layout) as table:
        label, data = _roles(table, columns, others, layout)
        if not described_by:
            return _read_samples(table, label, data, samples, known=known)
        if samples == "columns":
            raise ValueError(f"a column of groups needs a row for each sample; otherwise give {option('metadata')}")
        return _read_samples(table, label, data, "rows", described_by=described_by)


def read_count_table(
    path: FilePath,
    samples: str | None = None,
    *,
    columns: Columns = (),
    ignore: Columns = (),
    **layout: Unpack[Layout],
) -> "pd.DataFrame":
    """Read many samples' counts into a DataFrame with a row per sample and a column per state.

    Columns of text, such as QIIME's taxonomy, and totals are left out. Empty samples are kept, and named in a note.

    Args:
        path: A delimited table.
        samples: Whether they are the file's "rows" or its "columns". It is needed unless the heading above the rows'
            names shows it, as "#OTU ID", "species", "sample" or "site" do, or the table has a taxonomy column.
        columns: Those that hold counts, by name or by number from 1. By default, all that hold numbers.
        ignore: Columns whose numbers are not counts.
        layout: `header`, `separator`, `encoding` or `sheet`, as in `Layout`.
    """
    columns, ignore = ([x] if isinstance(x, str) else x for x in (columns, ignore))
    return read_grouped_table(path, samples, columns, ignore, layout)[0]
