"""Draws of subsamples of many samples, which share one program and are drawn several samples at a time."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import jax
import numpy as np

from jaxrel.analysis.engine.draws import Call, Drawn, Task
from jaxrel.analysis.engine.statistics import Recipe, bytes_per_spectrum, check_classes
from jaxrel.analysis.engine.subsample_methods import DrawCounts, Method, Room, methods
from jaxrel.kernels.counting.spectrum import without_rare
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.kernels.sampling.bits import key_words
from jaxrel.kernels.sampling.resample import pack_counts
from jaxrel.kernels.sampling.subsample import Chunk
from jaxrel.kernels.sampling.tables.multinomial import check_states
from jaxrel.kernels.sampling.tables.sampler import BRIEF, BYTES_PER_STATE
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime import chunks
from jaxrel.runtime.device import program
from jaxrel.runtime.keys import replicate_keys

# A task repays its tables, but ends soon after Ctrl-C.
_TASK_ITEMS = 2**11
_TASK_STATES = 2**24
_FEWEST_TASKS = 4  # so that every thread has work


def _draw_chunk(
    draw: DrawCounts, key: jax.Array, plan: object, items: jax.Array, least_count: int | None, in_turn: bool, room: Room
) -> Drawn:
    """`items` has a column for each subsample: its row in the plan, its row in the batch, its number, and a 1."""
    plan_row, row, number, is_item = items
    words = jax.vmap(lambda row, number: key_words(replicate_keys(key, row, number[None])[0]))(row, number)
    counted = draw(Chunk(words, plan_row, is_item.sum()), plan, room.n_sorted, in_turn)
    spectra = jax.vmap(partial(pack_counts, n_classes=room.n_classes))(*counted)
    if least_count is not None:
        spectra = jax.vmap(without_rare, (0, None))(spectra, least_count)
    return Drawn(spectra, None, ((spectra.multiplicity[:, 0] > 0) | (is_item == 0)).all())


_draw_program = program(_draw_chunk, "draw", "in_turn", "room")


def descending(spectra: Spectrum) -> Spectrum:
    """The spectra as a `Method` plans them: commonest states first, and padded to a power of two."""
    order = np.argsort(-spectra.frequency, axis=1, kind="stable")
    return Spectrum(*(pad_to(np.take_along_axis(x, order, 1), bucket(order.shape[1], 256)) for x in spectra))


class _Schedule(NamedTuple):
    """How a method's work is cut up. A task builds one plan, and calls the program for each chunk of its subsamples."""

    plan_rows: int
    chunk_length: int
    task_length: int
    n_numbers: int
    """The subsamples of each sample, rounded up to whole lanes."""
    in_turn: bool


def _schedule(method: Method, recipes: Sequence[Recipe], n: int) -> _Schedule:
    evaluating = bytes_per_spectrum(recipes, method.room.n_classes)
    in_turn = chunks.width(2, method.bytes_side_by_side) == 1
    item_bytes = max(evaluating, method.bytes_in_turn if in_turn else method.bytes_side_by_side)
    in_lanes = n + -n % method.n_lanes
    row_bytes = in_lanes * item_bytes + method.plan_bytes
    plan_rows = chunks.chunk_size(row_bytes, len(method.chosen), on_a_cpu=method.cached_rows)
    length = chunks.chunk_size(item_bytes, plan_rows * in_lanes + method.n_lanes)
    if length > method.n_lanes:
        length -= length % method.n_lanes
    per_task = min(_TASK_ITEMS, _TASK_STATES // method.n_slots, len(method.chosen) * n // _FEWEST_TASKS)
    n_numbers = n + -n % math.gcd(length, method.n_lanes)
    return _Schedule(plan_rows, length, length * max(1, per_task // length), n_numbers, in_turn)


def _pieces(whole: np.ndarray, length: int) -> list[np.ndarray]:
    return np.split(whole, range(length, whole.shape[-1], length), axis=-1)


@dataclass
class Subsamples:
    """The `Draws` of `n` subsamples of each spectrum, at its own `size`."""

    label: ClassVar[str] = "subsamples"
    first_segment: ClassVar[int] = 32

    spectra: Spectrum
    size: np.ndarray
    rows: np.ndarray
    """The number of each spectrum in its keys."""
    n: int
    key: jax.Array
    least_count: int = 1
    """States that a subsample holds fewer times are taken out of it."""
    first_row: int = 0
    has_observed: bool = False

    def __post_init__(self) -> None:
        n_seen = int(self.spectra.n_states.max())
        check_states(n_seen)
        self.n_rows = len(self.size)
        self.draw_bytes = BYTES_PER_STATE * n_seen
        self.filter = self.least_count if self.least_count > 1 else None
        self.identity: object = self.spectra, self.size, self.rows, *([self.filter] if self.filter else [])

    def tasks(self, recipes: Sequence[Recipe], numbers: range, chunk_size: int | None) -> Iterator[Task[Room]]:
        """One plan each. Its tables set the size of a chunk, so `chunk_size` has no effect."""
        spectra = descending(self.spectra)
        for method in methods(spectra, self.size, is_brief=self.n_rows == 1 and self.n < BRIEF):
            check_classes(recipes, method.room.n_classes)
            schedule = _schedule(method, recipes, len(numbers))
            n_rows = max(1, min(schedule.plan_rows, schedule.task_length // schedule.n_numbers))
            for group in _pieces(method.chosen, n_rows):
                samples = Spectrum(*(field[group] for field in spectra))
                for piece in _pieces(numbers.start + np.arange(schedule.n_numbers), schedule.task_length):
                    yield Task(method.room, self._calls(method, schedule, samples, group, piece))

    def _calls(
        self, method: Method, schedule: _Schedule, samples: Spectrum, group: np.ndarray, numbers: np.ndarray
    ) -> Iterator[Call[Room]]:
        """As this is a generator, the plan is built by the thread that takes the task, on its own device."""
        plan = jax.device_put(method.plan(samples, self.size[group], schedule.plan_rows))
        plan_row, number = (x.ravel() for x in np.meshgrid(np.arange(len(group)), numbers, indexing="ij"))
        every_item = np.stack([plan_row, self.rows[group[plan_row]], number, np.ones_like(number)])
        for items in _pieces(every_item, schedule.chunk_length):
            padded = pad_to(items, schedule.chunk_length, dtype=np.int32)
            draw = partial(_draw_program, method.draw, self.key, plan, padded, self.filter, schedule.in_turn)
            yield Call(draw, rows=group[items[0]], numbers=items[2])
