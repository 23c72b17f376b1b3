"""Whether a table has a header, and where it is under whatever stands above it."""

import re
from collections import Counter
from collections.abc import Sequence
from functools import cache
from itertools import filterfalse, islice

from jaxrel._options import option, worded
from jaxrel.io.files import note
from jaxrel.io.table.cells import Row
from jaxrel.io.table.names import plain_name
from jaxrel.io.table.numbers import is_number, is_text

_NUMBERS_PER_SLIP = 9  # a column with this many numbers for each cell of text is one of numbers
_N_COMPARED = 20  # cells, below a number that could be a name
_MOST_ABOVE_NAMED = 9  # rows of preamble, above a header with a name that was asked for
_MOST_ABOVE_GAP = 5  # rows of preamble, above a blank line
_YEAR = re.compile(r"(19|20)\d\d")
_FRACTION = re.compile(r"\d[.,]\d{1,2}$|\d[.,]\d{4}|0[.,]")  # whose mark cannot be one of thousands


def _is_numeric(column: list[str]) -> bool:
    """Whether a column holds numbers, allowing for gaps and a few slips."""
    counts = Counter(column)
    others = list(filterfalse(is_number, counts))
    n_numbers = len(column) - sum(map(counts.__getitem__, others))
    return n_numbers > 0 and n_numbers >= _NUMBERS_PER_SLIP * sum(counts[cell] for cell in others if is_text(cell))


def counts_up(cells: list[str], start: int) -> bool:
    """Whether the cells are the whole numbers from `start` on."""
    return all(cell == str(number) for number, cell in enumerate(cells, start))


def _are_positions(cells: list[str]) -> bool:
    return len(cells) > 1 and (counts_up(cells, 0) or counts_up(cells, 1))


def _like_names(numbers: list[str]) -> bool:
    return _are_positions(numbers) or all(map(_YEAR.fullmatch, numbers))


def _stands_out(cell: str, column: list[str]) -> bool:
    """Whether a whole number is a year above other numbers, or a code above fractions."""
    if _YEAR.fullmatch(cell):
        return not any(map(_YEAR.fullmatch, column[:_N_COMPARED]))
    return cell.isdecimal() and len(cell) > 2 and len(column) > 5 and all(map(_FRACTION.search, column[:_N_COMPARED]))


def _is_header(top: Sequence[str], below: Sequence[Sequence[str]], *, by_convention: bool) -> bool | None:
    """Whether `top` names the columns, or None if it could as well be data. Convention decides between texts."""
    first = list(top)
    texts = [i for i, cell in enumerate(first) if is_text(cell)]

    @cache
    def column(i: int) -> list[str]:
        return [row[i] for row in below if i < len(row)]

    def recurs(i: int) -> bool:
        return bool(first[i]) and first[i] in column(i)

    if len(first) > 2 and _are_positions(first) and not recurs(len(first) - 1):
        return True  # columns that were only numbered
    if len(first) > 1 and below and not first[0] and len(set(column(0)) - {""}) == len(below):
        # The corner above row names, unless the rest could be the counts of a state without a name.
        return True if texts or first[1:] == ["0"] or _like_names(first[1:]) else None
    if any(not recurs(i) and _is_numeric(column(i)) for i in texts):
        return True
    if len(set(first)) == len(first) > 1 and below and all(_stands_out(x, column(i)) for i, x in enumerate(first)):
        return None
    if not texts or any(map(recurs, texts)):
        return False
    numbers = (cell for i, cell in enumerate(first) if is_number(cell) and _is_numeric(column(i)))
    if some := list(islice(numbers, 8)):  # if these are not like names, then neither are all
        return None if _like_names(some) and _like_names([*some, *numbers]) else False
    return by_convention


def has_name(cells: Sequence[str], names: set[str]) -> bool:
    """Whether a cell is one of these plain `names`."""
    return bool(names) and not names.isdisjoint(map(plain_name, cells))


def _below_title(head: list[Row], width: int, names: set[str], is_table: bool) -> int:
    """Which row would be the header, if the table has one."""
    for i, (_, cells) in enumerate(head[: _MOST_ABOVE_NAMED + 1] if names else ()):
        if not (i and any(map(is_number, cells))) and has_name(cells, names):
            return i
    gaps = [i for i in range(1, len(head)) if head[i][0] > head[i - 1][0] + 1]
    if is_table and len(gaps) == 1 and (i := gaps[0]) <= min(_MOST_ABOVE_GAP, len(head) - 2):
        title_line, (title, *_) = head[0]
        line, cells = head[i]
        if all(map(is_text, cells)) and _is_header(cells, [row for _, row in head[i + 1 :]], by_convention=True):
            if title.endswith(":") or (width == 1 and re.search(r"\D \d", title)):
                return i
            if width == 1 == i:
                remedy = worded(python="ask for the column by its name", shell="give its name with --column")
                raise ValueError(f"line {title_line} or line {line} could be the header; {remedy}")
    # A title fills only the first cell of its row.
    return next((i for i, (_, cells) in enumerate(head) if any(cells[1:])), 0) if width > 1 else 0


def _is_above_row_names(head: list[Row], width: int) -> bool:
    """Whether the first row is one cell short, as R writes it when the rows have names or numbers."""
    (_, top), *below = head
    if len(top) != width - 1 or not below or below[0][0] > head[0][0] + 1 or not below[-1][1][-1]:
        return False
    names = [cells[0] for _, cells in below]
    last = below[0][1][-1]
    is_vector = " " not in top[0] and bool(is_number(last)) and not _YEAR.fullmatch(last)  # and no title
    return counts_up(names, 1) or ((width > 2 or is_vector) and all(map(is_text, names)))


def header_or_data(row: str) -> ValueError:
    """The error for a first row that leaves the question open."""
    return ValueError(f"{row} could be a header or data; pass {option('header=True')} or {option('header=False')}")


def find_header(
    head: list[Row], width: int, wanted: Sequence[str | int], *, header: bool | None, is_table: bool
) -> int | None:
    """Which of the rows in `head` is the header, if any. A row that holds a `wanted` name is."""
    names = {plain_name(str(name)) for name in wanted if not str(name).isdecimal()}
    is_short = _is_above_row_names(head, width)
    start = 0 if header is False or is_short else _below_title(head, width, names, is_table)
    line, first = head[start]
    if header is None:
        below = [cells for _, cells in head[start + 1 :]]
        header = is_short or has_name(first, names) or _is_header(first, below, by_convention=is_table)
        shown = f"line {line}, {', '.join(first)!r:.60},"
        if header is None:
            raise header_or_data(shown)
        if header and len(below) > 1 and _is_header(below[0], below[1:], by_convention=False):
            raise ValueError(
                f"line {head[start + 1][0]} has text above numbers; mend it, delete it if it is a second header, or"
                f" pass {option('header=True')} if it is data"
            )
        if header:
            note(f"read {shown} as the header ({option('header=False')} counts it)")
        elif any(map(is_text, first)) and first not in below:
            note(f"read {shown} as data ({option('header=True')} leaves it out)")
    if header and start:
        note(f"skipped the title above line {line}")
    return start if header else None
