"""A kinetic model in which most couplings are zero. An L1 penalty picks the others, which are then fitted freely."""

from dataclasses import replace
from typing import Literal

import jax
import numpy as np

from jaxrel.analysis.engine.minimize import Ending
from jaxrel.analysis.inputs.options import key_of, real_number
from jaxrel.analysis.networks.likelihood import step_likelihoods
from jaxrel.analysis.networks.recording import Recording
from jaxrel.analysis.networks.splits import held_out_scores, split_steps
from jaxrel.analysis.networks.visible import VisibleFit, fit_from, objective_in, unturned_start
from jaxrel.kernels.networks.coordinates import Coordinates
from jaxrel.kernels.numerics.lasso import lasso_step, start_lasso
from jaxrel.runtime.data_passes import passes_per_look, to_device
from jaxrel.runtime.device import program
from jaxrel.runtime.progress import progress_bar

PENALTIES = 8.0, 5.0, 4.0, 3.0, 2.0, 1.0, 0.0  # in standard errors: from where noise never enters, to a dense fit
_HELD_OUT = 0.2
_TOLERANCE = 1e-4  # nats for each unit, which leaves about 0.01 standard errors in its couplings

_start = program(lambda points: jax.vmap(start_lasso)(points))
_step = program(lambda *by_unit: jax.vmap(lasso_step)(*by_unit))


def check_l1(l1: float | Literal["auto"]) -> float | Literal["auto"]:
    """The penalty as a float, unless it is to be chosen."""
    if isinstance(l1, str) and l1 == "auto":
        return "auto"
    if isinstance(l1, str) or (value := real_number("l1", l1)) < 0:
        raise ValueError(f"l1 must be 'auto' or a number of standard errors from 0 up, not {l1!r}")
    return value


def _relaxed_lasso(
    recording: Recording, coordinates: Coordinates, start: np.ndarray, l1: float, max_iterations: int
) -> VisibleFit:
    """The fit of the couplings that the penalty leaves. A coordinate's unit is about one standard error."""
    n = recording.n_units
    is_penalised = np.zeros(start.shape, bool)
    is_penalised[:, :n] = ~np.eye(n, dtype=bool)
    objective = objective_in(recording, coordinates)
    weights = to_device(l1 * is_penalised)
    state = _start(start)
    for n_passes in range(1, max_iterations + 1):
        state = _step(state, *objective(state.trial), weights)
        if converged := n_passes % passes_per_look() == 0 and bool(np.max(np.asarray(state.gain)) < _TOLERANCE):
            break
    point = np.asarray(state.point)
    chosen = coordinates._replace(scale=np.where(is_penalised & (point == 0), 0, coordinates.scale))
    fit = fit_from(recording, chosen, point, max_iterations=max_iterations, progress=False)
    ending = Ending(converged and fit.minimum.ending.converged, max(n_passes, fit.minimum.ending.n_iterations))
    return fit._replace(minimum=fit.minimum._replace(ending=ending))


def _choose_l1(recording: Recording, l2: float, max_iterations: int, progress: bool | None) -> float:
    """The largest penalty that predicts held-out steps within one standard error of the best."""
    block, held = split_steps(recording, _HELD_OUT)
    is_held = np.isin(block, held)
    training = replace(recording, moves=recording.moves & ~is_held)
    test = training.steps(standardise=True, moves=recording.moves & is_held)
    coordinates, point = unturned_start(training, l2)
    by_block = []
    with progress_bar(len(PENALTIES), "penalties", progress) as advance:
        for l1 in PENALTIES:
            fit = _relaxed_lasso(training, coordinates, point, l1, max_iterations)
            point = fit.minimum.point
            log_p = step_likelihoods(fit.network, test, recording.chunk_rows(0), key_of(0), progress=False)
            by_block.append(np.bincount(block, log_p)[held])
            advance(1)
    scores, errors = held_out_scores(np.array(by_block), sizes=np.bincount(block, recording.moves)[held])
    return PENALTIES[np.argmax(scores + errors >= np.nanmax(scores))]


def fit_sparsely(
    recording: Recording, l1: float | Literal["auto"], l2: float, *, max_iterations: int, progress: bool | None
) -> tuple[VisibleFit, float]:
    """The sparse fit, and the penalty that it had."""
    if l1 == "auto":
        l1 = _choose_l1(recording, l2, max_iterations, progress)
    return _relaxed_lasso(recording, *unturned_start(recording, l2), l1, max_iterations), l1
