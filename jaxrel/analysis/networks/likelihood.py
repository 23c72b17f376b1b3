"""The likelihood of a kinetic model with hidden units, chunk by chunk."""

from collections.abc import Iterable, Iterator
from functools import partial

import jax
import numpy as np

from jaxrel.analysis.inputs.options import host_generator
from jaxrel.kernels.networks import exact
from jaxrel.kernels.networks.kinetic import Network, Steps, visible_step_likelihoods
from jaxrel.kernels.networks.stochastic import filter_particles
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.runtime.chunks import width
from jaxrel.runtime.data_passes import add_up, for_each, parallel_map, split_rows, to_device
from jaxrel.runtime.device import Program, program
from jaxrel.runtime.progress import progress_bar

MAX_EXACT_HIDDEN = 10
N_PARTICLES = 1024
_SEGMENT_ROWS = 4  # a row costs a segment more launches than a doubling of the segments costs the scan that joins them
_MOST_SEGMENT_STATES = 256  # with more, one product of transfer matrices takes an H100 as long as the launches it saves
_FILTER_ROWS = 256  # steps per call, so that one program serves every length


@program
def _filter_lanes(
    key: jax.Array, network: Network, lanes: Steps, particles: jax.Array, first_times: jax.Array
) -> tuple[jax.Array, jax.Array]:
    return jax.vmap(partial(filter_particles, key, network))(lanes, particles, first_times)


@program
def _means(messages: jax.Array) -> jax.Array:
    return messages[0] @ exact.all_states(messages.shape[-1].bit_length() - 1, messages.dtype)


# These take several networks at once, along a first axis.
_weights = program(for_each(exact.step_weights, "network"))
_forward = program(for_each(exact.forward, "weights", "start"), "n_segments")
_backward = program(for_each(exact.backward, "weights", "end"), "n_segments")
_gradient = program(for_each(exact.posterior_gradient, "network", "weights", "past", "future"), "units_at_once")
_whole = program(for_each(exact.kinetic_likelihood, "network"), "n_segments", "units_at_once")
_visible = program(visible_step_likelihoods)


def _n_states(network: Network, steps: Steps) -> int:
    return 1 << (network.fields.shape[-1] - steps.spins.shape[1])


