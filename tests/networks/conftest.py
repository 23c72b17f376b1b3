from dataclasses import replace

import numpy as np
import pytest

import jaxrel as jr
from tests.networks.models import TRUTH


@pytest.fixture(scope="session")
def whole():
    return jr.simulate_kinetic_ising(TRUTH, 6000)


@pytest.fixture(scope="session")
def spins(whole):
    return whole[:, :6]


@pytest.fixture(scope="session")
def hidden_fit(spins):
    return jr.fit_kinetic_ising(spins, 1)


@pytest.fixture(scope="session")
def larger(hidden_fit):
    """The same model, with ten more hidden units that do nothing."""
    idle = {name: np.pad(getattr(hidden_fit, name), (0, 10)) for name in ("couplings", "fields")}
    return replace(hidden_fit, n_hidden=11, covariate_weights=np.zeros((17, 0)), **idle)
