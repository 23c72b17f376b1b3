"""The order of observations, and what it says about their dependence."""

from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Literal, TypeAlias

import numpy as np

from jaxrel.records.display import Tabular, columns_of, describe

if TYPE_CHECKING:
    import pandas as pd

Order: TypeAlias = Literal["independent", "sorted", "dependent"]

STALE_ORDER = (
    "the tally's counts or states were changed after counting, so they no longer match the order of its observations;"
    " count the observations that you want afresh, or use Tally(states, counts) to take them as independent"
)
_AT_ONCE = 2**20  # so that counting a long series needs little more memory than its codes


def counts_of(codes: np.ndarray) -> np.ndarray:
    """How often each code occurs."""
    n_states = int(codes.max()) + 1
    counts = np.zeros(n_states, np.int64)
    for start in range(0, len(codes), _AT_ONCE):
        counts += np.bincount(codes[start : start + _AT_ONCE], minlength=n_states)
    return counts


@dataclass(frozen=True, eq=False, repr=False)
class Series:
    """A tally's observations in order. Those at least `block_length` apart count as independent."""

    codes: np.ndarray
    """Each observation's position among the tally's states. Empty if they were declared independent."""
    block_length: int
    trial_starts: np.ndarray | None = None
    """Where each trial begins. A trial's observations stand together."""
    is_sorted: bool = False
    """Whether the order comes from sorting, and so says nothing about dependence."""
    is_ambiguous: bool = False
    """Whether rows that count as sorted could as well be a slow series that never returned to a state."""

    @cached_property
    def counts(self) -> np.ndarray:
        """The counts that these observations give."""
        return counts_of(self.codes)

    @property
    def n_trials(self) -> int:
        """How many trials were named; 0 if none."""
        return 0 if self.trial_starts is None else len(self.trial_starts)

    @property
    def is_dependent(self) -> bool:
        """Whether results must allow for the order."""
        return self.block_length > 1 or self.n_trials > 1

    def require_two_parts(self) -> None:
        """Refuse a series that cannot show how its parts vary."""
        n_rows, length = len(self.codes), self.block_length
        if self.trial_starts is None and n_rows < 2 * length:
            raise ValueError(
                f"block_length is {length:,}, so the {n_rows:,} observations do not make two blocks; lower it"
            )

    def followed_by(self, other: "Series") -> "Series":
        """Two series of the same states as one."""
        starts = None
        if self.trial_starts is not None and other.trial_starts is not None:
            starts = np.append(self.trial_starts, other.trial_starts + len(self.codes))
        elif self.trial_starts is not None or other.trial_starts is not None:
            raise ValueError("cannot add a tally with trials to one without; give trials for both")
        length = max(self.block_length, other.block_length)
        if starts is None and length > 1 and (self.is_sorted or other.is_sorted):
            raise ValueError("cannot add a tally of sorted observations to a time series")
        return Series(
            codes=np.append(self.codes, other.codes),
            block_length=length,
            trial_starts=starts,
            is_sorted=self.is_sorted or other.is_sorted,
        )

    def to_dict(self) -> dict[str, str | int | None]:
        """What was found or given, as plain values."""
        order = "dependent" if self.is_dependent else "sorted" if self.is_sorted else "independent"
        return {"order": order, "block_length": self.block_length, "n_trials": self.n_trials or None}

    def __repr__(self) -> str:
        return describe(self, "codes", "block_length", "trial_starts")


@dataclass(frozen=True, eq=False, repr=False)
class SerialDependence(Tabular):
    """How observations resemble those that follow, in windows of lags. `bool()` tells whether they are dependent."""

    order: Order
    block_length: int
    """The distance from which observations count as independent; 1 unless they are dependent."""
    lag: np.ndarray
    """The first lag of each window, which ends where the next begins."""
    excess_repeats: np.ndarray
    """How much likelier than by chance a state is to recur at these lags, summed over the states."""
    surprise_correlation: np.ndarray
    """The autocorrelation of -log frequency."""
    score: np.ndarray
    """The larger of the two, in standard normal deviates under a random order."""

    plotted_by = "serial_dependence"

    def to_frame(self) -> "pd.DataFrame":
        """One row per window."""
        return columns_of(self, "lag", "excess_repeats", "surprise_correlation", "score")

    def __bool__(self) -> bool:
        return self.order == "dependent"

    def __repr__(self) -> str:
        return describe(self, "order", "block_length")
