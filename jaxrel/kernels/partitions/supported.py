"""The partition whose blocks really differ.

Equation 11 charges nothing for choosing the blocks from the counts. A Chinese-restaurant prior on who shares a block
does: it gives a partition of S states the probability prod (m_q - 1)! / S!, and so adds lgamma(m_q) to each block's
score. The search is that of Q*.
"""

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import as_floats
from jaxrel.kernels.numerics.control import checked_jit
from jaxrel.kernels.numerics.scans import running
from jaxrel.kernels.numerics.special import as_float, log1p, log_gamma_of_part, rising_rest
from jaxrel.kernels.partitions.evidence import PartitionResult, block_sums
from jaxrel.kernels.partitions.exact import Band, search_once, search_until_certain
from jaxrel.kernels.partitions.scores import Classes, classes_of, partition_of_runs, uniform_block
from jaxrel.records.spectrum import Spectrum

PRIOR = 1.0  # the Dirichlet prior. The rate of false splits depends on it, so it is no option
SUPPORTED_BAND = Band(reach=6, less=22, least=64, most=1024)  # what Zipf, lognormal and word spectra need


def supported_classes(spectrum: Spectrum, dispersion: ArrayLike) -> Classes:
    """Prepare the search. Dividing the counts by `dispersion` raises the likelihood to the power 1 / `dispersion`."""
    classes = classes_of(spectrum, PRIOR)
    dispersion = lax.stop_gradient(as_float(dispersion))
    total, size, _ = classes.blocks
    seen = jnp.arange(len(size)) < classes.n_classes
    return classes._replace(
        blocks=uniform_block(total / dispersion, size, classes.prior),
        sample_size=classes.sample_size / dispersion,
        states_from=running(jnp.add, size * seen, reverse=True),
    )


def banded_supported_partition(
    spectrum: Spectrum, dispersion: ArrayLike, level: int, at_once: int
) -> tuple[PartitionResult, jax.Array]:
    """One attempt at `supported_partition`, and whether it is certain."""
    classes = supported_classes(spectrum, dispersion)
    certified, opens = search_once(classes, SUPPORTED_BAND, level, at_once)
    return partition_of_runs(spectrum, classes, opens, PRIOR), certified


@checked_jit
def supported_partition(spectrum: Spectrum, dispersion: ArrayLike = 1.0) -> PartitionResult:
    """The most probable partition into runs of the sorted classes, under a Chinese-restaurant prior.

    Blocks are numbered from the rarest states up. `dispersion` is how many times as much the counts vary as those of
    independent observations would; unless it is positive and finite, the result is NaN. It changes only the choice of
    blocks: the other fields are those of `given_partition` for these labels.
    """
    classes = supported_classes(spectrum, dispersion)
    prior = jnp.where((as_float(dispersion) > 0) & jnp.isfinite(dispersion), PRIOR, jnp.nan)
    return partition_of_runs(spectrum, classes, search_until_certain(classes, SUPPORTED_BAND), prior)


def log_odds(spectrum: Spectrum, labels: jax.Array, dispersion: ArrayLike) -> jax.Array:
    """What `supported_partition` maximises: the posterior log odds of the partition `labels` against a single block."""
    total, size = block_sums(spectrum, labels)
    is_block = size > 0
    n_blocks = as_float(jnp.sum(is_block))
    n_states = jnp.sum(as_floats(spectrum)[1])
    total /= dispersion
    sample_size = jnp.sum(total)
    size = jnp.maximum(size, 1)
    even_share = (sample_size + PRIOR * n_blocks) * size / n_states
    excess = (total + PRIOR) / even_share - 1
    # The second term sums to zero over the blocks. It is there to cancel the rounding of `excess` in the first.
    fit = total * log1p(excess) - even_share * excess
    scores = fit + rising_rest(as_float(PRIOR), total) + log_gamma_of_part(size, n_states)
    shared = rising_rest(PRIOR * n_blocks, sample_size) + log_gamma_of_part(n_states, n_states)
    return jnp.where(n_blocks > 1, jnp.sum(scores, where=is_block) - shared, 0)
