"""`jaxrel frontier`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from jaxrel.cli import options

_MU = -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 5.0


def frontier(
    sample_size: Annotated[float, typer.Argument(help="The number of observations, M.", metavar="SAMPLE_SIZE")],
    mu: Annotated[list[float] | None, typer.Option(help="A weight of the resolution. Repeat it for several.")] = None,
    search: Annotated[str | None, typer.Option(help="Use chains, by 'metropolis' or the paper's 'ascent'.")] = None,
    partition: Annotated[str, typer.Option(help="'frequency' for H[K]; 'optimal' for H[Q*], by search.")] = "frequency",
    chains: Annotated[int, typer.Option(help="Chains in each search.")] = 64,
    seed: options.Seed = 0,
    json: options.Json = False,
    output: Annotated[Path | None, typer.Option(help="Write the table as CSV.")] = None,
    plot: Annotated[Path | None, typer.Option(help="Draw the points with their bounds, as PNG, PDF or SVG.")] = None,
) -> None:
    """Find the most informative samples: those of greatest relevance + mu * resolution.

    \b
    Examples:
      jaxrel frontier 1000 --plot plane.png
      jaxrel frontier 1e6 --mu 1 --json
      jaxrel frontier 1000 --mu 1 --partition optimal
    """
    import jaxrel as jr
    from jaxrel.cli.display import print_json, print_table, say
    from jaxrel.cli.files import check_files, save_figure

    check_files(None, output, plot)
    options.use_program_cache()
    size: Any = sample_size
    method: Any = search or (None if partition == "frequency" else "metropolis")
    points: list[Any] = [
        jr.maximize_relevance(size, x, partition, method, chains, seed) if method else jr.frontier(size, x)  # type: ignore[arg-type]
        for x in mu or _MU
    ]
    rows: list[dict[str, Any]] = [
        {
            **{
                name: float(value)
                for name, value in vars(point).items()
                if name in ("mu", "resolution", "relevance", "objective", "gap")
            },
            "n_states": int(point.spectrum.n_states),
        }
        for point in points
    ]
    if output:
        import pandas as pd

        jr.io.write_csv(pd.DataFrame(rows), output)
    if plot:
        pair = [[row[name] for row in rows] for name in ("resolution", "relevance")]
        save_figure(lambda axes: jr.plot.relevance_plane(size, {"most informative samples": pair}, *axes), plot)
    if json:
        spectra = [{name: field.tolist() for name, field in point.spectrum._asdict().items()} for point in points]
        print_json(
            {"sample_size": int(size), "points": [row | {"spectrum": x} for row, x in zip(rows, spectra, strict=True)]}
        )
        return
    cells = [
        [
            f"{row['mu']:g}",
            *(f"{row[name]:.4f}" for name in ("resolution", "relevance", "objective")),
            f"{row['n_states']:,}",
            ", ".join(f"{k:,}: {m:,}" for k, m in list(zip(*point.spectrum, strict=True))[:3]),
        ]
        for row, point in zip(rows, points, strict=True)
    ]
    print_table(
        ["mu", "Resolution", "Relevance", "Objective", "States", "Rarest (count: states)"], cells, text_column=5
    )
    gap = max(row.get("gap", 0) for row in rows)
    quality = "the best that the chains found" if method else f"within {gap:.1e} of the optimum" if gap else "optimal"
    say(f"Samples of size {int(size):,}, in nats. Each is {quality}.")
