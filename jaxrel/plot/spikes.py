"""Spikes, their words and their multiscale relevance."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes

from jaxrel.plot.axes import axes_or_new, literal
from jaxrel.records.curves import MultiscaleRelevance
from jaxrel.records.spikes import Spikes, SpikeWords

_MOST_NAMES = 25  # that fit along an axis


def raster(spikes: Spikes, ax: Axes | None = None) -> Axes:
    """A tick for each spike, in a band for each unit. Within a band each trial has a row. Zoom with `set_xlim`."""
    ax = axes_or_new(ax)
    n_units = len(spikes.units)
    trials = spikes.trials or [np.zeros(len(train)) for train in spikes.trains]
    n_trials = max(trial.max(initial=0) for trial in trials) + 1
    height = np.clip(200 / (n_units * n_trials), 1, 20)
    for unit, (train, trial) in enumerate(zip(spikes.trains, trials, strict=True)):
        rows = unit - 0.5 + (trial + 0.5) / n_trials
        ax.plot(train, rows, "|", markersize=height, markeredgewidth=0.5, rasterized=True)
    named = range(0, n_units, -(-n_units // _MOST_NAMES))
    ax.set_yticks(named, [literal(spikes.units[unit])[:24] for unit in named], fontsize="small")
    ax.set(xlabel="time (s)", ylabel="unit", ylim=(n_units - 0.5, -0.5))
    return ax


def spike_words(result: SpikeWords, ax: Axes | None = None) -> Axes:
    """Each word as a column, darker where there are more spikes. A red line marks the start of a new trial."""
    ax = axes_or_new(ax)
    ax.imshow(result.words.T, cmap="Greys", vmin=0, aspect="auto")
    ax.vlines(np.flatnonzero(np.diff(result.trials)) + 0.5, *ax.get_ylim(), color="tab:red", linewidth=0.8)
    ax.locator_params(integer=True)
    ax.set(xlabel="word", ylabel="letter")
    return ax


def multiscale_curves(result: MultiscaleRelevance, ax: Axes | None = None) -> Axes:
    """Each train's curve, coloured by its area. The highest and the lowest are named."""
    ax = axes_or_new(ax)
    area = np.atleast_1d(result.area)
    ranked = np.argsort(area)[: np.isfinite(area).sum()]
    for rank, train in enumerate(ranked):
        x, y = (np.atleast_2d(values)[train] for values in (result.resolution, result.relevance))
        named = rank in (0, len(ranked) - 1)
        ax.plot(
            np.sort(x),
            y[np.argsort(x)],
            color=colormaps["viridis"](0.85 * rank / len(ranked)),
            linewidth=1.6 if named else 0.4,
            zorder=2 + named,
            label=f"unit {literal(result.names[train]):.24}: {area[train]:.3f}" if named else None,
        )
    ax.set(xlabel="resolution / log M", ylabel="relevance / log M", xlim=(0, 1), ylim=(0, None))
    ax.legend(frameon=False, fontsize="small")
    return ax


def multiscale_relevance(result: MultiscaleRelevance, ax: Axes | None = None) -> Axes:
    """Each train's area against its number of spikes, over the null's mean and two standard deviations."""
    ax = axes_or_new(ax)
    ax.semilogx(result.n_spikes, result.area, "o", markersize=4, label="recorded")
    if result.null_area.size:
        ax.errorbar(result.n_spikes, result.null_mean, 2 * result.null_std, fmt="_", color="0.5", label="uniform")
        ax.legend(frameon=False, fontsize="small")
    ax.set(xlabel="spikes", ylabel="multiscale relevance")
    return ax
