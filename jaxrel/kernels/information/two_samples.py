"""Whether two samples are of one population, and in which states they differ."""

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.numerics.special import as_float, log1p

_NEAR_EXPECTED = 0.1  # below this root of the deviance, the saddlepoint's formula is 0 / 0 and the answer is of no use


def _deviance(observed: jax.Array, expected: jax.Array, excess: jax.Array) -> jax.Array:
    """2 o log(o / e) of each cell. The `excess` o - e is given too, so that large counts lose no digits."""
    return 2 * observed * log1p(excess / jnp.where(expected > 0, expected, 1))


def likelihood_ratio(part: ArrayLike, whole: ArrayLike, share: ArrayLike) -> jax.Array:
    """The G statistic of a `part` of the counts `whole` against the rest. The part holds `share` of them all."""
    part, whole = map(as_float, (part, whole))
    expected = whole * as_float(share)
    excess = part - expected
    terms = _deviance(part, expected, excess) + _deviance(whole - part, whole - expected, -excess)
    return jnp.sum(lax.optimization_barrier(terms), axis=-1)


def fisher_score(first: ArrayLike, second: ArrayLike, first_size: ArrayLike, second_size: ArrayLike) -> jax.Array:
    """The normal deviate of Fisher's one-sided exact test, that a state's share is greater in the first sample.

    It is the saddlepoint approximation with a continuity correction, so the counts need not be whole. It is 0 where
    the exact deviate would be near 0 or below.
    """
    a, b, m, n = map(as_float, (first, second, first_size, second_size))
    excess = (a * n - b * m) / (m + n) - 0.5
    cells = jnp.stack([a - 0.5, b + 0.5, m - a + 0.5, n - b - 0.5])
    excesses = jnp.stack([excess, -excess, -excess, excess])
    root = jnp.sqrt(jnp.sum(_deviance(cells, cells - excesses, excesses), axis=0))
    # 2 sinh(log odds ratio / 2), times the root of the ratio of informations, comes to this.
    wald = excess * (m + n) / jnp.sqrt(m * n * (a + b) * (1 - (a + b) / (m + n)))
    score = root + jnp.log(wald / root) / root
    return jnp.where((excess > 0) & (root > _NEAR_EXPECTED), jnp.maximum(score, 0), 0)
