"""The result of grouping a table's columns."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, describe, note_lines

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class VariableGroups(Tabular):
    """A partition of the columns. The model takes its groups as independent, which does not show that they are."""

    plotted_by = "variable_groups"

    labels: np.ndarray
    """The group of each column. Groups are numbered from 0, in the order of their first columns."""
    log_evidence: float
    """Of the partition, in nats."""
    is_exact: bool
    """Whether every partition was weighed. If not, a better one may exist."""
    together: np.ndarray
    """`(columns, columns)`: the posterior chance that two columns share a group, if all partitions start out equal.

    Unless `is_exact`, it is a rough estimate from the annealed chains, blind to partitions that they did not reach.
    """
    gains: np.ndarray
    """The log evidence of each group, less that of its columns alone."""
    is_weak: np.ndarray
    """Of each column: whether it is in a group, but joined no more strongly than chance often gives."""
    names: np.ndarray
    """Of the columns; for an alignment, its `positions`."""
    sample_size: int
    notes: tuple[str, ...] = ()
    """What to know before reading the groups."""

    @property
    def n_groups(self) -> int:
        """The number of groups, counting each column that stays alone as one."""
        return len(self.gains)

    @property
    def groups(self) -> list[list[object]]:
        """The names of each group's columns."""
        return [self.names[self.labels == label].tolist() for label in range(self.n_groups)]

    @property
    def firm_groups(self) -> list[list[object]]:
        """The groups to report: those of several columns, without the columns that are weakly joined."""
        groups = (self.names[(self.labels == label) & ~self.is_weak].tolist() for label in range(self.n_groups))
        return [group for group in groups if len(group) > 1]

    @property
    def cohesion(self) -> np.ndarray:
        """For each column, the mean of `together` with the others of its group; NaN if it is alone."""
        mates = (self.labels[:, None] == self.labels) & ~np.eye(len(self.labels), dtype=bool)
        return np.ma.array(self.together, mask=~mates).mean(axis=1).filled(np.nan)

    def to_frame(self) -> "pd.DataFrame":
        """One row per column, in the table's order."""
        import pandas as pd

        of_group = {"group_size": np.bincount(self.labels)[self.labels], "group_gain": self.gains[self.labels]}
        of_column = {"cohesion": self.cohesion, "is_weak": self.is_weak}
        return pd.DataFrame({"column": self.names, "group": self.labels, **of_group, **of_column})

    def __repr__(self) -> str:
        shown: dict[str, object] = {"joined": self.firm_groups}
        if self.is_weak.any():
            shown["weakly_joined"] = self.names[self.is_weak].tolist()
        shown |= {"n_alone": int(np.sum(np.bincount(self.labels) == 1)), "log_evidence": round(self.log_evidence, 4)}
        return describe(self, "is_exact", is_batch=False, **shown) + note_lines(self.notes)
