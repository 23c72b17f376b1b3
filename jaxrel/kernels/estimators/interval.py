"""An interval for the population's entropy.

The entropy is the sum over v >= 1 of U(v) / v, where U(v) is the expected unseen mass after v draws. A sample of M
estimates the terms below M without bias (`zhang`), and it tells U, U's slope and, roughly, its curvature at M. The
rest is extrapolation. U cannot fall faster than exponentially, which gives the lower end (`chao_wang_jost`). For the
upper end it falls as slowly as its curvature allows, and at slowest as a power law. Each end then moves out by its
own sampling error.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import ndtr, ndtri
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import as_floats, states_seen
from jaxrel.kernels.estimators.closed_form import chao_wang_jost
from jaxrel.kernels.numerics.special import as_float, digamma_gap, log1p
from jaxrel.records.spectrum import Spectrum

_HORIZON = 1e5  # in sample sizes; even a power law is taken to end there
_EXPONENTIAL = 1e-6  # the bend of the steepest tail; that of a power law is 1

# These constants and the margins in `entropy_interval` were chosen for coverage on simulated populations.
_RARE = 3  # the highest count at which states may also be taken as Poisson
_LONG_TAIL = 5  # nats that a new kind of draw may add where no doubleton limits the tail


class Interval(NamedTuple):
    """An estimate and the ends of its interval."""

    estimate: jax.Array
    low: jax.Array
    high: jax.Array


def _tail(singletons: jax.Array, doubletons: jax.Array, bend: jax.Array, sample_size: jax.Array) -> jax.Array:
    """The series from M on, if U(M (1 + x)) = U(M) (1 + bend x)^(-slope / bend) exp(-x / horizon)."""
    slope = 2 * doubletons / jnp.maximum(singletons, 1)
    log_x, step = jnp.linspace(-10, 13, 48, retstep=True)
    x = jnp.exp(log_x)
    decay = slope / bend * log1p(bend * x) + x / _HORIZON
    return singletons / sample_size * step * jnp.sum(x / (1 + x) * jnp.exp(-decay))


def _variance(spectrum: Spectrum, per_singleton: jax.Array, per_doubleton: jax.Array) -> jax.Array:
    """The sampling variance of `zhang` plus a tail that grows by so much per singleton and per doubleton."""
    frequency, multiplicity = as_floats(spectrum)
    sample_size = jnp.sum(frequency * multiplicity)
    tail = jnp.where(frequency == 1, per_singleton, jnp.where(frequency == 2, per_doubleton, 0))
    tail_before = jnp.where(frequency == 2, per_singleton, jnp.where(frequency == 3, per_doubleton, 0))
    surprise = digamma_gap(frequency, sample_size - frequency, sample_size)
    last_step = (surprise - (frequency > 1)) / sample_size + tail - tail_before
    mean_step = jnp.sum(multiplicity * frequency * last_step) / sample_size
    # Two overestimates: the jackknife over observations, sharp for common states, and Poisson noise in the
    # number of states of each count, sharp for rare ones.
    by_observation = frequency * (last_step - mean_step) ** 2
    by_state = (frequency * (surprise / sample_size - mean_step) + tail) ** 2
    return jnp.sum(multiplicity * jnp.where(frequency <= _RARE, jnp.minimum(by_observation, by_state), by_observation))


def _slowest_bend(f1: jax.Array, pairs: jax.Array, f3: jax.Array, z: jax.Array) -> jax.Array:
    curvature = 3 * (f3 + 0.5 * z * jnp.sqrt(f3 + 1)) / pairs - 2 * pairs / jnp.maximum(f1, 1)
    return jnp.clip(curvature, _EXPONENTIAL, 1)


def tail_gap(f1: jax.Array, f2: jax.Array, f3: jax.Array, sample_size: jax.Array, z: jax.Array) -> jax.Array:
    """What the slowest tail adds to the steepest, given the states seen once, twice and thrice and a normal deviate."""
    pairs = f2 + 0.5
    slowest = _tail(f1, pairs, _slowest_bend(f1, pairs, f3, z), sample_size)
    return slowest - _tail(f1, pairs, as_float(_EXPONENTIAL), sample_size)


def _doubleton_limits(f2: jax.Array, z: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The most and the fewest doubletons that could be expected, if `f2` is a Poisson count."""
    return (jnp.sqrt(f2 + 1) + z / 2) ** 2, jnp.maximum(jnp.sqrt(f2 + 0.5) - z / 2, 0.1) ** 2


