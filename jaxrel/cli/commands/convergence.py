"""`jaxrel convergence`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from jaxrel.cli import options, outputs
from jaxrel.report.page import Page

_FAMILIES = "zipf", "uniform", "geometric", "lognormal", "dirichlet", "pitman_yor"


def _population(text: str) -> Any:
    """The probabilities that `family:number,number` names."""
    import inspect

    from jaxrel import populations
    from jaxrel.analysis.inputs.options import one_of

    name, _, numbers = text.partition(":")
    family = getattr(populations, one_of("population", name.strip().lower().replace("-", "_"), _FAMILIES))
    try:
        arguments = inspect.signature(family).bind(*(float(x) for x in numbers.replace(":", ",").split(",") if x)).args
    except (TypeError, ValueError):
        first, *rest = inspect.signature(family).parameters
        usage = f"{name}:{first.upper()}" + "".join(f"[,{other.upper()}]" for other in rest)
        raise ValueError(f"cannot read the population {text!r}; write {usage}") from None
    return family(*arguments)


def convergence(
    population: Annotated[
        list[str] | None,
        typer.Option(
            "--population",
            "-p",
            help=f"FAMILY:NUMBERS, from {', '.join(_FAMILIES)}. [default: zipf:1.2, geometric:0.99, uniform:1000]",
        ),
    ] = None,
    size: Annotated[
        list[float] | None, typer.Option("--size", "-s", help="A sample size. [default: 100, 1e3, 1e4]")
    ] = None,
    estimator: Annotated[list[str] | None, typer.Option("--estimator", "-e", help="An estimator, or 'all'.")] = None,
    samples: Annotated[int, typer.Option(help="Samples for each population and size.")] = 1000,
    level: options.Level = 0.95,
    seed: options.Seed = 0,
    json: options.Json = False,
    output: Annotated[Path | None, typer.Option(help="Write the table, with standard errors, as CSV.")] = None,
    plot: outputs.Plot = None,
    report: outputs.Report = None,
) -> None:
    """Compare entropy estimators on known populations. Repeat -p, -s and -e for several.

    \b
    Examples:
      jaxrel convergence --plot rmse.png
      jaxrel convergence -p zipf:2 -p dirichlet:0.5,1000 -s 300 -s 3000 -e nsb -e chao_wang_jost
    """
    import jaxrel as jr
    from jaxrel.analysis.engine.statistics import ESTIMATORS
    from jaxrel.analysis.sampling.convergence import DEFAULT_ESTIMATORS, DEFAULT_SIZES

    out = outputs.Outputs([], json, output, plot, report)
    named = {text: _population(text) for text in population or ("zipf:1.2", "geometric:0.99", "uniform:1000")}
    estimators = list(ESTIMATORS if "all" in (estimator or ()) else dict.fromkeys(estimator or DEFAULT_ESTIMATORS))
    options.use_program_cache()
    result = jr.convergence(named, size or DEFAULT_SIZES, estimators, samples, seed, level=level)  # type: ignore[arg-type]
    page = Page("Entropy estimators on known populations")
    for name in named:
        rows = [row for row in result.rows if row.population == name]
        page.say(f"{name}, whose entropy is {rows[0].truth:.4f} nats")
        cells = [
            [
                f"{row.sample_size:,}",
                row.estimator + (f" ({row.n_undefined:,} undefined)" if row.n_undefined else ""),
                f"{row.bias:+z.4f} ±{row.bias_se:.4f}",
                f"{row.rmse:.4f}",
                f"{row.coverage:.0%}" + ("*" if row.interval == "own" else " "),
            ]
            for row in rows
        ]
        meaning = "Bias is an estimator's mean error, and RMSE its root mean squared error, in nats."
        page.table(["M", "Estimator", "Bias", "RMSE", "Coverage"], cells, meaning, text_column=1)
        draw = partial(jr.plot.convergence, replace(result, rows=rows), "rmse")
        page.figure(draw, f"How each estimator's error on {name} falls as the sample grows.")
    page.say(
        f"{samples:,} samples each. Coverage is how often a {100 * level:g}% interval held the truth: with *, the one"
        " that `jaxrel entropy` gives; without, the estimate plus or minus a perfectly known sampling error."
    )
    figures = {"n_samples": samples, "level": level, "seed": seed, "rows": [row._asdict() for row in result.rows]}
    out.deliver(page, figures, result.to_frame)
