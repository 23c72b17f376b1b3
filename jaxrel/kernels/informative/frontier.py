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

from jaxrel.kernels.counting.spectrum import max_classes, pack_classes
from jaxrel.kernels.numerics.special import as_float, log1p
from jaxrel.records.spectrum import Spectrum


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
    surprise = (
        log_size - log1p(jnp.maximum(total, 1) - 1) + mu * (log_size - log1p(jnp.maximum(as_float(frequency), 1) - 1))
    )
    return total / sample_size * surprise


def bisect(too_low: Callable[[jax.Array], jax.Array], low: ArrayLike, high: ArrayLike, n_steps: int) -> jax.Array:
    """The upper end of a bracket around the point where `too_low` turns false."""

    def halve(_: int, ends: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        middle = (ends[0] + ends[1]) / 2
        below = too_low(middle)
        return jnp.where(below, middle, ends[0]), jnp.where(below, ends[1], middle)

    return lax.fori_loop(0, n_steps, halve, (as_float(low), as_float(high)))[1]


def exact_frontier(sample_size: ArrayLike, mu: ArrayLike, capacity: int) -> Spectrum:
    """The best spectrum, for M up to the static `capacity`. It takes O(M^2 log M) time and O(M^2) memory."""
    size = jnp.asarray(sample_size, jnp.int32)

    def add_class(k: jax.Array, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        # best[w] is the greatest objective of classes below k that hold w observations.
        best, choices = state
        padded = jnp.pad(best, (capacity, 0), constant_values=-jnp.inf)

        def try_multiplicity(m: jax.Array, found: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            option = lax.dynamic_slice(padded, (capacity - k * m,), best.shape) + class_term(k, m, size, mu)
            return jnp.maximum(option, found[0]), jnp.where(option > found[0], m.astype(jnp.int16), found[1])

        best, choice = lax.fori_loop(jnp.int32(1), size // k + 1, try_multiplicity, (best, jnp.zeros_like(choices[0])))
        return best, lax.dynamic_update_index_in_dim(choices, choice, k, 0)

    start = jnp.full(capacity + 1, -jnp.inf).at[0].set(0), jnp.zeros((capacity + 1, capacity + 1), jnp.int16)
    choices = lax.fori_loop(jnp.int32(1), size + 1, add_class, start)[1]
    frequency = jnp.arange(capacity + 1, dtype=jnp.int32)
    taken = lax.scan(lambda left, k: (left - k * choices[k, left], choices[k, left]), size, frequency, reverse=True)[1]
    return pack_classes(frequency.astype(int), taken.astype(int), max_classes(capacity))[0]


def dual_bound(sample_size: ArrayLike, mu: ArrayLike, rungs: Ladder, n_steps: int = 60) -> tuple[jax.Array, jax.Array]:
    """An upper bound on the objective, and multiplicities on `rungs` that nearly reach it with at most M observations.

    The rungs must run past sqrt(2M). The bound is rigorous if they are single counts, after any number of steps.
    """
    size, mu, k = as_float(sample_size), as_float(mu), rungs.frequency
    surprise = jnp.log(size / k)

    def best_at(price: jax.Array) -> tuple[jax.Array, jax.Array]:
        fewer = jnp.floor(size / k * jnp.exp(jnp.minimum(mu * surprise - price - 1, 0)))
        more = jnp.minimum(fewer + 1, jnp.floor(size / k))
        low, high = (class_term(k, m, size, mu) - price * k * m / size for m in (fewer, more))
        return jnp.where(high > low, more, fewer), jnp.maximum(low, high)

    # From the lowest price up, no count beyond the last rung is worth even one state.
    lowest = jnp.maximum((1 + mu) * jnp.log(size / (jnp.sum(rungs.width) + 1)), 0)
    highest = jnp.maximum(1 + mu, 0) * jnp.log(size) + 1
    price = bisect(lambda price: jnp.sum(rungs.width * k * best_at(price)[0]) > size, lowest, highest, n_steps)
    price += 64 * jnp.finfo(price.dtype).eps * highest  # off the edge, where rounding could tip either way
    multiplicity, profit = best_at(price)
    # H[K] <= H[s], so from mu = -1 down nothing beats a single state.
    return jnp.where(mu > -1, price + jnp.sum(rungs.width * profit), 0), jnp.where(mu > -1, multiplicity, 0)


def near_frontier(sample_size: ArrayLike, mu: ArrayLike, n_counts: int) -> tuple[Spectrum, jax.Array]:
    """A spectrum of size M close to the best, and `dual_bound`; `n_counts` must be above sqrt(2M)."""
    size = as_float(sample_size)
    bound, multiplicity = dual_bound(size, mu, ladder(n_counts, n_counts))
    k, multiplicity = jnp.arange(n_counts + 1.0), jnp.append(0, multiplicity)
    spare = size - jnp.sum(k * multiplicity)

    def change(k: jax.Array, m: jax.Array, step: ArrayLike) -> jax.Array:
        return class_term(k, m + step, size, mu) - class_term(k, m, size, mu)

    # The spare observations become singletons, or all join one state, which may be new.
    landing = k + spare
    there = multiplicity.at[jnp.minimum(landing, n_counts + 1).astype(int)].get(mode="fill", fill_value=0)
    gains = jnp.where((multiplicity > 0) | (k == 0), change(k, multiplicity, -1) + change(landing, there, 1), -jnp.inf)
    grown = jnp.argmax(gains)
    join = (spare > 0) & (gains[grown] > change(k[1], multiplicity[1], spare))
    multiplicity = multiplicity.at[grown].add(-1.0 * join).at[1].add(spare * ~join)
    frequency, multiplicity = jnp.append(k, landing[grown]), jnp.append(multiplicity, join)
    frequency = jnp.where(multiplicity > 0, frequency, 0)
    order = jnp.argsort(frequency)
    return pack_classes(frequency[order].astype(int), multiplicity[order].astype(int), n_counts)[0], bound


def greatest_relevance(sample_size: ArrayLike, resolution: ArrayLike, rungs: Ladder) -> jax.Array:
    """An upper bound on H[K] among samples of this size and resolution: the lowest that any mu gives."""
    surprise = jnp.log(sample_size / rungs.frequency)

    def at(log_slope: jax.Array) -> tuple[jax.Array, jax.Array]:
        mu = jnp.expm1(log_slope)
        bound, multiplicity = dual_bound(sample_size, mu, rungs, 32)
        total = rungs.width * rungs.frequency * multiplicity
        return bound - mu * resolution, jnp.sum(total * surprise) / jnp.maximum(jnp.sum(total), 1)

    bound = at(bisect(lambda log_slope: at(log_slope)[1] < resolution, -7.0, 5.0, 14))[0]
    return jnp.clip(bound, 0, resolution)
