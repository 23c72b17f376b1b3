"""Moments, extremes and a histogram of more replicates than can be kept."""

from typing import NamedTuple

import numpy as np

from jaxrel.records.reduction import Reduction
from jaxrel.runtime.hosts import n_devices

FIRST_SEGMENT = 4096  # the replicates that fix the histogram's edges
_N_BINS = 256


class Totals(NamedTuple):
    """Of one statistic so far, with an entry for each row of the batch."""

    n: np.ndarray
    mean: np.ndarray
    squares: np.ndarray
    """The sum of the squared distances from the mean."""
    minimum: np.ndarray
    maximum: np.ndarray
    best: np.ndarray
    edges: np.ndarray
    histogram: np.ndarray
    estimate: np.ndarray


def _empty(values: np.ndarray) -> Totals:
    """No replicates yet, with bins over twice the range of `values`."""
    low, high = (np.nan_to_num(extreme.reduce(values)) for extreme in (np.fmin, np.fmax))
    margin = np.where(high > low, high - low, 1) / 2
    edges = np.linspace(low - margin, high + margin, _N_BINS - 1, axis=1)
    edges = np.pad(edges, ((0, 0), (1, 1)), constant_values=((0, 0), (-np.inf, np.inf)))
    zeros, none, histogram = np.zeros(len(low)), np.zeros(len(low), np.int64), np.zeros((len(low), _N_BINS), np.int64)
    return Totals(none, zeros, zeros, zeros + np.inf, zeros - np.inf, none, edges, histogram, zeros + np.nan)


def _added(old: Totals, values: np.ndarray, first: int) -> Totals:
    """With more replicates, by the pairwise rule of Chan, Golub & LeVeque. NaN is left out."""
    known = ~np.isnan(values)
    n_new, n = known.sum(axis=0), old.n + known.sum(axis=0)
    mean = np.nansum(values, axis=0) / np.maximum(n_new, 1)
    shift, share = mean - old.mean, n_new / np.maximum(n, 1)
    highest = np.where(known, values, -np.inf)
    counts = [np.histogram(x[seen], edges)[0] for x, seen, edges in zip(values.T, known.T, old.edges, strict=True)]
    return old._replace(
        n=n,
        mean=old.mean + shift * share,
        squares=old.squares + np.nansum((values - mean) ** 2, axis=0) + shift**2 * old.n * share,
        minimum=np.fmin(old.minimum, np.fmin.reduce(values)),
        maximum=np.maximum(old.maximum, highest.max(axis=0)),
        best=np.where(highest.max(axis=0) > old.maximum, first + highest.argmax(axis=0), old.best),
        histogram=old.histogram + counts,
    )


def totals_of(state: list[np.ndarray]) -> list[Totals]:
    """The state of `fold`, by statistic."""
    size = len(Totals._fields)
    return [Totals(*state[first : first + size]) for first in range(0, len(state), size)]


def fold(state: list[np.ndarray], segment: list[np.ndarray], first: int, n: int) -> list[np.ndarray]:
    """Add each statistic's `(replicates, rows)` to its totals. Number `n` is no replicate, but the sample itself."""
    totals = totals_of(state)
    after: list[np.ndarray] = []
    for index, values in enumerate(segment):
        values = np.where(np.isfinite(values), values, np.nan)
        drawn = values[: n - first]
        total = totals[index] if totals else _empty(drawn)
        total = _added(total, drawn, first) if len(drawn) else total
        after += total._replace(estimate=values[-1]) if len(drawn) < len(values) else total
    return after


def reduction(
    name: str, totals: Totals, unit: np.ndarray | None, shape: tuple[int, ...], names: np.ndarray | None
) -> Reduction:
    """The record of a batch of this `shape`, with values divided by each row's `unit`."""
    unit = np.where(totals.n > 0, 1 if unit is None else unit, np.nan)
    spread = np.sqrt(totals.squares / np.where(totals.n > 1, totals.n - 1, np.nan))
    values = [x / unit for x in (totals.estimate, totals.mean, spread, totals.minimum, totals.maximum)]
    fields = *values, totals.best, totals.n, totals.edges / unit[:, None], totals.histogram
    return Reduction(name, *(x.reshape(shape + x.shape[1:])[()] for x in fields), n_devices(), names)  # type: ignore[call-arg, arg-type]
