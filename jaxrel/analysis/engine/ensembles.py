"""Statistics of many random spectra: the one path that draws, widens, evaluates, saves and shares among hosts.

The bootstrap, simulations, subsamples and permutation tests differ only in their `Draws`.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, partial
from typing import NamedTuple, TypedDict

import jax
import numpy as np

from jaxrel._atomic_write import FilePath
from jaxrel.analysis.engine import running_moments
from jaxrel.analysis.engine.draws import Draws, Task
from jaxrel.analysis.engine.source_draws import SourceDraws
from jaxrel.analysis.engine.statistics import NAMED, Recipe, Settings, evaluate_chunk
from jaxrel.analysis.inputs.options import check_values, whole_number
from jaxrel.records.reduction import Reduction
from jaxrel.records.types import Base
from jaxrel.runtime import chunks
from jaxrel.runtime.progress import progress_bar
from jaxrel.runtime.resumable import Job

MAX_REPLICATES = 2**31 - 2**20  # a key is made from 32 bits of a replicate's number
_SEGMENT_VALUES = 2**22  # that are held at once while reducing


class Options(TypedDict, total=False):
    """The keywords of every public function that takes a `statistic`."""

    prior: float
    n_states: int | None
    base: Base
    progress: bool | None
    checkpoint: FilePath | None


class ChunkOptions(Options, total=False):
    """Those of `bootstrap` and `simulate`."""

    chunk_size: int | None


@dataclass(frozen=True)
class RunOptions:
    """How to run an ensemble. None of it changes a draw."""

    progress: bool | None = None
    checkpoint: FilePath | None = None
    chunk_size: int | None = None


class Units(NamedTuple):
    """How each row's values are reported."""

    base: Base = None
    nats: np.ndarray = np.ones(1)
    """In one unit of entropy."""
    filtered: np.ndarray = np.zeros(1, bool)
    """Whether the row has lost its singletons, so that its unseen mass is withheld."""

    def divisor(self, recipe: Recipe) -> np.ndarray | None:
        """What to divide each row's values by, if anything."""
        if recipe is NAMED["unseen_mass"]:
            return np.where(self.filtered, np.nan, 1)
        return self.nats if recipe.is_entropy and self.base is not None else None


def check_replicates(name: str, n: object, n_columns: int, reduce: bool | None) -> int:
    """The number of replicates as an int, if they can be run with `n_columns` values each.

    `reduce` is None if the user's function does not offer it.
    """
    if reduce is None:
        return check_values(name, n, n_columns)
    if not reduce:
        return check_values(name, n, n_columns, "pass reduce=True")
    n = whole_number(name, n, 1)
    if n > MAX_REPLICATES:
        raise ValueError(f"{name} is {n:,}; the limit is {MAX_REPLICATES:,}")
    check_values(name, min(n, running_moments.FIRST_SEGMENT), n_columns)
    return n


class Values(NamedTuple):
    """Arrays `(replicates, rows)`. Checkpoints hold them in this order."""

    columns: list[np.ndarray]
    """Of each recipe. One that gives a tuple has a tuple of arrays."""
    extra: np.ndarray | None


