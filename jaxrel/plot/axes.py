"""What all plots share."""

from matplotlib.axes import Axes


def axes_or_new(ax: Axes | None) -> Axes:
    """`ax`, or the axes of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot  # only now, as it chooses a backend

    return pyplot.subplots(layout="constrained")[1]
