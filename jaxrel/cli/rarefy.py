"""`jaxrel rarefy`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jaxrel.cli import options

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
    encoding: options.Encoding = "utf-8-sig",
    resamples: options.Subsamples = 100,
    prior: options.Prior = 1.0,
    n_states: options.NStates = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    output: Annotated[Path | None, typer.Option(help="Write each sample's figures as CSV.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw each statistic against size, as PNG, PDF or SVG.")] = None,
) -> None:
    """Bring samples to a common size, so that their statistics can be compared.

    \b
    Examples:
      jaxrel rarefy otu_table.tsv --size 5000 --drop-small --plot curves.png
      jaxrel rarefy sites.csv --samples rows --coverage 0.9 -s hill_1 --output diversity.csv
    """
    import pandas as pd

    import jaxrel as jr
    from jaxrel.cli.display import print_json, printable, say
    from jaxrel.cli.files import check_files, save_figure
    from jaxrel.cli.samples import print_samples, without_empty

    check_files(file, output, plot)
    if drop_small and size is None:
        raise ValueError("--drop-small needs a --size")
    table = jr.io.read_count_table(
        file,
        samples,
        columns=column or (),
        ignore=ignore or (),
        header=header,
        separator=separator,
        encoding=encoding,
    )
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
    if output:
        jr.io.write_csv(frame.reset_index(), output)
    if plot:
        curves = jr.rarefaction_curve(
            table, names, None, min(resamples, max(20, _CURVE_SUBSAMPLES // len(table))), **shared
        )
        save_figure(lambda axes: _draw(curves, first, axes), plot, len(names))
    if json:
        rows = frame.reset_index().to_dict("records")
        settings = {"statistics": names, "coverage": first.coverage, "n_resamples": resamples, "seed": seed}
        print_json({**settings, "samples": rows, "left_out": left_out})
        return
    where = (
        f"of size {first.size[0]:,}" if first.coverage is None else f"that cover {first.coverage:.2%} of its population"
    )
    say(f"{printable(file.name)}: each sample's mean over {resamples:,} subsamples {where}. Entropies are in nats.")
    columns = {"Observations": depth, **({} if first.coverage is None else {"Size": first.size})}
    print_samples(table.index, columns | {name: frame[name] for name in names}, left_out)


def _draw(curves: dict[str, "RarefactionCurve"], rarefied: "Rarefaction", axes: list[Any]) -> None:
    from jaxrel.plot import rarefaction_curve

    for curve, ax in zip(curves.values(), axes, strict=True):
        rarefaction_curve(curve, ax)
        if rarefied.coverage is None:
            ax.axvline(rarefied.size[0], color="0.5", linestyle="--", linewidth=0.8)
        if ax is not axes[0] and ax.get_legend():
            ax.get_legend().remove()
