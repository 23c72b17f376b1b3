"""What the chains maximise."""

import numpy as np
import pytest

import jaxrel as jr
from jaxrel.analysis.informative.objective import objective_of
from jaxrel.analysis.informative.run import _points_program
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.runtime.device import scope
from tests.oracles.informative import entropy, optimal_relevance
from tests.oracles.spectra import classes


@pytest.mark.parametrize("prior", [0.05, 1.0, 6.0])
def test_the_quick_search_for_small_samples_finds_the_optimal_partition(prior):
    rng = np.random.default_rng(0)
    objective = objective_of(400, 0.5, prior, "optimal")
    for _ in range(3):  # in chunks of the shape that the ascents at M = 60 compile
        laws = [rng.dirichlet(np.full(rng.integers(1, 13), rng.uniform(0.1, 30))) for _ in range(256)]
        samples = [rng.multinomial(400, law) for law in laws]
        spectra = jr.Spectrum(*np.stack([pad_to(np.stack(classes(x)), 12) for x in samples], axis=1, dtype=np.int32))
        expected = [optimal_relevance(x, prior) + 0.5 * entropy(x[x > 0]) for x in samples]
        with scope():
            np.testing.assert_allclose(_points_program(spectra, objective).objective, expected, atol=1e-12)
