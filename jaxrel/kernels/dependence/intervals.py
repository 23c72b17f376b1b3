"""The entropy's interval when observations depend on one another.

Keep each observation with chance q, and let U(q) be the chance that an observation's state is not among the others
that are kept. `zhang` is the integral of U over log q. In a series, an observation's neighbours repeat its state, so U
must count only those far away. Those repeat each other too, so the number of independent draws among them grows more
slowly than q. Its elasticity is the chance that a kept observation is alone in its burst, given that it is the first.
So the integrand becomes U(far) U(all) / U(far or earlier), which for independent observations is U again.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.scipy.special import ndtri
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import as_floats, resolution
from jaxrel.kernels.estimators.closed_form import shares, unseen_tail, zhang
from jaxrel.kernels.estimators.interval import Interval, critical_value, tail_gap, tail_margins
from jaxrel.kernels.numerics.special import as_float
from jaxrel.records.spectrum import AnyArray, Spectrum

# The integral is a trapezoid rule in the logarithm of the rate -log(1 - q), which converges geometrically.
_N_NODES = 96
_FEWEST_KEPT = 1e-6  # observations, at the first node
_HIGHEST_RATE = 15.0  # at the last node, where q is still below 1 in 32 bits

_SKEW = 1.25  # widens the upper side, as a series that missed rare states has both a low estimate and a low variance


class Repeats(NamedTuple):
    """How often each observation's state occurs among the others.

    Row 0 is the whole series, and each further row leaves out one stretch. Spare rows repeat row 0.
    """

    edges: AnyArray
    """Ascending numbers of repeats."""
    density: AnyArray
    """`(rows, 3, len(edges) - 1)`: the observations that have any one number of repeats from an edge up to the next,
    among all others, among those far away, and among those far away or earlier."""
    rare: AnyArray
    """`(rows, 3)`: the states seen once, twice and thrice, if a block's own neighbours do not count."""
    n_isolated: AnyArray
    """The observations with no repeat far away."""
    size: AnyArray
    """All observations."""
    n_near: AnyArray
    """How many of them are near an observation, on average."""


class Windows(NamedTuple):
    """The observations in each block, and the further ones that count as near it. Padded with zeros."""

    own: AnyArray
    before: AnyArray
    after: AnyArray


class Scatter(NamedTuple):
    """How far the series as a whole can be trusted."""

    n_stretches: ArrayLike
    """How many of them the rows of `Repeats` leave out in turn."""
    critical: ArrayLike
    """Student's value for that many."""
    least_margin: ArrayLike
    """The margin of the mean surprise alone."""
    effective_size: ArrayLike


