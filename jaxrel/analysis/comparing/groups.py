"""Comparing groups of samples of unequal depth."""

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from contextlib import suppress
from typing import Literal, NamedTuple, TypeAlias, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from jaxrel._atomic_write import FilePath
from jaxrel._options import option
from jaxrel.analysis.comparing.permutations import Test, permutation_test
from jaxrel.analysis.comparing.rarefaction import (
    COVERAGE_ROUNDING,
    Coverage,
    check_coverage,
    own_coverage,
    sizes_at,
    subsamples,
)
from jaxrel.analysis.engine.ensembles import Options, RunOptions
from jaxrel.analysis.engine.statistics import SeveralStatistics, Statistic, Statistics, one_or_all
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.containers import is_pandas, masked_as_none
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.labels import label_array, label_codes
from jaxrel.analysis.inputs.options import Seed, check_level, check_values, key_of, one_of, whole_number
from jaxrel.records.display import sample_names
from jaxrel.records.groups import Comparison, Contrast
from jaxrel.records.types import Base

Groups: TypeAlias = ArrayLike | Sequence[Hashable] | Mapping[Hashable, Hashable]

MAX_GROUPS = 100
_FAILED = 10  # by default, a sample this many times smaller than is typical does not set the size for all


def _labels(groups: Groups) -> np.ndarray:
    """`groups` as an array, in which a tuple is one label and a date stays a date."""
    if isinstance(groups, list | tuple) and any(isinstance(label, tuple) for label in groups):
        return np.fromiter(groups, object)
    labels = label_array(masked_as_none(groups))
    if labels.dtype.kind in "mM" and np.datetime_data(labels.dtype)[0] == "ns":  # tolist() would give integers
        return np.fromiter(labels, object) if labels.ndim == 1 else labels
    return labels


def _group_numbers(batch: Batch, groups: Groups, missing: str) -> tuple[tuple[Hashable, ...], np.ndarray]:
    """The groups in order, and the position among them of each sample's; -1 if it has none."""
    names = sample_names(batch.names, batch.n_rows).tolist()
    categories = getattr(getattr(groups, "dtype", None), "categories", None)
    if is_pandas(groups, "Series") and batch.names is not None and groups.index.tolist() != names:
        if groups.index.has_duplicates:
            raise ValueError("groups names a sample twice; give each sample one group")
        only_numbered = groups.index.tolist() == list(range(len(groups))) and not groups.index.isin(names).any()
        groups = groups if only_numbered else dict(groups.items())
    labels = np.fromiter(map(groups.get, names), object) if isinstance(groups, Mapping) else _labels(groups)
    if labels.shape != (len(names),):
        given = f"{len(labels):,} labels" if labels.ndim == 1 else f"shape {labels.shape}"
        raise ValueError(f"groups has {given}, but there are {len(names):,} samples; give one label for each sample")
    absent = label_codes(labels)[1]
    if one_of("missing", missing, ("raise", "drop")) == "raise" and absent.any():
        remedy = option('missing="drop"')
        raise ValueError(f"{batch.called(absent)} no group; pass {remedy} to leave such samples out")
    found = list(dict.fromkeys(labels[~absent].tolist()))
    with suppress(TypeError):  # labels that cannot be ordered stay as they came
        found = sorted(found, key=None if categories is None else categories.get_loc)
    if not 2 <= len(found) <= MAX_GROUPS:
        raise ValueError(f"a comparison needs from 2 to {MAX_GROUPS} groups, not {len(found):,}")
    number = {label: index for index, label in enumerate(found)}
    return tuple(found), np.array([-1 if gap else number[x] for x, gap in zip(labels.tolist(), absent, strict=True)])


def usual_size(sample_size: np.ndarray, labels: np.ndarray) -> int:
    """The smallest size, apart from samples under a tenth of the median of the shallowest group."""
    typical = min(np.median(sample_size[labels == label]) for label in np.unique(labels))
    return int(sample_size[sample_size >= typical / _FAILED].min())


