"""The evidence and posterior of a given partition (Haimovici & Marsili 2015, eq. 11 to 17)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import as_floats
from jaxrel.kernels.numerics.special import as_float, digamma_gap, log1p, rising_rest
from jaxrel.records.spectrum import Spectrum


class PartitionResult(NamedTuple):
    """A partition and its posterior. An empty spectrum, or a prior that is not positive, gives NaN."""

    n_blocks: jax.Array
    log_evidence: jax.Array
    """Equation 11."""
    relevance: jax.Array
    """The posterior mean of H[Q] (eq. 16)."""
    entropy: jax.Array
    """The posterior mean of H[s] (eq. 14)."""
    labels: jax.Array
    """The block of each entry of the spectrum. It means nothing for padding."""
    probabilities: jax.Array
    """The posterior mean probability of one state of each entry (eq. 13); 0 for padding."""


class BlockPosterior(NamedTuple):
    """The fields of `PartitionResult`, with a probability for each block and no labels."""

    n_blocks: jax.Array
    log_evidence: jax.Array
    relevance: jax.Array
    entropy: jax.Array
    probabilities: jax.Array


def block_posterior(
    total: jax.Array, size: jax.Array, prior: ArrayLike, *, copies: jax.Array | None = None, sound: ArrayLike = True
) -> BlockPosterior:
    """The posterior of blocks of `size` states and `total` observations, or of so many `copies` of each."""
    prior = as_float(prior)
    copies = as_float(size > 0) if copies is None else copies
    n_blocks = jnp.sum(copies)
    sample_size = jnp.sum(copies * total)
    total, size = (jnp.where(copies > 0, x, 1) for x in (total, size))
    weight = total + prior
    others = jnp.maximum((sample_size - total) + prior * (n_blocks - 1), 0)
    mass = weight / (sample_size + prior * n_blocks)
    log_size = jax.lax.optimization_barrier(log1p(size - 1))
    log_probability = -log1p(others / weight) - log_size
    log_evidence = jnp.sum(jax.lax.optimization_barrier(copies * (total * log_probability + rising_rest(prior, total))))
    log_evidence -= rising_rest(prior * n_blocks, sample_size)
    surprise = digamma_gap(weight + 1, others, sample_size + prior * n_blocks + 1)
    relevance = jnp.sum(jax.lax.optimization_barrier(copies * mass * surprise))
    entropy = relevance + jnp.sum(copies * mass * log_size)
    flag = jnp.where(sound & (n_blocks > 0) & (prior > 0), 0, jnp.nan)
    return BlockPosterior(n_blocks.astype(int), *(x + flag for x in (log_evidence, relevance, entropy, mass / size)))


def block_sums(spectrum: Spectrum, labels: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The observations and the states in each block."""
    frequency, multiplicity = as_floats(spectrum)
    total, size = (jnp.zeros_like(x).at[labels].add(x) for x in (frequency * multiplicity, multiplicity))
    return total, size


def given_partition(spectrum: Spectrum, labels: ArrayLike, prior: ArrayLike = 1.0) -> PartitionResult:
    """The partition that puts the states of entry i of `spectrum` in block `labels[i]`.

    Labels lie in `range(len(labels))`; any other gives NaN. Entries may repeat a frequency, so for one label
    per state pass `Spectrum(counts, counts > 0)`.
    """
    labels = jnp.asarray(labels)
    seen = as_floats(spectrum)[1] > 0
    total, size = block_sums(spectrum, labels)
    in_range = jnp.all(~seen | ((labels >= 0) & (labels < len(labels))))
    found = block_posterior(total, size, prior, sound=in_range)
    return PartitionResult(*found[:4], labels, jnp.where(seen, found.probabilities[labels], 0))


def frequency_partition(spectrum: Spectrum, prior: ArrayLike = 1.0) -> PartitionResult:
    """The partition K, with a block for each class of the spectrum (eq. 23)."""
    seen = as_floats(spectrum)[1] > 0
    return given_partition(spectrum, jnp.maximum(jnp.cumsum(seen) - 1, 0), prior)


def atomic_partition(spectrum: Spectrum, prior: ArrayLike = 1.0) -> PartitionResult:
    """The partition S, with a block for each state (eq. 21). An entry's label is that of its first state."""
    frequency, multiplicity = as_floats(spectrum)
    found = block_posterior(frequency, jnp.ones_like(frequency), prior, copies=multiplicity)
    n_states = multiplicity.astype(int)
    return PartitionResult(
        *found[:4], jnp.cumsum(n_states) - n_states, jnp.where(multiplicity > 0, found.probabilities, 0)
    )


def log_evidence(spectrum: Spectrum, labels: ArrayLike, prior: ArrayLike = 1.0) -> jax.Array:
    """The log evidence (eq. 11) of `given_partition(spectrum, labels, prior)`."""
    return given_partition(spectrum, labels, prior).log_evidence
