"""What the chains maximise."""

import jax.numpy as jnp
import numpy as np
import pytest

import jaxrel as jr
from jaxrel.analysis.informative.objective import objective_of
from jaxrel.analysis.informative.run import _points_program
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.runtime.device import scope
from tests.oracles.informative import counts_of, entropy, integer_partitions, optimal_relevance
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


def classes_without_large_counts(spectrum):
    """Its maximum lies on the edge of what it allows."""
    value = spectrum.n_classes / 3 + jr.kernels.resolution(spectrum)
    return jnp.where(spectrum.frequency.max() <= 4, value, jnp.nan)


def test_the_users_own_objective_is_maximised_where_it_is_finite():
    best = max((x for x in integer_partitions(20) if x[0] <= 4), key=lambda x: len(set(x)) / 3 + entropy(x))
    found = jr.maximize_relevance(20, objective=classes_without_large_counts, n_states=[14, 20], n_chains=8)
    assert counts_of(*found.spectrum) == best
    assert found.objective == pytest.approx(4 / 3 + entropy(best))
    assert found.converged
    with pytest.raises(ValueError, match="not finite for a chain's start, which has 2 states"):
        jr.maximize_relevance(20, objective=classes_without_large_counts, n_states=[20, 2])


def test_statistics_are_traced_without_changing_the_chains():
    options = {"n_states": [1, 50], "n_steps": 250, "trace": True, "base": 2}
    statistics = {"n_states": "n_states", "H[K]": "relevance", "largest": lambda spectrum: spectrum.frequency.max()}
    chains = jr.maximize_relevance(50, 1.0, statistics=statistics, **options).chains
    np.testing.assert_array_equal(chains.trace, jr.maximize_relevance(50, 1.0, **options).chains.trace)
    assert chains.steps.tolist() == [0, 100, 200, 250]
    traced = chains.statistics
    np.testing.assert_allclose(traced["H[K]"] + traced["resolution"], chains.trace[:, chains.steps], atol=1e-11)
    assert (traced["n_states"][:, 0].tolist(), traced["largest"][:, 0].tolist()) == ([1, 50], [50, 1])
    np.testing.assert_array_equal(traced["n_states"][:, -1], chains.spectrum.n_states)
