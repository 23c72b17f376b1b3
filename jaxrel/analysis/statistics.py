"""Statistics of a spectrum, by name or as the user's own kernel, evaluated together on chunks of spectra."""

import itertools
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.inputs import Batch
from jaxrel.analysis.options import one_of
from jaxrel.kernels.partitions.exact import band_width, banded_partition
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.device import program

Statistic: TypeAlias = str | Callable[[Spectrum], jax.Array]
Statistics: TypeAlias = Statistic | Sequence[Statistic] | Mapping[str, Statistic]

MAX_CLASSES = 2**17


class Settings(NamedTuple):
    """Options of the named statistics. They are traced, so changing one compiles nothing."""

    prior: float = 1.0


@dataclass
class Traced:
    """One spectrum inside a program. What several statistics need is computed once."""

    spectrum: Spectrum
    settings: Settings
    level: int
    certain: jax.Array | bool = True

    @cached_property
    def partition(self) -> kernels.PartitionResult:
        """Q*, unless this level's band is too narrow and `certain` turns false."""
        result, self.certain = banded_partition(self.spectrum, self.settings.prior, self.level)
        return result


@dataclass(frozen=True)
class Recipe:
    """How to compute a statistic. Equal recipes share a compiled program."""

    compute: Callable[[Traced], Any]
    is_entropy: bool = False
    searches: bool = False
    """Whether it may search for a partition, which takes more memory and has a size limit."""


NAMED = {
    "resolution": Recipe(lambda x: kernels.resolution(x.spectrum), is_entropy=True),
    "relevance": Recipe(lambda x: kernels.relevance(x.spectrum), is_entropy=True),
    "partition_entropy": Recipe(lambda x: x.partition.entropy, is_entropy=True, searches=True),
    "partition_relevance": Recipe(lambda x: x.partition.relevance, is_entropy=True, searches=True),
    "n_blocks": Recipe(lambda x: x.partition.n_blocks, searches=True),
    "log_evidence": Recipe(lambda x: x.partition.log_evidence, searches=True),
    "n_states": Recipe(lambda x: x.spectrum.n_states),
}


class _UserKernel:
    """The user's function. Two partials of one function with equal options count as the same program."""

    def __init__(self, function: Callable[[Spectrum], Any]) -> None:
        self.function = function
        self.identity: Hashable = id(function)  # safe from reuse, as this object keeps the function alive
        if isinstance(function, partial):
            options = (*enumerate(function.args), *function.keywords.items())
            if all(isinstance(value, int | float | str | None) for _, value in options):
                self.identity = id(function.func), tuple((name, type(value), value) for name, value in options)

    def __hash__(self) -> int:
        return hash(self.identity)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _UserKernel) and self.identity == other.identity

    def __call__(self, traced: Traced) -> jax.Array:
        value = self.function(traced.spectrum)
        if not isinstance(value, jax.Array | np.generic | int | float) or jnp.ndim(value):
            got = f"shape {value.shape}" if isinstance(value, jax.Array) else f"a {type(value).__name__}"
            raise ValueError(f"a statistic must return one number, but {_name(self.function)} returned {got}")
        return jnp.asarray(value)


def _name(statistic: Statistic) -> str:
    if isinstance(statistic, partial):
        return _name(statistic.func)
    return statistic if isinstance(statistic, str) else getattr(statistic, "__name__", type(statistic).__name__)


def is_single(statistics: Statistics) -> bool:
    """Whether the user asked for one statistic and not a collection."""
    return not isinstance(statistics, list | tuple | Mapping)


def recipes_of(statistics: Any) -> dict[str, Recipe]:
    """The recipe of each statistic, by name."""
    if not isinstance(statistics, Mapping):
        listed = [statistics] if is_single(statistics) else statistics
        statistics = {_name(statistic): statistic for statistic in listed}
        if len(statistics) < len(listed):
            raise ValueError("two statistics have the same name; pass a dict from names to statistics")
    if not statistics:
        raise ValueError("no statistic was given")
    return {
        name: Recipe(_UserKernel(value), searches=True) if callable(value) else NAMED[one_of("statistic", value, NAMED)]
        for name, value in statistics.items()
    }


def bytes_per_spectrum(recipes: Sequence[Recipe], n_slots: int) -> int:
    """Roughly the working memory for one spectrum."""
    return 8 * n_slots * (16 + 2 * band_width(n_slots, 0) * any(recipe.searches for recipe in recipes))


def check_classes(recipes: Sequence[Recipe], spectrum: Spectrum) -> None:
    """Refuse a search among more distinct counts than it can handle."""
    n_classes = spectrum.frequency.shape[-1]
    if n_classes > MAX_CLASSES and any(r.searches and not isinstance(r.compute, _UserKernel) for r in recipes):
        raise ValueError(
            f"a partition of {n_classes:,} distinct counts would need {8 * n_classes**2 / 2**30:,.0f} GiB of block"
            f" scores at worst; the limit is {MAX_CLASSES:,} distinct counts"
        )


def _evaluate(spectra: Spectrum, settings: Settings, recipes: tuple[Recipe, ...], level: int) -> tuple[Any, jax.Array]:
    def one(spectrum: Spectrum) -> tuple[Any, jax.Array]:
        traced = Traced(spectrum, settings, level)
        return [recipe.compute(traced) for recipe in recipes], jnp.asarray(traced.certain)

    values, certain = jax.vmap(one)(spectra)
    return values, certain.all()


_evaluate_program = program(_evaluate, "recipes", "level")


def evaluate_chunk(spectra: Spectrum, settings: Settings, recipes: tuple[Recipe, ...]) -> list[Any]:
    """Each recipe's values on a chunk of spectra. Call it inside the runtime's scope."""
    for level in itertools.count():
        values, certain = _evaluate_program(spectra, settings, recipes, level)
        if certain:
            break
    return values


def evaluate(batch: Batch, recipe: Recipe, settings: Settings = Settings()) -> Any:  # noqa: B008
    """A recipe's values on every sample, as NumPy arrays."""
    check_classes([recipe], batch.spectrum)
    spectra = batch.padded()
    item_bytes = bytes_per_spectrum([recipe], spectra.frequency.shape[1])
    return map_rows(lambda chunk: evaluate_chunk(chunk, settings, (recipe,))[0], spectra, item_bytes, "samples")
