"""Curves through and past a sample's size. The plain baselines give no intervals, and are timed without them."""

import atexit
import shutil
import subprocess
import sys
from functools import partial

import numpy as np
from scipy.optimize import brentq
from scipy.special import entr, gammaln

import jaxrel as jr
from bench import inputs
from bench.job import Ways, Work, job

HILL_NUMBERS = ["hill_0", "hill_1", "hill_2"]

# One R process serves every round, so that its start is not timed. The defaults are 40 sizes and 50 resamples.
_INEXT = """
suppressMessages(library(iNEXT))
input <- file("stdin", "r")
cat("ready\\n")
while (length(line <- readLines(input, 1))) {
  invisible(iNEXT(scan(text = line, quiet = TRUE), q = c(0, 1, 2)))
  cat("done\\n")
}
"""


def inext(counts: np.ndarray) -> dict[str, Work]:
    """iNEXT's curves for three Hill numbers, if R has it."""
    if (rscript := shutil.which("Rscript")) is None:
        print("Skipped iNEXT, as there is no Rscript on the PATH.", file=sys.stderr)
        return {}
    process = subprocess.Popen([rscript, "-e", _INEXT], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    atexit.register(process.kill)
    if not process.stdout.readline():
        print("Skipped iNEXT, which R could not load.", file=sys.stderr)
        return {}

    def run() -> None:
        print(*counts, file=process.stdin, flush=True)
        if not process.stdout.readline():
            raise RuntimeError("iNEXT failed")

    return {"iNEXT": run}


def _log_choose(n: np.ndarray, k: np.ndarray) -> np.ndarray:
    return gammaln(n + 1) - gammaln(k + 1) - gammaln(np.maximum(n - k + 1, 0))


def plain_hill_numbers(counts: np.ndarray, sizes: np.ndarray) -> np.ndarray:
    """Rarefied Hill numbers, from the hypergeometric law of each distinct count and a table of factorials."""
    k, n_states = np.unique(counts[counts > 0], return_counts=True)
    total = counts.sum()
    log_factorial = gammaln(np.arange(total + 1) + 1)
    j = np.concatenate([np.arange(1, count + 1) for count in k])
    k, n_states = np.repeat(k, k), np.repeat(n_states, k)
    log_ways = log_factorial[k] - log_factorial[j] - log_factorial[k - j] + log_factorial[total - k]
    curves = []
    for size in sizes:
        can = (j <= size) & (size - j <= total - k)
        rest = size - j[can]
        log_chance = log_ways[can] - log_factorial[rest] - log_factorial[total - k[can] - rest]
        expected = n_states[can] * np.exp(log_chance - _log_choose(total, size))
        share = j[can] / size
        curves.append([expected.sum(), np.exp(np.sum(expected * entr(share))), 1 / np.sum(expected * share**2)])
    return np.transpose(curves)


def plain_size_needed(counts: np.ndarray, coverage: float) -> float:
    k, n_states = np.unique(counts[counts > 0], return_counts=True)
    total = counts.sum()

    def shortfall(size: float) -> float:
        missed = np.exp(_log_choose(total - k, size) - _log_choose(total - 1, size))
        return 1 - np.sum(n_states * k / total * missed) - coverage

    return np.ceil(brentq(shortfall, 0, total - 1, xtol=0.01))


@job("`extrapolate`, 3 Hill numbers at 40 sizes; M", 300, 3000)
def against_inext(size: int) -> Ways:
    counts = inputs.zipf(size)
    return partial(jr.extrapolate, counts, None, HILL_NUMBERS), inext(counts)


@job("`extrapolate`, 3 Hill numbers at 20 lower sizes; M", 10**4, 10**6)
def rarefied(size: int) -> Ways:
    counts = inputs.zipf(size)
    sizes = np.linspace(0, size, 21, dtype=int)[1:]
    return partial(jr.extrapolate, counts, sizes, HILL_NUMBERS), {"NumPy": partial(plain_hill_numbers, counts, sizes)}


@job("`size_needed`; samples", 5, 1000)
def size_needed(size: int) -> Ways:
    counts = inputs.table(2000, 5000, size)
    return partial(jr.size_needed, counts, 0.8), {"SciPy": lambda: [plain_size_needed(row, 0.8) for row in counts]}


@job("`richness_bound`; samples", 5, 10**4)
def richness_bound(size: int) -> Ways:
    counts = inputs.table(2000, 5000, size)

    def plain() -> np.ndarray:
        f1, f2 = (np.count_nonzero(counts == times, axis=1) for times in (1, 2))
        return np.count_nonzero(counts, axis=1) + (1 - 1 / counts.sum(axis=1)) * f1**2 / (2 * np.maximum(f2, 1))

    return partial(jr.richness_bound, counts), {"NumPy": plain}
