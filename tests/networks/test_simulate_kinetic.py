from dataclasses import replace

import numpy as np
import pytest

import jaxrel as jr
from tests.networks.models import TRUTH


@pytest.mark.quick
def test_simulated_steps_follow_the_model(whole):
    theta = whole[:-1] @ TRUTH.T
    residual = (whole[1:] - np.tanh(theta)).T @ np.c_[whole[:-1], np.ones(len(theta))]
    assert np.abs(residual / np.sqrt((1 / np.cosh(theta) ** 2).sum(axis=0))[:, None]).max() < 4


def test_a_trial_depends_only_on_its_number(whole):
    trials = jr.simulate_kinetic_ising(TRUTH, 100, 30, fields=np.zeros((100, 7)))
    np.testing.assert_array_equal(trials[0], whole[:100])
    assert (trials[1] != trials[0]).mean() > 0.3


def test_what_a_fit_or_the_memory_cannot_give_is_refused(hidden_fit):
    with pytest.raises(ValueError, match=r"spins would need .* GiB.*Lower n_times"):
        jr.simulate_kinetic_ising(TRUTH, 10**9)
    with pytest.raises(ValueError, match="cover 100 steps"):
        jr.simulate_kinetic_ising(replace(hidden_fit, field_window=25, field_offsets=np.zeros((4, 7))), 102)
