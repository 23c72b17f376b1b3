"""A table with one observation per row."""

from collections import Counter
from collections.abc import Sequence
from operator import itemgetter
from typing import Any
from unicodedata import normalize

from jaxrel.analysis.options import one_of
from jaxrel.analysis.tallies import MISSING, Missing
from jaxrel.io.tables import open_table
from jaxrel.io.text import FilePath, note
from jaxrel.records.tally import Tally


def read_observations(
    path: FilePath,
    columns: Sequence[str | int] | str = (),
    *,
    missing: Missing = "raise",
    header: bool | None = None,
    separator: str | None = None,
    encoding: str = "utf-8-sig",
) -> Tally:
    """Count the rows of a file. Cells are text, so 001, 01, 1 and NA are four states.

    Args:
        path: A list with one label per line, or a delimited table.
        columns: Those that make up a state, by name or by number from 1. By default, all.
        missing: What to do with a row that has an empty cell: "raise", "drop", or count it as a "state".
        header: Whether the first row names the columns. By default the rows decide, and then the file's kind.
        separator: One character, "tab" or "space". By default it is detected.
        encoding: The file's text encoding.
    """
    one_of("missing", missing, MISSING)
    columns = [columns] if isinstance(columns, str) else columns
    with open_table(path, columns, header, separator, encoding, keep_blank=missing == "state") as table:
        positions = [table.position(column) for column in columns] or table.data_columns()
        state_of = itemgetter(*positions)
        as_written: dict[Any, int] = {}
        first_gap = 0
        for line, cells in table.rows:
            state = state_of(cells)
            if state in as_written:
                as_written[state] += 1
                continue
            as_written[state] = 1
            if not first_gap and (gap := next((i for i in positions if not cells[i].strip()), None)) is not None:
                first_gap = line
                if missing == "raise":
                    raise ValueError(
                        f"{path}, line {line}: column {table.name(gap)} is empty;"
                        " pass --missing drop to leave such rows out, or --missing state to count them"
                    )
    counts: Counter[Any] = Counter()
    n_dropped, is_row = 0, len(positions) > 1
    for state, n in as_written.items():
        parts = tuple(normalize("NFC", cell.strip()) for cell in (state if is_row else [state]))
        if missing == "drop" and not all(parts):
            n_dropped += n
        else:
            counts[parts if is_row else parts[0]] += n
    if n_dropped:
        note(f"dropped {n_dropped:,} with an empty cell, from line {first_gap} on")
    if not counts:
        raise ValueError(f"every row of {path} has an empty cell")
    if is_row and not columns and len(counts) == counts.total() > 1:
        note("no row repeats; if a column holds identifiers or counts, see --column and --counts")
    return Tally.from_mapping(counts, tuple(map(table.name, positions)) if is_row else None)
