import numpy as np

import jaxrel as jr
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
    sweep = jr.choose_hidden_units(spins, 1)
    assert (sweep.best, sweep.n_held_out) == (1, 1200)
    assert sweep.held_out[1] - sweep.held_out[0] > 5 * sweep.standard_error[0]
    alone = jr.choose_hidden_units(np.random.default_rng(0).random((2100, 6)) < 0.4, [0, 1])
    assert alone.best == 0
    assert alone.training[1] > alone.training[0]
