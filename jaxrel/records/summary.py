"""The result of a first analysis."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from jaxrel.records.display import Tabular, describe, per_sample
from jaxrel.records.estimators import EntropyInterval
from jaxrel.records.partitions import Partition
from jaxrel.records.sampling import Bootstrap
from jaxrel.records.types import Base, PerSample

if TYPE_CHECKING:
    import pandas as pd

_TOTALS = (
    "sample_size",
    "n_states",
    "n_classes",
    "resolution",
    "relevance",
    "greatest_relevance",
    "uniform_relevance",
    "unseen_mass",
)
_PARTITION = ("n_blocks", "log_evidence", "relevance", "entropy")


def _plain(record: object, *names: str) -> dict[str, object]:
    return {name: np.asarray(getattr(record, name)).tolist() for name in names}


@dataclass(frozen=True, eq=False, repr=False)
class Analysis(Tabular):
    """Everything that `jaxrel analyze` prints. All entropies are in the unit that `base` names."""

    sample_size: PerSample
    n_states: PerSample
    n_classes: PerSample
    """The number of distinct counts."""
    resolution: PerSample
    relevance: PerSample
    greatest_relevance: PerSample
    """A tight upper bound on H[K] among all samples of this size and resolution."""
    uniform_relevance: PerSample
    """The mean H[K] of draws from equally likely states, at this size and mean resolution."""
    unseen_mass: PerSample
    """The Good-Turing estimate of the probability of all unseen states together; NaN if `entropy.filtered`."""
    entropy: EntropyInterval
    """Of the population."""
    partition: Partition
    bootstrap: dict[str, Bootstrap]
    """By statistic; empty if no resamples were asked for."""
    names: np.ndarray | None = None
    states: np.ndarray | None = None
    base: Base = None

    plotted_by = "analysis"

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain numbers, or lists of them for a batch."""
        return {
            **_plain(self, *_TOTALS),
            "entropy": _plain(self.entropy, "estimate", "low", "high", "level", "filtered"),
            "partition": _plain(self.partition, *_PARTITION, "prior"),
            "bootstrap": {
                name: _plain(result, "standard_error", "bias", "n_resamples") for name, result in self.bootstrap.items()
            },
        }

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample of the batch."""
        columns = {"entropy": self.entropy.estimate, "entropy_low": self.entropy.low, "entropy_high": self.entropy.high}
        for name in _PARTITION:
            columns[f"partition_{name}" if name in ("relevance", "entropy") else name] = getattr(self.partition, name)
        columns |= {f"{name}_standard_error": result.standard_error for name, result in self.bootstrap.items()}
        return per_sample(self, *_TOTALS).assign(**{name: np.ravel(values) for name, values in columns.items()})

    def __repr__(self) -> str:
        return f"{describe(self, *_TOTALS)[:-1]}, entropy={self.entropy!r}, partition={self.partition!r})"
