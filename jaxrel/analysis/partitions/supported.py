"""The partition whose blocks really differ."""

from dataclasses import replace

from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.partitions.optimal import partition_of_classes
from jaxrel.analysis.partitions.tempering import tempered_search
from jaxrel.kernels.partitions.supported import PRIOR
from jaxrel.records.partitions import Partition
from jaxrel.records.types import Base


def supported_of(batch: Batch, base: Base = None, progress: bool | None = None) -> Partition:
    """`supported_partition` of checked input."""
    batch.require_dense()
    found = tempered_search(batch, progress)
    return replace(
        partition_of_classes(batch, found.partition, "supported", PRIOR, base),
        log_odds=batch.unflatten(found.log_odds),
        dispersion=batch.unflatten(found.dispersion),
    )


def supported_partition(counts: Counts, *, base: Base = None, progress: bool | None = None) -> Partition:
    """The `Partition` into the levels of probability that the sample tells apart, numbered from the rarest up.

    Unlike Q*, it pays for choosing its blocks from the counts, so equally likely states stay together. It is the exact
    maximum of the evidence times a Chinese-restaurant prior, among partitions into runs of sorted counts. For a tally
    of dependent observations, the counts are first divided by their `dispersion`.

    The blocks differ as groups: a state near a boundary may belong on its other side, and the states of one block may
    differ by less than the sample can show. Up to about 30 observations of two to four states are often split by
    chance; there, trust a split only if `log_odds` is above 1. For each state's probability, use
    `estimate_probabilities`.

    Args:
        counts: One sample or a batch.
        base: The unit of `relevance` and `entropy`, as in `resolution`.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    >>> supported_partition([12, 7, 15, 9, 48, 55]).labels.tolist()
    [0, 0, 0, 0, 1, 1]
    """
    return supported_of(as_batch(counts, "supported_partition"), base, progress)
