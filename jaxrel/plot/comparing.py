"""Plots of samples brought to a common size."""

from collections.abc import Hashable, Iterable, Mapping
from functools import partial
from typing import NamedTuple, TypeAlias

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import to_hex
from matplotlib.lines import Line2D

from jaxrel.analysis.comparing.extrapolation import intervals_at
from jaxrel.analysis.inputs.containers import is_pandas
from jaxrel.analysis.inputs.options import nats_per_unit
from jaxrel.plot.axes import axes_or_new, literal, name_rows, with_unit
from jaxrel.records.display import sample_names
from jaxrel.records.extrapolation import REACH, Extrapolation, RichnessBound, SizeNeeded
from jaxrel.records.groups import Comparison
from jaxrel.records.rarefaction import Rarefaction, RarefactionCurve

Groups: TypeAlias = Iterable[Hashable] | Mapping[Hashable, Hashable] | None
"""Each sample's group: in the order of the samples, or by their names."""

_N_COLOURS = 10
_MOST_NAMED = 40  # at the ends of their curves; more names would hide each other
_MOST_BANDS = 40  # more would merge into one


class _Curves(NamedTuple):
    """A row for each sample."""

    size: np.ndarray
    value: np.ndarray
    low: np.ndarray
    high: np.ndarray


def at_size(result: Rarefaction | Comparison) -> str:
    """The label of a rarefied statistic."""
    where = f"size {np.max(result.size):,}" if result.coverage is None else f"coverage {result.coverage:.3g}"
    return f"{with_unit(result.statistic, result.base)} at {where}"


def _rarefied(result: Rarefaction | RarefactionCurve, n_sizes: int) -> _Curves:
    """The means over subsamples, with the population's intervals stretched to hold them; NaN where there are none."""
    size, mean = (np.reshape(x, (-1, n_sizes)) for x in (result.size, result.mean))
    if result.spectrum is None:
        return _Curves(size, mean, *np.full((2, *mean.shape), np.nan))
    low, high = intervals_at(result.spectrum, size, result.statistic) / nats_per_unit(result.base, size)
    return _Curves(size, mean, np.minimum(low, mean), np.maximum(high, mean))


def _draw_rows(ax: Axes, curves: _Curves, names: np.ndarray | None) -> None:
    """A dot and a bar for each sample. A bar that is open above ends in an arrow."""
    value, low, high = map(np.ravel, curves[1:])
    row = np.arange(len(value))
    is_open = np.isinf(high)
    shown = np.concatenate([value, low, high])
    end = np.where(is_open, 1.5 * shown[np.isfinite(shown)].max(initial=1), high)
    ax.plot(value, row, "o", color="C0")
    ax.hlines(row, low, end, color="C0")
    ax.plot(end[is_open], row[is_open], ">", color="C0")
    name_rows(ax, names, len(row))


def _group_of_each(groups: Groups, names: np.ndarray) -> list[Hashable]:
    if groups is None:
        return list(range(len(names)))
    if isinstance(groups, Mapping) or (is_pandas(groups, "Series") and groups.index.isin(names).any()):
        if unknown := [name for name in names.tolist() if name not in groups]:
            raise ValueError(f"groups has no entry for sample {unknown[0]!r}")
        return [groups[name] for name in names.tolist()]
    if len(listed := list(groups)) != len(names):
        raise ValueError(f"groups has {len(listed):,} entries, for {len(names):,} samples")
    return listed


def _palette(n: int) -> list[str]:
    """So many different colours."""
    if n <= _N_COLOURS:
        return [f"C{number}" for number in range(n)]
    return [to_hex(colour) for colour in colormaps["turbo"](np.linspace(0, 1, n))]


def _name_ends(ax: Axes, curves: _Curves, names: np.ndarray, colours: list[str]) -> None:
    for size, value, name, colour in zip(curves.size, curves.value, names, colours, strict=True):
        last = np.where(np.isnan(value), 0, size).argmax()
        ax.annotate(literal(name), (size[last], value[last]), (2, 0), textcoords="offset points", color=colour, size=6)
    ax.set_xmargin(0.1)


