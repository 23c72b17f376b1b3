"""How far hidden units can be trusted: `python -m bench.hidden_units [--tuning] [NAME ...]`.

The methods were developed on the seeds of `--tuning` and lower ones. The default seeds were held out from that.
"""

import sys
import warnings
from collections.abc import Callable, Iterator
from functools import cache, partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

import jaxrel as jr
from jaxrel import kernels
from jaxrel.kernels.networks.variational import variational_sweep
from tests.oracles.networks import block_errors, random_network

TUNING = "--tuning" in sys.argv
SEED = 1000 if TUNING else 2000
N_UNITS = 10
N_TIMES = 10_000
Draw = Callable[[np.random.Generator], np.ndarray | list[np.ndarray]]


@cache
def _all_grid_cells() -> np.ndarray:
    spikes, cells, position = jr.datasets.grid_cells()
    return jr.bin_spikes(spikes, 0.01, 0, position.time.max())[20_000:, cells.module > 0] > 0


def grid_cells(rng: np.random.Generator, rolled: bool = False) -> np.ndarray:
    """Some cells over some stretch of time. `rolled` moves each in time by an amount of its own."""
    spins = rng.permutation(_all_grid_cells(), axis=1)[:, :N_UNITS]
    places = rng.integers(len(spins)) + rolled * np.arange(N_UNITS) * len(spins) // N_UNITS
    return np.stack(list(map(np.roll, spins.T, places)), axis=1)[:N_TIMES]


@cache
def _all_retina() -> np.ndarray:
    spikes = jr.datasets.retina()
    return spikes[:, :, np.argsort(-spikes.sum(axis=(0, 1)))[20:80]]


def shuffled_retina(rng: np.random.Generator) -> np.ndarray:
    """The first 250 bins of 40 trials, which each cell draws for itself. Their locking to the film stays."""
    spikes = _all_retina()
    cells = rng.choice(spikes.shape[2], N_UNITS, replace=False)
    return np.stack([spikes[rng.permutation(len(spikes))[:40], :250, cell] for cell in cells], axis=2)


def bursty(rng: np.random.Generator) -> np.ndarray:
    """Independent cells, each of which switches between rest and bursts by a slow process of its own."""
    is_bursting = np.cumsum(rng.random((N_TIMES, N_UNITS)) < rng.uniform(0.003, 0.05, N_UNITS), axis=0) % 2
    return rng.random(is_bursting.shape) < np.where(is_bursting, 0.3, 0.01)


