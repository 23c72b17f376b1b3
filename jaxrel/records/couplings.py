"""Results about which couplings are real."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, describe, note_lines
from jaxrel.records.networks import KineticIsingFit

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class CouplingSignificance(Tabular):
    """A test of each coupling between two observed units. In each array, [i, j] is from j to i.

    A unit's coupling to itself and those of hidden units are not tested. They have NaN, and are not `significant`.
    """

    p_values: np.ndarray
    """Two-sided, and not corrected for the number of couplings."""
    q_values: np.ndarray
    """The least false discovery rate at which the coupling is significant (Benjamini & Hochberg)."""
    effects: np.ndarray
    """What the source being on adds to the probability that the target is on next, beyond its surrogates."""
    scores: np.ndarray
    """The test's statistic, which is roughly the effect over its standard error."""
    false_discovery_rate: float
    surrogates: str
    """"trials" if sources were taken from other trials, and "shifts" if they were shifted in time."""
    period: int | None
    """If a single array was found to repeat itself, after how many rows. The shifts were multiples of that."""
    n_surrogates: int
    fit: KineticIsingFit
    notes: tuple[str, ...] = ()

    plotted_by = "significant_couplings"

    @property
    def significant(self) -> np.ndarray:
        """Which couplings survive at the `false_discovery_rate`."""
        return self.q_values <= self.false_discovery_rate

    @property
    def couplings(self) -> np.ndarray:
        """Those of the `fit`. Unlike `effects`, they include what a shared stimulus adds, and may differ in sign."""
        return self.fit.couplings

    @property
    def n_tested(self) -> int:
        """How many couplings were tested."""
        return int(np.sum(~np.isnan(self.p_values)))

    @property
    def n_significant(self) -> int:
        """How many of them are `significant`."""
        return int(self.significant.sum())

    def to_frame(self) -> "pd.DataFrame":
        """One row per coupling of the `fit`, in the same order."""
        return self.fit.to_frame().assign(
            effect=self.effects.ravel(),
            score=self.scores.ravel(),
            p_value=self.p_values.ravel(),
            q_value=self.q_values.ravel(),
            significant=self.significant.ravel(),
        )

    def __repr__(self) -> str:
        shown = "n_significant", "n_tested", "false_discovery_rate", "surrogates", *["period"] * bool(self.period)
        return describe(self, *shown) + note_lines(self.fit.notes + self.notes)
