"""The columns of an alignment, and the contacts between them."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator
from numpy.typing import ArrayLike

from jaxrel.plot.axes import axes_or_new, literal
from jaxrel.plot.networks import name_ticks
from jaxrel.records.alignment import Alignment
from jaxrel.records.networks import DirectCouplings


def _position_label(reference: str | None) -> str:
    return "position" if reference is None else f"position in {literal(str(reference)[:40])}"


def _legend_above(ax: Axes) -> None:
    ax.legend(frameon=False, loc="lower center", bbox_to_anchor=(0.5, 1), ncols=3, fontsize="small", handletextpad=0.3)


def alignment(alignment: Alignment, ax: Axes | None = None) -> Axes:
    """How conserved each column is, and how gappy: the shares of the sequences with its residue, and with a gap."""
    ax = axes_or_new(ax)
    residues = alignment.residues
    conserved = (alignment.letters == list(map(ord, residues))).mean(axis=0) * (residues != "-")
    whose = "commonest" if alignment.reference_letters is None else "reference's"
    ax.bar(alignment.positions, conserved, width=1, label=f"the {whose} residue")
    ax.bar(alignment.positions, -alignment.gap_share, width=1, bottom=1, color="0.75", label="a gap (from the top)")
    name_ticks(ax.xaxis, alignment.positions, np.char.add(residues, alignment.positions.astype(str)))
    ax.set(xlabel=_position_label(alignment.reference), ylabel="share of the sequences", ylim=(0, 1), xmargin=0)
    _legend_above(ax)
    return ax


def _draw_scores(ax: Axes, result: DirectCouplings) -> None:
    first, second = result.ranked()
    ranked = result.scores[first, second]
    places = result.positions - result.positions.min()
    scores = np.full((places.max() + 1,) * 2, np.nan)
    scores[places[first], places[second]] = ranked
    edges = result.positions.min() - 0.5, result.positions.max() + 0.5
    # A few pairs, often disulphide bonds, would leave all others pale.
    highest = max(ranked[: len(places) // 8 + 1].min() if len(ranked) else 1, 1e-12)
    image = ax.imshow(scores, "Blues", vmin=0, vmax=highest, origin="lower", extent=(*edges, *edges))
    ax.figure.colorbar(image, ax=ax, label="score", extend="max")
    ax.set(xlim=edges, ylim=edges)


def contact_map(
    result: DirectCouplings, ax: Axes | None = None, top: int | None = None, contacts: ArrayLike | None = None
) -> Axes:
    """The scores below the diagonal, and the `top` ranked pairs above it: by default as many as there are columns.

    `contacts` lists the pairs of positions that touch in a known structure. They are drawn in grey, and mark each
    ranked pair as right or wrong.
    """
    ax = axes_or_new(ax)
    _draw_scores(ax, result)
    positions = result.positions
    x, y = (positions[index[: len(positions) if top is None else top]] for index in result.ranked())
    size = float(np.clip((200 / (np.ptp(positions) + 1)) ** 2, 2, 60))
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
    for axis in (ax.xaxis, ax.yaxis):
        axis.set_label_text(_position_label(result.reference))
        if result.names is None:
            axis.set_major_locator(MaxNLocator(integer=True))
        else:
            name_ticks(axis, positions, result.names)
    _legend_above(ax)
    return ax
