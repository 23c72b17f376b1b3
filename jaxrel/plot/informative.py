"""Plots of most informative samples."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np
from matplotlib.axes import Axes

from jaxrel.analysis.informative.frontier import relevance_bounds
from jaxrel.analysis.inputs.options import nats_per_unit
from jaxrel.plot.axes import axes_or_new, literal
from jaxrel.records.display import unit_name
from jaxrel.records.informative import Chains, Curve, Maximum, RelevanceBounds
from jaxrel.records.types import Base

_BOUNDS = {
    "upper": "upper bound (paper)",
    "dual": "upper bound (dual)",
    "lower": "Poisson lower bound",
    "approximation": "its closed form",
}


def _label_plane(ax: Axes, sample_size: int, base: Base) -> None:
    unit = unit_name(base)
    ax.set(xlabel=f"resolution ({unit})", ylabel=f"relevance ({unit})", title=f"M = {sample_size:,.0f}")


def _in_nats(point: object, sample_size: int, base: Base) -> np.ndarray:
    """Resolutions and relevances as two rows. A result knows its own unit, and a bare pair is in that of `base`."""
    if hasattr(point, "resolution") and hasattr(point, "relevance"):
        base = getattr(point, "base", None)
        sample_size = getattr(point, "sample_size", sample_size)
        point = point.resolution, point.relevance
    return np.reshape(np.ma.array(point) * nats_per_unit(base, np.array(sample_size)), (2, -1))


def _ceiling(bound: Curve, resolution: np.ndarray) -> np.ndarray:
    """The lowest of the lines that each mu gives, and of H[s]. A chord between two points would cut off samples."""
    return np.minimum(np.min(bound.objective - np.outer(resolution, bound.mu), axis=1), resolution)


def relevance_plane(
    sample_size: int,
    points: Mapping[str, object] | None = None,
    ax: Axes | None = None,
    normalize: bool = False,
    *,
    base: Base = None,
) -> Axes:
    """The plane of resolution and relevance, with the bounds on H[K] at this sample size.

    `points` maps labels to anything with a `resolution` and a `relevance`, such as a result of `analyze` or `frontier`,
    or to a pair of them. `base` is the unit of the axes and of such pairs; a result is converted from its own unit.
    With `normalize`, both axes are divided by log M instead.
    """
    shown_in: Base = "sample" if normalize else base
    limits = relevance_bounds(sample_size, base=shown_in)
    ax = axes_or_new(ax)
    unit = nats_per_unit(shown_in, np.array(sample_size))
    grid = np.linspace(0, math.log(sample_size) / unit, 2000)
    thin = partial(ax.plot, color="0.4", linewidth=1)
    lines = thin(grid, _ceiling(limits.upper, grid), "--", label=_BOUNDS["upper"])
    lines += thin(grid, _ceiling(limits.dual, grid), "-", label=_BOUNDS["dual"])
    lines += thin(limits.lower.resolution, limits.lower.relevance, ":", label=_BOUNDS["lower"])
    for label, point in (points or {}).items():
        lines += ax.plot(*_in_nats(point, sample_size, base) / unit, "o", markersize=4, label=literal(label))
    _label_plane(ax, sample_size, shown_in)
    ax.legend(lines, [str(line.get_label()) for line in lines], frameon=False, fontsize="small")
    return ax


def frontier(result: Curve, ax: Axes | None = None) -> Axes:
    """The result's points in the `relevance_plane`, in its own unit. A search also shows where its chains ended."""
    points: Mapping[str, object] = {"a point for each mu": result}
    if isinstance(result, Maximum):
        best = "best sample" if result.converged else "best sample (not converged)"
        points = {"ends of the chains": result.chains, best: result}
    return relevance_plane(result.sample_size, points, ax, base=result.base)


def bounds(result: RelevanceBounds, ax: Axes | None = None) -> Axes:
    """The four bounds, each with a point for each mu."""
    ax = axes_or_new(ax)
    for name, curve in vars(result).items():
        order = np.argsort(curve.mu, axis=None)
        ax.plot(np.take(curve.resolution, order), np.take(curve.relevance, order), ".-", label=_BOUNDS[name])
    _label_plane(ax, result.upper.sample_size, result.upper.base)
    ax.legend(frameon=False, fontsize="small")
    return ax


def chains(result: Chains, ax: Axes | None = None) -> Axes:
    """The objective at which each chain ended, best first. A level start means that several agree on the best."""
    ax = axes_or_new(ax)
    ax.plot(1 + np.arange(len(result.objective)), np.sort(result.objective)[::-1], ".")
    ax.set(xlabel="rank of the chain", ylabel=f"objective ({unit_name(result.base)})")
    return ax


def _verdict(result: Maximum) -> str:
    verdict = "converged" if result.converged else "not converged"
    return verdict if math.isnan(result.r_hat) else f"{verdict}, R-hat = {result.r_hat:.3f}"


def traces(result: Maximum, ax: Axes | None = None, n_chains: int = 64, *, statistic: str = "objective") -> Axes:
    """The objective, or one of `chains.statistics`, along up to `n_chains` chains. The title gives the verdict."""
    chains = result.chains
    if statistic == "objective" and chains.trace is not None:
        steps, values = np.arange(chains.trace.shape[1]), chains.trace
    elif statistic in chains.statistics and chains.steps is not None:
        steps, values = chains.steps, chains.statistics[statistic]
    else:
        remedy = "trace=True" if statistic == "objective" else f"statistics={statistic!r}"
        raise ValueError(f"this search kept no traces of {statistic}; run it with {remedy}")
    ax = axes_or_new(ax)
    ax.plot(steps, values[:: math.ceil(len(values) / n_chains)].T, color="tab:blue", linewidth=0.5, alpha=0.5)
    if statistic == "objective":
        ax.axhline(float(result.objective), color="tab:red", linestyle="--", linewidth=0.8)
    has_unit = statistic == "resolution" or (statistic == "objective" and not math.isnan(result.mu))
    label = f"{statistic} ({unit_name(result.base)})" if has_unit else literal(statistic)
    ax.set(xlabel="step", ylabel=label, title=_verdict(result))
    return ax
