"""`jaxrel rarefy`."""

from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.report.page import Page
from jaxrel.report.samples import entropy_unit, show_left_out, show_samples, units_of, without_empty

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_DEFAULT_STATISTICS = "hill_0", "hill_1", "hill_2", "relevance"
_CURVE_SUBSAMPLES = 2000  # at each size, shared among the samples


def rarefy(
    file: options.CountTable,
    how: reading.CountOptions,
    subsampling: options.Subsampling,
    out: outputs.Outputs,
    statistic: Annotated[
        list[str] | None,
        typer.Option("--statistic", "-s", help=f"Repeat it for several. [default: {', '.join(_DEFAULT_STATISTICS)}]"),
    ] = None,
    size: Annotated[float | None, typer.Option(help="The common size. [default: the smallest sample's]")] = None,
    drop_small: Annotated[bool, typer.Option("--drop-small", help="Leave out samples below --size.")] = False,
    base: options.Base = None,
    output: Annotated[Path | None, options.written(help="Write each sample's figures as CSV.")] = None,
) -> None:
    """Bring samples to a common size, so that their statistics can be compared.

    \b
    Examples:
      jaxrel rarefy otu_table.tsv --size 5000 --drop-small --plot curves.png
      jaxrel rarefy sites.csv --samples rows --coverage 0.9 -s hill_1 --output diversity.csv
    """
    import pandas as pd

    from jaxrel.analysis.inputs.options import whole_number

    size = None if size is None else whole_number("size", size, 1)
    if drop_small and size is None:
        raise ValueError("--drop-small needs a --size")
    table = jr.io.read_count_table(file, how.samples, columns=how.columns or (), ignore=how.ignore or (), **how.layout)
    table, left_out = without_empty(table)
    depth = table.sum(axis=1)
    if drop_small and depth.max() >= size:
        left_out |= {name: f"its size is {n:,}, below {size:,}" for name, n in depth[depth < size].items()}
        table = table[depth >= size]
    n_resamples = subsampling.n_resamples
    names = list(dict.fromkeys(statistic or _DEFAULT_STATISTICS))
    results = jr.rarefy(table, names, size=size, base=base, **vars(subsampling))
    first = results[names[0]]
    frame = pd.DataFrame({"sample_size": table.sum(axis=1), "size": first.size})
    for name, result in results.items():
        frame[name] = result.mean
        frame[f"{name}_standard_deviation"] = result.standard_deviation
    page = Page(f"Samples at a common depth: {file.name}", base)
    columns = {"Observations": frame["sample_size"]}
    where = f"of size {frame['size'].iloc[0]:,}"
    if first.coverage is not None:
        columns["Size"] = first.size
        where = f"that cover {first.coverage:.2%} of its population"
    page.say(f"{file.name}: each sample's mean over {n_resamples:,} subsamples {where}.{units_of(names, page)}")
    meaning = "Figures that can be compared. hill_0 counts states; hill_1 and hill_2 count common and dominant ones."
    show_samples(page, table.index, columns | {name: frame[name] for name in names}, meaning)
    show_left_out(page, left_out)
    if out.plot or out.report:
        n = min(n_resamples, max(20, _CURVE_SUBSAMPLES // len(table)))
        shared = {name: getattr(subsampling, name) for name in ("prior", "n_states", "seed", "progress")}
        curves = jr.rarefaction_curve(table, names, n_resamples=n, base=base, **shared)
        for name, curve in curves.items():
            meaning = f"How {name} changes with the size of a subsample. A curve that is still rising has not settled."
            page.figure(partial(_draw, curve, first), meaning)
    unit = entropy_unit(names, base)
    if output:
        outputs.write_entropies(frame, output, base if unit else None)
    figures = {"statistics": names, "coverage": first.coverage, "n_resamples": n_resamples, "seed": subsampling.seed}
    out.deliver(page, figures | {"unit": unit, "samples": frame.reset_index().to_dict("records"), "left_out": left_out})


def _draw(curve: "jr.RarefactionCurve", rarefied: "jr.Rarefaction", ax: "Axes") -> None:
    curve.plot(ax)
    if rarefied.coverage is None:
        ax.axvline(int(rarefied.size.max()), color="0.5", linestyle="--", linewidth=0.8)
