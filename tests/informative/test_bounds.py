"""The bounds on relevance, and the relevance of noise."""

import chex
import jax
import numpy as np
import pytest
from scipy import optimize, special, stats

import jaxrel as jr
from jaxrel import kernels
from jaxrel.kernels.informative.bounds import mean_log_occupancy
from tests.oracles.informative import enumerated_frontier, measures

MU = [0, 0.5, 1, 2, 5]


@pytest.fixture(scope="module")
def bounds():
    return jr.relevance_bounds(1000, MU)


def test_the_table_at_a_thousand_observations(bounds):
    np.testing.assert_allclose(bounds.dual.objective[[0, 2, 3]], [3.66042, 8.21521, 14.25536], atol=5e-6, rtol=0)
    np.testing.assert_allclose(bounds.upper.objective, [6.9078, 7.5778, 8.9207, 14.3126, 34.5750], atol=5e-5, rtol=0)
    np.testing.assert_allclose(bounds.lower.objective, [3.2665, 5.4688, 8.0778, 14.2241, 34.5703], atol=5e-5, rtol=0)


@pytest.mark.parametrize("size", [1, 2, 3, 4, 5, 8, 13, 21, 30])
def test_no_sample_passes_the_upper_bounds(size):
    mu = [-1, -0.9, -0.5, 0, 0.3, 1, 2.5, 8]
    bounds = jr.relevance_bounds(size, mu)
    assert np.all(enumerated_frontier(size, mu) <= np.minimum(bounds.dual.objective, bounds.upper.objective) + 1e-12)


def test_a_base_divides_the_entropies_of_every_curve_and_nothing_else(bounds):
    in_bits = jr.relevance_bounds(1000, MU, base=2)
    expected = bounds.to_frame().set_index("bound")
    expected[["resolution", "relevance", "objective"]] /= np.log(2)
    np.testing.assert_allclose(in_bits.to_frame().set_index("bound"), expected, rtol=1e-14)
    assert [curve.base for curve in vars(in_bits).values()] == [2] * 4
    assert "unit='bits'" in repr(in_bits)


@pytest.mark.parametrize("variant", [jax.jit, lambda f: f], ids=["jit", "eager"])
def test_the_mean_log_occupancy_is_a_poisson_sum(variant, x64):
    mean = np.array([1e-9, 0.01, 0.38, 5, 3000])
    m = np.arange(5000)[:, None]
    expected = (stats.poisson.pmf(m, mean) * np.log1p(m)).sum(0)
    chex.assert_trees_all_close(variant(mean_log_occupancy)(mean), expected, rtol=1e-9)


def test_the_poisson_ensemble_has_the_stated_moments(bounds):
    lower = bounds.lower
    zipf = MU.index(1)
    k, mean = (field[zipf] for field in lower.spectrum)
    m = np.random.default_rng(0).poisson(mean[:100], (100_000, 100))
    total = k[:100] * m
    assert (k @ mean, mean[100:].sum()) == pytest.approx((1000, 0))
    assert np.mean(special.entr(total / 1000).sum(1)) == pytest.approx(lower.relevance[zipf], abs=3e-3)
    assert m.sum(1).mean() == pytest.approx(lower.n_states[zipf], rel=3e-3)
    assert (m > 0).sum(1).mean() == pytest.approx(lower.n_classes[zipf], rel=3e-3)
    assert total.sum(1).var() == pytest.approx(lower.size_variance[zipf], rel=0.02)
    largest = np.max(k[:100] * (m > 0), axis=1)
    below = np.mean(largest[:, None] <= k[:40], axis=0)
    np.testing.assert_allclose(below, lower.largest_count_cdf[zipf, :40], atol=6e-3)


def plain_closed_forms(size, mu):
    """The objective of the upper bound, and the resolution and relevance of the approximate lower one."""
    k = np.arange(1.0, size + 1)
    upper = np.log(np.sum((size / k) ** mu))

    def means(cut):
        return 0.38 * ((k[: int(cut)] / cut) ** -(1 + mu) - 1)

    n = means(optimize.brentq(lambda cut: np.sum(k[: int(cut)] * means(cut)) - size, 1, size))
    k = k[: len(n)]
    resolution = np.sum(k * n / size * np.log(size / k))
    return upper, resolution, resolution - np.sum(k * n / size * ((1 + 0.38 / n) * np.log1p(n / 0.38) - 1))


def test_the_closed_forms_are_plain_sums(bounds):
    found = bounds.upper.objective[1], bounds.approximation.resolution[1], bounds.approximation.relevance[1]
    assert found == pytest.approx(plain_closed_forms(1000, MU[1]), abs=1e-6)


def test_on_wide_rungs_the_kernels_match_plain_sums_and_equation_a9(x64):
    @jax.jit
    def three_bounds(size, mu):
        rungs = kernels.ladder(size, 1024, 3072)
        upper = kernels.upper_bound(size, mu, rungs)
        return upper, kernels.approximate_bound(size, mu, rungs), kernels.poisson_bound(size, mu, rungs)

    (resolution, relevance), approximate, poisson = jax.device_get(three_bounds(10**6, 0.5))
    found = relevance + 0.5 * resolution, approximate.resolution, approximate.relevance
    assert found == pytest.approx(plain_closed_forms(10**6, 0.5), abs=1e-6)
    chex.assert_shape([poisson.multiplicity, poisson.largest_count], (4096,))
    # The slope of n L(n) is the mean of m log m over Poisson m + 1, less that over m. It falls as (1 + mu) log k.
    k = np.array([10, 100, 1000])
    m = np.arange(5000)[:, None]
    steps = special.xlogy(m + 1, m + 1) - special.xlogy(m, m)
    slope = np.sum(stats.poisson.pmf(m, poisson.multiplicity[k - 1]) * steps, axis=0)
    np.testing.assert_allclose(np.diff(slope), -1.5 * np.diff(np.log(k)), atol=1e-4)


uniform_relevance = jax.jit(kernels.uniform_relevance)


@pytest.mark.parametrize(("size", "n_states"), [(1000, 20), (1000, 300), (300, 10**4), (10**6, 100), (50, 1)])
def test_the_relevance_of_noise_matches_simulation(size, n_states, x64):
    draws = np.random.default_rng(0).multinomial(size, np.full(n_states, 1 / n_states), 500)
    relevance, resolution = np.mean([measures(tuple(counts[counts > 0].tolist())) for counts in draws], axis=0)
    assert uniform_relevance(size, resolution) == pytest.approx(relevance, abs=0.02)
