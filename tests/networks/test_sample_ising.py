from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy.linalg import block_diag
from scipy.stats import chisquare

import jaxrel as jr
from tests.networks.models import COUPLINGS, FIELDS, SPINS, UPPER
from tests.oracles.networks import ising_probabilities


@pytest.mark.parametrize("method", ["exact", "gibbs"])
def test_samples_follow_the_model(method):
    rows = jr.sample_ising(COUPLINGS, 50_000, fields=FIELDS, method=method)
    counts = np.bincount((rows > 0) @ 2 ** np.arange(5)[::-1], minlength=32)
    assert chisquare(counts, 50_000 * ising_probabilities(COUPLINGS, FIELDS)).pvalue > 0.01


def test_opposite_modes_get_their_weights_unless_a_start_is_given():
    magnet = 2 * (1 - np.eye(5))
    rows = jr.sample_ising(magnet, 20_000, fields=0.1, method="gibbs")
    assert rows.mean() == pytest.approx(np.tanh(5 * 0.1), abs=0.02)
    assert jr.sample_ising(magnet, 1000, method="gibbs", start=np.zeros((1, 5))).mean() < -0.99


def test_trapped_chains_are_refused():
    two_magnets = 5 * (block_diag(np.ones((2, 2)), np.ones((3, 3))) - np.eye(5))
    with pytest.raises(ValueError, match="remember their state"):
        jr.sample_ising(two_magnets, 10, method="gibbs")


def test_progress_shows_and_changes_no_draw(capsys, monkeypatch):
    monkeypatch.setattr("jaxrel.runtime.progress.DELAY_SECONDS", 0)
    draw = partial(jr.sample_ising, COUPLINGS, 4096, method="gibbs")
    quiet = draw()
    assert not capsys.readouterr().err
    np.testing.assert_array_equal(draw(progress=True), quiet)
    assert "/4096" in capsys.readouterr().err


def test_bad_input_is_refused():
    with pytest.raises(ValueError, match="symmetric"):
        jr.sample_ising(UPPER, 10)
    with pytest.raises(ValueError, match=r"spins would need .* GiB.*Lower sample_size"):
        jr.sample_ising(COUPLINGS, 10**9)
    frame = pd.DataFrame(SPINS, columns=list("abcde"))
    with pytest.raises(ValueError, match="columns of start differ"):
        jr.sample_ising(jr.fit_ising(frame), 10, method="gibbs", start=frame[list("edcba")])