def _n_segments(n_rows: int, n_states: int, n_networks: int) -> int:
    """How many segments of a chunk run side by side: a power of two, as `n_rows` is."""
    if n_states > _MOST_SEGMENT_STATES:
        return 1
    # A segment holds about six transfer matrices, and half of the budget is left for the chunk's own rows.
    most = width(n_rows // _SEGMENT_ROWS, item_bytes=2 * 6 * 8 * n_states**2 * n_networks)
    return 1 << (most.bit_length() - 1)


def _carry(through: Program, chunks: Iterable[exact.StepWeights], n_segments: int) -> Iterator[list[jax.Array]]:
    """Carry a message, uniform at first, `through` each chunk in turn; and give what else that pass returns."""
    message = None
    for weights in chunks:
        if message is None:
            n_networks, _, n_states = weights.leave.shape
            message = np.full((n_networks, n_states), 1 / n_states)
        message, *rest = through(weights, message, n_segments)
        yield rest


def exact_gradient(networks: Network, chunks: list[Steps]) -> tuple[jax.Array, Network, list[jax.Array]]:
    """For each of `networks`: terms that sum to the log likelihood, its gradient, and each chunk's hidden means."""
    n_rows = len(chunks[0].moves)
    n_networks, n_units = networks.fields.shape
    n_states = _n_states(networks, chunks[0])
    n_segments = _n_segments(n_rows, n_states, n_networks)
    units_at_once = width(n_units, item_bytes=4 * 8 * n_rows * n_states * n_networks)
    if len(chunks) == 1 and n_segments > 1:  # no message is carried, and the segments leave nothing to share out
        value, gradient, means = _whole(networks, chunks[0], n_segments, units_at_once)
        return value, gradient, [means]
    weights = parallel_map(partial(_weights, networks), chunks)
    passes = _carry(_forward, weights, n_segments), _carry(_backward, weights[::-1], n_segments)
    ahead, back = parallel_map(lambda results: [*results], passes)
    past, log_p = zip(*ahead, strict=True)
    future = [messages for (messages,) in back[::-1]]
    parts = parallel_map(lambda *part: _gradient(networks, *part, units_at_once), chunks, weights, past, future)
    gradients, chunk_means = zip(*parts, strict=True)
    return add_up(log_p), add_up(gradients), list(chunk_means)


def _lane_starts(moves: np.ndarray, n_lanes: int) -> np.ndarray:
    """Rows that cut a recording into up to `n_lanes` parts of like length, which need nothing from one another.

    Each but the first is the last row of a trial, where the particles are drawn afresh.
    """
    trial_ends = np.flatnonzero(~moves)
    cuts = trial_ends[np.searchsorted(trial_ends, np.arange(1, n_lanes) * len(moves) // n_lanes - 1)]
    return np.unique(np.r_[0, cuts[cuts < len(moves) - 1]])


def _by_particles(network: Network, steps: Steps, key: jax.Array, progress: bool | None) -> np.ndarray:
    """A particle filter's estimate for each step. It is serial within a trial, but trials can run side by side."""
    n_rows, n_observed = steps.spins.shape
    n_units = len(network.fields)
    n_trials = int(np.count_nonzero(steps.moves[:-1] & ~steps.moves[1:]))
    lane_bytes = 64 * n_units * N_PARTICLES + 32 * _FILTER_ROWS * (n_units + steps.covariates.shape[1])
    starts = _lane_starts(steps.moves, width(n_trials, 2 * lane_bytes))
    lengths = np.diff(starts, append=n_rows)
    first_times = np.resize(starts, bucket(len(starts), 1, per_octave=4))
    drawn = host_generator(key).choice([-1.0, 1.0], (n_units - n_observed, N_PARTICLES))
    particles = np.broadcast_to(drawn, (len(first_times), *drawn.shape))
    results = []
    with progress_bar(lengths.max(), "steps", progress) as advance:
        for first in range(0, lengths.max(), _FILTER_ROWS):
            times = first_times[:, None] + first + np.arange(_FILTER_ROWS)
            lanes = jax.tree.map(partial(np.take, indices=times, axis=0, mode="clip"), steps)
            particles, log_p = _filter_lanes(key, network, lanes, particles, times[:, 0])
            results.append(log_p)
            advance(min(_FILTER_ROWS, lengths.max() - first))
    by_lane = np.concatenate(jax.device_get(results), axis=1)[: len(starts)]
    return by_lane[np.arange(by_lane.shape[1]) < lengths[:, None]]


def step_likelihoods(
    network: Network, steps: Steps, chunk_rows: int, key: jax.Array, progress: bool | None
) -> np.ndarray:
    """The log probability of each step given those before it: exact, or by a particle filter for many hidden units.

    `network` and `steps` are on the host.
    """
    n_states = _n_states(network, steps)
    if n_states > 2**MAX_EXACT_HIDDEN:
        return _by_particles(to_device(network), steps, key, progress)
    chunks = split_rows(steps, chunk_rows)
    if n_states == 1:
        results = parallel_map(partial(_visible, to_device(network)), chunks)
    else:
        weights = map(partial(_weights, to_device(jax.tree.map(lambda x: x[None], network))), chunks)
        results = []
        with progress_bar(len(chunks), "chunks", progress) as advance:
            for _, log_p in _carry(_forward, weights, _n_segments(chunk_rows, n_states, 1)):
                results.append(log_p)
                advance(1)
    return np.concatenate(jax.device_get(results), axis=None)[: len(steps.moves)]


def filtered_means(network: Network, steps: Steps, chunk_rows: int) -> np.ndarray:
    """The mean of each hidden spin at each row, given the observed spins up to that row. All is on the host."""
    weights = map(partial(_weights, to_device(jax.tree.map(lambda x: x[None], network))), split_rows(steps, chunk_rows))
    passes = _carry(_forward, weights, _n_segments(chunk_rows, _n_states(network, steps), 1))
    return np.concatenate(jax.device_get([_means(messages) for messages, _ in passes]))[: len(steps.moves)]
