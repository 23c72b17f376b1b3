"""The plot of which couplings are significant."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from jaxrel.plot.axes import axes_or_new
from jaxrel.plot.networks import name_ticks
from jaxrel.records.couplings import CouplingSignificance


def significant_couplings(result: CouplingSignificance, ax: Axes | None = None) -> Axes:
    """The `effects` of the significant couplings among the observed units. The others are grey."""
    ax = axes_or_new(ax)
    n = result.fit.n_observed
    effects = np.ma.masked_array(result.effects, ~result.significant)[:n, :n]
    limit = np.abs(effects.compressed()).max(initial=0) or 1
    colours = colormaps["RdBu_r"].with_extremes(bad="0.7")
    image = ax.imshow(effects, cmap=colours, vmin=-limit, vmax=limit, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="change in the probability of being on")
    for axis in (ax.xaxis, ax.yaxis):
        name_ticks(axis, np.arange(n), result.fit.labels[:n])
    ax.set(xlabel="from unit", ylabel="to unit", title=f"{result.n_significant:,} of {result.n_tested:,} significant")
    return ax
