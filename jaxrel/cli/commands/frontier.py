"""`jaxrel frontier`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from jaxrel.cli import options, outputs
from jaxrel.report.page import Page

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
    plot: outputs.Plot = None,
    report: outputs.Report = None,
) -> None:
    """Find the most informative samples: those of greatest relevance + mu * resolution.

    \b
    Examples:
      jaxrel frontier 1000 --plot plane.png
      jaxrel frontier 1e6 --mu 1 --json
      jaxrel frontier 1000 --mu 1 --partition optimal
    """
    import jaxrel as jr

    out = outputs.Outputs([], json, output, plot, report)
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
    cells = [
        [
            f"{row['mu']:g}",
            *(f"{row[name]:.4f}" for name in ("resolution", "relevance", "objective")),
            f"{row['n_states']:,}",
            ", ".join(f"{k:,}: {m:,}" for k, m in list(zip(*point.spectrum, strict=True))[:3]),
        ]
        for row, point in zip(rows, points, strict=True)
    ]
    page = Page(f"The most informative samples of size {int(size):,}")
    meaning = "Each row is a sample of the greatest relevance at its resolution. At mu = 1 it follows Zipf's law."
    page.table(["mu", "Resolution", "Relevance", "Objective", "States", "Rarest (count: states)"], cells, meaning, 5)
    gap = max(row.get("gap", 0) for row in rows)
    quality = "the best that the chains found" if method else f"within {gap:.1e} of the optimum" if gap else "optimal"
    page.say(f"Samples of size {int(size):,}, in nats. Each is {quality}.")
    found = {"most informative samples": [[row[name] for row in rows] for name in ("resolution", "relevance")]}
    page.figure(lambda ax: jr.plot.relevance_plane(size, found, ax), "These samples, with the bounds on H[K].")
    described = [row | {"spectrum": point.spectrum._asdict()} for row, point in zip(rows, points, strict=True)]
    out.deliver(page, {"sample_size": int(size), "points": described, "seed": seed if method else None}, lambda: rows)
