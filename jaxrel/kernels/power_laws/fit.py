"""The discrete power law p(x) = x^-exponent / zeta(exponent, minimum), fitted as in Clauset, Shalizi & Newman 2009.

Here a spectrum lists values, and how often each occurs.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import as_floats, in_order
from jaxrel.kernels.numerics.special import as_float, log1p
from jaxrel.records.spectrum import Spectrum

_N_DIRECT = 8  # terms of the zeta function; with the series below for the rest, it is right to 1e-9
_BERNOULLI = 1 / 12, -1 / 720, 1 / 30240, -1 / 1209600, 1 / 47900160  # B_2j / (2j)!
_NEWTON_STEPS = 14  # for every minimum alike, as a loop that tests for its end makes a GPU wait at every trip
_TABLE_ENTRIES = 2**15  # pairs of a minimum and a value that stay in a CPU's cache


class PowerLawResult(NamedTuple):
    """A fit. It is NaN if no value lies above the minimum."""

    exponent: jax.Array
    minimum: jax.Array
    standard_error: jax.Array
    """Of the exponent, taking the minimum as known."""
    distance: jax.Array
    """The Kolmogorov-Smirnov distance between the tail and the fit."""
    n_tail: jax.Array
    log_likelihood: jax.Array
    """Of the tail."""


def zeta_rest(exponent: jax.Array, x: jax.Array) -> jax.Array:
    """zeta(exponent, x) x^exponent - 1: the sum of (1 + j / x)^-exponent over j >= 1, by Euler-Maclaurin."""
    logs = lax.optimization_barrier([log1p(j / x) for j in range(1, _N_DIRECT + 1)])
    *direct, last = (jnp.exp(-exponent * log) for log in logs)
    step = lax.optimization_barrier(1 / (x + _N_DIRECT))
    rest = (x + _N_DIRECT) * lax.optimization_barrier(1 / (exponent - 1)) + 0.5
    rising = exponent * step
    for j, coefficient in enumerate(_BERNOULLI):
        rest += coefficient * rising
        rising *= (exponent + 2 * j + 1) * step * (exponent + 2 * j + 2) * step
    return sum(direct) + last * rest


def power_law_tail(exponent: jax.Array, minimum: jax.Array, x: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The probabilities of `x` and of any value above it, for x >= minimum."""
    relative = jnp.exp(-exponent * log1p((x - minimum) / minimum))
    at = relative * lax.optimization_barrier(1 / (1 + zeta_rest(exponent, minimum)))
    return at, at * zeta_rest(exponent, x)


def _exponents(minimum: jax.Array, mean_log: jax.Array) -> tuple[jax.Array, jax.Array]:
    """Where the law's mean of log(x / minimum) equals the data's, and the law's variance of log x there."""

    def law_mean(exponent: jax.Array) -> jax.Array:
        return -jax.jvp(lambda a: jnp.log1p(zeta_rest(a, minimum)), (exponent,), (jnp.ones_like(exponent),))[1]

    def newton(_: int, state: tuple[jax.Array, jax.Array]) -> tuple[jax.Array, jax.Array]:
        # In the logarithms of both sides and of exponent - 1, the equation is nearly linear.
        excess = state[0]
        mean, slope = jax.jvp(law_mean, (1 + excess,), (jnp.ones_like(excess),))
        return excess * jnp.exp(jnp.clip(jnp.log(mean_log / mean) * mean / (slope * excess), -1, 1)), -slope

    by_continuous_law = 1 / (mean_log - jnp.log1p(-0.5 / minimum))
    excess, variance = lax.fori_loop(0, _NEWTON_STEPS, newton, (by_continuous_law, mean_log))
    return 1 + excess, variance


def fit_power_law(spectrum: Spectrum, minimum: ArrayLike = 0, width: int = 0) -> PowerLawResult:
    """The maximum-likelihood fit to the values from `minimum` up.

    With `minimum=0`, every value but the largest is tried, and the fit closest to its own tail wins. `width` of them
    are tried side by side; by default as many as stay in a CPU's cache.
    """
    value, weight = as_floats(in_order(spectrum)[0])
    given = as_float(minimum) > 0
    minima = jnp.where(given, as_float(minimum), value)
    above = jnp.cumsum(weight[::-1])[::-1] - weight

    def each(function: Callable[..., tuple[jax.Array, ...]], *columns: jax.Array) -> tuple[jax.Array, ...]:
        rows = width or max(1, _TABLE_ENTRIES // len(value))
        padded = [jnp.pad(column, (0, -len(value) % rows), mode="edge") for column in columns]
        return tuple(x[: len(value)] for x in lax.map(lambda row: function(*row), padded, batch_size=rows))

    def sums(minimum: jax.Array) -> tuple[jax.Array, jax.Array]:
        tail = jnp.where(value >= minimum, weight, 0)
        return jnp.sum(tail), jnp.sum(lax.optimization_barrier(tail * log1p(jnp.maximum(value - minimum, 0) / minimum)))

    def distance(minimum: jax.Array, exponent: jax.Array, n_tail: jax.Array) -> tuple[jax.Array]:
        at, beyond = power_law_tail(exponent, minimum, value)
        # Between two values the data's curve is flat, so the largest gap is at a value or just before one.
        gap = jnp.maximum(jnp.abs(above / n_tail - beyond), jnp.abs((above + weight) / n_tail - beyond - at))
        return (jnp.max(lax.optimization_barrier(jnp.where((value >= minimum) & (weight > 0), gap, 0))),)

    n_tail, log_sum = each(sums, minima)
    usable = (log_sum > 0) & (given | (weight > 0))
    exponent, variance = _exponents(minima, jnp.where(usable, log_sum / n_tail, 1))
    (distances,) = each(distance, minima, exponent, n_tail)
    log_likelihood = -exponent * log_sum - n_tail * jnp.log1p(zeta_rest(exponent, minima))
    best = jnp.argmin(jnp.where(usable, distances, jnp.inf))
    fits = PowerLawResult(exponent, minima, (n_tail * variance) ** -0.5, distances, n_tail, log_likelihood)
    return PowerLawResult(*(jnp.where(usable[best], field[best], jnp.nan) for field in fits))
