"""A study's design as a linear model: which samples are averaged, which may trade places, and what is estimated.

A subject's samples that share a value of the tested variable are averaged into one unit. A subject with several units
is a stratum, within which they are permuted. All subjects with one unit, the lone ones, form one more stratum.
"""

import itertools
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from jaxrel.kernels.comparing.groups import LinearModel
from jaxrel.records.groups import DesignKind

_RANK = 1e-7  # a column that adds a smaller share of its length to the others adds nothing
_MOSTLY_BETWEEN = 0.1  # a number with less of its variance within subjects, such as an adult's age, is the subject's
_ESTIMABLE = 0.9  # of a contrast's variance must show in the residuals
# A lone unit's least weight, by the number of subjects with several units. A few of those may agree by chance.
_LEAST_WEIGHT = 4.0 ** -np.arange(11)


def _run_means(rows: np.ndarray, lengths: np.ndarray) -> np.ndarray:
    """The mean of each run of consecutive rows."""
    if len(lengths) == len(rows):
        return rows
    return np.add.reduceat(rows, np.cumsum(lengths) - lengths) / lengths[:, None]


@dataclass(frozen=True)
class Design:
    """The units, in the order of their strata. Those that the design cannot tell apart are neighbours."""

    kind: DesignKind
    samples: np.ndarray
    """The positions of the samples, unit by unit."""
    unit_sizes: np.ndarray
    stratum: np.ndarray
    """Of each unit: 0 for a lone one, and otherwise a number for its subject."""
    variable: np.ndarray
    """Each unit's number, or else its group from 0."""
    covariates: np.ndarray
    n_groups: int
    """0 if the variable is a number."""

    @cached_property
    def stratum_sizes(self) -> np.ndarray:
        """The units in each stratum."""
        return np.unique(self.stratum, return_counts=True)[1]

    @property
    def is_lone(self) -> np.ndarray:
        """Whether each unit is its subject's only one."""
        return self.stratum == 0

    def averaged(self, rows: np.ndarray) -> np.ndarray:
        """From a row for each sample to one for each unit."""
        return _run_means(rows[self.samples], self.unit_sizes)

    def centred(self, rows: np.ndarray) -> np.ndarray:
        """The units' `rows`, less the mean of their stratum."""
        return rows - np.repeat(_run_means(rows, self.stratum_sizes), self.stratum_sizes, axis=0)

    def scale(self, squares: np.ndarray) -> np.ndarray:
        """What to multiply each unit by, so that lone ones vary no more than those within a subject.

        `squares` are the squared distances from the strata's means, so no permutation changes the result.
        """
        n_lone = self.is_lone.sum()
        between = squares[self.is_lone].sum() / max(n_lone - 1, 1)
        if self.is_lone.all() or between <= 0:
            return np.ones(len(squares))
        n_repeated = len(self.stratum_sizes) - 1
        within = squares[~self.is_lone].sum() / (len(squares) - n_lone - n_repeated)
        weight = np.clip(within / between, _LEAST_WEIGHT.take(n_repeated, mode="clip"), 1)
        return np.where(self.is_lone, np.sqrt(weight), 1)


def design_of(variable: np.ndarray, n_groups: int, subject: np.ndarray, covariates: np.ndarray) -> Design:
    """The design of samples with these values of the tested `variable`, these subjects and these rows of covariates."""
    subject = np.unique(subject, return_inverse=True)[1]
    n_samples = np.bincount(subject)
    if not n_groups:
        subjects_mean = (np.bincount(subject, variable) / n_samples)[subject]
        if np.var(variable - subjects_mean) < _MOSTLY_BETWEEN * np.var(variable):
            variable = subjects_mean
    cells, unit, unit_sizes = np.unique(np.c_[subject, variable], axis=0, return_inverse=True, return_counts=True)
    owner = cells[:, 0].astype(int)
    is_lone = np.bincount(owner)[owner] == 1
    lone_ones_differ = len(set(cells[is_lone, 1])) > 1
    kind: DesignKind = "between" if is_lone.all() else "mixed" if lone_ones_differ else "within"
    if len(n_samples) == len(variable):
        kind = "independent"
    elif len(n_samples) == 2 and not is_lone.any():
        # Two subjects cannot show how an effect varies among subjects, so the test is about these two.
        apart = design_of(variable, n_groups, np.arange(len(subject)), np.c_[covariates, subject])
        return replace(apart, kind="two subjects")
    stratum = np.where(is_lone, 0, owner + 1)
    means = _run_means(covariates[np.argsort(unit, kind="stable")], unit_sizes)
    order = np.lexsort([*means.T, cells[:, 1], stratum])
    samples = np.argsort(np.argsort(order)[unit], kind="stable")
    return Design(kind, samples, unit_sizes[order], stratum[order], cells[order, 1], means[order], n_groups)


