"""The expected resolution and relevance of M draws from a distribution, as smooth functions of its probabilities.

One draw is of a state with probability p. That state is then seen k = 1 + J times, with J binomial, and m_k states are
seen as often. H[s] is the mean of -log(k / M) over the draws, and H[K] is H[s] less the mean of log m_k.
"""

import math
from collections.abc import Callable
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.special import as_float, log, log1p, remainder

_STEP = 0.4  # of the quadrature, which makes it good to about 1e-9
_WHOLE_COUNTS = 8  # up to here every count is a node
_WINDOW = 32  # nodes around a state's mean count, which span over five standard deviations on each side
_SUMMED_IN_TURN = 2**15  # terms; a longer running total would lose too much in float32
_NEGLIGIBLE = 1e-12  # of an expected count or number of states. Its square is still a float32
_POISSON = 1e-6  # a chance of success below which a binomial is as good as its limit


def _normalised(probabilities: ArrayLike, sample_size: int) -> jax.Array:
    weights = as_float(probabilities)
    if weights.ndim != 1 or not weights.size:
        raise ValueError(f"probabilities must be one vector, not shape {weights.shape}; use jax.vmap for a batch")
    if sample_size < 1 or sample_size % 1:
        raise ValueError(f"sample_size must be a whole number from 1 up, not {sample_size!r}")
    return weights / jnp.where(weights.min() >= 0, weights.sum(), jnp.nan)


def _log_one_less(x: jax.Array) -> jax.Array:
    """log(1 - x), with a finite slope at 1."""
    return log1p(-jnp.minimum(x, 1 - jnp.finfo(x.dtype).eps))


def _summed(term: Callable[[jax.Array], jax.Array], nodes: jax.Array) -> jax.Array:
    """The sum of `term` over a few dozen nodes. Each takes all states at once, and a gradient holds only one."""
    shape = jax.eval_shape(term, nodes[0])
    add = jax.checkpoint(lambda total, node: (total + term(node), None), prevent_cse=False)
    return lax.scan(add, jnp.zeros(shape.shape, shape.dtype), nodes)[0]


def _mean_log_share(n_trials: ArrayLike, chance: jax.Array, sample_size: int) -> jax.Array:
    """The mean of log((1 + J) / M), for each binomial J of under M trials.

    By Frullani's integral, log(x / M) is that of (exp(-M t) - exp(-x t)) / t, and a binomial has the mean of
    exp(-J t) in closed form. The nodes are even in log t, and thin out below 1 / M.
    """
    place = np.arange(-3, math.log(25 * sample_size) + _STEP, _STEP)
    times = np.exp(place - np.exp(-place)) / sample_size
    weights = _STEP * (1 + np.exp(-place))

    def term(node: jax.Array) -> jax.Array:
        time, weight = node
        log_transform = n_trials * _log_one_less(chance * -jnp.expm1(-time))
        return weight * (jnp.exp(-float(sample_size) * time) - jnp.exp(log_transform - time))

    return _summed(term, as_float(np.column_stack([times, weights])))


@partial(jax.jit, static_argnames="sample_size")
def expected_resolution(probabilities: ArrayLike, sample_size: int) -> jax.Array:
    """The mean H[s] of `sample_size` independent draws, in nats. It is exact, and differentiable also at zeros.

    `sample_size` is static. The `probabilities` are divided by their sum, and a negative one gives NaN.

    >>> print(f"{expected_resolution(np.array([0.5, 0.5]), 2):.4f}")  # log 2, half of the time
    0.3466
    """
    p = _normalised(probabilities, sample_size)
    return -jnp.sum(p * _mean_log_share(sample_size - 1.0, p, sample_size))


def _count_nodes(sample_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Counts up to M / 2, which alone two states can share, and how many whole counts each stands for.

    They are 1, 2, 3 at first, and in the end half a Poisson standard deviation apart.
    """
    number = np.arange(1.0, 4 * math.sqrt(sample_size) + _WINDOW)
    past = np.maximum(number - _WHOLE_COUNTS, 0)
    bend = past / (past + _WHOLE_COUNTS)
    count = number + bend * past**2 / 16
    spacing = 1 + bend * (3 - bend) * past / 16
    return count[count <= sample_size / 2], spacing[count <= sample_size / 2]


def _log_chance_at_mean(count: jax.Array, sample_size: float) -> jax.Array:
    """That a state whose mean is `count` is seen exactly so often."""
    stirling = remainder(as_float(sample_size)) - remainder(count) - remainder(sample_size - count)
    return stirling - 0.5 * jnp.log(2 * math.pi * count * (1 - count / sample_size))


def _binomial_chance(count: jax.Array, at_its_mean: jax.Array, mean: jax.Array, sample_size: float) -> jax.Array:
    """That a state of this `mean` is seen `count` times, in a form with no large terms to cancel."""
    rest = sample_size - count
    # One factor of mean / count stays outside the logarithm, which keeps the slope right at a probability of zero.
    ratio = mean / count
    log_ratio = jnp.where(ratio < 0.5, log(jnp.maximum(ratio, _NEGLIGIBLE)), _log_one_less((count - mean) / count))
    return ratio * jnp.exp(at_its_mean + (count - 1) * log_ratio + rest * _log_one_less((mean - count) / rest))


def _mean_log_multiplicity(p: jax.Array, sample_size: int) -> jax.Array:
    """The mean of log m_k over the draws, with each m_k taken as the binomial of the same mean and variance."""
    counts, spacing = map(as_float, _count_nodes(sample_size))
    size = float(sample_size)
    window = min(_WINDOW, len(counts))
    nearest = jnp.searchsorted(counts, size * p, method="scan_unrolled")
    first = jnp.clip(nearest - window // 2, 0, len(counts) - window)
    at_its_mean = _log_chance_at_mean(counts, size)

    def moments(step: jax.Array) -> jax.Array:
        node = first + step
        # Fused with the look-ups before it or the stacking after it, the chance would not be vectorised.
        count, log_peak = lax.optimization_barrier((counts[node], at_its_mean[node]))
        chance = lax.optimization_barrier(_binomial_chance(count, log_peak, size * p, size))
        # The counts add up to M, so a state that takes more than its mean leaves less for the others.
        pull = chance * (count - size * p) / math.sqrt(size)
        terms = jnp.stack([chance, pull, chance**2 - pull**2], axis=-1)
        return jax.ops.segment_sum(terms, node, len(counts), bucket_size=_SUMMED_IN_TURN)

    mean, total_pull, own = _summed(moments, jnp.arange(window)).T
    some = jnp.maximum(mean, _NEGLIGIBLE)
    success = jnp.maximum((own + total_pull**2) / some, _POISSON)  # 1 - variance / mean
    log_multiplicity = _mean_log_share(mean / success - 1, success, sample_size) + math.log(size)
    return jnp.sum(spacing * counts / size * mean * log_multiplicity)


@partial(jax.jit, static_argnames="sample_size")
def expected_relevance(probabilities: ArrayLike, sample_size: int) -> jax.Array:
    """The mean H[K] of `sample_size` independent draws, in nats. It is approximate, and differentiable also at zeros.

    The arguments are those of `expected_resolution`. The manual's page on the method has the error.
    """
    resolution = expected_resolution(probabilities, sample_size)
    if sample_size == 1:
        return resolution
    return resolution - _mean_log_multiplicity(_normalised(probabilities, sample_size), sample_size)
