"""Fresh samples from a known population."""

from typing import Any

import numpy as np

from jaxrel._atomic_write import FilePath
from jaxrel.analysis.engine.ensembles import Ensemble
from jaxrel.analysis.engine.large_ensembles import RunOptions
from jaxrel.analysis.engine.running_moments import reduction
from jaxrel.analysis.engine.sources import Source
from jaxrel.analysis.engine.statistics import (
    Recipe,
    Statistics,
    check_classes,
    is_single,
    recipes_of,
    settings_for,
)
from jaxrel.analysis.inputs.counts import is_pandas
from jaxrel.analysis.inputs.options import Seed, check_sample_size, key_of, nats_per_unit
from jaxrel.analysis.sampling.sources import Population, as_probabilities, source_of
from jaxrel.kernels.sampling.tables.sampler import BRIEF
from jaxrel.records.sampling import Simulation
from jaxrel.records.types import Base
from jaxrel.runtime.hosts import n_devices


def simulate_recipes(
    population: Population,
    sample_size: int,
    recipes: dict[str, Recipe],
    n: int,
    seed: Seed,
    *,
    prior: float = 1.0,
    n_states: int | None = None,
    level: float = 0.95,
    row: int = 0,
    is_brief: bool = False,
    running: RunOptions = RunOptions(),  # noqa: B008
) -> tuple[list[Any], Any]:
    """An ensemble from a sampler, or on checked probabilities with a row for each population."""
    rows = [population] if callable(population) else population.reshape(-1, population.shape[-1])
    n_possible = 1 if callable(population) else int(np.count_nonzero(rows, axis=1).max())
    if n_states is None and not callable(population):
        n_states = population.shape[-1]
    settings, key = settings_for(recipes, prior, n_states, n_possible)._replace(confidence=level), key_of(seed)
    first = source_of(rows[0], sample_size, is_brief)
    check_classes(recipes.values(), first.n_classes)

    def row_source(index: int) -> Source:
        return source_of(rows[index], sample_size, is_brief) if index else first

    identity = first.draw.user.digest if callable(population) else rows, sample_size  # type: ignore[attr-defined]
    ensemble = Ensemble(row_source, len(rows), n, key, first.draw_bytes, first_row=row)
    columns, truth = running.run(ensemble, recipes, settings, identity)
    for recipe, values in zip(recipes.values(), columns, strict=True):
        if recipe.needs_states and np.any(values.n < n if running.reduce else np.isnan(values)):
            raise ValueError(f"n_states is {n_states:,}, but some samples have more states than that")
    return columns, truth


def simulate(
    population: Population,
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
) -> Any:
    """A statistic on fresh samples: a `Simulation`, or for a list of statistics a dict of them.

    Args:
        population: Probabilities `(..., states)`, such as those of `jaxrel.populations`. Or your own pure JAX function
            `sampler(key)` or `sampler(key, sample_size)` that returns a vector of counts, or an array with a row per
            observation, of which the first `sample_size` are used.
        sample_size: The observations in each sample.
        statistic: As in `bootstrap`, like the options that are not listed here.
        n_samples: How many samples to draw.
        seed: An int or a JAX key.
        n_states: For "dirichlet" and "nsb"; by default the length of the probabilities.

    >>> simulate([0.5, 0.5], 1000, "n_states", n_samples=3).samples
    array([2, 2, 2])
    """
    names = population.index.to_numpy() if is_pandas(population, "DataFrame") else None
    population = population if callable(population) else as_probabilities(population)
    shape = () if callable(population) else population.shape[:-1]
    recipes, size = recipes_of(statistic), check_sample_size(sample_size)
    running, unit = RunOptions(chunk_size, progress, checkpoint, reduce), nats_per_unit(base, np.array(size))
    n = running.check_number("n_samples", n_samples, int(np.prod(shape)) * len(recipes))
    columns, _ = simulate_recipes(
        population,
        size,
        recipes,
        n,
        seed,
        prior=prior,
        n_states=n_states,
        is_brief=n * int(np.prod(shape)) < BRIEF,
        running=running,
    )
    results = {
        name: reduction(name, values, unit if recipe.is_entropy else None, shape, names)
        if reduce
        else Simulation(name, (values / unit if recipe.is_entropy else values).reshape(*shape, n), n_devices(), names)
        for (name, recipe), values in zip(recipes.items(), columns, strict=True)
    }
    return next(iter(results.values())) if is_single(statistic) else results


def one_population(population: Population) -> Population:
    """A sampler, or one vector of checked probabilities."""
    if callable(population):
        return population
    if (probabilities := as_probabilities(population)).ndim != 1:
        raise ValueError(f"a population must be one vector of probabilities, not shape {probabilities.shape}")
    return probabilities
