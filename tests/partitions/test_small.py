import jax
import numpy as np
import pytest

import jaxrel as jr
from jaxrel.kernels.partitions import small
from tests.oracles.spectra import classes
from tests.partitions.cases import padded

small_tables = jax.jit(small.small_tables)
small_relevance = jax.jit(jax.vmap(small.small_optimal_relevance, (0, None)))


@pytest.mark.parametrize("prior", [0.05, 1.0, 6.0])
def test_the_small_search_equals_the_general_one(prior, x64):
    rng = np.random.default_rng(0)
    laws = [rng.dirichlet(np.full(rng.integers(1, 14), rng.uniform(0.1, 30))) for _ in range(600)]
    spectra = padded([classes(rng.multinomial(400, p)) for p in laws], 13)
    found = small_relevance(spectra, small_tables(400, prior))
    np.testing.assert_allclose(found, jr.optimal_partition(spectra, prior).relevance, atol=1e-12)
