"""The paper's steepest ascent. Searches share a sample size and keep traces, so that they share programs."""

import chex
import jax
import numpy as np
import pytest

import jaxrel as jr
from jaxrel import kernels
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.runtime.device import Accelerator, emulating
from tests.oracles.informative import counts_of, integer_partitions, optimal_objective, paper_moves, plain_objective
from tests.oracles.spectra import classes

STARTS = [8, 10, 12, 16, 22, 30, 38, 48, 57]


def ascents(mu, partition="frequency", n_states=STARTS, **options):
    return jr.maximize_relevance(60, mu, partition, "ascent", n_states=n_states, trace=True, **options)


@jax.jit
def plain_step(states, mu):
    return jax.vmap(lambda state: kernels.ascent_step(None, state, mu))(states)


@jax.jit
def general_step(states, mu):
    def objective(spectrum):
        return kernels.relevance(spectrum) + mu * kernels.resolution(spectrum)

    def chain(state):  # a scan inside vmap, with an objective that closes over the traced mu
        after, info = jax.lax.scan(lambda now, _: kernels.general_ascent_step(None, now, objective), state, length=1)
        return after, jax.tree.map(lambda x: x[0], info)

    return jax.vmap(chain)(states)


@pytest.mark.parametrize("mu", [-0.7, 0.0, 1.3])
@pytest.mark.parametrize("general", [False, True])
def test_an_ascent_step_is_the_best_of_the_papers_moves(general, mu, x64):
    starts = integer_partitions(22)[::7]
    if general:
        spectra = jr.Spectrum(*np.stack([pad_to(np.stack(classes(x)), 8) for x in starts], axis=1))
        states = kernels.ChainState(spectra, np.array([plain_objective(x, mu) for x in starts]))
        after, info = general_step(states, mu)
        ends = [counts_of(k, m) for k, m in zip(*map(np.asarray, after.spectrum), strict=True)]
    else:
        after, info = plain_step(np.array([np.bincount(x, minlength=48) for x in starts]), mu)
        ends = [counts_of(np.arange(48), m) for m in np.asarray(after)]
    assert info.fits.all()
    for start, end, gain in zip(starts, ends, np.asarray(info.gain), strict=True):
        options = {start, *paper_moves(start)}
        assert end in options
        assert plain_objective(end, mu) == pytest.approx(max(plain_objective(x, mu) for x in options), abs=1e-12)
        assert gain == pytest.approx(plain_objective(end, mu) - plain_objective(start, mu), abs=1e-12)


def test_a_state_with_no_room_for_a_move_is_left_alone():
    state = np.bincount([3, 3, 7])[None]
    after, info = plain_step(state, 1.0)
    chex.assert_shape(list(info), (1,))
    assert not info.fits[0]
    assert after.tolist() == state.tolist()


def test_in_float32_rounding_is_not_taken_for_a_gain():
    state = np.zeros(8, int)
    for size in range(190, 210):
        state[1] = size  # for a large mu, singletons are the optimum
        assert not plain_step(state[None], 100.0)[1].moved[0]


@pytest.mark.parametrize(("partition", "objective"), [("frequency", plain_objective), ("optimal", optimal_objective)])
@pytest.mark.parametrize("mu", [-0.6, 1.0])
def test_ascents_keep_m_rise_and_end_at_local_maxima(partition, objective, mu):
    result = ascents(mu, partition)
    chains = result.chains
    assert (chains.spectrum.sample_size == 60).all()
    assert ((np.diff(chains.trace) > 0).sum(1) == chains.n_moves).all()
    np.testing.assert_allclose(chains.trace[:, -1], chains.objective, atol=1e-11)
    for k, m, value in zip(*chains.spectrum, chains.objective, strict=True):
        assert value == pytest.approx(objective(counts_of(k, m), mu), abs=1e-12)
        assert max(objective(x, mu) for x in paper_moves(counts_of(k, m))) <= value + 1e-11
    annealed = jr.maximize_relevance(60, mu, partition, trace=True)
    assert result.objective == chains.objective.max() <= annealed.objective + 1e-12


def test_an_ascent_from_a_count_too_large_for_the_dense_step_ends_at_a_local_maximum(monkeypatch):
    monkeypatch.setattr("jaxrel.analysis.informative.ascent._DENSE_COUNTS_ON_A_CPU", 32)
    for k, m in zip(*ascents(-0.5, n_states=[1, 2]).chains.spectrum, strict=True):
        end = counts_of(k, m)
        assert sum(end) == 60
        assert max(plain_objective(x, -0.5) for x in paper_moves(end)) <= plain_objective(end, -0.5) + 1e-11


@pytest.mark.parametrize("crowd", [4, 100])
def test_ascents_kept_together_are_those_of_small_groups(crowd, monkeypatch):
    narrow = ascents(-0.6).chains
    monkeypatch.setattr("jaxrel.analysis.informative.ascent._CROWD", crowd)
    with emulating(Accelerator("gpu", 2**31)):
        wide = ascents(-0.6).chains
    np.testing.assert_array_equal(wide.spectrum, narrow.spectrum)
    np.testing.assert_allclose(wide.trace, narrow.trace, atol=1e-12)


def test_a_checkpoint_of_short_ascents_extends_to_longer_ones(tmp_path):
    starts = [30, 38, 8, 10]
    few = ascents(1.0, n_states=starts[:2], checkpoint=tmp_path / "run.npz").chains
    more = ascents(1.0, n_states=starts, checkpoint=tmp_path / "run.npz").chains
    assert few.trace.shape[1] < more.trace.shape[1]
    np.testing.assert_allclose(more.trace, ascents(1.0, n_states=starts).chains.trace, atol=1e-12)
