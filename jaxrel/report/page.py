"""What a command has to show, before it becomes text in a terminal or HTML."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, NamedTuple

from jaxrel.records.display import spelled_out, unit_name
from jaxrel.records.types import Base

if TYPE_CHECKING:
    from matplotlib.axes import Axes


class Table(NamedTuple):
    """Numbers as text, with one column of words."""

    headings: Sequence[str]
    rows: list[Sequence[str]]
    meaning: str
    text_column: int


class Figure(NamedTuple):
    """One panel."""

    draw: Callable[["Axes"], object]
    meaning: str


@dataclass
class Page:
    """Paragraphs and tables in order, and figures. Only the HTML page shows each `meaning`."""

    title: str
    base: Base = None
    """Of the entropies on the page."""
    parts: list[str | Table] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)

    @property
    def unit(self) -> str:
        """The unit of the entropies, as it reads after a number or after "in"."""
        if self.base in (None, 2):
            return unit_name(self.base)
        return "units of log M" if self.base == "sample" else f"units of log {self.base:g}"

    def say(self, text: str) -> None:
        """Add a paragraph."""
        self.parts.append(text)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[str]], meaning: str, text_column: int = 0) -> None:
        """Add a table."""
        self.parts.append(Table(headings, list(rows), meaning, text_column))

    def figure(self, draw: Callable[["Axes"], object], meaning: str) -> None:
        """Add a figure, which is drawn only if it is asked for."""
        self.figures.append(Figure(draw, meaning))


def printable(value: object, longest: int = 200) -> str:
    """The user's `value` as text, cut short and with control characters spelled out."""
    text = spelled_out(str(value)[: longest + 1])
    return text if len(text) <= longest else text[: longest - 3] + "..."
