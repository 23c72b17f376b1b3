"""The options that say how to read a file, and reading one sample or many as they ask."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

import typer

import jaxrel as jr
from jaxrel.cli.options import Encoding

if TYPE_CHECKING:
    import pandas as pd

    from jaxrel.io.metadata import Metadata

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
    sheet: Annotated[str | None, typer.Option(help="A workbook's sheet, or the array of an .npz or .mat file.")] = None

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
        if self.words and any((self.counts, self.columns, self.separator, self.header, self.sheet, self.trials)):
            raise ValueError(
                "--words reads running text, so it takes no --counts, --column, --trials or other option of tables"
            )
        if self.counts and (self.block_length is not None or self.trials):
            raise ValueError("counts have no order, so --counts takes no --block-length or --trials")
        if self.counts and self.missing != "raise":
            raise ValueError("--missing is for observations; with --counts, write 0 for a state that was not seen")
        if not self.counts and (self.samples or self.ignore):
            raise ValueError("--samples and --ignore are for a table of --counts")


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


def read_sample(file: Path, how: SampleOptions) -> "jr.Tally":
    """Read `file` as one sample."""
    columns = how.columns or []
    if how.words:
        return jr.io.read_words(file, how.encoding, block_length=how.block_length)
    if not how.counts:
        return jr.io.read_observations(
            file, columns, block_length=how.block_length, trials=how.trials, missing=how.missing, **how.layout
        )
    if len(columns) > 1:
        raise ValueError("--counts takes one --column")
    return jr.io.read_counts(file, columns[0] if columns else None, **how.layout)


def read_samples(file: Path, how: SampleOptions) -> "jr.Tally | pd.DataFrame":
    """A `Tally` that knows whether its rows are dependent; or for a wide table of counts, a DataFrame of samples."""
    from jaxrel.io.count_tables import read_one_or_many

    if how.counts:
        return read_one_or_many(file, how.samples, how.columns or (), how.ignore or (), how.layout)
    if how.block_length is None:
        how = replace(how, block_length="detect")
    return read_sample(file, how)


def table_and_metadata(
    file: Path, how: CountOptions, source: MetadataOptions, names: Sequence[str]
) -> tuple["pd.DataFrame", "Metadata"]:
    """A table of counts, and the metadata; or in its place, the table's own columns of these `names`."""
    from jaxrel.io.count_tables import read_grouped_table
    from jaxrel.io.metadata import from_columns, open_metadata

    read = partial(read_grouped_table, file, how.samples, how.columns or (), how.ignore or (), how.layout)
    if source.metadata is None:
        table, cells = read(described_by=names)
        return table, from_columns(file, table.index, cells)
    metadata = open_metadata(source.metadata, names, how.encoding)
    return read(known=metadata.possible_names())[0], metadata
