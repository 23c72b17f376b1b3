"""Pure JAX functions for your own `jit`, `vmap` and `shard_map`.

A kernel handles one item, follows your precision, and takes a key if it is random. It cannot raise on values:
a spectrum that went wrong is not `valid`, and its statistics are NaN.
"""

from jaxrel.kernels.counting import max_classes, relevance, resolution, spectrum_of_counts, spectrum_of_rows
from jaxrel.kernels.partitions.evidence import (
    PartitionResult,
    atomic_partition,
    frequency_partition,
    given_partition,
    log_evidence,
)
from jaxrel.kernels.partitions.exact import optimal_partition
from jaxrel.kernels.partitions.greedy import Merges, greedy_merges, greedy_partition
from jaxrel.kernels.sampling.binomial import multinomial
from jaxrel.kernels.sampling.plan import Sampler, resampler
from jaxrel.kernels.sampling.resample import resample
from jaxrel.records.spectrum import Spectrum

__all__ = [
    "Merges",
    "PartitionResult",
    "Sampler",
    "Spectrum",
    "atomic_partition",
    "frequency_partition",
    "given_partition",
    "greedy_merges",
    "greedy_partition",
    "log_evidence",
    "max_classes",
    "multinomial",
    "optimal_partition",
    "relevance",
    "resample",
    "resampler",
    "resolution",
    "spectrum_of_counts",
    "spectrum_of_rows",
]
