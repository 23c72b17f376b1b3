"""Serial dependence among discrete observations, and intervals that allow for it."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri

from jaxrel.kernels.counting.spectrum import as_floats, resolution
from jaxrel.kernels.estimators.interval import Interval
from jaxrel.kernels.numerics.special import as_float
from jaxrel.records.spectrum import Spectrum

_NEGLIGIBLE = 0.05
_WORST_DRIFT = 5  # one slow mode lowers an entropy by its mean times a chi-square of one degree, seldom above this


class LagProfile(NamedTuple):
    """For each window of lags, a row for repeats and one for surprise."""

    effect: jax.Array
    """The excess of repeats, which for a Markov chain is the sum of its eigenvalues^lag less 1; the autocorrelation."""
    score: jax.Array
    """The effect as a standard normal deviate, if the order is random."""
    matters: jax.Array
    """Whether an effect is too large to call observations this far apart independent."""
    clumps: jax.Array
    """One row: whether the repeats are beyond what a few slow modes give, and so distort the rarest counts."""
    summed: jax.Array
    """One row: the excess of repeats, summed over the window's lags."""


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

    present, position = frequencies > 0, jnp.arange(len(frequencies), dtype=jnp.int32)
    surprise = jnp.log(n / jnp.maximum(frequencies, 1)) - resolution(spectrum)
    surprise = jnp.where(present & (jnp.sum(multiplicity > 0) > 1), surprise, 0)
    spread, skew = jnp.sum(surprise**2) / n, jnp.sum(surprise**3) / n
    ring = surprise[position % n.astype(jnp.int32)]
    running = jnp.pad(jnp.cumsum(ring) - ring, (0, len(ring)))
    up_to = jax.lax.map(lambda lag: jnp.sum(surprise * jax.lax.dynamic_slice(running, (lag,), ring.shape)), edges)
    covariance = jnp.diff(up_to) + n_pairs * spread / (n - 1)
    surprise_score = _deviate(covariance, n_pairs * spread**2, n_pairs * skew**2)

    effect = jnp.stack([n * excess, jnp.where(spread > 0, covariance / spread, 0)]) / n_pairs
    clumps = effect[:1] > _NEGLIGIBLE * jnp.sqrt(jnp.sum(multiplicity * (frequency > 1)))
    # The variance of the mean surprise grows by the correlations' sum, so a faint one matters if it lasts.
    matters = jnp.stack([effect[0], effect[1] * n_pairs / n]) > _NEGLIGIBLE
    return LagProfile(effect, jnp.stack([repeat_score, surprise_score]), matters, clumps, excess[None])


def surprise_variances(
    counts: jax.Array, unit: jax.Array, state: jax.Array, times: jax.Array, n_slots: int
) -> jax.Array:
    """The variance of one observation's surprise, and that of the sample's mean surprise if its units are independent.

    State `state[i]` occurs `times[i]` times in unit `unit[i]`, which is below `n_slots`.
    """
    counts, times = as_float(counts), as_float(times)
    n = jnp.sum(counts)
    surprise = jnp.log(n / jnp.maximum(counts, 1))
    surprise -= jnp.sum(counts * surprise) / n
    total, size = (jax.ops.segment_sum(x, unit, n_slots) for x in (times * surprise[state], times))
    # A large unit pulls the mean toward itself, and so hides part of its own deviation.
    return jnp.stack([jnp.sum(counts * surprise**2) / n, jnp.sum(total**2 / (n * (n - size)))])


def dependent_interval(
    whole: Interval,
    spaced: Interval,
    spaced_variance: jax.Array,
    variance: jax.Array,
    drift: jax.Array,
    critical: jax.Array,
    level: jax.Array,
) -> Interval:
    """An interval for the entropy behind dependent observations.

    Dependence makes repeats, so `whole`, which takes all observations as independent, is biased low. `spaced` holds
    the intervals of subsamples spaced so widely that they are independent, padded with NaN. Their mean is free of
    that bias, but each one's error includes `spaced_variance`, the first-order variance of its few observations. For
    the mean, the whole series' `variance` takes its place, with its own `critical` value. Slow modes that outlast
    the spacing lower every subsample alike, by `drift` on average: their excess of repeats, summed over lags, over M.
    """
    centre, margin = jnp.nanmean(spaced.estimate), critical * jnp.sqrt(variance)
    below, above = (jnp.nanmedian(x) for x in (spaced.estimate - spaced.low, spaced.high - spaced.estimate))
    replaced = ndtri((1 - level) / 2) ** 2 * spaced_variance
    below, above = (jnp.sqrt(jnp.maximum(x**2 - replaced, 0) + margin**2) for x in (below, above))
    # With a long tail, smaller subsamples fall further short of the truth than dependence makes the whole fall.
    estimate = jnp.maximum(centre + drift, whole.estimate)
    low = jnp.maximum(centre - below, whole.estimate - jnp.hypot(margin, whole.estimate - whole.low))
    high = jnp.maximum(
        centre + drift + jnp.hypot(above, (_WORST_DRIFT - 1) * drift), jnp.maximum(whole.high, estimate + margin)
    )
    return Interval(estimate, jnp.maximum(low, 0), high)
