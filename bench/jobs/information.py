"""Mutual information."""

from functools import partial

import numpy as np
import scipy.stats

import jaxrel as jr
from bench.job import Ways, job, scratch
from bench.jobs.commands import python
from bench.scripts import information_by_hand


@job("`mutual_information`, 1,000 shuffles; pairs", 300, 10**5)
def permutation_null(size: int) -> Ways:
    rng = np.random.default_rng(0)
    x, y = rng.integers(0, 30, (2, size))
    return (
        partial(jr.mutual_information, x, y, "plugin"),
        {
            "SciPy": lambda: scipy.stats.entropy(
                [np.bincount(30 * x + rng.permutation(y), None, 900) for _ in range(1000)], axis=1
            )
        },
    )


def _sparse_pairs(size: int) -> tuple[np.ndarray, np.ndarray]:
    table = jr.populations.with_classes(jr.populations.zipf(1, 10**4), 8)
    return np.divmod(np.random.default_rng(0).choice(table.size, size, p=table.ravel()), table.shape[1])


@job("`mutual_information` with its interval, 1,000 shuffles; sparse pairs", 2000, 10**5)
def sparse(size: int) -> Ways:
    x, y = _sparse_pairs(size)
    return partial(jr.mutual_information, x, y), {"NumPy, plug-in only": partial(information_by_hand, x, y)}


@job("`mutual_information` with its interval, 1,000 shifts of each repeat; repeats of 500 frames", 10, 300)
def repeats(size: int) -> Ways:
    rng = np.random.default_rng(0)
    frames = np.tile(np.arange(500), size)
    y = rng.zipf(2, len(frames))[np.cumsum(rng.random(len(frames)) < 0.2) % len(frames)] % 100
    twice = np.tile(y.reshape(size, 500), 2)
    every_turn = np.lib.stride_tricks.sliding_window_view(twice, 500, axis=1)

    def turned(_: np.ndarray) -> np.ndarray:
        return every_turn[np.arange(size), rng.integers(0, 500, size)].ravel()

    by_hand = partial(information_by_hand, frames, y, turned)
    return partial(jr.mutual_information, frames, y), {"NumPy, plug-in only": by_hand}


@job("`convergence` of the plug-in information, 100 samples; pairs", 300, 10**4)
def convergence(size: int) -> Ways:
    table = jr.populations.with_classes(jr.populations.zipf(1, 1000), 4)

    def by_hand() -> np.ndarray:
        drawn = np.random.default_rng(0).multinomial(size, table.ravel(), 100)
        margins = (scipy.stats.entropy(drawn.reshape(100, 4, -1).sum(axis), axis=1) for axis in (1, 2))
        return sum(margins) - scipy.stats.entropy(drawn, axis=1)

    return partial(jr.convergence, table, size, "plugin", quantity="information"), {"SciPy": by_hand}


@job("`jaxrel information`; pairs", 2000, 10**5)
def command(size: int) -> Ways:
    np.savetxt(path := scratch() / "pairs.csv", np.transpose(_sparse_pairs(size)), "%d", ",", header="x,y", comments="")
    script = python("-c", f"from bench import scripts; scripts.information({str(path)!r})")
    return python("-m", "jaxrel", "information", path), {"script": script}
