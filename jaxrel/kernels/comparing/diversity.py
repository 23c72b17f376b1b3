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


def log_chance_missed(marked: jax.Array, drawn: jax.Array, total: jax.Array) -> jax.Array:
    """log C(total - marked, drawn) / C(total, drawn): that draws without replacement miss all marked observations."""
    can_miss = marked <= total - drawn
    # The two play the same part. The ratio is one of two rising factorials, with as many terms as the smaller.
    steps = jnp.where(can_miss, jnp.minimum(marked, drawn), 0)
    larger = jnp.where(can_miss, jnp.maximum(marked, drawn), 0)
    start = total + 1 - steps
    exact = steps * log1p(-larger / (total + 1)) + (rising_rest(start - larger, steps) - rising_rest(start, steps))
    # Where the terms are nearly equal, the middle one loses less than the difference above does to rounding.
    by_middle_term = steps * log1p(-larger / (start + (steps - 1) / 2))
    nearly_equal = steps < jnp.finfo(exact.dtype).eps ** (1 / 3) * (start - larger)
    return jnp.where(can_miss, jnp.where(nearly_equal, by_middle_term, exact), -jnp.inf)


def expected_coverage(spectrum: Spectrum, size: ArrayLike) -> jax.Array:
    """The estimated probability of all states that a subsample of `size` holds (Chao & Jost 2012).

    It is 1 - sum (k / M) C(M - k, size) / C(M - 1, size), and from size M - 1 on it is 1 - `unseen_mass`.
    """
    frequency, share, sample_size = shares(spectrum)
    size = jnp.minimum(as_float(size), sample_size - 1)
    return 1 - jnp.sum(share * jnp.exp(log_chance_missed(frequency - 1, size, sample_size - 1)))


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
