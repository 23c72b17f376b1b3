"""`jaxrel select`."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.cli.variables import read_variables
from jaxrel.records.selection import LEVEL, SYMBOLS
from jaxrel.report.page import Page

_MOST_ROWS = 30
_MOSTLY_GAPS = 0.5
_ROUNDING = 1e-9  # in nats; a resolution this near log M means that no row repeats

Objective = Literal["frequency", "optimal", "both"]


def select(
    file: Annotated[Path, typer.Argument(help="An alignment, or a table of discrete columns.", metavar="FILE")],
    how: reading.ColumnOptions,
    replicates: options.Replicates,
    out: outputs.Outputs,
    n: Annotated[
        list[int] | None,
        typer.Option("--n", "-n", help="Columns to choose; repeat it for a sweep. [default: 10, or half if fewer]"),
    ] = None,
    n_runs: Annotated[int, typer.Option("--runs", help="Searches from random starts.")] = 100,
    partition: Annotated[Objective, typer.Option(help="Maximise H[K], H[Q*], or each.")] = "frequency",
    beyond_null: Annotated[
        bool, typer.Option("--beyond-null", help="Maximise relevance less that of the same columns when shuffled.")
    ] = False,
    n_shuffles: Annotated[
        int | None, typer.Option("--shuffles", help="Shuffled tables for the verdict. [default: 24 to 99, by --runs]")
    ] = None,
    n_null: Annotated[int, typer.Option("--null", help="Whole repeats with each column shuffled by itself.")] = 0,
    n_subsamples: Annotated[int, typer.Option("--subsamples", help="Repeats on half the rows, to check ranks.")] = 0,
    format: options.Format = None,
    reference: options.Reference = None,
    max_gaps: options.MaxGaps = None,
    max_identity: options.MaxIdentity = options.NEAR_DUPLICATE,
    thin: Annotated[bool, typer.Option(help="Drop an alignment's near-duplicates.")] = True,
    base: options.Base = None,
    output: Annotated[Path | None, options.written(help="Write each column's frequency and rank as CSV.")] = None,
) -> None:
    """Choose the sites of an alignment, or the columns of a table, that carry the most information.

    \b
    Examples:
      jaxrel select family.fasta -n 10 --output sites.csv
      jaxrel select family.a3m -n 5 -n 10 -n 20 --partition both --plot overlap.png
      jaxrel select survey.csv -n 4 --shuffles 999
    """
    import pandas as pd

    page = Page(f"Critical Variable Selection: {file.name}", base)
    data, (n_rows, n_columns), n_dropped, numbering = read_variables(
        file,
        how,
        page,
        format=format,
        reference=reference,
        max_gaps=max_gaps,
        max_identity=max_identity if thin else None,
        progress=replicates.progress,
    )
    sweep = jr.selection_sweep(
        data,
        sizes=n or [max(1, min(10, n_columns // 2))],
        n_runs=n_runs,
        partitions=["frequency", "optimal"] if partition == "both" else [partition],
        n_shuffles=n_shuffles,
        beyond_null=beyond_null,
        n_null=n_null,
        n_subsamples=n_subsamples,
        base=base,
        **vars(replicates),
    )
    selections = [selection for row in sweep.selections.values() for selection in row]
    if len(selections) == 1:
        _show_best(page, selections[0])
        _show_columns(page, selections[0])
        figures = _figures(selections[0])
        frame = selections[0].to_frame()
    else:
        _show_sweep(page, sweep)
        figures = outputs.fields_of(sweep, "sizes", "overlap") | {"selections": list(map(_figures, selections))}
        frame = pd.concat([one.to_frame().assign(partition=one.partition, n=one.n) for one in selections])
    if output:
        jr.io.write_csv(frame, output)
    settings = {"sample_size": n_rows, "n_columns": n_columns, "n_dropped": n_dropped, "n_runs": n_runs}
    out.deliver(page, {**settings, **figures, "numbering": numbering, "seed": replicates.seed})


def _figures(result: "jr.Selection") -> dict[str, object]:
    figures = outputs.fields_of(result, "n", "partition", "relevance", "resolution")
    figures |= outputs.fields_of(result, "p_value", "verdict", "n_shuffles", "null_overlap", "excess_relevance")
    figures |= outputs.fields_of(result, "self_overlap", "chance_overlap", "null_relevance", "z_score", "stability")
    return {"best": result.best_names, **figures, "columns": result.to_frame().to_dict("records")}


def _show_best(page: Page, result: "jr.Selection") -> None:
    from jaxrel.analysis.inputs.options import nats_per_unit

    symbol = SYMBOLS[result.partition]
    kind = "columns" if result.gap_share is None else "sites"
    page.say(f"Best {result.n} {kind}: {', '.join(map(str, result.best_names))}")
    page.say(f"They have {symbol} = {result.relevance:.4f} and H[s] = {result.resolution:.4f} {page.unit}.")
    if result.excess_relevance is not None:
        page.say(f"Their {symbol} less that of the same {kind} when shuffled is {result.excess_relevance:.4f}.")
    page.say(result.verdict)
    resolution_in_nats = result.resolution * nats_per_unit(page.base, np.asarray(result.sample_size))
    if resolution_in_nats > np.log(result.sample_size) - _ROUNDING:
        page.say(f"No row repeats on any {result.n} {kind} that were tried, so this choice is arbitrary. Lower -n.")
    if result.gap_share is not None and (n_gappy := np.sum(result.gap_share[result.best] > _MOSTLY_GAPS)):
        page.say(
            f"{n_gappy} of them are mostly gaps, and barely split the sequences; --max-gaps {_MOSTLY_GAPS} drops them."
        )
    if len(result.subsets) > 1:
        yardstick = f"random subsets agree on {result.chance_overlap:.1%}"
        if result.n_shuffles:
            yardstick = f"two runs on a shuffled table agree on {result.null_overlap:.1%} on average"
        page.say(f"Two runs agree on {result.self_overlap:.1%} of the {kind}, in or out; {yardstick}.")
    if result.nulls:
        page.say(
            f"With each column shuffled, the best {symbol} is {result.null_relevance.min():.4f} to"
            f" {result.null_relevance.max():.4f}. A value outside that range, on either side, points to dependence."
        )
    if result.subsamples:
        page.say(f"Ranks on half of the rows correlate with these by {result.stability:.2f} on average.")


def _show_columns(page: Page, result: "jr.Selection") -> None:
    kind = "columns" if result.gap_share is None else "sites"
    frame = result.to_frame().sort_values(["rank", "in_best"], ascending=[True, False])
    frame = frame[(frame.frequency > 0) & (frame.reset_index().index < _MOST_ROWS) | frame.in_best]
    cells = {kind[:-1].title(): map(str, frame.column), "Chosen": map("{:.0%}".format, frame.frequency)}
    cells["In best"] = frame.in_best.map({True: "yes", False: ""})
    for name, heading in (("gap_share", "Gaps"), ("null_frequency", "If shuffled")):
        if name in frame:
            cells[heading] = map("{:.0%}".format, frame[name])
    if "excess_frequency" in frame:
        cells["Excess"] = map("{:+.0%}".format, frame.excess_frequency)
    if result.subsamples:
        cells["Rank on halves"] = map("{:g} to {:g}".format, frame.best_rank, frame.worst_rank)
    meaning = f"The {kind} that most runs chose. If one is chosen as often when shuffled, its own values explain that."
    gaps = " A site with many gaps may be chosen for its pattern of gaps." if "gap_share" in frame else ""
    page.table(list(cells), zip(*cells.values(), strict=True), meaning + gaps)
    if result.p_value > LEVEL:
        page.say(f"Any one table has favourite {kind} by chance, so these excesses are no evidence by themselves.")
    page.figure(result.plot, f"The share of the runs that chose each of the {kind}.")


def _show_sweep(page: Page, sweep: "jr.SelectionSweep") -> None:
    frame = sweep.to_frame()
    cells = {
        "On": frame.partition.map(SYMBOLS),
        "n": map(str, frame.n),
        "Relevance": map("{:.4f}".format, frame.relevance),
    }
    for name, heading in (
        ("self_overlap", "Self-overlap"),
        ("null_overlap", "If shuffled"),
        ("chance_overlap", "Chance"),
    ):
        if frame[name].notna().any():
            cells[heading] = map("{:.3f}".format, frame[name])
    cells["Best"] = (", ".join(map(str, best)) for best in frame.best)
    meaning = "The best subset of each size. Runs agree above chance on shuffled columns too."
    page.table(list(cells), zip(*cells.values(), strict=True), meaning, text_column=len(cells) - 1)
    page.say(f"Relevance is in {page.unit}.")
    for row in sweep.selections.values():
        for one in row:
            page.say(f"{SYMBOLS[one.partition]}, n = {one.n}. {one.verdict}")
    if len(sweep.selections) > 1:
        overlaps = ", ".join(f"{x:.3f} at n = {n}" for n, x in zip(sweep.sizes, sweep.overlap, strict=True))
        page.say(f"The selections on H[K] and on H[Q*] overlap by {overlaps}.")
    page.figure(sweep.plot, "The share of the columns on which two runs agree.")
