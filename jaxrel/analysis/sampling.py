"""The bootstrap."""

from collections.abc import Mapping
from typing import Any, overload

import numpy as np

from jaxrel import kernels
from jaxrel.analysis.blocks import block_source
from jaxrel.analysis.ensembles import check_values, run_ensemble, sampler_source
from jaxrel.analysis.estimators import filtered_rows
from jaxrel.analysis.inputs import Batch, Counts, as_batch
from jaxrel.analysis.options import Base, Seed, key_of, nats_per_unit
from jaxrel.analysis.statistics import NAMED, Statistic, Statistics, check_classes, is_single, recipes_of, settings_for
from jaxrel.kernels.sampling.plan import BYTES_PER_STATE, check_states
from jaxrel.records.sampling import Bootstrap


def resample_batch(
    batch: Batch,
    statistic: Statistics,
    n_resamples: int,
    seed: Seed,
    prior: float,
    n_states: int | None = None,
    base: Base = None,
    chunk_size: int | None = None,
    progress: bool | None = None,
) -> dict[str, Bootstrap]:
    """`bootstrap` of checked input, always by name."""
    recipes, n_rows, n_seen = recipes_of(statistic), batch.n_rows, int(batch.spectrum.n_states.max())
    n = check_values("n_resamples", n_resamples, n_rows * len(recipes))
    settings, unit = settings_for(recipes, prior, n_states, n_seen), nats_per_unit(base, batch.spectrum.sample_size)
    check_classes(recipes.values(), batch.spectrum.frequency.shape[1])
    check_states(n_seen)
    sources = (sampler_source(kernels.resampler(sample), sample) for sample in map(batch.sample, range(n_rows)))
    columns, _ = run_ensemble(
        [block_source(batch)] if batch.series else sources,
        n_rows,
        list(recipes.values()),
        settings,
        n,
        key_of(seed),
        BYTES_PER_STATE * n_seen,
        chunk_size,
        progress,
    )
    results = {}
    for (name, recipe), values in zip(recipes.items(), columns, strict=True):
        if recipe.is_entropy:
            values /= unit[:, None]
        if recipe is NAMED["unseen_mass"]:
            values[filtered_rows(batch)] = np.nan
        results[name] = Bootstrap(name, batch.unflatten(values[:, n]), batch.unflatten(values[:, :n]), 1, batch.names)
    return results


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
) -> Bootstrap | dict[str, Bootstrap]:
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

    >>> bootstrap([40, 30, 2, 1, 1], "n_blocks", n_resamples=200).samples.shape
    (200,)
    """
    batch = as_batch(counts, "resample")
    results = resample_batch(batch, statistic, n_resamples, seed, prior, n_states, base, chunk_size, progress)
    return next(iter(results.values())) if is_single(statistic) else results
