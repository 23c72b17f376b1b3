"""Moments, extremes and a histogram of more replicates than can be kept."""

from typing import NamedTuple

import numpy as np

from jaxrel.records.reduction import Reduction
from jaxrel.records.types import Base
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

    def reduction(
        self, name: str, divisor: np.ndarray | None, base: Base, shape: tuple[int, ...], names: np.ndarray | None
    ) -> Reduction:
        """The record of a batch of this `shape`, with each row's values over its `divisor`."""
        unit = np.where(self.n > 0, 1 if divisor is None else divisor, np.nan)
        per_row = {
            "estimate": self.estimate / unit,
            "mean": self.mean / unit,
            "standard_error": np.sqrt(self.squares / np.where(self.n > 1, self.n - 1, np.nan)) / unit,
            "minimum": self.minimum / unit,
            "maximum": self.maximum / unit,
            "best": self.best,
            "n_finite": self.n,
            "edges": self.edges / unit[:, None],
            "histogram": self.histogram,
        }
        shaped = {field: x.reshape(shape + x.shape[1:])[()] for field, x in per_row.items()}
        return Reduction(name, **shaped, n_devices=n_devices(), names=names, base=base)


def _empty(values: np.ndarray) -> Totals:
    """No replicates yet, with bins over twice the range of `values`."""
    low, high = (np.nan_to_num(extreme.reduce(values)) for extreme in (np.fmin, np.fmax))
    margin = np.where(high > low, high - low, 1) / 2
    edges = np.linspace(low - margin, high + margin, _N_BINS - 1, axis=1)
    edges = np.pad(edges, ((0, 0), (1, 1)), constant_values=((0, 0), (-np.inf, np.inf)))
    n_rows = len(low)
    return Totals(
        n=np.zeros(n_rows, np.int64),
        mean=np.zeros(n_rows),
        squares=np.zeros(n_rows),
        minimum=np.full(n_rows, np.inf),
        maximum=np.full(n_rows, -np.inf),
        best=np.zeros(n_rows, np.int64),
        edges=edges,
        histogram=np.zeros((n_rows, _N_BINS), np.int64),
        estimate=np.full(n_rows, np.nan),
    )


def _added(old: Totals, values: np.ndarray, first: int) -> Totals:
    """With more replicates, by the pairwise rule of Chan, Golub & LeVeque. NaN is left out."""
    known = ~np.isnan(values)
    n_new = known.sum(axis=0)
    n = old.n + n_new
    mean = np.nansum(values, axis=0) / np.maximum(n_new, 1)
    shift = mean - old.mean
    share = n_new / np.maximum(n, 1)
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
