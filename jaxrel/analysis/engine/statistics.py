"""Statistics of a spectrum, by name or as the user's own kernel, evaluated together on chunks of spectra."""

import math
import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any, NamedTuple, TypeAlias, TypeVar

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel import kernels
from jaxrel._options import option
from jaxrel.analysis.engine.user_functions import UserFunction, name_of
from jaxrel.analysis.inputs.batch import Batch
from jaxrel.analysis.inputs.options import check_prior, check_size, one_of, whole_number
from jaxrel.kernels.comparing.diversity import hill_number
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.kernels.partitions.exact import NARROW, OPTIMAL_BAND, WIDE, Band, banded_partition
from jaxrel.kernels.partitions.supported import SUPPORTED_BAND, banded_supported_partition
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.chunks import map_rows, width
from jaxrel.runtime.device import on_host, program

Statistic: TypeAlias = str | Callable[[Spectrum], jax.Array]
SeveralStatistics: TypeAlias = list[str] | list[Statistic] | tuple[Statistic, ...] | Mapping[str, Statistic]
Statistics: TypeAlias = Statistic | SeveralStatistics
Record = TypeVar("Record")
Given = TypeVar("Given")

MAX_CLASSES = 2**17
MAX_POSSIBLE_STATES = 2**500
_MANY_SEARCHES = 32  # a search is a chain of small steps, and with fewer the host is done before an accelerator


class Settings(NamedTuple):
    """Options of the named statistics. They are traced, so changing one compiles nothing."""

    prior: float = 1.0
    n_states: float = math.nan
    """The number of possible states."""
    confidence: float = 0.95
    minimum: float = 0.0
    """Where a power law starts; 0 to find that out."""
    coverage: float = 1.0
    """What a subsample should cover."""
    dispersion: float = 1.0
    """How many dependent observations are worth one independent one, in the supported partition."""


_DEFAULTS = Settings()


@dataclass
class SpectrumContext:
    """One spectrum inside a program. What several statistics need is computed once."""

    spectrum: Spectrum
    settings: Settings
    level: int
    at_once: int
    certificates: list[jax.Array] = field(default_factory=list)
    """For each search so far, whether this level's band was wide enough."""

    @property
    def certain(self) -> jax.Array:
        """Whether every search has found its best partition."""
        return reduce(operator.and_, self.certificates or [jnp.array(True)])

    @cached_property
    def partition(self) -> kernels.PartitionResult:
        """Q*, unless this level's band is too narrow and `certain` turns false."""
        result, certified = banded_partition(self.spectrum, self.settings.prior, self.level, self.at_once)
        self.certificates.append(certified)
        return result

    @cached_property
    def supported(self) -> kernels.PartitionResult:
        """The supported partition, on the same terms."""
        dispersion = self.settings.dispersion
        result, certified = banded_supported_partition(self.spectrum, dispersion, self.level, self.at_once)
        self.certificates.append(certified)
        return result


@dataclass(frozen=True)
class Recipe:
    """How to compute a statistic. Equal recipes share a compiled program."""

    compute: Callable[[SpectrumContext], Any]
    """Gives any tree of arrays."""
    is_entropy: bool = False
    searches: bool = False
    """Whether it searches for a partition, which has a size limit."""
    needs_states: bool = False
    floats_per_class: int = 16
    """Its working memory, apart from a search's."""
    band: Band = OPTIMAL_BAND
    """That of its search, whose memory follows from it."""

    @property
    def digest(self) -> bytes | str:
        """What it computes, whatever the user calls it."""
        if isinstance(self.compute, _UserKernel):
            return self.compute.user.digest
        return next((name for name, recipe in NAMED.items() if recipe is self), "")


def _estimator(kernel: Callable[[Spectrum], jax.Array], floats_per_class: int = 16) -> Recipe:
    return Recipe(lambda x: kernel(x.spectrum), is_entropy=True, floats_per_class=floats_per_class)


def _posterior_mean(kernel: Callable[..., kernels.PartitionResult]) -> Recipe:
    return Recipe(lambda x: kernel(x.spectrum, x.settings.prior).entropy, is_entropy=True)


