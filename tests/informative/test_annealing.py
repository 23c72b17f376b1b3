"""Metropolis chains. Small searches keep traces, so that they share a program."""

from collections import Counter
from itertools import pairwise

import chex
import jax
import numpy as np
import pytest
from scipy import special, stats

import jaxrel as jr
from jaxrel import kernels
from jaxrel.analysis.informative.annealing import schedule_of
from jaxrel.analysis.informative.effort import Effort
from jaxrel.runtime.device import Accelerator, emulating
from tests.oracles.informative import counts_of, integer_partitions, plain_objective


def boltzmann_p_value(chains, size, mu, temperature):
    seen = Counter(map(counts_of, *chains.spectrum))
    states = integer_partitions(size)
    assert set(seen) <= set(states)
    law = special.softmax([plain_objective(x, mu) / temperature for x in states])
    return stats.chisquare([seen[x] for x in states], seen.total() * law).pvalue


@pytest.mark.parametrize(("size", "mu", "temperature", "bulk"), [(8, 0.5, 0.6, 0), (11, -0.5, 0.3, 0), (11, 1, 0.6, 9)])
def test_a_chain_at_fixed_temperature_has_the_boltzmann_law(size, mu, temperature, bulk, monkeypatch):
    monkeypatch.setattr(
        "jaxrel.analysis.informative.run.schedule_of", lambda *given: schedule_of(*given)._replace(bulk=float(bulk))
    )
    chains = jr.maximize_relevance(size, mu, n_chains=8000, n_steps=500, temperature=temperature, trace=True).chains
    assert boltzmann_p_value(chains, size, mu, temperature) > 1e-4
    assert 0.1 < chains.acceptance_rate.mean() < 0.9


def test_a_tempered_chain_keeps_the_law_of_its_own_temperature(monkeypatch):
    monkeypatch.setattr("jaxrel.analysis.informative.maximize.default_efforts", lambda *_: [Effort(400, 3)])
    with pytest.warns(RuntimeWarning, match="too few draws"):
        found = jr.maximize_relevance(7, 0.5, n_chains=1500, temperature=0.25, trace=True)
    assert found.n_temperatures == 3
    assert boltzmann_p_value(found.chains, 7, 0.5, 0.25) > 1e-4


def test_a_large_search_reaches_the_frontier_from_singletons_alone():
    found = jr.maximize_relevance(10**5, 1.0, n_states=10**5, n_chains=8, n_steps=20_000)
    assert 0 <= 13.2707 - found.objective < 0.01
    assert found.converged
    assert found.chains.spectrum.sample_size.tolist() == [10**5] * 8


@pytest.mark.parametrize(("size", "mu"), [(1, 1), (2, -1), (1000, -1), (1000, -0.15), (960, 0), (1000, 0.5), (1000, 5)])
def test_the_default_search_reaches_the_frontier_and_never_beats_it(size, mu):
    found = jr.maximize_relevance(size, mu, trace=size < 64)
    best = jr.frontier(size, [mu, mu]).objective[0]
    assert -1e-12 < best - found.objective < (0.001 if mu >= 0.5 else 0.01)
    assert (found.converged, found.n_steps) == (True, 20_000)
    assert found.chains.objective.max() <= found.objective + 1e-12
    assert (found.chains.spectrum.sample_size == size).all()
    assert found.objective == pytest.approx(plain_objective(counts_of(*found.spectrum), mu))


@pytest.mark.quick
def test_a_trace_starts_from_the_given_states_and_a_chain_does_not_depend_on_the_others():
    few, more = (
        jr.maximize_relevance(50, 1, n_states=[1, 50], n_chains=n, n_steps=700, trace=True).chains for n in (2, 5)
    )
    np.testing.assert_allclose(few.trace[:, 0], [0, np.log(50)], atol=1e-12)
    np.testing.assert_allclose(few.trace[:, -1], few.objective, atol=1e-11)
    np.testing.assert_allclose(few.trace, more.trace[:2], atol=1e-12)


@pytest.mark.parametrize("temperature", [None, 0.05])
def test_steps_tried_at_once_make_the_chain_of_single_steps(temperature):
    def run():
        return jr.maximize_relevance(50, 1, n_chains=5, n_steps=700, temperature=temperature, trace=True)

    narrow = run()
    with emulating(Accelerator("gpu", 2**31)):
        wide = run()
    np.testing.assert_array_equal(wide.chains.spectrum, narrow.chains.spectrum)
    np.testing.assert_array_equal(wide.chains.n_moves, narrow.chains.n_moves)
    np.testing.assert_allclose(wide.chains.trace, narrow.chains.trace, atol=1e-12)
    assert wide.objective == pytest.approx(wide.chains.trace.max(), abs=1e-11)


@jax.jit
@chex.assert_max_traces(n=1)
def random_start(size, n_states):
    return kernels.random_start(jax.random.key(0), size, n_states, capacity=30)


@pytest.mark.parametrize(("size", "n_states"), [(30, 7), (30, 30), (12, 1)])
def test_a_random_start_has_the_given_size_and_states(size, n_states, x64):
    start = jax.device_get(random_start(size, n_states))
    chex.assert_shape(list(start), (kernels.max_classes(30) + 2,))
    assert (start.sample_size, start.n_states) == (size, n_states)


def test_the_public_step_keeps_its_objective_and_says_when_it_moved(x64):
    def objective(spectrum):
        return kernels.relevance(spectrum) + kernels.resolution(spectrum) / 2

    def step(state, key):
        state, info = kernels.metropolis_step(key, state, objective, 0.1)
        return state, (state, info)

    @jax.jit
    def chain(start):
        keys = jax.random.split(jax.random.key(1), 300)
        return jax.lax.scan(step, kernels.ChainState(start, objective(start)), keys)[1]

    states, info = jax.device_get(chain(random_start(30, 7)))
    visited = list(map(counts_of, *states.spectrum))
    assert {sum(x) for x in visited} == {30}
    assert info.accepted[1:].tolist() == [a != b for a, b in pairwise(visited)]
    assert info.accepted.sum() > 30
    np.testing.assert_allclose(states.objective, [plain_objective(x, 0.5) for x in visited], atol=1e-12)
