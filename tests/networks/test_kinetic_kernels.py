import chex
import jax
import jax.numpy as jnp
import numpy as np
import pytest
from scipy.special import expit

from jaxrel import kernels
from jaxrel.kernels.networks.kinetic import flip_thresholds
from jaxrel.kernels.networks.variational import variational_sweep
from tests.networks.models import jit
from tests.oracles.networks import forward_backward, over_all_paths

exact = jit(kernels.kinetic_likelihood, static_argnames=("n_segments", "units_at_once"))


def as_network(couplings, fields):
    return kernels.Network(couplings, fields, np.zeros((len(fields), 0)), np.zeros((0, len(fields))))


def as_steps(spins, ends=()):
    moves = ~np.isin(np.arange(len(spins)), [*ends, len(spins) - 1])
    return kernels.Steps(
        spins, np.roll(spins, -1, axis=0), np.zeros((len(spins), 0)), np.zeros(len(spins), np.int32), moves
    )


def random_case(seed, scale=0.6, n_times=5):
    rng = np.random.default_rng(seed)
    return rng.normal(0, scale, (5, 5)), rng.normal(0, 0.3, 5), rng.choice([-1, 1], (n_times, 3)).astype(np.int8)


def test_visible_likelihood_is_the_sum_over_one_path_and_is_traced_once(x64):
    chex.clear_trace_counter()
    kernel = jit(chex.assert_max_traces(kernels.visible_likelihood, n=1))
    for seed in range(2):
        couplings, fields, spins = random_case(seed)
        values, gradient = jax.device_get(kernel(as_network(couplings[:3, :3], fields[:3]), as_steps(spins)))
        chex.assert_shape([values, gradient.couplings], [(3,), (3, 3)])
        expected = over_all_paths(couplings[:3, :3], fields[:3], spins)[:3]
        chex.assert_trees_all_close((values.sum(), gradient.couplings, gradient.fields), expected, atol=1e-12)


def test_a_run_passes_each_spin_along_its_coupling_unless_a_field_overrules_it(x64):
    ring = 50 * np.roll(np.eye(3), 1, axis=0)
    outside = np.zeros((4, 3))
    outside[2, 0] = -100
    spins = jit(kernels.run_network)(jax.random.key(0), ring, outside, np.array([1, -1, -1]))
    chex.assert_shape(spins, (4, 3))
    np.testing.assert_array_equal(spins, [[-1, 1, -1], [-1, -1, 1], [-1, -1, -1], [-1, -1, -1]])


@pytest.mark.parametrize("scale", [0.6, 6.0])
def test_exact_likelihood_equals_the_sum_over_all_paths(x64, scale):
    for seed in range(5):
        couplings, fields, spins = random_case(seed, scale)
        value, gradient, means = exact(as_network(couplings, fields), as_steps(spins))
        for ours, theirs in zip((value, *gradient[:2], means), over_all_paths(couplings, fields, spins), strict=True):
            np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-10)


def test_exact_likelihood_of_a_fixed_case(bits):
    couplings = np.array([[0.5, -0.3, 0.8], [0.2, 0.4, -0.6], [0.7, -0.5, 0.3]])
    spins = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1], [1, 1]])
    value, _, means = jax.device_get(exact(as_network(couplings, np.array([0.1, -0.2, 0.05])), as_steps(spins)))
    chex.assert_shape([value, means], [(), (5, 1)])
    assert value.dtype == f"float{bits}"
    assert value == pytest.approx(-9.693529770370642, abs=1e-12 if bits == 64 else 1e-5)
    np.testing.assert_allclose(means[:, 0], [0.805129, -0.633800, -0.426196, 0.310163, -0.761648], atol=2e-6)


def test_no_step_crosses_the_end_of_a_trial(x64):
    couplings, fields, spins = random_case(0)
    value, gradient, means = exact(as_network(couplings, fields), as_steps(spins, ends=[1]))
    first, second = (over_all_paths(couplings, fields, part) for part in (spins[:2], spins[2:]))
    assert value == pytest.approx(first[0] + second[0], abs=1e-10)
    np.testing.assert_allclose(gradient.couplings, first[1] + second[1], atol=1e-10)
    np.testing.assert_allclose(means, np.r_[first[3], second[3]], atol=1e-10)


@pytest.mark.parametrize("ends", [[5], [2, 3, 8], [0, 6]])
def test_segments_side_by_side_equal_the_sum_over_all_paths(x64, ends):
    for scale in 0.6, 6.0:
        couplings, fields, spins = random_case(0, scale, n_times=12)
        arguments = as_network(couplings, fields), as_steps(spins, ends)
        value, gradient, means = exact(*arguments, n_segments=4, units_at_once=5)
        trials = [over_all_paths(couplings, fields, part) for part in np.split(spins, np.add(ends, 1))]
        values, gradients, _, trial_means = zip(*trials, strict=True)
        assert value == pytest.approx(sum(values), abs=1e-10)
        np.testing.assert_allclose(gradient.couplings, sum(gradients), rtol=0, atol=1e-10)
        np.testing.assert_allclose(means, np.concatenate(trial_means), rtol=0, atol=1e-10)


def test_segments_do_not_underflow_in_float32():
    couplings, fields, spins = random_case(0, scale=2.0, n_times=900)
    arguments = as_network(couplings, fields), as_steps(spins)
    value, _, means = exact(*arguments, n_segments=3, units_at_once=2)
    expected, expected_means = forward_backward(couplings, fields, spins)
    assert value.dtype == np.float32
    assert expected / 3 < np.log(np.finfo(float).tiny)
    assert float(value) == pytest.approx(expected, rel=1e-5)
    np.testing.assert_allclose(means, expected_means, atol=1e-4)


