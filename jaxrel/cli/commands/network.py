"""`jaxrel network`."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import typer
from numpy.typing import ArrayLike

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.records.equilibrium import MomentMatch
from jaxrel.report.networks import show_equilibrium, show_kinetic, show_sweep
from jaxrel.report.page import Page

_TEST_FIGURES = (
    "significant",
    "p_values",
    "q_values",
    "effects",
    "scores",
    "n_significant",
    "n_tested",
    "false_discovery_rate",
    "surrogates",
    "period",
    "n_surrogates",
)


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
    rate: options.Rate = None


@dataclass(frozen=True)
class FitOptions:
    """What `fit_kinetic_ising` and `choose_hidden_units` both take."""

    hidden_couplings: Annotated[
        bool | None, typer.Option(help="Whether hidden units drive one another. [default: yes, if the method allows]")
    ] = None
    field_window: Annotated[int | None, typer.Option(help="Let fields vary over a trial, every so many steps.")] = None
    history: Annotated[
        int | None,
        typer.Option(help="How many of its own last bins a unit depends on. [default: 1, or as --choose finds]"),
    ] = None
    method: Annotated[
        str,
        typer.Option(
            help="exact, stochastic, belief_propagation, mean_field or tap; with --equilibrium, exact, chains or"
            " pseudolikelihood."
        ),
    ] = "auto"
    l2: Annotated[float | None, typer.Option(help="The penalty on squared couplings. [default: 1]")] = None
    n_starts: Annotated[
        int | None,
        typer.Option("--starts", help="Starts for the hidden units. [default: 2, more if they disagree]"),
    ] = None
    max_iterations: Annotated[int, typer.Option(help="The most passes over the data.")] = 2000
    seed: options.Seed = 0
    progress: options.Progress = None


@dataclass(frozen=True)
class SurrogateOptions:
    """What `coupling_significance` takes besides."""

    false_discovery_rate: Annotated[
        float, typer.Option("--fdr", help="The share of the significant couplings that may be false.")
    ] = 0.05
    surrogates: Annotated[
        str, typer.Option(help="auto, or shifts for trials that are not repeats of one stimulus.")
    ] = "auto"
    n_surrogates: Annotated[int, typer.Option("--null", help="How many surrogates to draw.")] = 1000


def network(
    file: Annotated[Path, typer.Argument(help="A table of spins; or spike times, with --bin.", metavar="FILE")],
    fitting: FitOptions,
    testing: SurrogateOptions,
    how: RecordingOptions,
    out: outputs.Outputs,
    n_hidden: Annotated[int, typer.Option("--hidden", help="The number of hidden units.")] = 0,
    choose: Annotated[bool, typer.Option("--choose", help="Try up to --hidden of them on held-out steps.")] = False,
    equilibrium: Annotated[bool, typer.Option("--equilibrium", help="Fit the pairwise maximum-entropy model.")] = False,
    potential: Annotated[bool, typer.Option("--potential", help="With it, also match how many units are up.")] = False,
    errors: Annotated[bool, typer.Option("--errors", help="Give standard errors; needs no hidden units.")] = False,
    sparse: Annotated[bool, typer.Option("--sparse", help="Set most couplings to zero, by an L1 penalty.")] = False,
    test: Annotated[bool, typer.Option(help="Test the couplings against surrogates.")] = True,
    top: Annotated[int, typer.Option(min=0, help="How many couplings to print.")] = 10,
    output: Annotated[Path | None, options.written(help="Write every coupling as CSV.")] = None,
    states: Annotated[Path | None, options.written(help="Write the hidden units' means at each step as CSV.")] = None,
) -> None:
    """Learn the couplings between units, allowing for hidden ones, and test which are significant.

    FILE has a row per time and a column per unit, of 0 and 1 or of -1 and +1. With --bin it holds spike times.

    \b
    Examples:
      jaxrel network spins.csv --trial trial --errors --output couplings.csv
      jaxrel network spikes.npz --bin 0.01 --hidden 4 --plot couplings.png
      jaxrel network spins.csv --hidden 5 --choose
      jaxrel network spins.csv --equilibrium --json
    """
    if equilibrium and (
        n_hidden or how.covariate or fitting.field_window or fitting.history not in (None, 1) or errors or sparse
    ):
        raise ValueError(
            "--equilibrium takes no --hidden, --covariate, --field-window, --history, --errors or --sparse"
        )
    if potential and not equilibrium:
        raise ValueError("--potential is for the --equilibrium model")
    if (choose or states) and not n_hidden:
        raise ValueError("--choose and --states need a number of --hidden units")
    if sum(map(bool, (errors, sparse, n_hidden))) > 1:
        raise ValueError("--errors and --sparse are for fits with no --hidden units, and do not go together")
    without_test = SurrogateOptions(surrogates=testing.surrogates) if choose else SurrogateOptions()
    if (equilibrium or not test) and testing != without_test:
        raise ValueError("--fdr, --surrogates and --null are for the test, which --no-test and --equilibrium leave out")
    spins, covariates = _read(file, how)
    page = Page(f"Couplings: {file.name}")
    result: jr.IsingFit | jr.KineticIsingFit | jr.CouplingSignificance
    if equilibrium:
        result = jr.fit_ising(
            spins,
            method=fitting.method,
            potential=potential,
            l2=fitting.l2,
            max_iterations=fitting.max_iterations,
            seed=fitting.seed,
            progress=fitting.progress,
        )
        show_equilibrium(page, result, top)
        figures = {"units": result.labels, **_figures(result), "mismatch": result.mismatch}
        figures |= {name: part._asdict() for name, part in vars(result).items() if isinstance(part, MomentMatch)}
    else:
        model = {"covariates": covariates, **vars(fitting)}
        if fitting.l2 is None:
            del model["l2"]
        sweep = jr.choose_hidden_units(spins, n_hidden, surrogates=testing.surrogates, **model) if choose else None
        history = 1 if fitting.history is None else fitting.history
        model |= {
            "n_hidden": sweep.best if sweep else n_hidden,
            "history": sweep.history if sweep else history,
            "standard_errors": errors,
            "l1": "auto" if sparse else 0,
        }
        fit, tested = _fit_and_test(spins, model, testing if test else None)
        result = tested or fit
        show_kinetic(page, fit, tested, top)
        figures = {"units": fit.labels, **_figures(fit)}
        if tested:
            figures |= {**outputs.fields_of(tested, *_TEST_FIGURES), "notes": fit.notes + tested.notes}
        if sweep:
            show_sweep(page, sweep)
            figures["sweep"] = _figures(sweep)
        elif n_hidden:
            page.say("A hidden unit may only stand for a repeated stimulus or a unit's own past. --choose tests that.")
        if states:
            _write_states(fit, states)
    if output:
        jr.io.write_csv(result.to_frame(), output)
    out.deliver(page, {**figures, "seed": fitting.seed})


def _fit_and_test(
    spins: Sequence[ArrayLike], model: dict, testing: SurrogateOptions | None
) -> "tuple[jr.KineticIsingFit, jr.CouplingSignificance | None]":
    """The fit, and its test if that is wanted and can take so many hidden units."""
    from jaxrel.analysis.networks.likelihood import MAX_EXACT_HIDDEN

    if testing is None or model["n_hidden"] > MAX_EXACT_HIDDEN:
        return jr.fit_kinetic_ising(spins, **model), None
    tested = jr.coupling_significance(spins, **model, **vars(testing))
    return tested.fit, tested


def _read(file: Path, how: RecordingOptions) -> tuple[Sequence[ArrayLike], Sequence[ArrayLike] | None]:
    """Each trial's spins and covariates. Of spike times, a spin tells whether the unit fired in the bin."""
    import pandas as pd

    if how.width is None:
        if (how.unit, how.time, how.start, how.stop, how.rate) != (None,) * 5:
            raise ValueError("--unit, --time, --rate, --start and --stop are for spike times, which need a --bin")
        return jr.io.read_spins(file, how.units or (), trial=how.trial, covariates=how.covariate or (), **how.layout)
    if how.covariate:
        raise ValueError("--covariate needs a table of spins; spike times have no row for each step")
    spikes = jr.read_spikes(file, unit=how.unit, time=how.time, trial=how.trial, rate=how.rate, **how.layout)
    names = list(map(str, spikes.units))
    if unknown := [unit for unit in how.units or () if unit not in names]:
        raise ValueError(f"{file} has no unit {unknown[0]!r}; its units are {', '.join(names):.300}")
    counts = jr.bin_spikes(spikes, how.width, start=how.start, stop=how.stop)
    trials = counts if isinstance(counts, list) else [counts]
    return [pd.DataFrame(trial > 0, columns=names)[how.units or names] for trial in trials], None


def _figures(result: object) -> dict[str, object]:
    """Every field of a result but the hidden units' long series."""
    return {name: value for name, value in vars(result).items() if name not in ("hidden_means", "names")}


def _write_states(fit: "jr.KineticIsingFit", path: Path) -> None:
    import pandas as pd

    trials = {i + 1: pd.DataFrame(x, columns=fit.labels[fit.n_observed :]) for i, x in enumerate(fit.hidden_means)}
    jr.io.write_csv(pd.concat(trials, names=["trial", "step"]), path)
