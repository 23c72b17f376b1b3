"""Plots of ensembles."""

import numpy as np
from matplotlib.axes import Axes

from jaxrel.plot.axes import axes_or_new, literal, one_sample
from jaxrel.records.estimators import MutualInformation
from jaxrel.records.sampling import Bootstrap, Simulation


def histogram(
    result: Bootstrap | Simulation | MutualInformation, ax: Axes | None = None, sample: int | tuple[int, ...] = ()
) -> Axes:
    """The values of a bootstrap, a simulation or a permutation null, with a line at the observed one.

    For a batch, `sample` is the position of the sample to draw.
    """
    if isinstance(result, MutualInformation):
        name, unit, values = "mutual information", f"{result.null_kind}s", result.null
    else:
        name, unit, values = result.statistic, "samples", one_sample(result.samples, sample)
    ax = axes_or_new(ax)
    values = values[np.isfinite(values)]
    is_discrete = values.dtype.kind in "iu" and np.ptp(values) < 100
    edges = (
        np.arange(values.min(), values.max() + 2) - 0.5 if is_discrete else np.histogram_bin_edges(values.round(10), 40)
    )
    ax.hist(values.round(10), edges.tolist(), color="0.7")
    if not isinstance(result, Simulation):
        ax.axvline(np.asarray(result.estimate)[sample].item(), color="tab:red", label="observed")
        ax.legend(frameon=False)
    ax.set(xlabel=literal(name), ylabel=unit)
    return ax
