"""Comparing groups of samples of unequal depth."""

import itertools
import warnings
from collections.abc import Hashable, Mapping
from dataclasses import dataclass
from typing import Literal, Unpack, overload

import numpy as np

from jaxrel._atomic_write import FilePath
from jaxrel._options import option
from jaxrel.analysis.comparing import composition
from jaxrel.analysis.comparing.common_size import Choice, choose, rarefied
from jaxrel.analysis.comparing.design import Design, design_of, fit_of
from jaxrel.analysis.comparing.permutations import Outcome, Plan, compare_divergences, compare_values
from jaxrel.analysis.comparing.rarefaction import Coverage
from jaxrel.analysis.comparing.variables import (
    Covariates,
    PerSampleValues,
    column_of,
    covariate_matrix,
    covariates_of,
    n_subjects,
    trend_hint,
    variable_of,
)
from jaxrel.analysis.engine.ensembles import Options, RunOptions
from jaxrel.analysis.engine.statistics import SeveralStatistics, Statistic, Statistics, one_or_all
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.options import Seed, check_level, check_values, key_of, nats_per_unit, one_of
from jaxrel.records.display import sample_names
from jaxrel.records.groups import Comparison, Contrast
from jaxrel.records.types import Base

_COMPOSITION = "composition"
_FEWEST_FOR_A_SLOPE = 3


@dataclass(frozen=True)
class _Study:
    """The chosen samples, and what is known of every sample."""

    names: np.ndarray
    choice: Choice
    groups: tuple[Hashable, ...]
    variable: np.ndarray
    """A position in `groups`, or a number if there are none."""
    variable_name: str
    subjects: np.ndarray | None
    covariates: tuple[str, ...]
    design: Design

    @property
    def labels(self) -> np.ndarray:
        """The group of each chosen sample; 0 if there are no groups."""
        return self.variable[self.choice.rows] if self.groups else np.zeros(len(self.choice.rows), int)

    def comparison(
        self, statistic: str, values: np.ndarray, test: Outcome, level: float, **fields: object
    ) -> Comparison:
        """The record of a `test`, with any further `fields`."""
        rows = self.choice.rows
        listed_names = self.names.tolist()
        figures = np.transpose([test.difference, test.low, test.high, test.p_value]).tolist()
        pairs = itertools.combinations(self.groups, 2)
        difference, low, high, p_value = figures[test.clearest]
        return Comparison(
            statistic=statistic,
            groups=self.groups,
            difference=difference,
            low=low,
            high=high,
            p_value=p_value,
            contrasts=tuple(Contrast(*pair, *numbers) for pair, numbers in zip(pairs, figures, strict=False)),
            level=level,
            n_permutations=test.n_permutations,
            exact=test.exact,
            names=self.names[rows],
            labels=self.labels,
            values=values,
            size=self.choice.size,
            coverage=self.choice.coverage,
            left_out={listed_names[row]: reason for row, reason in sorted(self.choice.reasons.items())},
            design=self.design.kind,
            variable=None if self.groups else self.variable[rows],
            variable_name=self.variable_name,
            subjects=None if self.subjects is None else self.subjects[rows],
            covariates=self.covariates,
            least_count=self.choice.least_count,
            **fields,  # type: ignore[arg-type]
        )

    def means(self, values: np.ndarray, test: Outcome) -> np.ndarray:
        """The groups' means that have the test's differences, and average to the mean of all units."""
        effects = np.append(0, test.difference)[: len(self.groups)]
        if not self.groups:
            return effects
        return effects + np.mean(
            self.design.averaged(values[:, None])[:, 0] - effects[self.design.variable.astype(int)]
        )


def _check_replication(
    choice: Choice,
    names: list[Hashable],
    groups: tuple[Hashable, ...],
    variable: np.ndarray,
    subject: np.ndarray,
    unit: str,
) -> None:
    """Refuse a group that is left with fewer than two samples or subjects, or a slope with too few."""
    rows = choice.rows
    lost = sorted(choice.reasons)
    if groups:
        found = n_subjects(variable[rows], subject[rows])
        n_kept = np.pad(found, (0, len(groups) - len(found)))
        group = n_kept.argmin()
        if n_kept[group] >= 2:
            return
        lost = [row for row in lost if variable[row] == group]
        problem = f"group {groups[group]!r} has {f'one {unit}' if n_kept[group] else f'no {unit}s'} to compare"
        need = f"each needs at least two, to show how its {unit}s vary{trend_hint(groups)}"
    elif len(rows) < _FEWEST_FOR_A_SLOPE or len(set(subject[rows])) < 2 or np.ptp(variable[rows]) == 0:
        problem = f"there are too few {unit}s or values to show a trend"
        need = "it needs two values, three samples and two subjects"
    else:
        return
    why = f" (sample {names[lost[0]]!r} was left out, as {choice.reasons[lost[0]]})" if lost else ""
    raise ValueError(f"{problem}{why}; {need}")


