"""`jaxrel divergence`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import numpy as np
import typer

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.report.page import Page, printable
from jaxrel.report.samples import show_left_out, show_samples

if TYPE_CHECKING:
    import pandas as pd

_MOST_STATES = 15  # in the table of those that differ
_MOST_COLUMNS = 6  # samples whose whole matrix fits a terminal


def divergence(
    files: options.Files,
    how: reading.SampleOptions,
    out: outputs.Outputs,
    pair: Annotated[tuple[str, str] | None, typer.Option(help="The names of two samples to compare in full.")] = None,
    level: options.Level = 0.95,
    false_discovery_rate: Annotated[
        float, typer.Option(help="The share of the states found to differ that may be false.")
    ] = 0.05,
    n_permutations: Annotated[int, typer.Option("--permutations", help="For the test; 0 for none.")] = 999,
    base: Annotated[float | None, typer.Option(help="2 for bits. [default: nats]")] = None,
    seed: options.Seed = 0,
    progress: options.Progress = None,
    output: Annotated[Path | None, options.written(help="Write each state's test, or the matrix, as CSV.")] = None,
) -> None:
    """Estimate how far apart the populations behind samples are, by the Jensen-Shannon divergence.

    Two samples get an interval, a test and the states that differ. More get the divergence of each pair. Each FILE is
    one sample; a single FILE is a table of counts.

    \b
    Examples:
      jaxrel divergence alice.txt darwin.txt --words --plot words.png
      jaxrel divergence before.csv after.csv --counts --output states.csv
      jaxrel divergence otu_table.tsv --output matrix.csv
      jaxrel divergence otu_table.tsv --pair gut tongue
    """
    could_be_table = not (how.words or how.trials or how.block_length or how.missing != "raise")
    samples, names, left_out = reading.read_samples(
        files, replace(how, counts=True) if len(files) == 1 and could_be_table else how
    )
    if names is None or len(names) < 2:
        raise ValueError(f"{reading.title(files)} holds one sample; give a second file, or a table of several samples")
    page = Page(f"Divergence: {reading.title(files)}", base)
    if pair is None and len(names) > 2:
        table = jr.divergence(samples, base=base, progress=progress)
        frame = table.to_frame().reset_index(allow_duplicates=True)  # a sample may be named "sample"
        figures = {"samples": names, "estimate": table.estimate}
        _show_table(page, table, names)
    else:
        first, second = pair or names
        result = jr.divergence(
            _sample(samples, names, first),
            _sample(samples, names, second),
            level=level,
            seed=seed,
            false_discovery_rate=false_discovery_rate,
            n_permutations=n_permutations,
            base=base,
            progress=progress,
        )
        frame = result.to_frame()
        figures = {"samples": [first, second], "sample_sizes": result.counts.sum(axis=1), "seed": seed}
        figures |= outputs.fields_of(result, "estimate", "low", "high", "level", "p_value", "filtered", "dependent")
        figures |= outputs.fields_of(result, "false_discovery_rate", "n_differing")
        figures["differing"] = frame.iloc[result.most_different].drop(columns="differs").to_dict("records")
        _show_pair(page, result, (printable(first, 40), printable(second, 40)))
    show_left_out(page, left_out)
    if output:
        jr.io.write_csv(frame, output)
    out.deliver(page, figures | {"left_out": left_out})


def _sample(samples: "pd.DataFrame | dict[str, jr.Tally]", names: list[str], name: str) -> "pd.Series | jr.Tally":
    if name not in names:
        raise ValueError(f"no sample is named {name!r}; the names are {printable(', '.join(names))}")
    return samples[name] if isinstance(samples, dict) else samples.loc[name]


def _scale(page: Page) -> str:
    most = np.log(2) / np.log(page.base or np.e)
    return f"It is 0 for equal populations, and {most:.4g} for two that share no state."


def _show_pair(page: Page, result: "jr.Divergence", names: tuple[str, str]) -> None:
    sizes = result.counts.sum(axis=1)
    page.say(f"{names[0]} has {sizes[0]:,} observations, and {names[1]} has {sizes[1]:,}.")
    page.say(
        f"Jensen-Shannon divergence of their populations: {result.estimate:.4f} {page.unit}"
        f" ({100 * result.level:g}% interval {result.low:.4f} to {result.high:.4f}). {_scale(page)}"
    )
    if not np.isnan(result.p_value):
        p_value = f"= {result.p_value:.2g}" if result.p_value >= 1e-6 else "< 1e-6"
        page.say(f"The test that both are of one population has p {p_value}.")
        if result.p_value > 1 - result.level and not result.n_differing:
            page.say("These samples do not show that their populations differ.")
        else:
            page.say("That is about these two only. To test groups, such as treatments, take several samples of each.")
    if result.dependent:
        page.say(
            "Observations depend on those before them, so a difference counts only if it stands out from how each"
            " sample varies within itself. If their order means nothing, pass --block-length 1."
        )
    if result.filtered:
        page.say(
            "The rarest states seem to have been filtered out. That raises the estimate, most of all at unequal sizes."
            " The interval and the tests allow for it."
        )
    rate = f"a false-discovery rate of {100 * result.false_discovery_rate:g}%"
    shown = result.to_frame().iloc[result.most_different[:_MOST_STATES]]
    more = f" These {len(shown)} differ most." if len(shown) < result.n_differing else ""
    page.say(f"States that differ, at {rate}: {result.n_differing:,} of {result.counts.any(axis=0).sum():,}.{more}")
    rows = [
        [printable(x.state, 40), f"{x.first_share:.3%}", f"{x.second_share:.3%}", f"{x.adjusted_p_value:.2g}"]
        for x in shown.itertuples()
    ]
    if rows:
        page.table(["State", *names, "Adjusted p"], rows, "Each state's share of either sample.")
    page.figure(partial(result.plot, names=names), "Each state's share of the two samples. On the line they are equal.")


def _show_table(page: Page, table: "jr.DivergenceTable", names: list[str]) -> None:
    pairs = table.estimate[np.triu_indices(len(names), 1)]
    page.say(
        f"The Jensen-Shannon divergence of {len(pairs):,} pairs of populations runs from {pairs.min():.4f} to"
        f" {pairs.max():.4f} {page.unit}, with a median of {np.median(pairs):.4f}. {_scale(page)}"
    )
    if len(names) <= _MOST_COLUMNS:
        rows = [
            [printable(name, 40), *(f"{x:.4f}" for x in row)] for name, row in zip(names, table.estimate, strict=True)
        ]
        page.table(["", *(printable(name, 40) for name in names)], rows, "The divergence of each pair.")
    else:
        others = table.estimate + np.diag(np.full(len(names), np.nan))
        columns = {
            "Median divergence": np.nanmedian(others, axis=1),
            "Least": np.nanmin(others, axis=1),
            "Nearest sample": [printable(names[row], 40) for row in np.nanargmin(others, axis=1)],
        }
        show_samples(page, names, columns, "Each sample's divergences from the others. --output writes them all.")
    page.say("--pair gives two samples an interval and a test. `jaxrel compare -s composition` tests groups.")
    page.figure(table.plot, "The divergence of each pair, with samples that are alike side by side.")
