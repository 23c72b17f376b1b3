"""Comparing groups of samples of unequal depth."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Literal, Unpack, overload

import numpy as np

from jaxrel._atomic_write import FilePath
from jaxrel.analysis.comparing import composition
from jaxrel.analysis.comparing.common_size import Rarefied, rarefied
from jaxrel.analysis.comparing.permutations import Plan, compare_divergences, compare_values
from jaxrel.analysis.comparing.rarefaction import Coverage
from jaxrel.analysis.comparing.study import Study, study_of
from jaxrel.analysis.comparing.variables import (
    Covariates,
    PerSampleValues,
)
from jaxrel.analysis.engine.ensembles import Options, RunOptions
from jaxrel.analysis.engine.statistics import SeveralStatistics, Statistic, Statistics, one_or_all
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.options import Seed, check_level, check_values, key_of, nats_per_unit
from jaxrel.records.groups import Comparison
from jaxrel.records.types import Base

_COMPOSITION = "composition"


def _composition(batch: Batch, study: Study, plan: Plan, n_resamples: int | None, base: Base) -> Comparison:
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
    group_size = np.bincount(labels)
    values = np.sum(divergences, axis=1, where=labels == labels[:, None]) / (group_size[labels] - 1)
    means = (np.bincount(labels, values) / group_size)[: len(study.groups)]
    result = study.comparison(_COMPOSITION, Rarefied(values, base, n_drawn), test, plan.level)
    return replace(result, means=means, divergences=divergences)


def _split(statistic: Statistics) -> tuple[list[str], Statistics | None]:
    """The names under which "composition" was asked for, and the statistics of single samples, if any."""
    if isinstance(statistic, Mapping):
        names = [name for name, value in statistic.items() if value == _COMPOSITION]
        rest: Statistics = {name: value for name, value in statistic.items() if name not in names}
    else:
        listed = statistic if isinstance(statistic, list | tuple) else [statistic]
        names = [_COMPOSITION] if _COMPOSITION in listed else []
        rest = [value for value in listed if value != _COMPOSITION]
    return names, None if names and not rest else rest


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
    study = study_of(
        batch, groups, subjects, covariates, numeric=numeric, missing=missing, size=size, coverage=coverage
    )
    of_composition, others = _split(statistic)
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
        for name, at_size in found.items():
            test = compare_values(at_size.values, study.design, plan)
            results[name] = study.comparison(name, at_size, test, plan.level)
    for name in of_composition:
        results[name] = _composition(batch, study, plan, n_resamples, base)
    return one_or_all(results, statistic)
