"""Hill numbers, and how much of the population a subsample covers."""

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import as_floats, resolution
from jaxrel.kernels.estimators.closed_form import shares
from jaxrel.kernels.numerics.special import as_float, log1p, rising_rest
from jaxrel.records.spectrum import Spectrum


def hill_number(spectrum: Spectrum, order: float) -> jax.Array:
    """The sample's effective number of states, (sum p^q)^(1 / (1 - q)), at a static order q (Hill 1973).

    Order 0 counts the states, 1 is exp H[s], and 2 is the inverse of Simpson's index.
    """
    if order == 1:
        return jnp.exp(resolution(spectrum))
    frequency, multiplicity = as_floats(spectrum)
    p = frequency / jnp.sum(frequency * multiplicity)
    return jnp.sum(multiplicity * p**order) ** (1 / (1 - order))


def expected_coverage(spectrum: Spectrum, size: ArrayLike) -> jax.Array:
    """The estimated probability of all states that a subsample of `size` holds (Chao & Jost 2012).

    It is 1 - sum (k / M) C(M - k, size) / C(M - 1, size), and from size M - 1 on it is 1 - `unseen_mass`.
    """
    frequency, share, sample_size = shares(spectrum)
    size = jnp.minimum(as_float(size), sample_size - 1)
    can_miss = frequency <= sample_size - size
    # The ratio is one of two rising factorials of k - 1 terms, which end at M - size and at M.
    steps = jnp.where(can_miss, frequency - 1, 0)
    log_ratio = steps * log1p(-size / sample_size)
    log_ratio += rising_rest(sample_size - size - steps, steps) - rising_rest(sample_size - steps, steps)
    return 1 - jnp.sum(jnp.where(can_miss, share * jnp.exp(log_ratio), 0))


def size_for_coverage(spectrum: Spectrum, coverage: ArrayLike) -> jax.Array:
    """The smallest size whose `expected_coverage` reaches `coverage`; the sample's own if none does."""
    wanted = as_float(coverage) - 16 * jnp.finfo(as_float(coverage).dtype).eps

    def halve(ends: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        short, enough = ends
        middle = short + (enough - short) // 2
        reaches = expected_coverage(spectrum, middle) >= wanted
        return jnp.where(reaches, short, middle), jnp.where(reaches, middle, enough)

    sample_size = jnp.asarray(spectrum.sample_size, int)
    return lax.while_loop(lambda ends: ends[1] - ends[0] > 1, halve, (jnp.zeros_like(sample_size), sample_size))[1]
