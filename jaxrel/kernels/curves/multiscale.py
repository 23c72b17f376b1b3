"""Multiscale relevance of a spike train (Cubero, Marsili & Roudi 2020)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
from jax import lax
from jax.typing import ArrayLike

from jaxrel.kernels.counting import max_classes, relevance, resolution
from jaxrel.kernels.histograms import histogram_size, spectrum_of_masses
from jaxrel.kernels.sampling.bits import key_words, random_bits
from jaxrel.kernels.scans import running, shifted
from jaxrel.kernels.special import as_float, log1p
from jaxrel.records.spectrum import Spectrum


class MultiscaleCurve(NamedTuple):
    """H[s] and H[K] over log M at each scale, and the area under them. NaN for fewer than two spikes."""

    resolution: jax.Array
    relevance: jax.Array
    area: jax.Array


def _quotient(x: jax.Array, divisor: jax.Array) -> jax.Array:
    """`x // divisor`, by a multiplication where floats are wide enough: integer division does not vectorise."""
    return jnp.floor((x + 0.5) * (1 / divisor)) if x.dtype == jnp.float64 else x // divisor


def _binned_spectrum(ticks: jax.Array, n_spikes: jax.Array, n_ticks: jax.Array, n_bins: jax.Array) -> Spectrum:
    width, n_long = jnp.maximum(n_ticks // n_bins, 1), n_ticks % n_bins
    # The first `n_long` bins have a tick more. Each formula is too low where the other holds.
    bins = jnp.maximum(_quotient(ticks, width + 1), _quotient(ticks - n_long, width))
    bins = lax.optimization_barrier(bins)
    index = jnp.arange(len(ticks), dtype=jnp.int32)
    first = running(jnp.maximum, jnp.where(bins != shifted(bins, 1), index, 0))
    place = jnp.where(index < n_spikes, index - first + 1, 0)  # of each spike in its bin
    size = histogram_size(len(ticks))
    at_least = jnp.zeros(size + 1, jnp.int32).at[place].add(1, mode="promise_in_bounds", wrap_negative_indices=False)
    mass = (at_least[:-1] - at_least[1:]) * jnp.arange(size, dtype=jnp.int32)
    return spectrum_of_masses(mass, place.max(), max_classes(len(ticks)))


def _area(x: jax.Array, y: jax.Array) -> jax.Array:
    """Trapezoids from (0, 0) to (1, 0), through the points in order of x and then y."""
    x, y = jnp.append(x, jnp.arange(2.0)), jnp.pad(y, (0, 2))
    # Equal resolutions that were summed from different terms must tie, or rounding would choose their order.
    level = jnp.round(x / (4096 * jnp.finfo(x.dtype).eps))
    _, y, x = lax.sort((level, y, x), num_keys=2)
    return jnp.trapezoid(y, x)


def multiscale_curve(ticks: ArrayLike, n_spikes: ArrayLike, n_ticks: ArrayLike, n_bins: ArrayLike) -> MultiscaleCurve:
    """The curve of the first `n_spikes` of the sorted `ticks`, when `n_ticks` are cut into each number of bins.

    Time and memory follow the number of spikes, whatever the number of ticks.
    """
    kind = float if as_float(0).dtype == jnp.float64 else int
    ticks, n_ticks, n_bins = (jnp.asarray(x, kind) for x in (ticks, n_ticks, n_bins))
    n_spikes = jnp.asarray(n_spikes, jnp.int32)
    spectra = lax.map(lambda n: _binned_spectrum(ticks, n_spikes, n_ticks, jnp.minimum(n, n_ticks)), n_bins)
    unit = jnp.where(n_spikes > 1, jnp.log(as_float(n_spikes)), jnp.nan)
    x, y = (jax.vmap(entropy)(spectra) / unit for entropy in (resolution, relevance))
    return MultiscaleCurve(x, y, _area(x, y))


def uniform_ticks(key: jax.Array, n_spikes: ArrayLike, duration: ArrayLike, size: int) -> jax.Array:
    """The sorted ticks of `n_spikes` uniform times within `duration` ticks, padded to a `size` above `n_spikes`.

    Running sums of n + 1 exponential gaps, over their total, are sorted uniform numbers.
    """
    bits = random_bits(key_words(key), jnp.zeros((), jnp.uint32), jnp.arange(size))
    times = running(jnp.add, -log1p(-(as_float(bits) + 0.5) * 2.0**-32))
    return jnp.minimum(jnp.floor(times * (duration / times[n_spikes])), jnp.ceil(duration) - 1)
