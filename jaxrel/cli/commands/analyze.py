"""`jaxrel analyze`."""

from functools import partial
from pathlib import Path
from typing import Annotated

import numpy as np
import typer

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.report import samples
from jaxrel.report.page import Page, printable

_MOST_ROWS = 100
_N_EXAMPLES = 3
_LEAST_BOUND = 1e-3  # a share of a bound that is all but 0 would mean nothing


def analyze(
    file: options.File,
    how: reading.SampleOptions,
    replicates: options.Replicates,
    out: outputs.Outputs,
    prior: options.Prior = 1.0,
    n_resamples: Annotated[int, typer.Option("--resamples", help="Bootstrap resamples; 0 for none.")] = 1000,
    base: options.Base = None,
    output: Annotated[
        Path | None,
        options.written(help="Write each state's count, block and probability as CSV; of many samples, their figures."),
    ] = None,
) -> None:
    """Find which states a sample tells apart, and how informative it is.

    By default each row of FILE is one observation, and rows that depend on those before them are allowed for.

    \b
    Examples:
      jaxrel analyze book.txt --words --base 2 --report book.html
      jaxrel analyze sightings.csv --column species
      jaxrel analyze abundances.csv --counts --column site_a --output blocks.csv
      jaxrel analyze otu_table.tsv --counts --output samples.csv
    """
    sample = reading.read_samples(file, how)
    page = Page(f"What the sample resolves: {file.name}", base)
    run = partial(jr.analyze, prior=prior, base=base, **vars(replicates))
    if isinstance(sample, jr.Tally):
        result = run(counts=sample, n_resamples=n_resamples)
        examples = _examples(result.partition)
        page.say(f"{file.name}: the blocks of states that this sample can tell apart.")
        _show_blocks(page, result.partition, examples)
        _show_measures(page, result, replicates.seed)
        samples.show_population(page, result.entropy, result.unseen_mass, sample.series)
        _add_pictures(page, result)
        figures = _with_blocks(result, examples) | {"dependence": sample.series and sample.series.to_dict()}
        if output:
            jr.io.write_csv(result.partition.to_frame().sort_values("count", ascending=False, kind="stable"), output)
    else:
        table, left_out = samples.without_empty(sample)
        # No page shows the errors of many samples. A negative number must still be refused.
        result = run(counts=table, n_resamples=n_resamples if out.json or output else min(n_resamples, 0))
        _show_table(page, result)
        samples.show_left_out(page, left_out)
        figures = {"samples": samples.by_sample(table.index, result.to_dict()), "left_out": left_out}
        if output:
            outputs.write_entropies(result.to_frame(), output, base)
    out.deliver(page, figures | {"seed": replicates.seed})


def _examples(partition: "jr.Partition") -> list[list[str]]:
    """The commonest states of each block."""
    from jaxrel.io.write import label_text
    from jaxrel.records.tally import state_labels

    assert partition.states is not None
    ranked = np.argsort(-partition.counts, kind="stable")
    by_block = np.split(ranked, np.cumsum(partition.blocks().n_states[::-1]))[:-1]  # the rest were not seen
    return [list(map(label_text, state_labels(partition.states[x[:_N_EXAMPLES]]))) for x in reversed(by_block)]


def _with_blocks(result: "jr.Analysis", examples: list[list[str]]) -> dict[str, object]:
    """The figures of one sample, with those of each block."""
    figures = result.to_dict()
    columns = {"block": range(len(examples)), **result.partition.blocks()._asdict(), "examples": examples}
    figures["partition"]["blocks"] = [
        dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
    ]
    return figures


