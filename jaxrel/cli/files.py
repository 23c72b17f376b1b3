"""The files that a command writes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxrel.drafts import check_output, whole_file


def check_files(source: Path | None, table: Path | None, plot: Path | None) -> None:
    """Refuse, before any work is done, a table or a plot that could not be saved or would overwrite another file."""
    paths = [path for path in (source, table, plot) if path]
    for index in range(1 if source else 0, len(paths)):
        check_output(paths[index], *paths[:index])
    if plot and plot.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"cannot tell the format of {plot}; end its name in .png, .pdf or .svg")


def save_figure(draw: Callable[[list[Any]], object], path: Path, n_panels: int = 1) -> None:
    """Call `draw` with a list of new axes, and save them. No window opens."""
    from matplotlib.figure import Figure

    from jaxrel.plot.axes import panels

    figure = Figure(layout="constrained")
    draw(panels(figure, n_panels))
    with whole_file(path) as draft:
        figure.savefig(draft, dpi=150, format=path.suffix[1:].lower())
