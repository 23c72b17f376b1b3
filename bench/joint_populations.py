"""Populations of pairs whose information is known. The default estimator was chosen on `tuning` alone."""

import re
from pydoc_data.topics import topics
from typing import NamedTuple

import numpy as np
from scipy.special import entr, expit

import jaxrel as jr
from jaxrel.populations import lognormal, uniform, zipf


class Joint(NamedTuple):
    """The pairs that can occur, and their probabilities."""

    x: np.ndarray
    y: np.ndarray
    p: np.ndarray

    @property
    def information(self) -> float:
        of_x, of_y = (entr(np.bincount(codes, self.p)).sum() for codes in (self.x, self.y))
        return max(of_x + of_y - entr(self.p).sum(), 0.0)

    def draw(self, rng: np.random.Generator, size: int) -> tuple[np.ndarray, np.ndarray]:
        chosen = rng.choice(len(self.p), size, p=self.p)
        return self.x[chosen], self.y[chosen]


Grid = dict[str, tuple[Joint, tuple[int, ...]]]
"""Each population with its sample sizes."""


def of_table(weights: np.ndarray) -> Joint:
    x, y = np.nonzero(weights)
    return Joint(x, y, weights[x, y] / weights.sum())


def of_pairs(x: np.ndarray, y: np.ndarray) -> Joint:
    """The population that a whole data set makes."""
    x, y = (np.unique(labels, return_inverse=True)[1] for labels in (x, y))
    pairs, counts = np.unique(x * (y.max() + 1) + y, return_counts=True)
    return Joint(*np.divmod(pairs, y.max() + 1), counts / counts.sum())


def independent(p: np.ndarray, q: np.ndarray) -> Joint:
    return of_table(np.outer(p, q))


def dirichlet_rows(p: np.ndarray, q: np.ndarray, concentration: float) -> Joint:
    return of_table(p[:, None] * np.random.default_rng(1).dirichlet(concentration * q, len(p)))


def noisy_function(p: np.ndarray, n_y: int, kept: float | np.ndarray) -> Joint:
    """y is x modulo `n_y` with the chance `kept`, and otherwise a fresh draw of that."""
    image = np.eye(n_y)[np.arange(len(p)) % n_y]
    chance = np.reshape(kept, (-1, 1))
    return of_table(p[:, None] * (chance * image + (1 - chance) * np.sum(p[:, None] * image, axis=0)))


def interactions(p: np.ndarray, q: np.ndarray, sigma: float) -> Joint:
    return of_table(np.outer(p, q) * np.random.default_rng(2).lognormal(0, sigma, (len(p), len(q))))


def band(n_states: int, width: int) -> Joint:
    """y is x plus even noise, on a ring."""
    return of_table(np.subtract.outer(np.arange(n_states), np.arange(n_states)) % n_states < width)


def binned_normal(n_bins: int, correlation: float) -> Joint:
    x, y = np.meshgrid(*[np.linspace(-3.5, 3.5, n_bins)] * 2)
    return of_table(np.exp(-(x**2 - 2 * correlation * x * y + y**2) / (2 - 2 * correlation**2)))


def cells(n_cells: int, n_stimuli: int, tuning: float) -> Joint:
    """The pattern of cells that fire independently, at rates that depend on the stimulus."""
    rate = expit(np.random.default_rng(3).normal(-1.2, tuning, (n_stimuli, n_cells)))
    fires = np.arange(2**n_cells)[:, None, None] >> np.arange(n_cells) & 1
    return of_table(np.where(fires, rate, 1 - rate).prod(axis=2))


