"""`jaxrel multiscale`."""

from pathlib import Path
from typing import Annotated

import typer

from jaxrel.cli import options, outputs
from jaxrel.report.page import Page


def multiscale(
    files: Annotated[list[Path], typer.Argument(help="Spike times: a table, .npz or .mat files.", metavar="FILE...")],
    start: Annotated[float | None, typer.Option(help="Of the recording. [default: the first spike]")] = None,
    stop: Annotated[float | None, typer.Option(help="Of the recording. [default: the last spike]")] = None,
    tick: Annotated[float, typer.Option(help="The finest bin, in the unit of the times.")] = 0.01,
    null: Annotated[int, typer.Option(help="Uniform trains with each unit's number of spikes; 0 for none.")] = 100,
    unit: Annotated[str | None, typer.Option(help="The column or array of the units. [default: detect]")] = None,
    time: Annotated[str | None, typer.Option(help="The column or array of the times. [default: detect]")] = None,
    header: options.Header = None,
    separator: options.Separator = None,
    encoding: options.Encoding = None,
    sheet: options.Sheet = None,
    seed: options.Seed = 0,
    json: options.Json = False,
    output: Annotated[Path | None, typer.Option(help="Write each unit's area and z-score as CSV.")] = None,
    plot: outputs.Plot = None,
    report: outputs.Report = None,
) -> None:
    """Rank neurons by multiscale relevance: how much structure their spikes have, over all time scales.

    \b
    Examples:
      jaxrel multiscale spikes.csv --output ranking.csv
      jaxrel multiscale cells/*.mat --start 0 --stop 1252.92 --plot areas.png
    """
    import jaxrel as jr

    out = outputs.Outputs(files, json, output, plot, report)
    spikes = jr.read_spikes(files, unit=unit, time=time, **options.layout(header, separator, encoding, sheet))
    options.use_program_cache()
    result = jr.multiscale_relevance(spikes, start, stop, tick, null, seed)
    frame, n_outside = result.to_frame(), sum(map(len, spikes.trains)) - result.n_spikes.sum()
    page = Page(f"Multiscale relevance: {files[0].name}{' and others' * (len(files) > 1)}")
    page.say(
        f"{len(frame):,} units with {result.n_spikes.sum():,} spikes from {result.start:g} to {result.stop:g},"
        f" in ticks of {tick:g}.{f' {n_outside:,} spikes lie outside.' if n_outside else ''}"
    )
    columns = {"unit": ("Unit", ""), "n_spikes": ("Spikes", ","), "area": ("Area", ".4f")}
    columns |= {"null_mean": ("If uniform", ".4f"), "z_score": ("z", ".1f")} if null else {}
    ranked = frame.sort_values("area", ascending=False, kind="stable")
    rows = [[format(row[name], form) for name, (_, form) in columns.items()] for row in ranked.to_dict("records")]
    meaning = (
        "Units by area. z tells whether the number of spikes alone explains an area; it grows with that number,"
        " so it is a test and no ranking."
    )
    page.table([heading for heading, _ in columns.values()], rows, meaning)
    page.figure(
        lambda ax: jr.plot.multiscale_relevance(result, ax), "Units above the grey bars are not uniform in time."
    )
    page.figure(lambda ax: jr.plot.multiscale_curves(result, ax), "Each unit's curve, from wide bins to narrow ones.")
    figures = {"start": result.start, "stop": result.stop, "tick": tick, "n_null": null, "seed": seed}
    out.deliver(page, figures | {"units": frame.to_dict("records")}, result.to_frame)
