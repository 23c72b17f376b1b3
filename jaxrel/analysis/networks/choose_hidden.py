"""Choosing the number of hidden units."""

from collections.abc import Iterable
from dataclasses import replace
from functools import partial

import jax
import numpy as np

from jaxrel._options import option
from jaxrel.analysis.inputs.options import Seed, key_of, one_of
from jaxrel.analysis.inputs.spins import DEFAULT_L2, Tables, check_l2
from jaxrel.analysis.networks.likelihood import MAX_EXACT_HIDDEN, step_likelihoods
from jaxrel.analysis.networks.maxima import find_maxima, went_astray
from jaxrel.analysis.networks.notes import announce
from jaxrel.analysis.networks.plans import MAX_ITERATIONS, make_plan
from jaxrel.analysis.networks.recording import Recording, as_recording
from jaxrel.analysis.networks.repeats import SURROGATES, find_repeats
from jaxrel.analysis.networks.rolled import roll_apart, rolled_likelihood
from jaxrel.analysis.networks.splits import held_out_scores, split_steps
from jaxrel.analysis.networks.visible import VisibleFit, fit_visible
from jaxrel.kernels.networks.kinetic import Network
from jaxrel.records.networks import HiddenUnitSweep
from jaxrel.runtime.device import scope
from jaxrel.runtime.progress import progress_bar

_LONG_HISTORY = 64  # bins; at the usual widths, about as long as a cell stays in one of its fields
_MOST_STARTS = 4  # every number past the right one has starts that disagree, and a score needs no settled fit
_LEAST_GAIN = 2.5  # standard errors, which allows for trying several numbers
_RUN = 4  # blocks held out in a row, as a short stretch shares the chance coincidences of slow units beside it
_LEAST_LOSS = 0.5  # of a gain, once all units are parted. Independent ones lose none, and a real hidden unit all


class _HeldOut:
    """The blocks of steps that fits do not see."""

    def __init__(self, recording: Recording, share: float, key: jax.Array) -> None:
        self.block, self.held = split_steps(recording, share, _RUN)
        self.moves = recording.moves & np.isin(self.block, self.held)
        self.sizes = np.bincount(self.block, self.moves)[self.held]
        self.key = key

    def rest_of(self, recording: Recording) -> Recording:
        return replace(recording, moves=recording.moves & ~self.moves)

    def by_block(self, training: Recording, network: Network) -> np.ndarray:
        """The log likelihood of each block, under a fit to `training`."""
        steps = training.steps(standardise=True, moves=self.moves)
        chunk_rows = training.chunk_rows(len(network.fields) - training.n_units)
        return np.bincount(self.block, step_likelihoods(network, steps, chunk_rows, self.key, False))[self.held]

    def sure_gain(self, before: np.ndarray, after: np.ndarray) -> float:
        """The gain per step between two results of `by_block`, less what chance might have added."""
        scores, errors = held_out_scores(np.array([before, after]), self.sizes)
        return float(scores[1] - scores[0] - _LEAST_GAIN * errors.max())


def _with_best_history(
    recordings: list[Recording], test: _HeldOut, l2: float, max_iterations: int
) -> tuple[Recording, VisibleFit]:
    """The training steps and their fit, with the second recording's history if there is one and it predicts better."""
    trainings = list(map(test.rest_of, recordings))
    fits = [fit_visible(training, l2, max_iterations=max_iterations, progress=False) for training in trainings]
    scores = [test.by_block(training, fit.network) for training, fit in zip(trainings, fits, strict=True)]
    index = -1 if test.sure_gain(scores[0], scores[-1]) > 0 else 0
    return trainings[index], fits[index]


def _judge(by_block: np.ndarray, rolled: np.ndarray, parted: float, test: _HeldOut) -> tuple[np.ndarray, np.ndarray]:
    """For each fit: whether it gains on the likeliest smaller one, and whether the surrogate loses that gain."""
    gains, is_real = np.ones((2, len(by_block)), bool)
    for index in range(1, len(by_block)):
        rival = np.argmax(np.nan_to_num(by_block[:index].sum(axis=1), nan=-np.inf))
        gain = test.sure_gain(by_block[rival], by_block[index])
        gains[index] = gain > 0
        is_real[index] = rolled[index] - rolled[rival] < (1 - _LEAST_LOSS * parted) * gain
    return gains, is_real


