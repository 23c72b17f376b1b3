"""`jaxrel frontier`."""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer

import jaxrel as jr
from jaxrel.cli import options, outputs
from jaxrel.report.page import Page

_MU = -0.5, 0.0, 0.5, 1.0, 1.5, 2.0, 3.0, 5.0
_N_RAREST = 3


def frontier(
    sample_size: Annotated[float, typer.Argument(help="The number of observations, M.", metavar="SAMPLE_SIZE")],
    replicates: options.Replicates,
    out: outputs.Outputs,
    mu: Annotated[list[float] | None, typer.Option(help="A weight of the resolution. Repeat it for several.")] = None,
    method: Annotated[
        Literal["metropolis", "ascent"] | None, typer.Option("--search", help="Use chains; the paper's are ascents.")
    ] = None,
    partition: Annotated[
        Literal["frequency", "optimal"], typer.Option(help="Maximise H[K]; or H[Q*], by search.")
    ] = "frequency",
    n_chains: Annotated[int, typer.Option("--chains", help="Chains in each search.")] = 64,
    n_steps: Annotated[
        int | None, typer.Option("--steps", help="Metropolis steps; by default until the search converges, to a cap.")
    ] = None,
    base: options.Base = None,
    output: Annotated[Path | None, options.written(help="Write the table as CSV.")] = None,
) -> None:
    """Find the most informative samples: those of greatest relevance + mu * resolution.

    \b
    Examples:
      jaxrel frontier 1000 --plot plane.png
      jaxrel frontier 1e6 --mu 1 --json
      jaxrel frontier 1000 --mu 1 --partition optimal
    """
    from jaxrel.analysis.inputs.options import check_sample_size

    size = check_sample_size(sample_size)
    method = method or (None if partition == "frequency" and n_steps is None else "metropolis")
    if replicates.checkpoint and not (method and len(mu or _MU) == 1):
        raise ValueError("--checkpoint keeps the chains of one search, so it needs --search and a single --mu")
    points: list[jr.Frontier | jr.Maximum]
    if method:
        search = partial(jr.maximize_relevance, partition=partition, method=method, n_chains=n_chains, base=base)
        searches = [search(size, x, n_steps=n_steps, **vars(replicates)) for x in mu or _MU]
        points = [*searches]
        quality = f"the best that the chains found. {_verdict(searches)}"
        extras = [outputs.fields_of(x, "converged", "n_steps") for x in searches]
    else:
        exact = [jr.frontier(size, x, base=base, progress=replicates.progress) for x in mu or _MU]
        points = [*exact]
        gap = max(float(point.gap) for point in exact)
        quality = f"within {gap:.1e} of the optimum." if gap else "optimal."
        extras = [{"gap": float(x.gap)} for x in exact]
    page = Page(f"The most informative samples of size {size:,}", base)
    meaning = "The best sample has the greatest relevance at its resolution. At mu = 1 it follows Zipf's law."
    verdict = ["Converged"] if method else []
    headings = ["mu", "Resolution", "Relevance", "Objective", *verdict, "States", "Rarest (count: states)"]
    page.table(headings, map(_cells, points), meaning, text_column=len(headings) - 1)
    page.say(f"Samples of size {size:,}, in {page.unit}. Each is {quality}")
    found = {"most informative samples": ([x.resolution for x in points], [x.relevance for x in points])}
    meaning = "These samples, with the bounds on H[K]."
    page.figure(lambda ax: jr.plot.relevance_plane(size, found, ax, base=base), meaning)
    names = "mu", "resolution", "relevance", "objective"
    rows = [
        {name: float(getattr(x, name)) for name in names} | extra | {"n_states": int(x.spectrum.n_states)}
        for x, extra in zip(points, extras, strict=True)
    ]
    if output:
        import pandas as pd

        outputs.write_entropies(pd.DataFrame(rows), output, base)
    described = [row | {"spectrum": point.spectrum._asdict()} for row, point in zip(rows, points, strict=True)]
    out.deliver(page, {"sample_size": size, "points": described, "seed": replicates.seed if method else None})


def _verdict(searches: "list[jr.Maximum]") -> str:
    if unsettled := ", ".join(f"{search.mu:g}" for search in searches if not search.converged):
        return f"The search has not converged at mu = {unsettled}, so a better sample may exist there."
    return "Every search has converged."


def _cells(point: "jr.Frontier | jr.Maximum") -> list[str]:
    entropies = [f"{value:.4f}" for value in (point.resolution, point.relevance, point.objective)]
    classes = [f"{count:,}: {n_states:,}" for count, n_states in zip(*point.spectrum, strict=True)]
    verdict = ["yes" if point.converged else "no"] if isinstance(point, jr.Maximum) else []
    return [f"{point.mu:g}", *entropies, *verdict, f"{point.spectrum.n_states:,}", ", ".join(classes[:_N_RAREST])]
