"""Plots of power laws."""

import numpy as np
from matplotlib.axes import Axes

from jaxrel.analysis.power_laws.fit import fitted_survival
from jaxrel.plot.axes import axes_or_new, one_sample
from jaxrel.records.display import position
from jaxrel.records.power_laws import HiddenFieldSample, PowerLaw
from jaxrel.records.types import Which


def power_law(result: PowerLaw, ax: Axes | None = None, sample: Which = ()) -> Axes:
    """The share of values at or above each one, with the fit over its tail.

    For a batch, `sample` is the name or position of the sample to draw.
    """
    sample = position(sample, result.names)
    value, weight = (one_sample(field, sample) for field in result.values)
    value = value[weight > 0]
    weight = weight[weight > 0]
    exponent, minimum, n_tail = (np.asarray(x)[sample].item() for x in (result.exponent, result.minimum, result.n_tail))
    ax = axes_or_new(ax)
    ax.loglog(value, np.cumsum(weight[::-1])[::-1] / weight.sum(), ".", label="data")
    tail = np.geomspace(minimum, value[-1], 128).round()
    label = f"exponent {exponent:.3f} from {minimum:,}"
    ax.loglog(tail, n_tail / weight.sum() * fitted_survival(exponent, minimum, tail), color="tab:red", label=label)
    ax.set(xlabel="value", ylabel="share of values at or above")
    ax.legend(frameon=False)
    return ax


def hidden_field(result: HiddenFieldSample, ax: Axes | None = None) -> Axes:
    """Each row's log probability against its field. The thinner the band, the more of log p the field explains."""
    ax = axes_or_new(ax)
    ax.plot(result.field, result.log_probability, ".", markersize=2, alpha=0.5, rasterized=True)
    ax.set(xlabel="hidden field", ylabel="log probability of the row (nats)")
    return ax
