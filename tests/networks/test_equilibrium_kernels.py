import chex
import jax
import numpy as np
import pytest
from scipy.stats import chisquare

from jaxrel import kernels
from jaxrel.kernels.networks.kinetic import flip_thresholds
from tests.networks.models import COUPLINGS, FIELDS, STATES, UPPER, jit
from tests.oracles.networks import ising_probabilities


def test_log_partition_normalises_the_model(x64):
    value = jit(kernels.log_partition)(COUPLINGS, FIELDS)
    chex.assert_shape(value, ())
    all_up = FIELDS.sum() + UPPER.sum()
    chex.assert_trees_all_close(value, all_up - np.log(ising_probabilities(COUPLINGS, FIELDS)[-1]), rtol=1e-12)


def test_pseudolikelihood_multiplies_the_conditionals_and_is_traced_once(x64):
    chex.clear_trace_counter()
    kernel = jit(chex.assert_max_traces(kernels.log_pseudolikelihood, n=1))
    counts = np.arange(32.0)
    for couplings in COUPLINGS, 5 * COUPLINGS:
        p = ising_probabilities(couplings, FIELDS)
        flipped = p[np.arange(32)[:, None] ^ 2 ** np.arange(5)]
        expected = counts @ np.log(p[:, None] / (p[:, None] + flipped)).sum(axis=1)
        chex.assert_trees_all_close(kernel(couplings, FIELDS, STATES, counts), expected, rtol=1e-12)


def test_draws_follow_the_model(x64):
    rows = jit(kernels.draw_ising, static_argnums=3)(jax.random.key(1), COUPLINGS, FIELDS, 20_000)
    chex.assert_shape(rows, (20_000, 5))
    counts = np.bincount((np.asarray(rows) > 0) @ 2 ** np.arange(5)[::-1], minlength=32)
    assert chisquare(counts, 20_000 * ising_probabilities(COUPLINGS, FIELDS)).pvalue > 0.01


@pytest.mark.parametrize("units_at_once", [1, 3])
def test_an_ising_sweep_updates_each_unit_in_turn(x64, units_at_once):
    rng = np.random.default_rng(0)
    upper = np.triu(rng.normal(size=(7, 7)), 1)
    couplings = upper + upper.T
    fields = rng.normal(size=7)
    spins = rng.choice([-1.0, 1.0], (7, 50))
    key = jax.random.key(0)
    swept = np.array(jit(kernels.ising_sweep, static_argnums=5)(key, couplings, fields, spins, 0, units_at_once))
    thresholds = np.array(jit(flip_thresholds, static_argnums=3)(key, *np.indices(spins.shape), float))
    for unit in range(7):
        spins[unit] = np.sign(couplings[unit] @ spins + fields[unit] - thresholds[unit])
    np.testing.assert_array_equal(swept, spins)
