"""`jaxrel powerlaw`."""

from typing import Annotated

import typer

from jaxrel.cli import options, outputs, reading
from jaxrel.report.page import Page


def powerlaw(
    file: options.File,
    column: options.Columns = None,
    words: Annotated[bool, typer.Option("--words", help="Read running text, and fit its word counts.")] = False,
    observations: Annotated[
        bool,
        typer.Option(
            "--observations/--counts", help="Count equal rows and fit those counts, or fit the rows' own numbers."
        ),
    ] = False,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    missing: options.Missing = options.MissingRule.RAISE,
    minimum: Annotated[int | None, typer.Option(help="Where the law starts. [default: the best fit]")] = None,
    resamples: Annotated[int, typer.Option(help="Synthetic data sets for the p-value; 0 for none.")] = 1000,
    seed: options.Seed = 0,
    json: options.Json = False,
    plot: outputs.Plot = None,
    report: outputs.Report = None,
) -> None:
    """Fit a discrete power law, and test whether it is plausible.

    By default each row of FILE holds one whole number, such as a size or a count.

    \b
    Examples:
      jaxrel powerlaw avalanches.csv --column size
      jaxrel powerlaw book.txt --words --plot fit.png
    """
    import jaxrel as jr

    out = outputs.Outputs([file], json, None, plot, report)
    tally = reading.read_sample(
        file, column, words, not (words or observations), options.layout(header, separator, encoding, sheet), missing
    )
    options.use_program_cache()
    fit = jr.fit_power_law(tally, minimum, resamples, seed)
    n_values, n_zeros = int(fit.values.n_states), int((tally.counts == 0).sum())
    rows = [
        ["Exponent", f"{fit.exponent:.4f} ± {fit.standard_error:.4f}"],
        ["From the value", f"{fit.minimum:,}"],
        ["Values from there up", f"{fit.n_tail:,} of {n_values:,}"],
        *([["Zeros left out", f"{n_zeros:,}"]] if n_zeros else []),
        ["Kolmogorov-Smirnov distance", f"{fit.distance:.4f}"],
        *([["p-value", f"{fit.p_value:.3f}"]] if resamples else []),
    ]
    page = Page(f"Power law: {file.name}")
    meaning = "The law is fitted from the value up at which it fits best. The distance is the largest gap to the data."
    page.table(["", "Value"], rows, meaning)
    if resamples:
        verdict = "rules a power law out" if fit.p_value <= 0.1 else "does not rule out a power law, or other laws"
        page.say(f"The test, on {resamples:,} synthetic data sets, {verdict}. Its usual threshold is p = 0.1.")
    page.figure(lambda ax: jr.plot.power_law(fit, ax), "The data and the fit. A power law is nearly straight here.")
    names = "exponent", "standard_error", "minimum", "n_tail", "distance", "log_likelihood", "p_value"
    figures = {name: getattr(fit, name) for name in names}
    out.deliver(page, {**figures, "n_values": n_values, "n_zeros": n_zeros, "n_resamples": resamples, "seed": seed})
