"""A study: the samples that are compared, all that is known of them, and their design."""

import itertools
import warnings
from collections.abc import Hashable
from dataclasses import dataclass

import numpy as np

from jaxrel._options import option
from jaxrel.analysis.comparing.common_size import Choice, Rarefied, choose
from jaxrel.analysis.comparing.design import Design, design_of, fit_of
from jaxrel.analysis.comparing.permutations import Outcome
from jaxrel.analysis.comparing.rarefaction import Coverage
from jaxrel.analysis.comparing.variables import (
    Column,
    Covariates,
    PerSampleValues,
    column_of,
    covariate_matrix,
    covariates_of,
    n_subjects,
    trend_hint,
    variable_of,
)
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.options import one_of
from jaxrel.records.display import sample_names
from jaxrel.records.groups import Comparison, Contrast

_FEWEST_FOR_A_SLOPE = 3


@dataclass(frozen=True)
class Study:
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

    def comparison(self, statistic: str, rarefied: Rarefied, test: Outcome, level: float) -> Comparison:
        """The record of a `test`."""
        rows = self.choice.rows
        listed_names = self.names.tolist()
        figures = np.transpose([test.difference, test.low, test.high, test.p_value]).tolist()
        pairs = itertools.combinations(self.groups, 2)
        difference, low, high, p_value = figures[test.clearest]
        return Comparison(
            statistic=statistic,
            groups=self.groups,
            means=self._means(rarefied.values, test),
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
            values=rarefied.values,
            size=self.choice.size,
            coverage=self.choice.coverage,
            left_out={listed_names[row]: reason for row, reason in sorted(self.choice.reasons.items())},
            design=self.design.kind,
            variable=None if self.groups else self.variable[rows],
            variable_name=self.variable_name,
            subjects=None if self.subjects is None else self.subjects[rows],
            covariates=self.covariates,
            least_count=self.choice.least_count,
            base=rarefied.base,
            n_resamples=rarefied.n_resamples,
        )

    def _means(self, values: np.ndarray, test: Outcome) -> np.ndarray:
        """The groups' means that have the test's differences, and average to the mean of all units."""
        if not self.groups:
            return np.empty(0)
        effects = np.append(0, test.difference)[: len(self.groups)]
        of_units = self.design.averaged(values[:, None])[:, 0]
        return effects + np.mean(of_units - effects[self.design.variable.astype(int)])


def _refuse_missing(batch: Batch, columns: list[Column]) -> None:
    for column in columns:
        if column.absent.any():
            remedy = option('missing="drop"')
            raise ValueError(f"{batch.called(column.absent)} no {column.name}; pass {remedy} to leave such samples out")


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


def study_of(
    batch: Batch,
    groups: PerSampleValues,
    subjects: PerSampleValues | None,
    covariates: "Covariates | None",
    *,
    numeric: bool | None,
    missing: str,
    size: int | None,
    coverage: Coverage,
) -> Study:
    """Check all that is said about the samples, choose among them, and refuse a design that cannot be tested."""
    tested = column_of(batch, groups, "groups", "group")
    owners = None if subjects is None else column_of(batch, subjects, "subjects", "subject")
    others = covariates_of(batch, covariates)
    columns = [tested, *([owners] if owners else []), *others.values()]
    if one_of("missing", missing, ("raise", "drop")) == "raise":
        _refuse_missing(batch, columns)
    subject = owners.levels()[1] if owners else np.arange(batch.n_rows)
    order, variable = variable_of(tested, subject, numeric)
    choice = choose(batch, variable if order else np.zeros(batch.n_rows), columns, size, coverage)
    names = sample_names(batch.names, batch.n_rows)
    _check_replication(choice, names.tolist(), order, variable, subject, "subject" if owners else "sample")
    rows = choice.rows
    design = design_of(variable[rows], len(order), subject[rows], covariate_matrix(list(others.values()), rows))
    fit_of(design, np.ones(len(design.stratum)))  # refuses an untestable design before any long work
    if size is None and coverage in (None, "common"):
        is_shallow = batch.spectrum.valid & ~np.any([column.absent for column in columns], axis=0)
        is_shallow[rows] = False
        message = "far fewer observations or repeats than the rest, so the comparison goes without"
        batch.warn(is_shallow, message, stacklevel=3)
    if design.kind == "two subjects":
        message = "two subjects cannot stand for subjects in general, so the test is about these two alone"
        warnings.warn(f"{message}, and takes the samples of each as independent", RuntimeWarning, stacklevel=3)
    return Study(
        names=names,
        choice=choice,
        groups=order,
        variable=variable,
        variable_name=str(getattr(groups, "name", None) or "variable"),
        subjects=owners.values if owners else None,
        covariates=tuple(others),
        design=design,
    )
