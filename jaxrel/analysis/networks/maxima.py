"""The best of several starts, and whether another start found it too."""

from functools import partial
from typing import NamedTuple

import jax
import numpy as np

from jaxrel.analysis.networks.hidden import NOISE, HiddenFit, fit_by_sweeps, fit_exactly
from jaxrel.analysis.networks.likelihood import MAX_EXACT_HIDDEN
from jaxrel.analysis.networks.plans import Plan
from jaxrel.analysis.networks.recording import Recording
from jaxrel.analysis.networks.starts import common_inputs, starting_point, with_hidden
from jaxrel.analysis.networks.visible import VisibleFit
from jaxrel.runtime.chunks import width

_ASTRAY = 5  # nats below the fit without hidden units, which a fit with them could have equalled
_SAME_LIKELIHOOD = 1  # nats
_SAME_COURSE = 0.8  # a correlation. The means of stochastic EM are noisy, so one maximum does not give 1


class Maxima(NamedTuple):
    """Where the starts so far have ended."""

    likeliest: list[HiddenFit]
    """The best start, and then the second best if there is one."""
    likelihoods: list[float]
    """Of every start, in order."""
    n_iterations: int
    """The most that any start took."""

    def after(self, fits: list[HiddenFit]) -> "Maxima":
        """With further starts."""
        ranked = sorted(self.likeliest + fits, key=lambda fit: np.nan_to_num(-fit.log_likelihood, nan=np.inf))
        return Maxima(
            likeliest=ranked[:2],
            likelihoods=self.likelihoods + [fit.log_likelihood for fit in fits],
            n_iterations=max(self.n_iterations, *(fit.ending.n_iterations for fit in fits)),
        )

    def reproducibility(self, moves: np.ndarray) -> np.ndarray:
        """For each hidden unit of the best start, the correlation of its means with its match's in the second best."""
        from scipy.optimize import linear_sum_assignment

        best, second = (_standardised(fit.means[: len(moves)][moves]) for fit in self.likeliest)
        alike = np.abs(np.einsum("ta,tb->ab", best, second))
        return np.minimum(alike[linear_sum_assignment(alike, maximize=True)], 1)

    def agree(self, recording: Recording, plan: Plan) -> bool:
        """Whether the best start has converged, and the second has the same hidden units and likelihood."""
        if len(self.likeliest) < 2 or not self.likeliest[0].ending.converged:
            return False
        best, second = self.likeliest
        near = best.log_likelihood - second.log_likelihood < _margin(recording, plan)
        return near and bool(self.reproducibility(recording.moves).min() >= _SAME_COURSE)


def _standardised(means: np.ndarray) -> np.ndarray:
    """Columns of mean 0 and length 1; or zeros, where one is constant or has diverged."""
    centred = means - means.mean(axis=0)
    length = np.sqrt(np.square(centred).sum(axis=0))
    return np.divide(centred, length, out=np.zeros(centred.shape), where=length > 0)


def _margin(recording: Recording, plan: Plan) -> float:
    """How far apart, in nats, two starts may end on one maximum."""
    if plan.n_hidden > MAX_EXACT_HIDDEN:
        return np.inf  # the particle filter's error can be of any size
    n_couplings = (recording.n_units + plan.n_hidden) ** 2
    return _SAME_LIKELIHOOD + (plan.method == "stochastic") * NOISE * n_couplings


def find_maxima(
    recording: Recording, visible: VisibleFit, plan: Plan, l2: float, key: jax.Array, progress: bool | None
) -> Maxima:
    """Fit from the plan's starts. Further ones are tried only if the first converge and disagree."""
    maxima = Maxima([], [], 0)
    if not plan.n_hidden:
        means = np.zeros((len(recording.moves), 0))
        return maxima.after([HiddenFit(visible.network, visible.log_likelihood, means, visible.minimum.ending)])
    inputs = common_inputs(recording, visible, plan.n_hidden)
    coordinates = with_hidden(
        visible.coordinates, n_steps=recording.n_steps, n_hidden=plan.n_hidden, coupled=plan.coupled, l2=l2
    )

    def fit_from(numbers: range) -> list[HiddenFit]:
        keys = [jax.random.fold_in(key, number) for number in numbers]
        starts = np.array([*map(partial(starting_point, visible, coordinates, inputs), keys, numbers)])
        if plan.method == "exact":
            return fit_exactly(recording, coordinates, starts, max_iterations=plan.max_iterations, progress=progress)
        return fit_by_sweeps(
            recording,
            coordinates,
            starts,
            keys,
            method=plan.method,
            max_iterations=plan.max_iterations,
            progress=progress,
        )

    start_bytes = len(recording.moves) * (recording.row_bytes(plan.n_hidden) + 64 * plan.values_per_row(recording))
    for n_starts in plan.n_starts:
        numbers = range(len(maxima.likelihoods), n_starts)
        at_once = width(len(numbers), start_bytes)
        for first in range(0, len(numbers), at_once):
            maxima = maxima.after(fit_from(numbers[first : first + at_once]))
        if not maxima.likeliest[0].ending.converged or maxima.agree(recording, plan):
            break
    return maxima


def went_astray(fit: HiddenFit, visible: VisibleFit, plan: Plan) -> bool:
    """Whether the fit is worse than one in which the hidden units do nothing, as far as that can be told."""
    return plan.n_hidden <= MAX_EXACT_HIDDEN and not fit.log_likelihood > visible.log_likelihood - _ASTRAY
