from collections import Counter

import chex
import jax
import jax.numpy as jnp
import numpy as np
import optax
import pytest

from jaxrel import kernels
from tests.counting.cases import pairs, relevance_by_hand

spectrum_of_rows = jax.jit(kernels.spectrum_of_rows)


def spectrum_by_hand(rows):
    return dict(Counter(Counter(map(tuple, np.asarray(rows).tolist())).values()))


@pytest.mark.parametrize(
    ("dtype", "width"), [(bool, 300), (np.int8, 3), (np.int32, 300), (np.float16, 300), (np.float32, 3)]
)
def test_spectrum_of_rows_is_exact(dtype, width):
    rng = np.random.default_rng(width)
    rows = np.ones((400, width), dtype)
    rows[np.arange(400)[:, None], rng.zipf(1.6, (400, 2)) % width] = 0
    for mask in (np.ones(400, bool), rng.random(400) < 0.7):
        assert pairs(spectrum_of_rows(rows, mask)) == spectrum_by_hand(rows[mask])


def test_spectrum_of_rows_does_not_rest_on_its_hash(monkeypatch):
    monkeypatch.setattr("jaxrel.kernels.counting.rows._scramble", jnp.zeros_like)
    rows = np.random.default_rng(2).integers(0, 3, (100, 3))
    spectrum = kernels.spectrum_of_rows(rows)  # without jit, which could serve a trace from before the patch
    chex.assert_shape(spectrum, (kernels.max_classes(100),))
    assert pairs(spectrum) == spectrum_by_hand(rows)


def test_spectrum_of_rows_sees_all_64_bits(x64):
    assert pairs(spectrum_of_rows(np.array([5, 2**40 + 5, 5]))) == {1: 1, 2: 1}


def test_spectrum_of_rows_joins_signed_zeros_and_refuses_nan():
    rows = np.array([0.0, -0.0, np.nan])
    assert pairs(spectrum_of_rows(rows, np.array([True, True, False]))) == {2: 1}
    assert not spectrum_of_rows(rows, np.ones(3, bool)).valid


def test_relevance_of_activations_inside_a_jitted_training_step(bits):
    rng = np.random.default_rng(3)
    inputs = jnp.asarray(rng.normal(size=(256, 2)))
    optimizer = optax.adam(0.1)
    weights = jnp.asarray(rng.normal(size=(2, 70)))

    def loss(weights):
        activations = jnp.tanh(inputs @ weights)
        pattern = jnp.sign(activations)
        relevance = kernels.relevance(kernels.spectrum_of_rows(pattern))
        return jnp.mean((activations.mean(1) - inputs[:, 0]) ** 2), (relevance, pattern)

    chex.clear_trace_counter()

    @jax.jit
    @chex.assert_max_traces(n=1)
    def step(weights, state):
        (value, seen), gradient = jax.value_and_grad(loss, has_aux=True)(weights)
        updates, state = optimizer.update(gradient, state)
        return optax.apply_updates(weights, updates), state, value, seen

    state = optimizer.init(weights)
    losses = []
    for _ in range(5):
        weights, state, value, (relevance, pattern) = step(weights, state)
        losses.append(value)
        expected = relevance_by_hand(np.unique(pattern, axis=0, return_counts=True)[1])
        assert relevance == pytest.approx(expected, rel=1e-5)
    assert losses[-1] < losses[0]
