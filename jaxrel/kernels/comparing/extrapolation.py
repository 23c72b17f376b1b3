"""The population's expected value of a statistic at any sample size, with an interval.

Up to the sample's own size it is a mean over subsamples. Past it, the sample's value gains an integral of the unseen
mass. Each end of the interval takes a tail of its own, and then moves out by its sampling error.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import ndtri
from jax.typing import ArrayLike

from jaxrel.kernels.comparing import subsample_means, tails
from jaxrel.kernels.comparing.subsample_means import Terms
from jaxrel.kernels.counting.spectrum import as_floats, resolution, states_seen
from jaxrel.kernels.estimators.closed_form import chao_wang_jost, jackknife
from jaxrel.kernels.estimators.interval import Interval
from jaxrel.kernels.numerics.special import as_float, log1p
from jaxrel.records.extrapolation import REACH
from jaxrel.records.spectrum import Spectrum

_RARE = 3  # the highest count at which states may also be taken as Poisson
_LARGEST_SIZE = 2.0**53


class _Sample(NamedTuple):
    """A spectrum, led by a class of singletons and one of doubletons that hold no states."""

    spectrum: Spectrum
    size: jax.Array
    z: jax.Array
    """The standard errors on each side of an interval."""
    chao: jax.Array
    """Whether the estimate follows Chao's curve."""
    fit: tails.Tails
    has_repeats: jax.Array


def _sample(spectrum: Spectrum, level: ArrayLike, chao: ArrayLike) -> _Sample:
    frequency, multiplicity = as_floats(spectrum)
    size = jnp.sum(frequency * multiplicity)
    led = Spectrum(jnp.append(jnp.array([1.0, 2.0]), frequency), jnp.append(jnp.zeros(2), multiplicity))
    z = -ndtri((1 - as_float(level)) / 2)
    # The barrier keeps the fit from being compiled again into each formula that uses it.
    z, fit = lax.optimization_barrier((z, tails.fit_tails(spectrum, z)))
    told = jnp.where(size > 1, size, jnp.nan)  # one observation tells nothing
    return _Sample(led, told, z, jnp.asarray(chao), fit, has_repeats=size > jnp.sum(multiplicity))


def _total(sample: _Sample, per_state: jax.Array) -> jax.Array:
    multiplicity = sample.spectrum.multiplicity
    return jnp.sum(jnp.where(multiplicity > 0, multiplicity * per_state, 0))


def _margins(sample: _Sample, terms: Terms, per_singleton: ArrayLike = 0.0) -> tuple[jax.Array, jax.Array]:
    """How far below and above its estimate a sum of `terms` may lie, if each singleton also adds so much."""
    count = sample.spectrum.frequency
    value = terms.value + per_singleton * (count == 1)
    step = terms.step + per_singleton * (count == 1) - per_singleton * (count == 2)
    mean_step = _total(sample, count * step) / sample.size
    # Two overestimates, as for the entropy's interval: the jackknife, and Poisson noise in the number of rare states.
    by_observation = count * (step - mean_step) ** 2
    by_state = (value - count * mean_step) ** 2
    variance = _total(sample, jnp.where(count <= _RARE, jnp.minimum(by_observation, by_state), by_observation))
    # Counts that happen to be equal hide the first order of the noise, but not the second.
    variance = jnp.maximum(variance, _total(sample, count * (count - 1) / 2 * terms.curvature**2))
    # A sample may lack up to z^2 of some kind of draw by chance: a new state, or a second sighting of one.
    unlucky = sample.z * (step[:2] - mean_step)
    unlucky = unlucky.at[1].multiply(states_seen(sample.spectrum, 1) > 0)
    below = jnp.minimum(unlucky.min(), 0)
    above = jnp.maximum(unlucky.max(), 0)
    return sample.z * jnp.sqrt(variance + below**2), sample.z * jnp.sqrt(variance + above**2)


