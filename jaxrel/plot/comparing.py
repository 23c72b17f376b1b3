"""Plots of samples brought to a common size."""

import numpy as np
from matplotlib.axes import Axes

from jaxrel.plot.axes import axes_or_new, literal
from jaxrel.records.display import sample_names
from jaxrel.records.groups import Comparison
from jaxrel.records.rarefaction import RarefactionCurve

_MOST_NAMED = 10


def rarefaction_curve(result: RarefactionCurve, ax: Axes | None = None) -> Axes:
    """Each sample's statistic against size. Up to ten are named, with a band of one standard deviation."""
    ax = axes_or_new(ax)
    order = np.argsort(result.size.reshape(-1, result.size.shape[-1]))
    curves = [
        np.take_along_axis(x.reshape(order.shape), order, 1)
        for x in (result.size, result.mean, result.standard_deviation)
    ]
    few, lines = len(order) <= _MOST_NAMED, []
    for size, mean, spread in zip(*curves, strict=True):
        lines += ax.plot(size, mean, **({} if few else {"color": "tab:blue", "alpha": 0.4, "linewidth": 0.8}))  # type: ignore[arg-type]
        if few:
            ax.fill_between(size, mean - spread, mean + spread, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
    if few and len(lines) > 1:
        ax.legend(lines, map(literal, sample_names(result.names, len(lines))), frameon=False, fontsize="small")
    ax.set(xlabel="subsample size", ylabel=literal(result.statistic))
    return ax


def comparison(result: Comparison, ax: Axes | None = None) -> Axes:
    """Each sample's rarefied statistic, by group, with a bar at the group's mean."""
    ax = axes_or_new(ax)
    for number, mean in enumerate(result.means):
        values = result.values[result.labels == number]
        ax.plot(number + np.linspace(-0.2, 0.2, len(values)), values, "o", alpha=0.7, markersize=4)
        ax.hlines(mean, number - 0.3, number + 0.3, color="black")
    ax.set_xticks(range(len(result.groups)), map(literal, result.groups), rotation=90 * (len(result.groups) > 6))
    where = f"size {result.size:,}" if result.coverage is None else f"coverage {result.coverage:.3g}"
    ax.set(ylabel=f"{literal(result.statistic)} at {where}", title=f"p = {result.p_value:.2g}")
    ax.set_xlim(-0.6, len(result.groups) - 0.4)
    return ax
