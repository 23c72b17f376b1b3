"""Scoring kinetic models on steps that they were not fitted to."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import numpy as np

from jaxrel.analysis.inputs.options import Seed, key_of
from jaxrel.analysis.inputs.spins import DEFAULT_L2, Tables, check_l2, check_names
from jaxrel.analysis.networks.kinetic import MAX_ITERATIONS, fit_hidden, make_plan
from jaxrel.analysis.networks.likelihood import MAX_EXACT_HIDDEN, step_likelihoods
from jaxrel.analysis.networks.notes import announce
from jaxrel.analysis.networks.recording import as_recording
from jaxrel.analysis.networks.simulate_kinetic import network_of
from jaxrel.analysis.networks.splits import held_out_scores, split_steps
from jaxrel.analysis.networks.visible import fit_visible
from jaxrel.records.networks import HiddenUnitSweep, KineticIsingFit
from jaxrel.runtime.device import scope
from jaxrel.runtime.progress import progress_bar


def held_out_likelihood(
    fit: KineticIsingFit,
    spins: Tables,
    covariates: Tables | None = None,
    seed: Seed = 0,
    *,
    progress: bool | None = None,
) -> float:
    """The log likelihood of other `spins` under `fit`, in nats, given the first row of each trial.

    It is exact up to 10 hidden units, whatever method made the fit. Beyond that a particle filter, which takes the
    `seed`, estimates it and errs low. `progress` is as in `fit_kinetic_ising`.
    """
    if not isinstance(fit, KineticIsingFit):
        raise ValueError(f"fit must come from fit_kinetic_ising, not be a {type(fit).__name__}")
    recording = as_recording(spins, covariates, fit.field_window, fit.history)
    recording = replace(recording, history_centre=fit.history_centre)
    if recording.n_units != fit.n_observed:
        raise ValueError(f"spins has {recording.n_units:,} units, but the fit has {fit.n_observed:,} observed ones")
    check_names(recording.spins, "spins", fit.names)
    network = network_of(fit, recording.covariates)
    with scope():
        steps = recording.steps(standardise=False)
        return float(step_likelihoods(network, steps, recording.chunk_rows(fit.n_hidden), key_of(seed), progress).sum())


def choose_hidden_units(
    spins: Tables,
    n_hidden: Iterable[int] | int = 6,
    seed: Seed = 0,
    *,
    held_out: float = 0.2,
    method: str = "auto",
    hidden_couplings: bool | None = None,
    covariates: Tables | None = None,
    field_window: int | None = None,
    history: int = 1,
    l2: float = DEFAULT_L2,
    n_starts: int | None = None,
    max_iterations: int = MAX_ITERATIONS,
    progress: bool | None = None,
) -> HiddenUnitSweep:
    """Fit each number of hidden units to part of a recording, and score it on the rest.

    `n_hidden` lists the numbers to try, or gives the largest. `held_out` is the share to score on: whole trials if
    there are 25 or more or if the fields vary, and otherwise stretches of time. The rest is as in `fit_kinetic_ising`.

    Returns:
        A `HiddenUnitSweep`, with each number's `held_out` score and the `best` number.
    """
    recording = as_recording(spins, covariates, field_window, history)
    l2 = check_l2(l2)
    key = key_of(seed)
    plan_for = partial(
        make_plan, recording, method=method, coupled=hidden_couplings, n_starts=n_starts, max_iterations=max_iterations
    )
    asked = n_hidden if isinstance(n_hidden, Iterable) else range(plan_for(n_hidden).n_hidden + 1)
    if not (plans := sorted(set(map(plan_for, asked)))):
        raise ValueError("n_hidden lists no number to try")
    block, held = split_steps(recording, held_out)
    is_held = np.isin(block, held)
    training = replace(recording, moves=recording.moves & ~is_held)
    results = []
    with scope(), progress_bar(len(plans), "fits", progress) as advance:
        visible = fit_visible(training, l2, max_iterations=plans[0].max_iterations, progress=False)
        test = training.steps(standardise=True, moves=recording.moves & is_held)
        for plan in plans:
            fit = fit_hidden(training, visible, plan, l2, key, progress=False)
            log_p = step_likelihoods(fit.network, test, recording.chunk_rows(plan.n_hidden), key, progress=False)
            results.append((plan.n_hidden, fit.log_likelihood, np.bincount(block, log_p)[held], fit.ending.converged))
            advance(1)
    numbers, fitted, by_block, converged = map(np.array, zip(*results, strict=True))
    scores, errors = held_out_scores(by_block, sizes=np.bincount(block, recording.moves)[held])
    notes = list(visible.notes)
    if late := ", ".join(map(str, numbers[~converged])):
        notes.append(f"the fit has not converged with {late} hidden units; raise max_iterations or l2")
    if numbers[0] <= MAX_EXACT_HIDDEN < numbers[-1]:
        notes.append(
            f"likelihoods past {MAX_EXACT_HIDDEN} hidden units are estimates that err low, which favours fewer"
        )
    return HiddenUnitSweep(
        n_hidden=numbers,
        training=fitted / training.n_steps,
        held_out=scores,
        standard_error=errors,
        converged=converged,
        best=int(numbers[np.argmax(scores + errors >= np.nanmax(scores))]),
        n_held_out=recording.n_steps - training.n_steps,
        notes=announce(notes),
    )
