"""Reading an alignment or a table, for the commands that work on its columns."""

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import jaxrel as jr
from jaxrel.cli.reading import ColumnOptions
from jaxrel.report.page import Page

if TYPE_CHECKING:
    import pandas as pd

_LIKE_MISSING = "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL"


class Variables(NamedTuple):
    """Discrete columns, as the library takes them."""

    data: "jr.Alignment | pd.DataFrame"
    shape: tuple[int, ...]
    n_dropped: int
    """Rows."""
    numbering: str | None
    """Of an alignment's sites."""


def read_variables(
    file: Path,
    how: ColumnOptions,
    page: Page,
    *,
    format: str | None,
    reference: str | None,
    max_gaps: float | None,
    max_identity: float | None,
    progress: bool | None,
) -> Variables:
    """Read and filter `file`, and say on the `page` what it holds."""
    from jaxrel.io.alignments import is_alignment
    from jaxrel.io.columns import read_cells, split_digits, without_gaps

    if format or is_alignment(file, how.encoding):
        if how.columns:
            raise ValueError("--column is for tables; choose an alignment's sites with --reference and --max-gaps")
        alignment = jr.read_alignment(file, format, reference=reference, encoding=how.encoding)
        kept = jr.filter_alignment(alignment, max_gaps, max_identity, progress=progress)
        n_rows, n_columns = kept.letters.shape
        n_dropped = len(alignment.names) - n_rows
        page.say(f"{n_rows:,} sequences of {n_columns:,} sites, after dropping {n_dropped:,} near-duplicates.")
        page.say(f"Sites are numbered by {alignment.numbering}.")
        return Variables(kept, kept.letters.shape, n_dropped, alignment.numbering)
    if reference or max_gaps is not None:
        raise ValueError(f"{file} was read as a table, so it has no --reference or --max-gaps; name its --format")
    table = read_cells(file, how.columns or (), how.layout)
    frame = without_gaps(table, how.missing).to_frame()
    frame = frame if how.columns else split_digits(frame)
    page.say(f"{len(frame):,} rows of {frame.shape[1]:,} columns.")
    if how.missing != "state" and (n_cells := frame.isin(_LIKE_MISSING).to_numpy().sum()):
        page.say(
            f"Words such as NA count as values ({n_cells:,} of the cells), so columns that are missing in the same rows"
            " look dependent. To leave those rows out, empty the cells and pass --missing drop."
        )
    return Variables(frame, frame.shape, len(table.lines) - len(frame), numbering=None)
