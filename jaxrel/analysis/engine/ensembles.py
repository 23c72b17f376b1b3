"""Statistics of many random spectra. The bootstrap, simulations and permutation tests differ only in the source."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.engine.statistics import Recipe, Settings, bytes_per_spectrum, evaluate_chunk
from jaxrel.analysis.inputs.options import whole_number
from jaxrel.kernels.numerics.sizes import fine_bucket, pad_to
from jaxrel.kernels.sampling.tables.multinomial import BRIEF, BYTES_PER_STATE
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime import chunks
from jaxrel.runtime.device import program
from jaxrel.runtime.keys import map_replicates, side_by_side


@dataclass(frozen=True)
class Source:
    """A way to draw spectra."""

    draw: Callable[[jax.Array, Any], tuple[Spectrum, Any]]
    """From a key and `operand` to a spectrum and anything else worth keeping. Equal ones share a program."""
    operand: Any
    n_classes: int
    draw_bytes: int
    observed: Spectrum | None = None
    """A sample to evaluate after the last replicate, so that its statistics need no program of their own."""
    fault: str | None = None
    """The error to raise if a spectrum is not valid. Without one, `operand` is a sampler that needs more room."""


def _resample(key: jax.Array, sampler: kernels.Sampler) -> tuple[Spectrum, None]:
    return kernels.resample(key, sampler), None


def sampler_source(sampler: kernels.Sampler, observed: Spectrum | None = None, is_brief: bool = False) -> Source:
    """The source that draws from `sampler`. For brief work, compiling costs far more than padding."""
    if observed is not None and sampler.n_classes < len(observed.frequency):
        sampler = replace(sampler, n_classes=fine_bucket(len(observed.frequency), coarse_below=128))
    sampler = sampler.rounded_up() if is_brief else sampler
    return Source(_resample, sampler, sampler.n_classes, BYTES_PER_STATE * sampler.n_slots, observed)


def _draw_chunk(
    draw: Any, key: jax.Array, row: Any, first: Any, n: Any, operand: Any, observed: Any, size: int, vectorise: bool
) -> tuple[Spectrum, Any, jax.Array]:
    numbers = first + jnp.arange(size)
    spectra, extra = map_replicates(lambda key: draw(key, operand), key, row, numbers, vectorise)
    wanted = numbers < n
    spectra = Spectrum(*(jnp.where(wanted[:, None], x, y) for x, y in zip(spectra, observed, strict=True)))
    return spectra, extra, jnp.all(spectra.valid | ~wanted)


_draw_program = program(_draw_chunk, "draw", "size", "vectorise")


def run_ensemble(
    sources: Iterable[Source],
    n_rows: int,
    recipes: Sequence[Recipe],
    settings: Settings,
    n: int,
    key: jax.Array,
    largest_bytes: int,
    chunk_size: int | None = None,
    progress: bool | None = None,
    first_row: int = 0,
    span: tuple[int, int] | None = None,
) -> tuple[list[Any], Any]:
    """Each recipe's values, and the sources' extras, in arrays `(n_rows, n)`.

    `span` (first, stop) chooses other columns than 0 to n; column n is of the source's observed sample.
    `largest_bytes` is the memory for one draw from the largest source.
    """
    low, high = span or (0, n)
    columns: dict[int, np.ndarray] = {}
    tree: Any = None
    chunk_size = None if chunk_size is None else whole_number("chunk_size", chunk_size, 1)

    def compute(source: Source, row: int, first: int, size: int, n_parts: int) -> int:
        nonlocal tree
        vectorise = side_by_side(source.draw_bytes)
        while True:
            observed = [pad_to(x, source.n_classes) for x in source.observed or np.zeros((2, 0), np.int64)]
            arguments = key, first_row + row, first, n, source.operand, observed, size, vectorise
            spectra, extra, valid = _draw_program(source.draw, *arguments)
            if valid:
                break
            if source.fault:
                raise ValueError(source.fault)
            wider = source.operand.wider()
            source = replace(source, operand=wider, n_classes=wider.n_classes)
        leaves, tree = jax.tree.flatten((evaluate_chunk(spectra, settings, tuple(recipes), n_parts), extra))
        for index, leaf in enumerate(map(np.asarray, leaves)):
            column = columns.setdefault(index, np.empty((n_rows, high - low), leaf.dtype))
            column[row, first - low : first - low + size] = leaf[: high - first]
        return min(size, min(n, high) - first)

    def tasks() -> Iterator[chunks.Task]:
        for row, source in enumerate(sources):
            n_columns = n + (source.observed is not None)
            # Draws made in turn share their memory, and count here only to keep a chunk short.
            in_turn = not side_by_side(source.draw_bytes)
            item_bytes = max(bytes_per_spectrum(recipes, source.n_classes), source.draw_bytes // (16 if in_turn else 1))
            size = chunk_size or chunks.chunk_size(item_bytes, n_columns)
            n_parts = chunks.chunks_per_call(size, n_columns) if in_turn and n >= BRIEF and not chunk_size else 1
            size *= n_parts
            yield from (partial(compute, source, row, first, size, n_parts) for first in range(low, high, size))

    chunks.run_tasks(tasks(), n_rows * (min(n, high) - low), largest_bytes, "samples", progress)
    return jax.tree.unflatten(tree, [columns[index] for index in range(len(columns))])
