"""Statistics of subsamples of many samples, which share one program and are drawn several samples at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxrel.analysis.engine.statistics import Recipe, Settings, bytes_per_spectrum, check_classes, evaluate_chunk
from jaxrel.analysis.engine.subsample_methods import Method, Room, methods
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

_TASK_ITEMS, _TASK_STATES = 2**11, 2**24  # a task repays its tables, but ends soon after Ctrl-C


def _draw_chunk(
    draw: Callable[..., Any], key: jax.Array, plan: Any, items: jax.Array, room: Room, in_turn: bool
) -> tuple[Spectrum, jax.Array]:
    """The spectra, and whether all fit their room.

    `items` has a column for each subsample: its row in the plan, its row in the batch, its number, and a 1.
    """
    plan_row, row, number, is_item = items
    words = jax.vmap(lambda row, number: key_words(replicate_keys(key, row, number[None])[0]))(row, number)
    counted = draw(Chunk(words, plan_row, is_item.sum()), plan, room.n_sorted, in_turn)
    spectra = jax.vmap(partial(pack_counts, n_classes=room.n_classes))(*counted)
    return spectra, ((spectra.multiplicity[:, 0] > 0) | (is_item == 0)).all()


_draw_program = program(_draw_chunk, "draw", "room", "in_turn")


def _descending(spectra: Spectrum) -> Spectrum:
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
    per_task = min(_TASK_ITEMS, _TASK_STATES // method.n_slots, len(method.chosen) * n // 4)
    n_numbers = n + -n % math.gcd(length, method.n_lanes)
    return _Schedule(plan_rows, length, length * max(1, per_task // length), n_numbers, in_turn)


def _pieces(whole: np.ndarray, length: int) -> list[np.ndarray]:
    return np.split(whole, range(length, whole.shape[-1], length), axis=-1)


class Subsamples(NamedTuple):
    """`n` subsamples of each spectrum, at its own `size`."""

    spectra: Spectrum
    size: np.ndarray
    rows: np.ndarray
    """The number of each spectrum in its keys."""
    n: int
    key: jax.Array

    def run(self, recipes: Sequence[Recipe], settings: Settings, progress: bool | None) -> list[np.ndarray]:
        """Each recipe's values `(spectra, n)`."""
        n_seen = int(self.spectra.n_states.max())
        check_states(n_seen)
        spectra = _descending(self.spectra)
        columns: dict[int, np.ndarray] = {}

        def compute(method: Method, schedule: _Schedule, group: np.ndarray, numbers: np.ndarray) -> int:
            samples = Spectrum(*(field[group] for field in spectra))
            plan = jax.device_put(method.plan(samples, self.size[group], schedule.plan_rows))
            plan_row, number = (x.ravel() for x in np.meshgrid(np.arange(len(group)), numbers, indexing="ij"))
            every_item = np.stack([plan_row, self.rows[group[plan_row]], number, np.ones_like(number)])
            room = method.room
            for items in _pieces(every_item, schedule.chunk_length):
                padded = pad_to(items, schedule.chunk_length, dtype=np.int32)
                while True:
                    drawn, fits = _draw_program(method.draw, self.key, plan, padded, room, schedule.in_turn)
                    if fits:
                        break
                    room = Room(2 * room.n_sorted, 2 * room.n_classes)
                wanted = np.flatnonzero(items[2] < self.n)
                for index, values in enumerate(map(np.asarray, evaluate_chunk(drawn, settings, tuple(recipes)))):
                    column = columns.setdefault(index, np.empty((len(self.size), self.n), values.dtype))
                    column[group[items[0, wanted]], items[2, wanted]] = values[wanted]
            return len(group) * int(np.sum(numbers < self.n))

        def tasks() -> Iterator[chunks.Task]:
            for method in methods(spectra, self.size, is_brief=len(self.size) == 1 and self.n < BRIEF):
                check_classes(recipes, method.room.n_classes)
                schedule = _schedule(method, recipes, self.n)
                n_rows = max(1, min(schedule.plan_rows, schedule.task_length // schedule.n_numbers))
                for group in _pieces(method.chosen, n_rows):
                    for numbers in _pieces(np.arange(schedule.n_numbers), schedule.task_length):
                        yield partial(compute, method, schedule, group, numbers)

        chunks.run_tasks(tasks(), len(self.size) * self.n, BYTES_PER_STATE * n_seen, "subsamples", progress)
        return [columns[index] for index in range(len(recipes))]
