"""Plots of divergences."""

import numpy as np
from matplotlib.axes import Axes

from jaxrel.plot.axes import axes_or_new, literal, name_rows
from jaxrel.records.display import sample_names, unit_name
from jaxrel.records.divergence import Divergence, DivergenceTable
from jaxrel.records.tally import state_labels

_LABEL_ROOM = 0.16, 0.04  # the share of the axes' width and height that one state's name takes
_CANDIDATES = 5  # states to try for each name that is wanted


def divergence(
    result: Divergence, ax: Axes | None = None, names: tuple[str, str] = ("first", "second"), n_labels: int = 8
) -> Axes:
    """Each state's share of the second sample against its share of the first, in colour if it differs.

    A count of 0 is drawn as a half, on a dotted line. The `n_labels` states that differ most are named.
    """
    ax = axes_or_new(ax)
    sizes = result.counts.sum(axis=1, keepdims=True)
    shares = np.maximum(result.counts, 0.5) / sizes
    is_seen = result.counts.any(axis=0)
    differ = f"{result.n_differing:,} differ, at a false-discovery rate of {100 * result.false_discovery_rate:g}%"
    for chosen, color, label in (~result.differs, "0.6", "not shown to differ"), (result.differs, "tab:red", differ):
        ax.plot(*np.unique(shares[:, chosen & is_seen], axis=1), "o", markersize=3, color=color, label=label)
    ends = shares.min() / 1.5, shares.max() * 5
    ax.plot(ends, ends, color="0.3", linewidth=0.8)
    ax.axvline(0.5 / sizes[0, 0], color="0.7", linestyle=":", zorder=0)
    ax.axhline(0.5 / sizes[1, 0], color="0.7", linestyle=":", zorder=0)
    ax.set(xscale="log", yscale="log", xlim=ends, ylim=ends)
    ax.set(xlabel=f"share of {literal(names[0])}", ylabel=f"share of {literal(names[1])}")

    labels = np.arange(shares.shape[1]) if result.states is None else state_labels(result.states)
    taken: list[np.ndarray] = []
    for state in result.most_different[: _CANDIDATES * n_labels]:
        place = np.log(shares[:, state]) / np.log(ends[1] / ends[0])
        if len(taken) < n_labels and all(np.any(np.abs(place - other) > _LABEL_ROOM) for other in taken):
            taken.append(place)
            name = literal(str(labels[state])[:14])
            ax.annotate(name, tuple(shares[:, state]), (3, 2), textcoords="offset points", fontsize="small")
    interval = f"{100 * result.level:g}% interval {result.low:.3g} to {result.high:.3g}"
    ax.set_title(f"divergence {result.estimate:.3g} {unit_name(result.base)} ({interval})", fontsize="medium")
    ax.legend(loc="upper left", frameon=False, fontsize="small")
    return ax


def divergence_table(result: DivergenceTable, ax: Axes | None = None, cluster: bool = True) -> Axes:
    """The divergences as a heat map. With `cluster`, samples that are alike stand together."""
    from scipy.cluster.hierarchy import leaves_list, linkage

    ax = axes_or_new(ax)
    n = len(result.estimate)
    order = leaves_list(linkage(result.estimate[np.triu_indices(n, 1)], "average")) if cluster else np.arange(n)
    # The scale is the whole range, so that noise cannot look like structure.
    image = ax.imshow(result.estimate[np.ix_(order, order)], vmin=0, vmax=np.log(2) / np.log(result.base or np.e))
    ax.figure.colorbar(image, ax=ax, label=f"Jensen-Shannon divergence ({unit_name(result.base)})")
    ax.set(xticks=[], yticks=[], xlabel="samples in the same order")
    name_rows(ax, sample_names(result.names, n)[order], n)
    ax.tick_params(labelsize=np.clip(240 / n, 4, 10))
    return ax
