"""Finding a table's header under whatever stands above it."""

import re
from collections.abc import Sequence

from jaxrel.io.detect.separator import is_header, is_number, is_text
from jaxrel.io.files import note
from jaxrel.io.table.batches import Row

TRIAL = re.compile(r"(?i)[\W_]*(trial|repeat|sweep)s?[\W_]*(ids?|number|no|index)?[\W_]*")
"""The names of a column of trials."""


def plain_name(name: str) -> str:
    """A column's name without regard to case and spaces."""
    return " ".join(name.casefold().split())


def positions_named(names: Sequence[str], wanted: str) -> list[int]:
    """Where `wanted` stands among the `names`: as it is written, or else without regard to case and spaces."""
    found = [i for i, name in enumerate(names) if name == wanted.strip()]
    return found or [i for i, name in enumerate(names) if plain_name(name) == plain_name(wanted)]


def _below_title(head: list[Row], width: int, names: set[str], is_table: bool) -> int:
    """Which row would be the header, if the table has one."""
    for i, (_, cells) in enumerate(head[:10] if names else ()):
        if not (i and any(map(is_number, cells))) and names.intersection(map(plain_name, cells)):
            return i
    gaps = [i for i in range(1, len(head)) if head[i][0] > head[i - 1][0] + 1]
    if is_table and len(gaps) == 1 and (i := gaps[0]) < min(6, len(head) - 1):
        (line, cells), top, below = head[i], head[0][1][0], [row for _, row in head[i + 1 :]]
        if all(map(is_text, cells)) and is_header(cells, below, True):
            if top.endswith(":") or (width == 1 and re.search(r"\D \d", top)):
                return i
            if width == 1 == i:
                raise ValueError(f"line {head[0][0]} or line {line} could be the header; give its name with --column")
    # A title fills only the first cell of its row.
    return next((i for i, (_, cells) in enumerate(head) if any(cells[1:])), 0) if width > 1 else 0


def find_header(
    head: list[Row], width: int, wanted: Sequence[str | int], header: bool | None, is_table: bool
) -> int | None:
    """Which of the rows in `head` is the header, if any. A row that holds a `wanted` name is."""
    names = {plain_name(str(name)) for name in wanted if not str(name).isdecimal()}
    start = 0 if header is False else _below_title(head, width, names, is_table)
    (line, first), below = head[start], [cells for _, cells in head[start + 1 :]]
    if header is None:
        header = any(plain_name(cell) in names for cell in first) or is_header(first, below, is_table)
        shown = f"line {line}, {', '.join(first)!r:.60},"
        if header is None:
            raise ValueError(f"{shown} could be a header or data; pass --header or --no-header")
        if header and len(below) > 1 and is_header(below[0], below[1:], False):
            raise ValueError(
                f"line {head[start + 1][0]} has text above numbers; mend it, delete it if it is a second header, or"
                " pass --header if it is data"
            )
        if header:
            note(f"read {shown} as the header (--no-header counts it)")
        elif any(map(is_text, first)) and first not in below:
            note(f"read {shown} as data (--header leaves it out)")
    if header and start:
        note(f"skipped the title above line {line}")
    return start if header else None
