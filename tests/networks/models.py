"""The models that these tests share. Most fits have the same units and over 2,048 rows, so they share programs too."""

from functools import partial

import jax
import numpy as np

from tests.oracles.networks import ising_probabilities, random_network, states

# For tiny cases, whose programs would take longer to optimise than to run.
jit = partial(jax.jit, compiler_options={"xla_backend_optimization_level": 0})

# A kinetic network of six observed units and a hidden one.
TRUTH = random_network(6, 1, gain=1.0, boost=2.5, seed=2)
TRUTH[6, 6] = 0

# An equilibrium model of five units, and a sample from it.
_RNG = np.random.default_rng(0)
UPPER = np.triu(_RNG.normal(0, 0.4, (5, 5)), 1)
COUPLINGS = UPPER + UPPER.T
FIELDS = _RNG.normal(0, 0.3, 5)
STATES = states(5)
SPINS = STATES[_RNG.choice(32, 5000, p=ising_probabilities(COUPLINGS, FIELDS))]
