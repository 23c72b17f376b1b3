"""How the unseen mass falls once sampling goes on past the sample's own size.

With M observations and f_k states seen k times, the unseen mass after x further sample sizes is taken to be
U(x) = U(0) (1 + bend x)^(-slope / bend). That is exact if the rates of the unseen states follow a gamma law. The slope
is about 2 f2 / f1. A bend of 0 gives Chao's exponential, which is the fastest fall that any population allows, and
Zipf's law has a bend of 1. Every statistic at a larger size is an integral of U.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.kernels.counting.spectrum import as_floats, states_seen
from jaxrel.kernels.numerics.special import log1p
from jaxrel.records.extrapolation import REACH
from jaxrel.records.spectrum import Spectrum

# These constants were chosen on the tuning populations of bench/extrapolation.py.
_RARE = 5  # the highest count that informs the bend; higher ones may belong to another kind of state
_DISCOUNT = 0.6  # of each count's weight against the one below it
_SHARE_OF_ERRORS = 0.75  # slope, bend and singletons are seldom all at their limits together
_BEND_MAY_FADE = 0.35  # a population may run out of rare states sooner than its singletons show
_MOST_BEND = 1.5  # at the slow end; the estimate stops at Zipf's

_N_NODES = 24


class Tail(NamedTuple):
    """The shape of U, up to `REACH` sample sizes and past them."""

    slope: jax.Array
    bend: jax.Array
    far_slope: jax.Array
    far_bend: jax.Array


class Tails(NamedTuple):
    """What a sample says about U."""

    mass: jax.Array
    """U(0)."""
    chao: Tail
    fitted: Tail
    fastest: Tail
    slowest: Tail


def _tail(slope: jax.Array, bend: jax.Array, keeps_slope: bool = True, keeps_bend: bool = True) -> Tail:
    flattening = 1 + bend * (REACH - 1)
    return Tail(slope, bend, keeps_slope * slope / flattening, keeps_bend * bend / flattening)


def chao_unseen_states(spectrum: Spectrum) -> jax.Array:
    """(M - 1) / M f1^2 / 2 f2, or with no doubletons (M - 1) / M f1 (f1 - 1) / 2 (Chao 1984)."""
    frequency, multiplicity = as_floats(spectrum)
    sample_size = jnp.sum(frequency * multiplicity)
    f1, f2 = (states_seen(spectrum, times) for times in (1, 2))
    return (sample_size - 1) / sample_size * f1 * jnp.where(f2 > 0, f1 / jnp.maximum(f2, 1), jnp.maximum(f1 - 1, 0)) / 2


def _bend(rare: jax.Array) -> jax.Array:
    """Under a gamma law, (k + 1) f(k + 1) / f(k) starts at the slope and rises by the bend with each k."""
    k = jnp.arange(2.0, _RARE)
    weight = _DISCOUNT**k
    rise = (k + 1) * rare[2:] - 2 * rare[1] / rare[0] * rare[1:-1]
    return jnp.sum(weight * rise) / jnp.sum(weight * (k - 1) * rare[1:-1])


def fit_tails(spectrum: Spectrum, z: jax.Array) -> Tails:
    """Chao's tail, the fitted one, and the two that lie `z` standard errors from it."""
    frequency, multiplicity = as_floats(spectrum)
    sample_size = jnp.sum(frequency * multiplicity)
    times = jnp.arange(1.0, _RARE + 1)
    rare = jnp.sum(multiplicity * (frequency == times[:, None]), axis=1)
    n_unseen = chao_unseen_states(spectrum)
    odds = jnp.where(n_unseen > 0, rare[0] / sample_size / n_unseen, 1)  # that one draw finds a given unseen state
    slope = sample_size * log1p(odds)
    mass = jnp.where(n_unseen > 0, rare[0] / sample_size / (1 + odds), 0)

    # Each f_k is close to Poisson. A fraction of a state in each keeps the errors finite where one is 0.
    smoothed = rare + 0.5 ** (times - 1)
    z = _SHARE_OF_ERRORS * z
    bend, sensitivity = jax.value_and_grad(_bend)(smoothed)
    bend_margin = z * jnp.sqrt(jnp.sum(sensitivity**2 * smoothed))
    smooth_slope = 2 * smoothed[1] / smoothed[0]
    slope_factor = jnp.exp(z * jnp.sqrt(1 / smoothed[0] + 1 / smoothed[1]))
    least_bend = jnp.maximum(jnp.minimum(bend - bend_margin, 1) - _BEND_MAY_FADE, 0)
    most_bend = jnp.minimum(jnp.maximum(bend, 0) + bend_margin, _MOST_BEND)
    return Tails(
        mass=mass,
        chao=_tail(slope, jnp.zeros_like(slope)),
        fitted=_tail(slope, jnp.clip(bend, 0, 1)),
        # In any population U is log-convex and never rises, which gives the two bounds past the reach.
        fastest=_tail(smooth_slope * slope_factor, least_bend, keeps_bend=False),
        slowest=_tail(smooth_slope / slope_factor, most_bend, keeps_slope=False),
    )


