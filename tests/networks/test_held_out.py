import jax
import numpy as np
import pytest

import jaxrel as jr
from jaxrel.analysis.networks.recording import as_recording
from jaxrel.analysis.networks.repeats import Repeats
from jaxrel.analysis.networks.rolled import roll_apart
from tests.oracles.networks import forward_backward


def test_particles_take_over_past_ten_hidden_units(spins, hidden_fit, larger):
    exact, _ = forward_backward(hidden_fit.couplings, hidden_fit.fields, spins[:200])
    assert 1e-6 < abs(jr.held_out_likelihood(larger, spins[:200]) - exact) < 2


def test_a_long_score_shows_progress(spins, hidden_fit, larger, capsys, monkeypatch):
    monkeypatch.setattr("jaxrel.runtime.progress.DELAY_SECONDS", 0)
    jr.held_out_likelihood(hidden_fit, spins, progress=True)
    assert "0/3" in capsys.readouterr().err
    jr.held_out_likelihood(larger, spins[:20], progress=True)
    assert "0/20" in capsys.readouterr().err


def test_sweep_finds_the_hidden_unit(spins):
    sweep = jr.choose_hidden_units(spins.reshape(3, -1, 6), 1)
    assert (sweep.best, sweep.n_held_out) == (1, 1200)
    assert sweep.held_out[1] - sweep.held_out[0] > 5 * sweep.standard_error[0]
    assert sweep.surrogate[1] < sweep.surrogate[0]
    # With no hidden unit, rolling the units apart changes nothing.
    assert sweep.surrogate[0] == pytest.approx((4797 * sweep.training[0] + 1200 * sweep.held_out[0]) / 5997, rel=1e-7)


def test_a_trial_that_outlasts_the_others_does_not_hide_the_hidden_unit(spins):
    assert jr.choose_hidden_units([spins[:5700], spins[5700:]], 1, history=1).best == 1


def test_a_repeated_stimulus_gets_no_hidden_unit():
    rng = np.random.default_rng(0)
    rates = np.repeat(rng.choice([0.1, 0.7], 20), 5)
    trials = rng.random((30, 100, 6)) < rates[:, None]
    for layout in trials.reshape(2, -1, 6), trials:
        with pytest.warns(RuntimeWarning, match="with 1 hidden units the surrogate gains too"):
            sweep = jr.choose_hidden_units(layout, 1, history=1)
        assert sweep.best == 0
    assert sweep.held_out[1] - sweep.held_out[0] > 5 * sweep.standard_error[0]


@pytest.mark.filterwarnings("ignore:with 1 hidden units the surrogate gains too")
def test_bursts_are_put_down_to_history_and_noise_to_nothing():
    rng = np.random.default_rng(0)
    is_bursting = np.cumsum(rng.random((3000, 6)) < 0.02, axis=0) % 2
    for rates, history in (np.where(is_bursting, 0.6, 0.1), 64), (0.4, 1):
        sweep = jr.choose_hidden_units((rng.random((3000, 6)) < rates).reshape(3, -1, 6), 1, n_starts=1)
        assert (sweep.best, sweep.history) == (0, history)
        assert sweep.training[1] > sweep.training[0]


@pytest.mark.quick
def test_a_surrogate_permutes_each_units_steps_among_those_at_one_time_of_the_trial():
    lengths = [5, 3, 5, 4]
    recording = as_recording([np.ones((n, 4)) for n in lengths], None, None)
    rows, _ = roll_apart(recording, Repeats(by_trials=True, period=None), jax.random.key(0))
    times = np.concatenate([np.arange(n) for n in lengths])
    assert (np.arange(17) == np.sort(rows, axis=0).T).all()
    assert (times == times[rows].T).all()
    assert (recording.moves == recording.moves[rows].T).all()
    assert sorted(rows[0]) == [0, 5, 8, 13]


@pytest.mark.quick
@pytest.mark.parametrize(("lengths", "by_trials"), [([50, 50], True), ([90, 10], True), ([50, 50], False)])
def test_a_surrogate_knows_how_many_pairs_it_has_parted(lengths, by_trials):
    recording = as_recording([np.ones((n, 6)) for n in lengths], None, None)
    rows, parted = roll_apart(recording, Repeats(by_trials, period=None), jax.random.key(0))
    first, second = np.triu_indices(6, 1)
    assert parted == pytest.approx(np.mean((rows[:, first] != rows[:, second])[recording.moves]))
