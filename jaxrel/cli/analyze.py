"""`jaxrel analyze`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jaxrel.cli import options
from jaxrel.cli.entropy import print_population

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
    encoding: options.Encoding = "utf-8-sig",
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
    plot: Annotated[
        Path | None, typer.Option(help="Draw rank against probability, or many samples' entropies, as PNG, PDF or SVG.")
    ] = None,
) -> None:
    """Find which states a sample tells apart, and how informative it is.

    By default each row of FILE is one observation, and rows that depend on those before them are allowed for.

    \b
    Examples:
      jaxrel analyze book.txt --words
      jaxrel analyze sightings.csv --column species
      jaxrel analyze abundances.csv --counts --column site_a --output blocks.csv
      jaxrel analyze otu_table.tsv --counts --output samples.csv
    """
    import jaxrel as jr
    from jaxrel.cli.display import print_json
    from jaxrel.cli.files import check_files, save_figure

    check_files(file, output, plot)
    options.use_program_cache()
    reading = column, words, counts, header, separator, encoding, missing, block_length, trials, samples, ignore
    tally = options.read_samples(file, *reading)
    if not isinstance(tally, jr.Tally):
        from jaxrel.cli.samples import analyze_table

        return analyze_table(tally, prior, resamples, seed, json, output, plot)
    result = jr.analyze(tally, prior, resamples, seed)
    if output:
        jr.io.write_csv(result.partition.to_frame().sort_values("count", ascending=False, kind="stable"), output)
    if plot:
        save_figure(lambda axes: jr.plot.partition(result.partition, *axes), plot)
    blocks = _blocks(result.partition)
    if json:
        figures = result.to_dict()
        figures["partition"]["blocks"] = blocks
        print_json(figures | {"dependence": tally.series and tally.series.to_dict(), "seed": seed})
    else:
        _print_blocks(file, blocks)
        _print_figures(result, seed)
        print()
        print_population(result.entropy, result.unseen_mass, "nats", tally.series, words)


def _blocks(partition: "Partition") -> list[dict[str, Any]]:
    """Each block's figures, with its commonest states as examples."""
    import numpy as np

    from jaxrel.io.output import label_text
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


def _print_blocks(file: Path, blocks: list[dict[str, Any]]) -> None:
    from jaxrel.cli.display import print_table, printable, say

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

    say(f"{printable(file.name)}: the blocks of states that this sample can tell apart.")
    say("Within a block, counts differ too little to justify different probabilities.")
    rows = list(map(row, reversed(blocks)))
    if len(rows) > _MOST_ROWS:
        gap = ["...", "", "", "", f"({len(rows) - _MOST_ROWS:,} more; see --output)"]
        rows = [*rows[: _MOST_ROWS // 2], gap, *rows[-_MOST_ROWS // 2 :]]
    print_table(["Block", "States", "Count", "Probability", "Examples"], rows, text_column=4)


def _print_figures(result: "Analysis", seed: int) -> None:
    from jaxrel.cli.display import print_table, say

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
    print_table(["", "Value", *(["Standard error", "Bias"] if result.bootstrap else [])], rows, text_column=0)
    say(
        "Entropies are in nats. Resolution says how finely the states divide the sample. Relevance says how much"
        " their counts reveal about which states are likelier; it is 0 if all are seen equally often."
    )
    if result.greatest_relevance > 1e-3:
        say()
        say(
            f"No sample of this size and resolution has a relevance above {result.greatest_relevance:.4f}; this one"
            f" reaches {result.relevance / result.greatest_relevance:.0%} of that. Draws from equally likely states,"
            f" which have no structure, would score {result.uniform_relevance:.4f}."
        )
    if result.bootstrap:
        say()
        say(
            f"Standard error and bias come from {result.bootstrap['resolution'].n_resamples:,} bootstrap resamples"
            f" (seed {seed}). They show how each figure moves when this sample is redrawn. They cannot account for"
            " states that the sample missed, so they give no range for the population."
        )
