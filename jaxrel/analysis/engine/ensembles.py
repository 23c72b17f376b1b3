"""Statistics of many random spectra. The bootstrap, simulations and permutation tests differ only in the source."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.analysis.engine.sources import Source, on_device, stacked
from jaxrel.analysis.engine.statistics import Recipe, Settings, bytes_per_spectrum, evaluate_chunk
from jaxrel.analysis.inputs.options import whole_number
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.kernels.sampling.tables.sampler import BRIEF
from jaxrel.records.spectrum import AnyArray, Spectrum
from jaxrel.runtime import chunks
from jaxrel.runtime.device import program
from jaxrel.runtime.keys import map_replicates, side_by_side

_SHARED_IN_TURN = 16  # draws made in turn share their memory, and count at this fraction only to keep a chunk short


class _Numbers(NamedTuple):
    """Which replicates a call draws."""

    key: jax.Array
    row: AnyArray | int
    """One row of the batch, or one for each source of a stack."""
    first: int
    n: int
    """From this number on, the observed sample stands in for a replicate."""


class _Layout(NamedTuple):
    """The shape of a call's work."""

    n_columns: int
    """The replicates of each row."""
    n_parts: int
    vectorise: bool


def _draw_chunk(
    draw: Callable[..., Any], numbers: _Numbers, operand: Any, observed: Spectrum, layout: _Layout
) -> tuple[Spectrum, Any, jax.Array]:
    """The spectra of each row in turn, what the source keeps beside them, and whether all fit."""
    column = numbers.first + jnp.arange(layout.n_columns)
    wanted = column < numbers.n

    def draw_row(row: jax.Array, operand: Any, observed: Spectrum) -> tuple[tuple[Spectrum, Any], jax.Array]:
        spectra, extra = map_replicates(lambda key: draw(key, operand), numbers.key, row, column, layout.vectorise)
        spectra = Spectrum(*(jnp.where(wanted[:, None], x, y) for x, y in zip(spectra, observed, strict=True)))
        return (spectra, extra), jnp.all(spectra.valid | ~wanted)

    is_stack = jnp.ndim(numbers.row) > 0
    drawn, fits = (jax.vmap(draw_row) if is_stack else draw_row)(jnp.asarray(numbers.row), operand, observed)
    spectra, extra = jax.tree.map(lambda x: x.reshape(-1, *x.shape[1 + is_stack :]), drawn)
    return spectra, extra, fits.all()


_draw_program = program(_draw_chunk, "draw", "layout")


class _Group(NamedTuple):
    """Rows of the batch that one call draws together, and the memory for a replicate and for a row's operand."""

    sources: dict[int, Source]
    item_bytes: int
    operand_bytes: int


@dataclass(frozen=True)
class Ensemble:
    """`n` random spectra for each row of a batch."""

    source_of: Callable[[int], Source]
    n_rows: int
    n: int
    key: jax.Array
    draw_bytes: int
    """The memory for one draw from the largest source."""
    first_row: int = 0
    """The number of row 0 in its keys."""
    has_observed: bool = False
    """Whether column `n` is of the source's observed sample."""

    @property
    def n_columns(self) -> int:
        """The replicates of a row, and its observed sample."""
        return self.n + self.has_observed

    def _groups(self, recipes: Sequence[Recipe], chunk_size: int | None) -> Iterator[_Group]:
        """Rows of one kind, as many as a chunk holds with all their replicates."""

        def most_rows(group: _Group) -> int:
            n_columns = chunk_size or chunks.chunk_size(group.item_bytes, self.n_columns)
            n_rows = chunks.chunk_size(n_columns * group.item_bytes + group.operand_bytes, self.n_rows, on_a_cpu=1)
            return 1 if chunk_size else n_rows

        filling: dict[Hashable, _Group] = {}
        for row in range(self.n_rows):
            source = self.source_of(row)
            group = _Group({row: source}, _item_bytes(source, recipes), source.operand_bytes)
            if before := filling.pop(source.kind, None):
                both = _Group(before.sources | group.sources, *map(max, before[1:], group[1:]))
                if len(both.sources) <= most_rows(both):
                    group = both
                else:
                    yield before
            if len(group.sources) == most_rows(group):
                yield group
            else:
                filling[source.kind] = group
        yield from filling.values()

    def _layout(self, source: Source, item_bytes: int, chunk_size: int | None) -> _Layout:
        vectorise = side_by_side(source.draw_bytes)
        if chunk_size:
            return _Layout(chunk_size, 1, vectorise)
        size = chunks.chunk_size(item_bytes, self.n_columns)
        n_parts = 1 if vectorise or self.n < BRIEF else chunks.chunks_per_call(size, self.n_columns)
        return _Layout(size * n_parts, n_parts, vectorise)

    def run(
        self,
        recipes: Sequence[Recipe],
        settings: Settings,
        *,
        chunk_size: int | None = None,
        progress: bool | None = None,
        span: tuple[int, int] | None = None,
    ) -> tuple[list[Any], Any]:
        """Each recipe's values, and the sources' extras, in arrays `(rows, columns)`.

        `span` (first, stop) chooses some of the columns.
        """
        low, high = span or (0, self.n_columns)
        columns: dict[int, np.ndarray] = {}
        tree: Any = None
        chunk_size = None if chunk_size is None else whole_number("chunk_size", chunk_size, 1)

        def compute(source: Source, rows: list[int], numbers: _Numbers, layout: _Layout) -> int:
            nonlocal tree
            while True:
                spectra, extra, fits = _draw_program(
                    source.draw, numbers, source.operand, source.padded_observed(), layout
                )
                if fits:
                    break
                source = source.wider()
            leaves, tree = jax.tree.flatten((evaluate_chunk(spectra, settings, tuple(recipes), layout.n_parts), extra))
            start = numbers.first - low
            for index, leaf in enumerate(jax.device_get(leaves)):
                column = columns.setdefault(index, np.empty((self.n_rows, high - low), leaf.dtype))
                by_row = leaf.reshape(-1, layout.n_columns)[: len(rows), : high - numbers.first]
                column[rows, start : start + layout.n_columns] = by_row
            return len(rows) * min(layout.n_columns, min(self.n, high) - numbers.first)

        def tasks() -> Iterator[chunks.Task]:
            for group in self._groups(recipes, chunk_size):
                rows, sources = list(group.sources), list(group.sources.values())
                row: AnyArray | int
                if len(rows) == 1:
                    source, row = on_device(sources[0]), rows[0]
                else:
                    n_rows = bucket(len(rows), 1, per_octave=4)
                    source, row = stacked(sources, n_rows), np.pad(rows, (0, n_rows - len(rows)), "edge")
                layout = self._layout(source, group.item_bytes, chunk_size)
                for first in range(low, high, layout.n_columns):
                    numbers = _Numbers(self.key, self.first_row + row, first, self.n)
                    yield partial(compute, source, rows, numbers, layout)

        chunks.run_tasks(tasks(), self.n_rows * (min(self.n, high) - low), self.draw_bytes, "samples", progress)
        return jax.tree.unflatten(tree, [columns[index] for index in range(len(columns))])


def _item_bytes(source: Source, recipes: Sequence[Recipe]) -> int:
    """The memory for one replicate, whether it is being drawn or evaluated."""
    at_once = source.draw_bytes + source.scratch_bytes
    drawing = at_once if side_by_side(source.draw_bytes) else source.draw_bytes // _SHARED_IN_TURN
    return max(bytes_per_spectrum(recipes, source.n_classes), drawing)
