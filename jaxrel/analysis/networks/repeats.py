"""How a stimulus repeats: with the trials, or with a period within one long array."""

import math
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.analysis.inputs.spins import Trials
from jaxrel.kernels.networks.repeats import whitened_power
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.runtime.chunks import width
from jaxrel.runtime.data_passes import split_rows, sum_over_chunks
from jaxrel.runtime.device import program

SURROGATES = "auto", "shifts"
_LEAST_SCORE = 6  # standard errors, which chance reaches for one period in 1e9


class Repeats(NamedTuple):
    """The locking to a stimulus that a surrogate must keep."""

    by_trials: bool
    period: int | None


@program
def _power(units: jax.Array, n_times: jax.Array) -> jax.Array:
    padded = jnp.pad(units.astype(n_times.dtype), ((0, 0), (0, units.shape[1])))
    return jax.vmap(whitened_power, (0, None))(padded, n_times).sum(axis=0)


def _over_multiples(by_lag: np.ndarray) -> np.ndarray:
    """For each period from 1 to half the number of lags, the sum of `by_lag` over its multiples."""
    n = len(by_lag)
    short = min(math.isqrt(n), n // 2)
    sums = np.zeros(n // 2 + 1)
    for period in range(1, short + 1):
        sums[period] = by_lag[period::period].sum()
    for multiple in range(1, n // short + 1):
        of_long = by_lag[multiple * (short + 1) :: multiple][: n // 2 - short]
        sums[short + 1 :][: len(of_long)] += of_long
    return sums[1:]


def _find_period(spins: np.ndarray) -> int | None:
    """The number of rows after which the units' activity recurs time and again, if there is one."""
    n_times, n_units = spins.shape
    size = bucket(n_times, 256, per_octave=2)
    chunks = split_rows(pad_to(spins.T, size), width(n_units, item_bytes=128 * size))
    power = np.asarray(sum_over_chunks(lambda units: _power(units, np.float64(n_times)), chunks))
    recurrence = np.fft.irfft(power, 2 * size)[:n_times]
    n_pairs = n_times - np.arange(n_times, dtype=float)
    noise = np.sqrt(np.mean(recurrence**2 / n_pairs) * _over_multiples(n_pairs))
    scores = _over_multiples(recurrence) / np.where(noise > 0, noise, np.inf)
    return int(scores.argmax()) + 1 if scores.max() > _LEAST_SCORE else None


def find_repeats(spins: Trials, surrogates: str) -> Repeats:
    """The trials if there are several, or else any period; and neither for "shifts". Call it in `scope`."""
    if surrogates == "shifts":
        return Repeats(by_trials=False, period=None)
    if len(spins.lengths) > 1:
        return Repeats(by_trials=True, period=None)
    return Repeats(by_trials=False, period=_find_period(spins.rows))
