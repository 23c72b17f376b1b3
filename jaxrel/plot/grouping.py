"""The plot of groups of variables."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.patches import Rectangle

from jaxrel.plot.axes import axes_or_new, literal
from jaxrel.records.grouping import VariableGroups

_MOST_NAMES = 60  # that fit along an axis


def variable_groups(result: VariableGroups, ax: Axes | None = None) -> Axes:
    """Each pair's chance of sharing a group, with the columns sorted by group and a frame around each firm one."""
    ax = axes_or_new(ax)
    order = np.lexsort((result.is_weak, result.labels))
    image = ax.imshow(result.together[np.ix_(order, order)], vmin=0, vmax=1, cmap="Blues", interpolation="nearest")
    ax.figure.colorbar(image, ax=ax, label=f"{'chance' if result.is_exact else 'rough chance'} of sharing a group")
    sizes = np.bincount(result.labels)
    firm_sizes = np.bincount(result.labels[~result.is_weak], minlength=len(sizes))
    for start, size in zip(sizes.cumsum() - sizes - 0.5, firm_sizes, strict=True):
        if size > 1:
            ax.add_patch(Rectangle((start, start), size, size, fill=False, edgecolor="tab:red", linewidth=1.5))
    shown = np.arange(0, len(order), -(-len(order) // _MOST_NAMES))
    names = [literal(name)[:24] for name in result.names[order[shown]]]
    font_size = min(9, 220 / len(shown))
    ax.set_xticks(shown, names, rotation=90, fontsize=font_size)
    ax.set_yticks(shown, names, fontsize=font_size)
    best = "the best groups" if result.is_exact else "the best groups found"
    ax.set_title(best if result.firm_groups else "no group stands out from chance")
    return ax