def _further(sample: _Sample, size: jax.Array) -> jax.Array:
    return jnp.maximum(size - sample.size, 0) / sample.size


def _extended(
    sample: _Sample,
    terms: Terms,
    start: jax.Array,
    gain: Callable[[tails.Tail, jax.Array, jax.Array], jax.Array],
    size: jax.Array,
) -> Interval:
    """`start`, whose noise is that of `terms`, plus what the unseen mass adds on the way to `size`."""
    fit = sample.fit
    chosen = jax.tree.map(partial(jnp.where, sample.chao), fit.chao, fit.fitted)
    three = jax.tree.map(lambda *fields: jnp.stack(fields), chosen, fit.fastest, fit.slowest)
    gains = lax.optimization_barrier(jax.vmap(gain, (0, None, None))(three, _further(sample, size), sample.size))
    estimate, least, most = start + fit.mass * gains
    below, above = jax.vmap(lambda gained: _margins(sample, terms, gained / sample.size))(gains.at[0].set(0))
    low = least - below[1]
    low = jnp.where(gains[1] > 0, jnp.maximum(low, start - below[0]), low)  # a gain, however unsure, is no loss
    return Interval(estimate, low, jnp.where(sample.has_repeats, most + above[2], jnp.inf))


def _within(ends: Interval, least: ArrayLike, most: ArrayLike) -> Interval:
    estimate, low, high = (jnp.clip(end, least, most) for end in ends)
    return Interval(estimate, jnp.minimum(low, estimate), jnp.maximum(high, estimate))


def _terms(of: Callable[..., Terms], sample: _Sample, size: jax.Array) -> Terms:
    count = jnp.minimum(sample.spectrum.frequency, sample.size)
    return lax.optimization_barrier(of(count, jnp.minimum(size, sample.size), sample.size))


def _richness(sample: _Sample, size: jax.Array) -> Interval:
    terms = _terms(subsample_means.richness_terms, sample, size)
    return _within(_extended(sample, terms, _total(sample, terms.value), tails.richness_gain, size), 1, size)


def _coverage(sample: _Sample, size: jax.Array) -> Interval:
    terms = _terms(subsample_means.unseen_mass_terms, sample, size)
    start = jnp.where(size < sample.size, _total(sample, terms.value), sample.fit.mass)
    unseen = _within(_extended(sample, terms, start, tails.mass_gain, size), 0, 1)
    return Interval(1 - unseen.estimate, 1 - unseen.high, 1 - unseen.low)


def _chao_resolution(sample: _Sample, size: jax.Array) -> jax.Array:
    """iNEXT's curve past the sample: exp H[s] nears its estimated limit at the pace of its last step."""
    own = resolution(sample.spectrum)
    last_step = -jnp.expm1((own - jackknife(sample.spectrum)) / jnp.maximum(sample.size - 1, 1))
    room = jnp.expm1(chao_wang_jost(sample.spectrum) - own)
    pace = log1p(jnp.where(room > 0, last_step / room, 0))
    return own + log1p(-room * jnp.expm1(-pace * (size - sample.size)))


def _resolution(sample: _Sample, size: jax.Array) -> Interval:
    terms = _terms(subsample_means.resolution_terms, sample, size)
    start = _total(sample, terms.value) + tails.resolution_settling(sample.spectrum, _further(sample, size))
    ends = _extended(sample, terms, start, tails.resolution_gain, size)
    estimate = jnp.where(sample.chao & (size > sample.size), _chao_resolution(sample, size), ends.estimate)
    return _within(ends._replace(estimate=estimate), 0, jnp.log(size))


def _hill_1(sample: _Sample, size: jax.Array) -> Interval:
    return Interval(*map(jnp.exp, _resolution(sample, size)))


