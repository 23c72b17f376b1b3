"""Draws for which each row of a batch has a `Source` of its own. Rows whose sources are of one kind share a call."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import ClassVar, NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.analysis.engine.draws import Call, Drawn, Task
from jaxrel.analysis.engine.sources import DrawOne, Source, on_device, stacked
from jaxrel.analysis.engine.statistics import Recipe, bytes_per_spectrum
from jaxrel.kernels.numerics.sizes import bucket
from jaxrel.kernels.sampling.tables.sampler import BRIEF
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime import chunks
from jaxrel.runtime.device import program
from jaxrel.runtime.keys import map_replicates, side_by_side

_SHARED_IN_TURN = 16  # draws made in turn share their memory, and count at this fraction only to keep a chunk short


class _Numbers(NamedTuple):
    """Which replicates a call draws."""

    key: jax.Array
    row: np.ndarray | int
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


def _draw_chunk(draw: DrawOne, numbers: _Numbers, operand: object, observed: Spectrum, layout: _Layout) -> Drawn:
    """The spectra of each row in turn."""
    column = numbers.first + jnp.arange(layout.n_columns)
    wanted = column < numbers.n

    def draw_row(row: jax.Array, operand: object, observed: Spectrum) -> Drawn:
        spectra, extra = map_replicates(lambda key: draw(key, operand), numbers.key, row, column, layout.vectorise)
        spectra = Spectrum(*(jnp.where(wanted[:, None], x, y) for x, y in zip(spectra, observed, strict=True)))
        return Drawn(spectra, extra, jnp.all(spectra.valid | ~wanted))

    is_stack = jnp.ndim(numbers.row) > 0
    drawn = (jax.vmap(draw_row) if is_stack else draw_row)(jnp.asarray(numbers.row), operand, observed)
    spectra, extra = jax.tree.map(lambda x: x.reshape(-1, *x.shape[1 + is_stack :]), (drawn.spectra, drawn.extra))
    return Drawn(spectra, extra, drawn.fits.all())


_draw_program = program(_draw_chunk, "draw", "layout")


def _draw(numbers: _Numbers, layout: _Layout, source: Source) -> Drawn:
    return _draw_program(source.draw, numbers, source.operand, source.padded_observed(), layout)


def _item_bytes(source: Source, recipes: Sequence[Recipe]) -> int:
    """The memory for one replicate, whether it is being drawn or evaluated."""
    at_once = source.draw_bytes + source.scratch_bytes
    drawing = at_once if side_by_side(source.draw_bytes) else source.draw_bytes // _SHARED_IN_TURN
    return max(bytes_per_spectrum(recipes, source.n_classes), drawing)


class _Group(NamedTuple):
    """Rows of the batch that one call draws together, and the memory for a replicate and for a row's operand."""

    sources: dict[int, Source]
    item_bytes: int
    operand_bytes: int

    def joined(self, other: "_Group") -> "_Group":
        return _Group(
            self.sources | other.sources,
            max(self.item_bytes, other.item_bytes),
            max(self.operand_bytes, other.operand_bytes),
        )


@dataclass
class SourceDraws:
    """The `Draws` of `source_of(row)` for each row. A source is built only when its turn comes."""

    label: ClassVar[str] = "samples"
    first_segment: ClassVar[int] = 256

    source_of: Callable[[int], Source]
    n_rows: int
    n: int
    key: jax.Array
    draw_bytes: int
    identity: object
    first_row: int = 0
    has_observed: bool = False

    def tasks(self, recipes: Sequence[Recipe], numbers: range, chunk_size: int | None) -> Iterator[Task[Source]]:
        """One call each."""
        for group in self._groups(recipes, chunk_size):
            rows = list(group.sources)
            sources = list(group.sources.values())
            row: np.ndarray | int
            if len(rows) == 1:
                source = on_device(sources[0])
                row = rows[0]
            else:
                n_padded = bucket(len(rows), 1, per_octave=4)
                source = stacked(sources, n_padded)
                row = np.pad(rows, (0, n_padded - len(rows)), "edge")
            layout = self._layout(source, group.item_bytes, chunk_size)
            item_rows, item_columns = (x.ravel() for x in np.meshgrid(rows, np.arange(layout.n_columns), indexing="ij"))
            for first in numbers[:: layout.n_columns]:
                draw = partial(_draw, _Numbers(self.key, self.first_row + row, first, self.n), layout)
                yield Task(source, [Call(draw, item_rows, first + item_columns, layout.n_parts)])

    def _most_rows(self, group: _Group, chunk_size: int | None) -> int:
        """How many such rows a chunk holds with all their replicates."""
        if chunk_size:
            return 1
        n_columns = chunks.chunk_size(group.item_bytes, self.n + self.has_observed)
        return chunks.chunk_size(n_columns * group.item_bytes + group.operand_bytes, self.n_rows, on_a_cpu=1)

    def _groups(self, recipes: Sequence[Recipe], chunk_size: int | None) -> Iterator[_Group]:
        filling: dict[Hashable, _Group] = {}
        for row in range(self.n_rows):
            source = self.source_of(row)
            group = _Group({row: source}, _item_bytes(source, recipes), source.operand_bytes)
            if before := filling.pop(source.kind, None):
                both = before.joined(group)
                if len(both.sources) <= self._most_rows(both, chunk_size):
                    group = both
                else:
                    yield before
            if len(group.sources) == self._most_rows(group, chunk_size):
                yield group
            else:
                filling[source.kind] = group
        yield from filling.values()

    def _layout(self, source: Source, item_bytes: int, chunk_size: int | None) -> _Layout:
        vectorise = side_by_side(source.draw_bytes)
        if chunk_size:
            return _Layout(chunk_size, 1, vectorise)
        n_columns = self.n + self.has_observed
        size = chunks.chunk_size(item_bytes, n_columns)
        n_parts = 1 if vectorise or self.n < BRIEF else chunks.chunks_per_call(size, n_columns)
        return _Layout(size * n_parts, n_parts, vectorise)
