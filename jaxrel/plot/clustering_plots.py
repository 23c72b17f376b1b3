"""Plots of clusterings and their relevance."""

import numpy as np
from matplotlib.axes import Axes

from jaxrel.plot.axes import axes_or_new
from jaxrel.records.curves import Clustering, RelevanceCurve
from jaxrel.records.display import unit_name


def relevance_curve(curve: RelevanceCurve, ax: Axes | None = None) -> Axes:
    """H[K] and H[Q*] against H[s], with the peak and the point of slope -1."""
    ax = axes_or_new(ax)
    order = np.argsort(curve.resolution)
    style = ".-" if len(order) < 100 else "-"
    for label, values in (("H[K]", curve.relevance), ("H[Q*]", curve.partition_relevance)):
        ax.plot(curve.resolution[order], values[order], style, linewidth=1, label=label)
    for name, cut, marker in (("peak", curve.peak, "k^"), ("slope -1", curve.slope_point, "ko")):
        label = f"{name}: {curve.n_clusters[cut]:,} clusters"
        ax.plot(curve.resolution[cut], curve.deciding_relevance[cut], marker, fillstyle="none", label=label)
    unit = unit_name(curve.base)
    ax.set(xlabel=f"resolution ({unit})", ylabel=f"relevance ({unit})", title=f"{curve.sample_size:,} points")
    ax.legend(frameon=False, fontsize="small")
    return ax


def clustering(result: Clustering, ax: Axes | None = None) -> Axes:
    """The log-likelihood of each cut against its number of clusters."""
    ax = axes_or_new(ax)
    ax.semilogx(np.arange(len(result.names), 0, -1), result.log_likelihoods, linewidth=1)
    ax.plot(result.n_clusters, result.log_likelihood, "ko", fillstyle="none")
    ax.set(xlabel="clusters", ylabel="log-likelihood per observation", title=f"likeliest: {result.n_clusters:,}")
    return ax
