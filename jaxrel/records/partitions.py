"""Results about partitions."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal, NamedTuple, TypeAlias

import numpy as np

from jaxrel.records.display import Tabular, columns_of, describe, draw, position
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.tally import per_state
from jaxrel.records.types import Base, PerSample, Which

if TYPE_CHECKING:
    import pandas as pd
    from matplotlib.axes import Axes

Kind: TypeAlias = Literal["supported", "optimal", "greedy", "given"]


class Blocks(NamedTuple):
    """The blocks of one partition, as columns indexed by block."""

    n_states: np.ndarray
    n_observations: np.ndarray
    min_count: np.ndarray
    max_count: np.ndarray
    probability: np.ndarray
    """Of each single state in the block."""

    def to_frame(self) -> "pd.DataFrame":
        """One row per block."""
        return columns_of(self, *self._fields).rename_axis("block")

    def plot(self, ax: "Axes | None" = None, **options: object) -> "Axes":
        """Draw them with `jaxrel.plot.blocks`."""
        return draw("blocks", self, ax, **options)


@dataclass(frozen=True, eq=False, repr=False)
class Partition(Tabular):
    """Blocks of states that share a probability. In a batch, every array has the batch's leading axes."""

    n_blocks: PerSample
    log_evidence: PerSample
    """Equation 11 for these blocks, whatever their `kind`: with no charge for choosing them, and with the observations
    taken as independent. In nats, whatever the base of the entropies."""
    relevance: PerSample
    """The posterior mean of H[Q]."""
    entropy: PerSample
    """The posterior mean of H[s]."""
    labels: np.ma.MaskedArray
    """Each state's block, in input order; masked for a state that was not seen."""
    probabilities: np.ndarray
    """Each state's posterior mean probability; 0 for a state that was not seen."""
    counts: np.ndarray
    multiplicity: np.ndarray | None
    """If the input was a spectrum, the arrays above have an entry per class, which stands for this many states."""
    states: np.ndarray | None
    names: np.ndarray | None
    prior: float
    base: Base = None
    kind: Kind = "given"
    """How the blocks were chosen. Only those of a "supported" partition are known to differ. "optimal" is the paper's
    Q*, and "greedy" the paper's approximation to it."""
    log_odds: PerSample | None = None
    """What a supported partition maximises: its posterior log odds against a single block, in nats."""
    dispersion: PerSample | None = None
    """What a supported partition divided the counts by, to allow for their dependence; 1 if they are independent."""

    plotted_by = "partition"

    def blocks(self, sample: Which = ()) -> Blocks:
        """Summarise the blocks. For a batch, `sample` is the name or position of one sample."""
        sample = position(sample, self.names)
        labels = self.labels[sample]
        if labels.ndim != 1:
            raise ValueError(f"this is a batch of shape {self.labels.shape[:-1]}; choose one with sample=")
        seen = ~np.ma.getmaskarray(labels)
        order = np.flatnonzero(seen)[np.argsort(labels.data[seen])]
        first = np.flatnonzero(np.diff(labels.data[order], prepend=-1))
        counts = self.counts[sample][order]
        n_states = np.ones_like(counts) if self.multiplicity is None else self.multiplicity[sample][order]
        return Blocks(
            n_states=np.add.reduceat(n_states, first),
            n_observations=np.add.reduceat(n_states * counts, first),
            min_count=np.minimum.reduceat(counts, first),
            max_count=np.maximum.reduceat(counts, first),
            probability=self.probabilities[sample][order[first]],
        )

    def to_frame(self) -> "pd.DataFrame":
        """One row per state, in input order, with its count, block and probability."""
        import pandas as pd

        block = pd.arrays.IntegerArray(self.labels.data.ravel(), np.ma.getmaskarray(self.labels).ravel())
        frame = per_state(self.counts, self.multiplicity, self.states, self.names)
        return frame.assign(block=block, probability=self.probabilities.ravel())

    def __repr__(self) -> str:
        if self.kind == "supported":
            return describe(self, "n_blocks", "log_odds", "dispersion", kind=self.kind)
        return describe(self, "n_blocks", "log_evidence", "relevance", "entropy")


@dataclass(frozen=True, eq=False, repr=False)
class MergeHistory(Tabular):
    """The greedy path from the frequency partition to the paper's Q*."""

    spectrum: Spectrum
    boundaries: np.ndarray
    """The boundary that each merge removed; boundary i lies just below class i of `spectrum`."""
    log_evidence: np.ndarray
    """Of the frequency partition, and then after each merge."""
    prior: float
    states: np.ndarray | None = None
    classes: np.ma.MaskedArray | None = None
    """If the states have names, the class of `spectrum` that each belongs to; masked if it was not seen."""

    plotted_by = "merge_history"

    @property
    def n_merges(self) -> int:
        """The number of merges."""
        return len(self.boundaries)

    def labels(self, step: int) -> np.ndarray:
        """The block of each class after `step` merges."""
        opens = np.ones(len(self.spectrum.frequency), bool)
        opens[self.boundaries[:step]] = False
        return np.cumsum(opens) - 1

    def to_frame(self) -> "pd.DataFrame":
        """One row per partition on the path."""
        import pandas as pd

        n_blocks = len(self.spectrum.frequency) - np.arange(self.n_merges + 1)
        return pd.DataFrame({"n_blocks": n_blocks, "log_evidence": self.log_evidence}).rename_axis("step")

    def __repr__(self) -> str:
        return describe(self, "n_merges", "log_evidence", n_blocks=len(self.spectrum.frequency) - self.n_merges)
