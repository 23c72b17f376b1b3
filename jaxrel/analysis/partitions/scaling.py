"""How partitions grow with the size of the sample."""

from collections.abc import Iterable
from typing import Any

import numpy as np

from jaxrel import kernels
from jaxrel.analysis.engine.statistics import (
    Recipe,
    SpectrumContext,
)
from jaxrel.analysis.inputs.options import Seed, check_sample_size, check_values, one_of
from jaxrel.analysis.partitions.optimal import SEARCHES, Method
from jaxrel.analysis.sampling.simulate import fresh_samples
from jaxrel.analysis.sampling.sources import Population, one_population
from jaxrel.records.studies import Scaling


def _sizes_recipe(search: Recipe) -> Recipe:
    def sizes(x: SpectrumContext) -> tuple[Any, ...]:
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
        fresh_samples(population, size, recipe, n, seed, prior=prior, first_row=i).run()["sizes"]
        for i, size in enumerate(sizes)
    ]
    return Scaling(np.array(sizes), *np.concatenate(found, axis=1))