def _study(
    batch: Batch,
    groups: PerSampleValues,
    subjects: PerSampleValues | None,
    covariates: "Covariates | None",
    *,
    numeric: bool | None,
    missing: str,
    size: int | None,
    coverage: Coverage,
) -> _Study:
    """Check all that is said about the samples, choose among them, and refuse a design that cannot be tested."""
    tested = column_of(batch, groups, "groups", "group")
    owners = None if subjects is None else column_of(batch, subjects, "subjects", "subject")
    others = covariates_of(batch, covariates)
    columns = [tested, *([owners] if owners else []), *others.values()]
    for column in columns if one_of("missing", missing, ("raise", "drop")) == "raise" else ():
        if column.absent.any():
            remedy = option('missing="drop"')
            raise ValueError(f"{batch.called(column.absent)} no {column.name}; pass {remedy} to leave such samples out")
    subject = owners.levels()[1] if owners else np.arange(batch.n_rows)
    order, variable = variable_of(tested, subject, numeric)
    choice = choose(batch, variable if order else np.zeros(batch.n_rows), columns, size, coverage)
    names = sample_names(batch.names, batch.n_rows)
    _check_replication(choice, names.tolist(), order, variable, subject, "subject" if owners else "sample")
    rows = choice.rows
    design = design_of(variable[rows], len(order), subject[rows], covariate_matrix(list(others.values()), rows))
    fit_of(design, np.ones(len(design.stratum)))  # before any long work
    if size is None and coverage in (None, "common"):
        is_shallow = batch.spectrum.valid & ~np.any([column.absent for column in columns], axis=0)
        is_shallow[rows] = False
        message = "far fewer observations or repeats than the rest, so the comparison goes without"
        batch.warn(is_shallow, message, stacklevel=3)
    if design.kind == "two subjects":
        message = "two subjects cannot stand for subjects in general, so the test is about these two alone"
        warnings.warn(f"{message}, and takes the samples of each as independent", RuntimeWarning, stacklevel=3)
    name = str(getattr(groups, "name", None) or "variable")
    return _Study(names, choice, order, variable, name, owners.values if owners else None, tuple(others), design)


def _composition(batch: Batch, study: _Study, plan: Plan, n_resamples: int | None, base: Base) -> Comparison:
    """Whether the groups hold the same states in the same shares."""
    if len(study.groups) > composition.MAX_GROUPS:
        raise ValueError(f"compositions can be compared in {composition.MAX_GROUPS} groups, not {len(study.groups)}")
    choice = study.choice
    unit = nats_per_unit(base, np.asarray(choice.size))
    divergences, n_drawn = composition.divergences_at_size(batch, choice, n_resamples, plan.key, plan.progress)
    test = compare_divergences(composition.with_noise(divergences, batch, choice) / unit, study.design, plan)
    if study.groups:
        test = test._replace(high=np.minimum(test.high, np.maximum(np.log(2) / unit, test.difference)))
    divergences = np.maximum(divergences, 0) / unit
    labels = study.labels
    values = np.sum(divergences, axis=1, where=labels == labels[:, None]) / (np.bincount(labels)[labels] - 1)
    means = (np.bincount(labels, values) / np.bincount(labels))[: len(study.groups)]
    fields = {"means": means, "base": base, "n_resamples": n_drawn, "divergences": divergences}
    return study.comparison(_COMPOSITION, values, test, plan.level, **fields)


def _others(statistic: Statistics) -> tuple[list[str], Statistics | None]:
    """The names under which "composition" was asked for, and the statistics of single samples, if any."""
    if isinstance(statistic, Mapping):
        names = [name for name, value in statistic.items() if value == _COMPOSITION]
        rest: Statistics = {name: value for name, value in statistic.items() if name not in names}
    else:
        listed = statistic if isinstance(statistic, list | tuple) else [statistic]
        rest = [value for value in listed if value != _COMPOSITION]
        names = [_COMPOSITION] * (len(rest) < len(listed))
    return names, rest if rest or not names else None


