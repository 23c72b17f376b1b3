"""Serial dependence among discrete observations."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxrel.kernels.counting.spectrum import as_floats, resolution
from jaxrel.records.spectrum import Spectrum

_NEGLIGIBLE = 0.05  # observations with a smaller effect between them count as independent, however clear it is


class LagProfile(NamedTuple):
    """For each window of lags, a row for repeats and one for surprise."""

    effect: jax.Array
    """The excess of repeats, which for a Markov chain is the sum of its eigenvalues^lag less 1; the autocorrelation."""
    score: jax.Array
    """The effect as a standard normal deviate, if the order is random."""
    matters: jax.Array
    """Whether an effect is too large to call observations this far apart independent."""


def _deviate(excess: jax.Array, variance: jax.Array, third: jax.Array) -> jax.Array:
    """The signed root deviance of a scaled Poisson law with these cumulants: a few rare pairs are far from normal."""
    tilt = jnp.maximum(excess * third / variance**2, 1e-2)
    factor = jnp.sqrt(2 * ((1 + tilt) * jnp.log1p(tilt) - tilt)) / tilt
    return jnp.where(variance > 0, excess / jnp.sqrt(variance) * factor, 0)


def lag_profile(spectrum: Spectrum, repeats: jax.Array, frequencies: jax.Array, edges: jax.Array) -> LagProfile:
    """Dependence in the windows of lags from `edges[i]` up to `edges[i + 1]`, with the series joined in a ring.

    `repeats[i, j]` counts the pairs of equal states of class j in window i. `frequencies` is the count of each
    observation's state, in order and padded with zeros to at least `edges[-1]` past its end.
    """
    frequency, multiplicity = as_floats(spectrum)
    n = jnp.sum(frequency * multiplicity)
    n_pairs = n * jnp.maximum(jnp.diff(edges), 1)

    # Each state weighs alike, as the rare ones bear most of an entropy's bias.
    weight = jnp.where(frequency > 1, 1 / (frequency - 1), 0)
    chance = multiplicity * frequency * (frequency - 1) / (n * (n - 1))
    mean, square, cube = (jnp.sum(chance * weight**power) for power in (1, 2, 3))
    variance = jnp.maximum(square - mean**2 - 2 * mean * (1 / (n - 1) - mean), 0)
    excess = jnp.sum(repeats * weight, axis=1) - n_pairs * mean
    repeat_score = _deviate(
        excess, n_pairs * variance, n_pairs * jnp.maximum(cube - 3 * mean * square + 2 * mean**3, 0)
    )

    present = frequencies > 0
    position = jnp.arange(len(frequencies), dtype=jnp.int32)
    surprise = jnp.log(n / jnp.maximum(frequencies, 1)) - resolution(spectrum)
    surprise = jnp.where(present & (jnp.sum(multiplicity > 0) > 1), surprise, 0)
    spread, skew = (jnp.sum(surprise**power) / n for power in (2, 3))
    ring = surprise[position % n.astype(jnp.int32)]
    running = jnp.pad(jnp.cumsum(ring) - ring, (0, len(ring)))
    up_to = jax.lax.map(lambda lag: jnp.sum(surprise * jax.lax.dynamic_slice(running, (lag,), ring.shape)), edges)
    covariance = jnp.diff(up_to) + n_pairs * spread / (n - 1)
    surprise_score = _deviate(covariance, n_pairs * spread**2, n_pairs * skew**2)

    effect = jnp.stack([n * excess, jnp.where(spread > 0, covariance / spread, 0)]) / n_pairs
    # The variance of the mean surprise grows by the correlations' sum, so a faint one matters if it lasts.
    matters = jnp.stack([effect[0], effect[1] * n_pairs / n]) > _NEGLIGIBLE
    return LagProfile(effect, jnp.stack([repeat_score, surprise_score]), matters)
