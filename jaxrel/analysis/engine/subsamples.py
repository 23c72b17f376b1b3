"""Statistics of subsamples of many samples, which share one program and are drawn several samples at a time."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import numpy as np

from jaxrel.analysis.engine.statistics import Recipe, Settings, bytes_per_spectrum, check_classes, evaluate_chunk
from jaxrel.kernels.counting.spectrum import max_classes
from jaxrel.kernels.numerics.sizes import bucket, fine_bucket, pad_to
from jaxrel.kernels.sampling.bits import key_words
from jaxrel.kernels.sampling.resample import pack_counts
from jaxrel.kernels.sampling.subsample import LANES, by_marginals, from_tables
from jaxrel.kernels.sampling.tables.alias import upper_count
from jaxrel.kernels.sampling.tables.hypergeometric import aim, plan_thinning
from jaxrel.kernels.sampling.tables.multinomial import (
    BRIEF,
    BYTES_PER_STATE,
    check_states,
    coarse_sizes,
    states_to_sort,
)
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime import chunks
from jaxrel.runtime.device import on_cpu, program
from jaxrel.runtime.keys import replicate_keys

_GROUP_STATES = 2**16  # of the samples whose tables are built together
_MOST_IN_GROUP = 16
_TASK_ITEMS, _TASK_STATES = 2**11, 2**24  # a task repays its tables, but ends soon after Ctrl-C


class _Room(NamedTuple):
    """The static sizes of a drawn spectrum."""

    n_sorted: int
    n_classes: int


def _draw_chunk(draw: Any, key: jax.Array, plan: Any, items: jax.Array, n_items: Any, room: _Room) -> Spectrum:
    """`items` has a column for each subsample: its row in the plan, its row in the batch, and its number."""
    words = jax.vmap(lambda row, number: key_words(replicate_keys(key, row, number[None])[0]))(items[1], items[2])
    return jax.vmap(partial(pack_counts, n_classes=room.n_classes))(
        *draw(words, plan, items[0], n_items, room.n_sorted)
    )


_draw_program = program(_draw_chunk, "draw", "room")


def _descending(spectra: Spectrum) -> Spectrum:
    order = np.argsort(-spectra.frequency, axis=1, kind="stable")
    return Spectrum(*(pad_to(np.take_along_axis(x, order, 1), bucket(order.shape[1], 256)) for x in spectra))


def _room(spectra: Spectrum, size: np.ndarray) -> _Room:
    frequency, multiplicity = spectra
    mean = frequency * (size / spectra.sample_size)[:, None]
    # Every state above some count may have a class to itself; those below it have only so many to share.
    n_above = np.cumsum(multiplicity, axis=1) - multiplicity
    likely = np.min(n_above + np.minimum(mean + 3 * np.sqrt(mean) + 4, frequency), axis=1).max()
    n_classes = fine_bucket(min(likely, max_classes(int(size.max()))), coarse_below=128)
    return _Room(states_to_sort(np.minimum(upper_count(mean), frequency), multiplicity), n_classes)


class _Method(NamedTuple):
    """A way of drawing, and the rows that it suits."""

    chosen: np.ndarray
    draw: Callable[..., Any]
    plan: Callable[[Spectrum, np.ndarray], Any]
    n_slots: int
    n_rows: int
    """The most samples in one plan."""
    room: _Room


def _counts_and_sizes(spectra: Spectrum, size: np.ndarray, n_slots: int, n_rows: int) -> tuple[np.ndarray, np.ndarray]:
    counts = np.stack([pad_to(np.repeat(*row), n_slots) for row in zip(*spectra, strict=True)])
    return pad_to(counts, n_rows, axis=0), pad_to(size, n_rows)


def _methods(spectra: Spectrum, size: np.ndarray, is_brief: bool) -> Iterator[_Method]:
    """Each row's own counts choose how it is drawn, so that its draws do not depend on the other rows."""
    layout, n_states = aim(spectra, size), spectra.n_states
    n_entries = layout.sizes.sum(axis=1) + layout.class_size
    # Nanoseconds per subsample on a CPU, with the tables' cost spread over a hundred.
    by_tables = 2000 + 3 * n_states + 10 * np.sqrt(layout.n_draws) + 0.5 * n_entries < 70 * n_states
    by_tables &= (spectra.sample_size < 2**31) & (n_entries < 2**24)

    def sizes(chosen: np.ndarray, n_slots: int) -> tuple[int, _Room]:
        room = _room(Spectrum(*(x[chosen] for x in spectra)), size[chosen])
        n_slots, *rest = coarse_sizes(n_slots, *room) if is_brief else (n_slots, *room)
        return n_slots, _Room(*rest)

    if by_tables.any():
        n_slots, room = sizes(by_tables, fine_bucket(max(n_states[by_tables].max(), 128), coarse_below=1024))
        most = int(n_entries[by_tables].max())
        n_rows = 1 if is_brief else max(1, min(_GROUP_STATES // bucket(n_slots), 2**22 // bucket(most), _MOST_IN_GROUP))
        planner = partial(plan_thinning, n_entries=bucket(n_rows * most, 2**18), n_slots=n_slots, n_rows=n_rows)
        yield _Method(np.flatnonzero(by_tables), from_tables, planner, n_slots, n_rows, room)
    if not by_tables.all():
        n_slots, room = sizes(~by_tables, bucket(n_states[~by_tables].max()))
        n_rows = max(1, min(_GROUP_STATES // n_slots, 4 * _MOST_IN_GROUP))
        padded = partial(_counts_and_sizes, n_slots=n_slots, n_rows=n_rows)
        yield _Method(np.flatnonzero(~by_tables), by_marginals, padded, n_slots, n_rows, room)


def run_subsamples(
    spectra: Spectrum,
    size: np.ndarray,
    rows: np.ndarray,
    recipes: Sequence[Recipe],
    settings: Settings,
    n: int,
    key: jax.Array,
    progress: bool | None,
) -> list[np.ndarray]:
    """Each recipe's values `(spectra, n)` on subsamples of each spectrum's `size`. `rows` number their random keys."""
    n_seen, spectra = int(spectra.n_states.max()), _descending(spectra)
    columns: dict[int, np.ndarray] = {}
    check_states(n_seen)

    def compute(method: _Method, group: np.ndarray, numbers: np.ndarray, length: int, room: _Room) -> int:
        plan = jax.device_put(method.plan(Spectrum(*(x[group] for x in spectra)), size[group]))
        local = np.repeat(np.arange(len(group)), len(numbers))
        every_item = np.stack([local, rows[group[local]], np.tile(numbers, len(group))])
        for items in np.split(every_item, range(length, len(local), length), axis=1):
            while True:
                drawn = _draw_program(method.draw, key, plan, pad_to(items, length, dtype=np.int32), len(items.T), room)
                if np.asarray(drawn.multiplicity)[: len(items.T), 0].all():
                    break
                room = _Room(2 * room.n_sorted, 2 * room.n_classes)
            wanted = np.flatnonzero(items[2] < n)
            for index, values in enumerate(map(np.asarray, evaluate_chunk(drawn, settings, tuple(recipes)))):
                column = columns.setdefault(index, np.empty((len(size), n), values.dtype))
                column[group[items[0, wanted]], items[2, wanted]] = values[wanted]
        return len(group) * int(np.sum(numbers < n))

    def tasks() -> Iterator[chunks.Task]:
        for method in _methods(spectra, size, len(size) == 1 and n < BRIEF):
            chosen, room = method.chosen, method.room
            check_classes(recipes, room.n_classes)
            in_turn = on_cpu() and method.draw is from_tables
            item_bytes = max(bytes_per_spectrum(recipes, room.n_classes), method.n_slots * (2 if in_turn else 8))
            length = chunks.chunk_size(item_bytes, max(2, method.n_rows * n))
            length = length // LANES * LANES if method.draw is from_tables and length > LANES else length
            numbers = np.arange(n + -n % math.gcd(length, LANES))
            per_task = length * max(1, min(_TASK_ITEMS, _TASK_STATES // method.n_slots, len(chosen) * n // 4) // length)
            n_rows = max(1, min(method.n_rows, per_task // len(numbers)))
            for group in np.split(chosen, range(n_rows, len(chosen), n_rows)):
                for part in np.split(numbers, range(per_task, len(numbers), per_task)):
                    yield partial(compute, method, group, part, length, room)

    chunks.run_tasks(tasks(), len(size) * n, BYTES_PER_STATE * n_seen, "subsamples", progress)
    return [columns[index] for index in range(len(recipes))]
