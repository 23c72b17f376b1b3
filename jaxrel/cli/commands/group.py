"""`jaxrel group`."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.cli.variables import read_variables
from jaxrel.report.page import Page, printable

Method = Literal["auto", "exact", "anneal"]


def group(
    file: Annotated[Path, typer.Argument(help="An alignment, or a table of discrete columns.", metavar="FILE")],
    how: reading.ColumnOptions,
    out: outputs.Outputs,
    method: Annotated[Method, typer.Option(help="Weigh all partitions, or search; auto is exact to 20.")] = "auto",
    guarded: Annotated[bool, typer.Option(help="Refuse the groups that independent columns would give too.")] = True,
    n_chains: Annotated[int, typer.Option("--chains", help="Of the annealing.")] = 4,
    n_steps: Annotated[int, typer.Option("--steps", help="Of each chain.")] = 32,
    format: options.Format = None,
    reference: options.Reference = None,
    max_gaps: options.MaxGaps = None,
    max_identity: options.MaxIdentity = options.NEAR_DUPLICATE,
    thin: Annotated[bool, typer.Option(help="Drop an alignment's near-duplicates.")] = True,
    seed: options.Seed = 0,
    progress: options.Progress = None,
    output: Annotated[Path | None, options.written(help="Write each column's group as CSV.")] = None,
) -> None:
    """Find which columns of a table, or sites of an alignment, belong together.

    \b
    Examples:
      jaxrel group survey.csv --plot groups.png --output groups.csv
      jaxrel group family.fasta --max-gaps 0.5 --report groups.html
    """
    page = Page(f"Groups of variables: {file.name}")
    table = read_variables(
        file,
        how,
        page,
        format=format,
        reference=reference,
        max_gaps=max_gaps,
        max_identity=max_identity if thin else None,
        progress=progress,
    )
    result = jr.group_variables(
        table.data, method, guarded=guarded, n_chains=n_chains, n_steps=n_steps, seed=seed, progress=progress
    )
    _show(page, result, kind="columns" if table.numbering is None else "sites")
    if output:
        jr.io.write_csv(result.to_frame(), output)
    figures = outputs.fields_of(result, "names", "labels", "groups", "gains", "log_evidence", "is_exact", "together")
    figures |= outputs.fields_of(result, "is_weak", "firm_groups", "n_groups", "sample_size", "notes")
    out.deliver(page, {**figures, "n_dropped": table.n_dropped, "numbering": table.numbering, "seed": seed})


def _listed(names: np.ndarray) -> str:
    return ", ".join(map(printable, names.tolist()))


def _show(page: Page, result: "jr.VariableGroups", kind: str) -> None:
    cohesion = result.cohesion
    rows = []
    for label in range(result.n_groups):
        if (is_firm := (result.labels == label) & ~result.is_weak).sum() > 1:
            figures = f"{result.gains[label]:,.1f}", f"{cohesion[is_firm].min():.0%}"
            rows.append([str(label), str(is_firm.sum()), *figures, _listed(result.names[is_firm])])
    if rows:
        meaning = (
            f"Gain is the group's log evidence over that of its {kind} alone, in nats. Cohesion is the chance that its"
            " most doubtful member shares a group with one of the others."
        )
        page.table(["Group", "Size", "Gain", "Cohesion", kind.title()], rows, meaning, text_column=4)
    else:
        page.say(f"No group of {kind} stands out from chance.")
    if result.is_weak.any():
        page.say(
            f"The best partition has weak joins, which may be chance, of: {_listed(result.names[result.is_weak])}."
        )
    n_alone = np.isnan(cohesion).sum()
    page.say(f"{n_alone:,} of the {len(cohesion):,} {kind} stay alone. The log evidence is {result.log_evidence:,.4f}.")
    if result.is_exact:
        page.say("Every partition was weighed.")
    else:
        page.say("This is the best partition that a search found. It is not certain, and its chances are rough.")
    page.say(f"Being apart does not show that {kind} are independent, only that these rows do not support a join.")
    for note in result.notes:
        page.say(f"Note: {note}.")
    page.figure(result.plot, f"The chance that two {kind} share a group. Frames mark the firm groups.")
