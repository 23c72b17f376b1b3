"""Mutual information from how often states coincide.

The information is the mean of log(p(x, y) / (p(x) p(y))) over observations. Cells that are well sampled give their own
terms. The others borrow from a model of the whole table: a channel, its noise, and how the noise changes from common
states to rare ones. Each model gives a value, and the cells' likelihood weighs the models.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.scipy.special import ndtri
from jax.typing import ArrayLike

from jaxrel.kernels.estimators.closed_form import unseen_tail
from jaxrel.kernels.estimators.interval import Interval
from jaxrel.kernels.information.channels import N_CHANNELS, Repeats, fit_channels
from jaxrel.kernels.numerics.special import as_float, digamma, digamma_gap

# A cell's pseudocount c q grows as p(x)^i p(y)^j. Each row has i, j and a prior weight.
_GROWTHS = (
    (0, 1, 3), (1, 0, 3),  # every state of one variable tells as much about the other
    (-1, 1, 1), (1, -1, 1),  # its common states tell more
    (0.5, 1, 1), (1, 0.5, 1), (1, 1, 1),  # its rare states tell more, as words do
    (0, 0, 1), (0, 0.5, 1), (0.5, 0, 1), (0.5, 0.5, 1),  # the cells' departures from chance depend less on the states
)  # fmt: skip
_LEAST_NOISE = 1e-3  # as good as none
_MOST_NOISE_PER_PAIR = 4  # with more than so many times the sample size, no sample could tell it from independence
_NOISE_LIMITS = 1e-9, 1e12  # for a single cell, so that nothing overflows in float32
_N_NOISES = 16  # in each of two grids; the second closes in on the peak of the first
_NEGLIGIBLE = 8  # nats below that peak
N_MODELS = N_CHANNELS * len(_GROWTHS) * _N_NOISES

# These were chosen on the tuning grid of `bench/joint_populations.py`.
_LEAST_SHAPE = 0.4  # of the gamma law of a rare state's rate
_RATE_DEVIATIONS = 3  # by which a state's rate may differ from its count
_MODEL_ERROR = 0.13  # what all models may miss, as a standard deviation for each unit of `borrowed`


class Cells(NamedTuple):
    """The occupied cells of a table of pairs. Equal cells may share an entry, and zero multiplicity is padding."""

    count: ArrayLike  # type: ignore[assignment]
    x_count: ArrayLike
    """The total of the cell's row."""
    y_count: ArrayLike
    multiplicity: ArrayLike


class _Entries(NamedTuple):
    """Cells as the models read them."""

    repeats: Repeats
    log_rates: jax.Array
    """Of the state of x, the state of y, and the commoner of the two; each less its mean over the observations."""
    weight: jax.Array
    """In the likelihood."""
    share: jax.Array
    """Of the observations."""


class _Sums(NamedTuple):
    """For each model."""

    log_likelihood: jax.Array
    information: jax.Array
    square: jax.Array
    """The mean square of an observation's information."""
    borrowed: jax.Array
    """The mean square root of an observation's information, counting only those that are alone in their cells."""


class _Margin(NamedTuple):
    log_share: jax.Array
    """Of each cell's state. Minus its mean over the observations is the entropy of Chao, Wang and Jost."""
    log_rate: jax.Array
    """The likely size of that state. Unlike its count, this is the same for all states if they are equally likely."""
    ceiling: jax.Array
    """The most entropy that the variable could have, if it has no singleton to hint at more states."""


def cells_of_table(table: ArrayLike) -> Cells:
    """The cells of a table of counts, with a row for each state of x and a column for each state of y."""
    table = jnp.asarray(table)
    x_count, y_count = jnp.meshgrid(table.sum(axis=1), table.sum(axis=0), indexing="ij")
    return Cells(table.ravel(), x_count.ravel(), y_count.ravel(), (table > 0).ravel())


