"""`jaxrel information`."""

from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.report.page import Page, printable

_NULLS = {
    "shuffle": "shuffles, which take the rows as independent",
    "shift": "shifts of one series against the other, which keep their dependence in time",
    "trial_shift": "pairings that shift each trial or repeat by an amount of its own",
    "trial_swap": "pairings that swap whole trials",
}
_MEANING = "The information is how much one variable lowers the entropy of the other. It is 0 if they are independent."


def information(
    file: Annotated[Path, typer.Argument(help="A table with an observation in each row.", metavar="FILE")],
    how: reading.TableOptions,
    replicates: options.Replicates,
    out: outputs.Outputs,
    x: Annotated[
        list[str] | None,
        typer.Option("--x", "-x", help="A column of one variable. Repeat it for a pattern of several."),
    ] = None,
    y: Annotated[
        list[str] | None, typer.Option("--y", "-y", help="The same for the other. [default: the rest]")
    ] = None,
    trials: Annotated[
        str | None, typer.Option(metavar="COLUMN", help="The column that names each row's trial.")
    ] = None,
    counts: Annotated[str | None, typer.Option(metavar="COLUMN", help="How often each row's pair occurred.")] = None,
    missing: Annotated[Literal["raise", "drop", "state"], typer.Option(help="For a row with an empty cell.")] = "raise",
    method: Annotated[str, typer.Option(help="Or an estimator of entropy, which gives no interval.")] = "coincidences",
    null: Annotated[
        Literal["auto", "shuffle", "shift", "trial_shift", "trial_swap"], typer.Option(help="How the test pairs rows.")
    ] = "auto",
    n_permutations: Annotated[int, typer.Option("--permutations", help="Random pairings; 0 for no test.")] = 1000,
    level: options.Level = 0.95,
    base: options.Base = None,
) -> None:
    """Estimate how much two variables tell about each other, with an interval and a test.

    Keep the rows in the order in which they were recorded. Slow series and repeated stimuli are then allowed for.

    \b
    Examples:
      jaxrel information pairs.csv --base 2
      jaxrel information survey.csv -x region -y answer --report answer.html
      jaxrel information spikes.csv -x stimulus --trials repeat
    """
    from jaxrel.io.pairs import read_pairs

    if counts and (trials or null not in ("auto", "shuffle")):
        raise ValueError("counts have no order, so --counts takes no --trials or --null")
    pairs = read_pairs(file, x or (), y or (), how.layout, trials=trials, counts=counts, missing=missing)
    result = jr.mutual_information(
        pairs.x,
        pairs.y,
        method,
        n_permutations,
        trials=pairs.trials,
        level=level,
        null="shuffle" if counts else null,
        base=base,
        **vars(replicates),
    )
    n_states = [int(np.count_nonzero(np.bincount(codes))) for codes in (pairs.x, pairs.y)]
    first, second = (printable(", ".join(names)) for names in (pairs.x_columns, pairs.y_columns))
    page = Page(f"Mutual information: {file.name}", base)
    page.say(
        f"{len(pairs.x):,} pairs of x = {first} ({n_states[0]:,} states) and y = {second} ({n_states[1]:,} states)."
    )
    _show_estimate(page, result)
    _show_test(page, result)
    page.figure(result.plot, "The estimate, and where the data stand among the random pairings of the test.")
    figures = {"x": pairs.x_columns, "y": pairs.y_columns, "sample_size": len(pairs.x), "n_states": n_states}
    figures |= outputs.fields_of(result, "method", "estimate", "low", "high", "level", "spacing")
    figures |= outputs.fields_of(result, "p_value", "null_kind", "null_mean")
    out.deliver(page, figures | {"n_permutations": n_permutations, "seed": replicates.seed})


def _show_estimate(page: Page, result: "jr.MutualInformation") -> None:
    def shown(value: float) -> str:
        return "-" if np.isnan(value) else f"{value:z.4f}"

    heading = f"Information ({page.unit})"
    if result.excess is None:
        row = [result.method, shown(result.estimate), shown(result.null_mean)]
        page.table(["Estimator", heading, "If independent"], [row], _MEANING)
        page.say("This estimator has no interval. It is biased on sparse or slow data, as the last column shows.")
        return
    row = [result.method, shown(result.estimate), f"{shown(result.low)} to {shown(result.high)}"]
    page.table(["Estimator", heading, f"{100 * result.level:g}% interval"], [row], _MEANING)
    if result.spacing > 1:
        page.say(f"Pairs linger, so only those at least {result.spacing:,} rows apart count as independent.")


def _show_test(page: Page, result: "jr.MutualInformation") -> None:
    if np.isnan(result.p_value):
        return
    least = ", the least possible" if result.p_value <= 1 / (len(result.null) + 1) else ""
    page.say(f"p = {result.p_value:.3g}{least}, against {len(result.null):,} {_NULLS[result.null_kind]}.")
    if result.p_value > 1 - result.level:
        bound = f" The information may still be as large as {result.high:.4f} {page.unit}." if result.high > 0 else ""
        page.say(f"These data do not show that the variables are related.{bound}")
    elif result.low == 0:
        page.say("The variables seem to be related, but the information may be very small.")
