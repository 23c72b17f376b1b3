"""Results about clusterings and time scales."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, columns_of, describe
from jaxrel.records.selection import ROUNDING
from jaxrel.records.types import Base, PerSample

if TYPE_CHECKING:
    import pandas as pd


def cut_labels(linkage: np.ndarray, n_merges: int) -> np.ndarray:
    """Each point's cluster after the first `n_merges` rows of a linkage, numbered from 0 in order of appearance."""
    n_points = len(linkage) + 1
    root = np.arange(n_points + n_merges)
    root[linkage[:n_merges, :2].astype(np.intp)] = root[n_points:, None].copy()
    for _ in range(int(n_merges).bit_length()):
        root = root[root]
    _, first, labels = np.unique(root[:n_points], return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[labels]


def _first_highest(values: np.ndarray) -> int:
    return int(np.argmax(values >= values.max() - ROUNDING))


@dataclass(frozen=True, eq=False, repr=False)
class Clustering(Tabular):
    """A dendrogram of series, and its likeliest cut."""

    plotted_by = "clustering"

    linkage: np.ndarray
    """As in SciPy. Gains do not fall steadily, so a merge's height is its number, from 1."""
    log_likelihoods: np.ndarray
    """Per observation, after 0, 1, 2, ... merges."""
    names: np.ndarray

    @property
    def n_clusters(self) -> int:
        """At the likeliest cut."""
        return len(self.names) - _first_highest(self.log_likelihoods)

    @property
    def log_likelihood(self) -> float:
        """At the likeliest cut."""
        return float(self.log_likelihoods[len(self.names) - self.n_clusters])

    @property
    def labels(self) -> np.ndarray:
        """Each series' cluster at the likeliest cut, from 0."""
        return cut_labels(self.linkage, len(self.names) - self.n_clusters)

    def to_frame(self) -> "pd.DataFrame":
        """One row per series."""
        return columns_of(self, "names", "labels").set_axis(["series", "cluster"], axis=1)

    def __repr__(self) -> str:
        return describe(self, "n_clusters", "log_likelihood", "labels", is_batch=False)


@dataclass(frozen=True, eq=False, repr=False)
class RelevanceCurve(Tabular):
    """Entropies in the unit of `base` at each cut: each labeling, or a linkage after 0, 1, 2, ... merges."""

    plotted_by = "relevance_curve"

    resolution: np.ndarray
    relevance: np.ndarray
    """H[K]."""
    partition_relevance: np.ndarray
    """H[Q*]."""
    rand_index: np.ndarray
    """The adjusted Rand index of K with Q*, as partitions of the clusters."""
    n_clusters: np.ndarray
    partition: str
    names: np.ndarray | None
    """Of the labelings."""
    linkage: np.ndarray | None
    labelings: list[np.ndarray] | None
    base: Base = None

    @property
    def sample_size(self) -> int:
        """The number of points."""
        return len(self.resolution if self.labelings is None else self.labelings[0])

    @property
    def deciding_relevance(self) -> np.ndarray:
        """H[K], or H[Q*] if `partition` is "optimal"."""
        return self.partition_relevance if self.partition == "optimal" else self.relevance

    @property
    def peak(self) -> int:
        """The cut of greatest relevance."""
        return _first_highest(self.deciding_relevance)

    @property
    def slope_point(self) -> int:
        """The cut where a line of slope -1 touches the curve: that of greatest resolution plus relevance."""
        return _first_highest(self.resolution + self.deciding_relevance)

    def labels(self, cut: int) -> np.ndarray:
        """Each point's cluster at a cut."""
        cut = range(len(self.resolution))[cut]
        return self.labelings[cut] if self.labelings else cut_labels(np.asarray(self.linkage), cut)

    @property
    def peak_labels(self) -> np.ndarray:
        """`labels` at the `peak`."""
        return self.labels(self.peak)

    @property
    def slope_labels(self) -> np.ndarray:
        """`labels` at the `slope_point`."""
        return self.labels(self.slope_point)

    def to_frame(self) -> "pd.DataFrame":
        """One row per cut."""
        frame = columns_of(self, "n_clusters", "resolution", "relevance", "partition_relevance", "rand_index")
        return (frame if self.names is None else frame.set_axis(self.names)).rename_axis("cut")

    def __repr__(self) -> str:
        n_clusters = {name: self.n_clusters[getattr(self, name)].item() for name in ("peak", "slope_point")}
        return describe(self, "peak", "slope_point", "resolution", "relevance", n_clusters_at=n_clusters)


@dataclass(frozen=True, eq=False, repr=False)
class MultiscaleRelevance(Tabular):
    """The multiscale relevance of each train. A lone train has no axis of trains."""

    plotted_by = "multiscale_relevance"

    area: PerSample
    n_spikes: PerSample
    """Between `start` and `stop`."""
    resolution: np.ndarray
    """`(trains, scales)`: H[s] over log M."""
    relevance: np.ndarray
    """`(trains, scales)`: H[K] over log M."""
    null_area: np.ndarray
    """`(trains, nulls)`: of uniform trains with the same number of spikes."""
    n_bins: np.ndarray
    """At each scale."""
    names: np.ndarray
    start: float
    stop: float

    @property
    def null_mean(self) -> PerSample:
        """NaN without a null."""
        return self.null_area.mean(axis=-1) if self.null_area.size else self.area * np.nan

    @property
    def null_std(self) -> PerSample:
        """NaN with fewer than two null trains."""
        return self.null_area.std(axis=-1, ddof=1) if self.null_area.shape[-1] > 1 else self.area * np.nan

    @property
    def z_score(self) -> PerSample:
        """How many standard deviations the area lies above its null; NaN if the null does not vary."""
        return (self.area - self.null_mean) / np.where(self.null_std > ROUNDING, self.null_std, np.nan)

    def to_frame(self) -> "pd.DataFrame":
        """One row per train."""
        null = ("null_mean", "null_std", "z_score") if self.null_area.size else ()
        return columns_of(self, "names", "n_spikes", "area", *null).rename(columns={"names": "unit"})

    def __repr__(self) -> str:
        return describe(self, "area", "n_spikes", *(["z_score"] if self.null_area.size else []))
