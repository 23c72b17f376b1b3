"""How partitions grow with the size of the sample."""

from collections.abc import Iterable

import jax
import numpy as np

from jaxrel import kernels
from jaxrel._atomic_write import FilePath
from jaxrel.analysis.engine.ensembles import Ensemble, RunOptions, run_parts
from jaxrel.analysis.engine.statistics import Recipe, SpectrumContext
from jaxrel.analysis.inputs.options import Seed, check_sample_size, check_values, nats_per_unit, one_of
from jaxrel.analysis.partitions.optimal import SEARCHES, Method
from jaxrel.analysis.sampling.simulate import fresh_samples
from jaxrel.analysis.sampling.sources import Population, one_population
from jaxrel.records.studies import Scaling
from jaxrel.records.types import Base


def _sizes_recipe(search: Recipe) -> Recipe:
    def sizes(x: SpectrumContext) -> tuple[jax.Array, ...]:
        found = search.compute(x)
        overlap = kernels.unmerged_classes(x.spectrum, found.labels)
        return x.spectrum.n_classes, found.n_blocks, overlap, found.relevance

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
    base: Base = None,
    progress: bool | None = None,
    checkpoint: FilePath | None = None,
) -> Scaling:
    """The `Scaling` with M of the numbers of blocks of K and Q*, their overlap, and H[Q*] (the paper's figure 3).

    `population` and the options are as in `simulate`; `base` is the unit of H[Q*]. The paper uses `method="greedy"`.
    """
    checked = one_population(population)
    sizes = [check_sample_size(size) for size in np.ravel(list(sample_sizes))]
    if len(set(sizes)) < 2:
        raise ValueError("scaling needs at least two different sample sizes")
    recipe = {str(method): _SIZES[one_of("method", method, _SIZES)]}
    n = check_values("n_samples", n_samples, 4 * len(sizes))
    unit = nats_per_unit(base, np.array(sizes))[:, None]

    def part(row: int) -> Ensemble:
        return fresh_samples(checked, sizes[row], recipe, n, seed, prior=prior, first_row=row)

    by_size = [values.columns[0] for values in run_parts(part, len(sizes), n, RunOptions(progress, checkpoint))]
    n_classes, n_blocks, overlap, relevance = (np.hstack(field).T for field in zip(*by_size, strict=True))
    return Scaling(np.array(sizes), n_classes, n_blocks, overlap, relevance / unit, base)