class _Choice(NamedTuple):
    """Which samples are compared, and at which size."""

    rows: np.ndarray
    size: np.ndarray | int
    """Common to all, or each one's at a common `coverage`."""
    coverage: float | None
    reasons: dict[int, str]
    """Why each of the other rows is left out."""


def _choose(batch: Batch, labels: np.ndarray, size: int | None, coverage: Coverage) -> _Choice:
    own = batch.spectrum.sample_size
    is_kept = np.ones(batch.n_rows, bool)
    reasons = {}

    def leave_out(unfit: np.ndarray, reason: Callable[[int], str]) -> None:
        reasons.update({row: reason(row) for row in np.flatnonzero(is_kept & unfit).tolist()})
        is_kept[unfit] = False

    leave_out(own == 0, lambda _: "it is empty")
    leave_out(labels < 0, lambda _: "it has no group")
    if not is_kept.any():
        raise ValueError("every sample that has a group is empty")
    if coverage is not None:
        check_coverage(coverage, size)
    least = usual_size(own[is_kept], labels[is_kept]) if size is None else whole_number("size", size, 1)
    if coverage in (None, "common"):
        leave_out(own < min(least, 2**62), lambda row: f"its size is {own[row]:,}, below {least:,}")
    if coverage is None:
        return _Choice(np.flatnonzero(is_kept), least, None, reasons)
    covered = own_coverage(batch)
    reached = float(covered[is_kept & (covered > 0)].min(initial=1) if coverage == "common" else coverage)
    is_short = covered < reached - COVERAGE_ROUNDING
    leave_out(is_short, lambda row: f"its coverage is {covered[row]:z.4f}, below {reached:.4f}")
    return _Choice(np.flatnonzero(is_kept), sizes_at(batch, reached)[is_kept], reached, reasons)


def _check_groups(choice: _Choice, order: tuple[Hashable, ...], labels: np.ndarray, names: list[Hashable]) -> None:
    """Refuse a group that is left with fewer than two samples."""
    n_kept = np.bincount(labels[choice.rows], minlength=len(order))
    group = n_kept.argmin()
    if n_kept[group] >= 2:
        return
    lost = [row for row in sorted(choice.reasons) if labels[row] == group]
    why = f" (sample {names[lost[0]]!r} was left out, as {choice.reasons[lost[0]]})" if lost else ""
    raise ValueError(
        f"group {order[group]!r} has {'one sample' if n_kept[group] else 'no samples'} to compare{why};"
        " each needs at least two, to show how its samples vary"
    )


def _contrasts(test: Test, order: tuple[Hashable, ...]) -> tuple[Contrast, ...]:
    figures = np.stack([test.difference, test.difference - test.margin, test.difference + test.margin, test.p_value])
    pairs = itertools.combinations(order, 2)
    return tuple(Contrast(*pair, *numbers) for pair, numbers in zip(pairs, figures.T.tolist(), strict=True))


class _Options(Options, total=False):
    size: int | None
    coverage: Coverage
    level: float
    n_resamples: int
    n_permutations: int
    missing: Literal["raise", "drop"]


