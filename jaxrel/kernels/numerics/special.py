"""Special functions in forms that keep their precision at large counts, and that XLA can vectorise."""

import math
from functools import reduce

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

# Chebyshev fit on t in [0, 1] of (remainder(1 / t) / t - 1 / 12) / t^2, highest power first.
_REMAINDER = (
    -0.0004205449427730158, 0.004379916297083644, -0.021161478573491165, 0.06287224847579959,
    -0.12826106527787054, 0.18968136741171904, -0.20865496325459293, 0.1714056529291156,
    -0.10275787612383555, 0.04159697543269797, -0.00868737454253702, -0.0003331096841277924,
    -0.00021356926125253503, 0.0008627073484366605, -1.453790970203646e-06, -0.0005951700315925544,
    -1.9978070681831434e-09, 0.0007936508259895968, -2.2074846199456752e-13, -0.0027777777777775073,
)  # fmt: skip


def as_float(x: ArrayLike) -> jax.Array:
    """`x` in the caller's float precision."""
    return jnp.asarray(x, float)


def _polynomial(coefficients: tuple[float, ...], x: jax.Array) -> jax.Array:
    """Horner's rule on pairs of terms, which halves its chain of dependent steps. Takes an even number of terms."""
    square = x * x
    pairs = [odd * x + even for odd, even in zip(coefficients[::2], coefficients[1::2], strict=True)]
    return reduce(lambda value, pair: value * square + pair, pairs)


def _logarithm(x: jax.Array, less_one: jax.Array) -> jax.Array:
    """log(x) for finite x > 0. Near 1 it relies on `less_one`, which is x - 1 and may be more precise."""
    info = jnp.finfo(x.dtype)
    integer = jnp.dtype(f"int{info.bits}")
    bits = lax.bitcast_convert_type(x, integer)
    exponent = (bits - lax.bitcast_convert_type(jnp.asarray(math.sqrt(0.5), x.dtype), integer)) >> info.nmant
    mantissa = lax.bitcast_convert_type(bits - (exponent << info.nmant), x.dtype)
    excess = jnp.where(exponent == 0, less_one, mantissa - 1)
    ratio = excess / (2 + excess)
    series = tuple(2 / n for n in range(19 if info.bits == 64 else 11, 0, -2))  # 2 atanh(ratio), |ratio| < 0.172
    return ratio * _polynomial(series, ratio * ratio) + exponent.astype(x.dtype) * math.log(2)


@jax.custom_jvp
@jax.jit
def log(x: jax.Array) -> jax.Array:
    """log(x) for finite x > 0, to a few units in the last place.

    On a CPU, XLA's own float64 logarithm is a scalar call, five times slower than this arithmetic.
    """
    return _logarithm(x, x - 1)


@jax.custom_jvp
@jax.jit
def log1p(x: jax.Array) -> jax.Array:
    """log(1 + x), as `log` finds it; finite also where x has rounded to -1."""
    return _logarithm(jnp.maximum(1 + x, jnp.finfo(x.dtype).epsneg), x)


log.defjvps(lambda tangent, _, x: tangent / x)
log1p.defjvps(lambda tangent, _, x: tangent / (1 + x))


def sine(x: jax.Array) -> jax.Array:
    """sin(x) for |x| up to pi / 2. Like its logarithm, XLA's own is a scalar call on a CPU."""
    return x * _polynomial(tuple((-1) ** n / math.factorial(2 * n + 1) for n in range(9, -1, -1)), x * x)


@jax.jit
def remainder(x: jax.Array) -> jax.Array:
    """lgamma(x) less Stirling's (x - 1/2) log x - x + log(2 pi) / 2, for x >= 1."""
    t = 1 / x
    return t * (1 / 12 + t * t * _polynomial(_REMAINDER, t))


def _remainder_anywhere(x: jax.Array) -> jax.Array:
    small = x < 1
    return remainder(x + small) + jnp.where(small, (x + 0.5) * log1p(1 / x) - 1, 0)


def _remainder_slope(x: jax.Array) -> jax.Array:
    t = 1 / x
    n = len(_REMAINDER)
    return -t * t * (1 / 12 + t * t * _polynomial(tuple((n + 2 - i) * c for i, c in enumerate(_REMAINDER)), t))


def _rising_rest(start: jax.Array, steps: jax.Array) -> jax.Array:
    return (start - 0.5) * log1p(steps * (1 / start)) + remainder(start + steps)


@jax.jit
def rising_rest(start: jax.Array, steps: jax.Array) -> jax.Array:
    """lgamma(x + n) - lgamma(x) less its leading terms n log(x + n) - n, for x > 0 and x + n >= 1.

    Callers cancel the leading terms by hand. What is left is small, so it survives float32.
    """
    return _rising_rest(start, steps) - _remainder_anywhere(start)


@jax.jit
def rising_rest_from_one(start: jax.Array, steps: jax.Array) -> jax.Array:
    """`rising_rest` for x >= 1, which spares it a logarithm."""
    return _rising_rest(start, steps) - remainder(start)


@jax.jit
def log_rising(start: jax.Array, steps: jax.Array) -> jax.Array:
    """lgamma(x + n) - lgamma(x), for x > 0 and x + n >= 1."""
    return steps * (log(start + steps) - 1) + rising_rest(start, steps)


@jax.jit
def log_gamma_of_part(part: jax.Array, whole: jax.Array) -> jax.Array:
    """lgamma(part) less part (log(whole) - 1), for part >= 1.

    What is left out sums to a constant over the parts of one whole, and would drown the rest in float32.
    """
    per_part = 0.5 * log1p(whole / (2 * math.pi) - 1)
    return remainder(part) - (part - 0.5) * log1p((whole - part) * (1 / part)) - per_part


@jax.jit
def digamma_gap(start: jax.Array, steps: jax.Array, end: jax.Array) -> jax.Array:
    """digamma(end) - digamma(start), for 1 <= start <= end. Their difference `steps` is given too, free of rounding."""
    at_end = lax.optimization_barrier(_remainder_slope(end) - 0.5 / end)
    rest = at_end - (_remainder_slope(start) - 0.5 / start)
    # Fused into a caller's sum, this would run one element at a time.
    return lax.optimization_barrier(jnp.where(steps == 0, 0, log1p(steps / start) + rest))


@jax.jit
def digamma(x: jax.Array) -> jax.Array:
    """The digamma function, for x > 0."""
    return log1p(x) - 0.5 / (x + 1) + _remainder_slope(x + 1) - 1 / x


@jax.jit
def trigamma_rest(x: jax.Array) -> jax.Array:
    """trigamma(x) - 1 / x, for x >= 1."""
    return 0.5 / x / x + jax.jvp(_remainder_slope, (x,), (jnp.ones_like(x),))[1]


@jax.jit
def log_beta(x: jax.Array, y: jax.Array) -> jax.Array:
    """The logarithm of the beta function, for x > 0 and y >= 1. Its error grows only with the smaller of the two."""
    # The barrier keeps what depends on one argument from being computed again for each value of the other.
    of_x, of_y = lax.optimization_barrier((_remainder_anywhere(x) - 0.5 * jnp.log(x / (2 * math.pi)), remainder(y)))
    return lax.optimization_barrier(of_x + of_y - remainder(x + y) - x * log1p(y / x) - (y - 0.5) * log1p(x / y))
