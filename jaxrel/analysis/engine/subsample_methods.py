"""Which way each sample is subsampled, and at which static sizes."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple, TypeAlias

import jax
import numpy as np

from jaxrel.kernels.counting.spectrum import max_classes
from jaxrel.kernels.numerics.sizes import bucket, fine_bucket, pad_to
from jaxrel.kernels.sampling.hypergeometric import ATTEMPTS
from jaxrel.kernels.sampling.subsample import LANES, by_marginals, from_tables
from jaxrel.kernels.sampling.tables.alias import upper_count
from jaxrel.kernels.sampling.tables.hypergeometric import aim, plan_thinning
from jaxrel.kernels.sampling.tables.multinomial import states_to_sort
from jaxrel.kernels.sampling.tables.sampler import coarse_sizes
from jaxrel.records.spectrum import Spectrum

_MOST_ENTRIES = 2**24  # in the tables of one sample
# Of the samples that a CPU plans together.
_CACHED_STATES = 2**16
_CACHED_ENTRIES = 2**22

DrawCounts: TypeAlias = Callable[..., tuple[jax.Array, jax.Array]]
"""From a chunk, a plan, `Room.n_sorted` and whether to work in turn, to the counts that `pack_counts` takes."""


class Room(NamedTuple):
    """The static sizes of a drawn spectrum."""

    n_sorted: int
    n_classes: int

    def wider(self) -> "Room":
        """Twice the room."""
        return Room(2 * self.n_sorted, 2 * self.n_classes)


class Method(NamedTuple):
    """A way of drawing, and the samples that it suits."""

    chosen: np.ndarray
    draw: DrawCounts
    plan: Callable[[Spectrum, np.ndarray, int], object]
    """From some samples, their sizes and the number of rows to pad them to."""
    n_slots: int
    room: Room
    n_lanes: int
    """How many subsamples of one sample it draws together."""
    plan_bytes: int
    """For each sample."""
    cached_rows: int
    """How many samples to plan together where the work must stay in a cache."""
    bytes_side_by_side: int
    bytes_in_turn: int
    """The memory for drawing one subsample."""


def _room(spectra: Spectrum, size: np.ndarray) -> Room:
    frequency, multiplicity = spectra
    mean = frequency * (size / spectra.sample_size)[:, None]
    # Every state above some count may have a class to itself; those below it have only so many to share.
    n_above = np.cumsum(multiplicity, axis=1) - multiplicity
    likely = np.min(n_above + np.minimum(mean + 3 * np.sqrt(mean) + 4, frequency), axis=1).max()
    n_classes = fine_bucket(min(likely, max_classes(int(size.max()))), coarse_below=128)
    return Room(states_to_sort(np.minimum(upper_count(mean), frequency), multiplicity), n_classes)


def _tables(spectra: Spectrum, size: np.ndarray, n_rows: int, n_slots: int, row_entries: int) -> object:
    return plan_thinning(spectra, size, bucket(n_rows * row_entries, 2**18), n_slots, n_rows)


def _counts_and_sizes(spectra: Spectrum, size: np.ndarray, n_rows: int, n_slots: int) -> tuple[np.ndarray, np.ndarray]:
    counts = np.stack([pad_to(np.repeat(*row), n_slots) for row in zip(*spectra, strict=True)])
    return pad_to(counts, n_rows, axis=0), pad_to(size, n_rows)


def _tables_are_quicker(n_states: np.ndarray, n_draws: np.ndarray, n_entries: np.ndarray) -> np.ndarray:
    """By a model of the nanoseconds per subsample on a CPU, with the tables' cost spread over a hundred."""
    by_tables = 2000 + 3 * n_states + 10 * np.sqrt(n_draws) + 0.5 * n_entries
    by_marginals = 70 * n_states
    return by_tables < by_marginals


def methods(spectra: Spectrum, size: np.ndarray, is_brief: bool) -> Iterator[Method]:
    """Each row's own counts choose how it is drawn, so that its draws depend on neither the others nor the device."""
    layout = aim(spectra, size)
    n_states = spectra.n_states
    n_entries = layout.sizes.sum(axis=1) + layout.class_size
    tables_fit = (spectra.sample_size < 2**31) & (n_entries < _MOST_ENTRIES)
    by_tables = tables_fit & _tables_are_quicker(n_states, layout.n_draws, n_entries)

    def sizes(chosen: np.ndarray, n_slots: int) -> tuple[int, Room]:
        room = _room(Spectrum(*(field[chosen] for field in spectra)), size[chosen])
        if not is_brief:
            return n_slots, room
        coarse = coarse_sizes(n_slots, *room)
        return coarse.n_slots, Room(coarse.n_sorted, coarse.n_classes)

    if (chosen := np.flatnonzero(by_tables)).size:
        n_slots, room = sizes(chosen, fine_bucket(max(n_states[chosen].max(), 128), coarse_below=1024))
        row_entries = int(n_entries[chosen].max())
        cached_rows = min(_CACHED_STATES // bucket(n_slots), _CACHED_ENTRIES // bucket(row_entries), 16)
        yield Method(
            chosen,
            draw=from_tables,
            plan=partial(_tables, n_slots=n_slots, row_entries=row_entries),
            n_slots=n_slots,
            room=room,
            n_lanes=LANES,
            plan_bytes=16 * n_slots + 8 * row_entries,
            cached_rows=1 if is_brief else max(1, cached_rows),
            bytes_side_by_side=32 * n_slots,
            bytes_in_turn=2 * n_slots,
        )
    if (chosen := np.flatnonzero(~by_tables)).size:
        n_slots, room = sizes(chosen, bucket(n_states[chosen].max()))
        yield Method(
            chosen,
            draw=by_marginals,
            plan=partial(_counts_and_sizes, n_slots=n_slots),
            n_slots=n_slots,
            room=room,
            n_lanes=1,
            plan_bytes=8 * n_slots,
            cached_rows=max(1, min(_CACHED_STATES // n_slots, 64)),
            bytes_side_by_side=80 * ATTEMPTS * n_slots,
            bytes_in_turn=8 * n_slots,
        )
