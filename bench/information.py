"""The error, the coverage and the level of `mutual_information`.

Name any of "accuracy", "series" and "retina" to run only those. "tuning" is "accuracy" on the grid that the estimator
was chosen on.
"""

import logging
import sys
import warnings
from collections.abc import Callable
from contextlib import suppress
from functools import partial

import numpy as np
import pandas as pd

import jaxrel as jr
from bench import joint_populations
from bench.joint_populations import Grid, noisy_function
from jaxrel.populations import uniform, zipf

N_SAMPLES = 40
N_RUNS = 400
N_ESTIMATED = 60  # of those runs
# How many of the samples each of infomeasure's estimators gets. Two of them are very slow.
PEERS = dict.fromkeys(["discrete", "miller_madow", "grassberger", "shrink", "chao_shen", "chao_wang_jost"], 20)
PEERS |= {"bonachela": 10, "zhang": 3, "nsb": 3}
LEAST_RATIO = 0.01  # an estimate that is exactly 0 for independent variables must not decide a geometric mean

Pairs = tuple[np.ndarray, np.ndarray, np.ndarray | int | None]


def _rmse(estimates: list[float], truth: float) -> float:
    return float(np.sqrt(np.mean((np.array(estimates) - truth) ** 2)))


def _setting(population: joint_populations.Joint, size: int) -> dict[str, float]:
    import infomeasure

    truth = population.information
    samples = [population.draw(np.random.default_rng([size, i]), size) for i in range(N_SAMPLES)]
    results = [jr.mutual_information(*sample, n_permutations=0, null="shuffle") for sample in samples]
    estimates = [result.estimate for result in results]
    by_entropies = [jr.mutual_information(*sample, "chao_wang_jost", 0).estimate for sample in samples]
    row = {
        "truth": truth,
        "bias": np.mean(estimates) - truth,
        "rmse": _rmse(estimates, truth),
        "chao_wang_jost": _rmse(by_entropies, truth),
        "coverage": np.mean([result.low - 1e-9 <= truth <= result.high + 1e-9 for result in results]),
        "width": np.median([result.high - result.low for result in results]),
    }
    for peer, n in PEERS.items():
        with suppress(ArithmeticError, ValueError):
            theirs = [infomeasure.mutual_information(*sample, approach=peer) for sample in samples[:n]]
            row[f"over {peer}"] = _rmse(estimates[:n], truth) / _rmse(theirs, truth)
    return row


def _geometric_mean(ratios: pd.Series) -> float:
    return float(np.exp(np.log(ratios.clip(lower=LEAST_RATIO)).mean()))


def accuracy(grid: Callable[[], Grid] = joint_populations.held_out) -> None:
    """The default against the sum of three Chao-Wang-Jost entropies, and against infomeasure's estimators."""
    settings = {(name, size): (population, size) for name, (population, sizes) in grid().items() for size in sizes}
    table = pd.DataFrame([_setting(*setting) for setting in settings.values()], pd.MultiIndex.from_tuples(settings))
    table["ratio"] = table["rmse"] / table["chao_wang_jost"]
    peers = table.filter(like="over ")
    print(table.drop(columns=peers.columns).round(4).to_string())
    kinds = table.groupby([name.partition(":")[0] for name, _ in settings])
    print(kinds.agg({"truth": "size", "ratio": _geometric_mean, "coverage": "mean"}).round(3).to_string())
    print(f"all: RMSE ratio {_geometric_mean(table['ratio']):.3f}, coverage {table['coverage'].mean():.3f}")
    print("RMSE over that of infomeasure's:", peers.apply(_geometric_mean).round(2).to_dict())
    print("settings with a value:", peers.notna().sum().to_dict())
    print(f"over its best in each setting: {_geometric_mean(peers.max(axis=1)):.2f}")


def _chain(rng: np.random.Generator, size: int, stay: float, p: np.ndarray) -> np.ndarray:
    return rng.choice(len(p), size + 1, p=p)[np.cumsum(rng.random(size) > stay)]


def _film(n_frames: int, n_repeats: int, rng: np.random.Generator) -> Pairs:
    return np.tile(np.arange(n_frames), n_repeats), _chain(rng, n_frames * n_repeats, 0.93, zipf(1, 12)), None


