"""The pages of `jaxrel analyze`. What can be said of the population comes first, and measures of the sample follow."""

from typing import TYPE_CHECKING

import numpy as np

import jaxrel as jr
from jaxrel.report import samples
from jaxrel.report.page import Page, printable

if TYPE_CHECKING:
    from jaxrel.records.dependence import Series

_MOST_ROWS = 100
_N_EXAMPLES = 3
_LEAST_BOUND = 1e-3  # a share of a bound that is all but 0 would mean nothing
_WEAK_LOG_ODDS = 3.0  # under 20 to 1


def examples(partition: "jr.Partition") -> list[list[str]]:
    """The commonest states of each block."""
    from jaxrel.io.write import label_text
    from jaxrel.records.tally import state_labels

    if partition.states is None:  # a histogram does not name its states
        return [[] for _ in range(int(partition.n_blocks))]
    ranked = np.argsort(-partition.counts, kind="stable")
    by_block = np.split(ranked, np.cumsum(partition.blocks().n_states[::-1]))[:-1]  # the rest were not seen
    return [list(map(label_text, state_labels(partition.states[x[:_N_EXAMPLES]]))) for x in reversed(by_block)]


def show_one(page: Page, result: "jr.Analysis", series: "Series | None", seed: int) -> None:
    """The analysis of one sample."""
    page.say(f"{result.sample_size:,} observations of {result.n_states:,} states. {_verdict(result)}")
    _show_levels(page, result)
    samples.show_population(page, result.entropy, result.unseen_mass, series)
    _show_outlook(page, result)
    _show_measures(page, result, seed)
    meaning = "States from the commonest to the rarest. Each bar is a level of probability that the sample supports."
    page.figure(result.supported.plot, meaning)
    meaning = "A state's probability, given its count. The unseen share here is that of the fit, not Good-Turing's."
    page.figure(result.probabilities.plot, meaning)
    meaning = "No sample of this size lies above the upper line. States that are all equally likely give the lower one."
    page.figure(result.plot, meaning)


def _verdict(result: "jr.Analysis") -> str:
    levels = result.supported
    if result.n_states == 1:
        return "With one state there is nothing to tell apart."
    if levels.n_blocks == 1:
        return "They support one level of probability: the counts cannot sort the states, which may still differ."
    verdict = f"They support {levels.n_blocks:,} levels of probability"
    if levels.log_odds is not None and levels.log_odds < _WEAK_LOG_ODDS:
        return f"{verdict}, but weakly: the odds against a single level are only {np.exp(levels.log_odds):.1f} to 1."
    return f"{verdict}. The levels differ as groups; a state near a boundary may belong on its other side."


