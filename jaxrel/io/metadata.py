"""A table that describes samples: their groups, subjects and covariates."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import repeat
from typing import TYPE_CHECKING
from unicodedata import normalize

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from jaxrel._options import option
from jaxrel.analysis.inputs.headings import plain_words
from jaxrel.io.files import FilePath, note
from jaxrel.io.known import METADATA_TABLES, QIIME_ID
from jaxrel.io.table.cells import TEXT, Cells
from jaxrel.io.table.names import find_column
from jaxrel.io.table.numbers import is_number
from jaxrel.io.table.reader import Table, joined, open_table

if TYPE_CHECKING:
    import pandas as pd

_DIRECTIVE = "#q2:"
# Not "none", "null" or "Na", which are also a treatment, a genotype and an element. The phrases are those of INSDC.
_MISSING = re.compile(
    r"NA|na|<NA>|NaT|NULL|[-.?]|#[A-Z/0]+[!?]|(?i:#?n/a|n\.a\.|nan|missing(: .*)?|restricted[ _]access"
    r"|not[ _](applicable|available|collected|provided))"
)
_ONLY_BLANKS_ARE_MISSING = "blank", "no-missing", "q2:omitted", "q2:error"  # schemes of #q2:missing
_OF_SAMPLES = re.compile(r"sample( ?(id|name|number|no))?")


def _listed(names: Collection[str]) -> str:
    return f"{', '.join(map(repr, names)):.200}"


def _first_number(names: Collection[str]) -> int | None:
    """Where the numbers start, if the `names` only number their rows from 0 or from 1."""
    return next((first for first in (0, 1) if set(names) == set(map(str, range(first, first + len(names))))), None)


def _sorting_key(label: str) -> tuple[bool, float, str]:
    """Numbers in their order, and then text in its own."""
    try:
        return False, float(label.replace(",", ".") if is_number(label) else ""), label
    except ValueError:
        return True, 0, label


def _note_near_twins(labels: list[str], column: str) -> None:
    """Such labels may be slips, but also genotypes such as AA and Aa."""
    first: dict[str, str] = {}
    for label in labels:
        plain = normalize("NFKC", label).casefold().removesuffix(".0").rstrip(".")
        if (twin := first.setdefault(plain, label)) != label:
            note(f"{twin!r} and {label!r} look alike, but count as two values of column {column!r}")
            return


@dataclass(frozen=True)
class Metadata:
    """A table with a row for each sample."""

    rows: Cells
    """Text. A column that has no name is called ""."""
    directives: dict[str, Sequence[str]] = field(default_factory=dict)
    """QIIME's rows such as #q2:types, by the word after the colon."""

    @cached_property
    def cells(self) -> "pd.DataFrame":
        """The rows as a frame of text."""
        return self.rows.to_frame()

    def possible_names(self) -> set[str]:
        """Whatever could be the name of a sample."""
        distinct = [column for _, column in self.cells.items() if column.is_unique]
        return set(self.rows.column(0)).union(*distinct) - {""}

    def only_group(self) -> str:
        """The column of groups, in a table that has just that beside the names."""
        if len(self.rows.names) != 2:
            wanted = f"a column of samples, and one named by {option('group=')}"
            raise ValueError(f"{self.rows.path} needs {wanted} ({_listed(self.rows.names)})")
        return self.rows.names[1] or "2"

    def describe(
        self,
        samples: Sequence[str],
        labels: Sequence[str] = (),
        covariates: Sequence[str] = (),
        id_column: str | int | None = None,
    ) -> "pd.DataFrame":
        """A row for each of the `samples`, and a column for each name that is asked for. What is missing is NaN.

        `labels` are categorical, with numbers in their order. So are `covariates`, unless they hold numbers: those are
        floats.
        """
        import pandas as pd

        index = pd.Index(samples, object, name="sample")
        wanted = {name: self.position(name) for name in [*labels, *covariates]}
        rows = _rows_of(self, index.tolist(), list(wanted.values()), id_column)
        columns = {}
        for name, position in wanted.items():
            column = self.rows.take([position])
            cells = self._known(position, rows)
            if name in labels or not self._is_numeric(cells, position):
                columns[name] = cells.set_categories(sorted(cells.categories, key=_sorting_key))
                _note_near_twins(cells.categories.tolist(), name)
                continue
            is_used = np.zeros(len(column.lines), bool)
            is_used[rows[cells.notna()]] = True
            numbers = np.full(len(is_used) + 1, np.nan)  # the last is for the samples that have no row
            numbers[:-1][is_used] = column.where(is_used).numbers()[:, 0] if is_used.any() else ()
            columns[name] = numbers[rows]
        return pd.DataFrame(columns, index)

    def position(self, column: str | int) -> int:
        """Find a column by its name, in any case, or by its number counting from 1."""
        return find_column(self.rows.path, self.rows.names, column, n_numbered=len(self.rows.names))

    def _directive(self, word: str, position: int) -> str:
        return self.directives[word][position].lower() if word in self.directives else ""

    def _known(self, position: int, rows: np.ndarray) -> "pd.Categorical":
        """The cells of a column in these `rows`, with NaN for those that are missing."""
        import pandas as pd

        codes, texts = self.rows.take([position]).labels()
        cells = pd.Categorical.from_codes(np.append(codes, -1)[rows], pd.Index(texts, object))
        used = cells.remove_unused_categories().categories
        takes_words = self._directive("missing", position) not in _ONLY_BLANKS_ARE_MISSING
        candidates = used.drop("-", errors="ignore") if "+" in texts else used  # those two are with and without
        if words := [cell for cell in candidates if takes_words and _MISSING.fullmatch(cell)]:
            note(f"read {_listed(words)} as missing, in column {self.rows.names[position]!r}")
        return cells.set_categories(used[~used.isin(["", *words])])

    def _is_numeric(self, cells: "pd.Categorical", position: int) -> bool:
        """Mostly numbers will do, so that a slip among them is refused and does not turn them all into labels."""
        if declared := self._directive("types", position):
            return declared == "numeric"
        counts = cells.value_counts()
        return 2 * sum(count for cell, count in counts.items() if is_number(cell)) > counts.sum()


