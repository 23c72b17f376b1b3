"""`jaxrel rarefy`."""

from collections.abc import Hashable
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.report.page import Page
from jaxrel.report.samples import (
    entropy_unit,
    sample_sizes,
    show_filter,
    show_left_out,
    show_samples,
    take_samples,
    units_of,
    without_empty,
)

if TYPE_CHECKING:
    import numpy as np
    import pandas as pd
    from matplotlib.axes import Axes

_DEFAULT_STATISTICS = "hill_0", "hill_1", "hill_2", "relevance"
_DEFAULT_EXTRAPOLATED = "hill_0", "hill_1", "hill_2", "coverage"
_CURVE_SUBSAMPLES = 2000  # at each size, shared among the samples
_MOST_COMMON = 0.9999  # samples without singletons would put the common coverage at 1, which no size reaches
_HILL_NUMBERS = "hill_0 counts states; hill_1 and hill_2 count common and dominant ones."


class _Request(NamedTuple):
    """What to compute, and whether to draw it."""

    table: "pd.DataFrame"
    groups: list[str] | None
    statistics: list[str]
    size: int | None
    subsampling: options.Subsampling
    n_resamples: int
    draws: bool


def rarefy(
    files: options.CountTables,
    how: reading.CountOptions,
    source: reading.MetadataOptions,
    subsampling: options.Subsampling,
    out: outputs.Outputs,
    statistic: Annotated[
        list[str] | None,
        typer.Option("--statistic", "-s", help=f"Repeat it for several. [default: {', '.join(_DEFAULT_STATISTICS)}]"),
    ] = None,
    size: Annotated[float | None, typer.Option(help="The common size. [default: the smallest sample's]")] = None,
    n_resamples: Annotated[int, typer.Option("--resamples", help="Subsamples of each sample.")] = 100,
    extrapolate: Annotated[
        bool,
        typer.Option(
            "--extrapolate",
            help="Give expected values with 95% intervals, also past a sample's size. --size is then twice the"
            " smallest sample's by default, and coverage takes the place of relevance.",
        ),
    ] = False,
    drop_small: Annotated[bool, typer.Option("--drop-small", help="Leave out samples below --size.")] = False,
    group: Annotated[
        str | None, typer.Option("--group", "-g", help="The column that colours the curves, in --metadata or in FILE.")
    ] = None,
    base: options.Base = None,
    output: Annotated[Path | None, options.written(help="Write each sample's figures as CSV.")] = None,
) -> None:
    """Bring samples to a common size, so that their statistics can be compared.

    \b
    Examples:
      jaxrel rarefy otu_table.tsv --size 5000 --drop-small --plot curves.png
      jaxrel rarefy sites.csv --samples rows --coverage 0.9 -s hill_1 --output diversity.csv
      jaxrel rarefy otu_table.tsv --extrapolate --size 20000 --metadata mapping.tsv -g site --plot curves.png
    """
    from jaxrel.analysis.inputs.options import whole_number

    size = None if size is None else whole_number("size", size, 1)
    if drop_small and size is None:
        raise ValueError("--drop-small needs a --size")
    table, group_of = _read(files, how, group, source)
    table, left_out = without_empty(table)
    depth = sample_sizes(table)
    if drop_small and depth.max() >= size:
        left_out |= {name: f"its size is {n:,}, below {size:,}" for name, n in depth[depth < size].items()}
        table = take_samples(table, depth >= size)
    names = list(dict.fromkeys(statistic or (_DEFAULT_EXTRAPOLATED if extrapolate else _DEFAULT_STATISTICS)))
    groups = None if group_of is None else [group_of.get(name) or "no group" for name in table.index]
    request = _Request(table, groups, names, size, subsampling, n_resamples, draws=bool(out.plot or out.report))
    page = Page(f"Samples at a common depth: {reading.title(files)}", base)
    frame, figures = (_extrapolated if extrapolate else _rarefied)(request, page, reading.title(files))
    show_left_out(page, left_out)
    unit = entropy_unit([name for name in names if name != "coverage"], base)
    if output:
        outputs.write_entropies(frame, output, base if unit else None)
    samples = frame.reset_index().to_dict("records")
    out.deliver(page, {"statistics": names, **figures, "unit": unit, "samples": samples, "left_out": left_out})


def _read(
    files: list[Path], how: reading.CountOptions, group: str | None, source: reading.MetadataOptions
) -> tuple["pd.DataFrame", dict[Hashable, str] | None]:
    """The table, and each sample's group if that was asked for."""
    if group is None and source.metadata is None:
        return reading.count_table(files, how), None
    table, metadata = reading.table_and_metadata(files, how, source, [group] if group else [])
    described = metadata.describe(table.index, [group or metadata.only_group()], id_column=source.id_column)
    return table, described.iloc[:, 0].dropna().to_dict()


