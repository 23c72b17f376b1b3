"""How long chains run, and whether that was enough."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import numpy as np

from jaxrel.analysis.engine.mixing import Mixing, mixing_of
from jaxrel.analysis.informative.annealing import SMALL_SIZE, freezing_point, growth
from jaxrel.analysis.informative.frontier import objective_ceiling
from jaxrel.analysis.informative.objective import Objective

SMALL_STEPS = {"frequency": 20_000, "optimal": 4000}
TOLERANCE = 0.01  # nats
MOST_R_HAT = 1.02
LEAST_ESS = 400
LEAST_AGREEING = 8
_MOST_WORK = 128  # for a chain's whole ladder, in units of `SMALL_STEPS`
# Each run's steps, as a multiple of the first's, and its number of temperatures.
_SEARCHES = (1, 1), (4, 1)
_WARM_RUNS = (1, 1), (4, 1), (16, 1), (64, 1)
_COLD_RUNS = (1, 1), (4, 1), (4, 8), (16, 8)


class Effort(NamedTuple):
    """The size of a run."""

    n_steps: int
    n_temperatures: int = 1


def default_steps(size: int, partition: str) -> int:
    """The steps of a first run, in whole thousands."""
    return round(int(SMALL_STEPS[partition] * growth(size)), -3)


def default_efforts(size: int, partition: str, temperature: float | None) -> list[Effort]:
    """The runs to try in turn, until one converges."""
    runs = _SEARCHES if not temperature else _COLD_RUNS if temperature < freezing_point(size) else _WARM_RUNS
    efforts = [Effort(factor * default_steps(size, partition), n_temperatures) for factor, n_temperatures in runs]
    return [effort for effort in efforts if math.prod(effort) <= _MOST_WORK * SMALL_STEPS[partition]]


def started_apart(n_states: np.ndarray, size: int) -> bool:
    """Whether chains began so differently that their agreement means something."""
    return bool(np.ptp(n_states) >= size // 4)


def _doubt_of_agreement(bests: np.ndarray, n_states: np.ndarray, objective: Objective, n_steps: int) -> str | None:
    needed_steps = default_steps(objective.sample_size, objective.partition)
    if n_steps < needed_steps:  # ascents and hasty chains often agree on the same wrong answer
        return f"a better sample may exist; it takes {needed_steps:,} or more Metropolis steps to tell"
    agreeing = n_states[bests >= bests.max() - TOLERANCE / 2]
    if len(agreeing) < LEAST_AGREEING or not started_apart(agreeing, objective.sample_size):
        return (
            f"a better sample may exist; {len(agreeing)} of the chains came within {TOLERANCE / 2} of the best, and it"
            f" takes {LEAST_AGREEING} that started far apart"
        )
    return None


def doubt_of_search(bests: np.ndarray, n_states: np.ndarray, objective: Objective, n_steps: int) -> str | None:
    """Why the best of the chains' `bests` may be further than `TOLERANCE` from the maximum. An ascent has no steps."""
    doubt = _doubt_of_agreement(bests, n_states, objective, n_steps)
    # Agreement spares a small search the compilation of the frontier.
    if not objective.is_additive or (doubt is None and objective.sample_size <= SMALL_SIZE):
        return doubt
    gap = objective_ceiling(objective.sample_size, objective.mu) - bests.max()
    return None if gap <= TOLERANCE else f"the best sample is up to {gap:.2g} nats short of the frontier"


def worst_mixing(statistics: Iterable[np.ndarray]) -> Mixing:
    """The greatest R-hat and the least effective sizes, on the second half of each statistic's draws."""
    r_hat, ess_bulk, ess_tail = np.transpose([mixing_of(draws[:, draws.shape[1] // 2 :]) for draws in statistics])
    return Mixing(float(np.fmax.reduce(r_hat)), float(ess_bulk.min()), float(ess_tail.min()))


def doubt_of_sampling(mixing: Mixing, n_states: np.ndarray, size: int) -> str | None:
    """Why the chains may not have the law of their temperature."""
    ess = min(mixing.ess_bulk, mixing.ess_tail)
    if mixing.r_hat > MOST_R_HAT:
        return f"the chains have not mixed; R-hat is {mixing.r_hat:.3f}, and should be at most {MOST_R_HAT}"
    if math.isnan(ess):
        return "the chains have too few draws to tell whether they have mixed"
    if ess < LEAST_ESS:
        return f"the chains hold {ess:.0f} effective draws, and should hold at least {LEAST_ESS}"
    if not started_apart(n_states, size):
        return "the chains started too close together to tell whether they have mixed"
    return None
