"""The frontier, and the kernels that find it. Every mu is an array, since a lone one is another program."""

import chex
import jax
import numpy as np
import pytest

import jaxrel as jr
from bench import plain
from jaxrel import kernels
from jaxrel.analysis.informative.frontier import relevance_scale
from jaxrel.kernels.informative.frontier import bisect
from jaxrel.runtime.device import Accelerator, emulating
from tests.oracles.informative import counts_of, enumerated_frontier, integer_partitions, measures, plain_objective

MU = np.array([-3, -1, -0.9, -0.5, 0, 0.3, 1, 2.5, 8])
GPU = Accelerator("gpu", 2**31)


def test_the_table_at_a_thousand_observations():
    expected = [3.6598636123, 5.7363549116, 8.2152126001, 14.2553647132, 34.5733987091]
    np.testing.assert_allclose(jr.frontier(1000, [0, 0.5, 1, 2, 5]).objective, expected, atol=1e-10, rtol=0)


@pytest.mark.quick
def test_the_frontier_equals_enumeration():
    for size in range(1, 31):
        best = jr.frontier(size, MU)
        np.testing.assert_allclose(best.objective, enumerated_frontier(size, MU), atol=1e-12)
        assert (best.spectrum.sample_size == size).all()


@pytest.mark.parametrize("size", [97, 128, 611])
def test_the_dual_bound_never_rules_out_the_best_sample(size):
    mu = np.append(np.expm1(np.random.default_rng(size).uniform(-4, 4.5, 60)), [-100, -1, 100])
    np.testing.assert_allclose(jr.frontier(size, mu).objective, plain.frontier(size, mu), atol=1e-11)


def test_a_wide_knapsack_equals_enumeration():
    with emulating(GPU):
        best = jr.frontier(30, MU)
    np.testing.assert_allclose(best.objective, enumerated_frontier(30, MU), atol=1e-12)


def test_one_trace_of_the_knapsack_serves_every_size_and_mu(x64):
    knapsack = jax.jit(chex.assert_max_traces(lambda size, mu: kernels.exact_frontier(size, mu, capacity=16), n=1))
    for size, mu in (16, 0.3), (9, -0.5):
        best = knapsack(size, mu)
        chex.assert_shape(list(best), (kernels.max_classes(16),))
        assert plain_objective(counts_of(*map(np.asarray, best)), mu) == pytest.approx(enumerated_frontier(size, mu)[0])


@pytest.mark.quick
def test_the_results_have_the_shape_of_mu():
    flat = jr.frontier(30, MU)
    square = jr.frontier(30, MU.reshape(3, 3))
    chex.assert_shape([square.objective, square.gap, square.spectrum.n_states], (3, 3))
    assert square.to_frame().equals(flat.to_frame())
    assert list(flat.to_frame()) == ["mu", "resolution", "relevance", "objective", "gap"]


def test_past_the_knapsack_the_certified_gap_holds_the_optimum(monkeypatch):
    mu = np.array([-2, -1, -0.99, -0.6, 0, 0.5, 1, 3, 100])
    exact = jr.frontier(1000, mu).objective
    monkeypatch.setattr("jaxrel.analysis.informative.frontier.MAX_EXACT_SIZE", 0)
    near = jr.frontier(1000, mu)
    assert (near.spectrum.sample_size == 1000).all()
    assert np.all((near.objective <= exact + 1e-12) & (exact <= near.objective + near.gap + 1e-12))


def test_a_billion_observations_come_close_to_their_bound(x64):
    near_frontier = jax.jit(kernels.near_frontier, static_argnames="n_counts")
    for mu in -2.0, -1.0, -0.99, -0.6, 0.0, 0.5, 1.0, 3.0, 100.0:
        spectrum, bound = jax.device_get(near_frontier(10**9, mu, n_counts=45_000))
        k, m = (field[spectrum.multiplicity > 0] for field in spectrum)
        share = k * m / 10**9
        assert k @ m == 10**9
        assert -1e-9 < bound + share @ (np.log(share) + mu * np.log(k / 10**9)) < 1e-4


