"""Finding a table's separator from its first lines."""

import csv
import re
from contextlib import suppress

from jaxrel._options import option
from jaxrel.io.table.numbers import is_number

_QUOTED = re.compile(r'"[^"]*"')
_SEPARATORS = "\t;,|"  # in order of preference: a comma may also be a decimal mark
_N_SEARCHED = 200  # lines, for those that are neither blank nor comments
_N_JUDGED = 45  # of those
_MOST_SNIFFED = 20_000  # characters; in many more, the search for quotes would take minutes


def find_separator(lines: list[str], suffix: str) -> str | None:
    """The separator of a file with this `suffix`, or None for a single column."""
    lines = [line for line in lines[:_N_SEARCHED] if line.strip() and not line.startswith("# ")][:_N_JUDGED]
    lines = [_QUOTED.sub("x", line) for line in lines]
    if suffix == ".tsv" and any("\t" in line for line in lines):
        return "\t"
    body = lines[len(lines) // 3 :]  # titles and headers stand at the top, so the later lines are the better guide
    marks = sorted(_SEPARATORS, key=lambda mark: -sum(mark in line for line in lines))
    marks = [mark for mark in marks if 2 * sum(mark in line for line in body) > len(body)]
    n_sniffed = max(2, _MOST_SNIFFED // max(map(len, body), default=1))  # whole lines, as a part holds fewer marks
    sniffed = "".join(body[-n_sniffed:])
    sniffed = sniffed.replace("'", "") if len(sniffed) > _MOST_SNIFFED else sniffed
    for mark in marks:
        with suppress(csv.Error):
            return csv.Sniffer().sniff(sniffed, mark).delimiter
    if marks and not (suffix == ".csv" and "," in marks):
        raise ValueError(
            f"most lines hold {marks[0]!r}, but not equally often; give {option('separator=')}"
            " ('tab' keeps each line of a plain list whole)"
        )
    widths = {len(line.split()) for line in body}
    if len(widths) == 1 and widths != {1} and all(map(is_number, " ".join(body).split())):
        return " "
    return "," if marks else None