@overload
def compare(
    counts: Counts, groups: Groups, statistic: Statistic, seed: Seed = ..., **options: Unpack[_Options]
) -> Comparison: ...
@overload
def compare(
    counts: Counts, groups: Groups, statistic: SeveralStatistics, seed: Seed = ..., **options: Unpack[_Options]
) -> dict[str, Comparison]: ...
def compare(
    counts: Counts,
    groups: Groups,
    statistic: Statistics,
    seed: Seed = 0,
    *,
    size: int | None = None,
    coverage: Coverage = None,
    level: float = 0.95,
    n_resamples: int = 100,
    n_permutations: int = 9999,
    missing: Literal["raise", "drop"] = "raise",
    prior: float = 1.0,
    n_states: int | None = None,
    base: Base = None,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
) -> Comparison | dict[str, Comparison]:
    """Whether a statistic differs between groups of samples: a `Comparison`, or for a list of statistics a dict.

    Samples are brought to a common size, and then permuted among the groups. They must be independent of each other.

    Args:
        counts: A batch with a row for each sample; or a list or a dict of samples, each in any form.
        groups: A label for each sample. A mapping is matched to the samples by name, and so is a Series if they have
            names; beside an array or a list its index is ignored. A difference is the later label's mean less the
            earlier one's, in sorted order or in that of a pandas Categorical.
        statistic: As in `bootstrap`, like the options that are not listed here.
        seed: An int or a JAX key.
        size: The common size; smaller samples are left out. By default it is that of the smallest sample, not
            counting any under a tenth of the shallowest group's median.
        coverage: In place of a size, a common estimated coverage, as in `rarefy`.
        level: How often the interval should hold the true difference at this size.
        n_resamples: Subsamples of each sample.
        n_permutations: Random assignments of the samples to the groups. If there are no more, all are tried.
        missing: Whether to "raise" an error for a sample with no group, or to "drop" it.
        checkpoint: A file in which to save the subsamples, as in `bootstrap`.

    >>> counts = [[9, 1, 0], [80, 9, 1], [8, 2, 0], [4, 3, 3], [30, 30, 40], [3, 4, 3]]
    >>> compare(counts, list("aaabbb"), "resolution").p_value
    0.1
    """
    batch = as_batch(counts, "multivariate_hypergeometric", allow_empty=True)
    level = check_level(level)
    n_permutations = check_values("n_permutations", n_permutations, 1)
    if len(batch.shape) != 1:
        raise ValueError(f"compare takes counts with a row for each sample, so with 2 axes, not {len(batch.shape) + 1}")
    order, labels = _group_numbers(batch, groups, missing)
    names = sample_names(batch.names, batch.n_rows)
    listed_names = names.tolist()
    choice = _choose(batch, labels, size, coverage)
    _check_groups(choice, order, labels, listed_names)
    rows = choice.rows
    every_row = np.arange(batch.n_rows)
    is_shallow = (batch.spectrum.sample_size > 0) & (labels >= 0) & ~np.isin(every_row, rows)
    if size is None and coverage in (None, "common"):
        message = "far fewer observations or repeats than the rest, so the comparison goes without"
        batch.warn(is_shallow, message, stacklevel=2)
    sizes = np.full(len(rows), choice.size)
    options = RunOptions(progress, checkpoint)
    ensemble = subsamples(
        batch, rows, sizes, statistic, n_resamples, seed, prior=prior, n_states=n_states, base=base, options=options
    )
    results = {}
    for name, subsampled in ensemble.run().items():
        if (undefined := ~np.isfinite(subsampled).all(axis=1)).any():
            where = batch.called(np.isin(every_row, rows[undefined]))
            raise ValueError(f"{where} subsamples on which {name} is not finite; raise the size or choose another")
        test = permutation_test(subsampled, labels[rows], level, n_permutations, key_of(seed), progress)
        contrasts = _contrasts(test, order)
        clearest = contrasts[test.clearest]
        results[name] = Comparison(
            statistic=name,
            groups=order,
            means=test.means,
            difference=clearest.difference,
            low=clearest.low,
            high=clearest.high,
            p_value=clearest.p_value,
            contrasts=contrasts,
            level=level,
            n_permutations=test.n_permutations,
            exact=test.exact,
            names=names[rows],
            labels=labels[rows],
            values=subsampled.mean(axis=1),
            size=choice.size,
            coverage=choice.coverage,
            left_out={listed_names[row]: reason for row, reason in sorted(choice.reasons.items())},
            base=ensemble.base_of(name),
        )
    return one_or_all(results, statistic)
