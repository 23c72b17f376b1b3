"""`jaxrel analyze`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import typer

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.report import analysis, samples
from jaxrel.report.page import Page


def analyze(
    files: options.Files,
    how: reading.SampleOptions,
    replicates: options.Replicates,
    out: outputs.Outputs,
    prior: options.Prior = 1.0,
    n_resamples: Annotated[int, typer.Option("--resamples", help="Bootstrap resamples; 0 for none.")] = 1000,
    base: options.Base = None,
    output: Annotated[
        Path | None,
        options.written(help="Write each state's count, level and probability as CSV; of many samples, their figures."),
    ] = None,
) -> None:
    """Find the levels of probability that a sample supports, and what more sampling would add.

    By default each row of FILE is one observation, and rows that depend on those before them are allowed for.

    \b
    Examples:
      jaxrel analyze book.txt --words --base 2 --report book.html
      jaxrel analyze sightings.csv --column species
      jaxrel analyze abundances.csv --counts --column site_a --output states.csv
      jaxrel analyze otu_table.tsv --counts --output samples.csv
    """
    given = reading.read_samples(files, how)
    sample, names, left_out = given
    page = Page(f"What the sample resolves: {reading.title(files)}", base)
    run = partial(jr.analyze, prior=prior, base=base, **vars(replicates))
    if names is None:
        result = run(counts=sample, n_resamples=n_resamples)
        analysis.show_one(page, result, given.series, replicates.seed)
        figures = result.to_dict()
        figures["dependence"] = given.series and given.series.to_dict()
        figures["supported"]["blocks"] = _blocks(result.supported)
        figures["partition"]["blocks"] = _blocks(result.partition)
        if output:
            jr.io.write_csv(result.per_state().sort_values("count", ascending=False, kind="stable"), output)
    else:
        # No page shows the errors of many samples. A negative number must still be refused.
        result = run(counts=sample, n_resamples=n_resamples if out.json or output else min(n_resamples, 0))
        analysis.show_many(page, result)
        samples.show_left_out(page, left_out)
        figures = {"samples": samples.by_sample(names, result.to_dict()), "left_out": left_out}
        if output:
            outputs.write_entropies(result.to_frame(), output, base)
    out.deliver(page, figures | {"seed": replicates.seed})


def _blocks(partition: "jr.Partition") -> list[dict[str, object]]:
    """The figures of each block."""
    examples = analysis.examples(partition)
    columns = {"block": range(len(examples)), **partition.blocks()._asdict(), "examples": examples}
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
