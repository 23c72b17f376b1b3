"""The options that say how to read a file, and reading one sample or many as they ask."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal, NamedTuple

import typer

import jaxrel as jr
from jaxrel.cli.options import Encoding

if TYPE_CHECKING:
    import pandas as pd

    from jaxrel.io.count_roles import Choices
    from jaxrel.io.metadata import Metadata
    from jaxrel.records.dependence import Series

Histogram = Annotated[bool, typer.Option("--histogram", help="Read rows of a count and how many states have it.")]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", "-c", help="A column to use, by name or by number from 1. Repeat it for several."),
]


@dataclass(frozen=True)
class TableOptions:
    """For any table."""

    header: Annotated[bool | None, typer.Option(help="Whether row 1 names the columns. [default: detect]")] = None
    separator: Annotated[str | None, typer.Option(help="One character, 'tab' or 'space'. [default: detect]")] = None
    encoding: Encoding = None
    sheet: Annotated[str | None, typer.Option(help="A workbook's sheet, a named array, or mothur's label.")] = None

    @property
    def layout(self) -> "jr.io.Layout":
        """These options as the readers take them."""
        return {"header": self.header, "separator": self.separator, "encoding": self.encoding, "sheet": self.sheet}


@dataclass(frozen=True)
class ColumnOptions(TableOptions):
    """For a table with an observation in each row."""

    columns: Columns = None
    missing: Annotated[Literal["raise", "drop", "state"], typer.Option(help="For a row with an empty cell.")] = "raise"


@dataclass(frozen=True)
class CountOptions(TableOptions):
    """For a table of many samples' counts."""

    columns: Columns = None
    samples: Annotated[
        Literal["rows", "columns"] | None, typer.Option(help="Where a table has its samples. [default: detect]")
    ] = None
    ignore: Annotated[list[str] | None, typer.Option(help="A column that is not of counts; may be repeated.")] = None
    keep: Annotated[
        list[str] | None, typer.Option(help="A column of counts that looks like something else; may be repeated.")
    ] = None
    by: Annotated[
        list[str] | None, typer.Option(help="The column of a long table that names the samples. [default: detect]")
    ] = None
    histogram: Histogram = False

    @property
    def choices(self) -> "Choices":
        """These options as the readers of counts take them."""
        from jaxrel.io.count_roles import Choices

        named = {name: getattr(self, name) or () for name in ("columns", "ignore", "keep", "by")}
        return Choices(self.samples, histogram=self.histogram, **named)


@dataclass(frozen=True)
class SampleOptions(CountOptions, ColumnOptions):
    """For observations, running text or counts."""

    words: Annotated[bool, typer.Option("--words", help="Read running text; each word is an observation.")] = False
    counts: Annotated[bool, typer.Option("--counts", help="Read a row for each state, or a table of samples.")] = False
    block_length: Annotated[
        int | Literal["auto", "detect"] | None,
        typer.Option(help="Rows this far apart are independent; 1 if all are. [default: detect]"),
    ] = None
    trials: Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that names each row's trial.")] = None

    def __post_init__(self) -> None:
        if self.histogram:
            object.__setattr__(self, "counts", True)
        if self.words and any((self.counts, self.columns, self.separator, self.header, self.sheet, self.trials)):
            raise ValueError(
                "--words reads running text, so it takes no --counts, --column, --trials or other option of tables"
            )
        if self.counts and (self.block_length is not None or self.trials):
            raise ValueError("counts have no order, so --counts takes no --block-length or --trials")
        if self.counts and self.missing != "raise":
            raise ValueError("--missing is for observations; with --counts, write 0 for a state that was not seen")
        if not self.counts and (self.samples or self.ignore or self.keep or self.by):
            raise ValueError("--samples, --ignore, --keep and --by are for a table of --counts")


@dataclass(frozen=True)
class MetadataOptions:
    """For a second table, which describes the samples."""

    metadata: Annotated[Path | None, typer.Option(help="A table with each sample's name and group.")] = None
    id_column: Annotated[
        str | None, typer.Option(help="The column of --metadata that names the samples. [default: detect]")
    ] = None

    def __post_init__(self) -> None:
        if self.id_column and not self.metadata:
            raise ValueError("--id-column is a column of --metadata, so give that too")


class Samples(NamedTuple):
    """One sample or many, as the library takes them."""

    counts: "jr.Tally | jr.Spectrum | pd.DataFrame | dict[str, jr.Tally | jr.Spectrum]"
    names: list[str] | None
    """None for a single sample."""
    left_out: dict[Hashable, str]

    @property
    def series(self) -> "Series | None":
        """What is known about the order of a single sample's observations."""
        return self.counts.series if isinstance(self.counts, jr.Tally) else None


def title(files: Sequence[Path]) -> str:
    """What to call the input on a page."""
    return files[0].name + (f" and {len(files) - 1:,} more" if len(files) > 1 else "")


def read_sample(file: Path, how: SampleOptions) -> "jr.Tally | jr.Spectrum":
    """Read `file` as one sample, or as the whole numbers of one column."""
    if how.words:
        return jr.io.read_words(file, how.encoding, block_length=how.block_length)
    if not how.counts:
        return jr.io.read_observations(
            file, how.columns or (), block_length=how.block_length, trials=how.trials, missing=how.missing, **how.layout
        )
    from jaxrel.io.count_tables import read_values

    return read_values(file, how.choices, how.layout)


def read_samples(files: Sequence[Path], how: SampleOptions) -> Samples:
    """The samples of all the files, without the empty ones. Observations know whether their rows are dependent."""
    from jaxrel.io.files import sample_names
    from jaxrel.report.samples import without_empty

    if how.histogram or not how.counts:
        how = replace(how, block_length="detect") if how.block_length is None and not how.counts else how
        each = {name: read_sample(file, how) for name, file in zip(sample_names(files), files, strict=True)}
        return Samples(each, list(each), {}) if len(each) > 1 else Samples(each.popitem()[1], None, {})
    from jaxrel.io.count_tables import read_one_or_many

    found = read_one_or_many(files[0], how.choices, how.layout) if len(files) == 1 else count_table(files, how)
    if isinstance(found, jr.Tally | jr.Spectrum):
        return Samples(found, None, {})
    table, left_out = without_empty(found)
    return Samples(table, table.index.tolist(), left_out)


def count_table(files: Sequence[Path], how: CountOptions) -> "pd.DataFrame":
    """The counts of all the files, with a row for each sample."""
    from jaxrel.io.count_tables import read_grouped_table

    return read_grouped_table(files, how.choices, how.layout)[0]


def table_and_metadata(
    files: Sequence[Path], how: CountOptions, source: MetadataOptions, names: Sequence[str]
) -> tuple["pd.DataFrame", "Metadata"]:
    """A table of counts, and the metadata; or in its place, the table's own columns of these `names`."""
    from jaxrel.io.count_tables import read_grouped_table
    from jaxrel.io.metadata import from_columns, open_metadata

    if source.metadata is None:
        table, cells = read_grouped_table(files, replace(how.choices, described_by=names), how.layout)
        return table, from_columns(title(files), table.index, cells)
    metadata = open_metadata(source.metadata, names, how.encoding)
    return read_grouped_table(files, replace(how.choices, known=metadata.possible_names()), how.layout)[0], metadata
