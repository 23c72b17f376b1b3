"""The greatest H[K] + mu H[s] over samples of size M.

The objective is a sum over k of a term in m_k alone, under the one constraint that the k m_k sum to M: a knapsack.
Putting a price on observations in place of the constraint gives an upper bound that is almost exact.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import pack_classes
from jaxrel.kernels.numerics.special import as_float, log1p
from jaxrel.records.spectrum import Spectrum

_HALVINGS = 60  # more than the 53 bits of a float
_LOG_SLOPES = -7.0, 5.0  # log(1 + mu), for mu from -0.999 to 147; any mu gives a true bound


class Ladder(NamedTuple):
    """Counts to sum over: each rung stands for `width` consecutive counts around `frequency`."""

    frequency: jax.Array
    width: jax.Array


def ladder(top: ArrayLike, n_single: int, n_wide: int = 0) -> Ladder:
    """The counts from 1 to `top`: the first `n_single` one by one, and the rest in `n_wide` rungs that widen."""
    top = as_float(top)
    ends = jnp.minimum(jnp.arange(n_single + 1), top)
    if n_wide:
        ends = jnp.append(ends, jnp.round(ends[-1] * (top / ends[-1]) ** (jnp.arange(1, n_wide + 1) / n_wide)))
    return Ladder((ends[:-1] + 1 + ends[1:]) / 2, jnp.diff(ends))


def class_term(frequency: jax.Array, multiplicity: jax.Array, sample_size: ArrayLike, mu: ArrayLike) -> jax.Array:
    """One class's share of H[K] + mu H[s]."""
    total = as_float(frequency) * multiplicity
    log_size = jnp.log(as_float(sample_size))
    class_surprise = log_size - log1p(jnp.maximum(total, 1) - 1)
    state_surprise = log_size - log1p(jnp.maximum(as_float(frequency), 1) - 1)
    surprise = class_surprise + mu * state_surprise
    return total / sample_size * surprise