def _id_columns(metadata: Metadata, samples: set[str], wanted: list[int]) -> dict[int, list[str]]:
    """The cells of the columns that could name the `samples`, by position."""
    headings = metadata.rows.names
    first = metadata.rows.column(0)
    is_declared = re.fullmatch(QIIME_ID, headings[0]) and (metadata.directives or headings[0].lower() != "id")
    if is_declared and not samples.isdisjoint(first):
        return {0: first}
    others = [i for i in range(len(headings)) if i not in wanted] or wanted
    columns = {i: metadata.rows.column(i) for i in others}
    n_named = {i: n for i in others if (n := len(samples.intersection(columns[i])))}
    say_so = [i for i in n_named if _OF_SAMPLES.fullmatch(plain_words(headings[i]))]
    if say_so and not headings[0] and _first_number(first) is not None:
        n_named.pop(0, None)  # the rows' numbers, as R and pandas write them
    return {i: columns[i] for i, n in n_named.items() if i in say_so or 2 * n > max(n_named.values())}


def _refuse_contradictions(rows: Cells, names: list[str], samples: set[str], wanted: list[int]) -> None:
    for position in wanted:
        first: dict[str, str] = {}
        for name, cell in zip(names, rows.column(position), strict=True):
            if name in samples and first.setdefault(name, cell) != cell:
                place = f"sample {name!r} two values in column {rows.names[position]!r}"
                raise ValueError(f"{rows.path} gives {place}, {first[name]!r} and {cell!r}")


def _refuse_rivals(rows: Cells, found: dict[int, list[str]], samples: set[str], wanted: list[int]) -> None:
    values = list(zip(*map(rows.column, wanted), strict=True))
    told = [{pair for pair in zip(names, values, strict=True) if pair[0] in samples} for names in found.values()]
    if any(other != told[0] for other in told):
        columns = " or ".join(repr(rows.names[i] or i + 1) for i in found)
        raise ValueError(
            f"{rows.path}: column {columns} could name the samples, and they would match them differently;"
            f" choose one with {option('id_column=')}"
        )


