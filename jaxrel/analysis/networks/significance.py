"""Testing couplings against surrogates."""

from functools import partial
from typing import Literal, TypedDict, Unpack

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel._options import option
from jaxrel.analysis.inputs.options import Seed, host_generator, key_of, one_of, real_number, whole_number
from jaxrel.analysis.inputs.spins import Tables, times_in_trials
from jaxrel.analysis.networks.kinetic import fit_kinetic_ising
from jaxrel.analysis.networks.likelihood import MAX_EXACT_HIDDEN, filtered_means
from jaxrel.analysis.networks.notes import announce
from jaxrel.analysis.networks.recording import Recording, as_recording
from jaxrel.analysis.networks.repeats import SURROGATES, find_repeats
from jaxrel.analysis.networks.rings import Grouping, group_rows, in_tiles, times_in_stretches
from jaxrel.analysis.networks.simulate_kinetic import network_of
from jaxrel.kernels.networks.kinetic import Network, outside_drive
from jaxrel.kernels.networks.surrogate_tails import surrogate_p_value
from jaxrel.kernels.networks.surrogates import RingMoments, Rings, ring_moments, ring_regression, turned_sums
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.couplings import CouplingSignificance
from jaxrel.records.networks import KineticIsingFit
from jaxrel.records.p_values import q_values
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.data_passes import add_up, parallel_map, sum_over_chunks, to_device
from jaxrel.runtime.device import program, scope
from jaxrel.runtime.progress import progress_bar

N_SURROGATES_RANGE = 100, 100_000
_MOST_PAIRS = 2**18  # at a time; the sums of a pair take 2 kB
_LEAST_USED = 0.5  # of the steps; with less, trials are so unequal that they may be no repeats at all

_regression = program(ring_regression, "n_sources")
_turned_sums = program(lambda regression, tile: jax.vmap(turned_sums, (None, 0))(regression, tile))
_p_values = program(lambda pairs, drawn: jax.vmap(surrogate_p_value, (0, None))(pairs, drawn))


class FitOptions(TypedDict, total=False):
    """Options of `fit_kinetic_ising`."""

    method: str
    hidden_couplings: bool | None
    field_window: int | None
    history: int
    l1: float | Literal["auto"]
    l2: float
    standard_errors: bool
    n_starts: int | None
    max_iterations: int


@program
def _moments(batch: Rings) -> RingMoments:
    return jax.tree.map(partial(jnp.sum, axis=0), jax.vmap(ring_moments)(batch))


@program
def _expected(network: Network, covariates: jax.Array, window: jax.Array, hidden: jax.Array) -> jax.Array:
    n = len(network.fields) - hidden.shape[1]
    return jnp.tanh(outside_drive(network, covariates, window)[..., :n] + hidden @ network.couplings[:n, n:].T)


def _outside_inputs(recording: Recording, fit: KineticIsingFit) -> np.ndarray:
    """Columns for what may drive both units of a pair.

    They are the covariates, the hidden units' means given the past, and each unit's mean spin under those and the
    varying fields. The last let a linear regression follow the curve of the model.
    """
    if not (fit.n_hidden or fit.field_window or fit.covariate_weights.size):
        return recording.covariates.rows
    n = recording.n_units
    network = network_of(fit, recording.covariates)
    steps = recording.steps(standardise=False)
    hidden = np.zeros((len(steps.moves), 0))
    if fit.n_hidden:
        hidden = filtered_means(network, steps, recording.chunk_rows(fit.n_hidden))
    at_rest = network._replace(fields=fit.fields + np.sum(fit.couplings[:, :n] * steps.spins.mean(axis=0), axis=1))
    size = bucket(len(hidden), per_octave=4)
    expected = _expected(at_rest, *(pad_to(x, size, axis=0) for x in (steps.covariates, steps.window, hidden)))
    centre, spread = recording.covariate_scale
    return np.c_[(steps.covariates - centre) / spread, hidden, np.asarray(expected)[: len(hidden)]]


def _test_targets(tiles: list[list[Rings]], n_free: int, turns: np.ndarray) -> np.ndarray:
    """The effect, the score and the p-value of each source on the targets of these tiles, as [3, target, source]."""
    n_sources = tiles[0][0].spins.shape[-1]
    moments = sum_over_chunks(_moments, [tile for batch in tiles for tile in batch])
    regression = _regression(moments, n_free, n_sources)
    by_batch = parallel_map(lambda batch: add_up(_turned_sums(regression, tile) for tile in batch), tiles)
    sums = np.concatenate(jax.device_get(by_batch))
    by_pair = sums.reshape(len(sums), -1, *sums.shape[3:]).swapaxes(0, 1)
    drawn = to_device(turns)
    scores, p_values = map_rows(lambda pairs: _p_values(pairs, drawn), by_pair, 32 * len(turns), "pairs", False)
    effects = np.asarray(regression.weights)[:n_sources].T
    return np.stack([effects, scores.reshape(effects.shape), p_values.reshape(effects.shape)])


