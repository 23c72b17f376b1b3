"""The counts of many samples, from one file or several."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from os import PathLike
from typing import TYPE_CHECKING, Unpack

import numpy as np

from jaxrel._options import option
from jaxrel.analysis.inputs.containers import as_frame, dense
from jaxrel.analysis.inputs.options import check_size
from jaxrel.io.count_roles import Choices, Columns
from jaxrel.io.counts import Counted, check_cells, counted, only_sample, open_counts
from jaxrel.io.files import FilePath, note, sample_names
from jaxrel.io.formats.biom import read_biom
from jaxrel.io.histograms import histogram_of, is_histogram
from jaxrel.io.table.reader import Layout
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.tally import Tally

if TYPE_CHECKING:
    import pandas as pd

_MOST_NUMBERED = 2**24  # states of a histogram, to give each a column


def _read_file(path: FilePath, choices: Choices, layout: Layout) -> Counted | Spectrum:
    if biom := read_biom(path, choices.samples):
        samples, counts = biom.take(choices.columns, choices.ignore)
        described = {name: biom.cells(name, samples) for name in choices.described_by}
        return Counted(counts, samples, biom.states, "columns", described)
    with open_counts(path, choices, layout) as roles:
        return histogram_of(roles) if is_histogram(roles, of_values=False) else counted(roles, layout)


def _written_out(histogram: Spectrum, path: FilePath) -> Counted:
    """A count for each state of a histogram. The states are numbered."""
    n_states = int(histogram.n_states)
    remedy = "In Python, pass what read_histogram gives"
    check_size(n_states, f"states of {path}", limit=_MOST_NUMBERED, n_bytes=80 * n_states, remedy=remedy)
    counts = np.repeat(histogram.frequency, histogram.multiplicity)
    return Counted(counts[None], sample_names([path]), list(map(str, range(1, n_states + 1))), "columns")


def _read_files(paths: Sequence[FilePath], choices: Choices, layout: Layout) -> Counted:
    """The samples of all the files, matched by their states' names. A file's only column is named after the file."""
    import pandas as pd

    parts = []
    for path in paths:
        if isinstance(part := _read_file(path, choices, layout), Spectrum):
            if len(paths) > 1:
                raise ValueError(f"{path} is a histogram, so its states have no names by which to join it to others")
            part = _written_out(part, path)
        parts.append(part)
    if len(parts) == 1:
        return parts[0]
    named = zip(parts, sample_names(paths), strict=True)
    parts = [replace(x, samples=[name]) if x.axis == "columns" and len(x.samples) == 1 else x for x, name in named]
    names = pd.Series([state for part in parts for state in part.states], dtype=object)
    part_of = np.repeat(np.arange(len(parts)), [len(part.states) for part in parts])
    n_before = names.groupby([part_of, names]).cumcount()  # states that share a name stay apart
    columns, states = pd.factorize(pd.MultiIndex.from_arrays([names, n_before]))
    samples = [sample for part in parts for sample in part.samples]
    check_cells(len(samples) * len(states), "these files")
    counts = np.zeros((len(samples), len(states)), np.int64)
    ends = np.cumsum([part.counts.shape for part in parts], axis=0)
    for part, (row, column) in zip(parts, ends, strict=True):
        counts[row - len(part.samples) : row, columns[column - len(part.states) : column]] = dense(part.counts)
    described = {name: [cell for part in parts for cell in part.described[name]] for name in choices.described_by}
    return Counted(counts, samples, states.get_level_values(0).tolist(), f"{len(parts):,} files", described)


def _frame(found: Counted, source: str) -> "pd.DataFrame":
    import pandas as pd

    samples = found.samples
    if len(set(samples)) < len(samples):
        twice = Counter(samples).most_common(1)[0][0]
        long = f"; for a long table, name its one column of counts with {option('columns=')}"
        place = f"several {found.axis} named" if found.axis in ("rows", "columns") else "several samples named"
        remedy = "each sample must have a name of its own" + long * (found.axis == "rows")
        raise ValueError(f"{source} has {place} {twice!r:.60}; {remedy}")
    n_samples = f"{len(samples):,} {'sample' if len(samples) == 1 else 'samples'}"
    note(f"read {n_samples} in {found.axis}, of {len(found.states):,} states")
    if empty := [samples[row] for row in np.flatnonzero(found.counts.sum(axis=1) == 0)]:
        if len(empty) == len(samples):
            raise ValueError(f"all counts in {source} are zero")
        note(f"{'this sample is' if len(empty) == 1 else 'these samples are'} empty: {', '.join(map(repr, empty))}")
    states = pd.Index(found.states, object, name="state")
    return as_frame(found.counts, pd.Index(samples, object, name="sample"), states)


def read_grouped_table(
    paths: Sequence[FilePath], choices: Choices, layout: Layout
) -> tuple["pd.DataFrame", dict[str, list[str]]]:
    """`read_count_table`, and each sample's cells in the columns that it is described by."""
    found = _read_files(paths, choices, layout)
    return _frame(found, str(paths[0]) if len(paths) == 1 else "this set of files"), found.described


