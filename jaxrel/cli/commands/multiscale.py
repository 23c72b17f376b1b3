"""`jaxrel multiscale`."""

from pathlib import Path
from typing import Annotated

import typer

import jaxrel as jr
from jaxrel.cli import options, outputs, reading
from jaxrel.report.page import Page


def multiscale(
    files: Annotated[list[Path], typer.Argument(help="Spike times: files, or a folder of Phy.", metavar="FILE...")],
    how: reading.TableOptions,
    replicates: options.Replicates,
    out: outputs.Outputs,
    start: Annotated[float | None, typer.Option(help="Of the recording. [default: the first spike]")] = None,
    stop: Annotated[float | None, typer.Option(help="Of the recording. [default: the last spike]")] = None,
    tick: Annotated[float, typer.Option(help="The finest bin, in seconds.")] = 0.01,
    n_null: Annotated[int, typer.Option("--null", help="Uniform trains to set beside each unit; 0 for none.")] = 100,
    unit: Annotated[str | None, typer.Option(help="The column or array of the units. [default: detect]")] = None,
    time: Annotated[str | None, typer.Option(help="The column or array of the times. [default: detect]")] = None,
    rate: options.Rate = None,
    output: Annotated[Path | None, options.written(help="Write each unit's area and z-score as CSV.")] = None,
) -> None:
    """Rank neurons by multiscale relevance: how much structure their spikes have, over all time scales.

    \b
    Examples:
      jaxrel multiscale spikes.csv --output ranking.csv
      jaxrel multiscale cells/*.mat --start 0 --stop 1252.92 --plot areas.png
      jaxrel multiscale kilosort4/
    """
    spikes = jr.read_spikes(files, unit=unit, time=time, rate=rate, **how.layout)
    result = jr.multiscale_relevance(spikes, start, stop, tick=tick, n_null=n_null, **vars(replicates))
    frame = result.to_frame()
    n_outside = sum(map(len, spikes.trains)) - result.n_spikes.sum()
    page = Page(f"Multiscale relevance: {files[0].name}{' and others' * (len(files) > 1)}", base="sample")
    page.say(
        f"{len(frame):,} units with {result.n_spikes.sum():,} spikes from {result.start:g} to {result.stop:g},"
        f" in ticks of {tick:g}.{f' {n_outside:,} spikes lie outside.' if n_outside else ''}"
    )
    columns = {"unit": ("Unit", ""), "n_spikes": ("Spikes", ","), "area": ("Area", ".4f")}
    columns |= {"null_mean": ("If uniform", ".4f"), "z_score": ("z", ".1f")} if n_null else {}
    ranked = frame.sort_values("area", ascending=False, kind="stable")
    rows = [[format(row[name], form) for name, (_, form) in columns.items()] for row in ranked.to_dict("records")]
    meaning = (
        "Units by area. z tells whether the number of spikes alone explains an area; it grows with that number,"
        " so it is a test and no ranking."
    )
    page.table([heading for heading, _ in columns.values()], rows, meaning)
    page.figure(result.plot, "Units above the grey bars are not uniform in time.")
    page.figure(lambda ax: jr.plot.multiscale_curves(result, ax), "Each unit's curve, from wide bins to narrow ones.")
    if output:
        jr.io.write_csv(frame, output)
    figures = {"start": result.start, "stop": result.stop, "tick": tick, "n_null": n_null, "seed": replicates.seed}
    out.deliver(page, figures | {"units": frame.to_dict("records")})
