"""Fresh samples from a known population."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxrel import kernels
from jaxrel.analysis.ensembles import check_values, run_ensemble
from jaxrel.analysis.inputs import is_pandas
from jaxrel.analysis.options import Base, Seed, key_of, nats_per_unit, one_of
from jaxrel.analysis.partitions import SEARCHES, Method
from jaxrel.analysis.populations import Population, as_probabilities, check_sample_size, source_of
from jaxrel.analysis.statistics import Recipe, Statistics, Traced, check_classes, is_single, recipes_of, settings_for
from jaxrel.records.sampling import Simulation
from jaxrel.records.studies import Scaling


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
    chunk_size: int | None = None,
    progress: bool | None = None,
) -> tuple[list[Any], Any]:
    """`run_ensemble` on a sampler, or on checked probabilities with a row for each population."""
    rows = [population] if callable(population) else population.reshape(-1, population.shape[-1])
    n_possible = 1 if callable(population) else int(np.count_nonzero(rows, axis=1).max())
    if n_states is None and not callable(population):
        n_states = population.shape[-1]
    settings, key = settings_for(recipes, prior, n_states, n_possible)._replace(confidence=level), key_of(seed)
    first = source_of(rows[0], sample_size)
    check_classes(recipes.values(), first.n_classes)
    sources = (source_of(other, sample_size) if i else first for i, other in enumerate(rows))
    columns, truth = run_ensemble(
        sources, len(rows), list(recipes.values()), settings, n, key, first.draw_bytes, chunk_size, progress, row
    )
    if any(recipe.needs_states and np.isnan(x).any() for recipe, x in zip(recipes.values(), columns, strict=True)):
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
    n, unit = (
        check_values("n_samples", n_samples, int(np.prod(shape)) * len(recipes)),
        nats_per_unit(base, np.array(size)),
    )
    columns, _ = simulate_recipes(
        population, size, recipes, n, seed, prior=prior, n_states=n_states, chunk_size=chunk_size, progress=progress
    )
    results = {
        name: Simulation(name, (values / unit if recipe.is_entropy else values).reshape(*shape, n), 1, names)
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


def _sizes_recipe(search: Recipe) -> Recipe:
    def sizes(x: Traced) -> tuple[Any, ...]:
        found = search.compute(x)
        return x.spectrum.n_classes, found.n_blocks, kernels.unmerged_classes(x.spectrum, found.labels)

    return Recipe(sizes, searches=True)


_SIZES = {method: _sizes_recipe(search) for method, search in SEARCHES.items()}


def partition_scaling(
    population: Population,
    sample_sizes: Iterable[int],
    n_samples: int = 100,
    seed: Seed = 0,
    *,
    prior: float = 1.0,
    method: Method = "exact",
) -> Scaling:
    """How the numbers of blocks of K and Q*, and their overlap, grow with M (Haimovici & Marsili 2015, figure 3).

    `population` is as in `simulate`. The paper uses `method="greedy"`.
    """
    population, sizes = one_population(population), [check_sample_size(size) for size in np.ravel(list(sample_sizes))]
    if len(set(sizes)) < 2:
        raise ValueError("scaling needs at least two different sample sizes")
    recipe, n = (
        {"sizes": _SIZES[one_of("method", method, _SIZES)]},
        check_values("n_samples", n_samples, 3 * len(sizes)),
    )
    found = [
        simulate_recipes(population, size, recipe, n, seed, prior=prior, row=i)[0][0] for i, size in enumerate(sizes)
    ]
    return Scaling(np.array(sizes), *np.concatenate(found, axis=1))
