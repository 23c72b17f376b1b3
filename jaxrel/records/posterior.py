"""Results that range over many partitions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.records.display import Tabular, columns_of, describe, sample_names
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base, PerSample

if TYPE_CHECKING:
    import pandas as pd


def _means(record: object, *names: str) -> dict[str, float]:
    """What a `repr` shows in place of replicates, to six digits."""
    return {f"mean_{name}": float(f"{getattr(record, name).mean():.6g}") for name in names}


@dataclass(frozen=True, eq=False, repr=False)
class Draws(Tabular):
    """Draws from a posterior over the states' probabilities (eq. 12). Each array has a row per draw."""

    n_blocks: np.ndarray
    relevance: np.ndarray
    """H[Q] of the drawn probabilities."""
    entropy: np.ndarray
    """H[s] of the drawn probabilities."""
    group_probabilities: np.ndarray
    """The probability of one state of each group: a class of equal counts, or a block of a fixed partition."""
    group: np.ma.MaskedArray
    """Each state's group, in input order; masked if it was not seen."""
    states: np.ndarray | None = None
    base: Base = None

    plotted_by = "draws"

    @property
    def probabilities(self) -> np.ndarray:
        """The probability of each state, `(draws, states)`. It is built on request, as it can be large."""
        return self.group_probabilities[:, self.group.filled(0)] * ~np.ma.getmaskarray(self.group)

    def to_frame(self) -> "pd.DataFrame":
        """One row per draw."""
        return columns_of(self, "n_blocks", "relevance", "entropy").rename_axis("draw")

    def __repr__(self) -> str:
        return describe(
            self, n_draws=len(self.entropy), is_batch=False, **_means(self, "n_blocks", "relevance", "entropy")
        )


@dataclass(frozen=True, eq=False, repr=False)
class PartitionPosterior(Tabular):
    """Averages over all partitions of the sorted counts into runs, weighted by their evidence."""

    log_evidence: PerSample
    """The log of their mean evidence, in nats whatever the base of the entropies."""
    relevance: PerSample
    entropy: PerSample
    probabilities: np.ndarray
    """Each state's posterior mean probability, in input order."""
    n_blocks_probability: np.ndarray
    """Entry N is the probability of N blocks, from 0 to the number of classes."""
    boundary_probability: np.ndarray
    """Entry i is the probability of a boundary between classes i and i + 1 of `spectrum`."""
    spectrum: Spectrum
    draws: Draws | None
    names: np.ndarray | None = None
    states: np.ndarray | None = None
    base: Base = None

    plotted_by = "partition_posterior"

    @property
    def n_blocks(self) -> PerSample:
        """The posterior mean number of blocks."""
        return (self.n_blocks_probability * np.arange(self.n_blocks_probability.shape[-1])).sum(-1)

    def to_frame(self) -> "pd.DataFrame":
        """One row per possible boundary, with the counts on either side of it."""
        import pandas as pd

        frequency = self.spectrum.frequency
        columns = {"below": frequency[..., :-1], "above": frequency[..., 1:], "probability": self.boundary_probability}
        frame = pd.DataFrame({name: values.ravel() for name, values in columns.items()})
        if frequency.ndim > 1:
            names = sample_names(self.names, np.size(self.entropy))
            frame.insert(0, "sample", np.repeat(names, frequency.shape[-1] - 1))
        return frame[frame["above"] > 0].reset_index(drop=True)

    def __repr__(self) -> str:
        return describe(self, "n_blocks", "log_evidence", "relevance", "entropy")


@dataclass(frozen=True, eq=False, repr=False)
class RandomPartitions(Tabular):
    """Where runs of random merging ended. Each array has a row per run."""

    n_blocks: np.ndarray
    log_evidence: np.ndarray
    relevance: np.ndarray
    entropy: np.ndarray
    rand_index: np.ndarray
    """The adjusted Rand index with the greedy partition, over states."""
    labels: np.ndarray
    """The block of each class of `spectrum`."""
    spectrum: Spectrum
    states: np.ndarray | None = None
    classes: np.ma.MaskedArray | None = None
    """If the states have names, the class of `spectrum` that each belongs to; masked if it was not seen."""
    base: Base = None

    plotted_by = "random_partitions"

    def to_frame(self) -> "pd.DataFrame":
        """One row per run."""
        return columns_of(self, "n_blocks", "log_evidence", "relevance", "entropy", "rand_index").rename_axis("run")

    def __repr__(self) -> str:
        return describe(
            self, n_runs=len(self.entropy), is_batch=False, **_means(self, "n_blocks", "log_evidence", "rand_index")
        )
