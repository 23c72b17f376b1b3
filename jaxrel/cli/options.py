"""Options that several commands share."""

from contextlib import ExitStack, suppress
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from jaxrel.io.table.reader import Layout

until_exit = ExitStack()
"""What is undone when the command ends."""


class MissingRule(StrEnum):
    """What to do with a row that has an empty cell."""

    RAISE = "raise"
    DROP = "drop"
    STATE = "state"


class Axis(StrEnum):
    """Where a table of counts has its samples."""

    ROWS = "rows"
    COLUMNS = "columns"


CountTable = Annotated[Path, typer.Argument(help="A table of counts.", metavar="FILE", show_default=False)]
File = Annotated[Path, typer.Argument(help="A list, a table or a text.", metavar="FILE", show_default=False)]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", "-c", help="A column to use, by name or by number from 1. Repeat it for several."),
]
Words = Annotated[bool, typer.Option("--words", help="Read running text; each word is an observation.")]
Counts = Annotated[bool, typer.Option("--counts", help="Read counts: a row for each state, or a table of samples.")]
Header = Annotated[
    bool | None, typer.Option("--header/--no-header", help="Whether the first row names the columns. [default: detect]")
]
Separator = Annotated[str | None, typer.Option(help="One character, 'tab' or 'space'. [default: detect]")]
Encoding = Annotated[str | None, typer.Option(help="The file's text encoding. [default: detect]")]
Sheet = Annotated[str | None, typer.Option(help="The sheet of a workbook, or the array of an .npz or .mat file.")]
Missing = Annotated[MissingRule, typer.Option(help="What to do with a row that has an empty cell.")]
Seed = Annotated[int, typer.Option(help="Seed of the random draws.")]
Level = Annotated[float, typer.Option(help="How often an interval should hold the truth.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the tables.")]
Samples = Annotated[
    Axis | None, typer.Option(help="Where a table of counts has its samples. [default: as its heading shows]")
]
Ignore = Annotated[list[str] | None, typer.Option(help="A column whose numbers are not counts. Repeat it for several.")]
BlockLength = Annotated[
    str | None,
    typer.Option(
        metavar="N|auto",
        help="Observations this far apart are independent; 1 if all are. [default: test the rows; 1 for --words]",
    ),
]
Trials = Annotated[str | None, typer.Option(metavar="COLUMN", help="The column that names each row's trial.")]
Coverage = Annotated[
    str | None, typer.Option(metavar="SHARE|common", help="A common estimated coverage, in place of a size.")
]
Subsamples = Annotated[int, typer.Option(help="Subsamples of each sample.")]
Prior = Annotated[float, typer.Option(help="The Dirichlet prior on the blocks' probabilities.")]
NStates = Annotated[int | None, typer.Option(help="The number of possible states, for dirichlet and nsb.")]


def layout(header: bool | None, separator: str | None, encoding: str | None, sheet: str | None) -> "Layout":
    """The options of the table reader."""
    return {"header": header, "separator": separator, "encoding": encoding, "sheet": sheet}


def number_or_word(text: str | None) -> Any:
    """An option's value as a number, if it is one."""
    with suppress(TypeError, ValueError):
        return float(text)  # type: ignore[arg-type]
    return text


def use_program_cache() -> None:
    """Keep compiled programs in the user's own cache folder, so that later runs start quickly."""
    from platformdirs import user_cache_path

    from jaxrel.runtime.disk_cache import programs_kept_in

    folder = user_cache_path("jaxrel") / "programs"
    with suppress(OSError):  # with no folder to write to, every run compiles
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # whoever can write here can run code
        until_exit.enter_context(programs_kept_in(folder))


Format = Annotated[
    str | None, typer.Option("--format", help="Of an alignment: fasta, a2m, a3m or stockholm. [default: detect]")
]
Reference = Annotated[str | None, typer.Option(help="The sequence, by name or index from 0, that numbers the sites.")]
MaxGaps = Annotated[float | None, typer.Option(help="Drop the sites with a larger share of gaps.")]
MaxIdentity = Annotated[float | None, typer.Option(help="Drop a sequence that is more like an earlier one than this.")]
