"""The mean of a statistic over all subsamples of one size, as a sum over the sample's states.

Each mean estimates the population's expected value at that size without bias. Below, M is the sample size, m the
subsample's, k a state's count in the sample and J its count in the subsample.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.comparing.diversity import log_chance_missed
from jaxrel.kernels.counting.spectrum import as_floats
from jaxrel.kernels.numerics.scans import running
from jaxrel.kernels.numerics.special import as_float, log1p
from jaxrel.records.spectrum import Spectrum

_MANY = 40  # from this mean of J on, its moments give E[J log J] / E[J] to 1e-7
_WINDOW = 36  # below it, J lies this close to its mean with probability 1 - 1e-7


class Terms(NamedTuple):
    """What a state of each count adds to a mean."""

    value: jax.Array
    step: jax.Array
    """What its last observation added, value(k) - value(k - 1)."""
    curvature: jax.Array
    """The size of step(k) - step(k - 1), roughly. It only sets a floor under the error."""


def richness_terms(count: jax.Array, size: jax.Array, sample_size: jax.Array) -> Terms:
    """Of the number of states: the chance that J is above 0 (Hurlbert 1971)."""
    log_others_missed = log_chance_missed(count - 1, size - 1, sample_size - 1)
    log_last_missed = log1p(-jnp.minimum((count - 1 + size) / sample_size, 1))
    drawn = size / sample_size
    curvature = drawn * (size - 1) / sample_size * jnp.exp(-drawn * (count - 1))
    return Terms(-jnp.expm1(log_others_missed + log_last_missed), drawn * jnp.exp(log_others_missed), curvature)


def unseen_mass_terms(count: jax.Array, size: jax.Array, sample_size: jax.Array) -> Terms:
    """Of the chance that one more observation is a new state, as in `expected_coverage`. From M - 1 on it is f1 / M."""
    size = jnp.minimum(size, sample_size - 1)
    missed_before = jnp.exp(log_chance_missed(jnp.maximum(count - 2, 0), size, sample_size - 1))
    others = jnp.maximum(sample_size - count + 1, 1)
    missed = missed_before * jnp.maximum(others - size, 0) / others
    step = jnp.where(count > 1, missed_before * (1 - count * size / others), 1) / sample_size
    curvature = 2 * size * missed / sample_size**2
    return Terms(jnp.where(count > 1, count * missed, 1) / sample_size, step, curvature)


def repeat_terms(count: jax.Array, sample_size: jax.Array) -> Terms:
    """Of the chance that two observations are of the same state, which is the same at every size."""
    per_pair = 2 / (sample_size * jnp.maximum(sample_size - 1, 1))
    return Terms(count * (count - 1) / 2 * per_pair, (count - 1) * per_pair, jnp.full_like(count, per_pair))


def _dilution(others: jax.Array) -> jax.Array:
    """n log(1 + 1 / n) to within 0.006, which is enough for an error bar."""
    return others / (others + 0.45)


def _company_by_sum(count: jax.Array, size: jax.Array, sample_size: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The means of log(J / m) and `_dilution(J - 1)` over the subsamples that hold one chosen observation.

    J - 1 is hypergeometric. Its weights are built outward from the middle, so that none can overflow.
    """
    spare = (sample_size - size) - (count - 1)
    middle = jnp.clip(jnp.floor(count * (size / sample_size)), jnp.maximum(-spare, 0), jnp.minimum(count, size) - 1)
    distance = jnp.arange(1.0, _WINDOW + 1)[:, None, None]
    others = middle + distance * jnp.array([[1], [-1]])
    upper = others + jnp.array([[0], [1]])  # the larger of each value and the one before it on the way out
    rising = jnp.maximum(count - upper, 0) * jnp.maximum(size - upper, 0)
    falling = jnp.maximum(upper, 0) * jnp.maximum(spare + upper, 0)
    goes_up = jnp.array([[True], [False]])
    ratio = jnp.where(goes_up, rising, falling) / jnp.where(goes_up, falling, rising)
    weight = running(jnp.multiply, lax.optimization_barrier(ratio), fill=1)
    others = jnp.maximum(others, 0)
    logs, dilutions = lax.optimization_barrier((weight * log1p(others), weight * _dilution(others)))
    total = 1 + jnp.sum(weight, (0, 1))
    mean_log = (log1p(middle) + jnp.sum(logs, (0, 1))) / total
    return mean_log - jnp.log(size), (_dilution(middle) + jnp.sum(dilutions, (0, 1))) / total


def _company_by_moments(count: jax.Array, size: jax.Array, sample_size: jax.Array) -> tuple[jax.Array, jax.Array]:
    """`_company_by_sum` where J is large, from the Taylor series of J log J. Moments are in units of the mean."""
    share = count / sample_size
    drawn = size / sample_size
    mean = count * drawn
    share_spread = share * (1 - share)
    drawn_spread = drawn * (1 - drawn)
    second = (1 - share) * (1 - drawn) / mean * sample_size / (sample_size - 1)
    third = second * (1 - 2 * share) * (1 - 2 * drawn) / mean * sample_size / (sample_size - 2)
    excess = 1 - 6 * share_spread - 6 * drawn_spread + 30 * share_spread * drawn_spread
    fourth = 3 * second**2 + second * excess / mean**2
    fifth = 10 * second * third
    sixth = 15 * second**3
    return jnp.log(share) + second / 2 - third / 6 + fourth / 12 - fifth / 20 + sixth / 30, _dilution(mean)


def resolution_terms(count: jax.Array, size: jax.Array, sample_size: jax.Array) -> Terms:
    """Of H[s]: the mean of -(J / m) log(J / m)."""
    by_moments = _company_by_moments(count, size, sample_size)
    by_sum = _company_by_sum(count, size, sample_size)
    log_share, dilution = jnp.where(count * (size / sample_size) >= _MANY, jnp.stack(by_moments), jnp.stack(by_sum))
    curvature = 1 / (sample_size * (count + sample_size / size))
    return Terms(-count / sample_size * log_share, -(log_share + dilution) / sample_size, curvature)


def rarefied_means(spectrum: Spectrum, size: ArrayLike) -> tuple[jax.Array, jax.Array]:
    """The mean number of states and the mean H[s], over all subsamples of `size`."""
    count, multiplicity = as_floats(spectrum)
    arguments = count, as_float(size), jnp.sum(count * multiplicity)
    richness, entropy = (lax.optimization_barrier(of(*arguments).value) for of in (richness_terms, resolution_terms))
    return jnp.sum(multiplicity * richness), jnp.sum(jnp.where(multiplicity > 0, multiplicity * entropy, 0))
