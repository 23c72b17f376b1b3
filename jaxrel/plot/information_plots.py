"""Plots of mutual information."""

import numpy as np
from matplotlib.axes import Axes

from jaxrel.plot.axes import axes_or_new, with_unit
from jaxrel.plot.sampling import histogram
from jaxrel.records.estimators import MutualInformation


def information(result: MutualInformation, ax: Axes | None = None) -> Axes:
    """The estimate with its interval, above the test: the scores of random pairings, and that of the data."""
    ax = axes_or_new(ax)
    if np.isfinite(result.null).any():
        histogram(result, ax)
        ax.patches[0].set_label("random pairings")
    else:
        ax.set_yticks([])
    if result.excess is not None:
        for line in ax.lines:
            line.set_label("the data's excess over them")
        height = 1.1 * ax.get_ylim()[1]
        is_open = np.isinf(result.high)
        end = 1.5 * np.nanmax([result.estimate, 1]) if is_open else result.high
        ax.plot([result.low, end], [height] * 2, marker=">" if is_open else "", markevery=[1], color="tab:blue")
        ax.plot(
            result.estimate, height, "o", color="tab:blue", label=f"estimate, with {100 * result.level:g}% interval"
        )
    elif not ax.lines:
        ax.axvline(result.estimate, color="tab:red", label="observed")
    ax.set_xlabel(with_unit("mutual information", result.base))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False, fontsize="small")
    return ax
