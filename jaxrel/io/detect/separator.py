"""Finding a table's separator from its first lines."""

import re
from collections import Counter
from collections.abc import Sequence

from jaxrel._options import option
from jaxrel.io.detect.header import counts_up, has_name
from jaxrel.io.table.names import plain_name
from jaxrel.io.table.numbers import is_number, is_text

_QUOTED = re.compile(r'"[^"]*"')
_SEPARATORS = "\t;,|"  # in order of preference: a comma may also be a decimal mark
_N_SEARCHED = 200  # lines, for those that are neither blank nor comments
_N_JUDGED = 45  # of those; and of the cells in each
_REGULAR_SHARE = 0.9  # of the lines, that hold a separator equally often


def _has_spaced_cells(lines: list[str], body: list[str], wanted: Sequence[str | int] | None) -> bool:
    """Whether spaces part the cells, and are not only the spaces within labels such as "site 1"."""
    rows = [line.split() for line in body]
    if len(set(map(len, rows))) != 1 or len(rows[0]) == 1:
        return False
    are_numbers = [all(is_number(row[i]) for row in rows) for i in range(min(len(rows[0]), _N_JUDGED))]
    top = lines[0].split()
    has_header = len(top) == len(rows[0]) and any(
        x and is_text(cell) for x, cell in zip(are_numbers, top, strict=False)
    )
    if wanted is None or has_header:
        return any(are_numbers)
    is_asked_for = len(top) > 1 and has_name(top, {plain_name(str(name)) for name in wanted})
    is_numbered = len(top) == len(rows[0]) - 1 and counts_up([line.split()[0] for line in lines[1:]], 1)
    return all(are_numbers) or is_asked_for or is_numbered


def find_separator(lines: list[str], suffix: str, wanted: Sequence[str | int] | None) -> str | None:
    """The separator of a file with this `suffix`, or None for a single column.

    `wanted` has the columns that were asked for if the file may be a list of labels, and is None if it holds numbers.
    """
    lines = [line for line in lines[:_N_SEARCHED] if line.strip() and not line.startswith("# ")][:_N_JUDGED]
    lines = [_QUOTED.sub("x", line) for line in lines]
    if suffix == ".tsv" and any("\t" in line for line in lines):
        return "\t"
    body = lines[len(lines) // 3 or len(lines) // 2 :]  # titles and headers stand at the top
    marks = sorted(_SEPARATORS, key=lambda mark: -sum(mark in line for line in lines))
    marks = [mark for mark in marks if 2 * sum(mark in line for line in body) > len(body)]
    for mark in marks:
        if max(Counter(line.count(mark) for line in body).values()) >= _REGULAR_SHARE * len(body):
            return mark
    if marks and not (suffix == ".csv" and "," in marks):
        raise ValueError(
            f"most lines hold {marks[0]!r}, but not equally often; give {option('separator=')}"
            " ('tab' keeps each line of a plain list whole)"
        )
    return "," if marks else " " if _has_spaced_cells(lines, body, wanted) else None
