"""`jaxrel powerlaw`."""

from typing import Annotated

import typer

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.report.page import Page

_LEVEL = 0.1  # the usual threshold of this test


def powerlaw(
    file: options.File,
    how: reading.ColumnOptions,
    replicates: options.Replicates,
    out: outputs.Outputs,
    words: Annotated[bool, typer.Option("--words", help="Read running text, and fit its word counts.")] = False,
    observations: Annotated[
        bool,
        typer.Option("--observations/--counts", help="Fit the counts of equal rows, or the rows' own numbers."),
    ] = False,
    histogram: Annotated[
        bool, typer.Option("--histogram", help="Read rows of a value and how often it occurs.")
    ] = False,
    minimum: Annotated[int | None, typer.Option(help="Where the law starts. [default: the best fit]")] = None,
    n_resamples: Annotated[int, typer.Option("--resamples", help="Synthetic data sets; 0 for no test.")] = 1000,
) -> None:
    """Fit a discrete power law, and test whether it is plausible.

    By default each row of FILE holds one whole number, such as a size or a count; or else a value and its frequency.

    \b
    Examples:
      jaxrel powerlaw avalanches.csv --column size
      jaxrel powerlaw book.txt --words --plot fit.png
    """
    if histogram and observations:
        raise ValueError("--histogram reads values, so it takes no --observations")
    how = reading.SampleOptions(**vars(how), words=words, counts=not (words or observations), histogram=histogram)
    values = reading.read_sample(file, how)
    fit = jr.fit_power_law(values, minimum, n_resamples=n_resamples, **vars(replicates))
    n_values = int(fit.values.n_states)
    n_zeros = _n_zeros(values)
    rows = [
        ["Exponent", f"{fit.exponent:.4f} ± {fit.standard_error:.4f}"],
        ["From the value", f"{fit.minimum:,}"],
        ["Values from there up", f"{fit.n_tail:,} of {n_values:,}"],
        *([["Zeros left out", f"{n_zeros:,}"]] if n_zeros else []),
        ["Kolmogorov-Smirnov distance", f"{fit.distance:.4f}"],
        *([["p-value", f"{fit.p_value:.3f}"]] if n_resamples else []),
    ]
    page = Page(f"Power law: {file.name}")
    meaning = "The law is fitted from the value up at which it fits best. The distance is the largest gap to the data."
    page.table(["", "Value"], rows, meaning)
    if n_resamples:
        verdict = "rules a power law out" if fit.p_value <= _LEVEL else "does not rule out a power law, or other laws"
        page.say(f"The test, on {n_resamples:,} synthetic data sets, {verdict}. Its usual threshold is p = {_LEVEL}.")
    page.figure(fit.plot, "The data and the fit. A power law is nearly straight here.")
    names = "exponent", "standard_error", "minimum", "n_tail", "distance", "log_likelihood", "p_value"
    figures = {"n_values": n_values, "n_zeros": n_zeros, "n_resamples": n_resamples, "seed": replicates.seed}
    out.deliver(page, outputs.fields_of(fit, *names) | figures)


def _n_zeros(values: "jr.Tally | jr.Spectrum") -> int:
    if isinstance(values, jr.Tally):
        return int((values.counts == 0).sum())
    return int(values.multiplicity[values.frequency == 0].sum())
