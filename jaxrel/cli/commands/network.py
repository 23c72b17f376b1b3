"""`jaxrel network`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from numpy.typing import ArrayLike

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.report.page import Page


@dataclass(frozen=True)
class RecordingOptions(reading.TableOptions):
    """For a table of spins, or for spike times."""

    units: Annotated[list[str] | None, typer.Option("--column", "-c", help="A unit to use. [default: all]")] = None
    trial: Annotated[str | None, typer.Option(help="The column that names each row's trial.")] = None
    covariate: Annotated[list[str] | None, typer.Option(help="A column of known input. Repeat it for several.")] = None
    width: Annotated[float | None, typer.Option("--bin", help="Read spike times, in bins of so many seconds.")] = None
    unit: Annotated[str | None, typer.Option(help="With --bin: the column of units. [default: detect]")] = None
    time: Annotated[str | None, typer.Option(help="With --bin: the column of times. [default: detect]")] = None
    start: Annotated[float | None, typer.Option(help="With --bin: where to begin. [default: first spike]")] = None
    stop: Annotated[float | None, typer.Option(help="With --bin: where to end. [default: last spike]")] = None


@dataclass(frozen=True)
class FitOptions:
    """What `fit_kinetic_ising` and `choose_hidden_units` both take."""

    hidden_couplings: Annotated[
        bool | None, typer.Option(help="Whether hidden units drive one another. [default: yes, except with tap]")
    ] = None
    field_window: Annotated[int | None, typer.Option(help="Let fields vary over a trial, every so many steps.")] = None
    method: Annotated[
        str, typer.Option(help="exact, stochastic, mean_field or tap; with --equilibrium, exact or pseudolikelihood.")
    ] = "auto"
    l2: Annotated[float, typer.Option(help="The penalty on squared couplings.")] = 1.0
    n_starts: Annotated[
        int | None, typer.Option("--starts", help="Starts for the hidden units. [default: until two agree]")
    ] = None
    max_iterations: Annotated[int, typer.Option(help="The most passes over the data.")] = 2000
    seed: options.Seed = 0
    progress: options.Progress = None


def network(
    file: Annotated[Path, typer.Argument(help="A table of spins; or spike times, with --bin.", metavar="FILE")],
    fitting: FitOptions,
    how: RecordingOptions,
    out: outputs.Outputs,
    n_hidden: Annotated[int, typer.Option("--hidden", help="The number of hidden units.")] = 0,
    choose: Annotated[bool, typer.Option("--choose", help="Try up to --hidden of them on held-out steps.")] = False,
    equilibrium: Annotated[bool, typer.Option("--equilibrium", help="Fit the pairwise maximum-entropy model.")] = False,
    errors: Annotated[bool, typer.Option("--errors", help="Give standard errors; needs no hidden units.")] = False,
    top: Annotated[int, typer.Option(min=0, help="How many couplings to print.")] = 10,
    output: Annotated[Path | None, options.written(help="Write every coupling as CSV.")] = None,
    states: Annotated[Path | None, options.written(help="Write the hidden units' means at each step as CSV.")] = None,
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
    if equilibrium and (n_hidden or how.covariate or fitting.field_window or errors):
        raise ValueError("--equilibrium takes no --hidden, --covariate, --field-window or --errors")
    if (choose or states) and not n_hidden:
        raise ValueError("--choose and --states need a number of --hidden units")
    if errors and n_hidden:
        raise ValueError("--errors is for fits with no --hidden units")
    spins, covariates = _read(file, how)
    page = Page(f"Couplings: {file.name}")
    sweep = None
    fit: jr.IsingFit | jr.KineticIsingFit
    if equilibrium:
        fit = jr.fit_ising(
            spins, fitting.method, l2=fitting.l2, max_iterations=fitting.max_iterations, progress=fitting.progress
        )
    else:
        if choose:
            sweep = jr.choose_hidden_units(spins, n_hidden, covariates=covariates, **vars(fitting))
            n_hidden = sweep.best
        fit = jr.fit_kinetic_ising(spins, n_hidden, covariates=covariates, standard_errors=errors, **vars(fitting))
        if states:
            _write_states(fit, states)
    _show_fit(page, fit, top)
    figures = {"units": fit.labels, **_figures(fit), "seed": fitting.seed}
    if sweep:
        _show_sweep(page, sweep)
        figures["sweep"] = _figures(sweep)
    if output:
        jr.io.write_csv(fit.to_frame(), output)
    out.deliver(page, figures)


def _read(file: Path, how: RecordingOptions) -> tuple[Sequence[ArrayLike], Sequence[ArrayLike] | None]:
    """Each trial's spins and covariates. Of spike times, a spin tells whether the unit fired in the bin."""
    import pandas as pd

    if how.width is None:
        if (how.unit, how.time, how.start, how.stop) != (None,) * 4:
            raise ValueError("--unit, --time, --start and --stop are for spike times, which need a --bin")
        return jr.io.read_spins(file, how.units or (), trial=how.trial, covariates=how.covariate or (), **how.layout)
    if how.covariate:
        raise ValueError("--covariate needs a table of spins; spike times have no row for each step")
    spikes = jr.read_spikes(file, unit=how.unit, time=how.time, trial=how.trial, **how.layout)
    names = list(map(str, spikes.units))
    if unknown := [unit for unit in how.units or () if unit not in names]:
        raise ValueError(f"{file} has no unit {unknown[0]!r}; its units are {', '.join(names):.300}")
    counts = jr.bin_spikes(spikes, how.width, start=how.start, stop=how.stop)
    trials = counts if isinstance(counts, list) else [counts]
    return [pd.DataFrame(trial > 0, columns=names)[how.units or names] for trial in trials], None


