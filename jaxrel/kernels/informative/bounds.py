"""The paper's bounds on relevance (Haimovici & Marsili 2015, Appendices A and B), and the relevance of noise."""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax.typing import ArrayLike

from jaxrel.kernels.informative.frontier import Ladder, bisect
from jaxrel.kernels.numerics.special import as_float, log1p, log_beta
from jaxrel.records.spectrum import AnyArray

_CROSSOVER = 0.38  # the paper's n_c
_LOG_MEANS = -45, 25, 8192  # the table from which eq. A.9 is inverted; e^25 is above any sample's size
_LOG_NODES = -60, 3.6, 160  # of the integral for L; for those means, the integrand ends in rounding on both sides
_N_COUNTS = 128  # at which a binomial is taken; they reach 8 standard deviations or more to either side


class PoissonBound(NamedTuple):
    """The best sample whose multiplicities are Poisson."""

    resolution: AnyArray
    relevance: AnyArray
    multiplicity: AnyArray
    """The mean n_k, on each rung."""
    n_states: AnyArray
    """The expected number of states, the sum of the n_k."""
    n_classes: AnyArray
    """The expected number of distinct counts (eq. A.10)."""
    largest_count: AnyArray
    """For each rung, the probability that no count lies above it (eq. A.11)."""
    size_variance: AnyArray
    """The variance of M (eq. A.12)."""


def upper_bound(sample_size: ArrayLike, mu: ArrayLike, rungs: Ladder) -> tuple[jax.Array, jax.Array]:
    """Resolution and relevance at the optimum over real m_k, where k m_k is proportional to k^-mu."""
    surprise = jnp.log(sample_size / rungs.frequency)
    objective = jax.nn.logsumexp(mu * surprise, b=rungs.width)
    resolution = jnp.sum(jnp.where(rungs.width > 0, rungs.width * jnp.exp(mu * surprise - objective) * surprise, 0))
    return resolution, objective - mu * resolution


def mean_log_occupancy(mean: jax.Array) -> jax.Array:
    """L(n), the mean of log(m + 1) for Poisson m (eq. A.8), as an integral over log u by the trapezoid rule."""
    log_u, step = jnp.linspace(*_LOG_NODES, retstep=True)
    u = jnp.exp(log_u)
    return -step * jnp.sum(jnp.exp(-u) * jnp.expm1(mean[..., None] * jnp.expm1(-u)), axis=-1)


def _solve(
    sample_size: ArrayLike,
    mu: ArrayLike,
    rungs: Ladder,
    mean_of: Callable[[jax.Array], jax.Array],
    loss_of: Callable[[jax.Array], jax.Array],
) -> PoissonBound:
    """Solve eq. A.9, given the inverse `mean_of` of its left side and L as `loss_of`."""
    size = as_float(sample_size)
    k, width = rungs
    surprise = jnp.log(size / k)
    pull = (1 + mu) * surprise

    def means(shift: jax.Array) -> jax.Array:
        return jnp.where(width > 0, mean_of(jnp.maximum(pull - pull[0] + shift, 0)), 0)

    mean = means(bisect(lambda shift: jnp.sum(width * k * means(shift)) < size, low=0.0, high=jnp.log(size) + 2))
    share = width * k * mean / size
    states = width * mean
    resolution = jnp.sum(share * surprise)
    return PoissonBound(
        resolution=resolution,
        relevance=resolution - jnp.sum(share * loss_of(mean)),
        multiplicity=mean,
        n_states=jnp.sum(states),
        n_classes=-jnp.sum(width * jnp.expm1(-mean)),
        largest_count=jnp.exp(states - jnp.cumsum(states[::-1])[::-1]),
        size_variance=jnp.sum(states * k**2),
    )


def poisson_bound(sample_size: ArrayLike, mu: ArrayLike, rungs: Ladder) -> PoissonBound:
    """The paper's lower bound, for mu >= -1: the best mean objective when the m_k are independent and Poisson."""
    log_mean = jnp.linspace(*_LOG_MEANS)
    grid = jnp.exp(log_mean)
    loss, slope = jax.jvp(mean_log_occupancy, (grid,), (grid,))

    def mean_of(marginal: jax.Array) -> jax.Array:
        return jnp.where(marginal > 0, jnp.exp(jnp.interp(jnp.log(marginal), jnp.log(loss + slope), log_mean)), 0)

    return _solve(sample_size, mu, rungs, mean_of, mean_log_occupancy)


def approximate_bound(sample_size: ArrayLike, mu: ArrayLike, rungs: Ladder) -> PoissonBound:
    """`poisson_bound` in the paper's closed-form approximation (eq. A.14 to A.18)."""

    def loss_of(mean: jax.Array) -> jax.Array:
        ratio = jnp.maximum(mean / _CROSSOVER, 1e-30)
        return (1 + 1 / ratio) * log1p(ratio) - 1

    return _solve(sample_size, mu, rungs, lambda marginal: _CROSSOVER * jnp.expm1(marginal), loss_of)


def uniform_relevance(sample_size: ArrayLike, resolution: ArrayLike, depth: int = 1) -> jax.Array:
    """The mean H[K] of M draws from equally likely states, as many as give this mean H[s].

    Given one state's count, the number of others with that count is taken as Poisson. The search for the number
    of states takes `depth` steps at once.
    """
    size = as_float(sample_size)

    def counts_met(log_states: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        """The count of a random observation's state, which is 1 plus a binomial; its law; and the step of the grid."""
        p = jnp.exp(-log_states)
        spread = jnp.sqrt(size * p * (1 - p))
        stride = jnp.maximum(jnp.floor(spread / 4), 1)
        k = jnp.maximum(jnp.round(size * p) - _N_COUNTS // 2 * stride, 1) + stride * jnp.arange(_N_COUNTS)
        log_law = -(k - 1) * jnp.log(jnp.expm1(log_states)) - log_beta(k, jnp.maximum(size - k + 1, 1))
        return k, jax.nn.softmax(log_law, where=k <= size), stride

    def are_too_few(log_states: jax.Array) -> jax.Array:
        k, law, _ = counts_met(log_states)
        return jnp.sum(law * jnp.log(size / k)) < resolution

    log_states = bisect(are_too_few, low=1e-12, high=2 * jnp.log(size) + 12, n_steps=50, depth=depth)
    k, law, stride = counts_met(log_states)
    others = -jnp.expm1(-log_states) * size * law / (stride * k)
    return jnp.maximum(resolution - jnp.sum(law * mean_log_occupancy(others)), 0)
