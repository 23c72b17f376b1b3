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
from bench import baselines

Pair = tuple[Callable[[], object], Callable[[], object]]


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
    "exact partition, 1,000 spectra": partial(partitions, "exact"),
    "greedy partition, 1,000 spectra": partial(partitions, "greedy"),
    "resolution, 100 counts": partial(resolution, 100),
    "resolution, 1,000 x 10,000 counts": partial(resolution, 1000, 10_000),
    "count, 200,000 rows of 100 bits": count_rows,
    "shell: analyze a book": command,
}
