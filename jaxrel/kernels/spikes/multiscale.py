"""Multiscale relevance of a spike train (Cubero, Marsili & Roudi 2020).

The spikes of a bin are a run of the sorted train. With a bit for each spike that opens a run, and the scales along the
last axis, the lengths of runs come from a few operations on whole words.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting.spectrum import relevance, resolution
from jaxrel.kernels.numerics.control import unwrapped
from jaxrel.kernels.numerics.scans import running, shifted
from jaxrel.kernels.numerics.special import as_float, log1p
from jaxrel.kernels.sampling.bits import key_words, random_shares
from jaxrel.records.spectrum import Spectrum

# In units of the last place. Equal resolutions summed from different terms must tie, or rounding would order them.
_ROUNDING = 4096


class MultiscaleCurve(NamedTuple):
    """H[s] and H[K] over log M at each scale, and the area under them. NaN for fewer than two spikes."""

    resolution: jax.Array
    relevance: jax.Array
    area: jax.Array


def _quotient(x: jax.Array, divisor: jax.Array) -> jax.Array:
    """`x // divisor`, by a multiplication where floats are wide enough: integer division does not vectorise."""
    return jnp.floor((x + 0.5) * (1 / divisor)) if x.dtype == jnp.float64 else x // divisor


def _openings(ticks: jax.Array, n_spikes: jax.Array, n_ticks: jax.Array, n_bins: jax.Array) -> jax.Array:
    """`(words, scales)`: a bit for each spike that is the first of its bin, and one just after the last spike."""
    width = n_ticks // n_bins
    n_long = n_ticks % n_bins
    ticks = jnp.pad(ticks, (0, 32 - len(ticks) % 32))
    here, before = (x.reshape(-1, 32).T[..., None] for x in (ticks, shifted(ticks, 1, -1)))
    first = 32 * jnp.arange(here.shape[1], dtype=jnp.int32)[:, None]

    def bin_of(tick: jax.Array) -> jax.Array:
        # The first `n_long` bins have a tick more. Each formula is too low where the other holds.
        return jnp.maximum(_quotient(tick, width + 1), _quotient(tick - n_long, width))

    def add(bit: jax.Array, words: jax.Array) -> jax.Array:
        opens = (bin_of(here[bit]) != bin_of(before[bit])) & (first + bit < n_spikes) | (first + bit == n_spikes)
        return words | opens.astype(jnp.uint32) << bit.astype(jnp.uint32)

    return lax.fori_loop(jnp.int32(0), jnp.int32(32), add, jnp.zeros((len(first), len(n_bins)), jnp.uint32))


def _runs_within(words: jax.Array) -> jax.Array:
    """`(31, scales)`: how many runs of each length from 1 are opened and closed by bits of one word."""

    def longer(still_open: jax.Array, length: jax.Array) -> tuple[jax.Array, jax.Array]:
        closes = words >> length
        return still_open & ~closes, jnp.sum(lax.population_count(still_open & closes), axis=0, dtype=jnp.int32)

    return lax.scan(longer, words, jnp.arange(1, 32, dtype=jnp.uint32))[1]


def _runs_across(words: jax.Array) -> jax.Array:
    """`(words, scales)`: the length of the run that each word's first bit closes, or 0."""
    start = 32 * jnp.arange(len(words), dtype=jnp.int32)[:, None]
    first = start + lax.population_count(~words & (words - 1)).astype(jnp.int32)
    last = start + (31 - lax.clz(words)).astype(jnp.int32)
    return jnp.where(words > 0, first - shifted(running(jnp.maximum, jnp.where(words > 0, last, 0)), 1), 0)


def _spectrum(runs: tuple[jax.Array, jax.Array]) -> Spectrum:
    """One scale's runs, with each length listed once."""
    within, across = runs
    length = jnp.append(jnp.arange(1, 32, dtype=jnp.int32), across)
    entry = jnp.arange(len(length), dtype=jnp.int32)
    chosen = jnp.zeros(32 * len(across), jnp.int32).at[length].set(entry)[length]
    return Spectrum(length, jnp.zeros_like(entry).at[chosen].add(jnp.append(within, jnp.ones_like(across))))


def _area(x: jax.Array, y: jax.Array) -> jax.Array:
    """Trapezoids from (0, 0) to (1, 0), through the points in order of x and then y."""
    x = jnp.append(x, jnp.arange(2.0))
    y = jnp.pad(y, (0, 2))
    level = jnp.round(x / (_ROUNDING * jnp.finfo(x.dtype).eps))
    _, y, x = lax.sort((level, y, x), num_keys=2)
    return jnp.trapezoid(y, x)


def multiscale_curve(ticks: ArrayLike, n_spikes: ArrayLike, n_ticks: ArrayLike, n_bins: ArrayLike) -> MultiscaleCurve:
    """The curve of the first `n_spikes` of the sorted `ticks`, when `n_ticks` are cut into each number of bins.

    Time and memory follow the number of spikes, whatever the number of ticks.
    """
    kind = float if as_float(0).dtype == jnp.float64 else int
    ticks, n_ticks, n_bins = (jnp.asarray(x, kind) for x in unwrapped((ticks, n_ticks, n_bins)))
    n_spikes = jnp.asarray(n_spikes, jnp.int32)
    words = _openings(ticks, n_spikes, n_ticks, jnp.minimum(n_bins, n_ticks))
    spectra = lax.map(_spectrum, (_runs_within(words).T, _runs_across(words).T))
    unit = jnp.where(n_spikes > 1, jnp.log(as_float(n_spikes)), jnp.nan)
    x, y = (jax.vmap(entropy)(spectra) / unit for entropy in (resolution, relevance))
    return MultiscaleCurve(x, y, _area(x, y))


def uniform_ticks(key: jax.Array, n_spikes: ArrayLike, duration: ArrayLike, size: int) -> jax.Array:
    """The sorted ticks of `n_spikes` uniform times within `duration` ticks, padded to a `size` above `n_spikes`.

    Running sums of n + 1 exponential gaps, over their total, are sorted uniform numbers. In 32 bits, floats tell
    ticks apart only up to a `duration` of 2^24.
    """
    shares = random_shares(key_words(key), stream=jnp.zeros((), jnp.uint32), index=jnp.arange(size))
    times = running(jnp.add, -log1p(-shares))
    if times.dtype != jnp.float64:  # neighbouring sums are rounded differently, by more than a small gap
        times = running(jnp.maximum, times)
    return jnp.minimum(jnp.floor(times * (duration / times[n_spikes])), jnp.ceil(duration) - 1)
