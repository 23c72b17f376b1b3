"""What the first lines of a table say about its separator and its header."""

import csv
import re
from contextlib import suppress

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
    return sum(map(is_number, column)) > 9 * sum(map(is_text, column)) - 1 and any(map(is_number, column))


def find_separator(lines: list[str], suffix: str) -> str | None:
    """The separator of a file with this `suffix`, or None for a single column."""
    lines = [_QUOTED.sub("x", line[:20_000]) for line in lines[:200] if line.strip() and not line.startswith("# ")][:45]
    if suffix == ".tsv" and any("\t" in line for line in lines):
        return "\t"
    body = lines[len(lines) // 3 :]  # titles and headers stand at the top, so the later lines are the better guide
    marks = sorted(_SEPARATORS, key=lambda mark: -sum(mark in line for line in lines))
    marks = [mark for mark in marks if 2 * sum(mark in line for line in body) > len(body)]
    for mark in marks:
        with suppress(csv.Error):
            return csv.Sniffer().sniff("".join(body)[-20_000:], mark).delimiter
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
    return len(cells) > 1 and cells in ([str(i + first) for i in range(len(cells))] for first in (0, 1))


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


def is_header(first: list[str], below: list[list[str]], by_convention: bool) -> bool | None:
    """Whether `first` names the columns, or None if it could as well be data. Convention decides between texts."""
    columns = [[row[i] for row in below if i < len(row)] for i in range(len(first))]
    recurs = [bool(cell) and cell in column for cell, column in zip(first, columns, strict=True)]
    over_numbers = [i for i, column in enumerate(columns) if is_numeric(column)]
    if len(first) > 2 and not recurs[-1] and _counts_up(first):
        return True  # columns that were only numbered
    if len(first) > 1 and below and not first[0] and len(set(columns[0]) - {""}) == len(below):
        # The corner above row names, unless the rest could be the counts of a state without a name.
        return True if any(map(is_text, first)) or first[1:] == ["0"] or _like_names(first[1:]) else None
    if any(is_text(first[i]) and not recurs[i] for i in over_numbers):
        return True
    if len(set(first)) == len(first) > 1 and below and all(map(_stands_out, first, columns)):
        return None
    if not any(map(is_text, first)) or any(again and is_text(cell) for cell, again in zip(first, recurs, strict=True)):
        return False
    numbers = [first[i] for i in over_numbers if is_number(first[i])]
    if numbers:
        return None if _like_names(numbers) else False
    return by_convention
