"""Plots of ensembles."""

import numpy as np
from matplotlib.axes import Axes

from jaxrel.plot.axes import axes_or_new, one_sample, with_unit
from jaxrel.records.display import position
from jaxrel.records.estimators import MutualInformation
from jaxrel.records.reduction import Reduction
from jaxrel.records.sampling import Bootstrap, Simulation
from jaxrel.records.types import Which


def _bars(ax: Axes, values: np.ndarray) -> None:
    values = values[np.isfinite(values)]
    is_discrete = values.dtype.kind in "iu" and np.ptp(values) < 100
    edges = (
        np.arange(values.min(), values.max() + 2) - 0.5 if is_discrete else np.histogram_bin_edges(values.round(10), 40)
    )
    ax.hist(values.round(10), edges.tolist(), color="0.7")


def histogram(
    result: Bootstrap | Simulation | Reduction | MutualInformation,
    ax: Axes | None = None,
    sample: Which = (),
) -> Axes:
    """The values of a bootstrap, a simulation or a permutation null, with a line at the observed one.

    For a batch, `sample` is the name or position of the sample to draw.
    """
    sample = position(sample, None if isinstance(result, MutualInformation) else result.names)
    ax = axes_or_new(ax)
    name = "mutual information" if isinstance(result, MutualInformation) else result.statistic
    counted = f"{result.null_kind}s".replace("_", " ") if isinstance(result, MutualInformation) else "samples"
    if isinstance(result, Reduction):
        ax.stairs(one_sample(result.histogram, sample)[1:-1], result.edges[sample][1:-1], fill=True, color="0.7")
    elif isinstance(result, MutualInformation):
        _bars(ax, result.null)
    else:
        _bars(ax, one_sample(result.samples, sample))
    marked = result.score if isinstance(result, MutualInformation) else getattr(result, "estimate", None)
    if marked is not None and np.isfinite(observed := np.asarray(marked)[sample].item()):
        ax.axvline(observed, color="tab:red", label="observed")
        ax.legend(frameon=False)
    ax.set(xlabel=with_unit(name, result.base), ylabel=counted)
    return ax
