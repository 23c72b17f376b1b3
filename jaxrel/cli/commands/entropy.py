"""`jaxrel entropy`."""

from functools import partial
from typing import Annotated

import numpy as np
import typer

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.records.display import unit_name
from jaxrel.report import samples
from jaxrel.report.page import Page

_OTHERS = "Other estimates of the same entropy. They differ most where many states were missed."


def entropy(
    files: options.Files,
    how: reading.SampleOptions,
    out: outputs.Outputs,
    methods: Annotated[
        list[str] | None,
        typer.Option("--method", "-m", help="An estimator to show too, or 'all'. Repeat it for several."),
    ] = None,
    n_states: options.NStates = None,
    level: options.Level = 0.95,
    base: options.Base = None,
    bits: Annotated[bool, typer.Option("--bits", help="The same as --base 2.")] = False,
    progress: options.Progress = None,
) -> None:
    """Estimate the entropy of the population behind a sample, with an interval.

    By default each row of FILE is one observation, and rows that depend on those before them are allowed for.

    \b
    Examples:
      jaxrel entropy book.txt --words --bits
      jaxrel entropy spikes.csv --method nsb --n-states 1048576
      jaxrel entropy spikes.csv --trials repeat
      jaxrel entropy otu_table.tsv --counts
      jaxrel entropy alice.txt darwin.txt --words
    """
    from jaxrel.analysis.engine.statistics import ESTIMATORS
    from jaxrel.analysis.estimators.entropy import DEFAULT_METHOD, population_of, warn_if_unbounded
    from jaxrel.analysis.inputs.counts import as_batch

    if bits and base not in (None, 2):
        raise ValueError("--bits means --base 2, so give only one of them")
    base = 2 if bits else base
    if methods and "all" in methods:
        methods = [name for name, recipe in ESTIMATORS.items() if n_states or not recipe.needs_states]
    given = reading.read_samples(files, how)
    sample, names, left_out = given
    batch = as_batch(sample, "entropy_interval")
    estimate = partial(jr.entropy, sample, n_states=n_states, base=base, progress=progress)
    estimates = {name: np.asarray(estimate(name)) for name in methods or ()}
    interval, unseen_mass = population_of(batch, level, n_states, base=base, progress=progress)
    warn_if_unbounded(batch)
    size = batch.unflatten(batch.spectrum.sample_size)
    n_seen = batch.unflatten(batch.spectrum.n_states)
    figures = {"sample_size": size, "n_states": n_seen, "unit": unit_name(base), "method": DEFAULT_METHOD}
    figures |= outputs.fields_of(interval, "estimate", "low", "high", "level", "filtered")
    figures |= {"unseen_mass": unseen_mass, "estimates": estimates}
    page = Page(f"Entropy: {reading.title(files)}", base)
    page.figure(interval.plot, f"The estimate with its interval, in {page.unit}.")
    if names is not None:
        samples.show_populations(page, interval, unseen_mass, Size=size, States=n_seen)
        samples.show_left_out(page, left_out)
        for name, values in estimates.items():
            samples.show_samples(page, names, {f"{name} ({page.unit})": values}, _OTHERS)
        return out.deliver(page, {"samples": samples.by_sample(names, figures), "left_out": left_out})
    page.say(f"{size:,} observations of {n_seen:,} states.")
    samples.show_population(page, interval, unseen_mass, given.series)
    if estimates:
        rows = [[name, "undefined" if np.isnan(value) else f"{value:z.4f}"] for name, value in estimates.items()]
        page.table(["Estimator", f"Entropy ({page.unit})"], rows, _OTHERS)
        if given.series and given.series.is_dependent:
            page.say(f"Of these, only {DEFAULT_METHOD} allows for the dependence.")
    out.deliver(page, figures | {"dependence": given.series and given.series.to_dict()})
