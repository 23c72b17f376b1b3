"""A wide table of counts, with samples along one axis and states along the other."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import compress
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

import numpy as np

from jaxrel.analysis.inputs.options import one_of
from jaxrel.io.counts import count_reader, counts_in_column, numeric_columns
from jaxrel.io.detect.separator import is_text
from jaxrel.io.detect.totals import without_totals
from jaxrel.io.files import FilePath, note
from jaxrel.io.table.batches import tidied
from jaxrel.io.table.reader import Layout, Table, open_table

if TYPE_CHECKING:
    import pandas as pd

Columns: TypeAlias = Sequence[str | int]

MAX_CELLS = 2**28

_SUFFIX = r"s?( ?(id|name|number|no))?"
_STATES = re.compile(rf"(z?otu|asv|feature|species|taxon|taxa|taxonomy|gene|clone|clonotype|word|state){_SUFFIX}")
_SAMPLES = re.compile(rf"(sample|site|plot|quadrat|station|subject|library){_SUFFIX}")
_TAXONOMY = re.compile(r"taxonomy|consensus ?lineage")
_NO_COUNTS = re.compile(rf"{_TAXONOMY.pattern}|numotus|label|year|date|latitude|longitude|(otu|asv|feature|sample) ?id")
_CORNERS = ["#OTU ID", "OTU ID", "OTU", "#SampleID", "sample", "site", "species", "taxonomy"]


def _heading(table: Table, position: int) -> str:
    name = table.names[position].casefold() if table.names else ""
    return name if name.isalnum() else re.sub(r"[\W_]+", " ", name).strip()


def _name_column(table: Table, taken: Collection[int]) -> int | None:
    """The column that names the rows: one of IDs, or the first if it says so, or else the first of text."""
    free = [i for i in range(table.width) if i not in taken and any(row[i] for row in table.head)]
    if not free:
        return None
    free.sort(key=lambda i: not (_NO_COUNTS.fullmatch(_heading(table, i)) and _heading(table, i).endswith("id")))
    first, heading = [row[free[0]] for row in table.head], _heading(table, free[0])
    says_so = heading in ("", "id", "name") or _STATES.fullmatch(heading) or _SAMPLES.fullmatch(heading)
    counts_up = len(first) > 5 and first == [str(i + 1) for i in range(len(first))]
    # "site 1" and "sample" above counts that repeat are samples, not names.
    if table.names and (says_so or counts_up) and len(set(first)) == len(first):
        return free[0]
    return next((i for i in free if any(is_text(row[i]) for row in table.head[:3])), None)


def _axis(table: Table, label: int | None, data: list[int], known: Collection[str]) -> str:
    """Which axis the table shows its samples to be on."""
    heading = "" if label is None else _heading(table, label)
    in_header = bool(table.names) and any(table.name(i) in known for i in data)
    in_rows = label is not None and any(row[label] in known for row in table.head)
    if in_header != in_rows:
        return "columns" if in_header else "rows"
    if _SAMPLES.fullmatch(heading):
        return "rows"
    if _STATES.fullmatch(heading) or any(_TAXONOMY.fullmatch(_heading(table, i)) for i in range(table.width)):
        return "columns"
    raise ValueError(
        f"{table.path} has {len(data):,} columns of counts and does not show which axis holds the samples;"
        " pass --samples rows or --samples columns, or name one sample's --column"
    )


def _roles(table: Table, columns: Columns, others: Columns) -> tuple[int | None, list[int]]:
    """The column of names, and those of counts."""
    chosen, taken = [table.position(column) for column in columns], [table.position(column) for column in others]
    label = _name_column(table, chosen + taken)
    free = [
        i for i in range(table.width) if i != label and i not in taken and not _NO_COUNTS.fullmatch(_heading(table, i))
    ]
    row_numbers = [str(i + 1) for i in range(len(table.head))]
    free = [
        i
        for i in free
        if _heading(table, i) not in ("no", "nr", "") or [x[i] for x in table.head] != row_numbers or not table.names
    ]
    if not (data := chosen or numeric_columns(table, free)):
        raise ValueError(f"{table.path} has no column of counts; see --separator and --header")
    return label, data


def _frame(
    table: Table, label: int | None, data: list[int], axis: str, group: int | None = None
) -> tuple["pd.DataFrame", list[str]]:
    """The counts with a row per sample, and the cells of the `group` column."""
    import pandas as pd

    table.note_unused([label, group, *data])
    read, parts, names, groups = count_reader(table, data), [], list[str](), list[str]()
    for block in table.blocks():
        numbers = range(len(names) + 1, len(names) + len(block.lines) + 1)
        if (numbers[-1] - 1) * len(data) >= MAX_CELLS:
            raise ValueError(f"{table.path} has over {MAX_CELLS:,} counts, the limit, which is 2 GiB; split the table")
        part = read(block)
        parts.append(part.astype(np.min_scalar_type(part.max())))  # so that only the whole table takes 8 bytes a count
        names += map(str, numbers) if label is None else tidied(block.column(label))
        groups += [""] * len(numbers) if group is None else tidied(block.column(group))
    counts, headings = np.concatenate(parts, dtype=np.int64), tidied(list(map(table.name, data)))
    down, across = (
        without_totals(names, counts, table.path, "row"),
        without_totals(headings, counts.T, table.path, "column"),
    )
    counts = counts if down.all() and across.all() else counts[np.ix_(down, across)]
    names, groups, headings = (
        list(compress(names, down)),
        list(compress(groups, down)),
        list(compress(headings, across)),
    )
    if axis == "columns":
        counts, names, headings = np.ascontiguousarray(counts.T), headings, names
    if twice := [name for name, n in Counter(names).items() if n > 1]:
        raise ValueError(f"{table.path} has several {axis} named {twice[0]!r:.60}; each sample must have just one")
    note(f"read {len(names):,} {'sample' if len(names) == 1 else 'samples'} in {axis}, of {len(headings):,} states")
    frame = pd.DataFrame(counts, pd.Index(names, object, name="sample"), pd.Index(headings, object), copy=False)
    if empty := frame.index[~counts.any(axis=1)].tolist():
        if len(empty) == len(frame):
            raise ValueError(f"all counts in {table.path} are zero")
        note(f"{'this sample is' if len(empty) == 1 else 'these samples are'} empty: {', '.join(map(repr, empty))}")
    return frame, groups


def read_grouped_table(
    path: FilePath,
    samples: str | None,
    columns: Columns,
    ignore: Columns,
    layout: Layout,
    group: str | None = None,
    known: Collection[str] = (),
    lone_as_tally: bool = False,
) -> tuple[Any, list[str]]:
    """`read_count_table`, and the cells of its `group` column. `known` names of samples can show their axis.

    With `lone_as_tally`, a single column of counts is read as `read_counts` does.
    """
    samples = samples if samples is None else one_of("samples", samples, ("rows", "columns"))
    others = [*ignore, *([] if group is None else [group])]
    with open_table(path, [*columns, *others, *([] if lone_as_tally else _CORNERS)], **layout) as table:
        may_be_lone = lone_as_tally and samples != "rows"
        if may_be_lone and len(columns) == 1:
            return counts_in_column(table, table.position(columns[0])), []
        if may_be_lone and not columns and len(numeric_columns(table, table.data_columns())) < 2:
            return counts_in_column(table, None), []
        label, data = _roles(table, columns, others)
        if may_be_lone and len(data) == 1:
            table.note_unused([label, *data])
            return counts_in_column(table, data[0]), []
        if layout.get("header") is None and not table.names and label is not None and len(data) > 1:
            # Samples may be numbered, and their header would then be read as a row of counts.
            raise ValueError(f"the first row of {path} could be a header or data; pass --header or --no-header")
        if len(data) == 1 and label is not None and len({row[label] for row in table.head}) < len(table.head):
            raise ValueError(
                f"{path} has one column of counts, and names recur in column {table.name(label)!r}; reshape such a"
                " long table so that each sample has a row or a column of its own"
            )
        if group is not None and samples == "columns":
            raise ValueError("a column of groups needs a row for each sample; otherwise give the groups as --metadata")
        if samples is None:
            samples = "rows" if group is not None else "columns" if len(data) == 1 else _axis(table, label, data, known)
        return _frame(table, label, data, samples, None if group is None else table.position(group))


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