def _rarefied(request: _Request, page: Page, source: str) -> tuple["pd.DataFrame", dict[str, object]]:
    """Show the means over subsamples. Returns each sample's figures, and those that all share."""
    import pandas as pd

    table, groups, names, size, subsampling, n_resamples, draws = request
    results = jr.rarefy(table, names, size, n_resamples, base=page.base, **vars(subsampling))
    first = results[names[0]]
    frame = pd.DataFrame({"sample_size": sample_sizes(table), "size": first.size})
    for name, result in results.items():
        frame[name] = result.mean
        frame[f"{name}_standard_deviation"] = result.standard_deviation
    columns = {"Observations": frame["sample_size"]}
    where = f"of size {frame['size'].iloc[0]:,}"
    if first.coverage is not None:
        columns["Size"] = first.size
        where = f"that cover {first.coverage:.2%} of its population"
    page.say(f"{source}: each sample's mean over {n_resamples:,} subsamples {where}.{units_of(names, page)}")
    show_filter(page, first.least_count)
    meaning = f"Figures that can be compared. {_HILL_NUMBERS}"
    show_samples(page, table.index, columns | {name: frame[name] for name in names}, meaning)
    if draws:
        n = min(n_resamples, max(20, _CURVE_SUBSAMPLES // len(table)))
        shared = {name: getattr(subsampling, name) for name in ("prior", "n_states", "seed", "progress")}
        for name, curve in jr.rarefaction_curve(table, names, n_resamples=n, base=page.base, **shared).items():
            meaning = (
                f"How {name} changes with the size of a subsample. A curve that is still rising has not settled. A"
                " band, if there is one, is the 95% interval for the population."
            )
            page.figure(partial(_draw, curve, groups, None if first.coverage else int(first.size.max())), meaning)
    return frame, outputs.fields_of(first, "coverage", "least_count", "n_resamples") | {"seed": subsampling.seed}


def _common_depth(
    table: "pd.DataFrame", size: int | None, coverage: float | str | None
) -> tuple["np.ndarray", float | None]:
    """Each sample's size, and the coverage that set it. "common" is the least that twice a sample would reach."""
    import numpy as np

    from jaxrel.analysis.comparing.extrapolation import extrapolation_of
    from jaxrel.analysis.comparing.rarefaction import check_coverage, own_coverage
    from jaxrel.analysis.inputs.counts import as_batch
    from jaxrel.analysis.inputs.options import check_sample_size

    batch = as_batch(table, "extrapolate")
    twice = 2 * batch.spectrum.sample_size
    if coverage is None:
        return np.full(len(table), check_sample_size(size or twice.min())), None
    check_coverage(coverage, size)
    own_coverage(batch)  # refuses filtered counts
    if isinstance(coverage, str):
        reached = extrapolation_of(batch, twice, ["coverage"])["coverage"].estimate
        coverage = min(float(np.nanmin(reached)), _MOST_COMMON)
    sizes = np.asarray(jr.size_needed(table, coverage).estimate)
    if (unknown := ~np.isfinite(sizes)).any():
        raise ValueError(f"{batch.called(unknown)} no size that can be shown to reach this coverage; lower it")
    return sizes.astype(np.int64), coverage


def _extrapolated(request: _Request, page: Page, source: str) -> tuple["pd.DataFrame", dict[str, object]]:
    """Show the population's expected values. Returns each sample's figures, and those that all share."""
    import numpy as np
    import pandas as pd

    from jaxrel.analysis.comparing.extrapolation import curve_sizes, extrapolation_of
    from jaxrel.analysis.inputs.counts import as_batch

    table, groups, names, size, subsampling, _, draws = request
    if subsampling.checkpoint:
        raise ValueError("--extrapolate draws no subsamples, so it has nothing for --checkpoint to keep")
    sizes, coverage = _common_depth(table, size, subsampling.coverage)
    batch = as_batch(table, "extrapolate")
    at = partial(extrapolation_of, batch, statistics=names, base=page.base, progress=subsampling.progress)
    results = at(sizes)
    first = results[names[0]]
    frame = pd.DataFrame({"sample_size": first.sample_size, "size": first.size}, table.index)
    for name, result in results.items():
        frame[[name, f"{name}_low", f"{name}_high"]] = np.transpose([result.estimate, result.low, result.high])
    frame["only_bounds"] = first.only_bounds
    where = f"that covers {coverage:.2%} of it" if coverage else f"of size {sizes[0]:,}"
    units = units_of([name for name in names if name != "coverage"], page)
    page.say(f"{source}: what each population would show in a sample {where}, with 95% intervals.{units}")
    labels = [f"{name} *" if far else name for name, far in frame["only_bounds"].items()]
    depths = {"Observations": frame["sample_size"]} | ({"Size": frame["size"]} if coverage else {})
    for name, result in results.items():
        meaning = f"The expected {name} of each population." + (f" {_HILL_NUMBERS}" if name.startswith("hill") else "")
        show_samples(page, labels, depths | _with_interval(result), meaning)
    if first.only_bounds.any():
        page.say("* The size is over ten times this sample's, so the ends are only bounds and the estimate is a guess.")
    if frame.isna().any(axis=None):
        page.say("What is missing is withheld: the sample has one observation, or far too few singletons.")
    if coverage:
        page.say("The intervals take each size as given, though it is an estimate too.")
    curves = at(curve_sizes(batch, sizes)) if draws else {}
    for name, curve in curves.items():
        meaning = f"Expected {name} against size: dashed past the sample's own, with the population's 95% interval."
        page.figure(partial(_draw, curve, groups, None if coverage else int(sizes[0])), meaning)
    return frame, {"coverage": coverage, "level": first.level}


def _with_interval(result: "jr.Extrapolation") -> dict[str, list[str]]:
    """The columns of one statistic."""
    import numpy as np

    digits = 3 if result.statistic in ("coverage", "resolution") else 1
    ends = {result.statistic: result.estimate, "Low": result.low, "High": result.high}
    return {name: ["-" if np.isnan(x) else f"{x:,.{digits}f}" for x in np.ravel(end)] for name, end in ends.items()}


def _draw(
    curve: "jr.RarefactionCurve | jr.Extrapolation", groups: list[str] | None, size: int | None, ax: "Axes"
) -> None:
    curve.plot(ax, groups=groups)
    if size is not None:
        ax.axvline(size, color="0.5", linestyle="--", linewidth=0.8)
