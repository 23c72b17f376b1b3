"""`jaxrel entropy`."""

import math
from typing import TYPE_CHECKING, Annotated

import typer

from jaxrel.cli import options

if TYPE_CHECKING:
    from jaxrel.records.estimators import EntropyInterval


def entropy(
    file: options.File,
    column: options.Columns = None,
    words: options.Words = False,
    counts: options.Counts = False,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = "utf-8-sig",
    missing: options.Missing = options.MissingRule.RAISE,
    method: Annotated[
        list[str] | None,
        typer.Option("--method", "-m", help="An estimator to show too, or 'all'. Repeat it for several."),
    ] = None,
    n_states: Annotated[int | None, typer.Option(help="The number of possible states, for dirichlet and nsb.")] = None,
    level: options.Level = 0.95,
    bits: Annotated[bool, typer.Option("--bits", help="Give bits in place of nats.")] = False,
    json: options.Json = False,
) -> None:
    """Estimate the entropy of the population behind a sample, with an interval.

    By default each row of FILE is one observation.

    \b
    Examples:
      jaxrel entropy book.txt --words --bits
      jaxrel entropy spikes.csv --method nsb --n-states 1048576
    """
    import jaxrel as jr
    from jaxrel.analysis.estimators import DEFAULT_METHOD, unseen_mass
    from jaxrel.analysis.statistics import ESTIMATORS
    from jaxrel.cli.display import print_json, print_table

    methods = method or []
    if "all" in methods:
        methods = [name for name, recipe in ESTIMATORS.items() if n_states or not recipe.needs_states]
    tally = options.read_sample(file, column, words, counts, header, separator, encoding, missing)
    options.use_program_cache()
    base, unit = (2, "bits") if bits else (None, "nats")
    estimates = {name: float(jr.entropy(tally, name, n_states, base=base)) for name in methods}
    interval, mass = jr.entropy_interval(tally, level, n_states=n_states, base=base), float(unseen_mass(tally))
    sizes = {"sample_size": int(tally.counts.sum()), "n_states": int((tally.counts > 0).sum())}
    if json:
        figures = {name: float(getattr(interval, name)) for name in ("estimate", "low", "high", "level")}
        print_json(
            {**sizes, "unit": unit, "method": DEFAULT_METHOD, **figures, "unseen_mass": mass, "estimates": estimates}
        )
        return
    print(f"{sizes['sample_size']:,} observations of {sizes['n_states']:,} states.\n")
    print_population(interval, mass, unit)
    if estimates:
        rows = [[name, "undefined" if math.isnan(value) else f"{value:z.4f}"] for name, value in estimates.items()]
        print_table(["Estimator", f"Entropy ({unit})"], rows, text_column=0)


def print_population(interval: "EntropyInterval", unseen_mass: float, unit: str) -> None:
    """Say what the sample tells about its population."""
    from jaxrel.cli.display import say

    span = f"{interval.low:.4f} to {interval.high:.4f}"
    if math.isinf(interval.high):
        span = f"{interval.low:.4f} or more, as no state repeats"
    say(f"Entropy of the population: {interval.estimate:.4f} {unit} ({100 * interval.level:g}% interval {span})")
    say(f"Unseen states: about {100 * unseen_mass:.3g}% of the population's probability")
    say("Both assume independent observations from which no rare state was filtered out.")