def _draw_curves(ax: Axes, curves: _Curves, own: np.ndarray | None, names: np.ndarray | None, groups: Groups) -> None:
    """Solid up to each sample's `own` size, dashed to ten times that, and dotted past it."""
    names = sample_names(names, len(curves.size))
    labels = [str(label) for label in _group_of_each(groups, names)]
    number_of = {label: number for number, label in enumerate(dict.fromkeys(labels))}
    is_named = len(names) <= _MOST_NAMED
    palette = _palette(len(number_of)) if is_named or groups is not None else ["C0"] * len(number_of)
    colours = [palette[number_of[label]] for label in labels]
    few = len(names) <= _N_COLOURS
    draw_line = partial(ax.plot, linewidth=1.5 if few else 0.8, alpha=1 if is_named else 0.5)
    for row, colour in enumerate(colours):
        size, value, low, high = (x[row, curves.size[row].argsort()] for x in curves)
        times = np.zeros(len(size)) if own is None else size / own[row]
        for start, stop, dashes in (-1, 1, "-"), (1, REACH, "--"), (REACH, np.inf, ":"):
            first, last = np.searchsorted(times, [start, stop], "right")
            if first < last:
                part = slice(max(first - 1, 0), last)
                draw_line(size[part], value[part], color=colour, linestyle=dashes)
        if (times == 1).any():
            ax.plot(size[times == 1], value[times == 1], "o", color=colour, markersize=5 if few else 2)
        if len(names) <= _MOST_BANDS and np.isfinite(low).any():
            ax.fill_between(size, low, high, color=colour, alpha=0.2 if few else 0.08, linewidth=0)
    if groups is not None or 1 < len(names) <= _N_COLOURS:
        keys = [Line2D([], [], color=colour) for colour in palette]
        ax.legend(keys, map(literal, names if groups is None else number_of), frameon=False, fontsize="small")
    elif is_named and not few:
        _name_ends(ax, curves, names, colours)


def _interval_note(curves: _Curves, level: float) -> str:
    return f", with {100 * level:g}% intervals" if np.isfinite(curves.low).any() else ""


def rarefaction(result: Rarefaction, ax: Axes | None = None) -> Axes:
    """Each sample's rarefied statistic, with the population's 95% interval if `extrapolate` has one for it."""
    ax = axes_or_new(ax)
    _draw_rows(ax, _rarefied(result, 1), result.names)
    ax.set(xlabel=at_size(result))
    return ax


def rarefaction_curve(result: RarefactionCurve, ax: Axes | None = None, groups: Groups = None) -> Axes:
    """Each sample's statistic against size, coloured by its group if `groups` are given.

    Up to 40 samples are named, and get the population's 95% interval as a band if `extrapolate` has one.
    """
    ax = axes_or_new(ax)
    _draw_curves(ax, _rarefied(result, np.shape(result.size)[-1]), None, result.names, groups)
    ax.set(xlabel="subsample size", ylabel=with_unit(result.statistic, result.base))
    return ax


def extrapolation(result: Extrapolation, ax: Axes | None = None, groups: Groups = None) -> Axes:
    """Each sample's curve and interval: solid up to its own size, dashed past it, and dotted where it is a guess.

    Names and `groups` are as in `rarefaction_curve`. With one size, each sample gets a dot and a bar.
    """
    ax = axes_or_new(ax)
    own = np.ravel(result.sample_size)
    curves = _Curves(*(np.reshape(x, (len(own), -1)) for x in (result.size, result.estimate, result.low, result.high)))
    label = f"expected {with_unit(result.statistic, result.base)}"
    if curves.size.shape[1] == 1:
        _draw_rows(ax, curves, result.names)
        where = f" at size {curves.size[0, 0]:,}" if np.ptp(curves.size) == 0 else ""
        ax.set(xlabel=label + where + _interval_note(curves, result.level))
    else:
        _draw_curves(ax, curves, own, result.names, groups)
        note = _interval_note(curves, result.level) if len(own) <= _MOST_BANDS else ""
        ax.set(xlabel="sample size", ylabel=label + note)
    return ax


def size_needed(result: SizeNeeded, ax: Axes | None = None) -> Axes:
    """Each sample's needed size with its interval, and a tick at its own size."""
    ax = axes_or_new(ax)
    curves = _Curves(*map(np.ravel, (result.sample_size, result.estimate, result.low, result.high)))
    _draw_rows(ax, curves, result.names)
    ax.plot(curves.size, np.arange(len(curves.size)), "|", color="black", markersize=10, label="the sample's own size")
    ax.set_xscale("log" if result.only_bounds.any() else "linear")
    ax.set(xlabel=f"size for a coverage of {result.coverage:g}{_interval_note(curves, result.level)}")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    return ax


def richness_bound(result: RichnessBound, ax: Axes | None = None) -> Axes:
    """Each sample's Chao1 on an arrow that starts at its lower limit and has no end, and a tick at the states seen."""
    ax = axes_or_new(ax)
    n_seen, chao1, at_least = map(np.ravel, (result.n_seen, result.chao1, result.at_least))
    _draw_rows(ax, _Curves(n_seen, chao1, at_least, at_least + np.inf), result.names)
    ax.plot(n_seen, np.arange(len(n_seen)), "|", color="black", markersize=10, label="states seen")
    ax.set(xlabel="states in the population: Chao1, a lower bound")
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), frameon=False)
    return ax