def _mean_of_exp(x: jax.Array) -> jax.Array:
    """The mean of exp from 0 to x."""
    return jnp.where(x == 0, 1, jnp.expm1(x) / x)


def _stretch(slope: jax.Array, bend: jax.Array, length: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The share of U that is left after a stretch of sampling, and that share's integral over the stretch."""
    clock = jnp.where(bend > 0, log1p(bend * length) / bend, length)
    return jnp.exp(-slope * clock), clock * _mean_of_exp((bend - slope) * clock)


def _follow(tail: Tail, further: jax.Array) -> tuple[jax.Array, jax.Array]:
    left, area = _stretch(tail.slope, tail.bend, jnp.minimum(further, REACH - 1))
    far_left, far_area = _stretch(tail.far_slope, tail.far_bend, jnp.maximum(further - (REACH - 1), 0))
    return left * far_left, area + left * far_area


def mass_gain(tail: Tail, further: jax.Array, sample_size: jax.Array) -> jax.Array:
    """The change in the unseen mass after `further` sample sizes, over U(0). It is negative."""
    return _follow(tail, further)[0] - 1


def richness_gain(tail: Tail, further: jax.Array, sample_size: jax.Array) -> jax.Array:
    """The new states after `further` sample sizes, over U(0). The divisor turns the integral into a sum over draws."""
    return sample_size * _follow(tail, further)[1] / _mean_of_exp(-tail.slope / sample_size)


def _nodes() -> tuple[jax.Array, jax.Array]:
    """Gauss's nodes and weights on (0, 1), crowded toward both ends."""
    nodes, weights = (jnp.array(x.tolist()) for x in np.polynomial.legendre.leggauss(_N_NODES))
    return (2 + 3 * nodes - nodes**3) / 4, 3 / 4 * (1 - nodes**2) * weights


def resolution_gain(tail: Tail, further: jax.Array, sample_size: jax.Array) -> jax.Array:
    """What the unseen states add to H[s] after `further` sample sizes, over U(0).

    At size m the mean of H[s] is log m less the integral, over y from 0 to 1, of the coverage at size m y divided by
    -log(1 - y). This is the part of it that lies past the sample, taken in log y.
    """
    nodes, weights = _nodes()
    span = log1p(further)
    y = jnp.exp(span * (nodes - 1))
    return span * jnp.sum(weights * _follow(tail, jnp.expm1(span * nodes))[0] * y / -log1p(-y))


def resolution_settling(spectrum: Spectrum, further: jax.Array) -> jax.Array:
    """The rest of the change in H[s]: the frequencies of the states already seen grow less noisy."""
    frequency, multiplicity = as_floats(spectrum)
    sample_size = jnp.sum(frequency * multiplicity)
    y, weights = _nodes()
    unseen_mass = jnp.sum(multiplicity * frequency * jnp.exp((frequency - 1) * log1p(-y)[:, None]), 1) / sample_size

    def beyond_miller_madow(y: jax.Array) -> jax.Array:
        return jnp.where(y < 0.01, y / 12 + y**2 / 24, 1 / y + 1 / log1p(-y) - 0.5)  # the series avoids cancellation

    times = 1 + further
    coverage = 1 - states_seen(spectrum, 1) / sample_size
    miller_madow = (jnp.sum(multiplicity) - coverage) / (2 * sample_size) * further / times
    return miller_madow + jnp.sum(
        weights * unseen_mass * (beyond_miller_madow(y) - beyond_miller_madow(y / times) / times)
    )
