"""Contacts between the columns of an alignment."""

from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jaxrel.plot.axes import axes_or_new, literal
from jaxrel.records.networks import DirectCouplings


def contact_map(result: DirectCouplings, ax: Axes | None = None, top: int | None = None, contacts: Any = None) -> Axes:
    """The scores below the diagonal, and the `top` ranked pairs above it: by default as many as there are columns.

    `contacts` lists the pairs of positions that touch in a known structure. They are drawn in grey, and mark each
    ranked pair as right or wrong.
    """
    ax, positions = axes_or_new(ax), result.positions
    first, second = result.ranked()
    low, span = positions.min(), np.ptp(positions) + 1
    scores = np.full((span, span), np.nan)
    scores[positions[first] - low, positions[second] - low] = result.scores[first, second]
    edges = low - 0.5, low + span - 0.5
    # A few pairs, often disulphide bonds, would leave all others pale.
    highest = max(result.scores[first, second][: len(positions) // 8 + 1].min() if len(first) else 1, 1e-12)
    image = ax.imshow(scores, "Blues", vmin=0, vmax=highest, origin="lower", extent=(*edges, *edges))
    ax.figure.colorbar(image, ax=ax, label="score", extend="max")
    x, y = (positions[index[: len(positions) if top is None else top]] for index in (first, second))
    size = float(np.clip((200 / span) ** 2, 2, 60))
    if contacts is None:
        ax.scatter(x, y, size, "black", linewidths=0, label=f"top {len(x)}")
    else:
        known = np.sort(np.asarray(contacts), axis=-1)
        if known.ndim != 2 or known.shape[1] != 2 or known.dtype == bool:
            raise ValueError(f"contacts must be pairs of positions, of shape (pairs, 2), not {known.shape}")
        right = np.isin(x + 1j * y, known[:, 0] + 1j * known[:, 1])
        ax.scatter(known[:, 0], known[:, 1], size, "0.82", marker="s", linewidths=0, label="in the structure")
        ax.scatter(x[right], y[right], size, "black", linewidths=0, label=f"right: {right.sum()}")
        ax.scatter(x[~right], y[~right], size, "tab:red", marker="x", label=f"wrong: {np.sum(~right)}")
    label = "position" if result.reference is None else f"position in {literal(str(result.reference)[:40])}"
    ax.set(xlim=edges, ylim=edges, xlabel=label, ylabel=label)
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, fontsize="small", handletextpad=0)
    return ax
