"""`jaxrel entropy`."""

import math
from typing import TYPE_CHECKING, Annotated, Any

import typer

from jaxrel.cli import options, outputs, reading
from jaxrel.report.page import Page

if TYPE_CHECKING:
    from jaxrel.records.dependence import Series
    from jaxrel.records.estimators import EntropyInterval


def entropy(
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
    method: Annotated[
        list[str] | None,
        typer.Option("--method", "-m", help="An estimator to show too, or 'all'. Repeat it for several."),
    ] = None,
    n_states: options.NStates = None,
    level: options.Level = 0.95,
    bits: Annotated[bool, typer.Option("--bits", help="Give bits in place of nats.")] = False,
    json: options.Json = False,
    plot: outputs.Plot = None,
    report: outputs.Report = None,
) -> None:
    """Estimate the entropy of the population behind a sample, with an interval.

    By default each row of FILE is one observation, and rows that depend on those before them are allowed for.

    \b
    Examples:
      jaxrel entropy book.txt --words --bits
      jaxrel entropy spikes.csv --method nsb --n-states 1048576
      jaxrel entropy spikes.csv --trials repeat
      jaxrel entropy otu_table.tsv --counts
    """
    import numpy as np

    import jaxrel as jr
    from jaxrel.analysis.engine.statistics import ESTIMATORS
    from jaxrel.analysis.estimators.entropy import DEFAULT_METHOD, population_of, warn_if_unbounded
    from jaxrel.analysis.inputs.counts import as_batch
    from jaxrel.report.samples import by_sample, show_populations, show_samples, without_empty

    out, page = outputs.Outputs([file], json, None, plot, report), Page(f"Entropy: {file.name}")
    methods = method or []
    if "all" in methods:
        methods = [name for name, recipe in ESTIMATORS.items() if n_states or not recipe.needs_states]
    options.use_program_cache()
    layout = options.layout(header, separator, encoding, sheet)
    tally = reading.read_samples(file, column, words, counts, layout, missing, block_length, trials, samples, ignore)
    tally, left_out = (tally, {}) if isinstance(tally, jr.Tally) else without_empty(tally)
    batch, (base, unit) = as_batch(tally, "entropy_interval"), (2, "bits") if bits else (None, "nats")
    estimates = {name: np.asarray(jr.entropy(tally, name, n_states, base=base)).tolist() for name in methods}
    interval, mass = population_of(batch, level, n_states, base)
    warn_if_unbounded(batch)
    names: Any = batch.names
    size, n_seen = (batch.unflatten(x).tolist() for x in (batch.spectrum.sample_size, batch.spectrum.n_states))
    figures = {"sample_size": size, "n_states": n_seen, "unit": unit, "method": DEFAULT_METHOD}
    for name in ("estimate", "low", "high", "level", "filtered"):
        figures[name] = np.asarray(getattr(interval, name)).tolist()
    figures |= {"unseen_mass": mass.tolist(), "estimates": estimates}
    page.figure(lambda ax: jr.plot.entropy_interval(interval, ax), f"The estimate with its interval, in {unit}.")
    others = "Other estimates of the same entropy. They differ most where many states were missed."
    if batch.shape:
        show_populations(page, interval, np.asarray(mass), unit, {"Size": size, "States": n_seen}, left_out)
        for name, values in estimates.items():
            show_samples(page, names, {name: values}, others)
        return out.deliver(page, {"samples": by_sample(names, figures), "left_out": left_out})
    page.say(f"{size:,} observations of {n_seen:,} states.")
    show_population(page, interval, float(mass), unit, tally.series, words)
    if estimates:
        rows = [[name, "undefined" if math.isnan(value) else f"{value:z.4f}"] for name, value in estimates.items()]
        page.table(["Estimator", f"Entropy ({unit})"], rows, others)
        if batch.series:
            page.say(f"Of these, only {DEFAULT_METHOD} allows for the dependence.")
    out.deliver(page, figures | {"dependence": tally.series and tally.series.to_dict()})


def _assumption(series: "Series | None", words: bool) -> str:
    if series is None and words:
        return "The words count as independent draws; --block-length auto allows for their order."
    if series is None:
        return "The observations count as independent."
    if series.trial_starts is not None:
        return f"Intervals and errors allow for dependence within each of the {len(series.trial_starts):,} trials."
    if series.is_dependent:
        return (
            f"The observations are serially dependent, with a block length of {series.block_length:,}. Intervals and"
            " errors allow for that. If their order means nothing, pass --block-length 1."
        )
    if series.is_sorted:
        return (
            "The rows are sorted or grouped by state, so their order says nothing, and they count as independent. If"
            " they are a time series, give its --block-length."
        )
    return "The observations were tested for order effects, and count as independent."


def show_population(
    page: Page, interval: "EntropyInterval", unseen_mass: float, unit: str, series: "Series | None", words: bool
) -> None:
    """Say what the sample tells about its population, and on what assumption."""

    if interval.filtered:
        page.say(
            f"Entropy of the population: {interval.estimate:.4f} {unit}, which is too low if rare states were removed"
        )
        page.say("Its interval and the unseen mass are withheld: singletons are far too few for a random sample.")
        return
    span = f"{interval.low:.4f} to {interval.high:.4f}"
    if math.isinf(interval.high):
        span = f"{interval.low:.4f} or more, as no state repeats"
        span += " except close by" if series and series.is_dependent else ""
    page.say(f"Entropy of the population: {interval.estimate:.4f} {unit} ({100 * interval.level:g}% interval {span})")
    page.say(f"Unseen states: about {100 * unseen_mass:.3g}% of the population's probability")
    page.say(_assumption(series, words))
