"""The Potts model by pseudolikelihood."""

from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.analysis.engine.minimize import Minimum, minimize
from jaxrel.kernels.alignments.potts import letter_frequencies, potts_at, potts_pseudolikelihood
from jaxrel.runtime.data_passes import in_chunks, sum_over_chunks
from jaxrel.runtime.device import program

_FIELD_L2 = 0.02
_TOLERANCE = 1e-6  # nats per parameter, which is about a thousandth of a standard error


def _penalised(point: jax.Array, frame: tuple, l2: float, value: jax.Array, gradient: tuple) -> tuple[jax.Array, Any]:
    (couplings, fields), pull_back = jax.vjp(lambda x: potts_at(x, *frame), point)
    penalty = l2 * jnp.sum(couplings**2) / 4 + _FIELD_L2 * jnp.sum(fields**2) / 2  # each pair stands twice
    return penalty - value, pull_back((l2 * couplings / 2 - gradient[0], _FIELD_L2 * fields - gradient[1]))[0]


_model, _frequencies = program(potts_at), program(letter_frequencies, "n_letters")
_penalised_program = program(_penalised)
_likelihood = program(jax.value_and_grad(lambda model, chunk: potts_pseudolikelihood(*model, *chunk)))


def fit_potts(
    codes: np.ndarray, weights: np.ndarray, n_letters: int, l2: float, max_iterations: int, progress: bool | None
) -> tuple[tuple[jax.Array, jax.Array], Minimum]:
    """The couplings and fields, and how the fit ended. Call it inside `scope`."""
    single, size, chunks = (
        np.asarray(_frequencies(codes, weights, n_letters)),
        weights.sum(),
        in_chunks((codes, weights), 64 * codes.shape[1] * n_letters),
    )
    smooth = (size * single + 0.1) / (size + 0.1 * n_letters)
    variance, (i, j) = smooth * (1 - smooth), np.triu_indices(len(single), 1)
    curvature = (
        (size * variance + _FIELD_L2).ravel(),
        (2 * size * variance[i, :, None] * variance[j, None] + l2).ravel(),
    )
    scale = 1 / np.sqrt(np.concatenate(curvature))
    start, (frame, strength) = np.zeros(len(scale)), jax.device_put(((scale, single), l2))
    start[: single.size] = (np.log(smooth) - np.log(smooth).mean(axis=1, keepdims=True)).ravel() / scale[: single.size]

    def objective(point: Any) -> Any:
        # Few groups, as each holds a gradient that is as large as the model.
        return _penalised_program(
            point, frame, strength, *sum_over_chunks(partial(_likelihood, _model(point, *frame)), chunks, 8)
        )

    minimum = minimize(objective, start, _TOLERANCE * len(start), max_iterations, progress, memory_size=6)
    return _model(minimum.point, *frame), minimum
