import itertools

import chex
import jax
import numpy as np
import pytest
from scipy.special import softmax

from jaxrel import kernels

RNG = np.random.default_rng(0)
CODES = RNG.integers(0, 3, (40, 4))
WEIGHTS = RNG.random(40)
PAIRS = np.einsum("s,sia,sjb->ijab", WEIGHTS / WEIGHTS.sum(), np.eye(3)[CODES], np.eye(3)[CODES])
_UPPER = RNG.normal(size=(4, 4, 3, 3)) * np.triu(np.ones((4, 4)), 1)[:, :, None, None]
COUPLINGS = _UPPER + _UPPER.transpose(1, 0, 3, 2)
FIELDS = RNG.normal(size=(4, 3))


def probabilities(couplings, fields):
    """Of every sequence, with an axis for each column."""
    seen = np.eye(3)[list(itertools.product(range(3), repeat=4))]
    energies = np.einsum("sia,ia->s", seen, fields) + np.einsum("sia,ijab,sjb->s", seen, couplings, seen) / 2
    return softmax(energies).reshape(3, 3, 3, 3)


def test_pair_frequencies_are_products_of_one_hot_letters(x64):
    pairs = jax.jit(kernels.pair_frequencies, static_argnums=2)(CODES, WEIGHTS, 3)
    chex.assert_shape(pairs, (4, 4, 3, 3))
    chex.assert_trees_all_close(pairs, PAIRS, atol=1e-14)


def test_mean_field_inverts_the_covariance_and_is_traced_once(x64):
    chex.clear_trace_counter()
    kernel = jax.jit(chex.assert_max_traces(kernels.mean_field_couplings, n=1))
    same_column = np.kron(np.eye(4), np.ones((2, 2))) > 0
    for pseudocount in 0.1, 0.5:
        couplings, _ = jax.device_get(kernel(PAIRS, pseudocount))
        observed = PAIRS[..., 1:, 1:].swapaxes(1, 2).reshape(8, 8)
        joint = (1 - pseudocount) * observed + pseudocount * np.where(same_column, np.eye(8) / 3, 1 / 9)
        expected = np.where(same_column, 0, -np.linalg.inv(joint - np.outer(np.diag(joint), np.diag(joint))))
        chex.assert_trees_all_close(couplings[..., 1:, 1:].swapaxes(1, 2).reshape(8, 8), expected, atol=1e-10)


@pytest.mark.parametrize("variant", [jax.jit, lambda f: f], ids=["jit", "eager"])
def test_the_zero_sum_gauge_keeps_every_probability(x64, variant):
    couplings, fields = jax.device_get(variant(kernels.zero_sum_gauge)(COUPLINGS, FIELDS))
    chex.assert_trees_all_close(probabilities(couplings, fields), probabilities(COUPLINGS, FIELDS), rtol=1e-12)
    for sums in couplings.sum(axis=2), couplings.sum(axis=3), fields.sum(axis=1):
        np.testing.assert_allclose(sums, 0, atol=1e-12)


def test_scores_are_norms_less_the_average_product(x64):
    norms = np.linalg.norm(COUPLINGS, axis=(2, 3))
    means = norms.sum(axis=1) / 3
    scores = (norms - np.outer(means, means) / means.mean()) * (1 - np.eye(4))
    chex.assert_trees_all_close(jax.jit(kernels.contact_scores)(COUPLINGS), (scores, norms), atol=1e-12)


def test_pseudolikelihood_multiplies_the_conditionals(x64):
    p = probabilities(COUPLINGS, FIELDS)
    expected = sum(WEIGHTS @ np.log(p / p.sum(axis, keepdims=True))[tuple(CODES.T)] for axis in range(4))
    value = jax.jit(kernels.potts_pseudolikelihood)(COUPLINGS, FIELDS, CODES, WEIGHTS)
    chex.assert_trees_all_close(value, expected, rtol=1e-12)
