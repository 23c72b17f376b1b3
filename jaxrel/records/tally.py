"""States with their counts."""

from collections import Counter
from collections.abc import Collection, Hashable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from jaxrel.records.arrivals import MOST_ARRIVALS, Arrivals, Piece
from jaxrel.records.dependence import STALE_ORDER, Series
from jaxrel.records.display import Tabular, describe, sample_names

if TYPE_CHECKING:
    import pandas as pd

State = TypeVar("State", bound=Hashable)


def state_labels(states: np.ndarray) -> np.ndarray:
    """One label per state: rows become tuples, and NaN, which would never equal itself, becomes None."""
    if states.dtype.kind in "fmM" and np.isnan(states).any():
        states = np.where(np.isnan(states), np.array(None), np.fromiter(states.flat, object).reshape(states.shape))
    return states if states.ndim == 1 else np.fromiter(map(tuple, states.tolist()), object, len(states))


def per_state(
    counts: np.ndarray, multiplicity: np.ndarray | None, states: np.ndarray | None, names: np.ndarray | None
) -> "pd.DataFrame":
    """The first columns of a table with a row for each entry of `counts`: its sample, its state and its count."""
    import pandas as pd

    width = counts.shape[-1]
    n_samples = counts.size // width
    columns = {"sample": np.repeat(sample_names(names, n_samples), width)} if counts.ndim > 1 else {}
    if multiplicity is None:
        columns["state"] = np.tile(np.arange(width) if states is None else state_labels(states), n_samples)
    else:
        columns["multiplicity"] = multiplicity.ravel()
    return pd.DataFrame({**columns, "count": counts.ravel()})


@dataclass(frozen=True, eq=False, repr=False)
class Tally(Tabular):
    """The state `states[i]`, a label or a row, was seen `counts[i]` times. Tallies add, also with `sum`."""

    states: np.ndarray
    counts: np.ndarray
    columns: tuple[Hashable, ...] | None = None
    """The names of a row's columns, if they had any."""
    series: Series | None = None
    """The observations in order, if they were counted with `block_length` or `trials`."""
    arrivals: Arrivals | None = None
    """Or else their order, which is tested for dependence when a result first depends on it."""

    plotted_by = "tally"

    @property
    def block_length(self) -> int | None:
        """The distance from which observations count as independent; None if `count` was not asked for it."""
        return None if self.series is None else self.series.block_length

    @classmethod
    def from_mapping(cls, counts: Mapping[State, int], columns: tuple[Hashable, ...] | None = None) -> "Tally":
        """A tally of a mapping from state to count. With `columns`, the states are tuples that become rows."""
        states = np.fromiter(counts, object, len(counts))
        if columns is not None:
            states = np.array(list(counts), object).reshape(len(counts), len(columns))
        return cls(states, np.fromiter(counts.values(), np.int64, len(counts)), columns)

    def to_dict(self) -> dict[Hashable, int]:
        """Counts by state, with rows as tuples."""
        labels = state_labels(self.states)
        keys = labels if labels.dtype.kind in "mM" else labels.tolist()  # it would turn nanosecond times into integers
        totals: Counter[Hashable] = Counter()  # rows of a file may share a name
        for label, n in zip(keys, self.counts.tolist(), strict=True):
            totals[label] += n
        return dict(totals)

    def to_frame(self) -> "pd.DataFrame":
        """One row per state."""
        import pandas as pd

        return pd.DataFrame({"state": state_labels(self.states), "count": self.counts})

    def __add__(self, other: "Tally") -> "Tally":
        if not isinstance(other, Tally):
            return NotImplemented
        if self.columns and other.columns and self.columns != other.columns:
            raise ValueError(f"cannot add tallies of different columns: {self.columns} and {other.columns}")
        if self.states.ndim == other.states.ndim == 2 and self.states.shape[1] != other.states.shape[1]:
            raise ValueError(f"cannot add rows of {self.states.shape[1]} and of {other.states.shape[1]} columns")
        counts = Counter(self.to_dict())
        added = other.to_dict()
        counts.update(added)
        total = Tally.from_mapping(counts)
        order = _joined_order(self, other, _positions(added, counts))
        if self.states.ndim != other.states.ndim:
            return Tally(total.states, total.counts, None, *order)
        same_kind = self.states.dtype.kind == other.states.dtype.kind != "O"
        dtype = np.result_type(self.states, other.states) if same_kind else np.dtype(object)
        states = np.array(list(counts), dtype) if same_kind or self.states.ndim == 2 else total.states
        return Tally(states, total.counts, self.columns or other.columns, *order)

    def __radd__(self, other: int) -> "Tally":
        return self if other == 0 else NotImplemented

    def __len__(self) -> int:
        return len(self.counts)

    def __repr__(self) -> str:
        return describe(self, "states", "counts", *(["block_length"] if self.series else []))


def _positions(states: Collection[Hashable], among: Collection[Hashable]) -> np.ndarray:
    number = dict(zip(among, range(len(among)), strict=True))
    return np.fromiter(map(number.__getitem__, states), np.min_scalar_type(len(among)), len(states))


def _codes(tally: Tally) -> np.ndarray:
    """The observations of a tally with a series. Independent ones keep no order, as a random one serves as well."""
    assert tally.series is not None
    if len(tally.series.codes):
        return tally.series.codes
    states = np.arange(len(tally), dtype=np.min_scalar_type(len(tally)))
    return np.random.default_rng(0).permutation(np.repeat(states, tally.counts))


def _pieces(tally: Tally) -> tuple[Piece, ...]:
    return (Piece(_codes(tally)),) if tally.arrivals is None else tally.arrivals.pieces


def _moved(piece: Piece, positions: np.ndarray) -> Piece:
    if piece.n_states > len(positions):
        raise ValueError(STALE_ORDER)
    return piece.moved(positions)


def _joined_order(first: Tally, second: Tally, positions: np.ndarray) -> tuple[Series | None, Arrivals | None]:
    """One tally's observations after the other's. The first's states stay in place; the second's go to `positions`."""
    if not len(first) or not len(second):
        whole = first if len(first) else second
        return whole.series, whole.arrivals
    if first.series and second.series:
        if not any(series.is_dependent or series.n_trials for series in (first.series, second.series)):
            is_sorted = first.series.is_sorted or second.series.is_sorted
            is_ambiguous = first.series.is_ambiguous or second.series.is_ambiguous
            return Series(np.zeros(0, np.uint8), 1, is_sorted=is_sorted, is_ambiguous=is_ambiguous), None
        later = replace(second.series, codes=_moved(Piece(_codes(second)), positions).codes())
        return replace(first.series, codes=_codes(first)).followed_by(later), None
    if any(tally.series and tally.series.is_dependent for tally in (first, second)):
        raise ValueError(
            "cannot add a tally of dependent observations to one whose order is lost or untested; count both with"
            " block_length (1 for independent observations) or trials"
        )
    if any(tally.series is None and tally.arrivals is None for tally in (first, second)):
        return None, None
    if first.counts.sum() + second.counts.sum() > MOST_ARRIVALS:
        return None, Arrivals()
    return None, Arrivals(_pieces(first) + tuple(_moved(piece, positions) for piece in _pieces(second)))
