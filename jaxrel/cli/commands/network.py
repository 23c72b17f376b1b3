"""`jaxrel network`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from jaxrel.cli import options, outputs
from jaxrel.report.page import Page


def _binned(file: Path, width: float, span: tuple, roles: dict[str, Any], units: list[str] | None) -> list[Any]:
    """Whether each unit fired in each bin, as a table per trial."""
    import pandas as pd

    import jaxrel as jr

    spikes = jr.read_spikes(file, **roles)
    names, counts = list(map(str, spikes.units)), jr.bin_spikes(spikes, width, *span)
    if unknown := [unit for unit in units or () if unit not in names]:
        raise ValueError(f"{file} has no unit {unknown[0]!r}; its units are {', '.join(names):.300}")
    return [
        pd.DataFrame(x > 0, columns=names)[units or names] for x in (counts if isinstance(counts, list) else [counts])
    ]


def _figures(record: Any) -> dict[str, Any]:
    """Every field of a result but the hidden units' long series."""
    return {name: value for name, value in vars(record).items() if name not in ("hidden_means", "names")}


def _show_sweep(page: Page, sweep: Any) -> None:
    import jaxrel as jr

    rows = [
        [str(n), f"{fitted:.5f}", f"{held:.5f}", f"{error:.5f}", "chosen" if n == sweep.best else ""]
        for n, fitted, held, error, _ in sweep.to_frame().itertuples(index=False)
    ]
    meaning = "Log likelihood per step. The fewest hidden units within one standard error of the best are chosen."
    page.table(["Hidden units", "Fitted", "Held out", "Error of gap", ""], rows, meaning, text_column=4)
    page.figure(lambda ax: jr.plot.hidden_unit_sweep(sweep, ax), "Past the right number, only the fitted steps gain.")


def _show_fit(page: Page, fit: Any, top: int) -> None:
    import numpy as np

    import jaxrel as jr

    kinetic, errors = isinstance(fit, jr.KineticIsingFit), getattr(fit, "standard_errors", None)
    n, size, item = (fit.n_observed, fit.n_steps, "step") if kinetic else (len(fit.fields), fit.sample_size, "row")
    model = f"Kinetic model of {n:,} observed and {fit.n_hidden} hidden" if kinetic else f"Equilibrium model of {n:,}"
    score = fit.method if fit.method == "pseudolikelihood" else "likelihood"
    page.say(
        f"{model} units, for spins of -1 and +1, from {size:,} {item}s (method {fit.method}). Log {score}"
        f" {fit.log_likelihood / size:.5f} nats per {item}. The fit has {'' if fit.converged else 'NOT '}converged."
    )
    labels, pairs = fit.labels, np.argwhere(~np.eye(n, dtype=bool) if kinetic else np.tri(n, k=-1, dtype=bool))
    rows = [
        [
            f"{labels[j]} {'->' if kinetic else '--'} {labels[i]}",
            f"{fit.couplings[i, j]:.4f}" + ("" if errors is None else f" ± {errors[i, j]:.4f}"),
        ]
        for i, j in pairs[np.argsort(-np.abs(fit.couplings[tuple(pairs.T)]), stable=True)[:top]]
    ]
    meaning = "Turning the first unit on, with all others held, multiplies the second's odds by exp(4 x coupling)."
    page.table(["Strongest pairs", "Coupling"], rows, meaning)
    page.figure(lambda ax: jr.plot.couplings(fit, ax), "Red excites and blue inhibits. Any hidden units come last.")


def _write_states(fit: Any, path: Path) -> None:
    import pandas as pd

    from jaxrel.io import write_csv

    trials = {i + 1: pd.DataFrame(x, columns=fit.labels[fit.n_observed :]) for i, x in enumerate(fit.hidden_means)}
    write_csv(pd.concat(trials, names=["trial", "step"]).reset_index(), path)


