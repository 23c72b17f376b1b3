"""`jaxrel convergence`."""

import inspect
import runpy
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import numpy as np
import typer

import jaxrel as jr
from jaxrel.cli import options, outputs
from jaxrel.report.page import Page

_FAMILIES = "zipf", "uniform", "geometric", "lognormal", "dirichlet", "pitman_yor"
_DEFAULT_POPULATIONS = "zipf:1.2", "geometric:0.99", "uniform:1000"
_POPULATION_HELP = f"FAMILY:NUMBERS, from {', '.join(_FAMILIES)}. [default: {', '.join(_DEFAULT_POPULATIONS)}]"


def _population(text: str) -> np.ndarray:
    """The probabilities that `family:number,number` names."""
    from jaxrel.analysis.inputs.options import one_of

    name, _, numbers = text.partition(":")
    family = getattr(jr.populations, one_of("population", name.strip().lower().replace("-", "_"), _FAMILIES))
    try:
        arguments = inspect.signature(family).bind(*(float(x) for x in numbers.replace(":", ",").split(",") if x)).args
    except (TypeError, ValueError):
        first, *rest = inspect.signature(family).parameters
        usage = f"{name}:{first.upper()}" + "".join(f"[,{other.upper()}]" for other in rest)
        raise ValueError(f"cannot read the population {text!r}; write {usage}") from None
    return family(*arguments)


def _estimator(text: str) -> str | Callable[..., float]:
    """The name of an estimator, or the function that `file.py:name` names."""
    file, _, name = text.rpartition(":")
    if not file:
        return text
    if not callable(function := runpy.run_path(file).get(name)):
        raise ValueError(f"{file} defines no function {name!r}")
    return function


def convergence(
    replicates: options.Replicates,
    out: outputs.Outputs,
    population: Annotated[list[str] | None, typer.Option("--population", "-p", help=_POPULATION_HELP)] = None,
    sample_size: Annotated[
        list[float] | None, typer.Option("--size", "-s", help="A sample size. [default: 100, 1e3, 1e4]")
    ] = None,
    estimator: Annotated[
        list[str] | None,
        typer.Option("--estimator", "-e", help="An estimator, 'all', or FILE.py:FUNCTION."),
    ] = None,
    n_samples: Annotated[
        int | None,
        typer.Option("--samples", help="For each setting. [default: 1000 for entropy, else 100]"),
    ] = None,
    quantity: Annotated[
        Literal["entropy", "information", "divergence"], typer.Option(help="What to estimate.")
    ] = "entropy",
    n_classes: Annotated[
        int, typer.Option("--classes", help="For information, the states of the second variable.")
    ] = 2,
    concentration: Annotated[
        float, typer.Option(help="For information and divergence: the larger, the less a state tells of its class.")
    ] = 2.0,
    size_ratio: Annotated[float, typer.Option(help="For divergence, the second sample's size over the first's.")] = 1.0,
    level: options.Level = 0.95,
    base: options.Base = None,
    output: Annotated[Path | None, options.written(help="Write the table, with standard errors, as CSV.")] = None,
) -> None:
    """Compare estimators of entropy, information or divergence on known populations. Repeat -p, -s and -e for several.

    \b
    Examples:
      jaxrel convergence --plot rmse.png
      jaxrel convergence -p zipf:2 -p dirichlet:0.5,1000 -s 300 -s 3000 -e nsb -e chao_wang_jost
      jaxrel convergence --quantity information --classes 4 -p zipf:1,5000 -e coincidences -e mine.py:estimate
    """
    from jaxrel.analysis.engine.statistics import ESTIMATORS
    from jaxrel.analysis.information.benchmark import QUANTITIES
    from jaxrel.analysis.inputs.options import check_sample_size
    from jaxrel.analysis.sampling.convergence import DEFAULT_SIZES

    named = {text: _population(text) for text in population or _DEFAULT_POPULATIONS}
    if quantity != "information" and n_classes != 2:
        raise ValueError("--classes is only for --quantity information")
    if quantity != "entropy":
        named = {text: jr.populations.with_classes(p, n_classes, concentration) for text, p in named.items()}
    if quantity == "divergence":
        named = {text: table / table.sum(axis=1, keepdims=True) for text, table in named.items()}
    every = ESTIMATORS if quantity == "entropy" else QUANTITIES[quantity].named
    chosen = [name for text in estimator or () for name in (every if text == "all" else [text])]
    result = jr.convergence(
        named,
        sample_sizes=list(map(check_sample_size, sample_size or DEFAULT_SIZES)),
        estimators={text: _estimator(text) for text in chosen} or None,
        n_samples=n_samples,
        quantity=quantity,
        size_ratio=size_ratio,
        level=level,
        base=base,
        **vars(replicates),
    )
    page = Page(f"{quantity.capitalize()} estimators on known populations", base)
    for name in named:
        _show_population(page, replace(result, rows=[row for row in result.rows if row.population == name]))
    page.say(
        f"{result.n_samples:,} samples each. Coverage is how often a {100 * level:g}% interval held the truth: with *,"
        " the estimator's own; without, the estimate plus or minus a perfectly known sampling error."
    )
    if output:
        outputs.write_entropies(result.to_frame(), output, base)
    figures = {"quantity": quantity, "n_samples": result.n_samples, "level": level, "seed": replicates.seed}
    out.deliver(page, figures | {"rows": [row._asdict() for row in result.rows]})


def _show_population(page: Page, result: "jr.Convergence") -> None:
    first = result.rows[0]
    at_size = f" at M = {first.sample_size:,}" if page.base == "sample" else ""
    page.say(f"{first.population}, whose {result.quantity} is {first.truth:.4f} {page.unit}{at_size}")
    rows = [
        [
            f"{row.sample_size:,}",
            row.estimator + (f" ({row.n_undefined:,} undefined)" if row.n_undefined else ""),
            f"{row.bias:+z.4f} ±{row.bias_se:.4f}",
            f"{row.rmse:.4f}",
            f"{row.coverage:.0%}" + ("*" if row.interval == "own" else " "),
        ]
        for row in result.rows
    ]
    meaning = f"Bias is an estimator's mean error, and RMSE its root mean squared error, in {page.unit}."
    page.table(["M", "Estimator", "Bias", "RMSE", "Coverage"], rows, meaning, text_column=1)
    page.figure(result.plot, f"How each estimator's error on {first.population} falls as the sample grows.")