def bisect(
    too_low: Callable[[jax.Array], jax.Array], low: ArrayLike, high: ArrayLike, n_steps: int = _HALVINGS, depth: int = 1
) -> jax.Array:
    """The upper end of a bracket around the point where `too_low` turns false.

    It takes `depth` steps at once, by trying all the 2^depth - 1 points that they could come to.
    """
    shares = jnp.arange(1, 2**depth) / 2**depth

    def narrow(batch: jax.Array, ends: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        low, high = ends
        verdicts = jax.vmap(too_low)(low * (1 - shares) + high * shares)
        for step in range(depth):
            half = len(verdicts) // 2
            middle = (low + high) / 2
            is_low = verdicts[half]
            is_wanted = batch * depth + step < n_steps
            low = jnp.where(is_wanted & is_low, middle, low)
            high = jnp.where(is_wanted & ~is_low, middle, high)
            verdicts = jnp.where(is_low, verdicts[half + 1 :], verdicts[:half])
        return low, high

    return lax.fori_loop(0, -(-n_steps // depth), narrow, (as_float(low), as_float(high)))[1]


class Priced(NamedTuple):
    """What each count would take, if observations were bought at a price."""

    price: jax.Array
    multiplicity: jax.Array
    profit: jax.Array


def profit_of(
    frequency: jax.Array, multiplicity: jax.Array, size: jax.Array, mu: ArrayLike, price: jax.Array
) -> jax.Array:
    """A class's term, less the price of its observations. It is concave in the multiplicity."""
    return class_term(frequency, multiplicity, size, mu) - price * frequency * multiplicity / size


def priced(size: jax.Array, mu: jax.Array, rungs: Ladder, n_steps: int = _HALVINGS, depth: int = 1) -> Priced:
    """At the lowest price at which the counts on `rungs` take no more than `size` observations."""
    k = rungs.frequency
    surprise = jnp.log(size / k)

    def at(price: jax.Array) -> Priced:
        fewer = jnp.floor(size / k * jnp.exp(jnp.minimum(mu * surprise - price - 1, 0)))
        more = jnp.minimum(fewer + 1, jnp.floor(size / k))
        low, high = (profit_of(k, m, size, mu, price) for m in (fewer, more))
        return Priced(price, jnp.where(high > low, more, fewer), jnp.maximum(low, high))

    def is_too_low(price: jax.Array) -> jax.Array:
        return jnp.sum(rungs.width * k * at(price).multiplicity) > size

    # From the lowest price up, no count beyond the last rung is worth even one state.
    lowest = jnp.maximum((1 + mu) * jnp.log(size / (jnp.sum(rungs.width) + 1)), 0)
    highest = jnp.maximum(1 + mu, 0) * jnp.log(size) + 1
    price = bisect(is_too_low, lowest, highest, n_steps, depth)
    return at(price + 64 * jnp.finfo(price.dtype).eps * highest)  # off the edge, where rounding could tip either way


def dual_bound(
    sample_size: ArrayLike, mu: ArrayLike, rungs: Ladder, n_steps: int = _HALVINGS, depth: int = 1
) -> tuple[jax.Array, jax.Array]:
    """An upper bound on the objective, and multiplicities on `rungs` that nearly reach it with at most M observations.

    The rungs must run past sqrt(2M). The bound is rigorous if they are single counts, after any number of steps.
    It takes `depth` of them at once.
    """
    mu = as_float(mu)
    price, multiplicity, profit = priced(as_float(sample_size), mu, rungs, n_steps, depth)
    # H[K] <= H[s], so from mu = -1 down nothing beats a single state.
    return jnp.where(mu > -1, price + jnp.sum(rungs.width * profit), 0), jnp.where(mu > -1, multiplicity, 0)


def near_frontier(sample_size: ArrayLike, mu: ArrayLike, n_counts: int) -> tuple[Spectrum, jax.Array]:
    """A spectrum of size M close to the best, and `dual_bound`; `n_counts` must be above sqrt(2M)."""
    size = as_float(sample_size)
    bound, multiplicity = dual_bound(size, mu, ladder(n_counts, n_counts))
    # Whole numbers from here on, because float32 would miscount a large sample.
    k = jnp.arange(n_counts + 1)
    multiplicity = jnp.append(0, multiplicity).astype(int)
    spare = jnp.asarray(sample_size, int) - jnp.sum(k * multiplicity)

    def change(k: jax.Array, m: jax.Array, step: ArrayLike) -> jax.Array:
        return class_term(k, m + step, size, mu) - class_term(k, m, size, mu)

    # The spare observations become singletons, or all join one state, which may be new.
    landing = k + spare
    there = multiplicity.at[landing].get(mode="fill", fill_value=0)
    gains = change(k, multiplicity, -1) + change(landing, there, 1)
    gains = jnp.where((multiplicity > 0) | (k == 0), gains, -jnp.inf)
    grown = jnp.argmax(gains)
    join = (spare > 0) & (gains[grown] > change(k[1], multiplicity[1], spare))
    multiplicity = multiplicity.at[grown].add(-1 * join).at[1].add(spare * ~join)
    frequency = jnp.append(k, landing[grown])
    multiplicity = jnp.append(multiplicity, join)
    frequency = jnp.where(multiplicity > 0, frequency, 0)
    order = jnp.argsort(frequency)
    return pack_classes(frequency[order], multiplicity[order], n_counts)[0], bound


def greatest_relevance(sample_size: ArrayLike, resolution: ArrayLike, rungs: Ladder, depth: int = 1) -> jax.Array:
    """An upper bound on H[K] among samples of this size and resolution: the lowest that any mu gives.

    Its two searches, one inside the other, each take `depth` steps at once.
    """
    surprise = jnp.log(sample_size / rungs.frequency)

    def at(log_slope: jax.Array) -> tuple[jax.Array, jax.Array]:
        mu = jnp.expm1(log_slope)
        bound, multiplicity = dual_bound(sample_size, mu, rungs, n_steps=32, depth=depth)
        total = rungs.width * rungs.frequency * multiplicity
        return bound - mu * resolution, jnp.sum(total * surprise) / jnp.maximum(jnp.sum(total), 1)

    bound = at(bisect(lambda log_slope: at(log_slope)[1] < resolution, *_LOG_SLOPES, n_steps=14, depth=depth))[0]
    return jnp.clip(bound, 0, resolution)
