"""Estimators of information and of divergence on fresh samples, for `convergence`."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import cache, partial
from typing import NamedTuple, TypeAlias

import jax
import numpy as np
from numpy.typing import ArrayLike
from scipy.special import entr

from jaxrel.analysis.engine.statistics import ESTIMATORS, evaluate, settings_for
from jaxrel.analysis.engine.user_functions import name_of
from jaxrel.analysis.information.cells import cells_of, intervals_of
from jaxrel.analysis.information.divergence import divergence
from jaxrel.analysis.information.mutual_information import DEFAULT_METHOD
from jaxrel.analysis.inputs.counts import as_batch
from jaxrel.analysis.inputs.options import host_generator, one_of
from jaxrel.analysis.sampling.sources import as_probabilities


class Sample(NamedTuple):
    """One draw from a population."""

    counts: np.ndarray
    """In the shape of the population's table."""
    arguments: Callable[[], tuple[np.ndarray, np.ndarray]]
    """The same as a `PairEstimator` takes it, which is written out only for those that need it."""


PairEstimator: TypeAlias = Callable[[np.ndarray, np.ndarray], ArrayLike]
"""From x and y, or from two vectors of counts, to an estimate in nats or to (estimate, low, high)."""
_OfMany: TypeAlias = Callable[[Sequence[Sample], "Study"], ArrayLike]
"""Gives the estimates, or those and the ends of their intervals as three rows."""

MAX_PAIRS = 2**27
_VALUES_AT_ONCE = 2**22  # in the samples that are held together


def _information(table: np.ndarray) -> float:
    return max(entr(table.sum(axis=0)).sum() + entr(table.sum(axis=1)).sum() - entr(table).sum(), 0.0)


def _joint(population: ArrayLike) -> np.ndarray:
    if np.ndim(population) != 2:
        raise ValueError("for information, a population is a table of joint probabilities, with a row for each x")
    return as_probabilities(np.ravel(population)).reshape(np.shape(population))


def _two_populations(population: ArrayLike) -> np.ndarray:
    """As the joint probabilities of a sample and a state, whose information is the divergence."""
    rows = as_probabilities(population)
    if rows.shape[:-1] != (2,):
        raise ValueError("for divergence, a population is a pair of vectors of probabilities, over the same states")
    return rows / 2


def _draw_pairs(rng: np.random.Generator, study: "Study") -> Sample:
    counts = rng.multinomial(study.size, study.table.ravel())

    @cache
    def pairs() -> tuple[np.ndarray, np.ndarray]:
        cells = rng.permutation(np.repeat(np.arange(len(counts)), counts))
        return np.divmod(cells, study.table.shape[1])

    return Sample(counts.reshape(study.table.shape), pairs)


def _draw_counts(rng: np.random.Generator, study: "Study") -> Sample:
    counts = rng.multinomial([study.size, max(round(study.size * study.size_ratio), 1)], 2 * study.table)
    return Sample(counts, lambda: (counts[0], counts[1]))


def _by_coincidences(samples: Sequence[Sample], study: "Study") -> ArrayLike:
    return intervals_of([cells_of(*sample.arguments()) for sample in samples], study.level)


def _by_entropies(method: str, samples: Sequence[Sample], study: "Study") -> ArrayLike:
    def entropies(counts: np.ndarray) -> np.ndarray:
        settings = settings_for({}, study.prior, counts.shape[1])
        return evaluate(as_batch(counts, "mutual_information"), ESTIMATORS[method], settings, progress=False)

    tables = np.stack([sample.counts for sample in samples])
    of_x = entropies(np.einsum("sxy->sx", tables))
    of_y = entropies(np.einsum("sxy->sy", tables))
    return of_x + of_y - entropies(tables.reshape(len(tables), -1))


def _by_shared_states(samples: Sequence[Sample], study: "Study") -> ArrayLike:
    results = (divergence(*sample.arguments(), study.level, n_permutations=0) for sample in samples)
    return np.transpose([(result.estimate, result.low, result.high) for result in results])


def _by_frequencies(samples: Sequence[Sample], _: "Study") -> ArrayLike:
    return [_information(counts / counts.sum(axis=1, keepdims=True) / 2) for counts, _ in samples]


def _by_user(function: PairEstimator, samples: Sequence[Sample], _: "Study") -> ArrayLike:
    copies = (map(np.copy, sample.arguments()) for sample in samples)  # it might sort them in place
    values = [np.asarray(function(*arguments)) for arguments in copies]
    if any(value.dtype.kind not in "iuf" or value.shape not in {(), (3,)} & {values[0].shape} for value in values):
        raise ValueError(f"{name_of(function)} must always return one number, or always (estimate, low, high)")
    return np.transpose(values)


class Quantity(NamedTuple):
    """What `convergence` needs to know of information or of divergence."""

    checked: Callable[[ArrayLike], np.ndarray]
    draw: Callable[[np.random.Generator, "Study"], Sample]
    named: Mapping[str, _OfMany]
    defaults: tuple[str, ...]

    def estimator(self, given: str | PairEstimator) -> _OfMany:
        """A named estimator or the user's, as a function of many samples."""
        return partial(_by_user, given) if callable(given) else self.named[one_of("estimator", given, self.named)]


QUANTITIES = {
    "information": Quantity(
        checked=_joint,
        draw=_draw_pairs,
        named={DEFAULT_METHOD: _by_coincidences} | {name: partial(_by_entropies, name) for name in ESTIMATORS},
        defaults=(DEFAULT_METHOD, "plugin", "miller_madow", "chao_wang_jost"),
    ),
    "divergence": Quantity(
        checked=_two_populations,
        draw=_draw_counts,
        named={"shared_states": _by_shared_states, "plugin": _by_frequencies},
        defaults=("shared_states", "plugin"),
    ),
}


@dataclass(frozen=True)
class Study:
    """One population at one sample size."""

    quantity: Quantity
    table: np.ndarray
    size: int
    size_ratio: float
    level: float
    prior: float
    key: jax.Array
    row: int

    @property
    def truth(self) -> float:
        """The population's value, in nats."""
        return _information(self.table)

    def compute(self, estimators: Sequence[_OfMany], first: int, stop: int) -> list[np.ndarray]:
        """Each estimator's values on the samples from `first` up to `stop`, with a row for each sample."""
        step = max(_VALUES_AT_ONCE // max(self.table.size, self.size), 1)
        parts = []
        for start in range(first, stop, step):
            numbers = range(start, min(start + step, stop))
            samples = [self.quantity.draw(host_generator(self.key, self.row, i), self) for i in numbers]
            parts.append([np.asarray(estimator(samples, self), float).T for estimator in estimators])
        return [np.concatenate(column) for column in zip(*parts, strict=True)]
