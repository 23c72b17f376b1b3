"""Plots of samples brought to a common size."""

import numpy as np
from matplotlib.axes import Axes

from jaxrel.plot.axes import axes_or_new, literal, name_rows, with_unit
from jaxrel.records.display import sample_names
from jaxrel.records.groups import Comparison
from jaxrel.records.rarefaction import Rarefaction, RarefactionCurve

_MOST_NAMED = 10


def _at_size(result: Rarefaction | Comparison) -> str:
    where = f"size {np.max(result.size):,}" if result.coverage is None else f"coverage {result.coverage:.3g}"
    return f"{with_unit(result.statistic, result.base)} at {where}"


def rarefaction(result: Rarefaction, ax: Axes | None = None) -> Axes:
    """Each sample's rarefied statistic. The spread between subsamples is no error bar, so it is not drawn."""
    ax = axes_or_new(ax)
    means = np.ravel(result.mean)
    ax.plot(means, np.arange(len(means)), "o")
    name_rows(ax, result.names, len(means))
    ax.set(xlabel=_at_size(result))
    return ax


def rarefaction_curve(result: RarefactionCurve, ax: Axes | None = None) -> Axes:
    """Each sample's statistic against size. Up to ten are named, with a band of one standard deviation."""
    ax = axes_or_new(ax)
    shape = -1, np.shape(result.size)[-1]
    sizes, means, spreads = (np.reshape(x, shape) for x in (result.size, result.mean, result.standard_deviation))
    few = len(sizes) <= _MOST_NAMED
    lines = []
    for curve in np.stack([sizes, means, spreads], axis=1):
        size, mean, spread = curve[:, curve[0].argsort()]
        if few:
            lines += ax.plot(size, mean)
            ax.fill_between(size, mean - spread, mean + spread, color=lines[-1].get_color(), alpha=0.2, linewidth=0)
        else:
            ax.plot(size, mean, color="tab:blue", alpha=0.4, linewidth=0.8)
    if len(lines) > 1:
        ax.legend(lines, map(literal, sample_names(result.names, len(lines))), frameon=False, fontsize="small")
    ax.set(xlabel="subsample size", ylabel=with_unit(result.statistic, result.base))
    return ax


def comparison(result: Comparison, ax: Axes | None = None) -> Axes:
    """Each sample's rarefied statistic, by group, with a bar at the group's mean."""
    ax = axes_or_new(ax)
    for number, mean in enumerate(result.means):
        values = result.values[result.labels == number]
        ax.plot(number + np.linspace(-0.2, 0.2, len(values)), values, "o", alpha=0.7, markersize=4)
        ax.hlines(mean, number - 0.3, number + 0.3, color="black")
    ax.set_xticks(range(len(result.groups)), map(literal, result.groups), rotation=90 * (len(result.groups) > 6))
    ax.set(ylabel=_at_size(result), title=f"p = {result.p_value:.2g}")
    ax.set_xlim(-0.6, len(result.groups) - 0.4)
    return ax
