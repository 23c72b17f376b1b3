"""What all plots share."""

import math
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from jaxrel.records.display import sample_names, spelled_out, unit_name
from jaxrel.records.types import Base


def new_figure() -> Figure:
    """A pyplot figure."""
    from matplotlib import pyplot  # only now, as it chooses a backend

    return pyplot.figure(layout="constrained")


def axes_or_new(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new figure."""
    return new_figure().add_subplot() if ax is None else ax


def panels(figure: Figure, n: int) -> list[Axes]:
    """Fill `figure` with `n` axes, up to three in a row."""
    n_columns = 2 if n == 4 else min(n, 3)
    n_rows = math.ceil(n / n_columns)
    if n > 1:
        figure.set_size_inches(4.2 * n_columns, 3.4 * n_rows)
    return [figure.add_subplot(n_rows, n_columns, index + 1) for index in range(n)]


def save_panels(
    draws: Sequence[Callable[[Axes], object]], file: Path | BinaryIO, kind: str, size: tuple[float, float] | None = None
) -> None:
    """Give each of `draws` new axes, and save them all in one picture. No window opens."""
    figure = Figure(size, layout="constrained")
    for draw, ax in zip(draws, panels(figure, len(draws)), strict=True):
        draw(ax)
    figure.savefig(file, dpi=150, format=kind)


def one_sample(values: np.ndarray, sample: int | tuple[int, ...]) -> np.ndarray:
    """The vector that belongs to one sample of a batch."""
    if values[sample].ndim != 1:
        raise ValueError(f"this is a batch of shape {values.shape[:-1]}; choose one with sample=")
    return values[sample]


def name_rows(ax: Axes, names: np.ndarray | None, n_rows: int) -> None:
    """Let the vertical axis run down the samples of a batch, by name if there is room."""
    if n_rows <= 60:
        ax.set_yticks(range(n_rows), map(literal, sample_names(names, n_rows)))
    ax.set(ylabel="sample", ylim=(n_rows - 0.5, -0.5))


def with_unit(statistic: str, base: Base) -> str:
    """The label of a statistic, with its unit if it is known to have one."""
    from jaxrel.analysis.engine.statistics import NAMED

    is_entropy = statistic in NAMED and NAMED[statistic].is_entropy
    has_unit = base is not None or is_entropy or statistic in ("log_evidence", "mutual information")
    return f"{literal(statistic)} ({unit_name(base)})" if has_unit else literal(statistic)


def literal(name: object) -> str:
    """The user's name for something, such that matplotlib shows it as it is and not as mathematics."""
    return spelled_out(str(name)).replace("$", r"\$")
