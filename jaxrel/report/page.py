"""What a command has to show, before it becomes text in a terminal or HTML."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from jaxrel.records.display import spelled_out


class Table(NamedTuple):
    """Numbers as text, with one column of words."""

    headings: Sequence[str]
    rows: list[Sequence[str]]
    meaning: str
    text_column: int


class Figure(NamedTuple):
    """One panel."""

    draw: Callable[[Any], object]
    """Draws on the matplotlib axes that it is given."""
    meaning: str


@dataclass
class Page:
    """Paragraphs and tables in order, and figures. Only the HTML page shows each `meaning`."""

    title: str
    parts: list[str | Table] = field(default_factory=list)
    figures: list[Figure] = field(default_factory=list)

    def say(self, text: str) -> None:
        """Add a paragraph."""
        self.parts.append(text)

    def table(self, headings: Sequence[str], rows: Iterable[Sequence[str]], meaning: str, text_column: int = 0) -> None:
        """Add a table."""
        self.parts.append(Table(headings, list(rows), meaning, text_column))

    def figure(self, draw: Callable[[Any], object], meaning: str) -> None:
        """Add a figure, which is drawn only if it is asked for."""
        self.figures.append(Figure(draw, meaning))


def printable(text: str, longest: int = 200) -> str:
    """The user's `text`, cut short and with control characters spelled out."""
    text = spelled_out(text[: longest + 1])
    return text if len(text) <= longest else text[: longest - 3] + "..."
