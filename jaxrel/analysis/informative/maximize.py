"""Searching for most informative samples with many chains."""

from collections.abc import Callable
from typing import Any, Literal

import jax
import numpy as np

from jaxrel import kernels
from jaxrel._atomic_write import FilePath
from jaxrel.analysis.informative.annealing import anneal, schedule
from jaxrel.analysis.informative.ascent import ascend
from jaxrel.analysis.informative.frontier import check_mu
from jaxrel.analysis.informative.objective import Objective, objective_of
from jaxrel.analysis.inputs.options import (
    PARTITIONS,
    Seed,
    check_prior,
    check_sample_size,
    check_values,
    key_of,
    one_of,
    real_number,
    whole_number,
)
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.records.informative import Chains, Maximum
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.device import program
from jaxrel.runtime.keys import replicate_keys
from jaxrel.runtime.progress import progress_bar
from jaxrel.runtime.resumable import joined, run_replicates

MAX_SEARCH_SIZE = 10**5
MAX_STEPS = 10**7
_BLOCK = 8192  # chains under way at once


def _starts(key: jax.Array, numbers: jax.Array, n_states: jax.Array, size: jax.Array, capacity: int) -> Spectrum:
    return jax.vmap(lambda key, n: kernels.random_start(key, size, n, capacity))(
        replicate_keys(key, 0, numbers), n_states
    )


def _measures(spectra: Spectrum, objective: Objective) -> tuple[jax.Array, jax.Array]:
    return jax.vmap(objective.measures)(spectra)


_starts_program = program(_starts, "capacity")
_measures_program = program(_measures)


def _starting_states(size: int, n_chains: int | None, n_states: Any) -> np.ndarray:
    if n_states is None:
        n = check_values("n_chains", 64 if n_chains is None else n_chains, 2 * kernels.max_classes(size))
        return np.maximum(np.linspace(0.025 * size, 0.95 * size, n).astype(np.int64), 1)
    given = np.ravel(n_states)
    if given.dtype.kind not in "iuf" or not given.size or not np.all((given >= 1) & (given <= size) & (given % 1 == 0)):
        raise ValueError(f"n_states must be whole numbers from 1 to the sample size, not {n_states!r:.60}")
    n = check_values("n_chains", len(given) if n_chains is None else n_chains, 2 * kernels.max_classes(size))
    return np.resize(given.astype(np.int64), n)


def maximize_relevance(
    sample_size: int,
    mu: float,
    partition: Literal["frequency", "optimal"] = "frequency",
    method: Literal["metropolis", "ascent"] = "metropolis",
    n_chains: int | None = None,
    seed: Seed = 0,
    *,
    n_steps: int | None = None,
    temperature: float | None = None,
    n_states: Any = None,
    prior: float = 1.0,
    trace: bool = False,
    checkpoint: FilePath | None = None,
    progress: bool | None = None,
) -> Maximum:
    """Search for the sample of this size with the greatest relevance + mu * resolution.

    For H[K], `frontier` gives the exact answer. The resolution is the plug-in H[s] throughout.

    Args:
        sample_size: M, up to 1e5.
        mu: The weight of the resolution.
        partition: "frequency" for H[K], or "optimal" for equation 16 on the exact Q*.
        method: "metropolis" makes large random moves while it cools. "ascent" is the paper's algorithm, which takes
            the best move until none gains, and so stops at local maxima.
        n_chains: Independent chains; by default 64, or one for each of `n_states`.
        seed: An int or a JAX key.
        n_steps: For "metropolis": the steps of each chain; by default 20,000 for H[K] and 4,000 for Q*.
        temperature: For "metropolis": keep to this one, and so sample spectra with weight exp(objective / temperature).
        n_states: The numbers of states that the chains start with, used in turn; by default 2.5% to 95% of M.
        prior: The Dirichlet prior of Q*.
        trace: Whether to keep each chain's objective after every step.
        checkpoint: A file in which to save finished chains, and from which to resume.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.
    """
    size, mu = check_sample_size(sample_size, MAX_SEARCH_SIZE), float(check_mu(real_number("mu", mu)))
    prior, key, n_states = check_prior(prior), key_of(seed), _starting_states(size, n_chains, n_states)
    one_of("partition", partition, PARTITIONS)
    is_ascent = one_of("method", method, ("metropolis", "ascent")) == "ascent"
    if is_ascent and (n_steps is not None or temperature is not None):
        raise ValueError('an ascent runs until no move gains; n_steps and temperature are for method="metropolis"')
    if temperature is not None and real_number("temperature", temperature) < 0:
        raise ValueError(f"temperature must be 0 or more, not {temperature!r}")
    n_steps = whole_number("n_steps", (20_000 if partition == "frequency" else 4000) if n_steps is None else n_steps, 1)
    if n_steps > MAX_STEPS:
        raise ValueError(f"n_steps is {n_steps:,}; the limit is {MAX_STEPS:,}")
    if trace and not is_ascent:
        check_values("n_chains", len(n_states), n_steps)
    capacity, goal = bucket(size, 64), objective_of(size, mu, prior, partition)

    def measure(spectra: Spectrum) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        resolution, relevance = map_rows(lambda x: _measures_program(x, goal), spectra, 2**17, "chains")
        return relevance + mu * resolution, resolution, relevance

    def block(numbers: np.ndarray, advance: Callable[[int], object]) -> tuple[Any, ...]:
        rows = numbers, n_states[numbers]
        starts = map_rows(lambda x: _starts_program(key, *x, size, capacity), rows, 128 * capacity, "chains")
        states = kernels.ChainState(starts, initial := measure(starts)[0])
        if is_ascent:
            ends, n_moves, gains = ascend(states, goal, trace, advance)
            bests, path = ends, initial[:, None] + np.cumsum(gains, axis=1) if trace else gains
        else:
            done, path = anneal(key, numbers, states, schedule(size, n_steps, temperature), goal, trace, advance)
            ends, bests, n_moves = done.state.spectrum, done.best.spectrum, done.n_moves
        return ends, bests, n_moves, np.column_stack([initial, path]) if trace else None

    def compute(first: int, stop: int, show: bool | None) -> Any:
        with progress_bar(stop - first, "chains", show) as advance:
            parts = [block(np.arange(low, min(low + _BLOCK, stop)), advance) for low in range(first, stop, _BLOCK)]
        return jax.tree.unflatten(jax.tree.structure(parts[0]), joined(list(map(jax.tree.leaves, parts))))

    identity = size, mu, partition, method, key, n_steps, temperature, n_states, prior, bool(trace)
    ends, bests, n_moves, paths = run_replicates(
        compute, len(n_states), identity, "chains", progress, checkpoint, sizes=(32, 2**62)
    )
    final = measure(ends)
    visited = final if is_ascent else measure(bests)
    winner = int(np.argmax(visited[0]))
    objective, resolution, relevance = (values[winner] for values in visited)
    ends = Spectrum(*(field[:, : ends.n_classes.max()] for field in ends))
    chains = Chains(*final, ends, n_moves, n_moves / (n_moves + 1 if is_ascent else n_steps), paths)
    best = Spectrum(*(field[winner, bests.multiplicity[winner] > 0] for field in bests))
    return Maximum(size, mu, resolution, relevance, objective, best, chains)
