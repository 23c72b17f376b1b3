"""A table that describes samples: their groups, subjects and covariates."""

import os
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from jaxrel._options import option
from jaxrel.analysis.inputs.headings import plain_words
from jaxrel.io.columns import as_numbers
from jaxrel.io.files import FilePath, note, open_text, suffix_of
from jaxrel.io.formats import qiime, sheets
from jaxrel.io.table.names import find_column
from jaxrel.io.table.numbers import is_number
from jaxrel.io.table.reader import joined, open_table

if TYPE_CHECKING:
    import pandas as pd

# Not "none", "null" or "Na", which are also a treatment, a genotype and an element. The phrases are those of INSDC.
_MISSING = re.compile(
    r"NA|na|<NA>|NULL|[-.?]|(?i:#?n/a|n\.a\.|nan|missing(: .*)?|not (applicable|available|collected|provided)"
    r"|restricted access)"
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


@dataclass(frozen=True)
class Metadata:
    """The cells of a table with a row for each sample."""

    path: FilePath
    cells: "pd.DataFrame"
    """Text, indexed by line. A column that has no name is called ""."""
    separator: str = ""
    directives: dict[str, list[str]] = field(default_factory=dict)
    """QIIME's rows such as #q2:types, by the word after the colon."""

    def possible_names(self) -> set[str]:
        """Whatever could be the name of a sample."""
        distinct = [column for _, column in self.cells.items() if column.is_unique]
        return set(self.cells.iloc[:, 0]).union(*distinct) - {""}

    def only_group(self) -> str:
        """The column of groups, in a table that has just that beside the names."""
        if len(self.cells.columns) != 2:
            wanted = f"a column of samples, and one named by {option('group=')}"
            raise ValueError(f"{self.path} needs {wanted} ({_listed(self.cells.columns)})")
        return self.cells.columns[1] or "2"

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

        wanted = {name: self._position(name) for name in [*labels, *covariates]}
        rows = self._rows_of(samples, list(wanted.values()), id_column)
        columns = {}
        for name, position in wanted.items():
            cells = self._known(rows, position)
            if name in labels or not self._is_numeric(cells, position):
                columns[name] = cells.astype(pd.CategoricalDtype(sorted(set(cells), key=_sorting_key)))
            else:
                columns[name] = self._numbers(cells, rows[cells.index])
        return pd.DataFrame(columns, pd.Index(samples, object, name="sample"))

    def _position(self, column: str | int) -> int:
        return find_column(self.path, list(self.cells.columns), column, n_numbered=len(self.cells.columns))

    def _directive(self, word: str, position: int) -> str:
        return self.directives[word][position].lower() if word in self.directives else ""

    def _known(self, rows: "pd.Series", position: int) -> "pd.Series":
        """The cells of a column by sample, without those that are missing."""
        cells = self.cells.iloc[:, position].loc[rows].set_axis(rows.index)
        takes_words = self._directive("missing", position) not in _ONLY_BLANKS_ARE_MISSING
        if words := [cell for cell in cells.unique() if takes_words and _MISSING.fullmatch(cell)]:
            note(f"read {_listed(words)} as missing, in column {cells.name!r}")
        return cells[~cells.isin(["", *words])]

    def _is_numeric(self, cells: "pd.Series", position: int) -> bool:
        """Mostly numbers will do, so that a slip among them is refused and does not turn them all into labels."""
        if declared := self._directive("types", position):
            return declared == "numeric"
        return 2 * sum(bool(is_number(cell)) for cell in cells) > len(cells)

    def _numbers(self, cells: "pd.Series", lines: "pd.Series") -> "pd.Series":
        frame = cells.set_axis(lines).to_frame()
        frame.attrs.update(path=str(self.path), separator=self.separator)
        return as_numbers(frame).iloc[:, 0].set_axis(cells.index)

    def _id_columns(self, cells: "pd.DataFrame", samples: Collection[str], wanted: list[int]) -> list[int]:
        """The columns that could name the `samples`."""
        others = [i for i in range(cells.shape[1]) if i not in wanted] or wanted
        n_named = {i: n for i in others if (n := len(set(cells.iloc[:, i]).intersection(samples)))}
        first = cells.columns[0]
        if 0 in n_named and qiime.is_id_heading(first) and (self.directives or first.lower() != "id"):
            return [0]
        say_so = [i for i in n_named if _OF_SAMPLES.fullmatch(plain_words(cells.columns[i]))]
        if say_so and not first and _first_number(cells.iloc[:, 0]) is not None:
            n_named.pop(0, None)  # the rows' numbers, as R and pandas write them
        return [i for i, n in n_named.items() if i in say_so or 2 * n > max(n_named.values())]

    def _rows_of(self, samples: Sequence[str], wanted: list[int], id_column: str | int | None) -> "pd.Series":
        """The line of each of the `samples` that has one."""
        first = self.cells.iloc[:, 0]
        cells = self.cells[~first.str.startswith("#") | first.isin(samples)]  # the others are comments
        found = self._id_columns(cells, samples, wanted) if id_column is None else [self._position(id_column)]
        ways = [cells[cells.iloc[:, i].isin(samples)] for i in found]
        if not ways or ways[0].empty:
            raise ValueError(f"{self.path} names none of the samples, which are called {', '.join(samples):.100}")
        told = [set(map(tuple, way.iloc[:, [i, *wanted]].to_numpy())) for i, way in zip(found, ways, strict=True)]
        if any(other != told[0] for other in told):
            columns = " or ".join(repr(cells.columns[i] or i + 1) for i in found)
            raise ValueError(
                f"{self.path}: column {columns} could name the samples, and they would match them differently;"
                f" choose one with {option('id_column=')}"
            )
        names = cells.iloc[:, found[0]]
        if {_first_number(names), _first_number(samples)} == {0, 1} and len(names) == len(samples):
            raise ValueError(
                f"{self.path} numbers the samples from {_first_number(names)} and the counts from"
                f" {_first_number(samples)}, so each would be taken for its neighbour; name them alike in both"
            )
        self._refuse_contradictions(ways[0], found[0], wanted)
        if found != [0]:
            note(f"found the samples' names in column {names.name!r} of {self.path}")
        if len(absent := names[~names.isin([*samples, ""])]):
            note(f"{len(absent):,} of the samples in {self.path} have no counts: {_listed(absent)}")
        names = names[names.isin(samples)].drop_duplicates()
        return names.index.to_series(names.to_numpy())

    def _refuse_contradictions(self, cells: "pd.DataFrame", id_position: int, wanted: list[int]) -> None:
        names = cells.iloc[:, id_position]
        for position in wanted if not names.is_unique else ():
            first: dict[str, str] = {}
            for name, cell in zip(names, cells.iloc[:, position], strict=True):
                if first.setdefault(name, cell) != cell:
                    place = f"sample {name!r} two values in column {cells.columns[position]!r}"
                    raise ValueError(f"{self.path} gives {place}, {first[name]!r} and {cell!r}")


def from_columns(path: FilePath, samples: Sequence[str], columns: dict[str, list[str]]) -> Metadata:
    """What a table of counts itself says about its samples."""
    import pandas as pd

    rows = list(zip(samples, *columns.values(), strict=True))
    return Metadata(path, pd.DataFrame(rows, np.arange(1, len(rows) + 1), ["#SampleID", *columns], object))


def _read_cells(path: FilePath, columns: Sequence[str], encoding: str | None) -> "pd.DataFrame":
    """The table as `read_columns` gives it, but with every column and under the names that were written."""
    if suffix_of(path) not in sheets.SUFFIXES and os.path.isfile(path):  # a pipe cannot be read twice
        with open_text(path, encoding) as file:
            if (cells := qiime.read_metadata(file.read())) is not None:
                return cells
    with open_table(path, columns, header=True, encoding=encoding) as table:
        return joined(table.blocks()).to_frame().set_axis(table.names, axis=1)


def open_metadata(path: FilePath, columns: Sequence[str] = (), encoding: str | None = None) -> Metadata:
    """Read a table with a header and a row for each sample. The names of some `columns` help to find the header."""
    cells = _read_cells(path, columns, encoding)
    is_directive = np.array([name.startswith(qiime.DIRECTIVE) for name in cells.iloc[:, 0].tolist()], bool)
    if is_directive.all():
        raise ValueError(f"{path} has a header but no rows")
    directives = {row[0].removeprefix(qiime.DIRECTIVE): row for row in cells[is_directive].to_numpy().tolist()}
    return Metadata(path, cells[~is_directive], cells.attrs["separator"], directives)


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
        raise ValueError(f"name the columns to read as labels= or covariates= ({_listed(metadata.cells.columns)})")
    return metadata.describe(list(map(str, samples)), labels, covariates, id_column).set_axis(samples)
