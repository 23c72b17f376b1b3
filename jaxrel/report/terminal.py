"""Text for the terminal."""

import json
import math
from collections.abc import Mapping
from functools import partial
from itertools import zip_longest

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table as RichTable
from rich.text import Text

from jaxrel.report.page import Page, Table, printable

_WIDEST_PARAGRAPH = 100
_NARROWEST_WRAP = 20  # a column of text with shorter lines is hard to read
_GAP = 2  # between two columns, and the two edges together


def _least_width(table: Table) -> int:
    """The width in which every number and every word of a table is whole."""
    columns = [list(map(printable, column)) for column in zip_longest(table.headings, *table.rows, fillvalue="")]
    widths = [max(map(cell_len, column)) for column in columns]
    words = " ".join(columns[table.text_column]).split()
    widths[table.text_column] = min(widths[table.text_column], max([_NARROWEST_WRAP, *map(cell_len, words)]))
    return sum(widths) + _GAP * len(widths)


def _laid_out(table: Table) -> RichTable:
    """Only the column of text gives way in a narrow terminal."""
    laid_out = RichTable(box=box.SIMPLE_HEAD, pad_edge=False, collapse_padding=True)
    for index, heading in enumerate(table.headings):
        is_text = index == table.text_column
        laid_out.add_column(heading, justify="left" if is_text else "right", no_wrap=not is_text)
    for row in table.rows:
        laid_out.add_row(*(Text(printable(cell)) for cell in row))
    return laid_out


def print_page(page: Page) -> None:
    """Print the paragraphs and tables of a page. A table that cannot fit the terminal runs past its edge."""
    plain_console = partial(Console, markup=False, highlight=False, emoji=False)
    console = plain_console()
    if hasattr(console.file, "reconfigure"):
        console.file.reconfigure(errors="backslashreplace")  # a label may not fit the terminal's encoding
    for before, part in zip([None, *page.parts], page.parts, strict=False):
        if isinstance(part, Table):
            plain_console(width=max(console.width, _least_width(part)), height=console.height).print(_laid_out(part))
            continue
        if isinstance(before, str) and max(len(before), len(part)) > _WIDEST_PARAGRAPH:
            console.print()  # long paragraphs would run together
        console.print(printable(part, 2000), width=min(console.width, _WIDEST_PARAGRAPH))


def print_json(figures: Mapping[str, object]) -> None:
    """Print strict JSON, in which a number that is not finite is null."""

    def strict(value: object) -> object:
        value = value.tolist() if hasattr(value, "tolist") else value
        if isinstance(value, Mapping):
            return {name: strict(part) for name, part in value.items()}
        if isinstance(value, list | tuple):
            return list(map(strict, value))
        return None if isinstance(value, float) and not math.isfinite(value) else value

    print(json.dumps(strict(figures), indent=2))
