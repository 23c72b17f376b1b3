"""One run of many chains, from their starts to its verdict."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.engine.mixing import Mixing
from jaxrel.analysis.engine.statistics import Recipe, Settings, bytes_per_spectrum, evaluate_chunk
from jaxrel.analysis.informative.annealing import anneal, pauses_of, schedule_of
from jaxrel.analysis.informative.ascent import ascend
from jaxrel.analysis.informative.effort import SMALL_STEPS, Effort, doubt_of_sampling, doubt_of_search, worst_mixing
from jaxrel.analysis.informative.objective import Objective, Outcome, Point
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.records.informative import Chains, Maximum
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.types import Base
from jaxrel.runtime import chunks
from jaxrel.runtime.device import program
from jaxrel.runtime.keys import replicate_keys
from jaxrel.runtime.progress import progress_bar
from jaxrel.runtime.resumable import joined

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
class Run:
    """The settings of all chains."""

    key: jax.Array
    n_states: np.ndarray
    objective: Objective
    effort: Effort | None
    """None for an ascent."""
    temperature: float | None
    keep_trace: bool
    statistics: Mapping[str, Recipe] | None
    """What to observe besides the objective and the resolution; None to observe nothing."""

    def identity(self, n_chains: int) -> object:
        """All that the first `n_chains` depend on. Checkpoints hold its digest, so an unused option adds nothing."""
        goal = self.objective
        method = "ascent" if self.effort is None else "metropolis"
        effort = self.effort or Effort(SMALL_STEPS[goal.partition])
        search = goal.sample_size, goal.mu, goal.partition, method, self.key, effort.n_steps, self.temperature
        own = () if goal.own is None else goal.own.digest
        observed = (
            () if self.statistics is None else (effort.n_temperatures, [x.digest for x in self.statistics.values()])
        )
        return search, self.n_states[:n_chains], goal.prior, self.keep_trace, own, observed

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

    def _observe(self, spectra: Spectrum) -> np.ndarray:
        """A column for the objective, one for the resolution, and one for each of `statistics`."""
        point = self.measure(spectra)
        # Equal values must tie in rank, whatever the order in which a device added them up.
        columns = [np.round(x.astype(float), 12) for x in (point.objective, point.resolution)]
        if self.statistics:
            recipes = tuple(self.statistics.values())
            compute = partial(evaluate_chunk, settings=Settings(self.objective.prior), recipes=recipes)
            wide = Spectrum(*(field.astype(np.int64) for field in spectra))
            item_bytes = bytes_per_spectrum(recipes, wide.frequency.shape[1])
            columns += chunks.map_rows(compute, wide, item_bytes, "chains", progress=False)
        return np.stack(columns, axis=1)

    def _start(self, rows: tuple[np.ndarray, np.ndarray]) -> kernels.ChainState:
        spectra = _starts_program(self.key, *rows, self.objective.sample_size, self.capacity)
        return kernels.ChainState(spectra, _points_program(spectra, self.objective).objective)

    def _run_block(self, numbers: np.ndarray, report: Callable[[int], object]) -> Outcome:
        starts = self._for_each_chain(self._start, (numbers, self.n_states[numbers]))
        if not np.isfinite(starts.objective).all():
            n_states = self.n_states[numbers][~np.isfinite(starts.objective)][0]
            raise ValueError(
                f"the objective is not finite for a chain's start, which has {n_states:,} states; it must ignore the"
                " padding, whose frequency and multiplicity are 0, and allow the starts that n_states gives"
            )
        if self.effort is None:
            return ascend(starts, self.objective, keep_trace=self.keep_trace, report=report)
        return anneal(
            self.key,
            numbers,
            schedule_of(self.objective.sample_size, self.effort.n_steps, self.temperature),
            starts,
            self.objective,
            keep_trace=self.keep_trace,
            report=report,
            n_rungs=self.effort.n_temperatures,
            observe=None if self.statistics is None else self._observe,
        )

    def chains(self, first: int, stop: int, progress: bool | None) -> Outcome:
        """The chains from `first` up to `stop`."""
        state_bytes = 32 * kernels.max_classes(self.capacity)
        block = chunks.width(stop - first, state_bytes, on_a_cpu=_CPU_BLOCK)
        blocks = np.split(np.arange(first, stop), range(block, stop - first, block))
        with progress_bar(stop - first, "chains", progress) as report:
            parts = [self._run_block(numbers, report) for numbers in blocks]
        return jax.tree.unflatten(jax.tree.structure(parts[0]), joined([jax.tree.leaves(part) for part in parts]))

    def _observed(self, draws: np.ndarray | None, unit: float) -> dict[str, np.ndarray]:
        if draws is None or self.statistics is None:
            return {}
        units = [unit, unit, *(unit if recipe.is_entropy else 1 for recipe in self.statistics.values())]
        return dict(zip(["objective", "resolution", *self.statistics], np.moveaxis(draws / units, 2, 0), strict=True))

    def maximum_of(self, outcome: Outcome, base: Base, unit: float) -> Maximum:
        """The best sample that any chain visited, with its entropies in a `unit` of so many nats."""
        final = self.measure(outcome.ends)
        visited = final if self.effort is None else self.measure(outcome.bests)
        n_steps, n_temperatures = self.effort or Effort(n_steps=0)
        mixing = Mixing()
        if self.temperature:
            mixing = mixing if outcome.draws is None else worst_mixing(np.moveaxis(outcome.draws, 2, 0))
            doubt = doubt_of_sampling(mixing, self.n_states, self.objective.sample_size)
        else:
            doubt = doubt_of_search(np.asarray(visited.objective), self.n_states, self.objective, n_steps)
        n_moves = outcome.n_moves.astype(np.int64)
        most_classes = np.count_nonzero(outcome.ends.multiplicity.max(axis=0))
        chains = Chains(
            **{name: values / unit for name, values in final._asdict().items()},
            spectrum=Spectrum(*(field[:, :most_classes].astype(np.int64) for field in outcome.ends)),
            n_moves=n_moves,
            acceptance_rate=n_moves / (n_steps or n_moves + 1),
            trace=None if outcome.trace is None else np.divide(outcome.trace, unit, out=outcome.trace),
            base=base,
            statistics=self._observed(outcome.draws, unit),
            steps=None if outcome.draws is None else pauses_of(n_steps),
        )
        winner = int(np.argmax(visited.objective))
        is_class = outcome.bests.multiplicity[winner] > 0
        return Maximum(
            sample_size=self.objective.sample_size,
            mu=self.objective.mu,
            **{name: values[winner] / unit for name, values in visited._asdict().items()},
            spectrum=Spectrum(*(field[winner, is_class].astype(np.int64) for field in outcome.bests)),
            chains=chains,
            converged=doubt is None,
            n_steps=n_steps or None,
            n_temperatures=n_temperatures,
            **mixing._asdict(),
            notes=() if doubt is None else (f"not converged: {doubt}",),
            base=base,
        )