def _margin(count: jax.Array, mass: jax.Array, sample_size: jax.Array) -> _Margin:
    """`mass` observations belong to each entry, whose state of this variable occurs `count` times."""
    f1, f2, f3 = (jnp.sum(mass * (count == times)) / times for times in (1, 2, 3))
    per_singleton = unseen_tail(f1, f2, sample_size) * sample_size / jnp.where(f1 > 0, f1, 1)
    log_share = -digamma_gap(count, jnp.maximum(sample_size - count, 0), sample_size) - per_singleton * (count == 1)

    # Good and Turing's rates for one and two sightings fix a gamma law, under which the rate is linear in the count.
    first = 2 * (f2 + 1) / (f1 + 1)
    slope = jnp.clip(3 * (f3 + 1) / (f2 + 1) - first, 1e-3, 1)
    reach = _RATE_DEVIATIONS * jnp.sqrt(count)
    rate = jnp.clip(first + (count - 1) * slope, count - reach, count + reach)
    shape = jnp.maximum(rate / slope, _LEAST_SHAPE)
    log_rate = jnp.log(rate / shape) + digamma(shape)
    return _Margin(log_share, log_rate, jnp.where(f1 > 0, jnp.inf, jnp.log(jnp.sum(mass / count))))


def _sums(entries: _Entries, log_noise: jax.Array) -> _Sums:
    """Over these entries, at `log_noise` of shape `(channels, growths, noises)`."""
    repeats = Repeats(*(field[:, None] for field in entries.repeats))
    of_x, of_y, of_commoner = entries.log_rates.T[..., None]
    power_of_x, power_of_y, _ = as_float(jnp.array(_GROWTHS)).repeat(_N_NOISES, axis=0).T
    noise = jnp.exp(log_noise.reshape(N_CHANNELS, 1, -1) + (power_of_x * of_x + power_of_y * of_y - of_commoner))
    log_likelihood, information = fit_channels(repeats, lax.optimization_barrier(jnp.clip(noise, *_NOISE_LIMITS)))
    share = entries.share[:, None]
    terms = _Sums(
        log_likelihood=entries.weight[:, None] * log_likelihood,
        information=share * information,
        square=share * information**2,
        borrowed=share * (repeats.of_pair == 0) * jnp.sqrt(jnp.abs(information)),
    )
    return _Sums(*(term.sum(axis=1).reshape(log_noise.shape) for term in terms))