@dataclass(frozen=True)
class Ensemble:
    """Named statistics on shared draws."""

    draws: Draws
    recipes: Mapping[str, Recipe]
    settings: Settings
    options: RunOptions = RunOptions()
    units: Units = field(default_factory=Units)
    caveat: str = ""
    """What else to say if a checkpoint is of another job."""

    def run(self) -> dict[str, np.ndarray]:
        """Each statistic's values `(rows, replicates)`, and after them that of any observed sample."""
        columns = self._job(self.draws.first_segment).run(self.compute).columns
        columns = jax.tree.map(lambda values: np.ascontiguousarray(values.T), columns)
        for recipe, values in zip(self.recipes.values(), columns, strict=True):
            if (divisor := self.units.divisor(recipe)) is not None:
                values /= divisor[:, None]
        return dict(zip(self.recipes, columns, strict=True))

    def reduce(self, shape: tuple[int, ...], names: np.ndarray | None) -> dict[str, Reduction]:
        """Each statistic's moments, extremes and histogram, for a batch of this `shape`."""
        largest = max(_SEGMENT_VALUES // (self.draws.n_rows * len(self.recipes)), self.draws.first_segment)
        job = self._job(running_moments.FIRST_SEGMENT, largest)
        state = job.reduce(lambda *span: self.compute(*span).columns, partial(running_moments.fold, n=self.draws.n))
        return {
            name: totals.reduction(name, self.units.divisor(recipe), self.base_of(name), shape, names)
            for (name, recipe), totals in zip(self.recipes.items(), running_moments.totals_of(state), strict=True)
        }

    def base_of(self, name: str) -> Base:
        """The unit of a statistic; None for nats, and for what is no entropy."""
        return self.units.base if self.recipes[name].is_entropy else None

    @property
    def identity(self) -> object:
        """All that a replicate's values depend on."""
        digests = [recipe.digest for recipe in self.recipes.values()]
        # The dispersion follows from the draws' identity, and stored checkpoints were made without it.
        settings = [value for name, value in self.settings._asdict().items() if name != "dispersion"]
        return self.draws.identity, list(self.recipes), digests, settings, self.draws.key, self.draws.first_row

    def _job(self, first_segment: int, largest_segment: int = MAX_REPLICATES) -> Job:
        return Job(
            self.draws.n + self.draws.has_observed,
            self.identity,
            self.draws.label,
            self.options.progress,
            checkpoint=self.options.checkpoint,
            first_segment=first_segment,
            largest_segment=largest_segment,
            ends_with_observed=self.draws.has_observed,
            caveat=self.caveat,
        )

    def compute(self, first: int, stop: int, progress: bool | None) -> Values:
        """The replicates from `first` up to `stop`, in nats, on this host."""
        draws = self.draws
        recipes = tuple(self.recipes.values())
        arrays: dict[int, np.ndarray] = {}
        tree = None

        def store(values: Values, rows: np.ndarray, numbers: np.ndarray) -> None:
            nonlocal tree
            wanted = np.flatnonzero(numbers < stop)
            places = rows[wanted] * (stop - first) + numbers[wanted] - first
            leaves, tree = jax.tree.flatten(values)
            for index, leaf in enumerate(jax.device_get(leaves)):
                array = arrays.setdefault(index, np.empty((draws.n_rows, stop - first), leaf.dtype))
                array.put(places, leaf[wanted])

        def perform(task: Task) -> int:
            room = task.room
            n_done = 0
            for call in task.calls:
                while not (drawn := call.draw(room)).fits:
                    room = room.wider()
                columns = evaluate_chunk(drawn.spectra, self.settings, recipes, call.n_parts)
                store(Values(columns, drawn.extra), call.rows, call.numbers)  # type: ignore[arg-type]
                n_done += int(np.sum(call.numbers < min(stop, draws.n)))
            return n_done

        chunk_size = self.options.chunk_size
        chunk_size = None if chunk_size is None else whole_number("chunk_size", chunk_size, 1)
        tasks = (partial(perform, task) for task in draws.tasks(recipes, range(first, stop), chunk_size))
        n_items = draws.n_rows * (min(stop, draws.n) - first)
        chunks.run_tasks(tasks, n_items, draws.draw_bytes, draws.label, progress)
        return jax.tree.unflatten(tree, [arrays[index].T for index in range(len(arrays))])


def run_parts(part: Callable[[int], Ensemble], n_parts: int, n: int, options: RunOptions) -> list[Values]:
    """Several ensembles of `n` samples under one checkpoint. They are built in turn, as each may hold large tables."""

    def compute(first: int, stop: int, progress: bool | None) -> list[Values]:
        values = []
        with progress_bar(n_parts, "settings", progress) as advance:
            for index in range(n_parts):
                values.append(part(index).compute(first, stop, progress))
                advance(1)
        return values

    identity = cache(lambda: [part(index).identity for index in range(n_parts)])
    first_segment = SourceDraws.first_segment
    job = Job(n, lambda _: identity(), "samples", options.progress, options.checkpoint, first_segment=first_segment)
    return job.run(compute)
