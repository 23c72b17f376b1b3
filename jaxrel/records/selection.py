"""Results of Critical Variable Selection."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, columns_of, describe
from jaxrel.records.types import Base, PerSample

if TYPE_CHECKING:
    import pandas as pd

SYMBOLS = {"frequency": "H[K]", "optimal": "H[Q*]"}
ROUNDING = 1e-12
"""Entropies that differ by less are equal but for rounding, so they break no tie and give no z-score."""


@dataclass(frozen=True, eq=False, repr=False)
class SubsetScores(Tabular):
    """The entropies of subsets of columns, in the unit of `base`."""

    plotted_by = "subset_scores"

    resolution: PerSample
    relevance: PerSample
    subsets: np.ndarray
    names: np.ndarray
    """Of the columns."""
    base: Base = None

    def to_frame(self) -> "pd.DataFrame":
        """One row per subset."""
        columns = [tuple(self.names[mask].tolist()) for mask in self.subsets.reshape(-1, len(self.names))]
        return columns_of(self, "resolution", "relevance").assign(columns=columns).iloc[:, [2, 0, 1]]

    def __repr__(self) -> str:
        return describe(self, "resolution", "relevance", is_batch=False)


@dataclass(frozen=True, eq=False, repr=False)
class Selection(Tabular):
    """The most relevant subset that was found, and where the runs ended."""

    plotted_by = "selection"

    best: np.ndarray
    """Its columns, as indices from 0. Restarts near the leading runs may have taken it past all of them."""
    relevance: float
    """Its H[K], or its H[Q*] if `partition` is "optimal", in the unit of `base`."""
    resolution: float
    subsets: np.ndarray
    """`(runs, columns)`: where each run ended."""
    run_relevance: np.ndarray
    names: np.ndarray
    """Of the columns; for an alignment, its `positions`."""
    sample_size: int
    partition: str
    gap_share: np.ndarray | None = None
    """Of each column of an alignment."""
    nulls: tuple["Selection", ...] = ()
    """The same selection with each column shuffled by itself."""
    subsamples: tuple["Selection", ...] = ()
    """The same selection on random halves of the rows."""
    base: Base = None

    @property
    def n(self) -> int:
        """Columns in a subset."""
        return len(self.best)

    @property
    def best_names(self) -> np.ndarray:
        """The names of the best subset's columns."""
        return self.names[self.best]

    @property
    def frequency(self) -> np.ndarray:
        """The share of the runs that chose each column."""
        return self.subsets.mean(axis=0)

    @property
    def rank(self) -> np.ndarray:
        """Of each column by `frequency`, from 1. Tied columns share the mean of their ranks."""
        ordered = np.sort(-self.frequency)
        return (ordered.searchsorted(-self.frequency) + ordered.searchsorted(-self.frequency, "right") + 1) / 2

    def overlap(self, other: "Selection") -> float:
        """The share of the columns on which a run of this selection and one of `other` agree, in or out."""
        if not np.array_equal(self.names, other.names):
            raise ValueError("an overlap needs two selections among the same columns")
        return float(np.mean(self.frequency * other.frequency + (1 - self.frequency) * (1 - other.frequency)))

    @property
    def self_overlap(self) -> float:
        """The `overlap` of two different runs; NaN if there was only one."""
        n_runs = len(self.subsets)
        return (n_runs * self.overlap(self) - 1) / (n_runs - 1) if n_runs > 1 else math.nan

    @property
    def chance_overlap(self) -> float:
        """The `overlap` of random subsets."""
        share = self.n / len(self.names)
        return share**2 + (1 - share) ** 2

    @property
    def null_relevance(self) -> np.ndarray:
        """The best relevance on each shuffled table."""
        return np.array([null.relevance for null in self.nulls])

    @property
    def z_score(self) -> float:
        """How many of their standard deviations `relevance` lies above the nulls'; NaN unless two of them differ.

        Dependence between columns can move it either way.
        """
        spread = self.null_relevance.std(ddof=1) if len(self.nulls) > 1 else 0
        return float((self.relevance - self.null_relevance.mean()) / spread) if spread > ROUNDING else math.nan

    @property
    def stability(self) -> float:
        """The mean Spearman correlation of the subsamples' ranks with the whole table's; NaN without subsamples."""
        ranks = np.array([selection.rank for selection in (self, *self.subsamples)])
        return float(np.corrcoef(ranks)[0, 1:].mean()) if self.subsamples and ranks.std(axis=1).all() else math.nan

    def to_frame(self) -> "pd.DataFrame":
        """One row per column, in the table's order."""
        frame = columns_of(self, "names", "frequency", "rank").rename(columns={"names": "column"})
        frame["in_best"] = np.isin(np.arange(len(self.names)), self.best)
        if self.gap_share is not None:
            frame["gap_share"] = self.gap_share
        if self.nulls:
            frame["null_frequency"] = np.mean([null.frequency for null in self.nulls], axis=0)
        if self.subsamples:
            ranks = np.array([subsample.rank for subsample in self.subsamples])
            frame = frame.assign(best_rank=ranks.min(axis=0), worst_rank=ranks.max(axis=0))
        return frame

    def __repr__(self) -> str:
        has_names = self.names.tolist() != list(range(len(self.names)))
        chosen = {"best_names" if has_names else "best": self.best_names.tolist()}
        null = ["z_score"] if self.nulls else []
        return describe(self, "relevance", "resolution", "self_overlap", "chance_overlap", *null, **chosen)


@dataclass(frozen=True, eq=False, repr=False)
class SelectionSweep(Tabular):
    """Selections of several sizes."""

    plotted_by = "selection_sweep"

    selections: dict[str, tuple[Selection, ...]]
    """By partition, and then by size."""

    @property
    def sizes(self) -> np.ndarray:
        """Each n."""
        return np.array([selection.n for selection in next(iter(self.selections.values()))])

    @property
    def base(self) -> Base:
        """The unit of the selections' entropies."""
        return next(iter(self.selections.values()))[0].base

    @property
    def overlap(self) -> np.ndarray:
        """Between the runs on H[K] and those on H[Q*], for each n; NaN unless both were swept."""
        if len(self.selections) < 2:
            return np.full(len(self.sizes), np.nan)
        return np.array([one.overlap(other) for one, other in zip(*self.selections.values(), strict=True)])

    def to_frame(self) -> "pd.DataFrame":
        """One row per partition and size."""
        import pandas as pd

        fields = "partition", "n", "relevance", "resolution", "self_overlap", "chance_overlap"
        return pd.DataFrame(
            {
                **{name: getattr(one, name) for name in fields},
                "overlap": overlap,
                "best": tuple(one.best_names.tolist()),
            }
            for row in self.selections.values()
            for one, overlap in zip(row, self.overlap, strict=True)
        )

    def __repr__(self) -> str:
        best = {name: {one.n: one.best_names.tolist() for one in row} for name, row in self.selections.items()}
        return describe(self, "overlap", best_names=best)