def _figures(result: object) -> dict[str, object]:
    """Every field of a result but the hidden units' long series."""
    return {name: value for name, value in vars(result).items() if name not in ("hidden_means", "names")}


def _show_fit(page: Page, fit: "jr.IsingFit | jr.KineticIsingFit", top: int) -> None:
    if isinstance(fit, jr.KineticIsingFit):
        model = f"Kinetic model of {fit.n_observed:,} observed and {fit.n_hidden} hidden"
        size = fit.n_steps
        item = "step"
        arrow = "->"
        pairs = np.argwhere(~np.eye(fit.n_observed, dtype=bool))
    else:
        model = f"Equilibrium model of {len(fit.fields):,}"
        size = fit.sample_size
        item = "row"
        arrow = "--"
        pairs = np.argwhere(np.tri(len(fit.fields), k=-1))
    score = fit.method if fit.method == "pseudolikelihood" else "likelihood"
    page.say(
        f"{model} units, for spins of -1 and +1, from {size:,} {item}s (method {fit.method}). Log {score}"
        f" {fit.log_likelihood / size:.5f} nats per {item}. The fit has {'' if fit.converged else 'NOT '}converged."
    )
    errors = getattr(fit, "standard_errors", None)
    rows = []
    for i, j in pairs[np.argsort(-np.abs(fit.couplings[tuple(pairs.T)]), stable=True)[:top]]:
        error = "" if errors is None else f" ± {errors[i, j]:.4f}"
        rows.append([f"{fit.labels[j]} {arrow} {fit.labels[i]}", f"{fit.couplings[i, j]:.4f}{error}"])
    meaning = "Turning the first unit on, with all others held, multiplies the second's odds by exp(4 x coupling)."
    page.table(["Strongest pairs", "Coupling"], rows, meaning)
    page.figure(fit.plot, "Red excites and blue inhibits. Any hidden units come last.")


def _show_sweep(page: Page, sweep: "jr.HiddenUnitSweep") -> None:
    rows = [
        [str(n), f"{fitted:.5f}", f"{held:.5f}", f"{error:.5f}", "chosen" if n == sweep.best else ""]
        for n, fitted, held, error, _ in sweep.to_frame().itertuples(index=False)
    ]
    meaning = "The fewest hidden units within one standard error of the best are chosen."
    page.say("Log likelihoods, in nats per step:")
    page.table(["Hidden units", "Fitted", "Held out", "Error of gap", ""], rows, meaning, text_column=4)
    page.figure(sweep.plot, "Past the right number, only the fitted steps gain.")


def _write_states(fit: "jr.KineticIsingFit", path: Path) -> None:
    import pandas as pd

    trials = {i + 1: pd.DataFrame(x, columns=fit.labels[fit.n_observed :]) for i, x in enumerate(fit.hidden_means)}
    jr.io.write_csv(pd.concat(trials, names=["trial", "step"]), path)
