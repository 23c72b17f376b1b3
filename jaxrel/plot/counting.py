"""Plots of counts, and of a first analysis of them."""

import numpy as np
from matplotlib.axes import Axes

from jaxrel.analysis.informative.frontier import relevance_scale
from jaxrel.analysis.inputs.options import nats_per_unit
from jaxrel.plot.axes import axes_or_new, literal, one_sample
from jaxrel.records.display import unit_name
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.summary import Analysis
from jaxrel.records.tally import Tally, state_labels

_GREATEST = "greatest possible"
_UNIFORM = "equally likely states"
_N_RESOLUTIONS = 63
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
    """Each sample's resolution and relevance, between the relevance of equally likely states and the greatest possible.

    For one sample those two are curves. Samples of a batch differ in size, so each gets two marks of its own.
    """
    resolution, relevance = map(np.ravel, (result.resolution, result.relevance))
    ax = axes_or_new(ax)
    if len(resolution) == 1:
        size = np.ravel(result.sample_size)
        nats = nats_per_unit(result.base, size)
        grid = np.sort(np.append(np.linspace(0, np.log(size[0]), _N_RESOLUTIONS), resolution * nats))
        greatest, uniform = relevance_scale(np.repeat(size, len(grid)), grid)
        ax.plot(grid / nats, greatest / nats, "-", color="0.5", label=_GREATEST)
        ax.plot(grid / nats, uniform / nats, "--", color="0.5", label=_UNIFORM)
    else:
        greatest, uniform = map(np.ravel, (result.greatest_relevance, result.uniform_relevance))
        ax.vlines(resolution, uniform, greatest, color="0.8")
        ax.plot(resolution, greatest, "v", color="0.5", label=_GREATEST)
        ax.plot(resolution, uniform, "^", color="0.5", label=_UNIFORM)
    ax.plot(resolution, relevance, "o", label="sample")
    if result.names is not None and len(result.names) <= _MOST_NAMES:
        for name, x, y in zip(result.names, resolution, relevance, strict=True):
            ax.annotate(literal(name), (x, y), xytext=(5, 0), textcoords="offset points", va="center")
    ax.update_datalim([(0, 0)])
    unit = unit_name(result.base)
    ax.set(xlabel=f"resolution ({unit})", ylabel=f"relevance ({unit})")
    ax.legend(frameon=False)
    return ax
