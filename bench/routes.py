"""Small jobs on the routes that an accelerator takes differently. Each must give the CPU's answer."""

from collections.abc import Callable
from functools import cache

import numpy as np

import jaxrel as jr
from bench import inputs, plain
from tests.oracles.networks import random_network

COUNTS = np.random.default_rng(0).multinomial(4000, jr.populations.zipf(1.1, 900), 3)
UNEVEN = np.vstack([COUNTS, COUNTS // 3, np.eye(1, 900) + 10**10 * np.eye(1, 900, 1)])
POPULATIONS = np.stack([jr.populations.zipf(exponent, 5000) for exponent in (1.0, 1.2, 1.5)])
TABLE = np.random.default_rng(0).geometric(0.6, (400, 18)).clip(1, 8)
TRAINS = list(np.random.default_rng(0).uniform(0, 50, (3, 200)))
QUIETLY = {"progress": False}


@cache
def _spins() -> np.ndarray:
    return plain.run_network(random_network(6, 1), 1500)[:, :6]


def _analysis() -> list[float]:
    result = jr.analyze(inputs.darwin(), n_resamples=20, **QUIETLY)
    spreads = [bootstrap.standard_error for bootstrap in result.bootstrap.values()]
    scale = result.greatest_relevance, result.uniform_relevance
    return [result.relevance, result.partition.log_evidence, result.entropy.low, result.entropy.high, *scale, *spreads]


ROUTES: dict[str, Callable[[], object]] = {
    "analyze": _analysis,
    "rows of a table": lambda: jr.bootstrap(UNEVEN, "relevance", 9, **QUIETLY).samples,
    "populations": lambda: jr.simulate(POPULATIONS, 300, "relevance", 9, **QUIETLY).samples,
    "subsamples from tables": lambda: jr.rarefy(COUNTS, "relevance", 1000, 30, **QUIETLY).samples,
    "subsamples by rejection": lambda: jr.rarefy(COUNTS[:, :20], "relevance", 1000, 30, **QUIETLY).samples,
    "shuffles": lambda: jr.mutual_information(TABLE[:, 0], TABLE[:, 1], "plugin", 30, **QUIETLY).null_mean,
    "permutations": lambda: jr.compare(TABLE[:20], [0, 1] * 10, "relevance", n_permutations=200, **QUIETLY).p_value,
    "ascent": lambda: jr.maximize_relevance(40, 1.0, method="ascent", n_chains=5, **QUIETLY).chains.objective,
    "Metropolis": lambda: jr.maximize_relevance(40, 1.0, n_chains=5, n_steps=300, **QUIETLY).chains.objective,
    "selection": lambda: jr.select_variables(TABLE, 4, 3, n_shuffles=0, **QUIETLY).subsets,
    "selection's verdict": lambda: jr.select_variables(TABLE, 4, 3, n_shuffles=3, **QUIETLY).null_dependence,
    "grouping": lambda: [jr.group_variables(TABLE[:, :10] % 2, method).together for method in ("exact", "anneal")],
    "multiscale": lambda: jr.multiscale_relevance(TRAINS, n_null=2, **QUIETLY).z_score,
    "hidden units": lambda: jr.fit_kinetic_ising(_spins(), 1, **QUIETLY).log_likelihood,
    "Ising fit": lambda: jr.fit_ising(_spins(), **QUIETLY).couplings,
    "Gibbs chains": lambda: jr.sample_ising(inputs.symmetric_couplings(24), 3000, spacing=8),
    "contacts": lambda: jr.direct_couplings(inputs.family(300, 12), **QUIETLY).scores,
    "power law": lambda: jr.fit_power_law(COUNTS[0], n_resamples=9, **QUIETLY).synthetic_distances,
    "divergences": lambda: jr.divergence(UNEVEN, **QUIETLY).estimate,
    "two samples": lambda: jr.divergence(*COUNTS[:2], n_permutations=99, **QUIETLY).p_value,
    "hidden field": lambda: jr.hidden_field_spins(100, 20).log_probability,
}
