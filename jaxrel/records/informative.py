"""Results about most informative samples. `objective` is relevance + mu * resolution, and shares their unit."""

import math
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, columns_of, describe, note_lines, show, unit_name
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base, PerSample

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = "mu", "resolution", "relevance", "objective", "gap", "n_states", "n_classes", "size_variance"


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Tabular):
    """Points in the plane of resolution and relevance, one for each mu."""

    sample_size: int
    mu: PerSample | float
    resolution: PerSample
    relevance: PerSample
    objective: PerSample
    base: Base = field(default=None, kw_only=True)

    plotted_by = "frontier"

    def to_frame(self) -> "pd.DataFrame":
        """One row per mu."""
        return columns_of(self, *(name for name in _COLUMNS if hasattr(self, name)))

    def __repr__(self) -> str:
        shown = "mu", "objective", "resolution", "relevance"
        return describe(self, *shown, sample_size=self.sample_size, unit=unit_name(self.base))


@dataclass(frozen=True, eq=False, repr=False)
class Frontier(Curve):
    """The samples of greatest H[K] + mu H[s]."""

    spectrum: Spectrum
    gap: PerSample
    """No sample beats `objective` by more than this. It is 0 where the optimum was found exactly."""


@dataclass(frozen=True, eq=False, repr=False)
class PoissonCurve(Curve):
    """The best samples whose multiplicities are independent and Poisson (Appendix A)."""

    n_states: PerSample
    n_classes: PerSample
    """The expected number of distinct counts (eq. A.10)."""
    size_variance: PerSample
    """The variance of M (eq. A.12). The bound means little unless this is well below M squared."""
    spectrum: Spectrum
    """The mean multiplicities. Past a count of 1,024, an entry stands for a short run of counts around its own."""
    largest_count_cdf: np.ndarray
    """For each entry of `spectrum`, the probability that no count lies above it (eq. A.11)."""


@dataclass(frozen=True, eq=False, repr=False)
class RelevanceBounds(Tabular):
    """Curves on either side of the greatest H[K] at each resolution."""

    upper: Curve
    """The paper's, from real multiplicities. Its `relevance`, but not its `objective`, is cut off at the resolution."""
    dual: Curve
    """A far tighter upper bound, from whole multiplicities and a price on observations."""
    lower: PoissonCurve
    approximation: PoissonCurve
    """`lower` in closed form (eq. A.14 to A.18)."""

    plotted_by = "bounds"

    def to_frame(self) -> "pd.DataFrame":
        """One row per bound and mu."""
        import pandas as pd

        frames = {name: curve.to_frame() for name, curve in vars(self).items()}
        return pd.concat(frames, names=["bound"]).reset_index("bound").reset_index(drop=True)

    def __repr__(self) -> str:
        objectives = ", ".join(f"{name}.objective={show(curve.objective)}" for name, curve in vars(self).items())
        return f"RelevanceBounds(unit={unit_name(self.upper.base)!r}, mu={show(self.upper.mu)}, {objectives})"


@dataclass(frozen=True, eq=False, repr=False)
class Chains(Tabular):
    """Where each chain ended. Each array has a row per chain."""

    objective: np.ndarray
    resolution: np.ndarray
    relevance: np.ndarray
    spectrum: Spectrum
    n_moves: np.ndarray
    acceptance_rate: np.ndarray
    """The share of steps that moved. An ascent moves at every step but its last."""
    trace: np.ndarray | None
    """The objective at the start and after each step. A chain that has stopped keeps its last value."""
    base: Base = None
    statistics: dict[str, np.ndarray] = field(default_factory=dict)
    """The objective, the resolution and each statistic that was asked for, with a column for each of `steps`."""
    steps: np.ndarray | None = None

    plotted_by = "chains"

    def to_frame(self) -> "pd.DataFrame":
        """One row per chain."""
        frame = columns_of(self, "objective", "resolution", "relevance", "n_moves", "acceptance_rate")
        return frame.rename_axis("chain")

    def __repr__(self) -> str:
        worst, median, best = np.quantile(self.objective, [0, 0.5, 1]).round(6).tolist()
        return describe(self, n=len(self.objective), best=best, median=median, worst=worst, unit=unit_name(self.base))


@dataclass(frozen=True, eq=False, repr=False)
class Maximum(Curve):
    """The best sample that any chain visited."""

    spectrum: Spectrum
    chains: Chains
    converged: bool = False
    """Of a search: that no sample should beat this one by 0.01 nats. At a temperature: that the chains have mixed."""
    n_steps: int | None = None
    """Of each Metropolis chain, in the last run."""
    n_temperatures: int = 1
    """More than one if the chains were tempered."""
    r_hat: float = math.nan
    """At a temperature: the greatest rank-normalised R-hat, on the second half of each of `chains.statistics`."""
    ess_bulk: float = math.nan
    ess_tail: float = math.nan
    """The least effective sample sizes, likewise."""
    notes: tuple[str, ...] = ()

    def to_frame(self) -> "pd.DataFrame":
        """One row."""
        return super().to_frame().assign(converged=self.converged)

    def __repr__(self) -> str:
        mixing = () if math.isnan(self.ess_bulk) else ("r_hat", "ess_bulk", "ess_tail")
        shown = "mu", "objective", "resolution", "relevance", "converged", *mixing
        return describe(self, *shown, sample_size=self.sample_size, unit=unit_name(self.base)) + note_lines(self.notes)
