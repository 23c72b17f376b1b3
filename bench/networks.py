"""What is timed for networks: the jobs, in the form of `bench.jobs`, and their peers."""

import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np

import jaxrel as jr
from bench.jobs import Pair
from jaxrel.analysis.networks.letters import encode
from tests.network_oracles import mean_field_scores, random_network


def logistic_regressions(spins: np.ndarray) -> np.ndarray:
    """The couplings from scikit-learn at its default solver and tolerance, with jaxrel's default penalty.

    A unit per core, with one BLAS thread each, is its fastest setting.
    """
    from sklearn.linear_model import LogisticRegression
    from threadpoolctl import threadpool_limits

    inputs = spins[:-1].astype(float)
    with threadpool_limits(1), ThreadPoolExecutor(os.cpu_count()) as pool:
        return np.array(list(pool.map(lambda y: LogisticRegression(C=4).fit(inputs, y).coef_[0] / 2, spins[1:].T)))


def observed(n_units: int, n_steps: int) -> Pair:
    spins = jr.simulate_kinetic_ising(random_network(n_units, 0), n_steps + 1)
    return lambda: jr.fit_kinetic_ising(spins), lambda: logistic_regressions(spins)


def hidden(n_observed: int, n_hidden: int, n_steps: int, gain: float = 1.0) -> Pair:
    spins = jr.simulate_kinetic_ising(random_network(n_observed, n_hidden, gain), n_steps + 1)[:, :n_observed]
    return lambda: jr.fit_kinetic_ising(spins, n_hidden), None


def coupling_analysis(name: str) -> Pair:
    alignment = jr.read_alignment(jr.datasets.fetch(f"proteins/{name}"))
    codes, _ = encode(alignment.letters, None)
    return lambda: jr.direct_couplings(alignment), lambda: mean_field_scores(codes)


JOBS: dict[str, Callable[[], Pair]] = {
    "kinetic Ising, 30 units x 3e4 steps": partial(observed, 30, 30_000),
    "kinetic Ising, 60 units x 5e4 steps": partial(observed, 60, 50_000),
    "kinetic Ising, 100 units x 1e5 steps": partial(observed, 100, 100_000),
    "kinetic Ising, 40 + 4 hidden x 1e5 steps": partial(hidden, 40, 4, 100_000),
    "kinetic Ising, 25 + 15 hidden x 6,250 steps": partial(hidden, 25, 15, 6250, 4.0),
    "mean-field DCA, PF00014": partial(coupling_analysis, "PF00014_mgap6.fasta.gz"),
    "mean-field DCA, DHFR": partial(coupling_analysis, "DHFR.a2m"),
}
