"""Comparing groups of samples of unequal depth."""

import itertools
import warnings
from collections.abc import Mapping
from contextlib import suppress
from typing import Any, Literal

import numpy as np

from jaxrel.analysis.comparing.permutations import permutation_test
from jaxrel.analysis.comparing.rarefaction import Coverage, check_coverage, own_coverage, sizes_at, subsample_values
from jaxrel.analysis.engine.statistics import Statistics, is_single
from jaxrel.analysis.inputs.containers import masked_as_none
from jaxrel.analysis.inputs.counts import Batch, Counts, as_samples, is_pandas
from jaxrel.analysis.inputs.labels import label_array, label_codes
from jaxrel.analysis.inputs.options import Seed, check_level, check_values, key_of, one_of, whole_number
from jaxrel.records.display import sample_names
from jaxrel.records.groups import Comparison, Contrast
from jaxrel.records.types import Base

MAX_GROUPS = 100
_FAILED = 10  # by default, a sample this many times smaller than is typical does not set the size for all


def _labels(groups: Any) -> np.ndarray:
    """`groups` as an array, in which a tuple is one label and a date stays a date."""
    if isinstance(groups, list | tuple) and any(isinstance(label, tuple) for label in groups):
        return np.fromiter(groups, object)
    labels = label_array(masked_as_none(groups))
    if labels.dtype.kind in "mM" and np.datetime_data(labels.dtype)[0] == "ns":  # tolist() would give integers
        return np.fromiter(labels, object) if labels.ndim == 1 else labels
    return labels


def _group_numbers(batch: Batch, groups: Any, missing: str) -> tuple[tuple[Any, ...], np.ndarray]:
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
        raise ValueError(f'{batch.called(absent)} no group; pass missing="drop" to leave such samples out')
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


def compare(
    counts: Counts,
    groups: Any,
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
) -> Any:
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

    >>> counts = [[9, 1, 0], [80, 9, 1], [8, 2, 0], [4, 3, 3], [30, 30, 40], [3, 4, 3]]
    >>> compare(counts, list("aaabbb"), "resolution").p_value
    0.1
    """
    batch, level = as_samples(counts, allow_empty=True), check_level(level)
    n_permutations = check_values("n_permutations", n_permutations, 1)
    if len(batch.shape) != 1:
        raise ValueError(f"compare takes counts with a row for each sample, so with 2 axes, not {len(batch.shape) + 1}")
    order, labels = _group_numbers(batch, groups, missing)
    own, names = batch.spectrum.sample_size, sample_names(batch.names, len(labels))
    reasons = np.where(own == 0, "it is empty", np.where(labels < 0, "it has no group", "")).astype(object)
    if not (usable := reasons == "").any():
        raise ValueError("every sample that has a group is empty")
    least = usual_size(own[usable], labels[usable]) if size is None else whole_number("size", size, 1)
    if coverage is None or coverage == "common":
        for row in np.flatnonzero(usable & (own < min(least, 2**62))):
            reasons[row] = f"its size is {own[row]:,}, below {least:,}"
    reached = None
    if coverage is not None:
        check_coverage(coverage, size)
        covered = own_coverage(batch)
        reached = float(covered[(reasons == "") & (covered > 0)].min(initial=1) if coverage == "common" else coverage)
        for row in np.flatnonzero((reasons == "") & (covered < reached - 1e-12)):
            reasons[row] = f"its coverage is {covered[row]:z.4f}, below {reached:.4f}"
    rows = np.flatnonzero(reasons == "")
    left_out = {name: reason for name, reason in zip(names.tolist(), reasons, strict=True) if reason}
    n_kept = np.bincount(labels[rows], minlength=len(order))
    if n_kept.min() < 2:
        lost = np.flatnonzero((labels == n_kept.argmin()) & (reasons != ""))
        why = f" (sample {names.tolist()[lost[0]]!r} was left out, as {reasons[lost[0]]})" if len(lost) else ""
        raise ValueError(
            f"group {order[n_kept.argmin()]!r} has {'one sample' if n_kept.min() else 'no samples'} to compare{why};"
            " each needs at least two, to show how its samples vary"
        )
    if size is None and coverage in (None, "common") and (shallow := usable & (reasons != "")).any():
        message = (
            f"{batch.called(shallow)} far fewer observations or repeats than the rest, so the comparison goes without"
        )
        warnings.warn(message, RuntimeWarning, stacklevel=2)
    sizes = np.full(len(rows), least) if reached is None else sizes_at(batch, reached)[rows]
    values = subsample_values(batch, rows, sizes, statistic, n_resamples, seed, prior, n_states, base, progress)
    results = {}
    for name, subsampled in values.items():
        if (undefined := ~np.isfinite(subsampled).all(axis=1)).any():
            where = batch.called(np.isin(np.arange(len(own)), rows[undefined]))
            raise ValueError(f"{where} subsamples on which {name} is not finite; raise the size or choose another")
        test = permutation_test(subsampled, labels[rows], level, n_permutations, key_of(seed), progress)
        figures = np.stack(
            [test.difference, test.difference - test.margin, test.difference + test.margin, test.p_value]
        )
        pairs = zip(itertools.combinations(order, 2), figures.T.tolist(), strict=True)
        contrasts = tuple(Contrast(*pair, *numbers) for pair, numbers in pairs)
        results[name] = Comparison(
            name,
            order,
            test.means,
            *contrasts[test.clearest][2:],
            contrasts=contrasts,
            level=level,
            n_permutations=test.n_permutations,
            exact=test.exact,
            names=names[rows],
            labels=labels[rows],
            values=subsampled.mean(axis=1),
            size=least if reached is None else sizes,
            coverage=reached,
            left_out=left_out,
        )
    return next(iter(results.values())) if is_single(statistic) else results
