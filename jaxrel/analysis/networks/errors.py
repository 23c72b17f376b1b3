"""Standard errors of a kinetic model with every unit observed."""

import math
from functools import partial

import jax
import numpy as np

from jaxrel.analysis.networks.recording import Recording
from jaxrel.analysis.networks.visible import VisibleFit
from jaxrel.kernels.networks.errors import block_gradients, unit_information
from jaxrel.runtime.data_passes import split_rows, sum_over_chunks, to_device
from jaxrel.runtime.device import program

_MOST_BLOCKS = 128  # which fix an error to 6%; fewer and longer ones would allow for more dependence
_LEAST_RIDGE = 1e-12  # per step, so that there is an inverse with no penalty

_information = program(unit_information)
_gradients = program(block_gradients, "n_blocks")


def _blocks(recording: Recording) -> list[np.ndarray]:
    """For each chunk, the stretch of time that each row lies in. Both their number and their length grow with it."""
    n_rows = len(recording.moves)
    n_blocks = min(math.isqrt(n_rows), _MOST_BLOCKS)
    return split_rows((np.arange(n_rows) * n_blocks // n_rows).astype(np.int32), recording.chunk_rows(0))


def _variances(
    recording: Recording, fit: VisibleFit, l2: float, blocks: list[np.ndarray], wanted: np.ndarray, unit: np.int32
) -> np.ndarray:
    """The variance of each `wanted` combination of one unit's couplings, covariate weights and field.

    It is the larger of two estimates. The curvature takes the model as true. The scatter of the gradient among
    stretches of time does not, but it misses events that are too rare to have occurred.
    """
    network = to_device(fit.network)
    chunks = recording.chunks()
    information, by_window = jax.device_get(sum_over_chunks(partial(_information, network, unit), chunks))
    n_inputs = len(fit.coordinates.mean)
    n_spans = len(information) - n_inputs - 1
    ridge = max(l2, _LEAST_RIDGE * recording.n_steps)
    window_means = by_window / (by_window[:, -1:] + ridge)
    centre = np.r_[np.zeros(n_spans), fit.coordinates.mean, 1]
    prior = np.diag(np.r_[np.full(n_spans + n_inputs, ridge), _LEAST_RIDGE * recording.n_steps])
    prior += fit.coordinates.precision[unit, n_inputs] * np.outer(centre, centre)
    wanted = np.pad(wanted, ((n_spans, 0), (0, 0)))
    response = np.linalg.solve(information - np.einsum("wi,wj->ij", window_means, by_window) + prior, wanted)
    of_chunk = partial(_gradients, network, unit, to_device(window_means))
    gradients = sum_over_chunks(lambda pair: of_chunk(*pair, _MOST_BLOCKS), list(zip(chunks, blocks, strict=True)))
    shifts = np.einsum("bi,ij->bj", np.asarray(gradients), response)
    return np.maximum(np.abs(np.sum(wanted * response, axis=0)), np.sum(shifts**2, axis=0))


def parameter_errors(recording: Recording, fit: VisibleFit, l2: float) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The standard errors of the couplings, of the covariates' weights in their own units, and of the fields."""
    n = recording.n_units
    centre, spread = recording.covariate_scale
    spins, covariates = recording.spins.rows[recording.moves], recording.covariates.rows[recording.moves]
    # An input that never varies has its weight held at 0, so its part of the drive belongs to the field.
    fixed = np.where(np.ptp(spins, axis=0) == 0, spins[0], 0)
    field = np.r_[fixed, np.where(np.ptp(covariates, axis=0) > 0, -centre / spread, 0), 1]
    wanted = np.c_[np.eye(len(field))[:, :-1], field]
    of_unit = partial(_variances, recording, fit, l2, to_device(_blocks(recording)), wanted)
    errors = np.sqrt([of_unit(unit) for unit in np.arange(n, dtype=np.int32)])
    return errors[:, :n], errors[:, n:-1] / spread, errors[:, -1]
