"""`jaxrel select`."""

from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jaxrel.cli import options, outputs
from jaxrel.report.page import Page

if TYPE_CHECKING:
    from jaxrel.records.selection import Selection, SelectionSweep

_MOST_ROWS = 30


class Objective(StrEnum):
    """The partition whose entropy is maximised."""

    FREQUENCY = "frequency"
    OPTIMAL = "optimal"
    BOTH = "both"


def select(
    file: Annotated[Path, typer.Argument(help="An alignment, or a table of discrete columns.", metavar="FILE")],
    n: Annotated[
        list[int] | None,
        typer.Option("--n", "-n", help="Columns to choose; repeat it for a sweep. [default: 10, or half if fewer]"),
    ] = None,
    runs: Annotated[int, typer.Option(help="Searches from random starts.")] = 100,
    partition: Annotated[Objective, typer.Option(help="Maximise H[K], H[Q*], or each.")] = Objective.FREQUENCY,
    null: Annotated[int, typer.Option(help="Repeats with each column shuffled by itself.")] = 0,
    subsamples: Annotated[int, typer.Option(help="Repeats on half of the rows, to see if ranks are stable.")] = 0,
    format: options.Format = None,
    reference: options.Reference = None,
    max_gaps: options.MaxGaps = None,
    max_identity: options.MaxIdentity = 0.9,
    thin: Annotated[bool, typer.Option("--thin/--no-thin", help="Drop an alignment's near-duplicates.")] = True,
    column: options.Columns = None,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    missing: options.Missing = options.MissingRule.RAISE,
    seed: options.Seed = 0,
    json: options.Json = False,
    output: Annotated[Path | None, typer.Option(help="Write each column's frequency and rank as CSV.")] = None,
    plot: outputs.Plot = None,
    report: outputs.Report = None,
) -> None:
    """Choose the sites of an alignment, or the columns of a table, that carry the most information.

    \b
    Examples:
      jaxrel select family.fasta -n 10 --output sites.csv
      jaxrel select family.a3m -n 5 -n 10 -n 20 --partition both --plot overlap.png
      jaxrel select survey.csv -n 4 --null 19
    """
    import jaxrel as jr
    from jaxrel.io.alignments import is_alignment
    from jaxrel.io.columns import without_gaps

    out = outputs.Outputs([file], json, output, plot, report)
    options.use_program_cache()
    if format or is_alignment(file, encoding):
        if column:
            raise ValueError(
                "--column is for tables; the sites of an alignment are chosen by --reference and --max-gaps"
            )
        whole = jr.read_alignment(file, format, reference=reference, encoding=encoding)
        data: Any = jr.filter_alignment(whole, max_gaps, max_identity if thin else None)
        n_dropped, (n_rows, n_columns) = len(whole.names) - len(data.names), data.letters.shape
        summary = f"{n_rows:,} sequences of {n_columns:,} sites, after dropping {n_dropped:,} near-duplicates."
    else:
        if reference or max_gaps is not None:
            raise ValueError(f"{file} was read as a table, so it has no --reference or --max-gaps; name its --format")
        table = jr.io.read_columns(file, column or (), **options.layout(header, separator, encoding, sheet))
        data = without_gaps(table, missing.value)
        n_dropped, (n_rows, n_columns) = len(table) - len(data), data.shape
        summary = f"{n_rows:,} rows of {n_columns:,} columns."
    sizes = n or [max(1, min(10, n_columns // 2))]
    partitions = ["frequency", "optimal"] if partition == Objective.BOTH else [partition.value]
    sweep = jr.selection_sweep(data, sizes, runs, partitions, seed, n_null=null, n_subsamples=subsamples)
    selections = [selection for row in sweep.selections.values() for selection in row]
    page = Page(f"Critical Variable Selection: {file.name}", [summary])
    figures: dict[str, Any] = {"sample_size": n_rows, "n_columns": n_columns, "n_dropped": n_dropped, "n_runs": runs}
    if len(selections) == 1:
        _show_one(page, selections[0])
        out.deliver(page, {**figures, **_figures(selections[0]), "seed": seed}, selections[0].to_frame)
    else:
        _show_sweep(page, sweep)
        figures.update(sizes=sweep.sizes, overlap=sweep.overlap, selections=list(map(_figures, selections)), seed=seed)
        out.deliver(page, figures, lambda: _stacked(selections))


def _stacked(selections: list["Selection"]) -> Any:
    import pandas as pd

    return pd.concat([one.to_frame().assign(partition=one.partition, n=one.n) for one in selections])


def _figures(result: "Selection") -> dict[str, Any]:
    names = "n", "partition", "relevance", "resolution", "self_overlap", "chance_overlap"
    figures = {name: getattr(result, name) for name in (*names, "null_relevance", "z_score", "stability")}
    return {"best": result.best_names, **figures, "columns": result.to_frame().to_dict("records")}


def _show_one(page: Page, result: "Selection") -> None:
    import numpy as np

    import jaxrel as jr
    from jaxrel.records.selection import SYMBOLS

    symbol, kind = SYMBOLS[result.partition], "columns" if result.gap_share is None else "sites"
    page.say(f"Best {result.n} {kind}: {', '.join(map(str, result.best_names))}")
    page.say(f"They have {symbol} = {result.relevance:.4f} and H[s] = {result.resolution:.4f} nats.")
    if result.resolution > np.log(result.sample_size) - 1e-9:
        page.say(f"No row repeats on any {result.n} {kind} that were tried, so this choice is arbitrary. Lower -n.")
    if result.gap_share is not None and (n_gappy := np.sum(result.gap_share[result.best] > 0.5)):
        page.say(
            f"{n_gappy} of them are mostly gaps, and so barely split the sequences; --max-gaps 0.5 drops such sites."
        )
    if len(result.subsets) > 1:
        page.say(
            f"Two runs agree on {result.self_overlap:.1%} of the {kind}, in or out;"
            f" random subsets agree on {result.chance_overlap:.1%}."
        )
    if result.nulls:
        page.say(
            f"With each column shuffled, the best {symbol} is {result.null_relevance.min():.4f} to"
            f" {result.null_relevance.max():.4f}. A value outside that range, on either side, points to dependence."
        )
    if result.subsamples:
        page.say(f"Ranks on half of the rows correlate with these by {result.stability:.2f} on average.")
    frame = result.to_frame().sort_values(["rank", "in_best"], ascending=[True, False])
    frame = frame[(frame.frequency > 0) & (frame.reset_index().index < _MOST_ROWS) | frame.in_best]
    cells = {kind[:-1].title(): map(str, frame.column), "Chosen": map("{:.0%}".format, frame.frequency)}
    cells["In best"] = map(["", "yes"].__getitem__, frame.in_best)
    for name, heading in (("gap_share", "Gaps"), ("null_frequency", "If shuffled")):
        if name in frame:
            cells[heading] = map("{:.0%}".format, frame[name])
    if result.subsamples:
        cells["Rank on halves"] = map("{:g} to {:g}".format, frame.best_rank, frame.worst_rank)
    meaning = f"The {kind} that most runs chose. If one is chosen as often under --null, its own values explain that."
    gaps = " A site with many gaps may be chosen for its pattern of gaps." if "gap_share" in frame else ""
    page.table(list(cells), zip(*cells.values(), strict=True), meaning + gaps)
    page.figure(lambda ax: jr.plot.selection(result, ax), f"The share of the runs that chose each of the {kind}.")


def _show_sweep(page: Page, sweep: "SelectionSweep") -> None:
    import jaxrel as jr
    from jaxrel.records.selection import SYMBOLS

    rows = [
        [SYMBOLS[x.partition], str(x.n), f"{x.relevance:.4f}", f"{x.self_overlap:.3f}", f"{x.chance_overlap:.3f}",
         ", ".join(map(str, x.best))]
        for x in sweep.to_frame().itertuples()
    ]  # fmt: skip
    meaning = "The best subset of each size. A self-overlap above chance means that runs agree on which columns matter."
    page.table(["On", "n", "Relevance", "Self-overlap", "Chance", "Best"], rows, meaning, text_column=5)
    if len(sweep.selections) > 1:
        overlaps = ", ".join(f"{x:.3f} at n = {n}" for n, x in zip(sweep.sizes, sweep.overlap, strict=True))
        page.say(f"The selections on H[K] and on H[Q*] overlap by {overlaps}.")
    page.figure(lambda ax: jr.plot.selection_sweep(sweep, ax), "The share of the columns on which two runs agree.")
