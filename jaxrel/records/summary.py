"""The result of a first analysis."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from jaxrel.records.display import Tabular, describe, per_sample
from jaxrel.records.estimators import EntropyInterval
from jaxrel.records.extrapolation import Extrapolation
from jaxrel.records.partitions import Partition
from jaxrel.records.probabilities import Probabilities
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

    MULTIPLES: ClassVar[tuple[int, int]] = 2, 10
    """Of the sample's size, at which `outlook` is given."""

    supported: Partition
    """The levels of probability that the sample tells apart."""
    probabilities: Probabilities
    """Of each state, in the population."""
    outlook: dict[str, Extrapolation]
    """The expected number of states, "hill_0", and their "coverage", at twice and at ten times the sample's size."""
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
    """The paper's Q*."""
    bootstrap: dict[str, Bootstrap]
    """By statistic; empty if no resamples were asked for."""
    names: np.ndarray | None = None
    states: np.ndarray | None = None
    base: Base = None

    plotted_by = "analysis"

    def to_dict(self) -> dict[str, Any]:
        """The figures as plain numbers, or lists of them for a batch."""
        return {
            "supported": _plain(self.supported, "n_blocks", "log_odds", "dispersion"),
            "probabilities": _plain(self.probabilities, "unseen_mass", "converged"),
            "outlook": {name: _plain(x, "size", "estimate", "low", "high") for name, x in self.outlook.items()},
            **_plain(self, *_TOTALS),
            "entropy": _plain(self.entropy, "estimate", "low", "high", "level", "filtered"),
            "partition": _plain(self.partition, *_PARTITION, "prior"),
            "bootstrap": {
                name: _plain(result, "standard_error", "bias", "n_resamples") for name, result in self.bootstrap.items()
            },
        }

    def to_frame(self) -> "pd.DataFrame":
        """One row per sample of the batch."""
        columns = {
            "sample_size": self.sample_size,
            "n_states": self.n_states,
            "n_levels": self.supported.n_blocks,
            "entropy": self.entropy.estimate,
            "entropy_low": self.entropy.low,
            "entropy_high": self.entropy.high,
            "unseen_mass": self.unseen_mass,
        }
        states = self.outlook["hill_0"]
        for index, times in enumerate(self.MULTIPLES):
            for ending, values in ("", states.estimate), ("_low", states.low), ("_high", states.high):
                columns[f"n_states_{times}x{ending}"] = np.take(values, index, axis=-1)
        columns |= {name: getattr(self, name) for name in _TOTALS}
        for name in _PARTITION:
            columns[f"partition_{name}" if name in ("relevance", "entropy") else name] = getattr(self.partition, name)
        columns |= {f"{name}_standard_error": result.standard_error for name, result in self.bootstrap.items()}
        return per_sample(self, "sample_size").assign(**{name: np.ravel(values) for name, values in columns.items()})

    def per_state(self) -> "pd.DataFrame":
        """One row per state: its count, supported level and probability; then its block in Q*, and that of eq. 13."""
        in_optimal = self.partition.to_frame()
        frame = self.supported.to_frame().rename(columns={"block": "level"})
        return frame.assign(
            probability=self.probabilities.probabilities.ravel(),
            block=in_optimal["block"],
            block_probability=in_optimal["probability"],
        )

    def __repr__(self) -> str:
        return describe(self, *_TOTALS, supported=self.supported, entropy=self.entropy, partition=self.partition)
