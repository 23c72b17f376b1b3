"""Plots of Critical Variable Selection."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jaxrel.plot.axes import axes_or_new, literal
from jaxrel.records.display import unit_name
from jaxrel.records.selection import SYMBOLS, Selection, SelectionSweep, SubsetScores

_MOST_NAMES = 30  # that fit along an axis; with more columns, only the best are named


def subset_scores(result: SubsetScores, ax: Axes | None = None) -> Axes:
    """Each subset's relevance against its resolution, coloured by its number of columns."""
    ax = axes_or_new(ax)
    points = ax.scatter(result.resolution, result.relevance, c=result.subsets.sum(axis=-1), vmin=0, s=12)
    ax.figure.colorbar(points, ax=ax, label="columns", ticks=MaxNLocator(integer=True))
    unit = unit_name(result.base)
    ax.set(xlabel=f"resolution ({unit})", ylabel=f"relevance ({unit})")
    return ax


def selection(result: Selection, ax: Axes | None = None) -> Axes:
    """How often each column is chosen, with the best subset in red, beside chance, the null and the share of gaps."""
    ax = axes_or_new(ax)
    frame = result.to_frame()
    numbered = result.names.dtype.kind in "iu"
    x = result.names if numbered else np.arange(len(frame))
    best = frame.in_best.to_numpy()
    ax.bar(x[best], result.frequency[best], color="tab:red", label="best subset")
    ax.bar(x[~best], result.frequency[~best], color="tab:blue")
    ax.axhline(result.n / len(x), color="0.4", linestyle="--", linewidth=0.8, label="chance")
    if "null_frequency" in frame:
        ax.plot(x, frame.null_frequency, "k_", markersize=4, label="shuffled")
    if result.gap_share is not None:
        ax.plot(x, result.gap_share, color="tab:orange", linewidth=0.8, drawstyle="steps-mid", label="gaps")
    if not numbered:
        shown = best | (len(x) <= _MOST_NAMES)
        ax.set_xticks(x[shown], [literal(name)[:24] for name in result.names[shown]], rotation=90, fontsize="small")
    title = f"n = {result.n}, {SYMBOLS[result.partition]} = {result.relevance:.3f} ({unit_name(result.base)})"
    title += f", p = {result.p_value:.2g}" if result.n_shuffles else ""
    ax.set(xlabel="column" if result.gap_share is None else "site", ylabel="share of runs", ylim=(0, 1.2), title=title)
    ax.legend(frameon=False, fontsize="x-small", ncols=4, loc="upper center", columnspacing=1, handlelength=1.2)
    return ax


def selection_sweep(result: SelectionSweep, ax: Axes | None = None) -> Axes:
    """Overlaps against the size of the subset, beside those on shuffled tables (Haimovici & Marsili 2015, figure 7)."""
    ax = axes_or_new(ax)
    order = np.argsort(result.sizes)
    sizes = result.sizes[order]
    for name, row in result.selections.items():
        own = [row[i].self_overlap for i in order]
        (line,) = ax.plot(sizes, own, "o-", markersize=4, label=f"{SYMBOLS[name]} with itself")
        if row[0].n_shuffles:
            shuffled = [row[i].null_overlap for i in order]
            ax.plot(sizes, shuffled, "x:", markersize=4, color=line.get_color(), label=f"{SYMBOLS[name]}, shuffled")
    if len(result.selections) > 1:
        ax.plot(sizes, result.overlap[order], "s-", markersize=4, label="H[K] with H[Q*]")
    ax.plot(sizes, [row[i].chance_overlap for i in order], "--", color="0.4", label="chance")
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="columns chosen", ylabel="overlap")
    ax.legend(frameon=False, fontsize="small")
    return ax
