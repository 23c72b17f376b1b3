"""Plots of entropy estimates."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes

from jaxrel.analysis.inputs.options import one_of
from jaxrel.plot.axes import axes_or_new, literal, name_rows, new_figure, one_sample, panels
from jaxrel.records.display import position, unit_name
from jaxrel.records.estimators import EntropyInterval, UnseenStates
from jaxrel.records.probabilities import Probabilities
from jaxrel.records.studies import Convergence
from jaxrel.records.types import Which

_MEASURES = {"bias": "bias ({})", "rmse": "RMSE ({})", "coverage": "coverage"}


def convergence(result: Convergence, measure: str = "rmse", ax: Axes | Sequence[Axes] | None = None) -> list[Axes]:
    """Each estimator's "bias", "rmse" or "coverage" against sample size, with standard errors.

    There is a panel per population, so `ax` must hold as many.
    """
    label = _MEASURES[one_of("measure", measure, _MEASURES)].format(unit_name(result.base))
    populations, estimators = (list(dict.fromkeys(row[i] for row in result.rows)) for i in (0, 2))
    axes = panels(new_figure(), len(populations)) if ax is None else [ax] if isinstance(ax, Axes) else list(ax)
    if len(axes) != len(populations):
        raise ValueError(f"{len(populations)} populations need as many axes, not {len(axes)}")
    for panel, population in zip(axes, populations, strict=True):
        lines = []
        for number, estimator in enumerate(estimators):
            rows = [row for row in result.rows if (row.population, row.estimator) == (population, estimator)]
            points = sorted((row.sample_size, getattr(row, measure), getattr(row, f"{measure}_se")) for row in rows)
            lines.append(panel.errorbar(*np.transpose(points), marker="os^"[number // 10 % 3], markersize=3))
        if measure != "rmse":
            panel.axhline(0 if measure == "bias" else result.level, color="0.5", linestyle="--", linewidth=0.8)
        elif any(row.rmse > 0 for row in result.rows if row.population == population):
            panel.set_yscale("log")
        panel.set(xscale="log", xlabel="sample size", ylabel=label, title=literal(population))
    axes[-1].legend(lines, map(literal, estimators), frameon=False, fontsize="small")
    return axes


def entropy_interval(result: EntropyInterval, ax: Axes | None = None) -> Axes:
    """Each sample's estimate with its interval. One that is open above ends in an arrow.

    Where rare states were filtered out there is no interval and the estimate is too low, so it is drawn as a bound.
    """
    ax = axes_or_new(ax)
    estimate, low, high = map(np.ravel, (result.estimate, result.low, result.high))
    row = np.arange(len(estimate))
    is_open = np.isinf(high)
    end = np.where(is_open, 1.15 * max(estimate.max(), high[np.isfinite(high)].max(initial=0)) + 0.1, high)
    ax.hlines(row, low, end)
    withheld = np.isnan(low)
    ax.plot(estimate[~withheld], row[~withheld], "o", color="tab:blue")
    ax.plot(end[is_open], row[is_open], ">", color="tab:blue")
    if withheld.any():
        ax.plot(estimate[withheld], row[withheld], ">", color="0.5", fillstyle="none", label="too low; no interval")
        ax.legend(frameon=False)
    ax.set_xlabel(f"entropy ({unit_name(result.base)}), with its {100 * result.level:g}% interval")
    name_rows(ax, result.names, len(row))
    return ax


def probabilities(result: Probabilities, ax: Axes | None = None, sample: Which = ()) -> Axes:
    """The estimated probability of a state against its count, beside the count's share of the sample.

    For a batch, `sample` is the name or position of the sample to draw.
    """
    sample = position(sample, result.names)
    counts = one_sample(result.counts, sample)
    ax = axes_or_new(ax)
    n_states = 1 if result.multiplicity is None else result.multiplicity[sample]
    seen = counts * n_states > 0
    count, first = np.unique(counts[seen], return_index=True)
    ax.plot(count, count / np.sum(counts * n_states), color="0.5", linewidth=0.8, label="count / sample size")
    if np.asarray(result.filtered)[sample]:
        ax.set_title("no estimate: rare states were filtered out", fontsize="medium")
    else:
        ax.plot(count, result.probabilities[sample][seen][first], "o", markersize=3, label="estimate")
        ax.set_title(f"unseen states hold {np.asarray(result.unseen_mass)[sample]:.1%}", fontsize="medium")
    ax.set(xscale="log", yscale="log", xlabel="count of the state", ylabel="probability")
    ax.legend(frameon=False)
    return ax


def unseen_states(result: UnseenStates, ax: Axes | None = None) -> Axes:
    """Each sample's two estimates of the chance that the next observation is a new state."""
    ax = axes_or_new(ax)
    row = np.arange(np.size(result.good_turing))
    ax.plot(np.ravel(result.good_turing), row, "o", label="Good-Turing")
    ax.plot(np.ravel(result.discovery_probability), row, "s", label="with a block of unseen states")
    ax.set(xscale="log", xlabel="probability of a new state")
    name_rows(ax, result.names, len(row))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax
