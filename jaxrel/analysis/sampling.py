"""The bootstrap."""

from collections.abc import Iterator, Mapping
from dataclasses import replace
from functools import partial
from typing import Any, overload

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.inputs import Batch, Counts, as_batch
from jaxrel.analysis.options import Base, Seed, check_prior, key_of, nats_per_unit, whole_number
from jaxrel.analysis.statistics import (
    Recipe,
    Settings,
    Statistic,
    Statistics,
    bytes_per_spectrum,
    check_classes,
    evaluate_chunk,
    is_single,
    recipes_of,
)
from jaxrel.kernels.sampling.plan import BYTES_PER_STATE, check_states
from jaxrel.kernels.sizes import fine_bucket, pad_to
from jaxrel.records.sampling import Bootstrap
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime import chunks
from jaxrel.runtime.device import program
from jaxrel.runtime.replicates import map_replicates, side_by_side

MAX_VALUES = 2**29


def _resamples(
    key: jax.Array,
    row: jax.Array,
    first: jax.Array,
    n: jax.Array,
    sampler: kernels.Sampler,
    original: Spectrum,
    size: int,
    vectorise: bool,
) -> tuple[Spectrum, jax.Array]:
    """A chunk of resamples, and whether all fit. From number `n` on it holds the sample itself.

    That way the estimate comes from the resamples' program, and does not have to compile its own.
    """
    spectra = map_replicates(partial(kernels.resample, sampler=sampler), key, row, first, size, vectorise)
    wanted = (first + jnp.arange(size) < n)[:, None]
    spectra = jax.tree.map(lambda drawn, given: jnp.where(wanted, drawn, given), spectra, original)
    return spectra, spectra.valid.all()


_resamples_program = program(_resamples, "size", "vectorise")


def _values(
    batch: Batch,
    recipes: tuple[Recipe, ...],
    settings: Settings,
    n: int,
    key: jax.Array,
    chunk_size: int | None,
    progress: bool | None,
) -> list[np.ndarray]:
    """For each recipe an array `(rows, n + 1)`: the resamples' values, then the sample's."""
    n_rows = len(batch.counts)
    results: dict[int, np.ndarray] = {}

    def compute(row: int, first: int, size: int, sampler: kernels.Sampler, original: Spectrum) -> int:
        vectorise = side_by_side(BYTES_PER_STATE * sampler.n_slots)
        while True:
            padded = Spectrum(*(pad_to(field, sampler.n_classes) for field in original))
            spectra, fit = _resamples_program(key, row, first, n, sampler, padded, size, vectorise)
            if fit:
                break
            sampler = sampler.wider()
        values = [np.asarray(x)[: n + 1 - first] for x in evaluate_chunk(spectra, settings, recipes)]
        for index, x in enumerate(values):
            results.setdefault(index, np.empty((n_rows, n + 1), x.dtype))[row, first : first + size] = x
        return min(size, n - first)

    def tasks() -> Iterator[chunks.Task]:
        for row, n_classes in enumerate(batch.spectrum.n_classes):
            original = Spectrum(*(field[row, :n_classes] for field in batch.spectrum))
            sampler = kernels.resampler(original)
            if sampler.n_classes < n_classes:
                sampler = replace(sampler, n_classes=fine_bucket(n_classes, coarse_below=128))
            item_bytes = max(bytes_per_spectrum(recipes, sampler.n_classes), 2 * sampler.n_slots)
            if side_by_side(BYTES_PER_STATE * sampler.n_slots):
                item_bytes = max(item_bytes, 8 * sampler.n_slots)
            size = chunk_size or chunks.chunk_size(item_bytes, n + 1)
            yield from (partial(compute, row, first, size, sampler, original) for first in range(0, n + 1, size))

    widest = bytes_per_spectrum(recipes, batch.spectrum.frequency.shape[1])
    chunk_bytes = max(widest, BYTES_PER_STATE * int(batch.spectrum.n_states.max()))
    chunks.run_tasks(tasks(), n_rows * n, chunk_bytes, "resamples", progress)
    return [results[index] for index in range(len(recipes))]


def resample_batch(
    batch: Batch,
    statistic: Statistics,
    n_resamples: int,
    seed: Seed,
    prior: float,
    base: Base = None,
    chunk_size: int | None = None,
    progress: bool | None = None,
) -> dict[str, Bootstrap]:
    """`bootstrap` of checked input, always by name."""
    by_name, n = recipes_of(statistic), whole_number("n_resamples", n_resamples, 1)
    recipes, unit = tuple(by_name.values()), nats_per_unit(base, batch.spectrum.sample_size)
    if (n_values := len(batch.counts) * n * len(recipes)) > MAX_VALUES:
        raise ValueError(
            f"{n_values:,} resampled values would need {8 * n_values / 2**30:,.0f} GiB; the limit is {MAX_VALUES:,}."
            " Lower n_resamples or split the batch"
        )
    check_classes(recipes, batch.spectrum)
    check_states(int(batch.spectrum.n_states.max()))
    size = None if chunk_size is None else whole_number("chunk_size", chunk_size, 1)
    columns = _values(batch, recipes, Settings(check_prior(prior)), n, key_of(seed), size, progress)
    results = {}
    for (name, recipe), values in zip(by_name.items(), columns, strict=True):
        if recipe.is_entropy:
            values /= unit[:, None]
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
    base: Base = None,
    chunk_size: int | None = None,
    progress: bool | None = None,
) -> Bootstrap | dict[str, Bootstrap]:
    """How far a statistic moves between multinomial resamples of the sample.

    This measures spread and bias. It gives no confidence interval for the population, because a resample never
    holds a state that the sample missed.

    Args:
        counts: One sample or a batch. Each row gets its own draws.
        statistic: "resolution", "relevance" or "n_states"; of the exact Q*, "partition_entropy",
            "partition_relevance", "n_blocks" or "log_evidence"; or your own JAX function from a padded `Spectrum`
            to one number. A list or a dict of these shares one set of draws and gives a dict of results.
        n_resamples: How many to draw. Asking for more keeps the first ones.
        seed: An int or a JAX key.
        prior: The Dirichlet prior of the named statistics.
        base: The unit of the named entropies, as in `resolution`.
        chunk_size: Resamples computed at once; by default set from the memory budget. It changes no draw.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    >>> bootstrap([40, 30, 2, 1, 1], "n_blocks", n_resamples=200).samples.shape
    (200,)
    """
    batch = as_batch(counts, "resample")
    results = resample_batch(batch, statistic, n_resamples, seed, prior, base, chunk_size, progress)
    return next(iter(results.values())) if is_single(statistic) else results