def _sums_in_steps(entries: _Entries, log_noise: jax.Array, at_once: int | None) -> _Sums:
    """`_sums`, which stops after the last entry that is not padding."""
    size = len(entries.share)
    if at_once is None or at_once >= size:
        return _sums(entries, log_noise)
    if size % at_once:
        raise ValueError(f"at_once must divide the {size} entries, but is {at_once}")

    def add(step: jax.Array, total: _Sums) -> _Sums:
        some = jax.tree.map(lambda field: lax.dynamic_slice_in_dim(field, step * at_once, at_once), entries)
        return jax.tree.map(jnp.add, total, _sums(some, log_noise))

    last = jnp.max(jnp.arange(size) * (entries.share > 0))
    return lax.fori_loop(0, last // at_once + 1, add, _Sums(*[jnp.zeros_like(log_noise)] * len(_Sums._fields)))


def _models(entries: _Entries, sample_size: jax.Array, at_once: int | None) -> tuple[jax.Array, _Sums]:
    """Each model's log prior weight, and its sums. Together they weigh as much as independence."""
    least = jnp.log(_LEAST_NOISE)
    most = jnp.log(_MOST_NOISE_PER_PAIR * sample_size)

    def survey(ends: jax.Array, _: None) -> tuple[jax.Array, tuple[jax.Array, _Sums]]:
        step = (ends[1] - ends[0]) / _N_NOISES
        log_noise = ends[0] + step * (jnp.arange(_N_NOISES) + 0.5)
        sums = _sums_in_steps(entries, log_noise, at_once)
        matters = sums.log_likelihood >= sums.log_likelihood.max(axis=-1, keepdims=True) - _NEGLIGIBLE
        low = jnp.where(matters, log_noise, most).min(axis=-1, keepdims=True) - step
        high = jnp.where(matters, log_noise, least).max(axis=-1, keepdims=True) + step
        return jnp.clip(jnp.stack([low, high]), least, most), (step, sums)

    whole = jnp.stack([least, most])[:, None, None, None] * jnp.ones((N_CHANNELS, len(_GROWTHS), 1))
    step, sums = jax.tree.map(lambda passes: passes[-1], lax.scan(survey, whole, length=2)[1])
    of_growth = as_float(jnp.array(_GROWTHS))[:, 2:]
    prior = of_growth / of_growth.sum() / N_CHANNELS * step / (most - least)
    return jnp.log(prior).repeat(_N_NOISES), _Sums(*(field.ravel() for field in sums))


def _quantile(values: jax.Array, weights: jax.Array, share: ArrayLike) -> jax.Array:
    """There are few values, so comparing all pairs is quicker to compile than a sort."""
    up_to = jnp.sum(weights * (values <= values[:, None]), axis=1)
    return jnp.min(jnp.where(up_to >= share * jnp.sum(weights), values, values.max()))


def _read(cells: Cells, dispersion: ArrayLike) -> tuple[_Entries, _Margin, jax.Array]:
    """The entries, the margins of x and y on a first axis, and the sample size."""
    multiplicity = as_float(cells.multiplicity)
    count, x_count, y_count = (jnp.where(multiplicity > 0, as_float(field), 1) for field in cells[:3])
    mass = multiplicity * count
    sample_size = jnp.maximum(jnp.sum(mass), 1)
    share = mass / sample_size
    margins = jax.vmap(_margin, (0, None, None))(jnp.stack([x_count, y_count]), mass, sample_size)

    below_one = 1 - jnp.finfo(share.dtype).eps
    of_others = (jnp.maximum(x_count, y_count) - 1) / jnp.maximum(sample_size - 1, 1)
    repeats = Repeats(
        of_pair=count - 1,
        of_rarer=jnp.minimum(x_count, y_count) - 1,
        chance=jnp.clip(of_others, 0.5 / sample_size, below_one),
        baseline=jnp.minimum(jnp.exp(margins.log_share.max(axis=0)), below_one),
    )
    log_rates = jnp.vstack([margins.log_rate, margins.log_rate.max(axis=0)]).T
    log_rates -= jnp.sum(share[:, None] * log_rates, axis=0, keepdims=True)
    # The cells of a row add up to its total, so each tells less than a free count would.
    weight = multiplicity * (1 - repeats.chance) * (repeats.of_rarer > 0) / dispersion
    return _Entries(repeats, log_rates, weight, share), margins, sample_size


def _interval(values: jax.Array, log_odds: jax.Array, sums: _Sums, level: jax.Array, n_free: jax.Array) -> Interval:
    """The posterior median of the models' `values`, and its ends for a sample worth `n_free` independent pairs."""
    with_independence = jnp.append(values, 0), jax.nn.softmax(jnp.append(log_odds, 0))
    if_related = jax.nn.softmax(log_odds)
    estimate = _quantile(*with_independence, 0.5)
    tail = (1 - level) / 2
    below = estimate - _quantile(*with_independence, tail)
    # The upper end must hold for a weak relation, so its prior does not favour independence or what is close to it.
    above = jnp.maximum(_quantile(values, if_related * jnp.sqrt(values), 1 - tail) - estimate, 0)

    sampling_variance = jnp.sum(if_related * jnp.maximum(sums.square - sums.information**2, 0)) / n_free
    model_error = _MODEL_ERROR * jnp.sum(if_related * sums.borrowed)
    # A kind of pair may be too rare to have shown up in that variance.
    unseen_error = (1 + jnp.log1p(n_free) / 2 * (estimate > 0)) / n_free
    spread = -ndtri(tail) * jnp.sqrt(sampling_variance + model_error**2 + unseen_error**2)
    return Interval(estimate, estimate - jnp.hypot(below, spread), estimate + jnp.hypot(above, spread))


def mutual_information(
    cells: Cells, level: ArrayLike = 0.95, dispersion: ArrayLike = 1.0, at_once: int | None = None
) -> Interval:
    """The population's mutual information in nats, with an interval meant to hold it with probability `level`.

    `dispersion` pairs are worth one independent pair. The work takes `at_once` entries at a time, or else all; that
    changes no result. If no state of a variable repeats, the estimate is NaN and the interval holds every value.
    """
    entries, margins, sample_size = _read(cells, dispersion)
    log_prior, sums = _models(entries, sample_size, at_once)
    ceiling = jnp.maximum(margins.ceiling.min(), 0)
    entropy = jnp.min(jnp.sum(entries.share * jnp.abs(margins.log_share), axis=1))
    values = jnp.clip(sums.information, 0, jnp.minimum(entropy, ceiling))
    log_odds = log_prior + sums.log_likelihood
    estimate, low, high = _interval(values, log_odds, sums, as_float(level), sample_size / dispersion)
    is_blind = ~jnp.any(entries.weight > 0) & (ceiling > 0)
    return Interval(
        estimate=jnp.where(is_blind, jnp.nan, estimate),
        low=jnp.where(is_blind, 0, jnp.maximum(low, 0)),
        high=jnp.where(is_blind, ceiling, jnp.minimum(high, ceiling)),
    )
