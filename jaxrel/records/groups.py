"""The result of comparing groups of samples."""

from collections.abc import Hashable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np

from jaxrel.records.display import Tabular, describe
from jaxrel.records.types import Base

if TYPE_CHECKING:
    import pandas as pd

DesignKind: TypeAlias = Literal["independent", "between", "within", "mixed", "two subjects"]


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

    For a numeric `variable` there are no groups, and `difference` is the slope. For "composition" it is the
    Jensen-Shannon divergence between the groups, less that within them.
    """

    statistic: str
    groups: tuple[Hashable, ...]
    """The groups' labels. A difference is a later group's mean less an earlier one's."""
    means: np.ndarray
    """Of each group, adjusted for subjects and covariates."""
    difference: float
    low: float
    high: float
    p_value: float
    contrasts: tuple[Contrast, ...]
    level: float
    n_permutations: int
    """0 if the pairs were too few to permute, and took the t-test alone."""
    exact: bool
    """Whether every arrangement of the samples that the design allows was tried."""
    names: np.ndarray
    """The names, or else the positions, of the samples that were compared."""
    labels: np.ndarray
    """The position in `groups` of each of them."""
    values: np.ndarray
    """The rarefied statistic of each of them. For "composition", its mean divergence from the rest of its group."""
    size: np.ndarray | int
    """The common size; or each sample's size, if they were brought to a common `coverage`."""
    coverage: float | None
    left_out: dict[Hashable, str]
    """Each sample that was not compared, with the reason."""
    base: Base = None
    """The unit, if the statistic is an entropy that is not in nats."""
    design: DesignKind = "independent"
    """Whether the groups differ "between" subjects, "within" them, or in both ways: "mixed"."""
    variable: np.ndarray | None = None
    """Each sample's number, if a slope was tested in place of groups."""
    variable_name: str = "variable"
    """What was tested, if it came as a named column."""
    subjects: np.ndarray | None = None
    """Each sample's subject, if they were given."""
    covariates: tuple[str, ...] = ()
    """The names of what was adjusted for."""
    least_count: int = 1
    """Above 1 for a filtered table. Each subsample then lost its rarer states, and `size` is counted after that."""
    n_resamples: int | None = None
    """The subsamples behind each value; None if it is the exact mean over all."""
    divergences: np.ndarray | None = None
    """For "composition", those between all pairs of samples."""

    plotted_by = "comparison"

    @property
    def is_composition(self) -> bool:
        """Whether whole samples were compared, and not a statistic of each."""
        return self.divergences is not None

    def to_dict(self) -> dict[str, object]:
        """The figures as plain values."""
        figures = "statistic", "difference", "low", "high", "p_value", "level", "coverage"
        method = "design", "covariates", "least_count", "n_resamples", "n_permutations", "exact"
        samples = self.to_frame()
        samples = samples.set_axis([*samples.columns[:-1], "value"], axis=1).reset_index()
        return {
            **{name: getattr(self, name) for name in figures + method},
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

        columns: dict[str, object] = {"variable": self.variable}
        if self.variable is None:
            columns = {"group": np.fromiter(self.groups, object)[self.labels]}
        if self.subjects is not None:
            columns["subject"] = self.subjects
        columns |= {"size": self.size, self.statistic: self.values}
        return pd.DataFrame(columns, pd.Index(self.names, name="sample"))

    def __repr__(self) -> str:
        shown = "statistic", "difference", "low", "high", "p_value", "size", "design"
        tested = {"groups": self.groups} if self.groups else {"numeric": True}
        return describe(self, *shown, **tested, left_out=list(self.left_out))
