"""Plots of counts, and of a first analysis of them."""

import numpy as np
from matplotlib.axes import Axes

from jaxrel.plot.axes import axes_or_new, literal, one_sample
from jaxrel.records.display import unit_name
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.summary import Analysis
from jaxrel.records.tally import Tally, state_labels

_MOST_NAMES = 12  # samples whose names fit beside their points


def spectrum(result: Spectrum, ax: Axes | None = None, sample: int | tuple[int, ...] = ()) -> Axes:
    """The number of states with each count. For a batch, `sample` is the position of the sample to draw."""
    frequency, multiplicity = (one_sample(np.asarray(field), sample) for field in result)
    ax = axes_or_new(ax)
    ax.loglog(frequency[multiplicity > 0], multiplicity[multiplicity > 0], ".")
    ax.set(xlabel="count", ylabel="number of states")
    return ax


def tally(result: Tally, ax: Axes | None = None, n_states: int = 20) -> Axes:
    """A bar for each of the `n_states` commonest states."""
    shown = np.argsort(-result.counts, kind="stable")[:n_states]
    ax = axes_or_new(ax)
    names = [literal(f"{name!s:.40}") for name in state_labels(result.states[shown])]
    ax.barh(np.arange(len(shown)), result.counts[shown], tick_label=names)
    ax.set(xlabel="count", ylabel=f"the {len(shown)} commonest of {len(result):,} states", ylim=(len(shown), -1))
    return ax


def analysis(result: Analysis, ax: Axes | None = None) -> Axes:
    """Each sample's resolution and relevance, with the relevance of uniform draws and the most that is possible."""
    resolution, relevance = map(np.ravel, (result.resolution, result.relevance))
    ax = axes_or_new(ax)
    ax.vlines(resolution, result.uniform_relevance, result.greatest_relevance, color="0.8")
    ax.plot(resolution, np.ravel(result.greatest_relevance), "v", color="0.5", label="upper bound")
    ax.plot(resolution, np.ravel(result.uniform_relevance), "^", color="0.5", label="uniform draws")
    ax.plot(resolution, relevance, "o", label="sample")
    if result.names is not None and len(result.names) <= _MOST_NAMES:
        for name, x, y in zip(result.names, resolution, relevance, strict=True):
            ax.annotate(literal(name), (x, y), xytext=(5, 0), textcoords="offset points", va="center")
    ax.update_datalim([(0, 0)])
    unit = unit_name(result.base)
    ax.set(xlabel=f"resolution ({unit})", ylabel=f"relevance ({unit})")
    ax.legend(frameon=False)
    return ax
