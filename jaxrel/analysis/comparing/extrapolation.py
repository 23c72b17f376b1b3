"""What a sample of any other size would find, and how large it must be to cover the population."""

import numbers
from collections.abc import Iterable
from functools import partial
from typing import Literal, TypeAlias, get_args, overload

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.comparing.clumps import Clumps, block_margin, clumps_of
from jaxrel.analysis.dependence.blocks import FEWEST_STRETCHES
from jaxrel.analysis.dependence.order import series_of
from jaxrel.analysis.engine.statistics import NAMED, Recipe, Settings, SpectrumContext, evaluate, one_or_all
from jaxrel.analysis.estimators.unseen import MASS, filtered_rows
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.options import (
    MAX_SAMPLE_SIZE,
    check_level,
    check_values,
    nats_per_unit,
    one_of,
    whole_number,
)
from jaxrel.kernels.comparing.extrapolation import STATISTICS
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.records.extrapolation import REACH, Extrapolation, RichnessBound, SizeNeeded
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.device import program

Method: TypeAlias = Literal["power_law", "chao"]
Sizes: TypeAlias = float | Iterable[float] | None

METHODS = get_args(Method)
KERNEL_NAMES = {name: name for name in STATISTICS} | {"n_states": "hill_0"}
"""The statistics that have an expected value at any size, each with its name in the kernel."""

_CURVE_POINTS = 20  # by default, on each side of the sample's own size
_MOST_AT_ONCE = 64  # sizes of one sample
_RUNGS = np.array([0.5, 0.7, 1, 1.5, 2, 3, 5, REACH])  # in a series' own lengths; its low end is straight between them
_FLOATS_PER_CLASS = {"hill_1": 256, "resolution": 256}  # for each size; the others need few


def _curves(spectra: Spectrum, sizes: jax.Array, level: float, chao: bool, statistic: str) -> kernels.Interval:
    at_size = partial(kernels.extrapolate, statistic=statistic, level=level, chao=chao)
    return jax.vmap(jax.vmap(at_size, (None, 0)))(spectra, sizes)


_curves_program = program(_curves, "statistic")