def _hill_2(sample: _Sample, size: jax.Array) -> Interval:
    terms = subsample_means.repeat_terms(sample.spectrum.frequency, sample.size)
    repeats = _total(sample, terms.value)
    below, above = _margins(sample, terms)
    chances = jnp.clip(jnp.stack([repeats, repeats + above, repeats - below]), 0, 1)
    return Interval(*(size / (1 + (size - 1) * chances)))


STATISTICS = {
    "hill_0": _richness,
    "hill_1": _hill_1,
    "hill_2": _hill_2,
    "coverage": _coverage,
    "resolution": _resolution,
}


def extrapolate(
    spectrum: Spectrum, size: ArrayLike, statistic: str = "hill_0", level: ArrayLike = 0.95, chao: ArrayLike = False
) -> Interval:
    """The population's expected `statistic` in a sample of `size`, and an interval of this `level` for it.

    `statistic` is static, and as in `jaxrel.extrapolate`. `chao` chooses Chao's curve for the estimate. The result is
    NaN for fewer than two observations. For a curve, `vmap` over `size`.
    """
    if statistic not in STATISTICS:
        raise ValueError(f"unknown statistic {statistic!r}; choose from {', '.join(STATISTICS)}")
    return STATISTICS[statistic](_sample(spectrum, level, chao), as_float(size))


def size_needed(spectrum: Spectrum, coverage: ArrayLike, level: ArrayLike = 0.95, chao: ArrayLike = False) -> Interval:
    """The smallest size whose expected coverage reaches `coverage`, as a float; infinite if none up to 2**53 does.

    Its ends are the sizes at which the ends of the coverage's interval get there.
    """
    sample = _sample(spectrum, level, chao)
    wanted = as_float(coverage) - 4 * jnp.finfo(sample.size.dtype).eps  # a sample must reach its own coverage

    def middle(short: jax.Array, enough: jax.Array) -> jax.Array:
        """Halfway in the logarithm, once a size is known to be enough; until then, four times as far."""
        halfway = jnp.clip(jnp.round(jnp.sqrt(short * enough)), short + 1, enough - 1)
        return jnp.where(jnp.isinf(enough), jnp.clip(4 * short, sample.size, _LARGEST_SIZE), halfway)

    def is_open(bracket: tuple[jax.Array, jax.Array]) -> jax.Array:
        return (bracket[0] < middle(*bracket)) & (middle(*bracket) < bracket[1])

    def narrow(curve: jax.Array, bracket: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        size = middle(*bracket)
        reaches = jnp.stack(_coverage(sample, size))[curve] >= wanted
        # The lowest curve is flat past the reach, so there is nothing more to try.
        short = jnp.where((curve == 1) & (size >= REACH * sample.size), _LARGEST_SIZE, size)
        return jnp.where(reaches, bracket[0], short), jnp.where(reaches, size, bracket[1])

    def search(curve: jax.Array) -> jax.Array:
        return lax.while_loop(is_open, partial(narrow, curve), (as_float(0), as_float(jnp.inf)))[1]

    sizes = jax.vmap(search)(jnp.array([0, 2, 1]))  # the highest coverage needs the lowest size
    return Interval(*jnp.where(jnp.isnan(sample.size), jnp.nan, sizes))


def richness_bound(spectrum: Spectrum, level: ArrayLike = 0.95) -> tuple[jax.Array, jax.Array]:
    """Chao1, which estimates a lower bound on the population's number of states, and its one-sided limit at `level`.

    The limit takes the estimated number of unseen states as lognormal, with Poisson noise in f1 and f2.
    """
    n_seen = jnp.sum(as_floats(spectrum)[1])
    n_unseen = tails.chao_unseen_states(spectrum)
    f1, f2 = (jnp.maximum(states_seen(spectrum, times), 1) for times in (1, 2))
    log_error = jnp.sqrt(4 / f1 + 1 / f2 + 1 / jnp.maximum(n_unseen, 1))
    return n_seen + n_unseen, n_seen + n_unseen * jnp.exp(ndtri(1 - as_float(level)) * log_error)
