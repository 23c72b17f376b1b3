"""Plots of how well a maximum-entropy model describes its data."""

from typing import Literal

import numpy as np
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jaxrel.plot.axes import axes_or_new
from jaxrel.records.equilibrium import IsingFit, MomentMatch

_LABELS = {"covariances": "covariance of a pair in the data", "rates": "rate of a unit in the data"}


def _measured(match: MomentMatch | None) -> MomentMatch:
    if match is None:
        raise ValueError("this fit holds no moments; fit again with the method 'exact' or 'chains'")
    return match


def moments(fit: IsingFit, ax: Axes | None = None, kind: Literal["covariances", "rates"] = "covariances") -> Axes:
    """How far each of the model's covariances, or rates, is from the data's, in standard errors of the data."""
    if kind not in _LABELS:
        raise ValueError(f"kind must be 'covariances' or 'rates', not {kind!r}")
    match = _measured(getattr(fit, kind))
    ax = axes_or_new(ax)
    ax.axhspan(-2, 2, color="0.9", label="2 standard errors")
    gaps = (match.model - match.data) / match.standard_error
    ax.plot(match.data, gaps, ".", markersize=3, rasterized=True, label=f"mismatch {match.mismatch:.2f}")
    reach = 1.3 * np.abs(gaps).max(initial=2.5)
    ax.set(xlabel=_LABELS[kind], ylabel="model less data (standard errors)", ylim=(-reach, reach))
    ax.legend(frameon=False, loc="upper right", ncols=2)
    return ax


def activity(fit: IsingFit, ax: Axes | None = None) -> Axes:
    """How often each number of units is up at once: in the data, in the model, and were the units independent."""
    seen, model, _ = _measured(fit.activity)
    independent = np.ones(1)
    for rate in _measured(fit.rates).data:
        independent = np.convolve(independent, [1 - rate, rate])
    least = 0.1 / fit.sample_size
    ax = axes_or_new(ax)
    for chances, style, label in (seen, "ko", "data"), (model, "C0-", "model"), (independent, "C7--", "independent"):
        ax.semilogy(np.where(chances > least, chances, np.nan), style, markersize=4, label=label)
    ax.xaxis.set_major_locator(MaxNLocator(integer=True))
    ax.set(xlabel="units that are up", ylabel="probability")
    ax.legend(frameon=False)
    return ax
