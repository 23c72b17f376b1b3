"""How long chains run, and when they say that they have converged. Small runs keep traces, to share programs."""

from functools import partial

import numpy as np
import pytest

import jaxrel as jr
from jaxrel.analysis.engine.mixing import Mixing, mixing_of
from jaxrel.analysis.informative import effort
from jaxrel.analysis.informative.objective import Objective

run = partial(jr.maximize_relevance, 50, 1.0, n_chains=8, trace=True)
APART = np.array([1, 50] * 4)


@pytest.fixture
def hasty(monkeypatch):
    """Sets the steps of a first run."""

    def set_steps(n_steps):
        monkeypatch.setattr(effort, "default_steps", lambda size, partition: n_steps)

    return set_steps


@pytest.mark.parametrize("n_steps", [1, 10, 30, 100, 1000])
def test_a_search_of_h_k_has_converged_just_if_it_is_near_the_frontier(n_steps):
    found = run(n_steps=n_steps)
    assert found.converged is bool(jr.frontier(50, 1.0).objective - found.objective <= 0.01)
    assert ("not converged" in repr(found)) is not found.converged
    assert found.converged or n_steps < 1000


def test_chains_that_agree_below_the_frontier_have_not_converged():
    stuck = run(n_states=50, n_steps=1, temperature=0)
    assert (stuck.converged, stuck.n_steps) == (False, 1)
    assert "short of the frontier" in stuck.notes[0]


@pytest.mark.parametrize(
    ("bests", "n_states", "n_steps", "agree"),
    [
        (np.linspace(1, 1.004, 8), APART, 4000, True),
        (np.linspace(1, 1.006, 8), APART, 4000, False),
        (np.ones(8), APART, 3999, False),
        (np.ones(7), APART[:7], 4000, False),
        (np.repeat([1, 0], 8), np.repeat([50, 1], 8), 4000, False),
    ],
)
def test_without_a_frontier_it_takes_enough_long_chains_from_far_apart(bests, n_states, n_steps, agree):
    objective = Objective(50, 1.0, 1.0, "optimal", tables=None)
    assert (effort.doubt_of_search(bests, n_states, objective, n_steps) is None) is agree


@pytest.mark.parametrize(
    ("mixing", "n_states", "cause"),
    [
        (Mixing(1.03, 9000, 9000), APART, "R-hat is 1.030"),
        (Mixing(np.inf, 9000, 9000), APART, "R-hat"),
        (Mixing(1.0, 9000, 399), APART, "399 effective"),
        (Mixing(), APART, "too few"),
        (Mixing(np.nan, 9000, 9000), np.full(8, 50), "too close"),
    ],
)
def test_every_sign_of_poor_mixing_withholds_the_verdict(mixing, n_states, cause):
    assert cause in effort.doubt_of_sampling(mixing, n_states, 50)


def test_the_mixing_is_that_of_the_worst_statistic_on_the_second_half():
    found = run(n_steps=3000, temperature=0.02, statistics="n_states")
    r_hat, bulk, tail = np.transpose([mixing_of(x[:, 15:]) for x in found.chains.statistics.values()])
    assert (found.r_hat, found.ess_bulk, found.ess_tail) == (r_hat.max(), bulk.min(), tail.min())
    assert not found.converged
    assert f"r_hat={found.r_hat:.6g}" in repr(found)


def test_a_default_run_goes_on_until_it_has_converged_and_resumes_there(hasty, tmp_path):
    hasty(1000)
    path = tmp_path / "run.npz"
    found = run(temperature=0.3, checkpoint=path)
    assert found.converged
    assert found.n_steps > 1000
    assert not run(temperature=0.3, n_steps=found.n_steps // 4).converged
    with np.load(path) as stored:
        arrays = dict(stored)
    np.savez(path, **arrays | {"state_4": arrays["state_4"] + 1000})  # the numbers of moves
    resumed = run(temperature=0.3, checkpoint=path)
    np.testing.assert_array_equal(resumed.chains.n_moves, found.chains.n_moves + 1000)
    assert resumed.r_hat == found.r_hat


def test_a_cold_run_is_tempered_and_warns_at_the_cap(hasty):
    hasty(100)
    with pytest.warns(RuntimeWarning, match="after 1,600 steps, not converged"):
        found = run(temperature=0.01)
    assert (found.converged, found.n_temperatures) == (False, 8)
    np.testing.assert_allclose(found.chains.trace[:, found.chains.steps], found.chains.statistics["objective"])
    assert found.objective >= found.chains.trace.max() - 1e-12


def test_a_search_that_falls_short_is_run_again_for_longer(hasty):
    hasty(20)
    found = run()
    assert not run(n_steps=20).converged
    assert (found.converged, found.n_steps) == (True, 80)


@pytest.mark.parametrize("partition", ["frequency", "optimal"])
@pytest.mark.parametrize("temperature", [None, 1e-6, 1.0])
def test_the_first_run_grows_with_the_sample_and_none_passes_the_cap(partition, temperature):
    efforts = [effort.default_efforts(size, partition, temperature) for size in (10, 1000, 10**4, 10**5)]
    first = effort.SMALL_STEPS[partition]
    assert [runs[0].n_steps / first for runs in efforts] == pytest.approx([1, 1, 4, 16], rel=0.02)
    assert max(np.prod(runs, axis=1).max() for runs in efforts) <= 128 * first


def test_the_verdict_and_the_traces_survive_saving(tmp_path):
    found = run(n_steps=3000, temperature=0.02, statistics="n_states")
    jr.save(found, tmp_path / "found.npz")
    loaded = jr.load(tmp_path / "found.npz")
    assert repr(loaded) == repr(found)
    np.testing.assert_equal(loaded.chains.statistics, found.chains.statistics)
