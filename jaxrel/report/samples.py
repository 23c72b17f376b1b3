"""What commands share when a file holds many samples."""

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxrel.report.page import Page, printable

if TYPE_CHECKING:
    import pandas as pd

    from jaxrel.records.estimators import EntropyInterval


def without_empty(table: "pd.DataFrame") -> tuple["pd.DataFrame", dict[str, str]]:
    """The samples that have observations; and the others, with the reason to leave them out."""
    occupied = table.to_numpy().any(axis=1)
    return table[occupied], dict.fromkeys(table.index[~occupied], "it is empty")


def by_sample(names: Iterable[str], figures: Mapping[str, Any]) -> list[dict[str, Any]]:
    """An object for each sample, from `figures` whose lists run over the samples."""

    def pick(value: Any, row: int) -> Any:
        if isinstance(value, Mapping):
            return {name: pick(part, row) for name, part in value.items()}
        return value[row] if isinstance(value, list) else value

    return [{"sample": name, **pick(figures, row)} for row, name in enumerate(names)]


def show_left_out(page: Page, left_out: Mapping[str, str]) -> None:
    """Name each sample that was left out."""
    for name, reason in left_out.items():
        page.say(f"Left out {name}: {reason}.")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "-" if np.isnan(value) else f"{value:z.4f}"
    return value if isinstance(value, str) else f"{value:,}"


def show_samples(page: Page, names: Iterable[str], columns: Mapping[str, Any], meaning: str) -> None:
    """A table with a row for each sample."""
    cells = [list(map(_cell, np.asarray(values).tolist())) for values in columns.values()]
    page.table(
        ["Sample", *columns], ([printable(name, 40), *row] for name, *row in zip(names, *cells, strict=True)), meaning
    )


def show_populations(
    page: Page,
    interval: "EntropyInterval",
    unseen_mass: np.ndarray,
    unit: str,
    more: Mapping[str, Any],
    left_out: Mapping[str, str],
) -> None:
    """What the samples tell about their populations, after the columns in `more`."""
    shares = ["-" if np.isnan(mass) else f"{mass:.2%}" for mass in unseen_mass]
    columns = {**more, "Entropy": interval.estimate, "Low": interval.low, "High": interval.high, "Unseen": shares}
    show_samples(
        page,
        np.asarray(interval.names),
        columns,
        "Estimates for the populations, which allow for the states that were missed.",
    )
    show_left_out(page, left_out)
    page.say(
        f"Entropy is that of each sample's population, in {unit}, with its {100 * interval.level:g}% interval."
        " Unseen is the probability of the states that the sample missed. Both assume independent observations."
    )
    if interval.filtered.any():
        page.say("A dash is withheld: singletons are far too few for a random sample, and the entropy is then too low.")