def _describe(numbers: np.ndarray, converged: np.ndarray, explained: np.ndarray) -> list[str]:
    notes = []
    if late := ", ".join(map(str, numbers[~converged])):
        notes.append(f"the fit has not converged with {late} hidden units; raise max_iterations or l2")
    if listed := ", ".join(map(str, numbers[explained])):
        notes.append(
            f"with {listed} hidden units the surrogate gains too, so the gain is put down to the units' own pasts or to"
            f" a repeated stimulus, which {option('history')} and {option('field_window')} can model"
        )
    if numbers[0] <= MAX_EXACT_HIDDEN < numbers[-1]:
        notes.append(
            f"likelihoods past {MAX_EXACT_HIDDEN} hidden units are estimates that err low, which favours fewer"
        )
    return notes


def choose_hidden_units(
    spins: Tables,
    n_hidden: Iterable[int] | int = 6,
    seed: Seed = 0,
    *,
    held_out: float = 0.2,
    surrogates: str = "auto",
    method: str = "auto",
    hidden_couplings: bool | None = None,
    covariates: Tables | None = None,
    field_window: int | None = None,
    history: int | None = None,
    l2: float = DEFAULT_L2,
    n_starts: int | None = None,
    max_iterations: int = MAX_ITERATIONS,
    progress: bool | None = None,
) -> HiddenUnitSweep:
    """Fit each number of hidden units to part of a recording, and score it on the rest and on a surrogate.

    A number is supported if it predicts the held-out steps better than any smaller one, and if a surrogate loses that
    gain. The surrogate keeps each unit's own dynamics and its locking to the trial, but parts the units.

    `n_hidden` lists the numbers to try, or gives the largest. `held_out` is the share to score on: whole trials if
    there are 25 or more or if the fields vary, and otherwise stretches of time. By default `history` is 64 bins if
    that predicts better than 1. `surrogates` is as in `coupling_significance`, and the rest as in `fit_kinetic_ising`.

    Returns:
        A `HiddenUnitSweep`, with each number's `held_out` score, the `best` number, and the `history` to fit it with.
    """
    histories = (1, _LONG_HISTORY) if history is None else (history,)
    recordings = [as_recording(spins, covariates, field_window, length) for length in histories]
    l2 = check_l2(l2)
    key = key_of(seed)
    one_of("surrogates", surrogates, SURROGATES)
    plan_for = partial(
        make_plan,
        recordings[0],
        method=method,
        coupled=hidden_couplings,
        n_starts=n_starts,
        max_iterations=max_iterations,
        most_starts=_MOST_STARTS,
    )
    asked = n_hidden if isinstance(n_hidden, Iterable) else range(plan_for(n_hidden).n_hidden + 1)
    if not (plans := sorted(set(map(plan_for, asked)))):
        raise ValueError("n_hidden lists no number to try")
    test = _HeldOut(recordings[0], held_out, key)
    results = []
    with scope(), progress_bar(len(plans), "fits", progress) as advance:
        training, visible = _with_best_history(recordings, test, l2, plans[0].max_iterations)
        all_steps = training.steps(standardise=True, moves=recordings[0].moves)
        rows, parted = roll_apart(recordings[0], find_repeats(training.spins, surrogates), key)
        for plan in plans:
            fit = find_maxima(training, visible, plan, l2, key, progress=False).likeliest[0]
            converged = fit.ending.converged and not went_astray(fit, visible, plan)
            rolled = rolled_likelihood(fit.network, all_steps, rows, training.chunk_rows(plan.n_hidden), key)
            results.append((plan.n_hidden, fit.log_likelihood, test.by_block(training, fit.network), rolled, converged))
            advance(1)
    numbers, fitted, by_block, all_rolled, all_converged = map(np.array, zip(*results, strict=True))
    scores, errors = held_out_scores(by_block, test.sizes)
    gains, is_real = _judge(by_block, all_rolled, parted, test)
    return HiddenUnitSweep(
        n_hidden=numbers,
        training=fitted / training.n_steps,
        held_out=scores,
        standard_error=errors,
        converged=all_converged,
        best=int(numbers[gains & is_real][-1]),
        n_held_out=int(test.sizes.sum()),
        notes=announce(visible.notes + _describe(numbers, all_converged, explained=gains & ~is_real)),
        surrogate=all_rolled,
        supported=gains & is_real,
        history=training.history,
    )
