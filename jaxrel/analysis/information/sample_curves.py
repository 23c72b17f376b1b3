"""What the divergence needs to know of each sample alone, so that a pair gives the same in any table."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.analysis.dependence.blocks import MOST_STRETCHES, block_table, dispersion
from jaxrel.analysis.dependence.order import series_of
from jaxrel.analysis.engine.statistics import Recipe, SpectrumContext, evaluate
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.kernels.estimators.unseen import looks_filtered
from jaxrel.kernels.information.divergence import MOST_DEPTHS, SampleCurve, log_missed, presence, presence_twice
from jaxrel.kernels.information.divergence_errors import Steps, without_stretches
from jaxrel.kernels.information.filtered import N_LOW_COUNTS, filter_correction, poisson_table, rate_weights
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.chunks import map_rows, width
from jaxrel.runtime.data_passes import split_rows, sum_over_chunks
from jaxrel.runtime.device import program, scope

# Shallow subsamples seldom miss the states that were removed, and seldom meet a burst twice. These reaches were chosen
# on simulated pairs of one population.
_REACH_IF_FILTERED = 1 / 2  # of the size over the least count
_REACH_IF_DEPENDENT = 1 / 4  # of the size over the dispersion


class Samples(NamedTuple):
    """The samples of a batch, with a row for each in every array."""

    curves: SampleCurve
    least_count: np.ndarray
    """The count below which the sample's states seem to have been removed; 1 if none were."""
    stretches: dict[int, np.ndarray]
    """The `block_table` of each sample whose observations depend on each other."""


def _own_curve(x: SpectrumContext) -> tuple[jax.Array, ...]:
    frequency, multiplicity = x.spectrum
    size = jnp.sum(frequency * multiplicity)
    own = jnp.sum(multiplicity[:, None] * presence_twice(frequency, size, MOST_DEPTHS), axis=0)
    return own, jnp.where(looks_filtered(x.spectrum), jnp.maximum(frequency[0], 2), 1)


_OWN_CURVE = Recipe(_own_curve, floats_per_class=96 + 2 * MOST_DEPTHS)
_corrections = program(lambda *arguments: jax.vmap(filter_correction, (0, 0, 0, None))(*arguments))


def _filter_corrections(spectra: Spectrum, least_count: np.ndarray) -> np.ndarray:
    histogram = np.zeros((len(least_count), N_LOW_COUNTS))
    row, column = np.nonzero((spectra.multiplicity > 0) & (spectra.frequency < N_LOW_COUNTS))
    histogram[row, spectra.frequency[row, column]] = spectra.multiplicity[row, column]
    rates, chances = poisson_table()
    n_states = np.zeros((len(least_count), len(rates)))
    for least in np.unique(least_count):
        n_states[least_count == least] = np.einsum("sa,ar->sr", histogram[least_count == least], rate_weights(least))
    rows = n_states, spectra.sample_size, least_count
    return map_rows(lambda x: _corrections(*x, chances), rows, 32 * chances.size, "samples", progress=False)


@program
def _without_stretches(
    table: jax.Array, other: jax.Array, sizes: jax.Array, other_size: jax.Array
) -> tuple[jax.Array, ...]:
    return without_stretches(table, sizes, presence(other[:, None], log_missed(other_size, MOST_DEPTHS)))


def series_curve(stretches: np.ndarray, other: np.ndarray, other_size: float) -> tuple[np.ndarray, Steps]:
    """The own curve of a series in `stretches`, and its steps beside the `other` sample's counts of its states."""
    table = pad_to(stretches, MOST_STRETCHES, axis=0, dtype=float).T
    sizes = table.sum(axis=0)
    step = width(bucket(len(table), 256), 32 * MOST_STRETCHES * MOST_DEPTHS, on_a_cpu=256)
    chunks = split_rows((table, other.astype(float)), step)
    with scope():
        own, own_steps, shared_steps = jax.device_get(
            sum_over_chunks(lambda x: _without_stretches(*x, sizes, other_size), chunks)
        )
    return own, Steps(own_steps, shared_steps, weight=(sizes > 0) * (1 - 1 / len(stretches)))


def could_be_cut(spectra: Spectrum, least_count: np.ndarray | int) -> np.ndarray:
    """Whether each sample has counts a little above the least, as a filter leaves. Equal counts were typed, not cut."""
    least = np.reshape(least_count, (-1, 1))
    return np.any((spectra.frequency > least) & (spectra.frequency <= 2 * least), axis=1)


def samples_of(batch: Batch) -> Samples:
    """Each sample's curve, read less far if its rare states were removed or its observations come in bursts."""
    size = batch.spectrum.sample_size.astype(float)
    reach = size.copy()
    own, least_count = map(np.array, evaluate(batch, _OWN_CURVE, progress=False))
    least_count[~could_be_cut(batch.spectrum, least_count)] = 1
    stretches = {}
    for row, series in series_of(batch).items():
        series.require_two_parts()
        table = stretches[row] = block_table(series)
        least_count[row] = 1  # bursts leave few singletons, and that is no sign of a filter
        reach[row] *= _REACH_IF_DEPENDENT / dispersion(table, series.block_length)
        own[row], _ = series_curve(table, np.zeros(table.shape[1]), other_size=1.0)
    if (filtered := least_count > 1).any():
        reach[filtered] *= _REACH_IF_FILTERED / least_count[filtered]
        own[filtered] += _filter_corrections(Spectrum(*(x[filtered] for x in batch.spectrum)), least_count[filtered])
    return Samples(SampleCurve(size, reach, own), least_count, stretches)
