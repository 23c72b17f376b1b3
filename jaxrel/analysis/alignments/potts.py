"""The Potts model by pseudolikelihood."""

from functools import partial
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.analysis.engine.minimize import Ending, minimize
from jaxrel.kernels.alignments.potts import letter_frequencies, potts_at, potts_pseudolikelihood
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.runtime.data_passes import in_chunks, sum_over_chunks
from jaxrel.runtime.device import program

_FIELD_L2 = 0.02
_TOLERANCE = 1e-6  # nats per parameter, which is about a thousandth of a standard error

Pair: TypeAlias = tuple[jax.Array, jax.Array]


@program
def _penalised(point: jax.Array, frame: Pair, l2: float, value: jax.Array, gradient: Pair) -> Pair:
    (couplings, fields), pull_back = jax.vjp(lambda x: potts_at(x, *frame), point)
    penalty = l2 * jnp.sum(couplings**2) / 4 + _FIELD_L2 * jnp.sum(fields**2) / 2  # each pair stands twice
    return penalty - value, pull_back((l2 * couplings / 2 - gradient[0], _FIELD_L2 * fields - gradient[1]))[0]


_model = program(potts_at)
_frequencies = program(letter_frequencies, "n_letters")
_likelihood = program(lambda model, chunk: jax.value_and_grad(lambda x: potts_pseudolikelihood(*x, *chunk))(model))


def _independent_columns(single: np.ndarray, size: float, l2: float) -> tuple[np.ndarray, np.ndarray]:
    """The model with no couplings as a point of `potts_at`, and the scale at which its curvature is 1."""
    smooth = (size * single + 0.1) / (size + 0.1 * single.shape[1])
    variance = smooth * (1 - smooth)
    i, j = np.triu_indices(len(single), 1)
    of_couplings = 2 * size * variance[i, :, None] * variance[j, None] + l2
    scale = 1 / np.sqrt(np.r_[size * variance.ravel() + _FIELD_L2, of_couplings.ravel()])
    fields = np.log(smooth) - np.log(smooth).mean(axis=1, keepdims=True)
    return pad_to(fields.ravel(), len(scale)) / scale, scale


def fit_potts(
    codes: np.ndarray, weights: np.ndarray, n_letters: int, *, l2: float, max_iterations: int, progress: bool | None
) -> tuple[Pair, Ending]:
    """The couplings and fields, and how the fit ended. Call it inside `scope`."""
    single = np.asarray(_frequencies(codes, weights, n_letters))
    chunks = in_chunks((codes, weights), row_bytes=64 * codes.shape[1] * n_letters)
    start, scale = _independent_columns(single, weights.sum(), l2)
    frame, strength = jax.device_put(((scale, single), l2))

    def objective(point: jax.Array) -> Pair:
        # Few groups, as each holds a gradient that is as large as the model.
        value, gradient = sum_over_chunks(partial(_likelihood, _model(point, *frame)), chunks, n_groups=8)
        return _penalised(point, frame, strength, value, gradient)

    minimum = minimize(
        objective,
        start,
        tolerance=_TOLERANCE * len(start),
        max_iterations=max_iterations,
        progress=progress,
        memory_size=6,
    )
    return _model(minimum.point, *frame), minimum.ending
