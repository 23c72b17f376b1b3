"""Fitting the kinetic model with hidden units, from several starts side by side."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import chain, repeat
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.analysis.engine.minimize import Ending, minimize
from jaxrel.analysis.inputs.options import host_generator
from jaxrel.analysis.networks.likelihood import exact_gradient, step_likelihoods
from jaxrel.analysis.networks.recording import Recording
from jaxrel.kernels.networks import rescaling
from jaxrel.kernels.networks.approximate_em import learn, start_learner
from jaxrel.kernels.networks.coordinates import Coordinates
from jaxrel.kernels.networks.kinetic import Network, Steps
from jaxrel.kernels.networks.rescaling import Rescaling
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.runtime.data_passes import add_up, for_each, parallel_map, rows_per_chunk, to_device
from jaxrel.runtime.device import program
from jaxrel.runtime.progress import progress_bar

_TOLERANCE = 0.01  # nats that a fit may leave to gain
_FIRST_LEGS = 8, 16, 16, 32, 32  # iterations between rescalings; the curvature changes fastest at first
_LATER_LEG = 64
_SWEEPS_PER_CALL = 25
_RATE = 0.05  # Adam's, at the start of a round
_ROUND = {"stochastic": 1000, "belief_propagation": 400, "mean_field": 400, "tap": 400}  # sweeps
NOISE = 0.01  # nats per parameter that a round of stochastic EM may leave; sampling alone costs a fit 0.5

_network_after = program(for_each(rescaling.network_after, "move", "rescaling"))
_cost_after = program(for_each(rescaling.cost_after, "move", "rescaling", "terms", "gradient"))
_moments = program(for_each(rescaling.weighted_moments, "network", "means"))
_rescaling_at = program(for_each(rescaling.rescaling_at, "point", "moments"))
_start_learner = program(for_each(start_learner, "key", "point", "hidden"))
_learn = program(for_each(learn, "learner"), "method")


class HiddenFit(NamedTuple):
    """The result of one start."""

    network: Network
    log_likelihood: float
    means: np.ndarray
    ending: Ending


def _networks_at(points: np.ndarray, frame: Coordinates) -> Network:
    """The parameters at each of `points`, by the program that a descent needs anyway."""
    still = np.zeros(points.shape)
    return _network_after(still.reshape(len(points), -1), Rescaling(points, still, still), frame)[1]


def _one_of(networks: Network, index: int) -> Network:
    return jax.tree.map(lambda x: x[index], networks)


def fit_exactly(
    recording: Recording, coordinates: Coordinates, starts: np.ndarray, *, max_iterations: int, progress: bool | None
) -> list[HiddenFit]:
    """Maximise the exact likelihood from each of `starts`, by L-BFGS in legs that each have their own `Rescaling`."""
    frame = to_device(coordinates)
    n_hidden = starts.shape[1] - recording.n_units
    chunks = recording.chunks(n_hidden)
    points = starts
    networks = _networks_at(points, frame)
    means = [jax.device_put(np.zeros((len(starts), len(chunks[0].moves), n_hidden)))] * len(chunks)

    def objective(local: Rescaling, advance: Callable[[int], object], moves: jax.Array) -> tuple[jax.Array, jax.Array]:
        nonlocal means  # those of the last trial are near enough for the next rescaling
        terms, gradient, means = exact_gradient(_network_after(moves, local, frame)[1], chunks)
        advance(1)
        return _cost_after(moves, local, frame, terms, gradient)

    converged = np.zeros(len(starts), bool)
    n_iterations = 0
    legs = chain(_FIRST_LEGS, repeat(_LATER_LEG))
    # A trial step may overflow; the line search then shortens it.
    with np.errstate(all="ignore"), progress_bar(max_iterations, "fit", progress) as advance:
        while n_iterations < max_iterations and not converged.all():
            moments = add_up(parallel_map(partial(_moments, networks, frame), chunks, means))
            local = jax.device_get(_rescaling_at(points, frame, moments))
            local = to_device(local._replace(scale=local.scale * ~converged[:, None, None]))
            minimum = minimize(
                partial(objective, local, advance),
                np.zeros((len(starts), starts[0].size)),
                tolerance=_TOLERANCE,
                max_iterations=min(next(legs), max_iterations - n_iterations),
                progress=False,
                memory_size=30,
            )
            points, networks = _network_after(minimum.point, local, frame)
            converged = minimum.gain < _TOLERANCE
            n_iterations += minimum.ending.n_iterations
    networks, (terms, _, means) = jax.device_get((networks, exact_gradient(networks, chunks)))
    paths = np.concatenate(means, axis=1)
    return [
        HiddenFit(_one_of(networks, i), float(terms[i].sum()), paths[i], Ending(bool(converged[i]), n_iterations))
        for i in range(len(starts))
    ]


def _in_tiles(steps: Steps, size: int) -> Steps:
    """The steps on the device, cut into tiles of `size` rows along a new first axis."""
    n_tiles = bucket(-(-len(steps.moves) // size), 1, per_octave=16)
    return jax.device_put(
        jax.tree.map(lambda x: pad_to(x, n_tiles * size, axis=0).reshape(n_tiles, size, *x.shape[1:]), steps)
    )


def _first_guess(key: jax.Array, tiles: Steps, n_hidden: int, method: str) -> np.ndarray:
    """What `Learner.hidden` is before any sweep."""
    n_tiles, n_rows, n_observed = tiles.spins.shape
    if method == "stochastic":
        return host_generator(key, 1).choice([-1.0, 1.0], (n_tiles, n_rows, n_hidden))
    return np.zeros(
        (n_tiles, n_hidden, n_observed, n_rows) if method == "belief_propagation" else (n_tiles, n_rows, n_hidden)
    )


def fit_by_sweeps(
    recording: Recording,
    coordinates: Coordinates,
    starts: np.ndarray,
    keys: list[jax.Array],
    *,
    method: str,
    max_iterations: int,
    progress: bool | None,
) -> list[HiddenFit]:
    """Approximate EM, in rounds. In each the learning rate falls to zero, and the gradient that is left is measured."""
    n_hidden = starts.shape[1] - recording.n_units
    steps = recording.steps(standardise=True)
    row_bytes = recording.row_bytes(n_hidden) * (n_hidden if method == "belief_propagation" else 1)
    tiles = _in_tiles(steps, rows_per_chunk(len(steps.moves), row_bytes, cpu_rows=512))
    guesses = np.array([_first_guess(key, tiles, n_hidden, method) for key in keys])
    learners = _start_learner(jnp.stack(keys), starts, guesses)
    frame = to_device(coordinates)
    # A coordinate's unit is about one standard error, and the rate is meant for the parameters themselves.
    rate = _RATE * np.sqrt(np.mean(coordinates.scale[: recording.n_units, len(coordinates.mean)] ** -2))
    allowed = NOISE * np.count_nonzero(coordinates.scale) if method == "stochastic" else _TOLERANCE

    def sweep(rates: np.ndarray) -> Iterator[list[jax.Array]]:
        nonlocal learners
        for first in range(0, len(rates), _SWEEPS_PER_CALL):
            part = rates[first : first + _SWEEPS_PER_CALL]
            learners, *sums = _learn(learners, frame, tiles, pad_to(part, _SWEEPS_PER_CALL), len(part), method)
            yield sums
            advance(len(part))

    # Each start keeps the first round in which it converged, whatever the others still need.
    points, means = starts.copy(), np.zeros((len(starts), *tiles.moves.shape, n_hidden))
    converged = np.zeros(len(starts), bool)
    with progress_bar(max_iterations, "fit", progress) as advance:
        for n_before in range(0, max_iterations, _ROUND[method]):
            n_sweeps = min(_ROUND[method], max_iterations - n_before)
            n_still = -(-n_sweeps // 10)
            if n_sweeps > n_still:
                add_up(sweep(rate * np.cos(np.linspace(0, np.pi / 2, n_sweeps - n_still)) ** 2))
            (slopes, sums), latest = jax.device_get((add_up(sweep(np.zeros(n_still))), learners.point))
            points[~converged] = latest[~converged]
            means[~converged] = sums[~converged] / n_still
            converged |= np.sum((slopes / n_still) ** 2, axis=(1, 2)) / 2 < allowed
            if converged.all():
                break
    networks = jax.device_get(_networks_at(points, frame))
    fits = []
    for i, key in enumerate(keys):
        network = _one_of(networks, i)
        log_p = step_likelihoods(network, steps, recording.chunk_rows(n_hidden), jax.random.split(key)[1], progress)
        ending = Ending(bool(converged[i]), n_before + n_sweeps)
        fits.append(HiddenFit(network, float(log_p.sum()), means[i].reshape(-1, n_hidden), ending))
    return fits
