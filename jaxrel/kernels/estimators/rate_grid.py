"""Gamma laws of Poisson rates, placed where a sample's counts are, and the chance of each count under them."""

from typing import NamedTuple

import jax
import jax.numpy as jnp

from jaxrel.kernels.numerics.special import log1p, remainder

N_BELOW = 12  # components below the lowest count
N_AMONG = 20  # components from the lowest count to the highest
_CROWDING = 1.5  # the power by which those below crowd toward the lowest count, where the data can resolve them
_RANK_OFFSET = 3  # those among the counts are geometric in rank plus this, since low counts gain most from a fit
_OVERLAP = 0.5  # a component's width over the grid's spacing, at which a mixture of neighbours has no ripple
_NEIGHBOURS = 4  # states to either side over which a component reaches, so that it cannot fit a chance cluster
_REACH = 0.7  # a component's width over the distance to those states
_NARROWEST = 1e-5  # a width that float32 still resolves
_WIDEST = 1.0  # the exponential law; a wider gamma law piles up at rate 0


class Components(NamedTuple):
    """Gamma laws of a state's rate, which is its expected count."""

    mean: jax.Array
    width: jax.Array
    """The standard deviation over the mean."""

    @property
    def shape(self) -> jax.Array:
        """The gamma laws' shape parameters."""
        return 1 / self.width**2

    @property
    def log_chance_unseen(self) -> jax.Array:
        """The log probability of a count of 0."""
        return -self.shape * log1p(self.mean / self.shape)

    def rate_given(self, count: jax.Array | float) -> jax.Array:
        """The posterior mean rate of a state that was seen `count` times."""
        return (self.shape + count) * (self.mean / (self.shape + self.mean))


def _at_rank(values: jax.Array, rank: jax.Array) -> jax.Array:
    """`values` interpolated at fractional positions."""
    below = jnp.floor(rank).astype(jnp.int32)
    above = jnp.minimum(below + 1, len(values) - 1)
    return values[below] + (rank - below) * (values[above] - values[below])


def components_for(frequency: jax.Array, multiplicity: jax.Array) -> Components:
    """A grid of fixed size for ascending counts of any range, whose components are narrow only where states crowd.

    A component much wider than Poisson noise leaves a count as it is, so an isolated count keeps its value.
    """
    log_count = jnp.log(frequency)
    last = jnp.maximum(jnp.sum(multiplicity > 0) - 1, 0)
    rank = _RANK_OFFSET * jnp.expm1(jnp.linspace(0, 1, N_AMONG) * jnp.log1p(last / _RANK_OFFSET))
    rank = jnp.pad(jnp.minimum(rank, last), (N_BELOW, 0))
    # Left alone, a fit to seen states can run to rate 0. Yet f singletons cannot tell a rate below 1 / f from 0.
    depth = jnp.log1p(multiplicity[0]) * (jnp.arange(N_BELOW, 0, -1) / N_BELOW) ** _CROWDING
    log_mean = _at_rank(log_count, rank) - jnp.pad(depth, (0, N_AMONG))

    # Places are counted from the top, where states are few and a large sum would round them away.
    place = multiplicity / 2 - jnp.cumsum(multiplicity[::-1])[::-1]
    per_place = jnp.where(multiplicity[1:] > 0, 2 / jnp.maximum(multiplicity[:-1] + multiplicity[1:], 1), 0)

    def log_count_at(offset: int) -> jax.Array:
        passed = (_at_rank(place, rank)[:, None] + offset - place[:-1]) * per_place
        return _at_rank(log_count, jnp.sum(jnp.clip(passed, 0, 1), axis=1))

    to_neighbours = (log_count_at(_NEIGHBOURS) - log_count_at(-_NEIGHBOURS)) / 2
    width = jnp.maximum(_OVERLAP * jnp.asarray(jnp.gradient(log_mean)), _REACH * to_neighbours)
    return Components(jnp.exp(log_mean), jnp.clip(width, _NARROWEST, _WIDEST))


def _log_ratio(top: jax.Array, bottom: jax.Array, difference: jax.Array) -> jax.Array:
    """log(top / bottom), precise both near 1 and far from it. `difference` is top - bottom, free of rounding."""
    return jnp.sign(difference) * log1p(jnp.abs(difference) / jnp.minimum(top, bottom))


def log_likelihood(components: Components, frequency: jax.Array) -> jax.Array:
    """The zero-truncated negative binomial law, a row for each count, up to a term that depends on the count alone.

    Its log gamma functions are expanded about the posterior mean rate, so that their large parts cancel on paper.
    """
    count = frequency[:, None]
    mean = components.mean
    shape = components.shape
    rate = components.rate_given(count)
    surprise = (count - mean) / (shape + mean)
    of_count = count * _log_ratio(rate, count, -shape * surprise)
    of_prior = shape * _log_ratio(rate, mean, mean * surprise)
    spread = remainder(shape + count) - remainder(shape) - log1p(count / shape) / 2
    return of_count + of_prior + spread - jnp.log(-jnp.expm1(components.log_chance_unseen))