ESTIMATORS = {
    "plugin": _estimator(kernels.resolution),
    "miller_madow": _estimator(kernels.miller_madow),
    "jackknife": _estimator(kernels.jackknife),
    "grassberger": _estimator(kernels.grassberger),
    "zhang": _estimator(kernels.zhang),
    "chao_shen": _estimator(kernels.chao_shen),
    "chao_wang_jost": _estimator(kernels.chao_wang_jost),
    "shrinkage": _estimator(kernels.shrinkage),
    "dirichlet": Recipe(
        lambda x: kernels.dirichlet(x.spectrum, x.settings.n_states, x.settings.prior),
        is_entropy=True,
        needs_states=True,
    ),
    "nsb": Recipe(
        lambda x: kernels.nsb(x.spectrum, x.settings.n_states), is_entropy=True, needs_states=True, floats_per_class=768
    ),
    "pitman_yor": _estimator(kernels.pitman_yor, floats_per_class=256),
    "atomic_partition": _posterior_mean(kernels.atomic_partition),
    "frequency_partition": _posterior_mean(kernels.frequency_partition),
    "optimal_partition": Recipe(lambda x: x.partition.entropy, is_entropy=True, searches=True),
}
INTERVAL = Recipe(lambda x: kernels.entropy_interval(x.spectrum, x.settings.confidence), is_entropy=True)
LEVELS = {
    "n_levels": Recipe(lambda x: x.supported.n_blocks, searches=True, band=SUPPORTED_BAND),
    "supported_relevance": Recipe(lambda x: x.supported.relevance, is_entropy=True, searches=True, band=SUPPORTED_BAND),
}

NAMED = {
    "resolution": ESTIMATORS["plugin"],
    "relevance": _estimator(kernels.relevance),
    "partition_entropy": ESTIMATORS["optimal_partition"],
    "partition_relevance": Recipe(lambda x: x.partition.relevance, is_entropy=True, searches=True),
    "n_blocks": Recipe(lambda x: x.partition.n_blocks, searches=True),
    "log_evidence": Recipe(lambda x: x.partition.log_evidence, searches=True),
    **LEVELS,
    "n_states": Recipe(lambda x: x.spectrum.n_states),
    "n_classes": Recipe(lambda x: x.spectrum.n_classes),
    "hill_0": Recipe(lambda x: hill_number(x.spectrum, 0)),
    "hill_1": Recipe(lambda x: hill_number(x.spectrum, 1)),
    "hill_2": Recipe(lambda x: hill_number(x.spectrum, 2)),
    "unseen_mass": Recipe(lambda x: kernels.unseen_mass(x.spectrum)),
    **ESTIMATORS,
}


@dataclass(frozen=True)
class _UserKernel:
    user: UserFunction

    def __call__(self, context: SpectrumContext) -> object:
        return self.user.function(context.spectrum)


def _user_recipe(function: Callable[[Spectrum], object], may_give_interval: bool) -> Recipe:
    name = name_of(function)

    def number(value: object) -> jax.Array:
        if not isinstance(value, jax.Array | np.generic | int | float) or jnp.ndim(value):
            got = f"shape {value.shape}" if isinstance(value, jax.Array) else f"a {type(value).__name__}"
            raise ValueError(f"a statistic must return one number, but {name} returned {got}")
        return jnp.asarray(value)

    def checked(spectrum: Spectrum) -> jax.Array | kernels.Interval:
        value = function(spectrum)
        if may_give_interval and isinstance(value, tuple) and len(value) == 3:
            return kernels.Interval(*map(number, value))
        return number(value)

    user = UserFunction(checked, name, lambda: Spectrum(*jnp.zeros((2, 64), int)))
    return Recipe(_UserKernel(user), floats_per_class=64)


def one_or_all(results: dict[str, Record], statistics: Statistics) -> Record | dict[str, Record]:
    """The one result if the user asked for one statistic, and all by name for a list or a dict."""
    return results if isinstance(statistics, list | tuple | Mapping) else next(iter(results.values()))


def by_name(statistics: Given | list[Given] | tuple[Given, ...] | Mapping[str, Given]) -> Mapping[str, Given]:
    """One name or function, or a list or a dict of them, as a dict."""
    if not isinstance(statistics, Mapping):
        listed = statistics if isinstance(statistics, list | tuple) else [statistics]
        statistics = {name_of(statistic): statistic for statistic in listed}
        if len(statistics) < len(listed):
            raise ValueError("two statistics have the same name; pass a dict from names to statistics")
    if not statistics:
        raise ValueError("no statistic was given")
    return statistics