def _text(text: str, n_parts: int) -> Grid:
    words = np.array(re.findall("[a-z]+", text.lower()))
    letters = np.array(list(" ".join(words[:30_000])))
    place = np.arange(len(words))
    return {
        "text: word and half": (of_pairs(words, place * 2 // len(words)), (1000, 10_000)),
        f"text: word and one of {n_parts} parts": (of_pairs(words, place * n_parts // len(words)), (1000, 5000)),
        "text: word and next word": (of_pairs(words[:-1], words[1:]), (1000, 5000)),
        "text: word and next initial": (of_pairs(words[:-1], words[1:].astype("U1")), (2000,)),
        "text: letter and next letter": (of_pairs(letters[:-1], letters[1:]), (300, 3000)),
    }


def tuning() -> Grid:
    return {
        "independent: Zipf x 4": (independent(zipf(1, 5000), uniform(4)), (300, 2000)),
        "independent: Zipf x Zipf": (independent(zipf(1.1, 600), zipf(1.1, 600)), (1000,)),
        "independent: 200 x 200": (independent(uniform(200), uniform(200)), (1000,)),
        "sparse: Dirichlet rows, Zipf x 2": (dirichlet_rows(zipf(1, 5000), uniform(2), 2), (300, 2000)),
        "sparse: Dirichlet rows, 1,000 x 30": (dirichlet_rows(uniform(1000), zipf(1, 30), 5), (1000,)),
        "sparse: Dirichlet rows, 300 x 300": (dirichlet_rows(uniform(300), uniform(300), 10), (1000,)),
        "sparse: noisy function, Zipf x 4": (noisy_function(zipf(1, 3000), 4, 0.6), (300, 2000)),
        "sparse: noisy function, 2,000 x 2": (noisy_function(uniform(2000), 2, 0.8), (1000,)),
        "sparse: only common states tell": (noisy_function(zipf(1, 3000), 3, 0.9 * (np.arange(3000) < 30)), (1000,)),
        "sparse: noisy copy, 100": (noisy_function(uniform(100), 100, 0.5), (300, 2000)),
        "sparse: noisy copy, Zipf": (noisy_function(zipf(1, 500), 500, 0.7), (1000,)),
        "sparse: function, Zipf x 5": (noisy_function(zipf(1, 3000), 5, 1), (1000,)),
        "sparse: copy, Zipf": (noisy_function(zipf(1, 1500), 1500, 1), (1000,)),
        "sparse: interactions": (interactions(zipf(1, 500), zipf(1, 50), 1), (1000,)),
        "sparse: band": (band(300, 10), (500, 2000)),
        "sparse: binned normal": (binned_normal(60, 0.8), (300, 2000)),
        "sparse: 12 cells, weak": (cells(12, 8, 0.25), (400,)),
        "sparse: 12 cells, strong": (cells(12, 8, 1), (400, 3000)),
        "dense: independent 3 x 4": (independent(uniform(3), zipf(1, 4)), (50, 1000)),
        "dense: 2 x 2": (noisy_function(uniform(2), 2, 0.3), (40, 1000)),
        "dense: weak 6 x 6": (interactions(uniform(6), uniform(6), 0.2), (500, 5000)),
        "dense: 10 x 5": (dirichlet_rows(zipf(1, 10), uniform(5), 3), (200, 5000)),
        "dense: noisy copy, 8": (noisy_function(uniform(8), 8, 0.9), (200, 3000)),
        "dense: binned normal": (binned_normal(12, 0.5), (3000,)),
    } | _text(" ".join(topics.values()), 12)


def held_out() -> Grid:
    fired = jr.datasets.retina()[:, :, 40:60]
    patterns = np.sum(fired << np.arange(20), axis=2).ravel()
    frames = np.tile(np.arange(fired.shape[1]), len(fired))
    rare_tell = 0.8 * (np.arange(2000) >= 50)
    return {
        "independent: lognormal x 2": (independent(lognormal(2, 8000), zipf(1, 2)), (500, 5000)),
        "independent: Zipf x 10": (independent(zipf(1.2, 10_000), uniform(10)), (200, 3000)),
        "independent: Zipf x lognormal": (independent(zipf(0.9, 800), lognormal(1, 150)), (2000,)),
        "sparse: Dirichlet rows, lognormal x 3": (dirichlet_rows(lognormal(1.5, 4000), zipf(1, 3), 1), (500, 4000)),
        "sparse: Dirichlet rows, Zipf x 8": (dirichlet_rows(zipf(1.1, 10_000), uniform(8), 20), (500, 4000)),
        "sparse: Dirichlet rows, Zipf x Zipf": (dirichlet_rows(zipf(0.8, 800), zipf(1, 400), 30), (2000,)),
        "sparse: noisy function, lognormal x 6": (noisy_function(lognormal(1, 1500), 6, 0.4), (600, 4000)),
        "sparse: only rare states tell": (noisy_function(zipf(1, 2000), 2, rare_tell), (2000,)),
        "sparse: noisy copy, 250": (noisy_function(uniform(250), 250, 0.3), (1000, 5000)),
        "sparse: noisy copy, lognormal": (noisy_function(lognormal(1, 200), 200, 0.85), (700,)),
        "sparse: function, lognormal x 12": (noisy_function(lognormal(1.5, 3000), 12, 1), (1500,)),
        "sparse: copy, lognormal": (noisy_function(lognormal(1.5, 1000), 1000, 1), (600,)),
        "sparse: interactions": (interactions(lognormal(1.5, 1000), uniform(20), 1.5), (500, 3000)),
        "sparse: band": (band(120, 25), (1000,)),
        "sparse: binned normal": (binned_normal(100, 0.6), (1000,)),
        "sparse: 14 cells": (cells(14, 4, 0.6), (300, 3000)),
        "sparse: 10 cells": (cells(10, 30, 0.8), (1500,)),
        "sparse: retina's pattern and frame": (of_pairs(patterns, frames), (5000,)),
        "dense: independent 5 x 5": (independent(zipf(0.5, 5), uniform(5)), (100, 3000)),
        "dense: 2 x 3": (dirichlet_rows(uniform(2), uniform(3), 6), (60, 2000)),
        "dense: weak 4 x 10": (interactions(zipf(1, 4), uniform(10), 0.3), (400, 10_000)),
        "dense: noisy copy, 4": (noisy_function(zipf(1, 4), 4, 0.6), (100, 2000)),
        "dense: binned normal": (binned_normal(16, 0.9), (5000,)),
    } | _text(jr.datasets.darwin(), 6)