def batch_means(spectrum: Spectrum, by_class: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The standard error of the mean surprise, and how many times its variance is that of independent observations.

    `by_class[i, j]` counts the observations of the spectrum's class j in stretch i. Stretches are independent.
    """
    frequency, share, size = shares(spectrum)
    by_class = as_float(by_class)
    surprise = jnp.log(size / jnp.maximum(frequency, 1)) - resolution(spectrum)
    totals = jnp.sum(by_class * surprise, axis=1)
    # A large stretch pulls the mean toward itself, and so hides part of its own deviation.
    variance = jnp.sum(totals**2 / (size * (size - jnp.sum(by_class, axis=1))))
    spread = jnp.sum(share * surprise**2)
    return jnp.sqrt(variance), jnp.where(jnp.sum(share > 0) > 1, variance * size / spread, 0)


def _misses(repeats: Repeats, rate: jax.Array) -> jax.Array:
    """The three curves U of each row, `(rows, 3, nodes)`."""
    edges = jnp.asarray(repeats.edges)
    first, width = (as_float(x)[:, None] for x in (edges[:-1], jnp.diff(edges)))
    geometric_sums = jnp.exp(-first * rate) * jnp.expm1(-width * rate) / jnp.expm1(-rate)
    sums = jnp.matmul(as_float(repeats.density), geometric_sums, precision="highest")
    return sums / as_float(repeats.size)[:, None, None]


def _shuffled_misses(spectrum: Spectrum, windows: Windows, kept: jax.Array) -> tuple[jax.Array, jax.Array]:
    """U(far) and U(far or earlier), if each observation had fallen into a block at random."""
    frequency, multiplicity = as_floats(spectrum)
    size = jnp.sum(frequency * multiplicity)
    own, before, after = (as_float(x)[:, None, None] / size for x in windows)
    frequency = jnp.maximum(frequency, 1)

    def log_missed(left_out: jax.Array) -> jax.Array:
        return jnp.log1p(-kept[:, None] * (1 - left_out))

    far = own * frequency * jnp.exp((frequency - 1) * log_missed(own + before + after))
    # The mean over the positions in a block, from its first to its last.
    first, last = log_missed(own + after), log_missed(after)
    earlier = jnp.exp(frequency * first) * -jnp.expm1(frequency * (last - first)) / kept[:, None]
    return jnp.sum(multiplicity * far, axis=(0, 2)) / size, jnp.sum(multiplicity * earlier, axis=(0, 2)) / size


def _estimates(spectrum: Spectrum, repeats: Repeats, windows: Windows) -> jax.Array:
    """The entropy from each row of `repeats`."""
    size, n_near, n_isolated, rare = map(as_float, (repeats.size, repeats.n_near, repeats.n_isolated, repeats.rare))
    log_rate, step = jnp.linspace(jnp.log(_FEWEST_KEPT / size[0]), jnp.log(_HIGHEST_RATE), _N_NODES, retstep=True)
    rate = jnp.exp(log_rate)

    def integral(among_all: jax.Array, far: jax.Array, earlier: jax.Array) -> jax.Array:
        elasticity = among_all / jnp.maximum(earlier, jnp.finfo(rate.dtype).tiny)
        return step * jnp.sum(far * elasticity * rate / jnp.expm1(rate), axis=-1)

    among_all, far, earlier = jnp.moveaxis(_misses(repeats, rate), 1, 0)
    seen = integral(among_all, far, earlier) + jnp.log(size - n_near / 2)  # the entropy, up to a constant
    # A random order must give `zhang`, which sets that constant.
    shuffled = integral(among_all[0], *_shuffled_misses(spectrum, windows, -jnp.expm1(-rate)))
    seen += zhang(spectrum) - shuffled - jnp.log(size[0] - n_near[0] / 2)

    unseen_mass = n_isolated / size
    tail = jax.vmap(unseen_tail)(rare[:, 0], rare[:, 1], _n_draws(repeats))
    # The tail starts at the size of the far part, but `zhang` has gone on to that of the whole.
    return seen + jnp.maximum(tail + unseen_mass * jnp.log1p(-n_near / size), 0)


def _n_draws(repeats: Repeats) -> jax.Array:
    """The size of an independent sample with as many singletons and as much unseen mass."""
    singletons = as_float(repeats.rare)[:, 0]
    return jnp.maximum(singletons * as_float(repeats.size) / jnp.maximum(repeats.n_isolated, 1), 2)


def series_interval(
    spectrum: Spectrum, repeats: Repeats, windows: Windows, scatter: Scatter, level: jax.Array
) -> Interval:
    """The entropy behind dependent observations, with a jackknife's interval. It is open if no state ever returns."""
    estimates = _estimates(spectrum, repeats, windows)
    estimate = jnp.maximum(estimates[0], 0)
    n = as_float(scatter.n_stretches)
    shifts = estimates - estimates[0]
    variance = (n - 1) / n * jnp.maximum(jnp.sum(shifts**2) - jnp.sum(shifts) ** 2 / n, 0)
    margin = scatter.critical * jnp.sqrt(variance)
    below, above = (jnp.maximum(x, scatter.least_margin) for x in (margin, _SKEW * margin))

    # With few repeats between the stretches, leaving one out changes nothing, although their number is chance.
    z = -ndtri((1 - level) / 2)
    singletons, doubletons, tripletons = as_float(repeats.rare)[0]
    n_draws = _n_draws(repeats)[0]
    least_below, least_above = tail_margins(singletons, doubletons, tripletons, n_draws, z)
    below, above = jnp.maximum(below, least_below), jnp.maximum(above, least_above)

    # One more independent draw, of a kind that has not shown up, could move the estimate this far.
    effective_size = as_float(scatter.effective_size)
    below = jnp.hypot(below, 1 / effective_size)
    above = jnp.hypot(above, jnp.maximum(jnp.log(effective_size) + 1 - estimate, 1) / effective_size)

    gap = tail_gap(singletons, doubletons, tripletons, n_draws, z)
    narrowing = critical_value(level, z * gap / above) / z
    high = jnp.where(repeats.n_isolated[0] == repeats.size[0], jnp.inf, estimate + gap + narrowing * above)
    return Interval(estimate, jnp.maximum(estimate - narrowing * below, 0), high)
