"""What commands share when a file holds many samples."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxrel.cli.display import print_json, print_table, printable, say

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


def print_left_out(left_out: Mapping[str, str]) -> None:
    """Name each sample that was left out."""
    for name, reason in left_out.items():
        say(f"Left out {printable(name)}: {reason}.")


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return "-" if np.isnan(value) else f"{value:z.4f}"
    return value if isinstance(value, str) else f"{value:,}"


def print_samples(names: Iterable[str], columns: Mapping[str, Any], left_out: Mapping[str, str]) -> None:
    """A table with a row for each sample."""
    cells = [list(map(_cell, np.asarray(values).tolist())) for values in columns.values()]
    rows = [[printable(name, 40), *row] for name, *row in zip(names, *cells, strict=True)]
    print_table(["Sample", *columns], rows, text_column=0)
    print_left_out(left_out)


def population_columns(interval: "EntropyInterval", unseen_mass: np.ndarray) -> dict[str, Any]:
    """The columns that describe the samples' populations."""
    shares = ["-" if np.isnan(mass) else f"{mass:.2%}" for mass in unseen_mass]
    return {"Entropy": interval.estimate, "Low": interval.low, "High": interval.high, "Unseen": shares}


def explain_populations(interval: "EntropyInterval", unit: str) -> None:
    """Say what `population_columns` are."""
    say(
        f"Entropy is that of each sample's population, in {unit}, with its {100 * interval.level:g}% interval."
        " Unseen is the probability of the states that the sample missed. Both assume independent observations."
    )
    if interval.filtered.any():
        say("A dash is withheld: singletons are far too few for a random sample, and the entropy is then too low.")


def analyze_table(
    table: "pd.DataFrame", prior: float, resamples: int, seed: int, json: bool, output: Path | None, plot: Path | None
) -> None:
    """`jaxrel analyze` of many samples, as one batch."""
    import jaxrel as jr
    from jaxrel.cli.files import save_figure

    table, left_out = without_empty(table)
    result = jr.analyze(table, prior, resamples if json or output else min(resamples, 0), seed)  # the table shows none
    if output:
        jr.io.write_csv(result.to_frame().reset_index(), output)
    if plot:
        save_figure(lambda axes: jr.plot.entropy_interval(result.entropy, *axes), plot)
    if json:
        print_json({"samples": by_sample(table.index, result.to_dict()), "left_out": left_out, "seed": seed})
        return
    columns = {
        "Size": result.sample_size,
        "States": result.n_states,
        "H[s]": result.resolution,
        "H[K]": result.relevance,
    }
    print_samples(table.index, columns | {"Blocks": result.partition.n_blocks, "H[Q*]": result.partition.relevance}, {})
    say(
        "Resolution H[s], relevance H[K] and the best partition Q* change with the size of a sample; to compare"
        " samples, use `jaxrel rarefy` or `jaxrel compare`. --json and --output add their bootstrap standard errors."
    )
    print_samples(table.index, population_columns(result.entropy, result.unseen_mass), left_out)
    explain_populations(result.entropy, "nats")
