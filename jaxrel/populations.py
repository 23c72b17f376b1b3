"""Standard populations, as vectors of probabilities for `simulate` and `convergence`.

A random population is one fixed draw, set by its `seed`.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from jaxrel.analysis.inputs.options import real_number, whole_number
from jaxrel.kernels.sampling.tables.multinomial import check_states


def _size(n_states: int) -> int:
    check_states(whole_number("n_states", n_states, 1))
    return int(n_states)


def _require(name: str, value: float, holds: Callable[[float], bool], rule: str) -> None:
    if not holds(real_number(name, value)):
        raise ValueError(f"{name} must {rule}, not {value!r}")


def _from_logs(log_weights: np.ndarray) -> np.ndarray:
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def _rng(seed: int) -> np.random.Generator:
    return np.random.default_rng(whole_number("seed", seed, 0))


def zipf(exponent: float, n_states: int = 10**6) -> np.ndarray:
    """p(s) proportional to s^-exponent, for s from 1."""
    _require("exponent", exponent, lambda x: x >= 0, "be 0 or more")
    return _from_logs(-exponent * np.log(np.arange(1, _size(n_states) + 1)))


def uniform(n_states: int) -> np.ndarray:
    """Equal probabilities."""
    return _from_logs(np.zeros(_size(n_states)))


def geometric(ratio: float, n_states: int | None = None) -> np.ndarray:
    """p(s) proportional to ratio^s; by default on enough states to leave out less than 1e-16 of the mass."""
    _require("ratio", ratio, lambda x: 0 < x < 1, "lie between 0 and 1")
    size = math.ceil(math.log(1e-16, ratio)) if n_states is None else n_states
    return _from_logs(math.log(ratio) * np.arange(_size(size)))


def lognormal(sigma: float, n_states: int = 10**4, seed: int = 0) -> np.ndarray:
    """Weights whose logarithms are normal with standard deviation `sigma`."""
    _require("sigma", sigma, lambda x: x >= 0, "be 0 or more")
    return _from_logs(_rng(seed).normal(0, sigma, _size(n_states)))


def dirichlet(concentration: float, n_states: int = 10**4, seed: int = 0) -> np.ndarray:
    """A draw from the symmetric Dirichlet distribution, with `concentration` for each state."""
    _require("concentration", concentration, lambda x: x > 0, "be above 0")
    return _rng(seed).dirichlet(np.full(_size(n_states), concentration))


def pitman_yor(discount: float, concentration: float = 1.0, n_states: int = 10**6, seed: int = 0) -> np.ndarray:
    """The first `n_states` sticks of a Pitman-Yor process, scaled to sum to 1."""
    _require("discount", discount, lambda x: 0 <= x < 1, "be at least 0 and below 1")
    _require("concentration", concentration, lambda x: x > -discount, "be above minus the discount")
    share = _rng(seed).beta(1 - discount, concentration + discount * np.arange(1, _size(n_states) + 1))
    sticks = share * np.cumprod(np.append(1, 1 - share[:-1]))
    return sticks / sticks.sum()


def with_classes(population: ArrayLike, n_classes: int = 2, concentration: float = 2.0, seed: int = 0) -> np.ndarray:
    """Joint probabilities `(classes, states)`, in which each state of `population` has its own shares of the classes.

    The shares are Dirichlet, with `concentration` in all. The larger that is, the less a state tells of its class.
    """
    _require("concentration", concentration, lambda x: x > 0, "be above 0")
    check_states(np.size(population) * whole_number("n_classes", n_classes, 1))
    shares = _rng(seed).dirichlet(np.full(int(n_classes), concentration / n_classes), np.size(population))
    return shares.T * np.asarray(population)
