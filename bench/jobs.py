"""What is timed. A job builds its input, then gives jaxrel's way and the baseline's way of doing the same work."""

import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import scipy.stats

import jaxrel as jr
from bench import baselines, peers

Pair = tuple[Callable[[], object], Callable[[], object] | None]
CLOSED_FORMS = (
    "plugin",
    "miller_madow",
    "jackknife",
    "grassberger",
    "zhang",
    "chao_shen",
    "chao_wang_jost",
    "shrinkage",
    "dirichlet",
)


def darwin() -> np.ndarray:
    """The word counts of On the Origin of Species, from their spectrum."""
    case = json.loads((Path(__file__).parents[1] / "tests/reference/partitions.json").read_text())["darwin"]
    return np.repeat(case["frequency"], case["multiplicity"])


def zipf(size: int, exponent: float = 1.2) -> np.ndarray:
    counts = np.random.default_rng(0).multinomial(size, baselines.zipf(exponent))
    return counts[counts > 0]


def flat() -> np.ndarray:
    return np.random.default_rng(0).poisson(100, 10**4)


def bootstrap(sample: Callable[[], np.ndarray]) -> Pair:
    counts = sample()
    return lambda: jr.bootstrap(counts, "partition_entropy", 1000), lambda: baselines.bootstrap(counts, 1000)


def partitions(method: str) -> Pair:
    counts = zipf(10**5)
    spectra = jr.spectrum(np.random.default_rng(1).multinomial(10**5, counts / 10**5, 1000))
    rows = [(k[m > 0], m[m > 0]) for k, m in zip(*spectra, strict=True)]
    return lambda: jr.optimal_partition(spectra, method=method), lambda: [baselines.greedy_entropies(*x) for x in rows]


def simulate(size: int) -> Pair:
    p = baselines.zipf(1.2)
    return lambda: jr.simulate(p, size, "partition_entropy", 1000), lambda: baselines.ensemble(p, size, 1000)


def estimator(method: str) -> Pair:
    counts, rng = zipf(10**6), np.random.default_rng(0)
    return (
        lambda: jr.bootstrap(counts, method, 1000, n_states=10**6),
        lambda: [scipy.stats.entropy(rng.multinomial(10**6, p)) for p in [counts / 10**6] * 1000],
    )


def permutation_null() -> Pair:
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 30, (2, 10**4))
    return (
        lambda: jr.mutual_information(x, y, "plugin", 1000),
        lambda: [scipy.stats.entropy(np.bincount(30 * x + rng.permutation(y))) for _ in range(1000)],
    )


def convergence() -> Pair:
    p, rng, sizes = baselines.zipf(1.2, 10**4), np.random.default_rng(0), (100, 1000, 10_000)
    return (
        lambda: jr.convergence(p, sizes, "plugin", 1000),
        lambda: [scipy.stats.entropy(rng.multinomial(size, p, 1000), axis=1) for size in sizes],
    )


def ascent(partition: str, n_chains: int) -> Pair:
    return (
        lambda: jr.maximize_relevance(1000, 1.0, partition, "ascent", n_chains),
        lambda: baselines.ascent(1000, 1.0, n_chains, partition),
    )


def power_law() -> Pair:
    values = darwin()
    return lambda: jr.fit_power_law(values, n_resamples=50), lambda: peers.power_law_test(values, 50)


def alone(function: Callable[[np.ndarray], object]) -> Pair:
    """A job on Darwin's words that has no baseline."""
    return partial(function, darwin()), None


def resolution(*shape: int) -> Pair:
    counts = np.random.default_rng(0).zipf(2, shape)
    return lambda: jr.resolution(counts), lambda: scipy.stats.entropy(counts, axis=-1)


def count_rows() -> Pair:
    rows = np.random.default_rng(0).random((200_000, 100)) < 0.02
    return lambda: jr.count(rows), lambda: np.unique(rows, axis=0, return_counts=True)


def command() -> Pair:
    folder = Path(tempfile.mkdtemp())
    counts = darwin()
    words = ["".join(chr(97 + int(digit)) for digit in str(number)) for number in range(len(counts))]
    (folder / "book.txt").write_text(" ".join(np.random.default_rng(0).permutation(np.repeat(words, counts))))
    script = (
        "import collections, re, sys, numpy; from bench import baselines;"
        "words = collections.Counter(re.findall('[a-z]+', open(sys.argv[1]).read().lower()));"
        "baselines.bootstrap(numpy.array(list(words.values())), 1000)"
    )
    environment = {**os.environ, "XDG_CACHE_HOME": str(folder)}
    run = partial(subprocess.run, check=True, capture_output=True, env=environment)
    return (
        lambda: run([sys.executable, "-m", "jaxrel", "analyze", folder / "book.txt", "--words"]),
        lambda: run([sys.executable, "-c", script, folder / "book.txt"]),
    )


JOBS: dict[str, Callable[[], Pair]] = {
    "bootstrap of Q*, Darwin": partial(bootstrap, darwin),
    "bootstrap of Q*, Zipf, M = 1e3": partial(bootstrap, partial(zipf, 10**3)),
    "bootstrap of Q*, Zipf, M = 1e5": partial(bootstrap, partial(zipf, 10**5)),
    "bootstrap of Q*, Zipf, M = 1e6": partial(bootstrap, partial(zipf, 10**6)),
    "bootstrap of Q*, flat, M = 1e6": partial(bootstrap, flat),
    **{f"bootstrap of {name}, M = 1e6": partial(estimator, name) for name in (*CLOSED_FORMS, "nsb", "pitman_yor")},
    "simulate Q*, Zipf, M = 1e3": partial(simulate, 10**3),
    "simulate Q*, Zipf, M = 1e5": partial(simulate, 10**5),
    "convergence of plugin, 3 sizes": convergence,
    "mutual information, 1,000 shuffles of 1e4": permutation_null,
    "entropy_interval, Darwin": partial(alone, jr.entropy_interval),
    "partition_posterior, Darwin": partial(alone, jr.partition_posterior),
    "random_partitions, Darwin, 1,000 runs": partial(alone, jr.random_partitions),
    "ascent of H[K], 2,000 chains": partial(ascent, "frequency", 2000),
    "ascent of H[Q*], 100 chains": partial(ascent, "optimal", 100),
    "Metropolis search of H[K], M = 1e3": lambda: (partial(jr.maximize_relevance, 1000, 1.0), None),
    "frontier, M = 1e3, 46 values of mu": lambda: (partial(jr.frontier, 1000), None),
    "frontier, M = 1e9, 46 values of mu": lambda: (partial(jr.frontier, 10**9), None),
    "power law, Darwin, 50 synthetic sets": power_law,
    "exact partition, 1,000 spectra": partial(partitions, "exact"),
    "greedy partition, 1,000 spectra": partial(partitions, "greedy"),
    "resolution, 100 counts": partial(resolution, 100),
    "resolution, 1,000 x 10,000 counts": partial(resolution, 1000, 10_000),
    "count, 200,000 rows of 100 bits": count_rows,
    "shell: analyze a book": command,
}
