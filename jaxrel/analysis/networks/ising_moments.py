"""The moments of spins, and what both ways of matching them share."""

from typing import NamedTuple

import numpy as np

from jaxrel.analysis.engine.minimize import Ending
from jaxrel.kernels.networks.equilibrium import IsingModel, IsingMoments
from jaxrel.records.equilibrium import MomentMatch

_WALL = 30.0  # nats for each unit beyond the numbers that were up together; far more than couplings can repay


class Observed(NamedTuple):
    """What a fit needs to know of the data."""

    moments: IsingMoments
    n: int

    @property
    def varies(self) -> np.ndarray:
        """Which units ever change."""
        return np.abs(self.moments.means) < 1

    @property
    def free_fields(self) -> np.ndarray:
        """The fields of independent units with the data's rates, kept finite by half an observation either way."""
        return np.arctanh(self.moments.means * self.n / (self.n + 1))

    @property
    def walls(self) -> np.ndarray:
        """A potential that is flat over the numbers of units that were up together, and shuts out all others."""
        seen = np.flatnonzero(self.moments.activity)
        n_up = np.arange(len(self.moments.activity))
        return -_WALL * np.abs(n_up - n_up.clip(seen[0], seen[-1]))


class Solution(NamedTuple):
    """What a method gives."""

    model: IsingModel
    ending: Ending
    log_likelihood: float
    moments: IsingMoments | None = None
    entropy: float = np.nan
    entropy_error: float = np.nan
    is_trapped: bool = False
    """Whether the model has modes between which Gibbs chains do not pass."""


def without_trend(model: IsingModel, observed: Observed) -> IsingModel:
    """The same distribution, with the parabola that best fits the potential over the data moved out of it.

    A line in the potential is a field on every unit, and a square is a coupling of every pair. So only this choice
    gives the couplings a meaning.
    """
    if model.potential is None:
        return model
    n_units = len(model.fields)
    total = 2 * np.arange(n_units + 1) - n_units
    powers = np.vander(total, 3)
    weights = np.sqrt(observed.moments.activity)
    trend = np.linalg.lstsq(weights[:, None] * powers, weights * model.potential, rcond=None)[0]
    square, line, _ = trend
    return IsingModel(
        couplings=model.couplings + 2 * square * (1 - np.eye(n_units)),
        fields=model.fields + line,
        potential=model.potential - np.polyval(trend, total),
    )


def compare_moments(observed: Observed, found: IsingMoments) -> dict[str, MomentMatch]:
    """The `rates`, `covariances` and `activity` of the data and of a model. No error is below one observation."""
    data, n = observed
    i, j = np.triu_indices(len(data.means), 1)

    def covariances(moments: IsingMoments) -> np.ndarray:
        return np.asarray(moments.products[i, j] - moments.means[i] * moments.means[j])

    def chances(seen: np.ndarray, model: np.ndarray) -> MomentMatch:
        return MomentMatch(seen, model, np.sqrt((seen * (1 - seen) + 1 / n) / n))

    seen = covariances(data)
    first, second = data.means[i], data.means[j]
    variance = (1 - first**2) * (1 - second**2) + 4 * first * second * seen - seen**2  # of the centred spins' product
    return {
        "rates": chances(np.asarray(1 + data.means) / 2, np.asarray(1 + found.means) / 2),
        "covariances": MomentMatch(seen, covariances(found), np.sqrt((variance + 4**2 / n) / n)),
        "activity": chances(np.asarray(data.activity), np.asarray(found.activity)),
    }