def read_one_or_many(path: FilePath, choices: Choices, layout: Layout) -> "Tally | Spectrum | pd.DataFrame":
    """`read_counts`, `read_histogram` or `read_count_table`, whichever fits the file."""
    if isinstance(found := _read_file(path, choices, layout), Spectrum):
        return found
    return found.tally() if len(found.samples) == 1 and choices.samples != "rows" else _frame(found, str(path))


def read_values(path: FilePath, choices: Choices, layout: Layout) -> Tally | Spectrum:
    """The whole numbers of one column, whatever the others say; or those of a histogram."""
    if len(choices.columns) > 1 and not choices.histogram:
        raise ValueError(f"the values are in one column, unless the file is a {option('histogram')}")
    if biom := read_biom(path):
        return biom.tally(choices.columns[0] if choices.columns else None)
    with open_counts(path, choices, layout) as roles:
        if is_histogram(roles, of_values=True):
            return histogram_of(roles)
        return only_sample(roles, layout, may_be_long=False)


def read_counts(path: FilePath, column: str | int | None = None, **layout: Unpack[Layout]) -> Tally:
    """The `Tally` of a table with a count per row. A state is named by another column, or by its number from 1.

    `column` is needed if several columns hold numbers. The other arguments are those of `read_observations`.
    """
    if biom := read_biom(path):
        return biom.tally(column)
    with open_counts(path, Choices(columns=() if column is None else [column]), layout) as roles:
        if is_histogram(roles, of_values=False):
            raise ValueError(f"{path} lists counts and how many states have each; read it with read_histogram")
        return only_sample(roles, layout)


def read_count_table(
    path: FilePath | Sequence[FilePath],
    samples: str | None = None,
    *,
    columns: Columns = (),
    ignore: Columns = (),
    keep: Columns = (),
    by: Columns = (),
    **layout: Unpack[Layout],
) -> "pd.DataFrame":
    """Read many samples' counts into a DataFrame with a row per sample and a column per state.

    Columns of text, such as QIIME's taxonomy, and totals are left out. A column that looks like an identifier or a
    measurement is an error. Empty samples are kept, and named in a note. A large BIOM table gets sparse columns.

    Args:
        path: A wide or a long table; or a list of files, each with one sample or more.
        samples: Whether they are a wide table's "rows" or its "columns". It is needed unless the format or the heading
            above the rows' names shows it, as "#OTU ID", "species", "sample" or "site" do.
        columns: Those that hold counts, by name or by number from 1. By default, all that hold numbers.
        ignore: Columns whose numbers are not counts.
        keep: Columns that hold counts, although their names or values suggest otherwise.
        by: The columns of a long table that name each row's sample, if their headings do not show it.
        layout: `header`, `separator`, `encoding` or `sheet`, as in `Layout`.
    """
    columns, ignore, keep, by = ([x] if isinstance(x, str) else x for x in (columns, ignore, keep, by))
    paths = [path] if isinstance(path, str | PathLike) else path
    if not paths:
        raise ValueError("the list of files is empty")
    return read_grouped_table(paths, Choices(samples, columns, ignore=ignore, keep=keep, by=by), layout)[0]