def test_segments_must_divide_the_rows():
    couplings, fields, spins = random_case(0)
    with pytest.raises(ValueError, match="must divide the 5 rows"):
        exact(as_network(couplings, fields), as_steps(spins), n_segments=2)


def settled(method):
    @jit
    def value(network, steps):
        tiles = jax.tree.map(lambda x: x[None], steps)
        start = jnp.zeros((1, len(steps.moves), 2))
        fields = jax.lax.fori_loop(0, 100, lambda _, x: variational_sweep(network, tiles, x, method)[0], start)
        return kernels.approximate_likelihood(network, steps, jnp.tanh(fields[0]), method)

    return value


MEAN_FIELD, TAP = settled("mean_field"), settled("tap")


def test_mean_field_is_a_lower_bound(x64):
    for seed in range(200):
        couplings, fields, spins = random_case(seed)
        arguments = as_network(couplings, fields), as_steps(spins)
        assert float(MEAN_FIELD(*arguments)) <= float(exact(*arguments)[0])


def test_tap_is_right_to_second_order_and_mean_field_to_first(x64):
    def gaps(scale):
        errors = []
        for seed in range(20):
            couplings, fields, spins = random_case(seed)
            couplings[:, 3:] *= scale
            arguments = as_network(couplings, fields), as_steps(spins)
            errors.append(
                [abs(float(method(*arguments)) - float(exact(*arguments)[0])) for method in (MEAN_FIELD, TAP)]
            )
        return np.mean(errors, axis=0)

    mean_field, tap = gaps(0.1) / gaps(0.05)
    assert 3.5 < mean_field < 4.5
    assert tap >= 8


@jit
def beliefs(network, steps):
    """The gradient and the means once the messages have settled, with each half of the rows as a tile."""
    tiles = jax.tree.map(lambda x: x.reshape(2, 3, *x.shape[1:]), steps)

    def sweep(messages, _):
        messages, gradient, means = kernels.belief_sweep(network, tiles, messages)
        return messages, (gradient.couplings, gradient.fields, means.reshape(6, 2))

    return [x[-1] for x in jax.lax.scan(sweep, jnp.zeros((2, 2, 3, 3)), length=60)[1]]


@pytest.mark.parametrize("scale", [0.6, 2.0])
def test_belief_propagation_is_exact_on_a_tree(bits, scale):
    for seed in range(5):
        couplings, fields, spins = random_case(seed, scale, n_times=6)
        couplings[3:, 3:] = couplings[1, 3] = couplings[2, 4] = 0  # only unit 0 hears both hidden units
        by_coupling, by_field, means = beliefs(as_network(couplings, fields), as_steps(spins, ends=[3]))
        first, second = (over_all_paths(couplings, fields, part) for part in (spins[:4], spins[4:]))
        tolerance = 1e-8 if bits == 64 else 2e-3
        np.testing.assert_allclose(means, np.r_[first[3], second[3]], atol=tolerance)
        np.testing.assert_allclose(by_field, first[2] + second[2], atol=tolerance)
        used = couplings != 0
        np.testing.assert_allclose(by_coupling[used], (first[1] + second[1])[used], atol=tolerance)


def test_gibbs_sweeps_draw_from_the_posterior(x64):
    couplings, fields, spins = random_case(3, n_times=8)
    network, steps = as_network(couplings, fields), as_steps(spins, ends=[4])
    tiles = jax.tree.map(lambda x: x.reshape(2, 4, *x.shape[1:]), steps)

    def sweep(hidden, key):
        hidden, gradient = kernels.gibbs_sweep(key, network, tiles, hidden)
        return hidden, (hidden, gradient.couplings)

    chain = jit(lambda key: jax.lax.scan(sweep, jnp.ones((2, 4, 2)), jax.random.split(key, 20_000)))
    _, (paths, gradients) = chain(jax.random.key(0))
    first, second = (over_all_paths(couplings, fields, part) for part in (spins[:5], spins[5:]))
    np.testing.assert_allclose(np.mean(np.array(paths), axis=0).reshape(8, 2), np.r_[first[3], second[3]], atol=0.04)
    np.testing.assert_allclose(np.mean(np.array(gradients), axis=0), first[1] + second[1], atol=0.1)


def test_particles_estimate_the_likelihood(x64):
    couplings, fields, spins = random_case(1, n_times=8)
    particles = np.random.default_rng(0).choice([-1.0, 1.0], (2, 20_000))
    arguments = as_network(couplings, fields), as_steps(spins, ends=[4]), particles
    _, log_p = jit(kernels.filter_particles)(jax.random.key(0), *arguments)
    expected = sum(over_all_paths(couplings, fields, part)[0] for part in (spins[:5], spins[5:]))
    assert np.sum(np.array(log_p)) == pytest.approx(expected, abs=0.06)


def test_thresholds_are_evenly_spaced_quantiles_far_into_both_tails(bits, monkeypatch):
    ranks = np.array([0, 1, 1000, 2**20, 2**30, 2**31 - 1])
    monkeypatch.setattr("jaxrel.kernels.networks.kinetic.random_bits", lambda words, stream, index: index)
    words = (2 * ranks + [[0], [1]]).astype(np.uint32)
    thresholds = jax.jit(lambda words: flip_thresholds(jax.random.key(0), words, words, f"float{bits}"))
    low, high = np.asarray(thresholds(words), float)
    np.testing.assert_allclose(expit(2 * low), (ranks + 0.5) / 2**32, rtol=1e-5 if bits == 32 else 1e-13)
    np.testing.assert_array_equal(high, -low)