def film(rng: np.random.Generator) -> np.ndarray:
    """Independent cells that watch one film twice."""
    is_bright = np.cumsum(rng.random((N_TIMES // 2, 1)) < 0.05, axis=0) % 2
    return rng.random((2, N_TIMES // 2, N_UNITS)) < np.where(is_bright, rng.uniform(0.02, 0.2, N_UNITS), 0.02)


def _run(couplings: np.ndarray, rest: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """The observed spins of a network whose units have the drives `rest` while all are off."""
    fields = rest + couplings.sum(axis=1)
    return jr.simulate_kinetic_ising(couplings, N_TIMES, seed=int(rng.integers(2**31)), fields=fields)[:, :N_UNITS]


def assemblies(rng: np.random.Generator, n_hidden: int) -> np.ndarray:
    """Sparse spikes, where each slow hidden unit excites about half of the cells."""
    couplings = rng.normal(0, 0.05, (N_UNITS + n_hidden,) * 2)
    shape = N_UNITS, n_hidden
    couplings[:N_UNITS, N_UNITS:] = rng.uniform(0.3, 0.8, shape) * rng.permuted(np.indices(shape)[0] % 2, axis=0)
    couplings[N_UNITS:, N_UNITS:] += 1.5 * np.eye(n_hidden)
    return _run(couplings, np.r_[np.full(N_UNITS, -2.0), np.full(n_hidden, -1.8)], rng)


def dense(rng: np.random.Generator, n_hidden: int) -> np.ndarray:
    couplings = random_network(N_UNITS, n_hidden, boost=1.5, seed=int(rng.integers(2**31)))
    return _run(couplings, -couplings.sum(axis=1), rng)


def _draws(draw: Draw, n: int) -> Iterator[np.ndarray]:
    return (draw(np.random.default_rng(SEED + i)) for i in range(n))


class Sweep(NamedTuple):
    draw: Draw
    n_planted: int
    most_tried: int
    n_recordings: int = 5


SWEEPS = {
    "grid cells, rolled apart": Sweep(partial(grid_cells, rolled=True), 0, 2, n_recordings=10),
    "retina, trials shuffled": Sweep(shuffled_retina, 0, 1, n_recordings=10),
    "independent bursty cells": Sweep(bursty, 0, 1, n_recordings=10),
    "independent cells, two trials of a film": Sweep(film, 0, 1),
    "a dense network": Sweep(partial(dense, n_hidden=0), 0, 1),
    "the same, with a hidden unit": Sweep(partial(dense, n_hidden=1), 1, 2),
    "sparse spikes with a slow hidden unit": Sweep(partial(assemblies, n_hidden=1), 1, 2),
    "the same, cut into two equal trials": Sweep(lambda rng: np.split(assemblies(rng, 1), 2), 1, 1),
    "the same, cut after nine tenths": Sweep(lambda rng: np.split(assemblies(rng, 1), [9 * N_TIMES // 10]), 1, 1),
    "sparse spikes with two slow hidden units": Sweep(partial(assemblies, n_hidden=2), 2, 2),
}


def number() -> Iterator[str]:
    yield "| Data | Planted | Most tried | Chosen for each recording |"
    for name, (draw, n_planted, most_tried, n_recordings) in SWEEPS.items():
        chosen = [jr.choose_hidden_units(spins, most_tried).best for spins in _draws(draw, n_recordings)]
        yield f"| {name} | {n_planted} | {most_tried} | {' '.join(map(str, chosen))} |"


def history() -> Iterator[str]:
    lengths = 2, 8, 64, 256
    yield f"| Data | Held-out gain with a history of {' | '.join(map(str, lengths))} |"
    for name in "grid cells, rolled apart", "independent bursty cells", "a dense network":
        draw = SWEEPS[name].draw
        scores = [
            [jr.held_out_likelihood(jr.fit_kinetic_ising(fitted, history=n), held) / len(held) for n in (1, *lengths)]
            for fitted, held in (np.split(spins, [4 * N_TIMES // 5]) for spins in _draws(draw, 3))
        ]
        plain, *longer = np.mean(scores, axis=0)
        yield f"| {name} | {' | '.join(f'{score - plain:.3f}' for score in longer)} |"


def starts() -> Iterator[str]:
    yield "| Data | First start | Default fit | Its starts | Settled |"
    for name, draw in {"grid cells": grid_cells, "sparse spikes": partial(assemblies, n_hidden=3)}.items():
        for spins in _draws(draw, 2):
            fit = jr.fit_kinetic_ising(spins, 3)
            best = max(fit.log_likelihood, jr.fit_kinetic_ising(spins, 3, seed=1, n_starts=8).log_likelihood)
            gaps = best - fit.start_likelihoods
            yield f"| {name} | {gaps[0]:.1f} | {gaps.min():.1f} | {len(gaps)} | {'yes' if fit.settled else 'no'} |"


@jax.jit
def _marginals(network: kernels.Network, steps: kernels.Steps) -> list[jax.Array]:
    """The hidden means: exact, by belief propagation, and by TAP."""
    exact = kernels.kinetic_likelihood(network, steps)[2]
    tiles = jax.tree.map(lambda x: x[None], steps)
    messages = jnp.zeros((1, exact.shape[1], *steps.spins.T.shape))
    messages = jax.lax.fori_loop(0, 50, lambda _, x: kernels.belief_sweep(network, tiles, x)[0], messages)
    fields = jax.lax.fori_loop(0, 50, lambda _, x: variational_sweep(network, tiles, x, "tap")[0], 0 * exact[None])
    return [exact, kernels.belief_sweep(network, tiles, messages)[2][0], jnp.tanh(fields[0])]


def _uncoupled(n: int, n_hidden: int, gain: float, seed: int) -> np.ndarray:
    couplings = random_network(n, n_hidden, gain, seed=seed)
    couplings[n:, n:] = 0
    return couplings


def marginals() -> Iterator[str]:
    yield "| 20 + 6 units | Error of the hidden means: belief propagation | TAP |"
    for gain, rest in (0.5, None), (1, None), (2, None), (4, None), (1, -1.5):
        errors = []
        for seed in range(SEED, SEED + 5):
            couplings = _uncoupled(20, 6, gain, seed)
            fields = np.zeros(26) if rest is None else rest + couplings.sum(axis=1)
            spins = jr.simulate_kinetic_ising(couplings, 256, seed=seed, fields=fields)[:, :20]
            steps = kernels.Steps(spins, np.roll(spins, -1, 0), np.zeros((256, 0)), np.zeros(256), np.arange(256) < 255)
            with jax.enable_x64():
                network = kernels.Network(couplings, fields, np.zeros((26, 0)), np.zeros((0, 26)))
                exact, *others = jax.device_get(_marginals(network, steps))
            errors.append([np.sqrt(np.mean((means - exact) ** 2)) for means in others])
        ours, tap = np.mean(errors, axis=0)
        yield f"| gain {gain}{'' if rest is None else ', sparse'} | {ours:.4f} | {tap:.4f} |"


METHODS = "exact", "belief_propagation", "tap"


def couplings() -> Iterator[str]:
    yield "| 12 + 3 units | Errors among observed units and from hidden ones: exact | belief propagation | TAP |"
    for gain in 1, 2, 3:
        truth = _uncoupled(12, 3, gain, SEED + gain)
        spins = jr.simulate_kinetic_ising(truth, 4096, seed=SEED)[:, :12]
        fits = (jr.fit_kinetic_ising(spins, 3, method=x, hidden_couplings=False, n_starts=1) for x in METHODS)
        errors = ("{:.3f}, {:.3f}".format(*block_errors(fit.couplings, truth, 12)) for fit in fits)
        yield f"| gain {gain} | {' | '.join(errors)} |"


def sparse_spikes() -> Iterator[str]:
    spins = _all_grid_cells()[:8192]
    plain = jr.fit_kinetic_ising(spins).log_likelihood
    yield "| 25 grid cells + 4 | Gain in nats over no hidden units | Converged | Iterations |"
    for method in METHODS:
        fit = jr.fit_kinetic_ising(spins, 4, method=method, hidden_couplings=False, n_starts=1)
        yield f"| {method} | {fit.log_likelihood - plain:.0f} | {fit.converged} | {fit.n_iterations} |"


def main() -> None:
    warnings.simplefilter("ignore", RuntimeWarning)  # some pairs never fire in successive bins
    asked = set(sys.argv[1:]) - {"--tuning"}
    for table in history, number, starts, marginals, couplings, sparse_spikes:
        if not asked or table.__name__ in asked:
            for line in table():
                print(line, flush=True)
            print()


if __name__ == "__main__":
    main()
