"""The plot of a comparison of groups."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection

from jaxrel.plot.axes import axes_or_new, literal
from jaxrel.plot.comparing import at_size
from jaxrel.records.groups import Comparison

_MARKERS = "os^"  # for each round of the ten colours
_MOST_JOINED = 200  # samples; the lines of more would hide the points


def _join_subjects(ax: Axes, result: Comparison, x: np.ndarray, y: np.ndarray) -> None:
    """A faint line through each subject's samples, in the order of the tested variable."""
    if result.subjects is None or result.design not in ("within", "mixed") or len(x) > _MOST_JOINED:
        return
    paths: dict[object, list[tuple[float, float]]] = {}
    for sample in np.argsort(result.labels if result.variable is None else result.variable, kind="stable"):
        paths.setdefault(result.subjects[sample], []).append((x[sample], y[sample]))
    ax.add_collection(LineCollection(list(paths.values()), colors="0.8", linewidths=0.7, zorder=0))


def _by_group(ax: Axes, result: Comparison) -> None:
    x = result.labels.astype(float)
    for number, mean in enumerate(result.means):
        members = result.labels == number
        x[members] += np.linspace(-0.2, 0.2, members.sum())
        ax.plot(x[members], result.values[members], "o", alpha=0.7, markersize=4)
        ax.hlines(mean, number - 0.3, number + 0.3, color="black", zorder=3)
    _join_subjects(ax, result, x, result.values)
    ax.set_xticks(range(len(result.groups)), map(literal, result.groups), rotation=90 * (len(result.groups) > 6))
    ax.set(ylabel=at_size(result), xlim=(-0.6, len(result.groups) - 0.4))


def _trend(ax: Axes, result: Comparison, x: np.ndarray) -> None:
    ax.plot(x, result.values, "o", alpha=0.5, markersize=3)
    ends = np.array([x.min(), x.max()])
    ax.plot(ends, result.values.mean() + result.difference * (ends - x.mean()), color="black")
    _join_subjects(ax, result, x, result.values)
    ax.set(xlabel=literal(result.variable_name), ylabel=at_size(result))


def _ordination(ax: Axes, result: Comparison, divergences: np.ndarray) -> None:
    """The first two principal coordinates, with the divergences as squared distances."""
    from scipy.linalg import eigh

    gram = -(divergences - divergences.mean(axis=0) - divergences.mean(axis=1)[:, None] + divergences.mean()) / 2
    spread, directions = eigh(gram, subset_by_index=(len(gram) - 2, len(gram) - 1))
    directions *= np.sign(directions[np.abs(directions).argmax(axis=0), [0, 1]])
    y, x = (directions * np.sqrt(np.maximum(spread, 0))).T
    if result.variable is not None:
        points = ax.scatter(x, y, c=result.variable, s=14)
        ax.figure.colorbar(points, ax=ax, label=literal(result.variable_name))
    else:
        members = [result.labels == number for number in range(len(result.groups))]
        drawn = [ax.plot(x[m], y[m], _MARKERS[i // 10], alpha=0.7, markersize=4)[0] for i, m in enumerate(members)]
        ax.legend(drawn, map(literal, result.groups), fontsize="small")
    _join_subjects(ax, result, x, y)
    second, first = np.clip(spread / (gram.trace() or 1), 0, 1)
    ax.set(xlabel=f"first principal coordinate ({first:.0%})", ylabel=f"second principal coordinate ({second:.0%})")


def comparison(result: Comparison, ax: Axes | None = None) -> Axes:
    """Each sample's rarefied statistic, by group with a bar at its mean, or against a numeric variable with the slope.

    For "composition" it is a map on which samples lie about as far apart as the roots of their divergences.
    """
    ax = axes_or_new(ax)
    if result.divergences is not None:
        _ordination(ax, result, result.divergences)
    elif result.variable is not None:
        _trend(ax, result, result.variable)
    else:
        _by_group(ax, result)
    ax.set_title(f"p = {result.p_value:.2g}")
    return ax