def recipes_of(
    statistics: Statistics, named: Mapping[str, Recipe] = NAMED, intervals: bool = False
) -> dict[str, Recipe]:
    """The recipe of each statistic, by name. With `intervals`, a function may return (estimate, low, high)."""
    return {
        name: _user_recipe(value, intervals)
        if callable(value)
        else named[one_of("estimator" if intervals else "statistic", value, named)]
        for name, value in by_name(statistics).items()
    }


def settings_for(recipes: Mapping[str, Recipe], prior: float, n_states: int | None, n_seen: int = 1) -> Settings:
    """Check the options that `recipes` need. `n_seen` is the most states that a sample has."""
    if n_states is None:
        for name, recipe in recipes.items():
            if recipe.needs_states:
                raise ValueError(f"{name} needs the number of possible states, {option('n_states')}")
        return Settings(check_prior(prior))
    if whole_number("n_states", n_states, 1) < n_seen:
        raise ValueError(f"n_states is {n_states:,}, but {n_seen:,} different states occur")
    if n_states > MAX_POSSIBLE_STATES:
        raise ValueError("n_states is above the limit of 2**500")
    return Settings(check_prior(prior), float(n_states))


def _search_width() -> int:
    return width(WIDE, item_bytes=1, on_a_cpu=NARROW)  # the chunk's size allows for its memory


def bytes_per_spectrum(recipes: Sequence[Recipe], n_slots: int) -> int:
    """Roughly the working memory for one spectrum."""
    for_search = 2 * max(recipe.band.width(n_slots, 0) for recipe in recipes) + 3 * (_search_width() - NARROW)
    return 8 * n_slots * max(recipe.floats_per_class + recipe.searches * for_search for recipe in recipes)


def check_classes(recipes: Iterable[Recipe], n_classes: int) -> None:
    """Refuse a search among more distinct counts than it can handle."""
    if any(recipe.searches for recipe in recipes):
        remedy = "Choose a statistic that needs no partition"
        check_size(n_classes, "distinct counts", limit=MAX_CLASSES, n_bytes=8 * n_classes**2, remedy=remedy)


def _evaluate(
    spectra: Spectrum, settings: Settings, recipes: tuple[Recipe, ...], level: int, n_parts: int, at_once: int
) -> tuple[list[object], jax.Array | None]:
    def one(spectrum: Spectrum) -> tuple[list[object], jax.Array]:
        context = SpectrumContext(spectrum, settings, level, at_once)
        return [recipe.compute(context) for recipe in recipes], context.certain

    size = len(spectra.frequency) // n_parts
    values, certain = jax.vmap(one)(spectra) if n_parts == 1 else jax.lax.map(one, spectra, batch_size=size)
    return values, certain if any(recipe.searches for recipe in recipes) else None


_evaluate_program = program(_evaluate, "recipes", "level", "n_parts", "at_once")


def evaluate_chunk(
    spectra: Spectrum, settings: Settings, recipes: tuple[Recipe, ...], n_parts: int = 1, level: int = 0
) -> list[Any]:
    """Each recipe's values on `n_parts` chunks of spectra, end to end. Call it inside the runtime's scope."""
    values, certain = _evaluate_program(spectra, settings, recipes, level, n_parts, _search_width())
    if certain is None or not (doubted := np.flatnonzero(~np.asarray(certain))).size:
        return values
    # The next band is three times as wide, so fewer spectra fit the memory that the chunk was sized for.
    size = len(certain) // n_parts
    size = max(size // 4, min(size, 8))
    values, spectra = jax.tree.map(np.array, (values, spectra))
    for rows in np.split(doubted, range(size, len(doubted), size)):
        again = Spectrum(*(pad_to(field[rows], size, axis=0) for field in spectra))
        wider = evaluate_chunk(again, settings, recipes, level=level + 1)
        for whole, part in zip(jax.tree.leaves(values), jax.tree.leaves(wider), strict=True):
            whole[rows] = np.asarray(part)[: len(rows)]
    return values


def evaluate(batch: Batch, recipe: Recipe, settings: Settings = _DEFAULTS, progress: bool | None = None) -> Any:
    """A recipe's values on every sample, as NumPy arrays in whatever tree the recipe gives."""
    check_classes([recipe], batch.spectrum.frequency.shape[1])
    spectra = batch.padded()
    with on_host(when=recipe.searches and batch.n_rows < _MANY_SEARCHES):
        item_bytes = bytes_per_spectrum([recipe], spectra.frequency.shape[1])
        return map_rows(
            lambda chunk: evaluate_chunk(chunk, settings, (recipe,))[0], spectra, item_bytes, "samples", progress
        )
