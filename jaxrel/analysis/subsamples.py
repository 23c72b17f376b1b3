"""Statistics of subsamples of many samples, which share one program and are drawn several samples at a time."""

from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxrel.analysis.statistics import Recipe, Settings, bytes_per_spectrum, check_classes, evaluate_chunk
from jaxrel.kernels.counting import max_classes
from jaxrel.kernels.sampling.alias import upper_count
from jaxrel.kernels.sampling.bits import key_words
from jaxrel.kernels.sampling.hypergeometric import marginal_counts
from jaxrel.kernels.sampling.plan import BYTES_PER_STATE, check_states, states_to_sort
from jaxrel.kernels.sampling.resample import count_counts, pack_counts
from jaxrel.kernels.sampling.thinning import Thinning, aim, plan_thinning, thinned_counts
from jaxrel.kernels.sizes import bucket, fine_bucket, pad_to
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime import chunks
from jaxrel.runtime.device import on_cpu, program
from jaxrel.runtime.replicates import replicate_keys

_GROUP_STATES = 2**16  # of the samples whose tables are built together
_MOST_IN_GROUP = 16


class _Room(NamedTuple):
    """The static sizes of a drawn spectrum."""

    n_sorted: int
    n_classes: int


def _from_tables(keys: jax.Array, plan: Thinning, rows: jax.Array, n_items: jax.Array, n_sorted: int) -> Any:
    def one(i: jax.Array) -> tuple[jax.Array, jax.Array]:
        counts = thinned_counts(keys[i], plan, rows[i])
        return count_counts(counts[:0], counts, n_sorted)

    def store(i: jax.Array, counted: Any) -> Any:
        return jax.tree.map(lambda rows, x: lax.dynamic_update_index_in_dim(rows, x, i, 0), counted, one(i))

    if not on_cpu():
        return jax.vmap(one)(jnp.arange(len(keys)))
    empty = tuple(jnp.zeros((len(keys), *x.shape), x.dtype) for x in jax.eval_shape(one, n_items))
    return lax.fori_loop(0, n_items, store, empty)


def _by_marginals(keys: jax.Array, plan: Any, rows: jax.Array, _: jax.Array, n_sorted: int) -> Any:
    counts, size = plan
    drawn = marginal_counts(jax.vmap(key_words)(keys).T, size[rows], counts[rows].T)
    return jax.vmap(lambda counts: count_counts(counts[:0], counts, n_sorted))(drawn.T)


def _draw_chunk(draw: Any, key: jax.Array, plan: Any, items: jax.Array, n_items: Any, room: _Room) -> Spectrum:
    """`items` has a column for each subsample: its row in the plan, its row in the batch, and its number."""
    keys = jax.vmap(lambda row, number: replicate_keys(key, row, number[None])[0])(items[1], items[2])
    return jax.vmap(partial(pack_counts, n_classes=room.n_classes))(*draw(keys, plan, items[0], n_items, room.n_sorted))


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


def _methods(spectra: Spectrum, size: np.ndarray) -> Iterator[tuple[np.ndarray, Any, Callable[..., Any], int, int]]:
    """The rows for each way of drawing, with its kernel, its planner, its padded states and its rows per plan."""
    layout, n_states = aim(spectra, size), spectra.n_states
    n_entries = layout.sizes.sum(axis=1) + layout.class_size
    # Nanoseconds per subsample on a CPU, with the tables' cost spread over a hundred.
    by_tables = 2000 + 3 * n_states + 10 * np.sqrt(layout.n_draws) + 0.5 * n_entries < 70 * n_states
    by_tables &= (spectra.sample_size < 2**31) & (n_entries < 2**24)

    def counts_and_sizes(part: Spectrum, size: np.ndarray, n_slots: int) -> tuple[np.ndarray, np.ndarray]:
        return np.stack([pad_to(np.repeat(*row), n_slots) for row in zip(*part, strict=True)]), size

    if by_tables.any():
        n_slots = fine_bucket(max(n_states[by_tables].max(), 128), coarse_below=1024)
        most = int(n_entries[by_tables].max())
        n_rows = max(1, min(_GROUP_STATES // bucket(n_slots), 2**22 // bucket(most), _MOST_IN_GROUP))
        planner = partial(plan_thinning, n_entries=bucket(n_rows * most, 2**18), n_slots=n_slots)
        yield np.flatnonzero(by_tables), _from_tables, planner, n_slots, n_rows
    if not by_tables.all():
        n_slots = bucket(n_states[~by_tables].max())
        n_rows = max(1, min(_GROUP_STATES // n_slots, 4 * _MOST_IN_GROUP))
        yield np.flatnonzero(~by_tables), _by_marginals, partial(counts_and_sizes, n_slots=n_slots), n_slots, n_rows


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

    def compute(draw: Any, plan: Any, group: np.ndarray, first: int, length: int, room: _Room) -> int:
        local, number = np.divmod(np.arange(first, min(first + length, len(group) * n)), n)
        items = pad_to(np.stack([local, rows[group[local]], number]), length, dtype=np.int32)
        while True:
            drawn = _draw_program(draw, key, plan, items, len(local), room)
            if np.asarray(drawn.multiplicity)[: len(local), 0].all():
                break
            room = _Room(2 * room.n_sorted, 2 * room.n_classes)
        for index, values in enumerate(map(np.asarray, evaluate_chunk(drawn, settings, tuple(recipes)))):
            column = columns.setdefault(index, np.empty((len(size), n), values.dtype))
            column[group[local], number] = values[: len(local)]
        return len(local)

    def tasks() -> Iterator[chunks.Task]:
        for chosen, draw, planner, n_slots, n_rows in _methods(spectra, size):
            room = _room(Spectrum(*(x[chosen] for x in spectra)), size[chosen])
            check_classes(recipes, room.n_classes)
            item_bytes = max(bytes_per_spectrum(recipes, room.n_classes), n_slots * (1 if on_cpu() and draw is _from_tables else 8))
            length = chunks.chunk_size(item_bytes, max(2, n_rows * n))
            for group in np.split(chosen, range(n_rows, len(chosen), n_rows)):
                plan = planner(Spectrum(*(x[group] for x in spectra)), size[group])
                # Only the tables are flat; every other array has a row per sample.
                flat = getattr(plan, "tables", None)
                plan = jax.device_put(jax.tree.map(lambda x: x if x is flat else pad_to(x, n_rows, axis=0), plan))  # noqa: B023
                yield from (
                    partial(compute, draw, plan, group, i, length, room) for i in range(0, len(group) * n, length)
                )

    chunks.run_tasks(tasks(), len(size) * n, BYTES_PER_STATE * n_seen, "subsamples", progress)
    return [columns[index] for index in range(len(recipes))]
