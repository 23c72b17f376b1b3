"""The entropy's interval when observations depend on one another."""

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri

from jaxrel.kernels.estimators.interval import Interval
from jaxrel.kernels.numerics.special import as_float

_WORST_DRIFT = 5  # one slow mode lowers an entropy by its mean times a chi-square of one degree, seldom above this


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
