"""Fresh samples from a known population."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import TypeAlias, Unpack, overload

import numpy as np
from numpy.typing import ArrayLike

from jaxrel._atomic_write import FilePath
from jaxrel.analysis.engine.ensembles import ChunkOptions, Ensemble, RunOptions, Units, check_replicates
from jaxrel.analysis.engine.source_draws import SourceDraws
from jaxrel.analysis.engine.statistics import (
    Recipe,
    SeveralStatistics,
    Statistic,
    Statistics,
    check_classes,
    one_or_all,
    recipes_of,
    settings_for,
)
from jaxrel.analysis.inputs.options import Seed, check_sample_size, key_of, nats_per_unit
from jaxrel.analysis.sampling.sources import Checked, Population, UserSampler, as_populations, source_of
from jaxrel.kernels.sampling.tables.sampler import BRIEF
from jaxrel.records.reduction import Reduction
from jaxrel.records.sampling import Simulation
from jaxrel.records.types import Base
from jaxrel.runtime.hosts import n_devices

Populations: TypeAlias = Population | Mapping[str, ArrayLike]


def fresh_samples(
    population: Checked,
    sample_size: int,
    recipes: Mapping[str, Recipe],
    n: int,
    seed: Seed,
    *,
    prior: float = 1.0,
    n_states: int | None = None,
    level: float = 0.95,
    first_row: int = 0,
    is_brief: bool = False,
) -> Ensemble:
    """The ensemble of a sampler, or of probabilities with a row for each population."""
    rows: list[Checked] | np.ndarray
    if callable(population):
        rows = [population]
        settings = settings_for(recipes, prior, n_states)
    else:
        rows = population.reshape(-1, population.shape[-1])
        n_possible = int(np.count_nonzero(rows, axis=1).max())
        settings = settings_for(recipes, prior, rows.shape[1] if n_states is None else n_states, n_possible)
    first = source_of(rows[0], sample_size, is_brief)
    check_classes(recipes.values(), first.n_classes)
    draws = SourceDraws(
        lambda row: source_of(rows[row], sample_size, is_brief) if row else first,
        n_rows=len(rows),
        n=n,
        key=key_of(seed),
        draw_bytes=first.draw_bytes,
        identity=(first.draw.user.digest if isinstance(first.draw, UserSampler) else rows, sample_size),
        first_row=first_row,
    )
    return Ensemble(draws, recipes, settings._replace(confidence=level))


def check_states_sufficed(recipe: Recipe, is_undefined: ArrayLike, n_states: int | None) -> None:
    """Refuse the values of an estimator if a sampler gave it more states than it was told of."""
    if recipe.needs_states and np.any(is_undefined):
        raise ValueError(f"n_states is {n_states:,}, but some samples have more states than that")


@overload
def simulate(
    population: Populations,
    sample_size: int,
    statistic: Statistic,
    n_samples: int = ...,
    seed: Seed = ...,
    **options: Unpack[ChunkOptions],
) -> Simulation: ...
@overload
def simulate(
    population: Populations,
    sample_size: int,
    statistic: SeveralStatistics,
    n_samples: int = ...,
    seed: Seed = ...,
    **options: Unpack[ChunkOptions],
) -> dict[str, Simulation]: ...
@overload
def simulate(
    population: Populations,
    sample_size: int,
    statistic: Statistics,
    n_samples: int = ...,
    seed: Seed = ...,
    *,
    reduce: bool,
    **options: Unpack[ChunkOptions],
) -> Simulation | Reduction | Mapping[str, Simulation | Reduction]: ...
def simulate(
    population: Populations,
    sample_size: int,
    statistic: Statistics,
    n_samples: int = 1000,
    seed: Seed = 0,
    *,
    prior: float = 1.0,
    n_states: int | None = None,
    base: Base = None,
    chunk_size: int | None = None,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
    reduce: bool = False,
) -> Simulation | Reduction | Mapping[str, Simulation | Reduction]:
    """A statistic on fresh samples: a `Simulation`, or for a list of statistics a dict of them.

    Args:
        population: Probabilities `(..., states)`, such as those of `jaxrel.populations`, or a dict of them by name. Or
            your own pure JAX function `sampler(key)` or `sampler(key, sample_size)` that returns a vector of counts, or
            an array with a row per observation, of which the first `sample_size` are used.
        sample_size: The observations in each sample.
        statistic: As in `bootstrap`, like the options that are not listed here.
        n_samples: How many samples to draw.
        seed: An int or a JAX key.
        n_states: For "dirichlet" and "nsb"; by default the length of the probabilities.

    >>> simulate([0.5, 0.5], 1000, "n_states", n_samples=3).samples
    array([2, 2, 2])
    """
    checked, names = as_populations(population)
    shape = () if callable(checked) else checked.shape[:-1]
    size = check_sample_size(sample_size)
    units = Units(base, nats_per_unit(base, np.array([size])))
    recipes = recipes_of(statistic)
    n = check_replicates("n_samples", n_samples, math.prod(shape) * len(recipes), reduce)
    is_brief = n * math.prod(shape) < BRIEF
    ensemble = fresh_samples(checked, size, recipes, n, seed, prior=prior, n_states=n_states, is_brief=is_brief)
    ensemble = replace(ensemble, options=RunOptions(progress, checkpoint, chunk_size), units=units)
    if reduce:
        reductions = ensemble.reduce(shape, names)
        for name, reduction in reductions.items():
            check_states_sufficed(recipes[name], reduction.n_finite < n, n_states)
        return one_or_all(reductions, statistic)
    results = {}
    for name, values in ensemble.run().items():
        check_states_sufficed(recipes[name], np.isnan(values), n_states)
        results[name] = Simulation(name, values.reshape(*shape, n), n_devices(), names, ensemble.base_of(name))
    return one_or_all(results, statistic)