def _held_stimulus(rng: np.random.Generator) -> Pairs:
    return np.tile(_chain(rng, 400, 0.9, uniform(6)), 5), _chain(rng, 2000, 0.93, zipf(1, 12)), 5


def _two_series(rng: np.random.Generator, trials: int | None = None) -> Pairs:
    return _chain(rng, 2000, 0.96, uniform(6)), _chain(rng, 2000, 0.93, zipf(1, 12)), trials


def _separate_trials(n_trials: int, rng: np.random.Generator) -> Pairs:
    x, y = (np.concatenate([_chain(rng, 2000 // n_trials, 0.93, uniform(6)) for _ in range(n_trials)]) for _ in "xy")
    return x, y, n_trials


def _blocks(rng: np.random.Generator) -> Pairs:
    return np.arange(2000) // 80, _chain(rng, 2000, 0.93, zipf(1, 12)), None


def _subjects(rng: np.random.Generator) -> Pairs:
    subject = np.repeat(np.arange(24), rng.integers(50, 120, 24))
    habit = rng.integers(0, 5, 24)[subject]
    return subject % 2, np.where(rng.random(len(subject)) < 0.4, habit, rng.integers(0, 5, len(subject))), subject


def _related(n_states: int, is_film: bool, rng: np.random.Generator) -> Pairs:
    """y follows x half of the time, and its noise is slow too."""
    x = np.tile(np.arange(n_states), 2000 // n_states) if is_film else _chain(rng, 2000, 0.85, uniform(n_states))
    return x, np.where(_chain(rng, 2000, 0.85, uniform(2)), x % 5, _chain(rng, 2000, 0.85, uniform(5))), None


def series() -> None:
    """How often the default test rejects at 5%, and what the estimate makes of dependence in time."""
    related = noisy_function(uniform(5), 5, 0.5).information
    cases = {
        "400 frames x 5 repeats": (partial(_film, 400, 5), 0),
        "40 frames x 300 repeats": (partial(_film, 40, 300), 0),
        "a slow stimulus x 5 repeats": (_held_stimulus, 0),
        "two slow series": (_two_series, 0),
        "the same, cut into 40 trials": (partial(_two_series, trials=40), 0),
        "5 separate trials": (partial(_separate_trials, 5), 0),
        "40 separate trials": (partial(_separate_trials, 40), 0),
        "25 conditions in blocks": (_blocks, 0),
        "24 subjects in 2 groups": (_subjects, 0),
        "related: 5 slow states": (partial(_related, 5, False), related),
        "related: 60 slow states": (partial(_related, 60, False), related),
        "related: 200 frames x 10 repeats": (partial(_related, 200, True), related),
    }
    for name, (draw, truth) in cases.items():
        results = []
        for run in range(N_ESTIMATED if truth else N_RUNS):
            x, y, trials = draw(np.random.default_rng([7, run]))
            method = "coincidences" if run < N_ESTIMATED else "plugin"  # they share their test
            results.append(jr.mutual_information(x, y, method, 99, run, trials=trials))
        rejected = np.mean([result.p_value <= 0.05 for result in results])
        estimated = results[:N_ESTIMATED]
        rmse = _rmse([result.estimate for result in estimated], truth)
        coverage = np.mean([result.low <= truth <= result.high for result in estimated])
        kinds = sorted({result.null_kind for result in results})
        print(f"{name:34} truth {truth:.2f} rejected {rejected:.1%} RMSE {rmse:.3f} coverage {coverage:.0%} {kinds}")


def retina() -> None:
    """The frame of the film and the pattern of the cells, with nothing declared."""
    fired = jr.datasets.retina()
    frames = np.tile(np.arange(fired.shape[1]), len(fired))
    for n_cells in (20, 160):
        print(n_cells, "cells:", jr.mutual_information(frames, fired[:, :, :n_cells].reshape(-1, n_cells)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    logging.disable()
    parts = {"accuracy": accuracy, "series": series, "retina": retina}
    for part in sys.argv[1:] or parts:
        accuracy(joint_populations.tuning) if part == "tuning" else parts[part]()
