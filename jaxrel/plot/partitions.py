"""Plots of partitions."""

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.ticker import MaxNLocator

from jaxrel.analysis.partitions.optimal import given_partition
from jaxrel.plot.axes import axes_or_new, one_sample
from jaxrel.records.display import position, unit_name
from jaxrel.records.partitions import Blocks, MergeHistory, Partition
from jaxrel.records.posterior import Draws, PartitionPosterior, RandomPartitions
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.studies import Scaling
from jaxrel.records.types import Which

_MOST_STEPS = 300
_NAMES = {
    "supported": "supported levels",
    "optimal": "blocks of Q*",
    "greedy": "blocks of the greedy Q*",
    "given": "posterior of each block",
}


def _bars(result: Blocks, ax: Axes, name: str) -> Axes:
    order = np.argsort(-result.probability)
    edges = np.append(0, np.cumsum(result.n_states[order])) + 0.5
    colors = colormaps["tab10"](order % 10).tolist()
    label = f"{name} ({len(order)})"
    ax.hlines(result.probability[order], edges[:-1], edges[1:], colors=colors, linewidth=4, label=label)
    ax.set(xscale="log", yscale="log", xlabel="rank of the state", ylabel="probability")
    ax.legend(frameon=False)
    return ax


def blocks(result: Blocks, ax: Axes | None = None) -> Axes:
    """Rank against probability: a bar for each block, in its own colour."""
    return _bars(result, axes_or_new(ax), _NAMES["given"])


def partition(result: Partition, ax: Axes | None = None, sample: Which = ()) -> Axes:
    """The plot of `blocks`, under the observed frequencies.

    For a batch, `sample` is the name or position of the sample to draw.
    """
    sample = position(sample, result.names)
    summary = result.blocks(sample)
    ax = axes_or_new(ax)
    counts = result.counts[sample]
    weights = None if result.multiplicity is None else result.multiplicity[sample][counts > 0]
    frequency, index = np.unique(counts[counts > 0], return_inverse=True)
    edges = np.append(0, np.cumsum(np.bincount(index, weights)[::-1])) + 0.5
    observed = frequency[::-1] / summary.n_observations.sum()
    ax.stairs(observed, edges, baseline=None, color="0.35", linewidth=0.8, label="observed frequency", zorder=3)
    return _bars(summary, ax, _NAMES[result.kind])


def merge_history(history: MergeHistory, ax: Axes | None = None) -> Axes:
    """The blocks' probabilities at each step from K up to the greedy Q* (Haimovici & Marsili 2015, figure 2).

    A history of more than 300 merges is drawn at 300 evenly spaced steps.
    """
    ax = axes_or_new(ax)
    steps = np.linspace(0, history.n_merges, min(history.n_merges + 1, _MOST_STEPS)).round().astype(int)
    labels = np.stack([history.labels(step) for step in steps])
    spectra = Spectrum(*(np.broadcast_to(field, labels.shape) for field in history.spectrum))
    probabilities = given_partition(spectra, labels, history.prior).probabilities
    ax.plot(probabilities, np.broadcast_to(steps[:, None], labels.shape), color="tab:blue", linewidth=0.6)
    for row, name, color in ((0, "K", "0.3"), (-1, "Q*", "tab:red")):
        ends = np.unique(probabilities[row])
        ax.plot(ends, np.full(len(ends), steps[row]), ".", color=color, label=f"{name}: {labels[row, -1] + 1} blocks")
    ax.set(xscale="log", xlabel="probability of a state", ylabel="merges")
    ax.yaxis.set_major_locator(MaxNLocator(integer=True))
    ax.legend(loc="lower center", bbox_to_anchor=(0.5, 1), ncols=2, frameon=False)
    return ax


def partition_posterior(result: PartitionPosterior, ax: Axes | None = None, sample: Which = ()) -> Axes:
    """The probability of a block boundary between each two neighbouring counts.

    For a batch, `sample` is the name or position of the sample to draw.
    """
    sample = position(sample, result.names)
    frequency = one_sample(result.spectrum.frequency, sample)
    frequency = frequency[frequency > 0].astype(float)
    ax = axes_or_new(ax)
    between = np.sqrt(frequency[:-1] * frequency[1:])
    ax.vlines(between, 0, result.boundary_probability[sample][: len(between)])
    ax.set(xscale="log", xlabel="count", ylabel="probability of a boundary", ylim=(0, 1.03))
    return ax


def draws(result: Draws, ax: Axes | None = None) -> Axes:
    """H[s] and H[Q] of each draw from a posterior."""
    ax = axes_or_new(ax)
    ax.plot(result.entropy, result.relevance, ".", alpha=0.3)
    unit = unit_name(result.base)
    ax.set(xlabel=f"entropy H[s] ({unit})", ylabel=f"relevance H[Q] ({unit})")
    return ax


def random_partitions(result: RandomPartitions, ax: Axes | None = None) -> Axes:
    """Where each run ended: its evidence, against its agreement with the greedy partition."""
    ax = axes_or_new(ax)
    ax.plot(result.rand_index, result.log_evidence - result.log_evidence.max(), ".", alpha=0.3)
    ax.set(xlabel="adjusted Rand index with the greedy partition", ylabel="log evidence less the best run's (nats)")
    return ax


def scaling(result: Scaling, ax: Axes | None = None) -> Axes:
    """The mean sizes of K and Q*, and their overlap, against the sample size (Haimovici & Marsili 2015, figure 3)."""
    ax = axes_or_new(ax)
    for name, label in (("n_classes", "blocks of K"), ("n_blocks", "blocks of Q*"), ("overlap", "overlap")):
        slope = result.exponents[name]
        ax.loglog(result.sample_sizes, getattr(result, name).mean(axis=1), "o-", label=f"{label}, slope {slope:.2f}")
    ax.set(xlabel="sample size", ylabel="number of blocks")
    ax.legend(frameon=False)
    return ax
