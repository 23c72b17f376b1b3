"""Searching for most informative samples with many chains."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Literal, TypeVar

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxrel import kernels
from jaxrel._atomic_write import FilePath
from jaxrel.analysis.informative.annealing import Schedule, anneal, schedule_of
from jaxrel.analysis.informative.ascent import ascend
from jaxrel.analysis.informative.frontier import check_mu
from jaxrel.analysis.informative.objective import Objective, Outcome, Point, objective_of
from jaxrel.analysis.inputs.containers import unmasked
from jaxrel.analysis.inputs.options import (
    PARTITIONS,
    Seed,
    check_prior,
    check_sample_size,
    check_values,
    key_of,
    nats_per_unit,
    one_of,
    real_number,
    whole_number,
)
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.records.informative import Chains, Maximum
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base
from jaxrel.runtime import chunks
from jaxrel.runtime.device import program
from jaxrel.runtime.keys import replicate_keys
from jaxrel.runtime.progress import progress_bar
from jaxrel.runtime.resumable import Job, joined

MAX_SEARCH_SIZE = 10**5
MAX_STEPS = 10**7
_DEFAULT_CHAINS = 64
_DEFAULT_STEPS = {"frequency": 20_000, "optimal": 4000}  # enough for M up to about 1,000
_STARTING_SHARES = 0.025, 0.95  # of M; the paper starts from 25 to 950 states at M = 1,000
_CPU_BLOCK = 8192  # chains under way at once

Rows = TypeVar("Rows")
Result = TypeVar("Result")


def _starts(key: jax.Array, numbers: jax.Array, n_states: jax.Array, size: jax.Array, capacity: int) -> Spectrum:
    start = jax.vmap(lambda key, n: kernels.random_start(key, size, n, capacity))
    return Spectrum(*(field.astype(np.int32) for field in start(replicate_keys(key, 0, numbers), n_states)))


def _points(spectra: Spectrum, objective: Objective) -> Point:
    return jax.vmap(objective.point)(spectra)


_starts_program = program(_starts, "capacity")
_points_program = program(_points)


@dataclass(frozen=True)
class _Search:
    """The settings of all chains. An ascent has no schedule."""

    key: jax.Array
    n_states: np.ndarray
    objective: Objective
    schedule: Schedule | None
    keep_trace: bool

    @property
    def capacity(self) -> int:
        return bucket(self.objective.sample_size, 64)

    def _for_each_chain(self, function: Callable[[Rows], Result], rows: Rows) -> Result:
        # One size of chunk for starts and ends lets both use the same program for their points.
        n_slots = kernels.max_classes(self.capacity) + 2
        chain_bytes = max(64 * self.capacity, self.objective.move_bytes(n_slots))
        return chunks.map_rows(function, rows, chain_bytes, "chains", progress=False)

    def measure(self, spectra: Spectrum) -> Point:
        """Where each spectrum lies."""
        spectra = Spectrum(*(field.astype(np.int32, copy=False) for field in spectra))
        return self._for_each_chain(lambda chunk: _points_program(chunk, self.objective), spectra)

    def _start(self, rows: tuple[np.ndarray, np.ndarray]) -> kernels.ChainState:
        spectra = _starts_program(self.key, *rows, self.objective.sample_size, self.capacity)
        return kernels.ChainState(spectra, _points_program(spectra, self.objective).objective)

    def _run_block(self, numbers: np.ndarray, report: Callable[[int], object]) -> Outcome:
        starts = self._for_each_chain(self._start, (numbers, self.n_states[numbers]))
        climb = ascend if self.schedule is None else partial(anneal, self.key, numbers, self.schedule)
        return climb(starts, self.objective, keep_trace=self.keep_trace, report=report)

    def run(self, first: int, stop: int, progress: bool | None) -> Outcome:
        """The chains from `first` up to `stop`."""
        state_bytes = 32 * kernels.max_classes(self.capacity)
        block = chunks.width(stop - first, state_bytes, on_a_cpu=_CPU_BLOCK)
        blocks = np.split(np.arange(first, stop), range(block, stop - first, block))
        with progress_bar(stop - first, "chains", progress) as report:
            parts = [self._run_block(numbers, report) for numbers in blocks]
        return jax.tree.unflatten(jax.tree.structure(parts[0]), joined([jax.tree.leaves(part) for part in parts]))

    def maximum_of(self, outcome: Outcome, base: Base, unit: float) -> Maximum:
        """The best sample that any chain visited, with its entropies in a `unit` of so many nats."""
        final = self.measure(outcome.ends)
        visited = final if self.schedule is None else self.measure(outcome.bests)
        n_moves = outcome.n_moves.astype(np.int64)
        n_steps = n_moves + 1 if self.schedule is None else self.schedule.n_steps
        most_classes = np.count_nonzero(outcome.ends.multiplicity.max(axis=0))
        chains = Chains(
            **{name: values / unit for name, values in final._asdict().items()},
            spectrum=Spectrum(*(field[:, :most_classes].astype(np.int64) for field in outcome.ends)),
            n_moves=n_moves,
            acceptance_rate=n_moves / n_steps,
            trace=None if outcome.trace is None else np.divide(outcome.trace, unit, out=outcome.trace),
            base=base,
        )
        winner = int(np.argmax(visited.objective))
        is_class = outcome.bests.multiplicity[winner] > 0
        return Maximum(
            sample_size=self.objective.sample_size,
            mu=self.objective.mu,
            **{name: values[winner] / unit for name, values in visited._asdict().items()},
            spectrum=Spectrum(*(field[winner, is_class].astype(np.int64) for field in outcome.bests)),
            chains=chains,
            base=base,
        )


def _starting_states(size: int, n_chains: int | None, n_states: ArrayLike | None) -> np.ndarray:
    """The number of states that each chain starts with."""
    if n_chains is None:
        n_chains = _DEFAULT_CHAINS if n_states is None else max(np.size(n_states), 1)
    n_chains = check_values("n_chains", n_chains, 2 * kernels.max_classes(size))
    if n_states is None:
        fewest, most = size * np.array(_STARTING_SHARES)
        return np.maximum(np.linspace(fewest, most, n_chains).astype(np.int64), 1)
    given = unmasked(n_states, "n_states").ravel()
    if given.dtype.kind not in "iuf" or not given.size or not np.all((given >= 1) & (given <= size) & (given % 1 == 0)):
        raise ValueError(f"n_states must be whole numbers from 1 to the sample size, not {n_states!r:.60}")
    return np.resize(given.astype(np.int64), n_chains)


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
    n_states: ArrayLike | None = None,
    prior: float = 1.0,
    trace: bool = False,
    base: Base = None,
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
        temperature: For "metropolis": a fixed one, in nats, to sample spectra with weight exp(objective / temperature).
        n_states: The numbers of states that the chains start with, used in turn; by default 2.5% to 95% of M.
        prior: The Dirichlet prior of Q*.
        trace: Whether to keep each chain's objective after every step.
        base: The unit of every resolution, relevance and objective in the result. It changes no chain.
        checkpoint: A file in which to save finished chains, and from which to resume. To go on to more chains later,
            give `n_states`: the default starts move with `n_chains`.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    Returns:
        The best sample that any chain visited, and in `chains` where each one ended.
    """
    size = check_sample_size(sample_size, MAX_SEARCH_SIZE)
    mu = float(check_mu(real_number("mu", mu)))
    prior = check_prior(prior)
    key = key_of(seed)
    unit = float(nats_per_unit(base, np.array(size)))
    starting_states = _starting_states(size, n_chains, n_states)
    one_of("partition", partition, PARTITIONS)
    is_ascent = one_of("method", method, ("metropolis", "ascent")) == "ascent"
    if is_ascent and (n_steps is not None or temperature is not None):
        raise ValueError('an ascent runs until no move gains; n_steps and temperature are for method="metropolis"')
    if temperature is not None and real_number("temperature", temperature) < 0:
        raise ValueError(f"temperature must be 0 or more, not {temperature!r}")
    n_steps = whole_number("n_steps", _DEFAULT_STEPS[partition] if n_steps is None else n_steps, 1)
    if n_steps > MAX_STEPS:
        raise ValueError(f"n_steps is {n_steps:,}; the limit is {MAX_STEPS:,}")
    if trace and not is_ascent:
        check_values("n_chains", len(starting_states), n_steps)
    search = _Search(
        key,
        starting_states,
        objective_of(size, mu, prior, partition),
        schedule=None if is_ascent else schedule_of(size, n_steps, temperature),
        keep_trace=bool(trace),
    )

    def identity(n: int) -> object:
        # Stored chains are kept only if they started as the first `n` of this run do.
        return size, mu, partition, method, key, n_steps, temperature, starting_states[:n], prior, bool(trace)

    caveat = " (the default starts are spread over the chains, so they move with their number)" * (n_states is None)
    job = Job(
        len(starting_states), identity, "chains", progress, checkpoint=checkpoint, first_segment=32, caveat=caveat
    )
    return search.maximum_of(job.run(search.run), base, unit)
