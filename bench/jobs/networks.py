"""Kinetic and equilibrium networks."""

from functools import partial

import numpy as np

import jaxrel as jr
from bench import inputs, peers, plain
from bench.job import Ways, job
from tests.oracles.networks import random_network


def _recording(n_observed: int, n_hidden: int, n_steps: int) -> np.ndarray:
    return plain.run_network(random_network(n_observed, n_hidden), n_steps + 1)[:, :n_observed]


@job("`fit_kinetic_ising`, 60 units; steps", 2000, 10**5)
def observed(size: int) -> Ways:
    spins = _recording(60, 0, size)
    return partial(jr.fit_kinetic_ising, spins), {"scikit-learn": partial(peers.logistic_regressions, spins)}


@job("`fit_kinetic_ising`, 60 units, history 8; steps", 2000, 10**5)
def history(size: int) -> Ways:
    spins = _recording(60, 0, size)
    return partial(jr.fit_kinetic_ising, spins, history=8), {
        "scikit-learn": partial(peers.history_regressions, spins, 8)
    }


@job("`fit_kinetic_ising`, 40 + 4 hidden; steps", 5000, 10**5)
def hidden(size: int) -> Ways:
    return partial(jr.fit_kinetic_ising, _recording(40, 4, size), 4), {}


@job("`fit_kinetic_ising`, belief propagation, 12 + 3 hidden; steps", 2000, 2 * 10**4)
def belief_propagation(size: int) -> Ways:
    return partial(jr.fit_kinetic_ising, _recording(12, 3, size), 3, method="belief_propagation", n_starts=1), {}


@job("`choose_hidden_units`, 12 + 0 to 2; steps", 2000, 5 * 10**4)
def choose_hidden_units(size: int) -> Ways:
    return partial(jr.choose_hidden_units, _recording(12, 2, size), 2), {}


@job("`held_out_likelihood`, 60 units; steps", 1000, 3 * 10**5, tolerance=1e-9)
def held_out_likelihood(size: int) -> Ways:
    fit, spins = jr.fit_kinetic_ising(_recording(60, 0, 3000)), _recording(60, 0, size)
    return partial(jr.held_out_likelihood, fit, spins), {
        "NumPy": partial(plain.kinetic_likelihood, fit.couplings, fit.fields, spins)
    }


@job("`simulate_kinetic_ising`, 60 units; steps", 1000, 3 * 10**5)
def simulate_kinetic_ising(size: int) -> Ways:
    couplings = random_network(60, 0)
    return partial(jr.simulate_kinetic_ising, couplings, size), {"NumPy": partial(plain.run_network, couplings, size)}


@job("`fit_ising`, exact; units", 8, "18 units", tolerance=1e-3)
def exact_ising(size: int | str) -> Ways:
    spins = plain.gibbs(inputs.symmetric_couplings(int(str(size).split()[0])), 20_000)
    return lambda: jr.fit_ising(spins).couplings, {"SciPy": partial(plain.exact_ising, spins)}


@job("`fit_ising`, pseudolikelihood, 50 units; rows", 2000, 10**5)
def pseudolikelihood(size: int) -> Ways:
    spins = plain.gibbs(inputs.symmetric_couplings(50), size)
    return partial(jr.fit_ising, spins, "pseudolikelihood"), {"scikit-learn": partial(peers.ising_regressions, spins)}


@job("`sample_ising`, 50 units; rows", 2000, 2 * 10**5)
def sample_ising(size: int) -> Ways:
    couplings = inputs.symmetric_couplings(50)
    return partial(jr.sample_ising, couplings, size, spacing=8), {"NumPy": partial(plain.gibbs, couplings, size)}
