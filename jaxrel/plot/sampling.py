"""Plots of ensembles."""

import numpy as np
from matplotlib.axes import Axes

from jaxrel.plot.axes import axes_or_new, literal
from jaxrel.records.estimators import MutualInformation
from jaxrel.records.sampling import Bootstrap, Simulation


def histogram(
    result: Bootstrap | Simulation | MutualInformation, ax: Axes | None = None, sample: int | tuple[int, ...] = ()
) -> Axes:
    """The values of a bootstrap, a simulation or a permutation null, with a line at the observed one.

    For a batch, `sample` is the position of the sample to draw.
    """
    is_null = isinstance(result, MutualInformation)
    name, values = (
        ("mutual information", result.null)
        if isinstance(result, MutualInformation)
        else (result.statistic, result.samples[sample])
    )
    if values.ndim != 1:
        raise ValueError(f"this is a batch of shape {values.shape[:-1]}; choose one with sample=")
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
    ax.set(xlabel=literal(name), ylabel="shuffles" if is_null else "samples")
    return ax