def test_in_float32_a_huge_frontier_sample_has_its_exact_size():
    with emulating(Accelerator("tpu", 2**31)):
        near = jr.frontier(10**8 + 1, [0, 1, 100])
    assert (near.spectrum.sample_size == 10**8 + 1).all()
    assert near.gap.max() < 1e-3


@pytest.mark.parametrize(("base", "nats"), [(2, np.log(2)), ("sample", np.log(9000))])
def test_a_base_divides_every_entropy(base, nats):
    plain = jr.frontier(9000, MU)
    scaled = jr.frontier(9000, MU, base=base)
    assert plain.gap.max() > 0
    assert scaled.base == base
    np.testing.assert_allclose(scaled.to_frame(), plain.to_frame() / [1, nats, nats, nats, nats], rtol=1e-14)


def test_the_dual_bound_at_a_hundred_thousand_observations(x64):
    bound, multiplicity = jax.jit(lambda: kernels.dual_bound(10**5, 1.0, kernels.ladder(450, 450)))()
    assert bound == pytest.approx(13.268256, abs=1e-6)
    assert 0.99 * 10**5 < np.arange(1, 451) @ np.asarray(multiplicity) <= 10**5


@pytest.mark.parametrize("variant", [jax.jit, lambda f: f], ids=["jit", "eager"])
def test_a_ladder_covers_every_count_once(variant):
    rungs = variant(lambda top: kernels.ladder(top, n_single=2, n_wide=2))(32)
    # After 1 and 2 come 3 to 8, and 9 to 32.
    chex.assert_trees_all_close(tuple(rungs), (np.array([1, 2, 5.5, 20.5]), np.array([1.0, 1, 6, 24])))


@jax.jit
@jax.vmap
def greatest_relevance(size, resolution):
    return kernels.greatest_relevance(size, resolution, kernels.ladder((2 * size) ** 0.5 // 1 + 2, 12))


def test_no_sample_passes_the_greatest_relevance_and_the_best_come_close(x64):
    samples = integer_partitions(5) + integer_partitions(30)
    relevance, resolution = np.transpose([measures(counts) for counts in samples])
    shortfall = np.asarray(greatest_relevance(np.array([sum(x) for x in samples], float), resolution)) - relevance
    assert shortfall.min() >= -1e-12
    assert shortfall[(resolution > 2.3) & (resolution < 3)].min() < 0.01


def test_looking_ahead_changes_no_yardstick():
    rows = np.array([30, 1000]), np.array([2.0, 5.0])
    narrow = relevance_scale(*rows)
    with emulating(GPU):
        np.testing.assert_allclose(relevance_scale(*rows), narrow, atol=1e-10)


@pytest.mark.parametrize("depth", [1, 3])
def test_bisection_takes_the_same_steps_at_any_depth(depth):
    assert bisect(lambda x: x < 0.3, 0.0, 1.0, n_steps=10, depth=depth) == np.ceil(0.3 * 2**10) / 2**10


@pytest.mark.quick
@pytest.mark.parametrize("function", [jr.frontier, jr.relevance_bounds, jr.maximize_relevance])
@pytest.mark.parametrize(
    ("size", "mu", "cause"),
    [
        (0, 1, "sample_size"),
        (10.5, 1, "whole"),
        (10, np.nan, "mu"),
        (10, "1", "mu"),
        (10, 1e9, "mu"),
        (10**10, 1, "limit"),
    ],
)
def test_bad_sizes_and_weights_are_refused(function, size, mu, cause):
    with pytest.raises(ValueError, match=cause):
        function(size, mu)


@pytest.mark.parametrize("function", [jr.frontier, jr.relevance_bounds, jr.maximize_relevance])
def test_a_bad_base_is_refused(function):
    with pytest.raises(ValueError, match="base must be"):
        function(10, 1, base=1)
