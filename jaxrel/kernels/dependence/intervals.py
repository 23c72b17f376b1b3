"""The entropy's interval when observations depend on one another."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri
from jax.typing import ArrayLike

from jaxrel.kernels.estimators.interval import Interval
from jaxrel.kernels.numerics.special import as_float

_WORST_DRIFT = 5  # one slow mode lowers an entropy by its mean times a chi-square of one degree, seldom above this


def surprise_variances(
    counts: jax.Array, unit: jax.Array, state: jax.Array, times: jax.Array, n_slots: int
) -> jax.Array:
    """The variance of one observation's surprise, and that of the sample's mean surprise if its units are independent.

    State `state[i]` occurs `times[i]` times in unit `unit[i]`, which is below `n_slots`.
    """
    counts, times = map(as_float, (counts, times))
    n = jnp.sum(counts)
    surprise = jnp.log(n / jnp.maximum(counts, 1))
    surprise -= jnp.sum(counts * surprise) / n
    total, size = (jax.ops.segment_sum(x, unit, n_slots) for x in (times * surprise[state], times))
    # A large unit pulls the mean toward itself, and so hides part of its own deviation.
    return jnp.stack([jnp.sum(counts * surprise**2) / n, jnp.sum(total**2 / (n * (n - size)))])


class SeriesErrors(NamedTuple):
    """What dependence does to the mean of subsamples that are spaced so widely that each is an independent sample."""

    spaced_variance: ArrayLike
    """The first-order variance of one subsample's few observations, which its own interval includes."""
    variance: ArrayLike
    """That of the whole series, which takes its place for their mean."""
    critical: ArrayLike
    """The critical value that goes with `variance`."""
    drift: ArrayLike
    """How far slow modes that outlast the spacing lower every subsample on average: their excess of repeats over M."""


def dependent_interval(whole: Interval, spaced: Interval, errors: SeriesErrors, level: jax.Array) -> Interval:
    """An interval for the entropy behind dependent observations.

    Dependence makes repeats, so `whole`, which takes all observations as independent, is biased low. `spaced` holds
    the intervals of the spaced subsamples, padded with NaN. Their mean is free of that bias.
    """
    spaced_variance, variance, critical, drift = errors
    centre = jnp.nanmean(spaced.estimate)
    margin = critical * jnp.sqrt(variance)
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