def _independent_curves(
    batch: Batch, sizes: np.ndarray, statistic: str, level: float, method: str, progress: bool | None
) -> np.ndarray:
    """The estimates, the low ends and the high ends at `sizes`, which has a row for each sample."""
    n_sizes = sizes.shape[1]
    at_once = 1 if n_sizes == 1 else min(bucket(n_sizes, 8, per_octave=4), _MOST_AT_ONCE)
    pieces = np.pad(sizes.astype(float), [(0, 0), (0, -n_sizes % at_once)], "edge").reshape(-1, at_once)
    spectra = Spectrum(*(np.repeat(field, len(pieces) // batch.n_rows, axis=0) for field in batch.padded()))
    item_bytes = 8 * spectra.frequency.shape[1] * at_once * _FLOATS_PER_CLASS.get(statistic, 64)

    def compute(chunk: tuple[Spectrum, np.ndarray]) -> kernels.Interval:
        return _curves_program(*chunk, level, method == "chao", statistic)

    ends = map_rows(compute, (spectra, pieces), item_bytes, "curves", progress)
    return np.reshape(ends, (3, batch.n_rows, -1)).astype(float)[..., :n_sizes]


def _clump_curves(series: Clumps, sizes: np.ndarray, statistic: str, level: float, method: str) -> np.ndarray:
    """`_independent_curves` for runs of a series, from each row of its `Clumps`."""
    n_clumps = np.maximum(np.rint(sizes / series.clump_size[:, None]), 1)
    curve = partial(_independent_curves, series.clumps, n_clumps, level=level, method=method, progress=False)
    ends = curve(statistic)
    own_size = series.observations.spectrum.sample_size[:, None]
    if statistic == "hill_2":
        # Simpson's index exceeds the chance of a repeat by the pairs that lie close, whose share falls as 1 / size.
        chance = series.repeat_chance[:, None]
        excess = 1 / evaluate(series.observations, NAMED["hill_2"])[:, None] - chance
        ends = ends / ends[0] / np.maximum(chance + excess * own_size / sizes, 1 / sizes)
    elif statistic in ("hill_1", "resolution"):
        # Clumps of unequal sizes add to the bias of H[s], which goes as the states seen per observation.
        own, of_clumps = (evaluate(batch, NAMED["resolution"]) for batch in (series.observations, series.clumps))
        fading = curve("hill_0")[0] / sizes * own_size / series.clumps.spectrum.n_states[:, None]
        shift = (own - of_clumps)[:, None] * fading
        ends = ends + shift if statistic == "resolution" else ends * np.exp(shift)
    return ends


def _low_in_logs(estimates: np.ndarray, level: float) -> np.ndarray:
    """The jackknife's low end of a positive quantity, whose error is a factor."""
    return estimates[0] * np.exp(-block_margin(estimates, level) / np.where(estimates[0] > 0, estimates[0], np.inf))


def _rising_low(ends: np.ndarray, level: float) -> np.ndarray:
    """The series' low end at each of `_RUNGS`, from its `_clump_curves` there.

    What a longer run gains is far less sure than the series' own value, so it has its own error. Each statistic only
    grows with the size, so a low end also holds for every longer run.
    """
    start = np.where(_RUNGS > 1, ends[0][:, _RUNGS == 1], ends[0])
    low = _low_in_logs(start, level) + _low_in_logs(ends[0] - start, level)
    return np.maximum.accumulate(np.minimum(low, ends[1, 0]))


def _series_curve(series: Clumps, sizes: np.ndarray, statistic: str, level: float, method: str) -> np.ndarray:
    """The estimates, the low ends and the high ends for runs of one dependent series."""
    if not series.has_enough_blocks:
        return np.full((3, len(sizes)), np.nan)
    rungs = _RUNGS * series.observations.spectrum.sample_size[0]
    curves = _clump_curves(series, np.append(sizes, rungs), statistic, level, method)
    at_sizes, at_rungs = np.split(curves, [len(sizes)], axis=-1)
    estimate, _, high = at_sizes[:, 0]
    low = np.interp(sizes, rungs, _rising_low(at_rungs, level))
    margin = block_margin(at_sizes[0], level)
    ends = np.stack([estimate, np.minimum(low, estimate), np.maximum(high, estimate + margin)])
    ends[1:, ~series.supports(sizes)] = np.nan
    least, most = {"coverage": (0, 1), "resolution": (0, np.log(sizes))}.get(statistic, (1, sizes))
    return np.clip(ends, least, most)


def _warn_without_repeats(batch: Batch) -> None:
    size = batch.spectrum.sample_size
    batch.warn(size == 1, "one observation, which tells nothing of other sizes; the results are NaN", stacklevel=3)
    problem = "no state that repeats, so the data set no upper limit on what more sampling would find"
    batch.warn((size > 1) & (size == batch.spectrum.n_states), problem, stacklevel=3)


def _dependent(batch: Batch) -> dict[int, Clumps]:
    """The clumps of each sample that is a dependent series, by row."""
    return {row: clumps_of(series) for row, series in series_of(batch).items()}


def _warn_of_short_series(batch: Batch, figures: np.ndarray | np.number) -> None:
    """Say why a dependent series has a figure that is NaN."""
    is_withheld = np.isnan(figures).reshape(batch.n_rows, -1).any(axis=1)
    problem = (
        "dependent observations, so it has no interval below half its size, nor where it has too few independent"
        f" stretches, and with under {FEWEST_STRETCHES} of them no estimate; such figures are NaN. If the order means"
        " nothing, count with block_length=1 and without trials"
    )
    batch.warn(is_withheld & np.isin(range(batch.n_rows), list(series_of(batch))), problem, stacklevel=3)


def extrapolation_of(
    batch: Batch,
    sizes: np.ndarray,
    statistics: Iterable[str],
    *,
    level: float = 0.95,
    method: str = "power_law",
    base: Base = None,
    progress: bool | None = None,
    filtered: np.ndarray | None = None,
) -> dict[str, Extrapolation]:
    """`extrapolate` of checked input, by statistic. `sizes` has a size or a row of sizes for each row of the batch.

    A caller that has already warned of the `filtered` rows passes them.
    """
    kernel_names = {name: KERNEL_NAMES[one_of("statistic", name, KERNEL_NAMES)] for name in statistics}
    level = check_level(level)
    one_of("method", method, METHODS)
    grid = sizes.reshape(batch.n_rows, -1)
    unit = nats_per_unit(base, grid)
    own = batch.spectrum.sample_size
    filtered = filtered_rows(batch) if filtered is None else filtered
    dependent = _dependent(batch)
    results = {}
    for name, statistic in kernel_names.items():
        ends = np.empty((3, *grid.shape))
        if len(dependent) < batch.n_rows:
            ends = _independent_curves(batch, grid, statistic, level, method, progress)
        for row, series in dependent.items():
            ends[:, row] = _series_curve(series, grid[row], statistic, level, method)
        ends[1:, filtered] = np.nan
        ends[0, filtered[:, None] & ((grid > own[:, None]) | (statistic == "coverage"))] = np.nan
        is_entropy = statistic == "resolution"
        estimate, low, high = (batch.unflatten(end.reshape(sizes.shape)) for end in ends / (unit if is_entropy else 1))
        results[name] = Extrapolation(
            statistic=name,
            size=batch.unflatten(sizes),
            estimate=estimate,
            low=low,
            high=high,
            sample_size=batch.unflatten(own),
            level=level,
            method=method,
            names=batch.names,
            base=base if is_entropy else None,
        )
    return results


def intervals_at(spectrum: Spectrum, sizes: np.ndarray, statistic: str) -> np.ndarray:
    """The low and the high ends for a plot of independent samples; NaN, with no warning, for one that was filtered."""
    batch = as_batch(spectrum, "extrapolate")
    ends = _independent_curves(batch, sizes, KERNEL_NAMES[statistic], 0.95, "power_law", progress=False)
    return np.where(evaluate(batch, MASS)[1][:, None], np.nan, ends[1:])


def curve_sizes(batch: Batch, largest: np.ndarray) -> np.ndarray:
    """For each sample, sizes that draw a smooth curve up to its own, and from there on to its `largest`."""
    own = batch.spectrum.sample_size[:, None]
    steps = np.linspace(0, 1, _CURVE_POINTS + 1)[1:]
    further = np.maximum(largest[:, None] - own, 0)
    sizes = np.hstack([own * steps**2, own + further * steps])
    return np.clip(np.rint(sizes), 1, MAX_SAMPLE_SIZE).astype(np.int64)


def _checked_sizes(batch: Batch, size: Sizes) -> np.ndarray:
    if size is None:
        return curve_sizes(batch, 2 * batch.spectrum.sample_size)
    given = np.asarray(list(size) if isinstance(size, Iterable) and not hasattr(size, "shape") else size, object)
    if given.ndim > 1 or not given.size:
        raise ValueError(f"size must be one number or a list of at least one, not of shape {given.shape}")
    check_values("the number of sizes", given.size, 3 * batch.n_rows)
    listed = [whole_number("size", number, 1) for number in given.flat]
    if max(listed) > MAX_SAMPLE_SIZE:
        raise ValueError("size is above the limit of 2**53; for the whole population, call richness_bound or entropy")
    return np.tile(listed, batch.n_rows).reshape(batch.n_rows, *given.shape)


@overload
def extrapolate(
    counts: Counts,
    size: Sizes = ...,
    statistic: str = ...,
    *,
    level: float = ...,
    method: Method = ...,
    base: Base = ...,
    progress: bool | None = ...,
) -> Extrapolation: ...
@overload
def extrapolate(
    counts: Counts,
    size: Sizes = ...,
    statistic: list[str] | tuple[str, ...] = ...,
    *,
    level: float = ...,
    method: Method = ...,
    base: Base = ...,
    progress: bool | None = ...,
) -> dict[str, Extrapolation]: ...
def extrapolate(
    counts: Counts,
    size: Sizes = None,
    statistic: str | list[str] | tuple[str, ...] = "hill_0",
    *,
    level: float = 0.95,
    method: Method = "power_law",
    base: Base = None,
    progress: bool | None = None,
) -> Extrapolation | dict[str, Extrapolation]:
    """What a sample of `size` would show on average: an `Extrapolation`, or for a list of statistics a dict of them.

    Its interval is for the population's expected value at that size. Past ten times the sample's size the ends are
    only bounds, and it warns. If rare states were filtered out, the ends and all that lies past the sample are NaN,
    with a warning. For a dependent series a size is the length of a run, and sizes that its independent stretches
    cannot support have NaN ends. With under four such stretches the estimates are NaN too.

    Args:
        counts: One sample or several.
        size: The observations in all, one number or a list, below or above the sample's own. By default each sample
            gets 40 sizes that end at twice its own.
        statistic: "hill_0" or "n_states", the number of states; "resolution", H[s]; "hill_1", the exponential of the
            expected H[s]; "hill_2", the inverse of the expected Simpson index; or "coverage", the probability of the
            states seen.
        level: How often the interval should hold the truth.
        method: "power_law" lets new states grow rarer as slowly as the rarest counts suggest. "chao" is the curve of
            Chao et al. and of iNEXT, which is a lower bound. The interval is the same, stretched to hold the estimate.
        base: The unit of "resolution", as in `resolution`.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    >>> extrapolate([9, 4, 2, 2, 1, 1, 1], [10, 20, 40]).estimate.round(1)
    array([5. , 7. , 8.6])
    """
    batch = as_batch(counts, "extrapolate")
    sizes = _checked_sizes(batch, size)
    if not (names := statistic if isinstance(statistic, list | tuple) else [statistic]):
        raise ValueError("no statistic was given")
    results = extrapolation_of(batch, sizes, names, level=level, method=method, base=base, progress=progress)
    _warn_without_repeats(batch)
    first = results[names[0]]
    _warn_of_short_series(batch, first.estimate if size is None else first.low)  # a whole curve starts with no interval
    too_small = sizes.reshape(batch.n_rows, -1).max(axis=1) > REACH * batch.spectrum.sample_size
    problem = "under a tenth of the size asked for; that far out the ends are only bounds, and the estimate is a guess"
    batch.warn(too_small, problem, stacklevel=2)
    return one_or_all(results, statistic)


def _size_needed(method: str, x: SpectrumContext) -> kernels.Interval:
    return kernels.size_needed(x.spectrum, x.settings.coverage, x.settings.confidence, chao=method == "chao")


_SIZE_NEEDED = {method: Recipe(partial(_size_needed, method), floats_per_class=256) for method in METHODS}
_BOUND = Recipe(lambda x: kernels.richness_bound(x.spectrum, x.settings.confidence))


def size_needed_of(
    batch: Batch, coverage: float, *, level: float = 0.95, method: str = "power_law", progress: bool | None = None
) -> SizeNeeded:
    """`size_needed` of checked input."""
    if not (isinstance(coverage, numbers.Real) and 0 < float(coverage) < 1):
        raise ValueError(f"coverage must lie between 0 and 1, such as 0.95, not {coverage!r}")
    recipe = _SIZE_NEEDED[one_of("method", method, METHODS)]
    settings = Settings(confidence=check_level(level), coverage=float(coverage))
    ends = np.array(evaluate(batch, recipe, settings, progress), float)
    for row, series in _dependent(batch).items():
        sizes = np.array(evaluate(series.clumps, recipe, settings)) * series.clump_size
        # A size's error is a factor, and is of use only within reach.
        logs = np.log(np.minimum(sizes[0], REACH * batch.spectrum.sample_size[row]))
        factor = np.exp(block_margin(logs, level))
        estimate, low, high = sizes[:, 0]
        ends[:, row] = np.ceil([estimate, np.minimum(low, estimate / factor), np.maximum(high, estimate * factor)])
        if not series.has_enough_blocks:
            ends[:, row] = np.nan
        elif not series.supports(estimate):
            ends[1:, row] = np.nan
    ends[:, filtered_rows(batch)] = np.nan
    estimate, low, high = map(batch.unflatten, ends)
    own = batch.unflatten(batch.spectrum.sample_size)
    return SizeNeeded(
        settings.coverage, estimate, low, high, own, level=settings.confidence, method=method, names=batch.names
    )


def size_needed(
    counts: Counts, coverage: float, *, level: float = 0.95, method: Method = "power_law", progress: bool | None = None
) -> SizeNeeded:
    """`SizeNeeded`: the sample size at which the states seen are expected to hold `coverage` of the probability.

    It is where the coverage of `extrapolate` and the ends of its interval get there, and the options are the same.
    Past ten times the sample's size, only the low end can be quoted.

    >>> print(size_needed([9, 4, 2, 2, 1, 1, 1], 0.95).estimate)
    36.0
    """
    batch = as_batch(counts, "size_needed")
    result = size_needed_of(batch, coverage, level=level, method=method, progress=progress)
    _warn_without_repeats(batch)
    _warn_of_short_series(batch, result.low)
    problem = "under a tenth of the size needed; that far out the low end is only a bound, and the estimate is a guess"
    batch.warn(np.ravel(result.only_bounds), problem, stacklevel=2)
    return result


def richness_bound_of(batch: Batch, level: float = 0.95) -> RichnessBound:
    """`richness_bound` of checked input."""
    settings = Settings(confidence=check_level(level))
    n_seen = batch.spectrum.n_states
    bounds = np.array(evaluate(batch, _BOUND, settings), float)
    for row, series in _dependent(batch).items():
        if not series.has_enough_blocks:
            bounds[:, row] = np.nan, n_seen[row]
            continue
        seen = series.clumps.spectrum.n_states
        # With blocks for draws this is Chao2, whose factor is (blocks - 1) / blocks.
        unseen = (np.array(evaluate(series.clumps, _BOUND, settings)) - seen) * (1 - 1 / series.n_blocks)
        chao1, at_least = seen + unseen
        one_sided_margin = block_margin(chao1, max(2 * level - 1, 0))
        bounds[:, row] = chao1[0], np.fmax(np.minimum(chao1[0] - one_sided_margin, at_least[0]), n_seen[row])
    bounds[:, filtered_rows(batch)] = np.nan
    chao1, at_least = map(batch.unflatten, bounds)
    return RichnessBound(batch.unflatten(n_seen), chao1, at_least, settings.confidence, batch.names)


def richness_bound(counts: Counts, *, level: float = 0.95) -> RichnessBound:
    """`RichnessBound`: Chao1, a lower bound on the number of states in the population, and its limit at `level`.

    The true number is often several times as large, and no sample bounds it from above. To compare samples, use
    `extrapolate` at a common size. If rare states were filtered out, the bounds are NaN, with a warning.

    >>> print(richness_bound([9, 4, 2, 2, 1, 1, 1]).chao1.round(2))
    9.14
    """
    batch = as_batch(counts, "richness_bound")
    result = richness_bound_of(batch, level)
    _warn_of_short_series(batch, result.chao1)
    return result
