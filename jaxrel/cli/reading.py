"""Reading one sample or many, as the options ask."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from jaxrel.cli.options import Axis, MissingRule, number_or_word

if TYPE_CHECKING:
    from jaxrel.io.table.reader import Layout
    from jaxrel.records.tally import Tally


def _refuse_missing_counts(missing: MissingRule) -> None:
    if missing != MissingRule.RAISE:
        raise ValueError("--missing is for observations; with --counts, write 0 for a state that was not seen")


def read_sample(
    file: Path,
    columns: list[str] | None,
    words: bool,
    counts: bool,
    layout: "Layout",
    missing: MissingRule,
    block_length: Any = None,
    trials: str | None = None,
) -> "Tally":
    """Read `file` as one sample, as the options say."""
    from jaxrel import io

    if words:
        if counts or columns or layout["separator"] or layout["header"] or layout["sheet"] or trials:
            raise ValueError(
                "--words reads running text, so it takes no --counts, --column, --trials or other option of tables"
            )
        return io.read_words(file, layout["encoding"], block_length=block_length)
    if not counts:
        order: dict[str, Any] = {"block_length": block_length, "trials": trials}
        return io.read_observations(file, columns or (), missing=missing.value, **order, **layout)
    if len(columns or ()) > 1:
        raise ValueError("--counts takes one --column")
    _refuse_missing_counts(missing)
    return io.read_counts(file, columns[0] if columns else None, **layout)


def read_samples(
    file: Path,
    columns: list[str] | None,
    words: bool,
    counts: bool,
    layout: "Layout",
    missing: MissingRule,
    block_length: str | None,
    trials: str | None,
    samples: Axis | None,
    ignore: list[str] | None,
) -> Any:
    """A `Tally` that knows whether its rows are dependent; or for a wide table of counts, a DataFrame of samples."""
    from jaxrel.io.count_tables import read_one_or_many

    if counts and not words:
        if block_length or trials:
            raise ValueError("counts have no order, so --counts takes no --block-length or --trials")
        _refuse_missing_counts(missing)
        return read_one_or_many(file, samples, columns or (), ignore or (), layout)
    if samples or ignore:
        raise ValueError("--samples and --ignore are for a table of --counts")
    length = number_or_word(block_length or (None if words else "detect"))
    length = None if length == 1 and not trials else length  # so that the order need not be kept
    return read_sample(file, columns, words, counts, layout, missing, length, trials)
