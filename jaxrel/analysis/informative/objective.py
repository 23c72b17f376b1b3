"""What the chains maximise."""

from dataclasses import dataclass, field

import jax

from jaxrel import kernels
from jaxrel.kernels.partitions import small
from jaxrel.records.spectrum import Spectrum

PARTITIONS = "frequency", "optimal"


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Objective:
    """Relevance + mu * resolution, on ascending spectra of one sample size."""

    sample_size: int
    mu: float
    prior: float
    partition: str = field(metadata={"static": True})
    is_small: bool = field(metadata={"static": True})

    def measures(self, spectrum: Spectrum) -> tuple[jax.Array, jax.Array]:
        """The plug-in H[s]; and H[K], or equation 16 on the exact Q*."""
        if self.partition == "frequency":
            relevance = kernels.relevance(spectrum)
        elif self.is_small and len(spectrum.frequency) <= small.MAX_SLOTS:
            relevance = small.small_optimal_partition(spectrum, self.sample_size, self.prior).relevance
        else:
            relevance = kernels.optimal_partition(spectrum, self.prior).relevance
        return kernels.resolution(spectrum), relevance

    def __call__(self, spectrum: Spectrum) -> jax.Array:
        resolution, relevance = self.measures(spectrum)
        return relevance + self.mu * resolution
