"""Plots of couplings."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.axis import Axis, XAxis
from matplotlib.ticker import MaxNLocator

from jaxrel.plot.axes import axes_or_new, literal
from jaxrel.records.equilibrium import IsingFit
from jaxrel.records.networks import HiddenUnitSweep, KineticIsingFit

_MOST_LABELS = 45


def name_ticks(axis: Axis, places: np.ndarray, names: np.ndarray) -> None:
    """Write `names` at `places`, or as many of them as can be read. Along the x axis they stand upright."""
    stride = -(-len(places) // _MOST_LABELS)
    labels = [literal(str(name)[:20]) for name in names[::stride]]
    rotation = 90 if isinstance(axis, XAxis) else 0
    axis.set_ticks(places[::stride], labels, rotation=rotation, fontsize=min(9, 200 / len(labels)))


def couplings(fit: KineticIsingFit | IsingFit, ax: Axes | None = None) -> Axes:
    """The matrix of couplings, with a line between observed and hidden units.

    The colours span the couplings between different observed units, as the others are often far larger.
    """
    ax = axes_or_new(ax)
    matrix = fit.couplings
    n = getattr(fit, "n_observed", len(matrix))
    limit = np.abs(matrix[:n, :n][~np.eye(n, dtype=bool)]).max(initial=0) or np.abs(matrix).max() or 1
    image = ax.imshow(matrix, cmap="RdBu_r", vmin=-limit, vmax=limit, interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label="coupling", extend="both" if np.abs(matrix).max() > limit else "neither")
    if n < len(matrix):
        for line in (ax.axhline, ax.axvline):
            line(n - 0.5, color="black", linewidth=0.8)
    for axis in (ax.xaxis, ax.yaxis):
        name_ticks(axis, np.arange(len(matrix)), fit.labels)
    kinetic = isinstance(fit, KineticIsingFit)
    ax.set(xlabel="from unit" if kinetic else "unit", ylabel="to unit" if kinetic else "unit")
    return ax


def hidden_unit_sweep(sweep: HiddenUnitSweep, ax: Axes | None = None) -> Axes:
    """The log likelihood per step against the number of hidden units, as a gain over the fewest."""
    ax = axes_or_new(ax)
    ax.plot(sweep.n_hidden, sweep.training - sweep.training[0], "o--", color="gray", label="fitted steps")
    ax.errorbar(sweep.n_hidden, sweep.held_out - sweep.held_out[0], sweep.standard_error, fmt="o-", label="held out")
    if sweep.surrogate is not None:
        ax.plot(sweep.n_hidden, sweep.surrogate - sweep.surrogate[0], "s:", color="tab:orange", label="surrogate")
    ax.axvline(sweep.best, color="tab:red", linewidth=0.8, label=f"chosen: {sweep.best}")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="hidden units", ylabel="gain in log likelihood (nats per step)")
    ax.legend(frameon=False)
    return ax
