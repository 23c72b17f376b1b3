"""What the first lines of a table say about its separator and its header."""

import csv
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from functools import cache
from itertools import filterfalse, islice

HEAD_LINES = 2000  # read ahead to find the separator and the header
_NUMBER = re.compile(r"[-+]?(\d[\d.,' \u00a0\u202f]*|\.\d+)([eE][-+]?\d+)?")
_QUOTED = re.compile(r'"[^"]*"')
_NOT_AVAILABLE = {"", "na", "n/a", "nan", "inf", "null", "none"}
_SEPARATORS = "\t;,|"  # in order of preference: a comma may also be a decimal mark


def is_number(cell: str) -> bool:
    """Whether `cell` is written like a number."""
    return _NUMBER.fullmatch(cell) is not None


def is_text(cell: str) -> bool:
    """Whether `cell` is neither a number nor what people write for a missing one."""
    return not is_number(cell) and cell.lower() not in _NOT_AVAILABLE


def is_numeric(column: list[str]) -> bool:
    """Whether a column holds numbers, allowing for gaps and a few slips."""
    counts = Counter(column)
    others = list(filterfalse(_NUMBER.fullmatch, counts))
    n_numbers = len(column) - sum(map(counts.__getitem__, others))
    return n_numbers > 0 and n_numbers >= 9 * sum(counts[cell] for cell in others if is_text(cell))


def find_separator(lines: list[str], suffix: str) -> str | None:
    """The separator of a file with this `suffix`, or None for a single column."""
    lines = [line for line in lines[:200] if line.strip() and not line.startswith("# ")][:45]
    lines = [_QUOTED.sub("x", line) for line in lines]
    if suffix == ".tsv" and any("\t" in line for line in lines):
        return "\t"
    body = lines[len(lines) // 3 :]  # titles and headers stand at the top, so the later lines are the better guide
    marks = sorted(_SEPARATORS, key=lambda mark: -sum(mark in line for line in lines))
    marks = [mark for mark in marks if 2 * sum(mark in line for line in body) > len(body)]
    # Whole lines, as a part would hold fewer marks. On very long ones the search for quotes would take minutes.
    sniffed = "".join(body[-max(2, 20_000 // max(map(len, body), default=1)) :])
    sniffed = sniffed.replace("'", "") if len(sniffed) > 20_000 else sniffed
    for mark in marks:
        with suppress(csv.Error):
            return csv.Sniffer().sniff(sniffed, mark).delimiter
    if marks and not (suffix == ".csv" and "," in marks):
        raise ValueError(
            f"most lines hold {marks[0]!r}, but not equally often; name the --separator"
            " ('tab' keeps each line of a plain list whole)"
        )
    widths = {len(line.split()) for line in body}
    if len(widths) == 1 and widths != {1} and all(map(is_number, " ".join(body).split())):
        return " "
    return "," if marks else None


def _counts_up(cells: list[str]) -> bool:
    return (
        len(cells) > 1
        and cells[0] in ("0", "1")
        and cells in ([str(i + first) for i in range(len(cells))] for first in (0, 1))
    )


def _like_names(numbers: list[str]) -> bool:
    return _counts_up(numbers) or all(re.fullmatch(r"(19|20)\d\d", number) for number in numbers)


def _stands_out(cell: str, column: list[str]) -> bool:
    """Whether a whole number is a year above other numbers, or a code above fractions."""
    if _like_names([cell]):
        return not any(_like_names([other]) for other in column[:20])
    return (
        cell.isdecimal()
        and len(cell) > 2
        and len(column) > 5
        and all(re.search(r"\d[.,]\d{1,2}$|\d[.,]\d{4}|0[.,]", x) for x in column[:20])
    )


def is_header(top: Sequence[str], below: Sequence[Sequence[str]], by_convention: bool) -> bool | None:
    """Whether `top` names the columns, or None if it could as well be data. Convention decides between texts."""
    first = list(top)
    texts = [i for i, cell in enumerate(first) if is_text(cell)]

    @cache
    def column(i: int) -> list[str]:
        return [row[i] for row in below if i < len(row)]

    def recurs(i: int) -> bool:
        return bool(first[i]) and first[i] in column(i)

    if len(first) > 2 and _counts_up(first) and not recurs(len(first) - 1):
        return True  # columns that were only numbered
    if len(first) > 1 and below and not first[0] and len(set(column(0)) - {""}) == len(below):
        # The corner above row names, unless the rest could be the counts of a state without a name.
        return True if texts or first[1:] == ["0"] or _like_names(first[1:]) else None
    if any(not recurs(i) and is_numeric(column(i)) for i in texts):
        return True
    if len(set(first)) == len(first) > 1 and below and all(_stands_out(x, column(i)) for i, x in enumerate(first)):
        return None
    if not texts or any(map(recurs, texts)):
        return False
    numbers = (cell for i, cell in enumerate(first) if is_number(cell) and is_numeric(column(i)))
    if some := list(islice(numbers, 8)):  # if these are not like names, then neither are all
        return None if _like_names(some) and _like_names([*some, *numbers]) else False
    return by_convention
