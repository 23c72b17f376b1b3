"""Text for the terminal."""

import json
import math
from collections.abc import Iterable, Sequence
from typing import Any

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from jaxrel.report.page import Page, printable


def _console() -> Console:
    console = Console(markup=False, highlight=False, emoji=False)
    if hasattr(console.file, "reconfigure"):
        console.file.reconfigure(errors="backslashreplace")  # a label may not fit the terminal's encoding
    return console


def say(text: str = "") -> None:
    """Print a paragraph."""
    console = _console()
    console.print(text, width=min(console.width, 100))


def print_table(headings: Sequence[str], rows: Iterable[Sequence[str]], text_column: int) -> None:
    """Print a table of numbers with one column of text. Only that column gives way in a narrow terminal."""
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(headings):
        table.add_column(heading, justify="left" if index == text_column else "right", no_wrap=index != text_column)
    for row in rows:
        table.add_row(*map(Text, row))
    _console().print(table)


def print_page(page: Page) -> None:
    """Print the paragraphs and tables of a page."""
    for before, part in zip([None, *page.parts], page.parts, strict=False):
        if isinstance(part, str):
            if isinstance(before, str) and max(len(before), len(part)) > 100:
                say()  # long paragraphs would run together
            say(printable(part, 2000))
        else:
            print_table(part.headings, (list(map(printable, row)) for row in part.rows), part.text_column)


def print_json(figures: dict[str, Any]) -> None:
    """Print strict JSON, in which a number that is not finite is null."""

    def strict(value: Any) -> Any:
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, dict):
            return {name: strict(part) for name, part in value.items()}
        if isinstance(value, list | tuple):
            return list(map(strict, value))
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(strict(figures), indent=2))
