"""The plot of serial dependence."""

from matplotlib.axes import Axes

from jaxrel.plot.axes import axes_or_new
from jaxrel.records.dependence import SerialDependence


def serial_dependence(result: SerialDependence, ax: Axes | None = None) -> Axes:
    """The two signals of dependence against the lag, with a line at the block length if there is dependence."""
    ax = axes_or_new(ax)
    ax.set_yscale("symlog", linthresh=1)  # a correlation stays below 1, and the excess can reach the number of states
    ax.plot(result.lag, result.excess_repeats, ".-", label="excess of repeats")
    ax.plot(result.lag, result.surprise_correlation, ".-", label="autocorrelation of surprise")
    if result:
        ax.axvline(result.block_length, color="tab:red", linestyle="--", label=f"block length {result.block_length:,}")
    ax.set(xscale="log", xlabel="lag", ylabel="dependence", title=f"{result.order} observations")
    ax.legend(frameon=False)
    return ax
