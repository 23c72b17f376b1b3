"""The divergence of one pair of samples, with its errors."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.analysis.comparing.filtered import filtered_size
from jaxrel.analysis.information.sample_curves import Samples, series_curve
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.unique import counted_columns
from jaxrel.kernels.information.divergence import MOST_DEPTHS, SampleCurve, log_missed, presence
from jaxrel.kernels.information.divergence_errors import Errors, Steps, divergence_errors, without_observations
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.runtime.device import program, scope

_FILTER_BIAS = 0.05  # nats for each unit of the least count and of the share just above it, as found in simulations


class PairEstimate(NamedTuple):
    """An estimate that is not clipped, with a standard error for each side."""

    estimate: float
    least: float
    """The estimate less what a filter could add at these sizes."""
    below: float
    above: float
    degrees_of_freedom: float


@program
def _errors(
    classes: jax.Array,
    multiplicity: jax.Array,
    curves: SampleCurve,
    of_series: dict[int, Steps],
    near_filter: jax.Array,
) -> Errors:
    presences = presence(classes[:, :, None], log_missed(curves.size[:, None], MOST_DEPTHS))
    shared = jnp.sum(multiplicity[:, None] * presences[0] * presences[1], axis=0)

    def steps(row: int) -> Steps:
        if row in of_series:
            return of_series[row]
        return without_observations(classes[row], curves.size[row], multiplicity, presences[1 - row])

    first, second = (SampleCurve(*(field[row] for field in curves)) for row in (0, 1))
    return divergence_errors(first, second, shared, (steps(0), steps(1)), near_filter)


def pair_estimate(batch: Batch, samples: Samples, least_count: int) -> PairEstimate:
    """The divergence of a batch of two. The columns of the samples' stretches must be those of the batch."""
    sizes = batch.spectrum.sample_size.astype(float)
    near_filter = 0.0
    if least_count > 1:
        near_filter = float(np.max(1 - filtered_size(batch.spectrum, 2 * least_count) / sizes))
    of_series = {
        row: series_curve(table, batch.counts[1 - row], sizes[1 - row])[1] for row, table in samples.stretches.items()
    }
    classes, multiplicity = counted_columns(batch.counts)
    width = bucket(len(multiplicity), 256)
    with scope():
        errors = _errors(pad_to(classes, width), pad_to(multiplicity, width), samples.curves, of_series, near_filter)
        estimate, below, above = map(float, errors)
    # A filter takes more from the shallower sample, so even one population leaves two that differ.
    by_filter = _FILTER_BIAS * least_count * near_filter * (1 - sizes.min() / sizes.max())
    degrees_of_freedom = min((len(table) - 1 for table in samples.stretches.values()), default=np.inf)
    return PairEstimate(estimate, estimate - by_filter, below, above, degrees_of_freedom)