def network(
    file: Annotated[Path, typer.Argument(help="A table of spins; or spike times, with --bin.", metavar="FILE")],
    column: Annotated[list[str] | None, typer.Option("--column", "-c", help="A unit to use. [default: all]")] = None,
    trial: Annotated[str | None, typer.Option(help="The column that names each row's trial.")] = None,
    covariate: Annotated[list[str] | None, typer.Option(help="A column of known input. Repeat it for several.")] = None,
    width: Annotated[
        float | None, typer.Option("--bin", help="Read spike times, in bins of this many seconds.")
    ] = None,
    unit: Annotated[str | None, typer.Option(help="With --bin: the column of units. [default: detect]")] = None,
    time: Annotated[str | None, typer.Option(help="With --bin: the column of times. [default: detect]")] = None,
    start: Annotated[float | None, typer.Option(help="With --bin: where to begin. [default: first spike]")] = None,
    stop: Annotated[float | None, typer.Option(help="With --bin: where to end. [default: last spike]")] = None,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    hidden: Annotated[int, typer.Option(help="The number of hidden units.")] = 0,
    choose: Annotated[bool, typer.Option("--choose", help="Try up to --hidden of them on held-out steps.")] = False,
    hidden_couplings: Annotated[
        bool | None, typer.Option(help="Whether hidden units drive one another. [default: yes, except with tap]")
    ] = None,
    field_window: Annotated[int | None, typer.Option(help="Let fields vary over a trial, every so many steps.")] = None,
    equilibrium: Annotated[bool, typer.Option("--equilibrium", help="Fit the pairwise maximum-entropy model.")] = False,
    method: Annotated[
        str, typer.Option(help="exact, stochastic, mean_field or tap; with --equilibrium, exact or pseudolikelihood.")
    ] = "auto",
    l2: Annotated[float, typer.Option(help="The penalty on squared couplings.")] = 1.0,
    errors: Annotated[bool, typer.Option("--errors", help="Give standard errors; needs no hidden units.")] = False,
    starts: Annotated[int | None, typer.Option(help="Starts for the hidden units. [default: until two agree]")] = None,
    max_iterations: Annotated[int, typer.Option(help="The most passes over the data.")] = 2000,
    seed: options.Seed = 0,
    top: Annotated[int, typer.Option(min=0, help="How many couplings to print.")] = 10,
    json: options.Json = False,
    output: Annotated[Path | None, typer.Option(help="Write every coupling as CSV.")] = None,
    states: Annotated[Path | None, typer.Option(help="Write the hidden units' means at each step as CSV.")] = None,
    plot: outputs.Plot = None,
    report: outputs.Report = None,
) -> None:
    """Learn the couplings between units, allowing for hidden ones.

    FILE has a row per time and a column per unit, of 0 and 1 or of -1 and +1. With --bin it holds spike times.

    \b
    Examples:
      jaxrel network spins.csv --trial trial --errors --output couplings.csv
      jaxrel network spikes.npz --bin 0.01 --hidden 4 --plot couplings.png
      jaxrel network spins.csv --hidden 5 --choose
      jaxrel network spins.csv --equilibrium --json
    """
    import jaxrel as jr
    from jaxrel._atomic_write import check_output
    from jaxrel.io.spins import read_spins

    out = outputs.Outputs([file], json, output, plot, report)
    if states:
        check_output(states, *filter(None, (file, output, plot, report)))
    if equilibrium and (hidden or covariate or field_window or errors):
        raise ValueError("--equilibrium takes no --hidden, --covariate, --field-window or --errors")
    if (choose or states) and not hidden:
        raise ValueError("--choose and --states need a number of --hidden units")
    if errors and hidden:
        raise ValueError("--errors is for fits with no --hidden units")
    layout: dict[str, Any] = {"trial": trial, **options.layout(header, separator, encoding, sheet)}
    if width is None:
        if (unit, time, start, stop) != (None,) * 4:
            raise ValueError("--unit, --time, --start and --stop are for spike times, which need a --bin")
        spins, covariates = read_spins(file, column or (), covariates=covariate or (), **layout)
    elif covariate:
        raise ValueError("--covariate needs a table of spins; spike times have no row for each step")
    else:
        spins, covariates = _binned(file, width, (start, stop), {"unit": unit, "time": time, **layout}, column), None
    options.use_program_cache()
    settings: dict[str, Any] = {"method": method, "l2": l2, "max_iterations": max_iterations}
    fit: Any
    sweep: Any = None
    if equilibrium:
        fit = jr.fit_ising(spins, **settings)
    else:
        settings.update(
            hidden_couplings=hidden_couplings, covariates=covariates, field_window=field_window, n_starts=starts
        )
        sweep = jr.choose_hidden_units(spins, hidden, seed, **settings) if choose else None
        fit = jr.fit_kinetic_ising(spins, sweep.best if sweep else hidden, seed, standard_errors=errors, **settings)
    page, figures = Page(f"Couplings: {file.name}"), {"units": fit.labels, **_figures(fit), "seed": seed}
    _show_fit(page, fit, top)
    if sweep:
        _show_sweep(page, sweep)
        figures["sweep"] = _figures(sweep)
    if states:
        _write_states(fit, states)
    out.deliver(page, figures, fit.to_frame)