def tail_margins(
    f1: jax.Array, f2: jax.Array, f3: jax.Array, sample_size: jax.Array, z: jax.Array
) -> tuple[jax.Array, jax.Array]:
    """How far chance in the doubletons alone could lower the steepest tail, and raise the slowest."""
    pairs = f2 + 0.5
    most, fewest = _doubleton_limits(f2, z)

    def shift(bend: jax.Array, limit: jax.Array) -> jax.Array:
        return jnp.abs(_tail(f1, limit, bend, sample_size) - _tail(f1, pairs, bend, sample_size))

    return shift(as_float(_EXPONENTIAL), most), shift(_slowest_bend(f1, pairs, f3, z), fewest)


def critical_value(level: jax.Array, gap: jax.Array) -> jax.Array:
    """Standard errors to add at each end, from two-sided with no gap between the ends to one-sided with a wide one
    (Imbens & Manski 2004)."""
    z = lax.fori_loop(0, 12, lambda _, z: (z - ndtri(1 - level - ndtr(-z - gap))) / 2, -ndtri((1 - level) / 2))
    return jnp.maximum(z, 0)


def entropy_interval(spectrum: Spectrum, level: ArrayLike = 0.95) -> Interval:
    """`chao_wang_jost`, with an interval meant to hold the population's entropy with probability `level`.

    If no state repeats, `high` is infinite.
    """
    frequency, multiplicity = as_floats(spectrum)
    level = as_float(level)
    sample_size = jnp.sum(frequency * multiplicity)
    f1, f2, f3 = (states_seen(spectrum, times) for times in (1, 2, 3))
    estimate = chao_wang_jost(spectrum)
    z = -ndtri((1 - level) / 2)
    pairs = f2 + 0.5
    steepest = as_float(_EXPONENTIAL)
    slowest = _slowest_bend(f1, pairs, f3, z)

    def error(bend: jax.Array, f2_limit: jax.Array, per_rare_draw: ArrayLike) -> jax.Array:
        # The tail is far from linear in f2, so its slope is taken out to f2's own limit on this side.
        here = _tail(f1, pairs, bend, sample_size)
        per_doubleton = -jnp.abs(_tail(f1, f2_limit, bend, sample_size) - here) / (z * jnp.sqrt(pairs))
        variance = _variance(spectrum, _tail(f1 + 1, pairs, bend, sample_size) - here, per_doubleton)
        # The last term allows for kinds of draw that are too rare to have shown up in the sample's own variance.
        return jnp.sqrt(variance + 0.5 * per_doubleton**2 + (0.5 * z * per_rare_draw / sample_size) ** 2)

    gap = tail_gap(f1, f2, f3, sample_size, z)
    most, fewest = _doubleton_limits(f2, z)
    below = error(steepest, most, 1.0)
    # A new kind of draw adds its own surprise; and where no doubletons limit it, a long tail as well.
    per_rare_draw = jnp.maximum(jnp.log(sample_size) + 1 - estimate, 1) + _LONG_TAIL / (1 + f2) ** 2
    above = error(slowest, fewest, per_rare_draw)
    z = critical_value(level, gap / jnp.maximum(below, above))
    high = jnp.where(sample_size == jnp.sum(multiplicity), jnp.inf, estimate + gap + z * above)
    return Interval(estimate, jnp.maximum(estimate - z * below, 0), high)
