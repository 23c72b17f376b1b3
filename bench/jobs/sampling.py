"""The bootstrap and simulations, each of 1,000 samples."""

from functools import partial

import numpy as np
import scipy.stats
from scipy.special import entr

import jaxrel as jr
from bench import baselines, inputs, plain
from bench.job import Ways, job
from bench.series import sticky


def _bootstrap(counts: np.ndarray) -> Ways:
    return partial(jr.bootstrap, counts, "partition_entropy"), {"Numba": partial(baselines.bootstrap, counts, 1000)}


@job("`bootstrap` of Q*; M", "Darwin", 10**6)
def bootstrap(size: int | str) -> Ways:
    return _bootstrap(inputs.darwin() if isinstance(size, str) else inputs.zipf(size))


@job("`bootstrap` of Q*, smaller; M", 10**3, 10**5)
def small_bootstrap(size: int) -> Ways:
    return _bootstrap(inputs.zipf(size))


@job("`bootstrap` of Q*, flat; states seen 100 times", 100, 10**4)
def flat_bootstrap(size: int) -> Ways:
    return _bootstrap(np.random.default_rng(0).poisson(100, size))


def estimator_bootstrap(method: str, size: int) -> Ways:
    counts, rng = inputs.zipf(size), np.random.default_rng(0)
    return (
        partial(jr.bootstrap, counts, method, n_states=10**6),
        {"SciPy": lambda: [scipy.stats.entropy(rng.multinomial(size, counts / size, 100), axis=1) for _ in range(10)]},
    )


for method in "plugin", "chao_wang_jost", "nsb", "pitman_yor":
    job(f"`bootstrap` of {method}; M", 10**3, 3 * 10**5)(partial(estimator_bootstrap, method))


@job("`bootstrap` of H[s] in blocks; M", 10**4, 3 * 10**5)
def block_bootstrap(size: int) -> Ways:
    rng = np.random.default_rng(0)
    states = sticky(baselines.zipf(1.2, 1000), 0.9, size, rng)[0]
    blocks = states.reshape(-1, 200)

    def by_numpy() -> list[float]:
        drawn = (blocks[rng.integers(len(blocks), size=len(blocks))].ravel() for _ in range(1000))
        return [entr(np.bincount(x) / size).sum() for x in drawn]

    return lambda: jr.bootstrap(jr.count(states, 50), "resolution"), {"NumPy": by_numpy}


@job("`analyze`; M", 500, 5 * 10**5)
def analyze(size: int) -> Ways:
    counts = inputs.zipf(size, 1.1)
    return partial(jr.analyze, counts), {"Numba": partial(baselines.bootstrap, counts, 1000)}


@job("`simulate` of Q*; M", 10**3, 10**5)
def simulate(size: int) -> Ways:
    p = baselines.zipf(1.2)
    return partial(jr.simulate, p, size, "partition_entropy"), {"Numba": partial(baselines.ensemble, p, size, 1000)}


@job("`partition_scaling`, 3 sizes x 100; largest M", 10**3, 3 * 10**5)
def partition_scaling(size: int) -> Ways:
    p, sizes = baselines.zipf(1.3, 10**5), (size // 9, size // 3, size)
    return partial(jr.partition_scaling, p, sizes), {"Numba": lambda: [baselines.ensemble(p, n, 100) for n in sizes]}


@job("`convergence` of plugin, 3 sizes; states", 100, 3 * 10**4)
def convergence(size: int) -> Ways:
    p, sizes = baselines.zipf(1.2, size), (100, 1000, 10_000)
    return (
        partial(jr.convergence, p, sizes, "plugin", 1000),
        {"NumPy": lambda: [plain.plugin_entropies(p, n) for n in sizes]},
    )
