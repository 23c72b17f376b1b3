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
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.precision import full_precision
from jaxrel.kernels.numerics.special import as_float

LOG_2 = math.log(2)

# The depths t double, which makes the trapezoid rule in log t good to 1e-6. Gauss's rule stands for those below 1.
_GAUSS_DEPTHS = 0.11873460656500684, 0.48126539343499314
_GAUSS_WEIGHTS = 0.4080537859387716, 0.5919462140612284
MOST_DEPTHS = 32  # the last is 2^29, and deeper samples are read only so far

_TREND = 1.5  # doublings over which the trend of the unshared part is continued; chosen on simulated populations


class SampleCurve(NamedTuple):
    """What the divergence needs to know of one sample alone."""

    size: jax.Array
    reach: jax.Array
    """The greatest depth for which the sample can speak: its size, unless it was filtered or is dependent."""
    own: jax.Array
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
    return as_float([*_GAUSS_DEPTHS, *(2.0**i for i in range(n_depths - len(_GAUSS_DEPTHS)))])


def _weights(n_depths: int) -> jax.Array:
    depths = _depths(n_depths)
    widths = depths.at[: len(_GAUSS_DEPTHS)].set(as_float(_GAUSS_WEIGHTS))
    return LOG_2 / 4 * widths / depths**2


def _fractions(size: ArrayLike, n_depths: int, ndim: int) -> jax.Array:
    """Each depth as a fraction of `size`, on a new axis before `ndim` others."""
    return jnp.minimum(_depths(n_depths).reshape(-1, *[1] * ndim) / as_float(size), 1)


def _kept(counts: jax.Array, fraction: jax.Array) -> jax.Array:
    """1 - (1 - fraction)^counts, for a fraction up to 1."""
    return -jnp.expm1(counts * jnp.log1p(-jnp.minimum(fraction, 1 - jnp.finfo(fraction.dtype).epsneg)))


def presence(counts: ArrayLike, size: ArrayLike, n_depths: int) -> jax.Array:
    """Each state's chance to occur at each depth, u, on a new first axis."""
    counts = as_float(counts)
    return _kept(counts, _fractions(size, n_depths, counts.ndim))


def presence_twice(counts: ArrayLike, size: ArrayLike, n_depths: int) -> jax.Array:
    """An unbiased estimate of u^2, which is 2 u(t) - u(2 t). Beyond half of the size, its terms alternate."""
    counts = jnp.asarray(counts)
    fraction = _fractions(size, n_depths, counts.ndim)
    doubled = _kept(as_float(counts), 2 * jnp.minimum(fraction, 1 - fraction))
    doubled = jnp.where((fraction > 0.5) & (counts % 2 == 1), 2 - doubled, doubled)
    return jnp.where(counts > 1, 2 * presence(counts, size, n_depths) - doubled, 0)


@full_precision
def shared_states(
    first: ArrayLike, second: ArrayLike, first_sizes: ArrayLike, second_sizes: ArrayLike, n_depths: int
) -> jax.Array:
    """The sum of u v `(depths, first's rows, second's rows)`, for two tables with a column for each state."""
    u = presence(first, jnp.asarray(first_sizes)[:, None], n_depths)
    v = presence(second, jnp.asarray(second_sizes)[:, None], n_depths)
    return jnp.einsum("dis,djs->dij", u, v)


def reading(first: SampleCurve, second: SampleCurve, shared: jax.Array) -> Reading:
    """The divergence of two samples that have so many states `shared` at each depth."""
    n_depths = len(shared)
    weights = _weights(n_depths)
    total = first.own + second.own
    apart = total - 2 * shared
    # A depth counts in full from one doubling below the reach, so the estimate is continuous in the sizes.
    reach = jnp.maximum(as_float(jnp.minimum(first.reach, second.reach)), 1)
    last = jnp.minimum(jnp.log2(reach) + len(_GAUSS_DEPTHS) - 1, n_depths - 1)
    beyond = jnp.arange(n_depths) - last
    known = weights * jnp.clip(1 - beyond, 0, 1)

    def near_end(values: jax.Array, doublings_back: int) -> jax.Array:
        return jnp.sum(values * jnp.maximum(1 - jnp.abs(beyond + doublings_back), 0))

    def unshared(doublings_back: int) -> jax.Array:
        whole = near_end(total, doublings_back)
        part = near_end(apart, doublings_back)
        # Where no state repeats within a sample, only a state in both says anything.
        return jnp.where(whole > 0, part / jnp.where(whole > 0, whole, 1), jnp.where(part < 0, 0, 0.5))

    ahead = jnp.clip(unshared(0) + _TREND * (unshared(0) - unshared(1)), -1, 1)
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
        curves.append(SampleCurve(size, size, jnp.sum(presence_twice(counts, size, MOST_DEPTHS), axis=1)))
        presences.append(presence(counts, size, MOST_DEPTHS))
    shared = jnp.sum(presences[0] * presences[1], axis=1)
    return jnp.clip(reading(curves[0], curves[1], shared).estimate, 0, LOG_2)
