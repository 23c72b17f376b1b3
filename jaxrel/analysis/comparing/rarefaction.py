"""Statistics at a common size or a common coverage."""

import numbers
from collections.abc import Iterable
from typing import Literal, TypeAlias, Unpack, overload

import numpy as np

from jaxrel._atomic_write import FilePath
from jaxrel.analysis.comparing.extrapolation import KERNEL_NAMES
from jaxrel.analysis.comparing.filtered import filtered_size, size_to_draw
from jaxrel.analysis.dependence.order import series_of
from jaxrel.analysis.engine.ensembles import Ensemble, Options, RunOptions, Units
from jaxrel.analysis.engine.statistics import (
    NAMED,
    Recipe,
    Settings,
    SeveralStatistics,
    Statistic,
    Statistics,
    evaluate,
    one_or_all,
    recipes_of,
    settings_for,
)
from jaxrel.analysis.engine.subsamples import Subsamples
from jaxrel.analysis.estimators.unseen import filtered_rows, filtered_together, least_count
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.options import Seed, check_values, key_of, nats_per_unit, whole_number
from jaxrel.analysis.partitions.tempering import warn_if_untempered
from jaxrel.kernels.comparing.diversity import expected_coverage, size_for_coverage
from jaxrel.kernels.estimators.unseen import looks_filtered
from jaxrel.records.rarefaction import Rarefaction, RarefactionCurve
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base

Coverage: TypeAlias = float | Literal["common"] | None

COVERAGE_ROUNDING = 1e-12  # a sample must reach its own coverage
_CURVE_POINTS = 20
_OWN_COVERAGE = Recipe(
    lambda x: (expected_coverage(x.spectrum, x.spectrum.sample_size), looks_filtered(x.spectrum)), floats_per_class=96
)
_SIZE_FOR_COVERAGE = Recipe(lambda x: size_for_coverage(x.spectrum, x.settings.coverage))


def own_coverage(batch: Batch) -> np.ndarray:
    """Each sample's estimated coverage; 0 for an empty one."""
    coverage, filtered = evaluate(batch, _OWN_COVERAGE)
    if (filtered := filtered | filtered_together(batch)).any():
        raise ValueError(
            f"coverage rests on singletons, and {batch.called(filtered)} far too few for a random sample, as when"
            " rare states were filtered out; use a common size instead"
        )
    return np.nan_to_num(coverage)


def check_coverage(coverage: object, size: int | None) -> None:
    """Refuse a coverage that is no share, or that comes with a size."""
    if size is not None:
        raise ValueError("give a size or a coverage, not both")
    is_share = isinstance(coverage, numbers.Real) and 0 < float(coverage) <= 1
    if not (is_share or (isinstance(coverage, str) and coverage == "common")):
        raise ValueError(f"coverage must be above 0 and at most 1, such as 0.9, or 'common', not {coverage!r}")


def sizes_at(batch: Batch, coverage: float) -> np.ndarray:
    """The size at which each sample's estimated coverage reaches `coverage`."""
    return evaluate(batch, _SIZE_FOR_COVERAGE, Settings(coverage=coverage))


def _refuse_larger(batch: Batch, own: np.ndarray, size: int) -> None:
    if size > int(own.min()):
        raise ValueError(
            f"size is {size:,}, but {batch.called(own < min(size, 2**62))} fewer observations (as few as"
            f" {own.min():,}); a subsample cannot be larger than its sample, so lower the size, leave them out, or"
            " extrapolate"
        )


def subsamples(
    batch: Batch,
    rows: np.ndarray,
    size: np.ndarray,
    statistic: Statistics,
    n_resamples: int,
    seed: Seed,
    *,
    least: int,
    prior: float,
    n_states: int | None,
    base: Base,
    options: RunOptions,
) -> Ensemble:
    """The ensemble of subsamples of the batch's `rows`, each at its own `size`, checked and ready to run.

    Each loses the states that it holds under `least` times, and has its size after that.
    """
    recipes = recipes_of(statistic)
    n = check_values("n_resamples", n_resamples, len(rows) * len(recipes))
    settings = settings_for(recipes, prior, n_states, int(batch.spectrum.n_states.max()))
    warn_if_untempered(batch, recipes, stacklevel=3)
    units = Units(base, nats_per_unit(base, size))
    if NAMED["unseen_mass"] in recipes.values():
        units = units._replace(filtered=filtered_rows(batch)[rows])
    spectra = Spectrum(*(field[rows] for field in batch.spectrum))
    draws = Subsamples(spectra, size_to_draw(spectra, size, least), rows, n, key_of(seed), least)
    return Ensemble(draws, recipes, settings, options, units)


def _spectrum_for_intervals(batch: Batch, name: str, recipe: Recipe) -> Spectrum | None:
    """What a plot needs for the population's intervals, if they exist and hold for means over shuffled subsamples."""
    has_intervals = name in KERNEL_NAMES and recipe is NAMED.get(name)
    return batch.spectrum if has_intervals and not series_of(batch) and not filtered_together(batch).any() else None


