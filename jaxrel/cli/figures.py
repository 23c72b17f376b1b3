"""Saving a command's plot."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from jaxrel.io.output import check_output, whole_file


def check_figure(path: Path, *others: Path) -> None:
    """Refuse a path that no plot can be saved to."""
    check_output(path, *others)
    if path.suffix.lower() not in (".png", ".pdf", ".svg"):
        raise ValueError(f"cannot tell the format of {path}; end its name in .png, .pdf or .svg")


def save_figure(draw: Callable[[Any], object], path: Path) -> None:
    """Call `draw` with new axes, and save them. No window opens."""
    from matplotlib.figure import Figure

    figure = Figure(layout="constrained")
    draw(figure.subplots())
    with whole_file(path) as draft:
        figure.savefig(draft, dpi=150, format=path.suffix[1:].lower())
