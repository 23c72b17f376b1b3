"""`jaxrel compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jaxrel.cli import options, outputs
from jaxrel.report.page import Page

if TYPE_CHECKING:
    from jaxrel.records.groups import Comparison


def compare(
    file: options.CountTable,
    group: Annotated[
        str | None, typer.Option("--group", "-g", help="The column of groups, in --metadata or else in FILE.")
    ] = None,
    metadata: Annotated[Path | None, typer.Option(help="A table with each sample's name and group.")] = None,
    statistic: Annotated[
        str, typer.Option("--statistic", "-s", help="Such as relevance, n_blocks, hill_0, hill_1 or hill_2.")
    ] = "resolution",
    size: Annotated[
        float | None,
        typer.Option(help="The common size; smaller samples are left out. [default: the smallest usable sample's]"),
    ] = None,
    coverage: options.Coverage = None,
    samples: options.Samples = None,
    column: options.Columns = None,
    ignore: options.Ignore = None,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    resamples: options.Subsamples = 100,
    permutations: Annotated[int, typer.Option(help="Assignments of the samples to the groups.")] = 9999,
    level: options.Level = 0.95,
    prior: options.Prior = 1.0,
    n_states: options.NStates = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    output: Annotated[Path | None, typer.Option(help="Write each sample's group and value as CSV.")] = None,
    plot: outputs.Plot = None,
    report: outputs.Report = None,
) -> None:
    """Test whether a statistic differs between groups of samples of unequal depth.

    \b
    Examples:
      jaxrel compare otu_table.tsv --metadata mapping.tsv --group treatment -s hill_1
      jaxrel compare sites.csv --group habitat --size 500 --plot groups.png
    """
    import jaxrel as jr
    from jaxrel.io.count_tables import read_grouped_table
    from jaxrel.io.metadata import read_metadata

    if group is None and metadata is None:
        raise ValueError("name the column of groups with --group, or a table of them with --metadata")
    out = outputs.Outputs([file, metadata], json, output, plot, report)
    layout = file, samples, column or (), ignore or (), options.layout(header, separator, encoding, sheet)
    if metadata:
        described = read_metadata(metadata, group, encoding)
        table, _ = read_grouped_table(*layout, known=described.names())
        groups: Any = described.groups_of(table.index.tolist())
    else:
        table, cells = read_grouped_table(*layout, group=group)
        groups = [cell or None for cell in cells]
    options.use_program_cache()
    result = jr.compare(
        table,
        groups,
        statistic,
        seed,
        size=size,  # type: ignore[arg-type]
        coverage=options.number_or_word(coverage),
        level=level,
        n_resamples=resamples,
        n_permutations=permutations,
        missing="drop",
        prior=prior,
        n_states=n_states,
    )
    page = Page(f"Groups compared: {file.name}")
    _show_comparison(page, result)
    page.figure(lambda ax: jr.plot.comparison(result, ax), "Each sample's value at the common depth, by group.")
    figures = result.to_dict() | {"n_resamples": resamples, "seed": seed}
    out.deliver(page, figures, lambda: result.to_frame().reset_index())


def _show_comparison(page: Page, result: "Comparison") -> None:
    from jaxrel.report.page import printable
    from jaxrel.report.samples import show_left_out

    where = f"size of {result.size:,}" if result.coverage is None else f"coverage of {result.coverage:.2%}"
    page.say(f"{result.statistic} of {len(result.values):,} samples at a common {where}. Entropies are in nats.")
    rows = [
        [printable(name, 40), f"{(result.labels == number).sum():,}", f"{mean:z.4f}"]
        for number, (name, mean) in enumerate(zip(result.groups, result.means, strict=True))
    ]
    page.table(["Group", "Samples", "Mean"], rows, "The mean over each group's samples, once all have one depth.")
    rows = [
        [
            f"{printable(pair.second, 40)} less {printable(pair.first, 40)}",
            f"{pair.difference:+z.4f}",
            f"{pair.low:+z.4f} to {pair.high:+z.4f}",
            f"{pair.p_value:.4f}",
        ]
        for pair in result.contrasts
    ]
    meaning = "The p-value is how often groups that are alike would seem to differ this much."
    page.table(["", "Difference", f"{100 * result.level:g}% interval", "p-value"], rows, meaning)
    tried = f"all {result.n_permutations:,}" if result.exact else f"{result.n_permutations:,} random"
    page.say(f"The test uses {tried} assignments of the samples to the groups, and takes the samples as independent.")
    if len(rows) > 1:
        page.say(
            f"These allow for all {len(rows):,} pairs. The test that any groups differ has p = {result.p_value:.4f}."
        )
    if result.exact and result.n_permutations < 40:
        page.say("With so few samples, the p-value cannot be small however much the groups differ.")
    show_left_out(page, result.left_out)
