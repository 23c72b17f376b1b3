"""Results about most informative samples. Entropies are in nats, and `objective` is relevance + mu * resolution."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, columns_of, describe
from jaxrel.records.spectrum import AnyArray, Spectrum

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Tabular):
    """Points in the plane of resolution and relevance, one for each mu."""

    sample_size: int
    mu: AnyArray
    resolution: AnyArray
    relevance: AnyArray
    objective: AnyArray

    def to_frame(self) -> "pd.DataFrame":
        """One row per mu."""
        return columns_of(self, *(name for name, value in vars(self).items() if _is_column(name, value, self.mu)))

    def __repr__(self) -> str:
        return describe(self, "mu", "objective", "resolution", "relevance")


def _is_column(name: str, value: AnyArray, mu: AnyArray) -> bool:
    return name not in ("sample_size", "chains") and not isinstance(value, Spectrum) and np.shape(value) == np.shape(mu)


@dataclass(frozen=True, eq=False, repr=False)
class Frontier(Curve):
    """The samples of greatest H[K] + mu H[s]."""

    spectrum: Spectrum
    gap: AnyArray
    """No sample beats `objective` by more than this. It is 0 where the optimum was found exactly."""


@dataclass(frozen=True, eq=False, repr=False)
class PoissonCurve(Curve):
    """The best samples whose multiplicities are independent and Poisson (Appendix A)."""

    n_states: AnyArray
    n_classes: AnyArray
    """The expected number of distinct counts (eq. A.10)."""
    size_variance: AnyArray
    """The variance of M (eq. A.12). The bound means little unless this is well below M squared."""
    spectrum: Spectrum
    """The mean multiplicities. Past a count of 1,024, an entry stands for a short run of counts around its own."""
    largest_count_cdf: AnyArray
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

    def to_frame(self) -> "pd.DataFrame":
        """One row per bound and mu."""
        import pandas as pd

        frames = {name: curve.to_frame() for name, curve in vars(self).items()}
        return pd.concat(frames, names=["bound"]).reset_index("bound").reset_index(drop=True)

    def __repr__(self) -> str:
        return f"RelevanceBounds(upper, dual, lower, approximation; {describe(self.upper, 'sample_size', 'mu')[6:]}"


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

    def to_frame(self) -> "pd.DataFrame":
        """One row per chain."""
        return columns_of(self, "objective", "resolution", "relevance", "n_moves", "acceptance_rate").rename_axis(
            "chain"
        )

    def __repr__(self) -> str:
        return describe(self, "objective", "acceptance_rate")


@dataclass(frozen=True, eq=False, repr=False)
class Maximum(Curve):
    """The best sample that any chain visited."""

    spectrum: Spectrum
    chains: Chains
