"""The bootstrap."""

from collections.abc import Mapping
from typing import Unpack, overload

from jaxrel._atomic_write import FilePath
from jaxrel.analysis.dependence.block_bootstrap import block_source
from jaxrel.analysis.dependence.order import series_of
from jaxrel.analysis.engine.ensembles import ChunkOptions, Ensemble, RunOptions, Units, check_replicates
from jaxrel.analysis.engine.source_draws import SourceDraws
from jaxrel.analysis.engine.sources import Source, sampler_source
from jaxrel.analysis.engine.statistics import (
    NAMED,
    SeveralStatistics,
    Statistic,
    Statistics,
    check_classes,
    one_or_all,
    recipes_of,
    settings_for,
)
from jaxrel.analysis.estimators.unseen import filtered_rows
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.counts import Counts, as_batch
from jaxrel.analysis.inputs.options import Seed, key_of, nats_per_unit
from jaxrel.analysis.partitions.tempering import resample_dispersion
from jaxrel.analysis.sampling.shared_sizes import shared_sizes
from jaxrel.kernels.sampling.tables.multinomial import check_states, plan_resampling
from jaxrel.kernels.sampling.tables.sampler import BRIEF, BYTES_PER_STATE
from jaxrel.records.dependence import Series
from jaxrel.records.reduction import Reduction
from jaxrel.records.sampling import Bootstrap
from jaxrel.records.types import Base
from jaxrel.runtime.hosts import n_devices


def _identity(batch: Batch, dependent: dict[int, Series]) -> object:
    """What a checkpoint must know of the order of the observations."""
    orders = {row: (series.codes, series.block_length, series.trial_starts) for row, series in dependent.items()}
    return tuple(orders.items()) if orders and batch.shape else orders.get(0)


def resamples(
    batch: Batch,
    statistic: Statistics,
    n_resamples: int,
    seed: Seed,
    *,
    prior: float,
    options: RunOptions,
    n_states: int | None = None,
    base: Base = None,
    reduce: bool | None = None,
) -> Ensemble:
    """The ensemble of a bootstrap, checked and ready to run."""
    recipes = recipes_of(statistic)
    n = check_replicates("n_resamples", n_resamples, batch.n_rows * len(recipes), reduce)
    n_seen = int(batch.spectrum.n_states.max())
    settings = settings_for(recipes, prior, n_states, n_seen)
    check_classes(recipes.values(), batch.spectrum.frequency.shape[1])
    check_states(n_seen)
    settings = settings._replace(dispersion=resample_dispersion(batch, recipes))
    units = Units(base, nats_per_unit(base, batch.spectrum.sample_size))
    if NAMED["unseen_mass"] in recipes.values():
        units = units._replace(filtered=filtered_rows(batch))

    dependent = series_of(batch)
    sizes = shared_sizes(batch.spectrum, n) if batch.n_rows > 1 else {}

    def source_of(row: int) -> Source:
        sample = batch.sample(row)
        if row in dependent:
            return block_source(dependent[row], sample)
        sampler = plan_resampling(sample)
        return sampler_source(
            sampler.at_least(sizes[row]) if sizes else sampler, sample, is_brief=n * batch.n_rows < BRIEF
        )

    draws = SourceDraws(
        source_of,
        n_rows=batch.n_rows,
        n=n,
        key=key_of(seed),
        draw_bytes=BYTES_PER_STATE * n_seen,
        identity=(batch.spectrum, _identity(batch, dependent)),
        has_observed=True,
    )
    caveat = " (if it took these observations as independent, count them with block_length=1)" if dependent else ""
    return Ensemble(draws, recipes, settings, options, units, caveat)


def bootstraps(batch: Batch, ensemble: Ensemble) -> dict[str, Bootstrap]:
    """Run the `resamples` of a batch, and give each statistic's result."""
    return {
        name: Bootstrap(
            name,
            estimate=batch.unflatten(values[:, -1]),
            samples=batch.unflatten(values[:, :-1]),
            n_devices=n_devices(),
            names=batch.names,
            base=ensemble.base_of(name),
        )
        for name, values in ensemble.run().items()
    }


@overload
def bootstrap(
    counts: Counts, statistic: Statistic, n_resamples: int = ..., seed: Seed = ..., **options: Unpack[ChunkOptions]
) -> Bootstrap: ...
@overload
def bootstrap(
    counts: Counts,
    statistic: SeveralStatistics,
    n_resamples: int = ...,
    seed: Seed = ...,
    **options: Unpack[ChunkOptions],
) -> dict[str, Bootstrap]: ...
@overload
def bootstrap(
    counts: Counts,
    statistic: Statistics,
    n_resamples: int = ...,
    seed: Seed = ...,
    *,
    reduce: bool,
    **options: Unpack[ChunkOptions],
) -> Bootstrap | Reduction | Mapping[str, Bootstrap | Reduction]: ...
def bootstrap(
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
) -> Bootstrap | Reduction | Mapping[str, Bootstrap | Reduction]:
    """How far a statistic moves between multinomial resamples of the sample: a `Bootstrap`.

    This measures spread and bias. It gives no confidence interval for the population, because a resample never
    holds a state that the sample missed. A tally whose observations depend on each other, as `count` describes, is
    resampled in whole blocks or trials.

    A resample takes the sample's chance differences as real, and adds its own. So "n_levels" runs high in resamples:
    its spread shows how easily the count is upset, and is no range for the population's number of levels.

    Args:
        counts: One sample or a batch. Each row gets its own draws.
        statistic: "resolution", "relevance", "n_states", "n_classes" or "unseen_mass"; the Hill numbers
            "hill_0", "hill_1" or "hill_2"; of the exact Q*, "partition_entropy", "partition_relevance", "n_blocks" or
            "log_evidence"; of the supported partition, "n_levels" or "supported_relevance"; any method of `entropy`; or
            your own JAX function from a padded `Spectrum` to one number. A list or a dict of these shares one set of
            draws and gives a dict of results.
        n_resamples: How many to draw. Asking for more keeps the first ones.
        seed: An int or a JAX key.
        prior: The Dirichlet prior of the named statistics, except those of the supported partition.
        n_states: The number of possible states, for "dirichlet" and "nsb".
        base: The unit of the named entropies, as in `resolution`.
        chunk_size: Resamples computed at once; by default set from the memory budget. It changes no draw.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.
        checkpoint: A file in which to save progress, and from which to resume. Asking for more resamples extends a
            finished one.
        reduce: Whether to keep only moments, extremes and a histogram. The result is then a `Reduction`.

    >>> bootstrap([40, 30, 2, 1, 1], "n_blocks", n_resamples=200).samples.shape
    (200,)
    """
    batch = as_batch(counts, "resample")
    ensemble = resamples(
        batch,
        statistic,
        n_resamples,
        seed,
        prior=prior,
        options=RunOptions(progress, checkpoint, chunk_size),
        n_states=n_states,
        base=base,
        reduce=reduce,
    )
    if reduce:
        return one_or_all(ensemble.reduce(batch.shape, batch.names), statistic)
    return one_or_all(bootstraps(batch, ensemble), statistic)
