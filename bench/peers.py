"""The same work through other packages."""

import logging
import os
import warnings
from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from bench.plain import sequence_weights


def power_law_test(values: np.ndarray, n_resamples: int) -> float:
    """The fit and the goodness-of-fit bootstrap of Clauset, Shalizi & Newman, through `powerlaw` at its defaults."""
    import powerlaw

    rng = np.random.default_rng(0)
    with warnings.catch_warnings(action="ignore"):
        fit = powerlaw.Fit(values, discrete=True, verbose=0)
        body, distances = values[values < fit.xmin], []
        for n_body in rng.binomial(len(values), len(body) / len(values), n_resamples):
            tail = fit.power_law.generate_random(len(values) - n_body, estimate_discrete=True)
            distances.append(
                powerlaw.Fit(np.append(rng.choice(body, n_body), tail), discrete=True, verbose=0).power_law.D
            )
        return np.sum(np.array(distances) >= fit.power_law.D) / max(n_resamples, 1)


def infomeasure_entropy(labels: np.ndarray, approach: str) -> Callable[[], float]:
    import infomeasure

    logging.getLogger().setLevel(logging.WARNING)  # importing it lowers the level for everyone
    return partial(infomeasure.entropy, labels, approach=approach)


def _regressions(problems: Callable[[Any], tuple[Any, ...]], items: Iterable[Any], c: float) -> list[np.ndarray]:
    """scikit-learn at its default solver and tolerance. A problem per core, with one BLAS thread each, is fastest."""
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    with threadpool_limits(1), warnings.catch_warnings(action="ignore"), ThreadPoolExecutor(os.cpu_count()) as pool:
        return list(pool.map(lambda item: LogisticRegression(C=c).fit(*problems(item)).coef_, items))


def logistic_regressions(spins: np.ndarray) -> np.ndarray:
    """Kinetic couplings, with jaxrel's default penalty."""
    before = spins[:-1].astype(float)
    return np.concatenate(_regressions(lambda after: (before, after), spins[1:].T, 4)) / 2


def history_regressions(spins: np.ndarray, history: int) -> list[np.ndarray]:
    """The same, with each unit's own last `history` spins."""
    before = spins[history - 1 : -1].astype(float)
    own = np.lib.stride_tricks.sliding_window_view(spins[:-2], history - 1, axis=0)
    return _regressions(lambda unit: (np.c_[before, own[:, unit]], spins[history:, unit]), range(spins.shape[1]), 4)


def ising_regressions(spins: np.ndarray) -> list[np.ndarray]:
    """Each unit given the others."""
    rows = spins.astype(float)
    return _regressions(lambda unit: (np.delete(rows, unit, 1), spins[:, unit]), range(spins.shape[1]), 4)


def potts_regressions(codes: np.ndarray, l2: float) -> list[np.ndarray]:
    """Each column given the others, on sparse rows with sequence weights."""
    from sklearn.preprocessing import OneHotEncoder

    weights, encoder = sequence_weights(codes), OneHotEncoder()
    rows = encoder.fit_transform(codes)
    column = np.repeat(np.arange(codes.shape[1]), list(map(len, encoder.categories_)))
    return _regressions(
        lambda i: (rows[:, column != i], codes[:, i], weights),
        np.flatnonzero(np.ptp(codes, axis=0)),
        2 / l2,
    )


def permanova(counts: np.ndarray, groups: np.ndarray) -> float:
    """scikit-bio's test with 9,999 permutations, on SciPy's plug-in Jensen-Shannon distances."""
    from scipy.spatial.distance import pdist
    from skbio import DistanceMatrix
    from skbio.stats import distance

    matrix = DistanceMatrix(pdist(counts.astype(float), "jensenshannon"))
    return distance.permanova(matrix, groups, permutations=9999)["p-value"]
