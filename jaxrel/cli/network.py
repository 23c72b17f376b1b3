"""`jaxrel network`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from jaxrel.cli import options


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


def _figures(fit: Any, sweep: Any) -> dict[str, Any]:
    """Every field of the results but the hidden units' long series."""
    import numpy as np

    def plain(record: Any) -> dict[str, Any]:
        return {
            name: np.asarray(x).tolist() for name, x in vars(record).items() if name not in ("hidden_means", "names")
        }

    return {"units": fit.labels.tolist(), **plain(fit), **({"sweep": plain(sweep)} if sweep else {})}


def _print(fit: Any, sweep: Any, top: int) -> None:
    import numpy as np

    from jaxrel.cli.display import print_table, printable, say

    if sweep:
        rows = [
            [str(n), f"{fitted:.5f}", f"{held:.5f}", f"{error:.5f}", "chosen" * (int(n) == sweep.best)]
            for n, fitted, held, error in zip(
                sweep.n_hidden, sweep.training, sweep.held_out, sweep.standard_error, strict=True
            )
        ]
        print_table(["Hidden units", "Fitted", "Held out", "Error of gap", ""], rows, text_column=4)
    kinetic, errors = hasattr(fit, "n_hidden"), getattr(fit, "standard_errors", None)
    n, labels = fit.n_observed if kinetic else len(fit.fields), [printable(str(x), 30) for x in fit.labels]
    pairs = np.argwhere(~np.eye(n, dtype=bool) if kinetic else np.tri(n, k=-1, dtype=bool))
    rows = [
        [
            f"{labels[j]} {'->' if kinetic else '--'} {labels[i]}",
            f"{fit.couplings[i, j]:.4f}" + ("" if errors is None else f" ± {errors[i, j]:.4f}"),
        ]
        for i, j in pairs[np.argsort(-np.abs(fit.couplings[tuple(pairs.T)]), stable=True)[:top]]
    ]
    print_table(["Strongest pairs", "Coupling"], rows, text_column=0)
    size, item = (fit.n_steps, "step") if kinetic else (fit.sample_size, "row")
    model = f"Kinetic model of {n:,} observed and {fit.n_hidden} hidden" if kinetic else f"Equilibrium model of {n:,}"
    score = fit.method if fit.method == "pseudolikelihood" else "likelihood"
    say(
        f"{model} units, for spins of -1 and +1, from {size:,} {item}s (method {fit.method})."
        f" Log {score} {fit.log_likelihood / size:.5f} nats per {item}."
        f" The fit has {'' if fit.converged else 'NOT '}converged."
    )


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
    encoding: options.Encoding = "utf-8-sig",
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
    starts: Annotated[int, typer.Option(help="Fit hidden units from this many starts, and keep the best.")] = 1,
    max_iterations: Annotated[int, typer.Option(help="The most passes over the data.")] = 2000,
    seed: options.Seed = 0,
    top: Annotated[int, typer.Option(min=0, help="How many couplings to print.")] = 10,
    json: options.Json = False,
    output: Annotated[Path | None, typer.Option(help="Write every coupling as CSV.")] = None,
    states: Annotated[Path | None, typer.Option(help="Write the hidden units' means at each step as CSV.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the couplings, as PNG, PDF or SVG.")] = None,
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
    from jaxrel.cli.display import print_json
    from jaxrel.cli.files import check_files, save_figure
    from jaxrel.io.output import check_output
    from jaxrel.io.spins import read_spins

    check_files(file, output, plot)
    if states:
        check_output(states, *filter(None, (file, output, plot)))
    if equilibrium and (hidden or covariate or field_window or errors):
        raise ValueError("--equilibrium takes no --hidden, --covariate, --field-window or --errors")
    if (choose or states) and not hidden:
        raise ValueError("--choose and --states need a number of --hidden units")
    if errors and hidden:
        raise ValueError("--errors is for fits with no --hidden units")
    layout: dict[str, Any] = {"trial": trial, "header": header, "separator": separator, "encoding": encoding}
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
    if output:
        jr.io.write_csv(fit.to_frame(), output)
    if states:
        _write_states(fit, states)
    if plot:

        def draw(axes: list[Any]) -> None:
            jr.plot.couplings(fit, axes[0])
            if sweep:
                jr.plot.hidden_unit_sweep(sweep, axes[1])

        save_figure(draw, plot, 2 if sweep else 1)
    if json:
        print_json(_figures(fit, sweep))
    else:
        _print(fit, sweep, top)
