"""`jaxrel compare`."""

from pathlib import Path
from typing import Annotated

import typer

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.report.page import Page, printable
from jaxrel.report.samples import entropy_unit, show_left_out, units_of

_FEW_ASSIGNMENTS = 40  # among fewer, two assignments that differ as much already make p above 0.05


def compare(
    file: options.CountTable,
    how: reading.CountOptions,
    source: reading.MetadataOptions,
    subsampling: options.Subsampling,
    out: outputs.Outputs,
    group: Annotated[
        str | None, typer.Option("--group", "-g", help="The column of groups, in --metadata or else in FILE.")
    ] = None,
    statistic: Annotated[
        str, typer.Option("--statistic", "-s", help="Such as relevance, n_blocks, hill_0, hill_1 or hill_2.")
    ] = "resolution",
    size: Annotated[
        float | None,
        typer.Option(help="The common size; smaller samples are left out. [default: the smallest usable sample's]"),
    ] = None,
    n_permutations: Annotated[int, typer.Option("--permutations", help="Assignments of samples to groups.")] = 9999,
    level: options.Level = 0.95,
    base: options.Base = None,
    output: Annotated[Path | None, options.written(help="Write each sample's group and value as CSV.")] = None,
) -> None:
    """Test whether a statistic differs between groups of samples of unequal depth.

    \b
    Examples:
      jaxrel compare otu_table.tsv --metadata mapping.tsv --group treatment -s hill_1
      jaxrel compare sites.csv --group habitat --size 500 --plot groups.png
    """
    from jaxrel.analysis.inputs.options import whole_number

    if group is None and source.metadata is None:
        raise ValueError("name the column of groups with --group, or a table of them with --metadata")
    table, described = reading.described_table(file, how, source, [group] if group else [])
    result = jr.compare(
        table,
        described.iloc[:, 0],
        statistic,
        size=None if size is None else whole_number("size", size, 1),
        level=level,
        n_permutations=n_permutations,
        missing="drop",
        base=base,
        **vars(subsampling),
    )
    page = Page(f"Groups compared: {file.name}", base)
    _show_comparison(page, result)
    meaning = "Each sample's value at the common depth, by group."
    page.figure(result.plot, meaning)
    unit = entropy_unit([statistic], base)
    if output:
        outputs.write_entropies(result.to_frame(), output, result.base)
    out.deliver(page, result.to_dict() | outputs.fields_of(subsampling, "n_resamples", "seed") | {"unit": unit})


def _show_comparison(page: Page, result: "jr.Comparison") -> None:
    units = units_of([result.statistic], page)
    where = f"size of {result.size:,}" if result.coverage is None else f"coverage of {result.coverage:.2%}"
    page.say(f"{result.statistic} of {len(result.values):,} samples at a common {where}.{units}")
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
    if result.exact and result.n_permutations < _FEW_ASSIGNMENTS:
        page.say("With so few samples, the p-value cannot be small however much the groups differ.")
    show_left_out(page, result.left_out)