def _test_pairs(
    recording: Recording, outside: np.ndarray, grouping: Grouping, turns: np.ndarray, progress: bool | None
) -> np.ndarray:
    """`_test_targets` for all targets, as many at a time as memory allows."""
    n = recording.n_units
    n_targets = _MOST_PAIRS // n
    results = []
    with progress_bar(n, "targets", progress) as advance:
        for first in range(0, n, n_targets):
            tiles = in_tiles(recording, outside, grouping, slice(first, first + n_targets))
            results.append(_test_targets(to_device(tiles), grouping.n_free, turns))
            advance(results[-1].shape[1])
    return np.concatenate(results, axis=1)


def _describe_reach(recording: Recording, grouping: Grouping, rate: float, *, by_trials: bool) -> list[str]:
    """Notes on data that leave the test little to work with."""
    notes = []
    if by_trials and (used := grouping.rows.size / recording.n_steps) < _LEAST_USED:
        notes.append(
            f"the trials differ so much in length that only {used:.0%} of the steps could be tested; if they are not"
            f" repeats of one stimulus, pass {option('surrogates=' + repr('shifts'))}"
        )
    n_pairs = recording.n_units * (recording.n_units - 1)
    least_p_value = 2 / float(grouping.size) ** grouping.n_groups
    if n_pairs * least_p_value > rate or grouping.n_free <= recording.n_units:
        notes.append("so few steps could be tested that even the strongest coupling may not reach significance")
    return notes


def _q_values(p_values: np.ndarray, tested: np.ndarray) -> np.ndarray:
    adjusted = p_values.copy()
    adjusted[tested] = q_values(p_values[tested])
    return adjusted


def coupling_significance(
    spins: Tables,
    n_hidden: int = 0,
    seed: Seed = 0,
    *,
    false_discovery_rate: float = 0.05,
    surrogates: str = "auto",
    n_surrogates: int = 1000,
    covariates: Tables | None = None,
    progress: bool | None = None,
    **options: Unpack[FitOptions],
) -> CouplingSignificance:
    """Fit the kinetic Ising model, and test which couplings are more than a shared stimulus or a unit's own past.

    A coupling is significant if its source helps to predict its target, beyond the other units, the target's own
    past, the covariates and the hidden units, and does so better than surrogates of that source.

    Args:
        spins: As in `fit_kinetic_ising`. Trials must be aligned at their first rows.
        n_hidden: How many hidden units to allow for, up to 10.
        seed: An int or a JAX key, for the surrogates and the hidden units.
        false_discovery_rate: The share of the significant couplings that may be false, on average.
        surrogates: With "auto" a source is taken from other trials. In a single array it is shifted in time, by whole
            periods if the activity repeats itself. "shifts" is for trials that are not repeats of one stimulus.
        n_surrogates: How many to draw. P-values too small for them to count come from a saddlepoint approximation.
        covariates: Known inputs, as in `fit_kinetic_ising`.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.
        **options: Any others of `fit_kinetic_ising`.

    Returns:
        A `CouplingSignificance`, whose `p_values` and `significant` are indexed as the `couplings` of its `fit` are.
    """
    if not 0 < (rate := real_number("false_discovery_rate", false_discovery_rate)) < 1:
        raise ValueError(f"false_discovery_rate must lie between 0 and 1, such as 0.05, not {false_discovery_rate}")
    fewest, most = N_SURROGATES_RANGE
    if (n_surrogates := whole_number("n_surrogates", n_surrogates, fewest)) > most:
        raise ValueError(f"n_surrogates is {n_surrogates:,}; the limit is {most:,}, and small p-values need no more")
    if whole_number("n_hidden", n_hidden, 0) > MAX_EXACT_HIDDEN:
        raise ValueError(f"n_hidden is {n_hidden:,}, but the test of couplings takes up to {MAX_EXACT_HIDDEN}")
    one_of("surrogates", surrogates, SURROGATES)
    fit = fit_kinetic_ising(spins, n_hidden, seed, covariates=covariates, progress=progress, **options)
    recording = as_recording(spins, covariates, fit.field_window, fit.history)
    lengths = recording.spins.lengths
    with scope():
        by_trials, period = find_repeats(recording.spins, surrogates)
        times = times_in_trials(lengths) if by_trials else times_in_stretches(lengths.sum(), period or 1)
        grouping = group_rows(times, recording.moves)
        turns = host_generator(key_of(seed)).integers(grouping.size, size=(n_surrogates, grouping.n_groups))
        results = _test_pairs(recording, _outside_inputs(recording, fit), grouping, turns, progress)
    tested = np.pad(~np.eye(recording.n_units, dtype=bool), (0, fit.n_hidden))
    effects, scores, p_values = (np.where(tested, np.pad(x, (0, fit.n_hidden)), np.nan) for x in results)
    return CouplingSignificance(
        p_values=p_values,
        q_values=_q_values(p_values, tested),
        effects=effects,
        scores=scores,
        false_discovery_rate=rate,
        surrogates="trials" if by_trials else "shifts",
        period=period,
        n_surrogates=n_surrogates,
        fit=fit,
        notes=announce(_describe_reach(recording, grouping, rate, by_trials=by_trials)),
    )
