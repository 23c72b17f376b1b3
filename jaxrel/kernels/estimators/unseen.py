"""The states that a sample missed, and whether its rarest ones were removed."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import as_floats, states_seen
from jaxrel.kernels.numerics.control import redo_unless
from jaxrel.kernels.numerics.special import as_float
from jaxrel.kernels.partitions.scores import block_charge
from jaxrel.records.spectrum import Spectrum

_HIGHEST_CUT = 24  # the highest count below which a filter is looked for
_TERMS = 24  # of each of the exact test's two sums
_WINDOW = 4  # counts from the lowest up; in more, a long tail would hide the cut
_LEVEL = 0.005  # of each of the two tests


class _Neighbours(NamedTuple):
    """For each small count k, in a column: the numbers of states seen under k, k and k + 1 times.

    Their expectations have f(k - 1) f(k + 1) / f(k)^2 >= k / (k + 1). All rarer states count toward f(k - 1).
    """

    k: jax.Array
    below: jax.Array
    at: jax.Array
    above: jax.Array

    @classmethod
    def of(cls, spectrum: Spectrum) -> "_Neighbours":
        times = jnp.arange(1.0, _HIGHEST_CUT + 2)
        n_seen = jax.vmap(states_seen, (None, 0))(spectrum, times)[:, None]
        return cls(times[1:-1, None], jnp.cumsum(n_seen[:-2], axis=0), n_seen[1:-1], n_seen[2:])

    def odds(self, moved: jax.Array) -> jax.Array:
        """For one more pair of states to move from k to k - 1 and k + 1, after so many have."""
        k, below, at, above = self
        pairs = jnp.maximum(at - 2 * moved, 0) * jnp.maximum(at - 2 * moved - 1, 0)
        return k / (k + 1) * pairs / jnp.maximum((below + moved + 1) * (above + moved + 1), 1)

    def far_too_few(self) -> jax.Array:
        """A filter leaves next to none. States that outnumber those above them are short by chance, if unlikely."""
        return ((self.odds(jnp.zeros(1)) > 2) & (self.below < self.at))[:, 0]


def _chance_of_so_few(spectrum: Spectrum) -> jax.Array:
    """The least p-value, over small k, for the number of states seen under k times; 1 unless that is far too low.

    Given the number of the neighbours and of their observations, the law of f(k - 1) depends on their ratio alone,
    which gives an exact test.
    """
    near = _Neighbours.of(spectrum)
    # Cutting the upper sum short only raises the p-value, and the lower one's terms halve or better.
    steps = jnp.arange(float(_TERMS))
    more = jnp.sum(jnp.cumprod(near.odds(steps), axis=1), axis=1)
    fewer = jnp.cumprod(jnp.where(steps < jnp.minimum(near.below, near.above), 1 / near.odds(-1 - steps), 0), axis=1)
    as_few = 1 + jnp.sum(fewer, axis=1)
    return jnp.min(jnp.where(near.far_too_few(), as_few / (as_few + more), 1))


def _chance_of_none(spectrum: Spectrum) -> jax.Array:
    """The saddlepoint p-value that no count is below the lowest, given the rarest states' number and observations."""
    frequency, multiplicity = as_floats(spectrum)
    lowest = jnp.min(jnp.where(multiplicity > 0, frequency, jnp.inf))
    rare = multiplicity * (frequency < lowest + _WINDOW)
    n = jnp.sum(rare)
    k = jnp.arange(1.0, _HIGHEST_CUT + _WINDOW)
    excess = k - jnp.sum(rare * frequency) / n
    # Two Poisson laws on the window, of which the second is cut below the lowest count.
    allowed = (k < lowest + _WINDOW) & (k >= jnp.stack([1, lowest])[:, None])
    log_weight = jnp.where(allowed, -jnp.cumsum(jnp.log(k)), -jnp.inf)

    def moments(log_rate: jax.Array) -> tuple[jax.Array, jax.Array, jax.Array]:
        weight = jnp.exp(log_weight + log_rate[:, None] * excess - log_weight[1].max())
        total, first, second = (jnp.sum(weight * excess**power, axis=1) for power in range(3))
        return total, first / total, second / total - (first / total) ** 2

    def improve(_: jax.Array, log_rate: jax.Array) -> jax.Array:
        _, mean, variance = moments(log_rate)
        return log_rate - jnp.clip(mean / variance, -1, 1)

    total, _, variance = moments(lax.fori_loop(0, 8, improve, jnp.full(2, jnp.log(lowest))))
    spread = jnp.maximum(2 * jnp.pi * n * variance, 1)
    chance = jnp.exp(n * jnp.log(total[1] / total[0])) * jnp.sqrt(spread[0] / spread[1])
    return jnp.where((lowest > 1) & (lowest <= _HIGHEST_CUT), chance, 1)


def _fails_a_test(spectrum: Spectrum) -> jax.Array:
    return jnp.minimum(_chance_of_so_few(spectrum), _chance_of_none(spectrum)) < _LEVEL


def looks_filtered(spectrum: Spectrum) -> jax.Array:
    """Whether the rarest counts are far too few for a random sample of any population.

    Each count is close to Poisson, and a mixture of rates only adds to the extremes. So a single rate is the kindest
    explanation of a lack of low counts, and both tests ask whether even that one fails.
    """
    near = _Neighbours.of(spectrum)
    cannot_fail = (near.below[0, 0] > 0) & ~near.far_too_few().any()
    return redo_unless(cannot_fail, jnp.array(False), _fails_a_test, spectrum)


def states_cut(spectrum: Spectrum) -> jax.Array:
    """A low estimate of the number of states that were removed for lying below the lowest count, k.

    It is f(k - 1) >= k / (k + 1) f(k)^2 / f(k + 1), the bound of `looks_filtered`.
    """
    frequency, multiplicity = as_floats(spectrum)
    k = jnp.min(jnp.where(multiplicity > 0, frequency, jnp.inf))
    at, above = (states_seen(spectrum, count) for count in (k, k + 1))
    return k / (k + 1) * at * (at - 1) / (above + 1)


def unseen_block(spectrum: Spectrum, n_blocks: ArrayLike, prior: ArrayLike = 1.0) -> tuple[jax.Array, jax.Array]:
    """What a block of unseen states adds to the log evidence of a partition (eq. 19, before the prior odds), and
    the probability under that model that the next observation is new (eq. 20)."""
    frequency, multiplicity = as_floats(spectrum)
    sample_size = jnp.sum(frequency * multiplicity)
    n_blocks, prior = map(as_float, (n_blocks, prior))
    return block_charge(n_blocks, sample_size, prior), prior / (sample_size + prior * (n_blocks + 1))
