"""Where a command's results go."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import jaxrel as jr
from jaxrel._atomic_write import whole_file
from jaxrel.cli import notes
from jaxrel.cli.options import written
from jaxrel.records.display import unit_name
from jaxrel.records.types import Base
from jaxrel.report.page import Page

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True)
class Outputs:
    """The options that every command ends with."""

    json: Annotated[bool, typer.Option("--json", help="Print one JSON object in place of the tables.")] = False
    plot: Annotated[Path | None, written(help="Draw the figures, as PNG, PDF or SVG.")] = None
    report: Annotated[
        Path | None, written(help="Write one HTML page with the tables, the figures and their meaning.")
    ] = None

    def __post_init__(self) -> None:
        if self.plot and self.plot.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise ValueError(f"cannot tell the format of {self.plot}; end its name in .png, .pdf or .svg")

    def deliver(self, page: Page, figures: Mapping[str, object]) -> None:
        """Write the files that were asked for, and print the `page` or else the `figures` as JSON."""
        from jaxrel.report.terminal import print_json, print_page

        if self.plot:
            from jaxrel.plot.axes import save_panels

            with whole_file(self.plot) as draft:
                save_panels([figure.draw for figure in page.figures], draft, self.plot.suffix[1:].lower())
        if self.report:
            from jaxrel.report.html import render

            run = notes.current.get()
            with whole_file(self.report) as draft:
                draft.write_text(render(page, run.command, figures.get("seed"), run.notes), "utf-8", "backslashreplace")
        if self.json:
            print_json({"unit": unit_name(page.base), **figures})
        else:
            print_page(page)


def write_entropies(frame: "pd.DataFrame", path: Path, base: Base) -> None:
    """Write a CSV of figures, whose last column names their unit if one was chosen."""
    jr.io.write_csv(frame if base is None else frame.assign(entropy_unit=unit_name(base)), path)


def fields_of(result: object, *names: str) -> dict[str, object]:
    """The named attributes of a result, for its JSON."""
    return {name: getattr(result, name) for name in names}
