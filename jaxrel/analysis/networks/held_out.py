"""Scoring kinetic models on steps that they were not fitted to."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np

from jaxrel.analysis.inputs.options import Seed, key_of, real_number
from jaxrel.analysis.inputs.spins import DEFAULT_L2, check_l2
from jaxrel.analysis.networks.kinetic import MAX_ITERATIONS, Plan, fit_hidden, make_plan
from jaxrel.analysis.networks.likelihood import MAX_EXACT_HIDDEN, step_likelihoods
from jaxrel.analysis.networks.notes import announce
from jaxrel.analysis.networks.recording import Recording, as_recording
from jaxrel.analysis.networks.simulate_kinetic import network_of
from jaxrel.analysis.networks.visible import fit_visible
from jaxrel.records.networks import HiddenUnitSweep, KineticIsingFit
from jaxrel.runtime.device import scope
from jaxrel.runtime.progress import progress_bar

_N_BLOCKS = 100
_ENOUGH_TRIALS = 25


def held_out_likelihood(fit: KineticIsingFit, spins: Any, covariates: Any = None, seed: Seed = 0) -> float:
    """The log likelihood of other `spins` under `fit`, in nats, given the first row of each trial.

    It is exact up to 10 hidden units, whatever method made the fit. Beyond that a particle filter, which takes the
    `seed`, estimates it and errs low.
    """
    if not isinstance(fit, KineticIsingFit):
        raise ValueError(f"fit must come from fit_kinetic_ising, not be a {type(fit).__name__}")
    recording, key = as_recording(spins, covariates, fit.field_window), key_of(seed)
    if recording.n_units != fit.n_observed:
        raise ValueError(f"spins has {recording.n_units:,} units, but the fit has {fit.n_observed:,} observed ones")
    if not (fit.names is None or recording.spins.names is None or list(fit.names) == list(recording.spins.names)):
        raise ValueError("the columns of spins differ from the fit's in their names or their order")
    network = network_of(fit, recording.covariates, recording.n_windows)
    with scope():
        steps = recording.steps(standardise=False)
        return float(step_likelihoods(network, steps, recording.chunk_rows(fit.n_hidden), key).sum())


def _split(recording: Recording, share: float) -> tuple[np.ndarray, np.ndarray]:
    """The block of each row, and which blocks are held out. They are spread evenly, in case the recording drifts."""
    lengths = recording.spins.lengths
    if len(lengths) >= _ENOUGH_TRIALS or recording.field_window:
        block = np.repeat(np.arange(len(lengths)), lengths)
    else:
        block = np.arange(lengths.sum()) * _N_BLOCKS // lengths.sum()
    blocks = np.unique(block[recording.moves])
    n_held = max(2, round(share * len(blocks)))
    if n_held >= len(blocks):
        what = "trials, as the fields vary" if recording.field_window else "steps"
        raise ValueError(f"there are too few {what}: {len(blocks)} cannot give {n_held} to hold out and more to fit")
    return block, blocks[((np.arange(n_held) + 0.5) * len(blocks) / n_held).astype(int)]


def choose_hidden_units(
    spins: Any,
    n_hidden: Iterable[int] | int = 6,
    seed: Seed = 0,
    *,
    held_out: float = 0.2,
    method: str = "auto",
    hidden_couplings: bool | None = None,
    covariates: Any = None,
    field_window: int | None = None,
    l2: float = DEFAULT_L2,
    n_starts: int | None = None,
    max_iterations: int = MAX_ITERATIONS,
    progress: bool | None = None,
) -> HiddenUnitSweep:
    """Fit each number of hidden units to part of a recording, and score it on the rest.

    `n_hidden` lists the numbers to try, or gives the largest. `held_out` is the share to score on: whole trials if
    there are 25 or more or if the fields vary, and otherwise stretches of time. The rest is as in `fit_kinetic_ising`.
    """
    recording, l2, key = as_recording(spins, covariates, field_window), check_l2(l2), key_of(seed)
    if not 0 < real_number("held_out", held_out) < 1:
        raise ValueError(f"held_out must be a share between 0 and 1, not {held_out}")

    def plan(number: Any) -> Plan:
        return make_plan(recording, number, method, hidden_couplings, n_starts, max_iterations)

    plans = sorted(set(map(plan, n_hidden if isinstance(n_hidden, Iterable) else range(plan(n_hidden).n_hidden + 1))))
    if not plans:
        raise ValueError("n_hidden lists no number to try")
    block, held = _split(recording, held_out)
    is_held = np.isin(block, held)
    training = replace(recording, moves=recording.moves & ~is_held)
    sizes = np.bincount(block, recording.moves)[held]
    results = []
    with scope(), progress_bar(len(plans), "fits", progress) as advance:
        visible = fit_visible(training, l2, max_iterations, False)
        test = training.steps(standardise=True, moves=recording.moves & is_held)
        for each_plan in plans:
            fit = fit_hidden(training, visible, each_plan, l2, key, False)
            log_p = step_likelihoods(fit.network, test, recording.chunk_rows(each_plan.n_hidden), key)
            results.append((fit.log_likelihood / training.n_steps, np.bincount(block, log_p)[held], fit.converged))
            advance(1)
    fitted, by_block, converged = map(np.array, zip(*results, strict=True))
    numbers, scores = np.array([x.n_hidden for x in plans]), by_block.sum(axis=1) / sizes.sum()
    top = np.nanargmax(scores)
    scatter = by_block - by_block[top] - np.outer(scores - scores[top], sizes)
    errors = np.sqrt(len(held)) * scatter.std(axis=1, ddof=1) / sizes.sum()
    best, notes = int(numbers[np.argmax(scores + errors >= scores[top])]), list(visible.notes)
    if not converged.all():
        late = ", ".join(map(str, numbers[~converged]))
        notes.append(f"the fit has not converged with {late} hidden units; raise max_iterations or l2")
    if numbers[0] <= MAX_EXACT_HIDDEN < numbers[-1]:
        notes.append(
            f"likelihoods past {MAX_EXACT_HIDDEN} hidden units are estimates that err low, which favours fewer"
        )
    return HiddenUnitSweep(numbers, fitted, scores, errors, converged, best, int(sizes.sum()), announce(notes, True, 0))
