"""Where a command's results go."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxrel.cli import notes
from jaxrel.report.page import Page

Plot = Annotated[Path | None, typer.Option(help="Draw the figures, as PNG, PDF or SVG.")]
Report = Annotated[
    Path | None, typer.Option(help="Write one HTML page with the tables, the figures and their meaning.")
]


@dataclass(frozen=True)
class Outputs:
    """Made before any work is done, to refuse a file that could not be saved or would overwrite another."""

    sources: Sequence[Path | None]
    json: bool
    table: Path | None = None
    plot: Path | None = None
    report: Path | None = None

    def __post_init__(self) -> None:
        from jaxrel._atomic_write import check_output

        taken = list(filter(None, self.sources))
        for path in filter(None, (self.table, self.plot, self.report)):
            check_output(path, *taken)
            taken.append(path)
        if self.plot and self.plot.suffix.lower() not in (".png", ".pdf", ".svg"):
            raise ValueError(f"cannot tell the format of {self.plot}; end its name in .png, .pdf or .svg")

    def deliver(self, page: Page, figures: dict[str, Any], frame: Callable[[], Any] | None = None) -> None:
        """Write the files that were asked for, and print the `page` or else the `figures` as JSON."""
        from jaxrel._atomic_write import whole_file
        from jaxrel.io.write import write_csv
        from jaxrel.report.terminal import print_json, print_page

        if self.table and frame:
            import pandas as pd

            write_csv(pd.DataFrame(frame()), self.table)
        if self.plot:
            from jaxrel.plot.axes import save_panels

            with whole_file(self.plot) as draft:
                save_panels([figure.draw for figure in page.figures], draft, self.plot.suffix[1:].lower())
        if self.report:
            from jaxrel.report.html import render

            run = notes.current.get()
            with whole_file(self.report) as draft:
                draft.write_text(render(page, run.command, figures.get("seed"), run.notes), "utf-8", "backslashreplace")
        print_json(figures) if self.json else print_page(page)
