"""`jaxrel analyze`."""

from typing import TYPE_CHECKING, Any

import numpy as np

from jaxrel.cli.outputs import Outputs
from jaxrel.report.page import Page, printable
from jaxrel.report.samples import by_sample, show_populations, show_samples, without_empty

if TYPE_CHECKING:
    import pandas as pd


from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from jaxrel.cli import options, outputs, reading
from jaxrel.cli.commands.entropy import show_population

if TYPE_CHECKING:
    from jaxrel.records.partitions import Partition
    from jaxrel.records.summary import Analysis

_MOST_ROWS = 100
_N_EXAMPLES = 3


def analyze(
    file: options.File,
    column: options.Columns = None,
    words: options.Words = False,
    counts: options.Counts = False,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    missing: options.Missing = options.MissingRule.RAISE,
    block_length: options.BlockLength = None,
    trials: options.Trials = None,
    samples: options.Samples = None,
    ignore: options.Ignore = None,
    prior: options.Prior = 1.0,
    resamples: Annotated[int, typer.Option(help="Bootstrap resamples; 0 for none.")] = 1000,
    seed: options.Seed = 0,
    json: options.Json = False,
    output: Annotated[
        Path | None,
        typer.Option(help="Write each state's count, block and probability as CSV; of many samples, their figures."),
    ] = None,
    plot: outputs.Plot = None,
    report: outputs.Report = None,
) -> None:
    """Find which states a sample tells apart, and how informative it is.

    By default each row of FILE is one observation, and rows that depend on those before them are allowed for.

    \b
    Examples:
      jaxrel analyze book.txt --words --report book.html
      jaxrel analyze sightings.csv --column species
      jaxrel analyze abundances.csv --counts --column site_a --output blocks.csv
      jaxrel analyze otu_table.tsv --counts --output samples.csv
    """
    import jaxrel as jr

    out = outputs.Outputs([file], json, output, plot, report)
    options.use_program_cache()
    layout = options.layout(header, separator, encoding, sheet)
    tally = reading.read_samples(file, column, words, counts, layout, missing, block_length, trials, samples, ignore)
    page = Page(f"What the sample resolves: {file.name}")
    if not isinstance(tally, jr.Tally):
        return analyze_table(page, tally, prior, resamples, seed, out)
    result = jr.analyze(tally, prior, resamples, seed)
    figures, partition = result.to_dict(), result.partition
    figures["partition"]["blocks"] = blocks = _blocks(partition)
    page.say(f"{file.name}: the blocks of states that this sample can tell apart.")
    _show_blocks(page, blocks)
    _show_figures(page, result, seed)
    show_population(page, result.entropy, float(result.unseen_mass), "nats", tally.series, words)
    _add_pictures(page, result)
    figures |= {"dependence": tally.series and tally.series.to_dict(), "seed": seed}
    out.deliver(page, figures, lambda: partition.to_frame().sort_values("count", ascending=False, kind="stable"))


def _add_pictures(page: Page, result: "Analysis") -> None:
    import jaxrel as jr
    from jaxrel.analysis.informative.frontier import MAX_FRONTIER_SIZE

    meaning = "States from the commonest to the rarest. Each bar is a block, whose states get one probability."
    page.figure(lambda ax: jr.plot.partition(result.partition, ax), meaning)
    if 2 < result.sample_size <= MAX_FRONTIER_SIZE:
        page.figure(
            lambda ax: jr.plot.relevance_plane(int(result.sample_size), {"this sample": result}, ax),
            "No sample of this size lies above the solid line. One that comes near it is as informative as can be.",
        )


def _blocks(partition: "Partition") -> list[dict[str, Any]]:
    """Each block's figures, with its commonest states as examples."""

    from jaxrel.io.write import label_text
    from jaxrel.records.tally import state_labels

    assert partition.states is not None
    blocks = partition.blocks()
    ranked = np.argsort(-partition.counts, kind="stable")
    first = np.cumsum(blocks.n_states[::-1])[::-1] - blocks.n_states
    rows = []
    for number, start in enumerate(first):
        examples = partition.states[ranked[start : start + min(_N_EXAMPLES, blocks.n_states[number])]]
        figures = {name: values[number].item() for name, values in blocks._asdict().items()}
        rows.append({"block": number, **figures, "examples": list(map(label_text, state_labels(examples)))})
    return rows


def _show_blocks(page: Page, blocks: list[dict[str, Any]]) -> None:

    def row(block: dict[str, Any]) -> list[str]:
        low, high = block["min_count"], block["max_count"]
        examples = [printable(label, 24) or "(empty)" for label in block["examples"]]
        return [
            str(block["block"]),
            f"{block['n_states']:,}",
            f"{low:,}" if low == high else f"{low:,}-{high:,}",
            f"{block['probability']:.2e}",
            ", ".join(examples),
        ]

    page.say("Within a block, counts differ too little to justify different probabilities.")
    rows = list(map(row, reversed(blocks)))
    if len(rows) > _MOST_ROWS:
        gap = ["...", "", "", "", f"({len(rows) - _MOST_ROWS:,} more; see --output)"]
        rows = [*rows[: _MOST_ROWS // 2], gap, *rows[-_MOST_ROWS // 2 :]]
    meaning = "Commonest first. The probability is that of each state in the block."
    page.table(["Block", "States", "Count", "Probability", "Examples"], rows, meaning, text_column=4)


def _show_figures(page: Page, result: "Analysis", seed: int) -> None:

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
    rows.append(["Log evidence of Q*", f"{partition.log_evidence:,.2f}"])
    meaning = "Measures of this sample. Q* is the grouping into blocks that the counts support best."
    page.table(["", "Value", *(["Standard error", "Bias"] if result.bootstrap else [])], rows, meaning)
    page.say(
        "Entropies are in nats. Resolution says how finely the states divide the sample. Relevance says how much"
        " their counts reveal about which states are likelier; it is 0 if all are seen equally often."
    )
    if result.greatest_relevance > 1e-3:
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


def analyze_table(page: Page, table: "pd.DataFrame", prior: float, resamples: int, seed: int, out: Outputs) -> None:
    """`jaxrel analyze` of many samples, as one batch."""
    import jaxrel as jr

    table, left_out = without_empty(table)
    result = jr.analyze(
        table, prior, resamples if out.json or out.table else min(resamples, 0), seed
    )  # no page shows them
    columns = {
        "Size": result.sample_size,
        "States": result.n_states,
        "H[s]": result.resolution,
        "H[K]": result.relevance,
    }
    columns |= {"Blocks": result.partition.n_blocks, "H[Q*]": result.partition.relevance}
    meaning = "H[s] is how finely the states divide a sample, and H[K] how much their counts reveal, in nats."
    show_samples(page, table.index, columns, meaning)
    page.say(
        "Resolution H[s], relevance H[K] and the best partition Q* change with the size of a sample; to compare"
        " samples, use `jaxrel rarefy` or `jaxrel compare`. --json and --output add their bootstrap standard errors."
    )
    show_populations(page, result.entropy, np.asarray(result.unseen_mass), "nats", {}, left_out)
    page.figure(
        lambda ax: jr.plot.entropy_interval(result.entropy, ax), "Each population's entropy, with its interval."
    )
    figures = {"samples": by_sample(table.index, result.to_dict()), "left_out": left_out, "seed": seed}
    out.deliver(page, figures, lambda: result.to_frame().reset_index())