def _show_levels(page: Page, result: "jr.Analysis") -> None:
    blocks = result.supported.blocks()
    n_alike = 1 if result.supported.multiplicity is None else result.supported.multiplicity
    mass = np.bincount(result.supported.labels.filled(0), n_alike * result.probabilities.probabilities)
    named = examples(result.supported)
    rows = []
    for level in reversed(range(len(mass))):
        low, high = blocks.min_count[level], blocks.max_count[level]
        counts = f"{low:,}" if low == high else f"{low:,}-{high:,}"
        probability = mass[level] / blocks.n_states[level]
        labels = ", ".join(printable(label, 24) or "(empty)" for label in named[level])
        rows.append([str(level), f"{blocks.n_states[level]:,}", counts, f"{probability:.2e}", labels])
    if len(rows) > _MOST_ROWS:
        gap = ["...", "", "", "", f"({len(rows) - _MOST_ROWS:,} more; see --output)"]
        rows = [*rows[: _MOST_ROWS // 2], gap, *rows[-_MOST_ROWS // 2 :]]
    heading = "Share" if result.probabilities.filtered else "Probability"
    meaning = f"Commonest first. The {heading.lower()} is the mean of the level's states; --output gives each its own."
    page.table(["Level", "States", "Count", heading, "Examples"], rows, meaning, text_column=4)
    if result.probabilities.filtered:
        page.say("Shares are of this sample. Without its rare states, they cannot be turned into probabilities.")
    elif result.sample_size == result.n_states:
        page.say("No state repeats, so that probability may be any amount too high.")
    else:
        page.say("Probabilities are the population's: they leave room for the states that the sample missed.")


def _ends(result: "jr.Extrapolation") -> np.ndarray:
    return np.stack([result.estimate, result.low, result.high], axis=-1)


def _with_interval(values: np.ndarray, style: str) -> str:
    """An estimate is shown only with its interval, as it would look precise without one."""
    estimate, low, high = values
    return "-" if np.isnan([low, high]).any() else f"{estimate:{style}} ({low:{style}} to {high:{style}})"


def _show_outlook(page: Page, result: "jr.Analysis") -> None:
    states, coverage = result.outlook["hill_0"], result.outlook["coverage"]
    if np.isnan(states.low).all():
        page.say("This sample cannot tell what more sampling would add.")
        return
    columns = [
        [f"{size:,} ({times}x)" for size, times in zip(np.ravel(states.size), result.MULTIPLES, strict=True)],
        [_with_interval(values, ",.0f") for values in _ends(states)],
        [_with_interval(values, ".1%") for values in _ends(coverage)],
    ]
    page.say(f"A new and larger sample would show, on average, with {100 * states.level:g}% intervals:")
    meaning = "What more sampling would add. Coverage is the probability that the states seen would hold together."
    page.table(["Observations", "States seen", "Coverage"], zip(*columns, strict=True), meaning)


def _show_measures(page: Page, result: "jr.Analysis", seed: int) -> None:
    partition = result.partition
    rows = []
    for name, label, value in (
        ("resolution", "Resolution H[s] (Shannon)", f"{result.resolution:.4f}"),
        ("relevance", "Relevance H[K]", f"{result.relevance:.4f}"),
        ("n_blocks", "Blocks in the partition Q*", f"{partition.n_blocks:,}"),
        ("partition_entropy", "Resolution under Q*", f"{partition.entropy:.4f}"),
        ("partition_relevance", "Relevance H[Q*]", f"{partition.relevance:.4f}"),
    ):
        digits = 1 if name == "n_blocks" else 4
        spread = result.bootstrap.get(name)
        errors = [f"{spread.standard_error:.{digits}f}", f"{spread.bias:+z.{digits}f}"] if spread else []
        rows.append([label, value, *errors])
    rows.append(["Log evidence of Q* (nats)", f"{partition.log_evidence:,.2f}"])
    page.say(f"The measures below describe this sample, and change with its size. Entropies are in {page.unit}.")
    page.table(
        ["", "Value", *(["Standard error", "Bias"] if result.bootstrap else [])], rows, "Measures of this sample."
    )
    page.say(
        "Resolution is Shannon's entropy of the observed states: how finely they divide the sample. Relevance is the"
        " entropy of their counts; it is 0 if all are seen equally often. Q* is the grouping that fits the counts best,"
        " and H[Q*] the entropy of its blocks. It also splits equally likely states, so its blocks are no levels."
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


def show_many(page: Page, result: "jr.Analysis") -> None:
    """The analysis of a table of samples."""
    names = np.asarray(result.names)
    seen = {"Size": result.sample_size, "States": result.n_states, "Levels": result.supported.n_blocks}
    samples.show_populations(page, result.entropy, result.unseen_mass, **seen)
    page.say("Levels counts the different probabilities that a sample supports. A larger sample can support more.")
    states = result.outlook["hill_0"]
    outlook = {
        f"States at {times}x": [_with_interval(found, ",.0f") for found in _ends(states)[:, column]]
        for column, times in enumerate(result.MULTIPLES)
    }
    page.say(f"Larger samples would show, on average, with {100 * states.level:g}% intervals:")
    samples.show_samples(page, names, outlook, "What more sampling would add.")
    measures = {
        "H[s]": result.resolution,
        "H[K]": result.relevance,
        "Blocks of Q*": result.partition.n_blocks,
        "H[Q*]": result.partition.relevance,
    }
    samples.show_samples(page, names, measures, "Measures of the samples themselves.")
    page.say(
        f"Entropies are in {page.unit}. Resolution H[s] is Shannon's entropy of the observed states, and relevance H[K]"
        " that of their counts. Q* is the grouping that fits the counts best; its blocks are no levels. All change with"
        " the size of a sample; to compare samples, use `jaxrel rarefy` or `jaxrel compare`. --json and --output add"
        " their bootstrap standard errors."
    )
    page.figure(result.entropy.plot, "Each population's entropy, with its interval.")
