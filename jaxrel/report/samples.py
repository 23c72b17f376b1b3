"""What several commands show of one sample, or of a table of many."""

from collections.abc import Collection, Hashable, Iterable, Mapping
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

import jaxrel as jr
from jaxrel.records.display import unit_name
from jaxrel.records.types import Base, PerSample
from jaxrel.report.page import Page, printable

if TYPE_CHECKING:
    import pandas as pd

    from jaxrel.records.dependence import Series


def sample_sizes(table: "pd.DataFrame") -> "pd.Series":
    """Each row's sum. This and `take_samples` do what pandas does, which would write a sparse table out in full."""
    import pandas as pd

    from jaxrel.analysis.inputs.containers import frame_values

    return pd.Series(frame_values(table).sum(axis=1), table.index)


def take_samples(table: "pd.DataFrame", is_kept: "pd.Series") -> "pd.DataFrame":
    """Some of the rows."""
    from jaxrel.analysis.inputs.containers import as_frame, frame_values

    rows = np.flatnonzero(is_kept)
    return table if is_kept.all() else as_frame(frame_values(table)[rows], table.index[rows], table.columns)


def without_empty(table: "pd.DataFrame") -> tuple["pd.DataFrame", dict[Hashable, str]]:
    """The samples that have observations; and the others, with the reason to leave them out."""
    occupied = sample_sizes(table) > 0
    return take_samples(table, occupied), dict.fromkeys(table.index[~occupied], "it is empty")


def by_sample(names: Iterable[str], figures: Mapping[str, object]) -> list[dict[str, object]]:
    """An object for each sample, from `figures` whose lists and arrays run over the samples."""

    def pick(value: object, row: int) -> object:
        if isinstance(value, Mapping):
            return {name: pick(part, row) for name, part in value.items()}
        return value[row] if isinstance(value, list | np.ndarray) else value

    return [{"sample": name} | {key: pick(x, row) for key, x in figures.items()} for row, name in enumerate(names)]


def entropy_unit(statistics: Iterable[str], base: Base) -> str | None:
    """The unit of those of the named `statistics` that are entropies; None if none is."""
    from jaxrel.analysis.engine.statistics import NAMED

    return unit_name(base) if any(NAMED[name].is_entropy for name in statistics) else None


def units_of(statistics: Collection[str], page: Page) -> str:
    """The sentences, each after a space, that give the units of the named `statistics`."""
    entropies = f" Entropies are in {page.unit}." if entropy_unit(statistics, page.base) else ""
    return entropies + (" The log evidence is in nats." if "log_evidence" in statistics else "")


def show_filter(page: Page, least_count: int) -> None:
    """Say that subsamples were filtered, if they were."""
    if least_count > 1:
        page.say(
            f"The table seems to have lost its counts below {least_count:,}, so each subsample was filtered alike. The"
            " size is counted after that."
        )


def show_left_out(page: Page, left_out: Mapping[Hashable, str]) -> None:
    """Name each sample that was left out."""
    for name, reason in left_out.items():
        page.say(f"Left out {name}: {reason}.")


def _cell(value: float | str) -> str:
    if isinstance(value, float):
        return "-" if np.isnan(value) else f"{value:z.4f}"
    return value if isinstance(value, str) else f"{value:,}"


def show_samples(page: Page, names: Iterable[str], columns: Mapping[str, ArrayLike], meaning: str) -> None:
    """A table with a row for each sample."""
    cells = [list(map(_cell, np.asarray(values).tolist())) for values in columns.values()]
    rows = [[printable(name, 40), *row] for name, *row in zip(names, *cells, strict=True)]
    page.table(["Sample", *columns], rows, meaning)


def show_populations(page: Page, interval: "jr.EntropyInterval", unseen_mass: ArrayLike, **first: ArrayLike) -> None:
    """What the samples tell about their populations, after the `first` columns."""
    shares = ["-" if np.isnan(mass) else f"{mass:.2%}" for mass in np.ravel(unseen_mass)]
    columns = {**first, "Entropy": interval.estimate, "Low": interval.low, "High": interval.high, "Unseen": shares}
    meaning = "Estimates for the populations, which allow for the states that were missed."
    show_samples(page, np.asarray(interval.names), columns, meaning)
    page.say(
        f"Entropy is that of each sample's population, in {page.unit}, with its {100 * interval.level:g}% interval."
        " Unseen is the probability of the states that the sample missed. Both assume independent observations."
    )
    if np.any(interval.filtered):
        page.say("A dash is withheld: singletons are far too few for a random sample, and the entropy is then too low.")


def show_population(
    page: Page, interval: "jr.EntropyInterval", unseen_mass: PerSample, series: "Series | None"
) -> None:
    """Say what one sample tells about its population, and on what assumption."""
    estimate = f"Entropy of the population: {interval.estimate:.4f} {page.unit}"
    if interval.filtered:
        page.say(f"{estimate}, which is too low if rare states were removed")
        page.say("Its interval and the unseen mass are withheld: singletons are far too few for a random sample.")
        return
    span = f"{interval.low:.4f} to {interval.high:.4f}"
    if np.isinf(interval.high):
        span = f"{interval.low:.4f} or more, as no state repeats"
        span += " except close by" if series and series.is_dependent else ""
    page.say(f"{estimate} ({100 * interval.level:g}% interval {span})")
    page.say(f"Unseen states: about {100 * unseen_mass:.3g}% of the population's probability")
    page.say(_assumption(series))


def _assumption(series: "Series | None") -> str:
    if series is None or not len(series.codes):
        return "The observations count as independent."
    if series.n_trials > 1:
        return f"Intervals and errors allow for dependence within each of the {series.n_trials:,} trials."
    if series.is_dependent:
        return (
            f"The observations are serially dependent, with a block length of {series.block_length:,}. Intervals and"
            " errors allow for that. If their order means nothing, pass --block-length 1."
        )
    if series.is_sorted:
        return (
            "The rows are sorted or grouped by state, so their order says nothing, and they count as independent. If"
            " they are a time series, give its --block-length."
        )
    return "The observations were tested for order effects, and count as independent."
