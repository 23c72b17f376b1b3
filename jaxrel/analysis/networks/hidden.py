"""Fitting the kinetic model with hidden units."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxrel.analysis.engine.minimize import minimize
from jaxrel.analysis.inputs.options import host_generator
from jaxrel.analysis.networks.likelihood import exact_gradient, step_likelihoods
from jaxrel.analysis.networks.recording import Recording
from jaxrel.kernels.networks.approximate_em import learn, start_learner
from jaxrel.kernels.networks.coordinates import Coordinates, network_at, penalised
from jaxrel.kernels.networks.kinetic import Network
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.runtime.data_passes import add_up, rows_per_chunk, to_device
from jaxrel.runtime.device import program
from jaxrel.runtime.progress import progress_bar

_TOLERANCE = 1e-3  # nats
_SWEEPS_PER_CALL = 25
_RATE = 0.05
_ROUND = {"stochastic": 1000, "mean_field": 400, "tap": 400}
_NOISE = 0.01  # nats per parameter; sampling alone costs a fit 0.5


def _network(flat: jax.Array, coordinates: Coordinates) -> Network:
    return network_at(flat.reshape(coordinates.scale.shape), coordinates)


def _cost(flat: jax.Array, coordinates: Coordinates, terms: jax.Array, gradient: Network) -> tuple[jax.Array, ...]:
    penalty, slope = penalised(flat.reshape(coordinates.scale.shape), coordinates, gradient)
    return penalty.sum() - terms.sum(), slope.ravel()


_network_program, _cost_program = program(_network), program(_cost)
_start_learner, _learn = program(start_learner), program(learn, "method")


class HiddenFit(NamedTuple):
    """The result of one start."""

    network: Network
    log_likelihood: float
    means: np.ndarray
    converged: bool
    n_iterations: int


def fit_exactly(
    recording: Recording, coordinates: Coordinates, start: np.ndarray, max_iterations: int, progress: bool | None
) -> HiddenFit:
    """Maximise the exact likelihood with L-BFGS."""
    frame, chunks = to_device(coordinates), recording.chunks(len(start) - recording.n_units)

    def objective(flat: jax.Array) -> Any:
        return _cost_program(flat, frame, *exact_gradient(_network_program(flat, frame), chunks)[:2])

    with np.errstate(all="ignore"):  # a trial step may overflow; the line search then shortens it
        minimum = minimize(objective, start.ravel(), _TOLERANCE, max_iterations, progress, memory_size=30)
    network = _network_program(minimum.point, frame)
    terms, _, means = jax.device_get(exact_gradient(network, chunks))
    return HiddenFit(network, float(terms.sum()), np.concatenate(means), minimum.converged, minimum.n_iterations)


def fit_by_sweeps(
    recording: Recording,
    coordinates: Coordinates,
    start: np.ndarray,
    method: str,
    max_iterations: int,
    key: jax.Array,
    progress: bool | None,
) -> HiddenFit:
    """Approximate EM, in rounds. In each the learning rate falls to zero, and the gradient that is left is measured."""
    n_rows, n_hidden = len(recording.moves), len(start) - recording.n_units
    size = rows_per_chunk(n_rows, recording.row_bytes(n_hidden), cpu_rows=512)
    n_tiles = bucket(-(-n_rows // size), 1, per_octave=16)
    steps = recording.steps(standardise=True)
    tiles = jax.tree.map(
        lambda x: jax.device_put(pad_to(x, n_tiles * size, axis=0).reshape(n_tiles, size, *x.shape[1:])), steps
    )
    hidden = host_generator(key, 1).choice([-1.0, 1.0], (n_tiles, size, n_hidden)) * (method == "stochastic")
    learner, frame, n_done, converged = _start_learner(start, hidden), to_device(coordinates), 0, False

    # A coordinate's unit is about one standard error, and the rate is meant for the parameters themselves.
    rate = _RATE * np.sqrt(np.mean(coordinates.scale[: recording.n_units, len(coordinates.mean)] ** -2))

    def sweep(rates: np.ndarray) -> Iterator[list[jax.Array]]:
        nonlocal learner
        for first in range(0, len(rates), _SWEEPS_PER_CALL):
            part = rates[first : first + _SWEEPS_PER_CALL]
            learner, *sums = _learn(key, learner, frame, tiles, pad_to(part, _SWEEPS_PER_CALL), len(part), method)
            yield sums
            advance(len(part))

    with progress_bar(max_iterations, "fit", progress) as advance:
        while n_done < max_iterations and not converged:
            n_sweeps = min(_ROUND[method], max_iterations - n_done)
            n_still = -(-n_sweeps // 10)
            if n_sweeps > n_still:
                add_up(sweep(rate * np.cos(np.linspace(0, np.pi / 2, n_sweeps - n_still)) ** 2))
            slope, means = add_up(sweep(np.zeros(n_still)))
            n_done += n_sweeps
            allowed = _NOISE * np.count_nonzero(coordinates.scale) if method == "stochastic" else 10 * _TOLERANCE
            converged = bool(np.sum((np.asarray(slope) / n_still) ** 2) / 2 < allowed)
    network = _network_program(learner.point, frame)
    value = float(step_likelihoods(network, steps, recording.chunk_rows(n_hidden), jax.random.split(key)[1]).sum())
    return HiddenFit(network, value, np.asarray(means).reshape(-1, n_hidden) / n_still, converged, n_done)