def _show_blocks(page: Page, partition: "jr.Partition", examples: list[list[str]]) -> None:
    rows = []
    for block, (n_states, _, low, high, probability) in enumerate(zip(*partition.blocks(), strict=True)):
        counts = f"{low:,}" if low == high else f"{low:,}-{high:,}"
        labels = ", ".join(printable(label, 24) or "(empty)" for label in examples[block])
        rows.append([str(block), f"{n_states:,}", counts, f"{probability:.2e}", labels])
    rows.reverse()
    if len(rows) > _MOST_ROWS:
        gap = ["...", "", "", "", f"({len(rows) - _MOST_ROWS:,} more; see --output)"]
        rows = [*rows[: _MOST_ROWS // 2], gap, *rows[-_MOST_ROWS // 2 :]]
    page.say("Within a block, counts differ too little to justify different probabilities.")
    meaning = "Commonest first. The probability is that of each state in the block."
    page.table(["Block", "States", "Count", "Probability", "Examples"], rows, meaning, text_column=4)


def _show_measures(page: Page, result: "jr.Analysis", seed: int) -> None:
    partition = result.partition
    rows = [["Sample size M", f"{result.sample_size:,}"], ["States seen", f"{result.n_states:,}"]]
    for name, label, value in (
        ("resolution", "Resolution H[s]", f"{result.resolution:.4f}"),
        ("relevance", "Relevance H[K]", f"{result.relevance:.4f}"),
        ("n_blocks", "Blocks in the best partition Q*", f"{partition.n_blocks:,}"),
        ("partition_entropy", "Resolution under Q*", f"{partition.entropy:.4f}"),
        ("partition_relevance", "Relevance H[Q*]", f"{partition.relevance:.4f}"),
    ):
        digits = 1 if name == "n_blocks" else 4
        spread = result.bootstrap.get(name)
        errors = [f"{spread.standard_error:.{digits}f}", f"{spread.bias:+z.{digits}f}"] if spread else []
        rows.append([label, value, *errors])
    rows.append(["Log evidence of Q* (nats)", f"{partition.log_evidence:,.2f}"])
    meaning = "Measures of this sample. Q* is the grouping into blocks that the counts support best."
    page.table(["", "Value", *(["Standard error", "Bias"] if result.bootstrap else [])], rows, meaning)
    page.say(
        f"Entropies are in {page.unit}. Resolution says how finely the states divide the sample. Relevance says how"
        " much their counts reveal about which states are likelier; it is 0 if all are seen equally often."
    )
    if result.greatest_relevance > _LEAST_BOUND:
        page.say(
            f"No sample of this size and resolution has a relevance above {result.greatest_relevance:.4f}; this one"
            f" reaches {result.relevance / result.greatest_relevance:.0%} of that. Draws from equally likely states,"
            f" which have no structure, would score {result.uniform_relevance:.4f}."
        )
    if result.bootstrap:
        page.say(
            f"Standard error and bias come from {result.bootstrap['resolution'].n_resamples:,} bootstrap resamples"
            f" (seed {seed}). They show how each figure moves when this sample is redrawn. They cannot account for"
            " states that the sample missed, so they give no range for the population."
        )


def _add_pictures(page: Page, result: "jr.Analysis") -> None:
    from jaxrel.analysis.informative.frontier import MAX_FRONTIER_SIZE

    meaning = "States from the commonest to the rarest. Each bar is a block, whose states get one probability."
    page.figure(result.partition.plot, meaning)
    if 2 < result.sample_size <= MAX_FRONTIER_SIZE:
        page.figure(
            lambda ax: jr.plot.relevance_plane(int(result.sample_size), {"this sample": result}, ax, base=page.base),
            "No sample of this size lies above the solid line. One that comes near it is as informative as can be.",
        )


def _show_table(page: Page, result: "jr.Analysis") -> None:
    columns = {
        "Size": result.sample_size,
        "States": result.n_states,
        "H[s]": result.resolution,
        "H[K]": result.relevance,
        "Blocks": result.partition.n_blocks,
        "H[Q*]": result.partition.relevance,
    }
    meaning = "H[s] is how finely the states divide a sample, and H[K] how much their counts reveal."
    samples.show_samples(page, np.asarray(result.partition.names), columns, meaning)
    page.say(
        f"Entropies are in {page.unit}. Resolution H[s], relevance H[K] and the best partition Q* change with the size"
        " of a sample; to compare samples, use `jaxrel rarefy` or `jaxrel compare`. --json and --output add their"
        " bootstrap standard errors."
    )
    samples.show_populations(page, result.entropy, result.unseen_mass)
    page.figure(result.entropy.plot, "Each population's entropy, with its interval.")
