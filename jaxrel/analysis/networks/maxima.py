"""The best of several starts, and whether another start found it too."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from jaxrel.analysis.networks.hidden import HiddenFit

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
        best, second = (_standardised(fit.means[: len(moves)][moves]) for fit in self.likeliest)
        alike = np.abs(np.einsum("ta,tb->ab", best, second))
        return np.minimum(alike[linear_sum_assignment(alike, maximize=True)], 1)

    def agree(self, moves: np.ndarray, margin: float) -> bool:
        """Whether the two best starts have the same hidden units, and likelihoods within `margin`."""
        if len(self.likeliest) < 2:
            return False
        best, second = self.likeliest
        near = best.log_likelihood - second.log_likelihood < margin
        return near and bool(self.reproducibility(moves).min() >= _SAME_COURSE)


def _standardised(means: np.ndarray) -> np.ndarray:
    """Columns of mean 0 and length 1; or zeros, where one is constant or has diverged."""
    centred = means - means.mean(axis=0)
    length = np.sqrt(np.square(centred).sum(axis=0))
    return np.divide(centred, length, out=np.zeros(centred.shape), where=length > 0)
