"""The divergence of one pair of samples, with its errors."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from scipy.special import entr

from jaxrel.analysis.comparing.filtered import filtered_size, size_to_draw
from jaxrel.analysis.information.sample_curves import Samples, series_curve
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.unique import counted_columns
from jaxrel.kernels.information.divergence import LOG_2, MOST_DEPTHS, SampleCurve, log_missed, presence
from jaxrel.kernels.information.divergence_errors import Errors, Steps, divergence_errors, without_observations
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.runtime.device import program, scope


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


def share_kept(batch: Batch, least_count: int) -> float:
    """The share of the deeper of two samples that would pass their filter at the depth of the shallower."""
    sizes = batch.spectrum.sample_size
    return sizes.min() / size_to_draw(batch.spectrum, np.full(2, sizes.min()), least_count)[sizes.argmax()]


def _divergence_from_part(share: float) -> float:
    """The divergence between a population and those of its states that hold this `share` of it."""
    return LOG_2 + (entr(1 + share) - entr(share)) / 2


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
    # A filter takes more from the shallower sample, so even one population leaves two that differ. It also turns a
    # small difference in a state near it into one of all or none.
    by_filter = _divergence_from_part(share_kept(batch, least_count)) + near_filter * max(estimate, 0)
    degrees_of_freedom = min((len(table) - 1 for table in samples.stretches.values()), default=np.inf)
    return PairEstimate(estimate, estimate - by_filter, below, above, degrees_of_freedom)
