"""Multiscale relevance."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from jaxrel.plot.axes import axes_or_new, literal
from jaxrel.records.curves import MultiscaleRelevance


def multiscale_curves(result: MultiscaleRelevance, ax: Axes | None = None) -> Axes:
    """Each train's curve, coloured by its area. The highest and the lowest are named."""
    ax, area = axes_or_new(ax), np.atleast_1d(result.area)
    ranked = np.argsort(area)[: np.isfinite(area).sum()]
    for rank, train in enumerate(ranked):
        x, y = (np.atleast_2d(values)[train] for values in (result.resolution, result.relevance))
        named = rank in (0, len(ranked) - 1)
        ax.plot(
            np.sort(x),
            y[np.argsort(x)],
            color=colormaps["viridis"](0.85 * rank / len(ranked)),
            linewidth=1.6 if named else 0.4,
            zorder=2 + named,
            label=f"unit {literal(result.names[train]):.24}: {area[train]:.3f}" if named else None,
        )
    ax.set(xlabel="resolution / log M", ylabel="relevance / log M", xlim=(0, 1), ylim=(0, None))
    ax.legend(frameon=False, fontsize="small")
    return ax


def multiscale_relevance(result: MultiscaleRelevance, ax: Axes | None = None) -> Axes:
    """Each train's area against its number of spikes, over the null's mean and two standard deviations."""
    ax = axes_or_new(ax)
    ax.semilogx(result.n_spikes, result.area, "o", markersize=4, label="recorded")
    if result.null_area.size:
        ax.errorbar(result.n_spikes, result.null_mean, 2 * result.null_std, fmt="_", color="0.5", label="uniform")
        ax.legend(frameon=False, fontsize="small")
    ax.set(xlabel="spikes", ylabel="multiscale relevance")
    return ax
