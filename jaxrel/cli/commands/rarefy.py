"""`jaxrel rarefy`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jaxrel.cli import options, outputs
from jaxrel.report.page import Page

if TYPE_CHECKING:
    from jaxrel.records.rarefaction import Rarefaction, RarefactionCurve

_DEFAULT_STATISTICS = "hill_0", "hill_1", "hill_2", "relevance"
_CURVE_SUBSAMPLES = 2000  # at each size, shared among the samples


def rarefy(
    file: options.CountTable,
    statistic: Annotated[
        list[str] | None,
        typer.Option("--statistic", "-s", help=f"Repeat it for several. [default: {', '.join(_DEFAULT_STATISTICS)}]"),
    ] = None,
    size: Annotated[float | None, typer.Option(help="The common size. [default: the smallest sample's]")] = None,
    coverage: options.Coverage = None,
    drop_small: Annotated[
        bool, typer.Option("--drop-small", help="Leave out samples below --size, in place of an error.")
    ] = False,
    samples: options.Samples = None,
    column: options.Columns = None,
    ignore: options.Ignore = None,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    resamples: options.Subsamples = 100,
    prior: options.Prior = 1.0,
    n_states: options.NStates = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    output: Annotated[Path | None, typer.Option(help="Write each sample's figures as CSV.")] = None,
    plot: outputs.Plot = None,
    report: outputs.Report = None,
) -> None:
    """Bring samples to a common size, so that their statistics can be compared.

    \b
    Examples:
      jaxrel rarefy otu_table.tsv --size 5000 --drop-small --plot curves.png
      jaxrel rarefy sites.csv --samples rows --coverage 0.9 -s hill_1 --output diversity.csv
    """
    import pandas as pd

    import jaxrel as jr
    from jaxrel.report.samples import show_left_out, show_samples, without_empty

    out = outputs.Outputs([file], json, output, plot, report)
    if drop_small and size is None:
        raise ValueError("--drop-small needs a --size")
    layout = options.layout(header, separator, encoding, sheet)
    table = jr.io.read_count_table(file, samples, columns=column or (), ignore=ignore or (), **layout)
    table, left_out = without_empty(table)
    depth = table.sum(axis=1)
    if drop_small and depth.max() >= size:
        left_out |= {name: f"its size is {n:,}, below {size:,.0f}" for name, n in depth[depth < size].items()}
        table, depth = table[depth >= size], depth[depth >= size]
    options.use_program_cache()
    names = list(dict.fromkeys(statistic or _DEFAULT_STATISTICS))
    shared: dict[str, Any] = {"seed": seed, "prior": prior, "n_states": n_states}
    results = jr.rarefy(table, names, size, resamples, coverage=options.number_or_word(coverage), **shared)  # type: ignore[arg-type]
    first = results[names[0]]
    frame = pd.DataFrame({"sample_size": depth, "size": first.size})
    for name, result in results.items():
        frame[name], frame[f"{name}_standard_deviation"] = result.mean, result.standard_deviation
    page = Page(f"Samples at a common depth: {file.name}")
    if plot or report:
        n = min(resamples, max(20, _CURVE_SUBSAMPLES // len(table)))
        for name, curve in jr.rarefaction_curve(table, names, None, n, **shared).items():
            meaning = f"How {name} changes with the size of a subsample. A curve that is still rising has not settled."
            page.figure(partial(_draw, curve, first), meaning)
    where = (
        f"of size {first.size[0]:,}" if first.coverage is None else f"that cover {first.coverage:.2%} of its population"
    )
    page.say(f"{file.name}: each sample's mean over {resamples:,} subsamples {where}. Entropies are in nats.")
    columns = {"Observations": depth, **({} if first.coverage is None else {"Size": first.size})}
    meaning = "Figures that can be compared. hill_0 counts states; hill_1 and hill_2 count common and dominant ones."
    show_samples(page, table.index, columns | {name: frame[name] for name in names}, meaning)
    show_left_out(page, left_out)
    settings = {"statistics": names, "coverage": first.coverage, "n_resamples": resamples, "seed": seed}
    figures = {**settings, "samples": frame.reset_index().to_dict("records"), "left_out": left_out}
    out.deliver(page, figures, frame.reset_index)


def _draw(curve: "RarefactionCurve", rarefied: "Rarefaction", ax: Any) -> None:
    from jaxrel.plot import rarefaction_curve

    rarefaction_curve(curve, ax)
    if rarefied.coverage is None:
        ax.axvline(rarefied.size[0], color="0.5", linestyle="--", linewidth=0.8)
