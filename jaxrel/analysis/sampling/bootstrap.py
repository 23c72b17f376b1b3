"""The bootstrap."""

from collections.abc import Mapping
from typing import Any, Literal, overload

import numpy as np

from jaxrel._atomic_write import FilePath
from jaxrel.analysis.dependence.intervals import block_source
from jaxrel.analysis.engine.ensembles import Ensemble
from jaxrel.analysis.engine.large_ensembles import RunOptions
from jaxrel.analysis.engine.running_moments import reduction
from jaxrel.analysis.engine.sources import Source, sampler_source
from jaxrel.analysis.engine.statistics import (
    NAMED,
    Statistic,
    Statistics,
    check_classes,
    is_single,
    recipes_of,
    settings_for,
)
from jaxrel.analysis.estimators.unseen import filtered_rows
from jaxrel.analysis.inputs.counts import Batch, Counts, as_batch
from jaxrel.analysis.inputs.options import Seed, key_of, nats_per_unit
from jaxrel.kernels.sampling.tables.multinomial import check_states, plan_resampling
from jaxrel.kernels.sampling.tables.sampler import BRIEF, BYTES_PER_STATE
from jaxrel.records.sampling import Bootstrap
from jaxrel.records.types import Base
from jaxrel.runtime.hosts import n_devices


def resample_batch(
    batch: Batch,
    statistic: Statistics,
    n_resamples: int,
    seed: Seed,
    prior: float,
    *,
    n_states: int | None = None,
    base: Base = None,
    running: RunOptions = RunOptions(),  # noqa: B008
) -> dict[str, Any]:
    """`bootstrap` of checked input, always by name."""
    recipes, n_rows, n_seen = recipes_of(statistic), batch.n_rows, int(batch.spectrum.n_states.max())
    n = running.check_number("n_resamples", n_resamples, n_rows * len(recipes))
    settings, unit = settings_for(recipes, prior, n_states, n_seen), nats_per_unit(base, batch.spectrum.sample_size)
    check_classes(recipes.values(), batch.spectrum.frequency.shape[1])
    check_states(n_seen)

    def source_of(row: int) -> Source:
        if batch.series:
            return block_source(batch)
        sample = batch.sample(row)
        return sampler_source(plan_resampling(sample), sample, is_brief=n * n_rows < BRIEF)

    ensemble = Ensemble(source_of, n_rows, n, key_of(seed), BYTES_PER_STATE * n_seen, has_observed=True)
    series = batch.series and (batch.series.codes, batch.series.block_length, batch.series.trial_starts)
    columns, _ = running.run(ensemble, recipes, settings, identity=(batch.spectrum, series))
    results: dict[str, Any] = {}
    for (name, recipe), values in zip(recipes.items(), columns, strict=True):
        divisor = unit if recipe.is_entropy else None
        if recipe is NAMED["unseen_mass"]:
            divisor = np.where(filtered_rows(batch), np.nan, 1)
        if running.reduce:
            results[name] = reduction(name, values, divisor, batch.shape, batch.names)
            continue
        if divisor is not None:
            values /= divisor[:, None]
        estimate, samples = batch.unflatten(values[:, n]), batch.unflatten(values[:, :n])
        results[name] = Bootstrap(name, estimate, samples, n_devices(), batch.names)
    return results


@overload
def bootstrap(
    counts: Counts,
    statistic: Statistics,
    n_resamples: int = ...,
    seed: Seed = ...,
    *,
    reduce: Literal[True],
    **options: Any,
) -> Any: ...
@overload
def bootstrap(
    counts: Counts, statistic: Statistic, n_resamples: int = ..., seed: Seed = ..., **options: Any
) -> Bootstrap: ...
@overload
def bootstrap(
    counts: Counts,
    statistic: list[Statistic] | tuple[Statistic, ...] | Mapping[str, Statistic],
    n_resamples: int = ...,
    seed: Seed = ...,
    **options: Any,
) -> dict[str, Bootstrap]: ...
def bootstrap(  # type: ignore[misc]
    counts: Counts,
    statistic: Statistics,
    n_resamples: int = 1000,
    seed: Seed = 0,
    *,
    prior: float = 1.0,
    n_states: int | None = None,
    base: Base = None,
    chunk_size: int | None = None,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
    reduce: bool = False,
) -> Any:
    """How far a statistic moves between multinomial resamples of the sample.

    This measures spread and bias. It gives no confidence interval for the population, because a resample never
    holds a state that the sample missed. A tally with a `block_length` or `trials` is resampled in whole blocks
    or trials.

    Args:
        counts: One sample or a batch. Each row gets its own draws.
        statistic: "resolution", "relevance", "n_states", "n_classes" or "unseen_mass"; the Hill numbers
            "hill_0", "hill_1" or "hill_2"; of the exact Q*,
            "partition_entropy", "partition_relevance", "n_blocks" or "log_evidence"; any method of `entropy`; or your
            own JAX function from a padded `Spectrum` to one number. A list or a dict of these shares one set of
            draws and gives a dict of results.
        n_resamples: How many to draw. Asking for more keeps the first ones.
        seed: An int or a JAX key.
        prior: The Dirichlet prior of the named statistics.
        n_states: The number of possible states, for "dirichlet" and "nsb".
        base: The unit of the named entropies, as in `resolution`.
        chunk_size: Resamples computed at once; by default set from the memory budget. It changes no draw.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.
        checkpoint: A file in which to save progress, and from which to resume.
        reduce: Whether to keep only moments, extremes and a histogram. The result is then a `Reduction`.

    >>> bootstrap([40, 30, 2, 1, 1], "n_blocks", n_resamples=200).samples.shape
    (200,)
    """
    batch = as_batch(counts, "resample")
    running = RunOptions(chunk_size, progress, checkpoint, reduce)
    results = resample_batch(batch, statistic, n_resamples, seed, prior, n_states=n_states, base=base, running=running)
    return next(iter(results.values())) if is_single(statistic) else results