@overload
def rarefy(
    counts: Counts,
    statistic: Statistic,
    size: int | None = ...,
    n_resamples: int = ...,
    seed: Seed = ...,
    *,
    coverage: Coverage = ...,
    **options: Unpack[Options],
) -> Rarefaction: ...
@overload
def rarefy(
    counts: Counts,
    statistic: SeveralStatistics,
    size: int | None = ...,
    n_resamples: int = ...,
    seed: Seed = ...,
    *,
    coverage: Coverage = ...,
    **options: Unpack[Options],
) -> dict[str, Rarefaction]: ...
def rarefy(
    counts: Counts,
    statistic: Statistics,
    size: int | None = None,
    n_resamples: int = 1000,
    seed: Seed = 0,
    *,
    coverage: Coverage = None,
    prior: float = 1.0,
    n_states: int | None = None,
    base: Base = None,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
) -> Rarefaction | dict[str, Rarefaction]:
    """A statistic on subsamples drawn without replacement: a `Rarefaction`, or for a list of statistics a dict of them.

    If the table's cells were filtered, so that it has no singletons, each subsample is filtered alike.

    Args:
        counts: One sample or several.
        statistic: As in `bootstrap`, like the options that are not listed here.
        size: The observations in each subsample; by default those of the smallest sample.
        n_resamples: Subsamples of each sample. Asking for more keeps the first ones.
        seed: An int or a JAX key.
        coverage: In place of a size, the estimated share of its population that each subsample should cover.
            "common" is the highest that every sample reaches.

    >>> rarefy([[6, 3, 1], [50, 50, 0]], "n_states", size=10).mean.round(1)
    array([3., 2.])
    """
    batch = as_batch(counts, "multivariate_hypergeometric")
    least = least_count(batch)
    reached = None
    if coverage is None:
        own = filtered_size(batch.spectrum, least)
        size = max(int(own.min()), 1) if size is None else whole_number("size", size, 1)
        _refuse_larger(batch, own, size)
        sizes = np.full(batch.n_rows, size)
    else:
        check_coverage(coverage, size)
        own = own_coverage(batch)
        reached = float(own.min() if coverage == "common" else coverage)
        if (short := (own < reached - COVERAGE_ROUNDING) | (own < COVERAGE_ROUNDING)).any():
            raise ValueError(
                f"{batch.called(short)} an estimated coverage of as little as {own.min():z.4f}, and subsampling cannot"
                " raise it; lower the coverage or leave such samples out"
            )
        sizes = sizes_at(batch, reached)
    rows = np.arange(len(sizes))
    options = RunOptions(progress, checkpoint)
    ensemble = subsamples(
        batch,
        rows,
        sizes,
        statistic,
        n_resamples,
        seed,
        least=least,
        prior=prior,
        n_states=n_states,
        base=base,
        options=options,
    )
    results = {
        name: Rarefaction(
            name,
            batch.unflatten(sizes),
            batch.unflatten(values),
            batch.names,
            reached,
            base=ensemble.base_of(name),
            least_count=least,
            spectrum=_spectrum_for_intervals(batch, name, ensemble.recipes[name]),
        )
        for name, values in ensemble.run().items()
    }
    return one_or_all(results, statistic)


@overload
def rarefaction_curve(
    counts: Counts,
    statistic: Statistic,
    sizes: Iterable[int] | None = ...,
    n_resamples: int = ...,
    seed: Seed = ...,
    **options: Unpack[Options],
) -> RarefactionCurve: ...
@overload
def rarefaction_curve(
    counts: Counts,
    statistic: SeveralStatistics,
    sizes: Iterable[int] | None = ...,
    n_resamples: int = ...,
    seed: Seed = ...,
    **options: Unpack[Options],
) -> dict[str, RarefactionCurve]: ...
def rarefaction_curve(
    counts: Counts,
    statistic: Statistics,
    sizes: Iterable[int] | None = None,
    n_resamples: int = 100,
    seed: Seed = 0,
    *,
    prior: float = 1.0,
    n_states: int | None = None,
    base: Base = None,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
) -> RarefactionCurve | dict[str, RarefactionCurve]:
    """`rarefy` at several sizes: a `RarefactionCurve`, or for a list of statistics a dict of them.

    By default each sample gets 20 sizes that end at its own, closer together where the curve is steep.

    >>> rarefaction_curve([6, 3, 1], "n_states", [1, 10]).mean
    array([1., 3.])
    """
    batch = as_batch(counts, "multivariate_hypergeometric")
    least = least_count(batch)
    own = filtered_size(batch.spectrum, least)[:, None]
    if sizes is None:
        grid = np.clip(np.rint(own * np.linspace(0, 1, _CURVE_POINTS + 1)[1:] ** 2).astype(np.int64), least, own)
        _refuse_larger(batch, own[:, 0], 1)
    else:
        listed = [whole_number("a size", size, 1) for size in (sizes if isinstance(sizes, Iterable) else [sizes])]
        if not listed:
            raise ValueError("sizes is empty")
        _refuse_larger(batch, own[:, 0], max(listed))
        grid = np.tile(listed, own.shape)
    rows = np.repeat(np.arange(len(grid)), grid.shape[1])
    options = RunOptions(progress, checkpoint)
    ensemble = subsamples(
        batch,
        rows,
        grid.ravel(),
        statistic,
        n_resamples,
        seed,
        least=least,
        prior=prior,
        n_states=n_states,
        base=base,
        options=options,
    )
    results = {}
    for name, values in ensemble.run().items():
        samples = batch.unflatten(values.reshape(*grid.shape, -1))
        results[name] = RarefactionCurve(
            name,
            batch.unflatten(grid),
            samples,
            batch.names,
            base=ensemble.base_of(name),
            least_count=least,
            spectrum=_spectrum_for_intervals(batch, name, ensemble.recipes[name]),
        )
    return one_or_all(results, statistic)
