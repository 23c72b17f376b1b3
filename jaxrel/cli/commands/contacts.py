"""`jaxrel contacts`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import jaxrel as jr
from jaxrel.cli import options, outputs
from jaxrel.report.page import Page


def contacts(
    file: Annotated[Path, typer.Argument(help="An alignment, which may be gzipped.", metavar="FILE")],
    out: outputs.Outputs,
    format: options.Format = None,
    reference: options.Reference = None,
    max_gaps: options.MaxGaps = None,
    max_identity: options.MaxIdentity = None,
    encoding: options.Encoding = None,
    method: Annotated[str, typer.Option(help="mean_field or pseudolikelihood.")] = "mean_field",
    identity: Annotated[float, typer.Option(help="Sequences at least this alike share one unit of weight.")] = 0.8,
    n: Annotated[int | None, typer.Option("--select", help="Use only this many sites: the most relevant ones.")] = None,
    min_separation: Annotated[int, typer.Option(help="List pairs at least this many positions apart.")] = 5,
    top: Annotated[int | None, typer.Option(min=1, help="Pairs to print and draw. [default: one per site]")] = None,
    seed: options.Seed = 0,
    progress: options.Progress = None,
    output: Annotated[Path | None, options.written(help="Write every ranked pair as CSV.")] = None,
) -> None:
    """Predict which residues touch, by direct coupling analysis of an alignment.

    \b
    Examples:
      jaxrel contacts family.fasta --plot map.png
      jaxrel contacts family.a2m --reference DYR_ECOLI --max-gaps 0.5 --output pairs.csv
      jaxrel contacts family.sto --select 20 --json
    """
    alignment = jr.read_alignment(file, format, reference=reference, encoding=encoding)
    alignment = jr.filter_alignment(alignment, max_gaps=max_gaps, max_identity=max_identity, progress=progress)
    columns = None
    if n is not None:
        thinned = jr.filter_alignment(alignment, max_identity=options.NEAR_DUPLICATE, progress=progress)
        columns = jr.select_variables(thinned, n, seed=seed, n_shuffles=0, progress=progress)
    result = jr.direct_couplings(
        alignment, method, columns=columns, identity=identity, min_separation=min_separation, progress=progress
    )
    frame = result.to_frame()
    n_sites = len(result.positions)
    pairs = frame.head(top or n_sites).to_dict("records")
    numbering = f"Sites are numbered by {alignment.numbering}"
    if result.reference is None:
        numbering += ", and each has its commonest residue; --reference changes that"
    page = Page(f"Contacts: {file.name}")
    page.say(
        f"{len(pairs):,} of {len(frame):,} pairs at least {min_separation} apart, among {n_sites:,} sites of"
        f" {result.n_sequences:,} sequences ({result.effective_sequences:,.1f} effective). {numbering}."
    )
    rows = [
        [str(x["rank"]), f"{x['residue_1']}{x['position_1']} - {x['residue_2']}{x['position_2']}", f"{x['score']:.4f}"]
        for x in pairs
    ]
    meaning = "The higher the score, the likelier a contact. Scores rank pairs, and are no probabilities."
    page.table(["Rank", "Pair", "Score"], rows, meaning, text_column=1)
    page.figure(partial(result.plot, top=top), "The listed pairs above the diagonal; all scores below.")
    if output:
        jr.io.write_csv(frame, output)
    figures = outputs.fields_of(result, "method", "converged", "n_sequences", "effective_sequences", "reference")
    figures |= outputs.fields_of(result, "min_separation", "positions", "notes") | {"numbering": alignment.numbering}
    out.deliver(page, figures | {"unit": None, "seed": seed, "n_pairs": len(frame), "pairs": pairs})
