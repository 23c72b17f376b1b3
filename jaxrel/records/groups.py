"""The result of comparing groups of samples."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from jaxrel.records.display import Tabular, describe
from jaxrel.records.types import Base

if TYPE_CHECKING:
    import pandas as pd


class Contrast(NamedTuple):
    """The mean of the `second` group less that of the `first`. Interval and p-value allow for all pairs together."""

    first: Hashable
    second: Hashable
    difference: float
    low: float
    high: float
    p_value: float


@dataclass(frozen=True, eq=False, repr=False)
class Comparison(Tabular):
    """A statistic in groups of samples, all brought to one size.

    With more than two groups, `difference`, `low`, `high` and `p_value` are those of the pair that differs most
    clearly, and `p_value` tests whether any groups differ. `contrasts` has every pair.
    """

    statistic: str
    groups: tuple[Hashable, ...]
    """The groups' labels. A difference is a later group's mean less an earlier one's."""
    means: np.ndarray
    """Of each group."""
    difference: float
    low: float
    high: float
    p_value: float
    contrasts: tuple[Contrast, ...]
    level: float
    n_permutations: int
    exact: bool
    """Whether every assignment of the samples to the groups was tried."""
    names: np.ndarray
    """The names, or else the positions, of the samples that were compared."""
    labels: np.ndarray
    """The position in `groups` of each of them."""
    values: np.ndarray
    """The rarefied statistic of each of them."""
    size: np.ndarray | int
    """The common size; or each sample's size, if they were brought to a common `coverage`."""
    coverage: float | None
    left_out: dict[Hashable, str]
    """Each sample that was not compared, with the reason."""
    base: Base = None
    """The unit, if the statistic is an entropy that is not in nats."""

    plotted_by = "comparison"

    def to_dict(self) -> dict[str, object]:
        """The figures as plain values."""
        fields = "statistic", "difference", "low", "high", "p_value", "level", "coverage", "n_permutations", "exact"
        samples = self.to_frame().set_axis(["group", "size", "value"], axis=1).reset_index()
        return {
            **{name: getattr(self, name) for name in fields},
            "size": self.size if self.coverage is None else None,
            "groups": list(self.groups),
            "means": self.means.tolist(),
            "contrasts": [pair._asdict() for pair in self.contrasts],
            "samples": samples.to_dict("records"),
            "left_out": self.left_out,
        }

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample that was compared."""
        import pandas as pd

        group = np.fromiter(self.groups, object)[self.labels]
        return pd.DataFrame(
            {"group": group, "size": self.size, self.statistic: self.values}, pd.Index(self.names, name="sample")
        )

    def __repr__(self) -> str:
        shown = "statistic", "difference", "low", "high", "p_value", "size"
        return describe(self, *shown, groups=self.groups, left_out=list(self.left_out))
