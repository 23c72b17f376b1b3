"""The exact frontier, by dynamic programming over the counts."""

from functools import partial
from itertools import pairwise
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import max_classes, pack_classes
from jaxrel.kernels.informative.frontier import Ladder, bisect, class_term, priced, profit_of
from jaxrel.kernels.numerics.special import as_float
from jaxrel.records.spectrum import Spectrum

_PRICE_STEPS = 24  # any price gives true limits, and this one nearly the tightest


class _Knapsack(NamedTuple):
    best: jax.Array
    """`best[w]` is the greatest objective of the classes so far, if they hold w observations."""
    choices: jax.Array
    """`choices[k, w]` is the multiplicity of class k that reached it."""


def _bands(capacity: int, width: int) -> list[tuple[int, int, int]]:
    """Runs of counts, as the first, the one past the last, and how many multiplicities to try at once."""
    if width == 1:
        return [(1, capacity + 1, 1)]
    edges = [min(2**octave, capacity + 1) for octave in range(capacity.bit_length() + 1)]
    return [(first, stop, min(width, capacity // first)) for first, stop in pairwise(edges)]


def _most_states(size: jax.Array, mu: jax.Array, capacity: int) -> jax.Array:
    """For each count from 1 up, a multiplicity that the best spectrum does not pass.

    A spectrum falls short of the dual bound by the profits that its classes forgo. So no class of the best one forgoes
    more than any one spectrum does in all: here, that of the priced multiplicities, filled up with singletons.
    """
    k = jnp.arange(1.0, capacity + 1)
    price, multiplicity, profit = priced(size, mu, Ladder(k, as_float(k <= size)), _PRICE_STEPS)
    n_singletons = multiplicity[0] + size - jnp.sum(k * multiplicity)
    forgone = profit[0] - profit_of(k[0], n_singletons, size, mu, price)
    forgone += 1000 * jnp.finfo(price.dtype).eps * (1 + jnp.abs(mu)) * jnp.log1p(size)

    def most(k: jax.Array, best: jax.Array, least_profit: jax.Array) -> jax.Array:
        def is_allowed(m: jax.Array) -> jax.Array:
            return (m <= best) | (profit_of(k, m, size, mu, price) >= least_profit)

        return bisect(is_allowed, 0, jnp.floor(size / k), n_steps=capacity.bit_length())

    return jax.vmap(most)(k, multiplicity, profit - forgone).astype(jnp.int32)


def exact_frontier(sample_size: ArrayLike, mu: ArrayLike, capacity: int, width: int = 1) -> Spectrum:
    """The best spectrum, for M up to the static `capacity`. It takes O(M^2) memory, and at most O(M^2 log M) time.

    It tries up to `width` multiplicities of a class at once.
    """
    size = jnp.asarray(sample_size, jnp.int32)
    most = _most_states(as_float(size), as_float(mu), capacity)

    def add_class(knapsack: _Knapsack, k: jax.Array, first_count: int, at_once: int) -> tuple[_Knapsack, None]:
        padded = jnp.pad(knapsack.best, (capacity + 1, 0), constant_values=-jnp.inf)

        def option(m: jax.Array) -> jax.Array:
            start = jnp.maximum(capacity + 1 - k * m, 0)
            return lax.dynamic_slice(padded, (start,), (capacity + 1,)) + class_term(k, m, size, mu)

        def try_block(block: jax.Array, found: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
            m = 1 + block * at_once
            if at_once == 1:
                value = option(m)
            else:
                options = jax.vmap(option)(m + jnp.arange(at_once, dtype=jnp.int32))
                value = options.max(axis=0)
                m += options.argmax(axis=0)
            return jnp.maximum(value, found[0]), jnp.where(value > found[0], m.astype(jnp.int16), found[1])

        found = knapsack.best, jnp.zeros(capacity + 1, jnp.int16)
        # A loop whose length is not known in advance makes a GPU wait at every trip.
        if at_once >= capacity // first_count:
            best, choice = try_block(jnp.int32(0), found)
        else:
            best, choice = lax.fori_loop(jnp.int32(0), (most[k - 1] + at_once - 1) // at_once, try_block, found)
        return _Knapsack(best, lax.dynamic_update_index_in_dim(knapsack.choices, choice, k, 0)), None

    def take(left: jax.Array, k: jax.Array) -> tuple[jax.Array, jax.Array]:
        m = knapsack.choices[k, left]
        return left - k * m, m

    frequency = jnp.arange(capacity + 1, dtype=jnp.int32)
    knapsack = _Knapsack(jnp.where(frequency == 0, 0, as_float(-jnp.inf)), jnp.zeros((capacity + 1,) * 2, jnp.int16))
    for first, stop, at_once in _bands(capacity, width):
        add = partial(add_class, first_count=first, at_once=at_once)
        knapsack = lax.scan(add, knapsack, frequency[first:stop])[0]
    taken = lax.scan(take, size, frequency, reverse=True)[1]
    return pack_classes(frequency.astype(int), taken.astype(int), max_classes(capacity))[0]
