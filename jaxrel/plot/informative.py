"""Plots of most informative samples."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np
from matplotlib.axes import Axes

from jaxrel.analysis.informative.frontier import relevance_bounds
from jaxrel.plot.axes import axes_or_new, literal
from jaxrel.records.informative import Maximum


def relevance_plane(
    sample_size: int, points: Mapping[str, Any] | None = None, ax: Axes | None = None, normalize: bool = False
) -> Axes:
    """The plane of resolution and relevance, with the bounds on H[K] at this sample size.

    `points` maps labels to anything with a `resolution` and a `relevance` in nats, such as a result of `analyze` or
    `frontier`, or to a pair of them. With `normalize`, both axes are divided by log M.
    """
    bounds, ax = relevance_bounds(sample_size), axes_or_new(ax)
    unit = math.log(sample_size) if normalize and sample_size > 1 else 1
    lines, labels = [], ["upper bound (paper)", "upper bound (dual)", "Poisson lower bound"]
    for curve, style in ((bounds.upper, "--"), (bounds.dual, "-"), (bounds.lower, ":")):
        # Every curve starts from one state, and H[K] never passes H[s].
        grid = np.union1d(curve.resolution, np.linspace(0, curve.resolution.max(), 400))
        relevance = np.minimum(
            np.interp(grid, np.sort(curve.resolution), curve.relevance[np.argsort(curve.resolution)]), grid
        )
        shown = grid >= (curve.resolution.min() if curve is bounds.lower else 0)
        lines += ax.plot(grid[shown] / unit, relevance[shown] / unit, style, color="0.4", linewidth=1)
    for label, point in (points or {}).items():
        pair = (point.resolution, point.relevance) if hasattr(point, "resolution") else point
        lines += ax.plot(*(np.ravel(x) / unit for x in pair), "o", markersize=4)
        labels.append(literal(label))
    suffix = " / log M" if normalize else " (nats)"
    ax.set(xlabel=f"resolution{suffix}", ylabel=f"relevance{suffix}", title=f"M = {sample_size:,.0f}")
    ax.legend(lines, labels, frameon=False, fontsize="small")
    return ax


def traces(result: Maximum, ax: Axes | None = None, n_chains: int = 64) -> Axes:
    """The objective of up to `n_chains` chains, step by step. The search must have run with `trace=True`."""
    if result.chains.trace is None:
        raise ValueError("this search kept no traces; run it with trace=True")
    ax, trace = axes_or_new(ax), result.chains.trace
    ax.plot(trace[:: math.ceil(len(trace) / n_chains)].T, color="tab:blue", linewidth=0.5, alpha=0.5)
    ax.axhline(result.objective, color="tab:red", linestyle="--", linewidth=0.8)
    ax.set(xlabel="step", ylabel="objective (nats)")
    return ax
