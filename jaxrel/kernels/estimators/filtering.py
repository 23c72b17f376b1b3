"""Whether a sample's rarest states were removed."""

import jax
import jax.numpy as jnp

from jaxrel.kernels.counting import as_floats
from jaxrel.records.spectrum import Spectrum

_HIGHEST_CUT = 24
_TERMS = 24
_LEVEL = 0.004


def looks_filtered(spectrum: Spectrum) -> jax.Array:
    """Whether the states seen under k times, for some small k, are far too few for a random sample of any population.

    Each count is close to Poisson, so whatever the population, the expected numbers of states seen k - 1, k and k + 1
    times have f(k - 1) f(k + 1) / f(k)^2 >= k / (k + 1). Given the number of those states and of their observations,
    the law of f(k - 1) depends on that ratio alone, which gives an exact test. All rarer states count toward f(k - 1).
    """
    frequency, multiplicity = as_floats(spectrum)
    k = jnp.arange(2.0, _HIGHEST_CUT + 1)[:, None]
    below, at, above = (
        jnp.sum(multiplicity * chosen, axis=1, keepdims=True)
        for chosen in (frequency < k, frequency == k, frequency == k + 1)
    )

    def odds(moved: jax.Array) -> jax.Array:
        """For one more pair of states to move from k to k - 1 and k + 1, after so many have."""
        pairs = jnp.maximum(at - 2 * moved, 0) * jnp.maximum(at - 2 * moved - 1, 0)
        return k / (k + 1) * pairs / jnp.maximum((below + moved + 1) * (above + moved + 1), 1)

    # Cutting the upper sum short only raises the p-value, and the lower one's terms halve or better.
    steps = jnp.arange(float(_TERMS))
    more = jnp.sum(jnp.cumprod(odds(steps), axis=1), axis=1)
    fewer = jnp.cumprod(jnp.where(steps < jnp.minimum(below, above), 1 / odds(-1 - steps), 0), axis=1)
    as_few = 1 + jnp.sum(fewer, axis=1)
    return jnp.any((as_few < _LEVEL * (as_few + more)) & (odds(jnp.zeros(1))[:, 0] > 2))