def _orthonormal(columns: np.ndarray) -> np.ndarray:
    """A basis for `columns`, whose lengths are at most 1."""
    basis, lengths, _ = np.linalg.svd(columns, full_matrices=False)
    return basis[:, lengths > _RANK]


def _lengths(columns: np.ndarray) -> np.ndarray:
    """Of each column about its mean; infinite if that is only rounding."""
    lengths = np.sqrt(len(columns)) * columns.std(axis=0)
    return np.where(columns.std(axis=0) > 1e-13 * np.abs(columns).max(axis=0), lengths, np.inf)


def _pairs(n_groups: int) -> np.ndarray:
    """A column for each pair of groups, which takes the second's coefficient less the first's. Group 0 has none."""
    first, second = np.transpose(list(itertools.combinations(range(n_groups), 2)))
    return (np.eye(n_groups)[:, second] - np.eye(n_groups)[:, first])[1:]


def _raised(remainder: np.ndarray) -> np.ndarray:
    """What undoes the shrinking of residuals, of whose variance a fit leaves this `remainder`; 0 if it leaves none."""
    return np.where(remainder > _RANK, np.maximum(remainder, _RANK) ** -0.5, 0)


def _error_weights(weights: np.ndarray, basis: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """(I - H)^(-1/2) times the weights, with each cluster's own block of the hat matrix H."""
    raised = weights * _raised(1 - np.sum(basis**2, axis=1))[:, None]
    for start, stop in itertools.pairwise([*starts, len(basis)]):
        if stop - start > 1:
            directions, lengths, _ = np.linalg.svd(basis[start:stop], full_matrices=False)
            own = weights[start:stop]
            raised[start:stop] = own + directions * (_raised(1 - lengths**2) - 1) @ (directions.T @ own)
    return raised


def _moments(error_weights: np.ndarray, basis: np.ndarray, starts: np.ndarray) -> tuple[float, float]:
    """The mean of a contrast's estimated variance, and half its variance, if all units were standard normal."""
    own = np.add.reduceat(error_weights**2, starts)
    fitted = np.add.reduceat(error_weights[:, None] * basis, starts)
    lost = np.sum(fitted**2, axis=1)
    return np.sum(own - lost), np.sum(own * (own - 2 * lost)) + np.sum((fitted.T @ fitted) ** 2)


@dataclass(frozen=True)
class Fit:
    """A design that is ready for the kernels."""

    design: Design
    scale: np.ndarray
    nuisance: np.ndarray
    """A basis for the covariates."""
    model: LinearModel

    def adjusted(self, centred: np.ndarray) -> np.ndarray:
        """The units' centred rows, less what the covariates explain. These are what the test permutes."""
        scaled = centred * self.scale[:, None] if self.scale.min() < 1 else centred
        return scaled - self.nuisance @ (self.nuisance.T @ scaled) if self.nuisance.size else scaled


def fit_of(design: Design, scale: np.ndarray) -> Fit:
    """The model of a design whose units are multiplied by `scale`. It refuses a design that cannot be tested."""
    variable = design.variable[:, None]
    tested = (variable == np.arange(1, design.n_groups)).astype(float) if design.n_groups else variable
    lengths = _lengths(tested)
    nuisance = _orthonormal(scale[:, None] * design.centred(design.covariates) / _lengths(design.covariates))
    tested = scale[:, None] * design.centred(tested) / lengths
    what = "the groups" if design.n_groups else "the variable"
    if _orthonormal(tested).shape != tested.shape:
        raise ValueError("some groups share no subject with the others, so the subjects explain how they differ")
    tested -= nuisance @ (nuisance.T @ tested)
    if (tested_basis := _orthonormal(tested)).shape != tested.shape:
        raise ValueError(f"the covariates determine {what}, so their effects cannot be told apart; leave one out")
    basis = np.hstack([tested_basis, nuisance])
    weights = np.linalg.pinv(tested).T / lengths @ (_pairs(design.n_groups) if design.n_groups else np.ones((1, 1)))

    is_first = design.is_lone | (np.diff(design.stratum, prepend=-1) > 0)
    starts = np.flatnonzero(is_first)
    with_mean = np.c_[basis, design.is_lone / np.sqrt(max(design.is_lone.sum(), 1))]
    error_weights = _error_weights(weights, with_mean, starts)
    mean, spread = np.transpose([_moments(column, with_mean, starts) for column in error_weights.T])
    if np.any(mean < _ESTIMABLE * np.sum(weights**2, axis=0)):
        unit = "sample" if design.kind in ("independent", "two subjects") else "subject"
        remedy = f"; it needs more {unit}s" + " or fewer covariates" * bool(nuisance.size)
        raise ValueError(f"the effect of {what} rests on single {unit}s, so nothing shows how far it varies{remedy}")
    cluster = None if is_first.all() else np.cumsum(is_first) - 1
    return Fit(design, scale, nuisance, LinearModel(basis, weights, error_weights, mean**2 / spread, cluster))
