"""The Jensen-Shannon divergence of two populations, from how many states their samples share.

Let u and v be the chances that a state occurs in a Poisson sample of t observations of either population. Then

    divergence = 1/4 of the integral over t > 0 of sum (u - v)^2 / t^2,

and the same integral of sum (u^2 + v^2) is log 2. Up to the size of the smaller sample, all these sums have unbiased
estimates, so equal populations give 0 at any two sizes. Only the rest of the integral is extrapolated.
"""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.special import as_float
from jaxrel.records.spectrum import AnyArray

LOG_2 = math.log(2)

# The depths t double, which makes the trapezoid rule in log t good to 1e-6. Gauss's rule stands for those below 1.
_GAUSS_DEPTHS = 0.11873460656500684, 0.48126539343499314
_GAUSS_WEIGHTS = 0.4080537859387716, 0.5919462140612284
MOST_DEPTHS = 32  # the last is 2^29, and deeper samples are read only so far

_TREND = 1.5  # doublings over which the trend of the unshared part is continued; chosen on simulated populations
_STEEPEST = 0.2  # of that trend, for each doubling; a steeper one is noise


class SampleCurve(NamedTuple):
    """What the divergence needs to know of one sample alone."""

    size: AnyArray
    reach: AnyArray
    """The greatest depth for which the sample can speak: its size, unless it was filtered or is dependent."""
    own: AnyArray
    """At each depth, the number of states that two samples of this one population would share."""


class Reading(NamedTuple):
    """The divergence, and how far it rests on extrapolation."""

    estimate: jax.Array
    """Not clipped, so it is below 0 about half of the time if the populations are equal."""
    unshared: jax.Array
    """What the states beyond the reach were taken to add per nat that they could add."""
    rare: jax.Array
    """The most that the states which are too rare for the reach could add."""


def depths_needed(reach: float) -> int:
    """How many depths a pair of this reach uses."""
    return min(len(_GAUSS_DEPTHS) + int(max(reach, 1)).bit_length(), MOST_DEPTHS)


def _depths(n_depths: int) -> jax.Array:
    return jnp.array([*_GAUSS_DEPTHS, *(2.0**i for i in range(n_depths - len(_GAUSS_DEPTHS)))])


def _weights(n_depths: int) -> jax.Array:
    depths = _depths(n_depths)
    widths = depths.at[: len(_GAUSS_DEPTHS)].set(jnp.array(_GAUSS_WEIGHTS))
    return LOG_2 / 4 * widths / depths**2


def _log_missed(fraction: jax.Array) -> jax.Array:
    """log(1 - fraction), kept finite from 1 on. The barrier keeps it from being computed again for each state."""
    return lax.optimization_barrier(jnp.log1p(-jnp.minimum(fraction, 1 - jnp.finfo(fraction.dtype).epsneg)))


def log_missed(size: ArrayLike, n_depths: int) -> jax.Array:
    """The log of the chance that a subsample misses a given observation, for each depth on a new last axis."""
    return _log_missed(_depths(n_depths) / as_float(size)[..., None])


def presence(counts: ArrayLike, missed: jax.Array) -> jax.Array:
    """The chance u that a subsample has a state, given the `log_missed` of its observations."""
    return 1 - jnp.exp(as_float(counts) * missed)


def presence_twice(counts: ArrayLike, size: ArrayLike, n_depths: int) -> jax.Array:
    """An unbiased estimate of u^2, which is 2 u(t) - u(2 t), for each depth on a new last axis."""
    counts = jnp.asarray(counts)[..., None]
    fraction = jnp.minimum(_depths(n_depths) / as_float(size), 1)
    # The two nearly cancel, so they need more digits than `presence` has.
    once = -jnp.expm1(counts * _log_missed(fraction))
    doubled = -jnp.expm1(counts * _log_missed(2 * jnp.minimum(fraction, 1 - fraction)))
    doubled = jnp.where((fraction > 0.5) & (counts % 2 == 1), 2 - doubled, doubled)  # (1 - 2 fraction)^counts < 0
    return jnp.where(counts > 1, 2 * once - doubled, 0)


def _last_depth(reach: ArrayLike, n_depths: int) -> jax.Array:
    """Where half of the reach lies among the depths."""
    place = jnp.log2(jnp.maximum(as_float(reach), 1)) + len(_GAUSS_DEPTHS) - 1
    return lax.optimization_barrier(jnp.minimum(place, n_depths - 1))


def reading(first: SampleCurve, second: SampleCurve, shared: jax.Array) -> Reading:
    """The divergence of two samples that have so many states `shared` at each depth."""
    n_depths = len(shared)
    weights = _weights(n_depths)
    total = jnp.add(first.own, second.own)
    apart = total - 2 * shared
    # A depth counts in full from one doubling below the reach, so the estimate is continuous in the sizes.
    last = jnp.minimum(_last_depth(first.reach, n_depths), _last_depth(second.reach, n_depths))
    below = jnp.minimum(last.astype(int), n_depths - 2)
    between = last - below
    known = weights * jnp.clip(last + 1 - jnp.arange(n_depths), 0, 1)

    def near_end(values: jax.Array, doublings_back: int) -> jax.Array:
        return (1 - between) * values[below - doublings_back] + between * values[below - doublings_back + 1]

    def unshared(doublings_back: int) -> jax.Array:
        whole = near_end(total, doublings_back)
        in_both = near_end(2 * shared, doublings_back)
        # Where no state repeats within a sample, only a state in both says anything.
        return jnp.where(whole > 0, 1 - in_both / jnp.where(whole > 0, whole, 1), jnp.where(in_both > 0, 0, 0.5))

    trend = jnp.clip(unshared(0) - unshared(1), -_STEEPEST, _STEEPEST)
    ahead = jnp.clip(unshared(0) + _TREND * trend, -1, 1)
    rest = LOG_2 - jnp.sum(known * total)
    estimate = jnp.sum(known * apart) + rest * ahead
    # The sizes are fixed, so the counts have one degree of freedom less than Poisson counts.
    estimate += (1 / as_float(first.size) + 1 / as_float(second.size)) / 8 * (1 - estimate / LOG_2)
    # Later weights add up to the last one, which is what the states already found would go on to add.
    return Reading(estimate, ahead, jnp.maximum(rest - near_end(weights * total, 0), 0))


def jensen_shannon(first: ArrayLike, second: ArrayLike) -> jax.Array:
    """The populations' Jensen-Shannon divergence in nats, from two integer vectors of counts of the same states.

    The two weigh alike whatever the samples' sizes. The observations must be independent and unfiltered.
    """
    curves = []
    presences = []
    for counts in map(jnp.asarray, (first, second)):
        size = jnp.sum(counts)
        curves.append(SampleCurve(size, size, jnp.sum(presence_twice(counts, size, MOST_DEPTHS), axis=0)))
        presences.append(presence(counts[:, None], log_missed(size, MOST_DEPTHS)))
    shared = jnp.sum(presences[0] * presences[1], axis=0)
    return jnp.clip(reading(curves[0], curves[1], shared).estimate, 0, LOG_2)
