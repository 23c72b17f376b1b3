"""Options that several commands share, and reading the sample that they describe."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from jaxrel.records.tally import Tally


class MissingRule(StrEnum):
    """What to do with a row that has an empty cell."""

    RAISE = "raise"
    DROP = "drop"
    STATE = "state"


File = Annotated[Path, typer.Argument(help="A list, a table or a text.", metavar="FILE", show_default=False)]
Columns = Annotated[
    list[str] | None,
    typer.Option("--column", "-c", help="A column to use, by name or by number from 1. Repeat it for several."),
]
Words = Annotated[bool, typer.Option("--words", help="Read running text; each word is an observation.")]
Counts = Annotated[bool, typer.Option("--counts", help="Read counts; each row is a state.")]
Header = Annotated[
    bool | None, typer.Option("--header/--no-header", help="Whether the first row names the columns. [default: detect]")
]
Separator = Annotated[str | None, typer.Option(help="One character, 'tab' or 'space'. [default: detect]")]
Encoding = Annotated[str, typer.Option(help="The file's text encoding. [default: UTF-8]", show_default=False)]
Missing = Annotated[MissingRule, typer.Option(help="What to do with a row that has an empty cell.")]
Seed = Annotated[int, typer.Option(help="Seed of the random draws.")]
Level = Annotated[float, typer.Option(help="How often an interval should hold the truth.")]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the tables.")]


def read_sample(
    file: Path,
    columns: list[str] | None,
    words: bool,
    counts: bool,
    header: bool | None,
    separator: str | None,
    encoding: str,
    missing: MissingRule,
) -> "Tally":
    """Read `file` as the options say."""
    from jaxrel import io

    if words:
        if counts or columns or separator or header:
            raise ValueError("--words reads running text, so it takes no --counts, --column, --separator or --header")
        return io.read_words(file, encoding)
    if not counts:
        return io.read_observations(
            file, columns or (), missing=missing.value, header=header, separator=separator, encoding=encoding
        )
    if len(columns or ()) > 1:
        raise ValueError("--counts takes one --column")
    if missing != MissingRule.RAISE:
        raise ValueError("--missing is for observations; with --counts, write 0 for a state that was not seen")
    return io.read_counts(file, columns[0] if columns else None, header=header, separator=separator, encoding=encoding)


def use_program_cache() -> None:
    """Keep compiled programs in the user's own cache folder, so that later runs start quickly."""
    from contextlib import suppress

    from platformdirs import user_cache_path

    from jaxrel.runtime.device import cache_programs_in

    folder = user_cache_path("jaxrel") / "programs"
    with suppress(OSError):  # with no folder to write to, every run compiles
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # whoever can write here can run code
        cache_programs_in(str(folder))