class _Options(Options, total=False):
    subjects: PerSampleValues | None
    covariates: "Covariates | None"
    numeric: bool | None
    size: int | None
    coverage: Coverage
    level: float
    n_resamples: int | None
    n_permutations: int
    missing: Literal["raise", "drop"]


@overload
def compare(
    counts: Counts, groups: PerSampleValues, statistic: Statistic, seed: Seed = ..., **options: Unpack[_Options]
) -> Comparison: ...
@overload
def compare(
    counts: Counts, groups: PerSampleValues, statistic: SeveralStatistics, seed: Seed = ..., **options: Unpack[_Options]
) -> dict[str, Comparison]: ...
def compare(
    counts: Counts,
    groups: PerSampleValues,
    statistic: Statistics,
    seed: Seed = 0,
    *,
    subjects: PerSampleValues | None = None,
    covariates: "Covariates | None" = None,
    numeric: bool | None = None,
    size: int | None = None,
    coverage: Coverage = None,
    level: float = 0.95,
    n_resamples: int | None = None,
    n_permutations: int = 9999,
    missing: Literal["raise", "drop"] = "raise",
    prior: float = 1.0,
    n_states: int | None = None,
    base: Base = None,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
) -> Comparison | dict[str, Comparison]:
    """Whether a statistic differs between groups of samples: a `Comparison`, or for a list of statistics a dict.

    Samples are brought to a common size, and filtered alike if their table was. Then they are permuted as the design
    allows. The interval leaves out 0 exactly when the p-value is at most 1 - `level`.

    Args:
        counts: A batch with a row for each sample; or a list or a dict of samples, each in any form.
        groups: A label for each sample. A mapping is matched to the samples by name, and so is a Series if they have
            names; beside an array or a list its index is ignored. A difference is the later label's mean less the
            earlier one's, in sorted order or in that of a pandas Categorical.
        statistic: As in `bootstrap`, like the options that are not listed here. "composition" tests whether the groups
            hold the same states in the same shares.
        seed: An int or a JAX key.
        subjects: Whom or where each sample is from, given as `groups` are, for paired and repeated measures. Without
            it the samples must be independent of each other.
        covariates: What to adjust for: one value for each sample, an array with a row for each, or a DataFrame or a
            dict of such columns. A number gets a slope, and anything else a mean for each of its values.
        numeric: Whether `groups` is a measurement, whose slope is tested. By default numbers are taken so if three of
            them occur in one subject each, and so cannot be groups.
        size: The common size; smaller samples are left out. By default it is that of the smallest sample, not
            counting any under a quarter of the shallowest group's median.
        coverage: In place of a size, a common estimated coverage, as in `rarefy`.
        level: How often the interval should hold the true difference at this size.
        n_resamples: Subsamples of each sample, drawn by `seed`. By default the mean is exact, or else from as many
            subsamples as it needs, which are the same for every seed.
        n_permutations: Random arrangements of the samples. If there are no more, all are tried.
        missing: Whether to "raise" an error for a sample with no group, subject or covariate, or to "drop" it.
        checkpoint: A file in which to save the subsamples, if any are drawn, as in `bootstrap`.

    >>> counts = [[9, 1, 0], [80, 9, 1], [8, 2, 0], [4, 3, 3], [30, 30, 40], [3, 4, 3]]
    >>> compare(counts, list("aaabbb"), "resolution").p_value
    0.1
    """
    batch = as_batch(counts, "multivariate_hypergeometric", allow_empty=True)
    plan = Plan(check_level(level), check_values("n_permutations", n_permutations, 1), key_of(seed), progress)
    if len(batch.shape) != 1:
        raise ValueError(f"compare takes counts with a row for each sample, so with 2 axes, not {len(batch.shape) + 1}")
    study = _study(batch, groups, subjects, covariates, numeric=numeric, missing=missing, size=size, coverage=coverage)
    of_composition, others = _others(statistic)
    results = {}
    if others is not None:
        found = rarefied(
            batch,
            study.choice,
            study.design,
            others,
            n_resamples=n_resamples,
            seed=seed,
            prior=prior,
            n_states=n_states,
            base=base,
            options=RunOptions(progress, checkpoint),
        )
        for name, (values, unit, n_drawn) in found.items():
            test = compare_values(values, study.design, plan)
            fields = {"means": study.means(values, test), "base": unit, "n_resamples": n_drawn}
            results[name] = study.comparison(name, values, test, plan.level, **fields)
    for name in of_composition:
        results[name] = _composition(batch, study, plan, n_resamples, base)
    return one_or_all(results, statistic)
