"""Fitting the kinetic model with hidden units."""

from collections.abc import Iterator
from typing import NamedTuple

import jax
import numpy as np

from jaxrel.analysis.engine.minimize import Ending, minimize
from jaxrel.analysis.inputs.options import host_generator
from jaxrel.analysis.networks.likelihood import exact_gradient, step_likelihoods
from jaxrel.analysis.networks.recording import Recording
from jaxrel.analysis.networks.visible import cost_program, network_program
from jaxrel.kernels.networks.approximate_em import learn, start_learner
from jaxrel.kernels.networks.coordinates import Coordinates
from jaxrel.kernels.networks.kinetic import Network, Steps
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.runtime.data_passes import add_up, rows_per_chunk, to_device
from jaxrel.runtime.device import program
from jaxrel.runtime.progress import progress_bar

_TOLERANCE = 1e-3  # nats
_ROUND_TOLERANCE = 0.01  # nats that a round of mean field or TAP may leave to gain
_SWEEPS_PER_CALL = 25
_RATE = 0.05  # Adam's, at the start of a round
_ROUND = {"stochastic": 1000, "mean_field": 400, "tap": 400}  # sweeps
_NOISE = 0.01  # nats per parameter; sampling alone costs a fit 0.5

_start_learner = program(start_learner)
_learn = program(learn, "method")


class HiddenFit(NamedTuple):
    """The result of one start."""

    network: Network
    log_likelihood: float
    means: np.ndarray
    ending: Ending


def fit_exactly(
    recording: Recording, coordinates: Coordinates, start: np.ndarray, *, max_iterations: int, progress: bool | None
) -> HiddenFit:
    """Maximise the exact likelihood with L-BFGS."""
    frame = to_device(coordinates)
    chunks = recording.chunks(n_hidden=len(start) - recording.n_units)

    def objective(flat: jax.Array) -> tuple[jax.Array, jax.Array]:
        terms, gradient, _ = exact_gradient(network_program(flat, frame), chunks)
        return cost_program(flat, frame, terms, gradient)

    with np.errstate(all="ignore"):  # a trial step may overflow; the line search then shortens it
        minimum = minimize(
            objective,
            start.ravel(),
            tolerance=_TOLERANCE,
            max_iterations=max_iterations,
            progress=progress,
            memory_size=30,
        )
    network = network_program(minimum.point, frame)
    terms, _, means = jax.device_get(exact_gradient(network, chunks))
    return HiddenFit(network, float(terms.sum()), np.concatenate(means), minimum.ending)


def _in_tiles(steps: Steps, size: int) -> Steps:
    """The steps on the device, cut into tiles of `size` rows along a new first axis."""
    n_tiles = bucket(-(-len(steps.moves) // size), 1, per_octave=16)
    return jax.device_put(
        jax.tree.map(lambda x: pad_to(x, n_tiles * size, axis=0).reshape(n_tiles, size, *x.shape[1:]), steps)
    )


def fit_by_sweeps(
    recording: Recording,
    coordinates: Coordinates,
    start: np.ndarray,
    key: jax.Array,
    *,
    method: str,
    max_iterations: int,
    progress: bool | None,
) -> HiddenFit:
    """Approximate EM, in rounds. In each the learning rate falls to zero, and the gradient that is left is measured."""
    n_hidden = len(start) - recording.n_units
    steps = recording.steps(standardise=True)
    tiles = _in_tiles(steps, rows_per_chunk(len(steps.moves), recording.row_bytes(n_hidden), cpu_rows=512))
    hidden = host_generator(key, 1).choice([-1.0, 1.0], (*tiles.moves.shape, n_hidden)) * (method == "stochastic")
    learner = _start_learner(key, start, hidden)
    frame = to_device(coordinates)
    # A coordinate's unit is about one standard error, and the rate is meant for the parameters themselves.
    rate = _RATE * np.sqrt(np.mean(coordinates.scale[: recording.n_units, len(coordinates.mean)] ** -2))
    allowed = _NOISE * np.count_nonzero(coordinates.scale) if method == "stochastic" else _ROUND_TOLERANCE

    def sweep(rates: np.ndarray) -> Iterator[list[jax.Array]]:
        nonlocal learner
        for first in range(0, len(rates), _SWEEPS_PER_CALL):
            part = rates[first : first + _SWEEPS_PER_CALL]
            learner, *sums = _learn(learner, frame, tiles, pad_to(part, _SWEEPS_PER_CALL), len(part), method)
            yield sums
            advance(len(part))

    with progress_bar(max_iterations, "fit", progress) as advance:
        for n_before in range(0, max_iterations, _ROUND[method]):
            n_sweeps = min(_ROUND[method], max_iterations - n_before)
            n_still = -(-n_sweeps // 10)
            if n_sweeps > n_still:
                add_up(sweep(rate * np.cos(np.linspace(0, np.pi / 2, n_sweeps - n_still)) ** 2))
            slope, means = add_up(sweep(np.zeros(n_still)))
            if converged := bool(np.sum((np.asarray(slope) / n_still) ** 2) / 2 < allowed):
                break
    network = network_program(learner.point, frame)
    log_p = step_likelihoods(network, steps, recording.chunk_rows(n_hidden), jax.random.split(key)[1], progress)
    hidden_means = np.asarray(means).reshape(-1, n_hidden) / n_still
    return HiddenFit(network, float(log_p.sum()), hidden_means, Ending(converged, n_before + n_sweeps))
