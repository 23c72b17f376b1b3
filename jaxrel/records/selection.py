"""Results of Critical Variable Selection."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, columns_of, describe
from jaxrel.records.p_values import monte_carlo_p_value
from jaxrel.records.types import Base, PerSample

if TYPE_CHECKING:
    import pandas as pd

SYMBOLS = {"frequency": "H[K]", "optimal": "H[Q*]"}
ROUNDING = 1e-12
"""Entropies that differ by less are equal but for rounding, so they break no tie and give no z-score."""
LEVEL = 0.05
"""The largest p-value that a verdict takes as evidence."""
_FEWEST_SHUFFLES = round(1 / LEVEL) - 1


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


def _overlap_of_pairs(subsets: np.ndarray) -> float:
    """The mean overlap of two different runs on one table, for masks `(..., runs, columns)`."""
    n_runs = subsets.shape[-2]
    share = subsets.mean(axis=-2)
    return float(1 - 2 * np.mean(share * (1 - share)) * n_runs / (n_runs - 1)) if n_runs > 1 else math.nan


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
    excess_relevance: float | None = None
    """With `beyond_null`, what was maximised: `relevance` less that of the same columns when shuffled."""
    dependence: float = math.nan
    """The H[s] that the best subset gains if each of its columns is shuffled by itself."""
    run_dependence: np.ndarray | None = None
    """The same for each of the first two runs."""
    null_dependence: np.ndarray | None = None
    """`(shuffles, 2)`: the same for two runs on each shuffled table."""
    null_subsets: np.ndarray | None = None
    """`(shuffles, 2, columns)`: where those runs ended."""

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
        return _overlap_of_pairs(self.subsets)

    @property
    def null_overlap(self) -> float:
        """The mean `self_overlap` of a shuffled table; NaN without shuffles."""
        return math.nan if self.null_subsets is None else _overlap_of_pairs(self.null_subsets)

    @property
    def chance_overlap(self) -> float:
        """The `overlap` of random subsets."""
        share = self.n / len(self.names)
        return share**2 + (1 - share) ** 2

    @property
    def null_frequency(self) -> np.ndarray:
        """The share of the runs on shuffled tables that chose each column: on the `nulls`, if there are any."""
        subsets = np.array([null.subsets for null in self.nulls]) if self.nulls else self.null_subsets
        return np.full(len(self.names), np.nan) if subsets is None else subsets.mean(axis=(0, 1))

    @property
    def excess_frequency(self) -> np.ndarray:
        """How much more often each column is chosen than when shuffled: `frequency` less `null_frequency`."""
        return self.frequency - self.null_frequency

    @property
    def n_shuffles(self) -> int:
        """How many shuffled tables the verdict rests on."""
        return 0 if self.null_subsets is None else len(self.null_subsets)

    @property
    def p_value(self) -> float:
        """The chance that two runs on independent columns find as much dependence; NaN without shuffles."""
        if self.run_dependence is None or self.null_dependence is None:
            return math.nan
        return float(monte_carlo_p_value(self.run_dependence.mean(), self.null_dependence.mean(axis=1)))

    @property
    def verdict(self) -> str:
        """One sentence on whether the choice reflects more than each column's own frequencies."""
        kind = "column" if self.gap_share is None else "site"
        own = f"each {kind}'s own frequencies"
        if self.null_dependence is None or self.n_shuffles < _FEWEST_SHUFFLES:
            return f"It takes {_FEWEST_SHUFFLES} shuffles or more to tell whether the choice reflects more than {own}."
        test = f"p = {self.p_value:.2g}, from {self.n_shuffles:,} shuffles"
        if self.p_value > LEVEL:
            return f"There is no evidence that the choice reflects more than {own} ({test})."
        if monte_carlo_p_value(self.dependence, self.null_dependence.ravel()) > LEVEL:
            return (
                f"Some runs choose {kind}s that depend on each other ({test}), but the best {self.n} show no"
                f" dependence, and may reflect only {own}."
            )
        real = self.frequency[self.best].sum()
        shuffled = self.null_frequency[self.best].sum()
        by_chance = self.n**2 / len(self.names)
        is_mostly_own = shuffled >= (real + by_chance) / 2
        reflects = "but the choice mostly reflects" if is_mostly_own else "and the choice reflects more than"
        return (
            f"Some of the chosen {kind}s depend on each other ({test}), {reflects} {own}:"
            f" a run picks {real:.1f} of the best {self.n} on average, and {shuffled:.1f} after shuffling."
        )

    @property
    def null_relevance(self) -> np.ndarray:
        """The best relevance of each of the `nulls`."""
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
        if not np.isnan(self.null_frequency).all():
            frame = frame.assign(null_frequency=self.null_frequency, excess_frequency=self.excess_frequency)
        if self.subsamples:
            ranks = np.array([subsample.rank for subsample in self.subsamples])
            frame = frame.assign(best_rank=ranks.min(axis=0), worst_rank=ranks.max(axis=0))
        return frame

    def __repr__(self) -> str:
        has_names = self.names.tolist() != list(range(len(self.names)))
        chosen = {"best_names" if has_names else "best": self.best_names.tolist()}
        verdict = ["chance_overlap"] if self.null_subsets is None else ["null_overlap", "p_value"]
        null = ["z_score"] if self.nulls else []
        return describe(self, "relevance", "resolution", "self_overlap", *verdict, *null, **chosen)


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

        fields = (
            "partition",
            "n",
            "relevance",
            "resolution",
            "self_overlap",
            "chance_overlap",
            "null_overlap",
            "p_value",
        )
        return pd.DataFrame(
            {
                **{name: getattr(one, name) for name in fields},
                "overlap": overlap,
                "best": tuple(one.best_names.tolist()),
                "null_overlap": one.null_overlap,
                "p_value": one.p_value,
            }
            for row in self.selections.values()
            for one, overlap in zip(row, self.overlap, strict=True)
        )

    def __repr__(self) -> str:
        best = {name: {one.n: one.best_names.tolist() for one in row} for name, row in self.selections.items()}
        p_values = {name: {one.n: round(one.p_value, 4) for one in row} for name, row in self.selections.items()}
        return describe(self, "overlap", best_names=best, p_value=p_values)
