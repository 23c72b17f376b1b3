"""What the divergence needs to know of each sample alone, so that a pair gives the same in any table."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.analysis.dependence.blocks import MOST_STRETCHES, block_table, dispersion
from jaxrel.analysis.dependence.order import series_of
from jaxrel.analysis.engine.statistics import Recipe, SpectrumContext, evaluate
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.kernels.estimators.unseen import looks_filtered, states_cut
from jaxrel.kernels.information.divergence import MOST_DEPTHS, SampleCurve, log_missed, presence, presence_twice
from jaxrel.kernels.information.divergence_errors import Steps, without_stretches
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.runtime.chunks import width
from jaxrel.runtime.data_passes import split_rows, sum_over_chunks
from jaxrel.runtime.device import program, scope

# These were chosen on simulated pairs of one population at unequal depths.
_REACH_IF_FILTERED = 1 / 8  # of the size over the least count; shallower subsamples seldom miss the removed states
_REACH_IF_DEPENDENT = 1 / 2  # of the size over the dispersion; shallower subsamples seldom meet a burst twice
_CUT_PER_BOUND = 1.5  # removed states for each that `states_cut` is sure of


class Samples(NamedTuple):
    """The samples of a batch, with a row for each in every array."""

    curves: SampleCurve
    least_count: np.ndarray
    """The count below which the sample's states seem to have been removed; 1 if none were."""
    stretches: dict[int, np.ndarray]
    """The `block_table` of each sample whose observations depend on each other."""


def _own_curve(x: SpectrumContext) -> tuple[jax.Array, ...]:
    frequency, multiplicity = x.spectrum
    least = jnp.maximum(frequency[0], 2)
    removed = _CUT_PER_BOUND * states_cut(x.spectrum) * (least - 1)
    size = jnp.sum(frequency * multiplicity)
    filtered = looks_filtered(x.spectrum)
    size += filtered * removed
    own = jnp.sum(multiplicity[:, None] * presence_twice(frequency, size, MOST_DEPTHS), axis=0)
    return size, jnp.where(filtered, least, 1), own


_OWN_CURVE = Recipe(_own_curve, floats_per_class=96 + 2 * MOST_DEPTHS)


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
        own, *steps = jax.device_get(sum_over_chunks(lambda x: _without_stretches(*x, sizes, other_size), chunks))
    return own, Steps(*steps, weight=(sizes > 0) * (1 - 1 / len(stretches)))


def samples_of(batch: Batch) -> Samples:
    """Each sample's curve, read less far if its rare states were removed or its observations come in bursts."""
    if batch.multiplicity is not None:
        raise ValueError("a spectrum does not say which state is which, and a divergence needs that; pass the counts")
    size, least_count, own = map(np.array, evaluate(batch, _OWN_CURVE, progress=False))
    reach = np.where(least_count > 1, _REACH_IF_FILTERED * size / least_count, size)
    stretches = {}
    for row, series in series_of(batch).items():
        series.require_two_parts()
        table = stretches[row] = block_table(series)
        size[row] = table.sum()  # bursts leave few singletons, and that is no sign of a filter
        least_count[row] = 1
        reach[row] = _REACH_IF_DEPENDENT * size[row] / dispersion(table, series.block_length)
        own[row], _ = series_curve(table, np.zeros(table.shape[1]), other_size=1.0)
    return Samples(SampleCurve(size, reach, own), least_count, stretches)