def _rows_of(metadata: Metadata, samples: list[str], wanted: list[int], id_column: str | int | None) -> np.ndarray:
    """The row of each of the `samples`, or -1."""
    rows = metadata.rows
    listed = set(samples)
    is_kept = ~_starts_with(rows, "#")
    is_kept[~is_kept] = [name in listed for name in rows.take([0]).where(~is_kept).column(0)]  # the others are comments
    rows = rows.where(is_kept)
    if id_column is None:
        found = _id_columns(replace(metadata, rows=rows), listed, wanted)
    else:
        found = {(position := metadata.position(id_column)): rows.column(position)}
    position, names = next(iter(found.items()), (0, []))
    if listed.isdisjoint(names):
        has = f"its column {rows.names[position] or position + 1!r} has {', '.join(rows.column(position)):.100}"
        raise ValueError(f"{rows.path} names none of the samples, which are called {', '.join(samples):.100}; {has}")
    if len(found) > 1:
        _refuse_rivals(rows, found, listed, wanted)
    row_of = dict(zip(names, np.flatnonzero(is_kept).tolist(), strict=True))
    if len(row_of) < len(names):
        _refuse_contradictions(rows, names, listed, wanted)
    if (top := rows.names[position]) in listed and top not in row_of:
        raise ValueError(f"{rows.path} starts with the sample {top!r}; add a header above it, such as sample,group")
    matched = np.fromiter(map(row_of.get, samples, repeat(-1)), int, len(samples))
    is_each_used = np.count_nonzero(np.bincount(matched + 1)[1:]) == len(row_of)
    if absent := [] if is_each_used else [name for name in row_of if name and name not in listed]:
        if len(names) == len(samples) and {_first_number(names), _first_number(samples)} == {0, 1}:
            raise ValueError(
                f"{rows.path} numbers the samples from {_first_number(names)} and the counts from"
                f" {_first_number(samples)}, so each would be taken for its neighbour; name them alike in both"
            )
        note(f"{len(absent):,} of the samples in {rows.path} have no counts: {_listed(absent)}")
    if position:
        note(f"found the samples' names in column {rows.names[position]!r} of {rows.path}")
    return matched


def _starts_with(rows: Cells, start: str) -> np.ndarray:
    first = pc.utf8_ltrim_whitespace(rows.columns.column(0).cast(TEXT))
    return np.array(pc.starts_with(first, start), bool)


def _headings(table: Table, rows: Cells) -> list[str]:
    """The columns' names. Rows may be shorter than the header, but longer only if they all start with R's names."""
    names = table.names or []
    head = table.source.head
    n_written = int(head.widths[head.lines < table.first_line].max(initial=0))
    if not table.source.separator or n_written >= len(names):
        return names
    beyond = rows.take(range(n_written, len(names))).where(~_starts_with(rows, "#"))
    is_filled = ~beyond.empty()
    if is_filled.all() and len(beyond.names) == 1:
        return ["", *names[:-1]]
    if is_filled.any():
        line = beyond.lines[is_filled.any(axis=1)][0]
        raise ValueError(f"{table.path}, line {line} has more cells than the {n_written} of the header")
    return names[:n_written]


def from_columns(path: FilePath, samples: Sequence[str], columns: dict[str, list[str]]) -> Metadata:
    """What a table of counts itself says about its samples."""
    names = ["#SampleID", *columns]
    table = pa.Table.from_arrays([pa.array(list(cells), TEXT) for cells in (samples, *columns.values())], names)
    return Metadata(Cells(path, "", names, np.arange(1, len(samples) + 1), table))


def open_metadata(path: FilePath, columns: Sequence[str] = (), encoding: str | None = None) -> Metadata:
    """Read a table with a header and a row for each sample. The names of some `columns` help to find the header."""
    with open_table(path, columns, formats=METADATA_TABLES, short_rows=True, header=True, encoding=encoding) as table:
        rows = joined(table.blocks())
    if (is_directive := _starts_with(rows, _DIRECTIVE)).all():
        raise ValueError(f"{path} has a header but no rows")
    names = _headings(table, rows)
    while not names[-1] and rows.take([len(names) - 1]).empty().all():  # rows may end in separators
        names = names[:-1]
    rows = replace(rows.take(range(len(names))), names=names)
    stated = rows.where(is_directive).rows() if is_directive.any() else ()
    return Metadata(rows.where(~is_directive), {row[0].removeprefix(_DIRECTIVE): row for _, row in stated})


def read_metadata(
    path: FilePath,
    samples: Sequence[str],
    labels: Sequence[str] | str = (),
    covariates: Sequence[str] | str = (),
    *,
    id_column: str | int | None = None,
    encoding: str | None = None,
) -> "pd.DataFrame":
    """Read what a table says about some samples, into a DataFrame with a row for each of them in turn.

    A value is NaN if its cell is empty or holds a word such as NA, or if the table does not list the sample.

    Args:
        path: Any table with a header and a row for each sample, or QIIME 2's metadata.
        samples: Their names, such as the index that `read_count_table` gives.
        labels: The columns to read as categories, such as groups and subjects. Numbers among them sort as numbers.
        covariates: The columns to read as floats, or else as categories if they hold text.
        id_column: The column that names the samples, if several could.
        encoding: The file's text encoding, if it is not detected.
    """
    labels, covariates = ([x] if isinstance(x, str) else x for x in (labels, covariates))
    metadata = open_metadata(path, [*labels, *covariates], encoding)
    if not (labels or covariates):
        raise ValueError(f"name the columns to read as labels= or covariates= ({_listed(metadata.rows.names)})")
    return metadata.describe(list(map(str, samples)), labels, covariates, id_column).set_axis(samples)
