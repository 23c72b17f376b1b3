"""Known populations to sample from: vectors of probabilities, and the user's own samplers."""

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import TypeAlias

import jax
import jax.numpy as jnp
import numpy as np
from numpy.typing import ArrayLike

from jaxrel import kernels
from jaxrel.analysis.engine.sources import Source, sampler_source
from jaxrel.analysis.engine.user_functions import UserFunction, name_of
from jaxrel.analysis.inputs.containers import has_masked, is_pandas, refuse_tracer
from jaxrel.analysis.inputs.counts import as_pandas
from jaxrel.kernels.counting.spectrum import spectrum_of_small_counts, void_unless
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.kernels.sampling.tables.alias import even_tables, even_tables_in_parts
from jaxrel.kernels.sampling.tables.multinomial import check_states, plan_population
from jaxrel.kernels.sampling.tables.sampler import BYTES_PER_STATE
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.device import preparation, program, scope

Sampler: TypeAlias = Callable[..., jax.Array | tuple[jax.Array, jax.Array]]
"""A pure JAX function `sampler(key)` or `sampler(key, sample_size)`. It may give an entropy after its sample."""
Population: TypeAlias = ArrayLike | Sampler
Checked: TypeAlias = np.ndarray | Sampler
"""A population whose probabilities are known to be sound."""

_tables_program = program(even_tables)
_SMALL_MEAN_COUNT = 16  # up to here a histogram of the counts is quicker than sorting them
_SIZE_NAMES = "size", "n", "m", "M", "N", "n_samples", "num_samples", "n_observations", "_"


def as_probabilities(population: ArrayLike) -> np.ndarray:
    """Checked probabilities `(..., states)`."""
    refuse_tracer(population, "multinomial")
    if has_masked(population):
        raise ValueError("the population has masked values; a state that cannot occur has probability 0")
    try:
        p = np.asarray(population, float)
    except (TypeError, ValueError):
        raise ValueError(f"a population must be probabilities or a sampler, not {population!r:.60}") from None
    if p.ndim == 0 or p.size == 0:
        raise ValueError(f"a population needs a probability for each state, not shape {p.shape}")
    check_states(p.shape[-1])
    if not p.min() >= 0:
        position = np.argwhere(~(p >= 0))[0]
        raise ValueError(
            f"the probability at position {position.tolist()} is {p[tuple(position)]}; it must be 0 or more"
        )
    total = p.sum(-1, keepdims=True)
    if not np.allclose(total, 1, rtol=0, atol=1e-4):
        raise ValueError(
            f"the probabilities sum to {total.flat[np.abs(total - 1).argmax()]:.6g}; divide them by their sum"
        )
    return p / total


def as_populations(population: Population | Mapping[str, ArrayLike]) -> tuple[Checked, np.ndarray | None]:
    """A sampler, or checked probabilities `(..., states)`; and the names of several populations."""
    if callable(population):
        return population, None
    if isinstance(population, Mapping):
        rows = [as_probabilities(row) for row in population.values()]
        width = max((row.shape[-1] for row in rows), default=0)
        return as_probabilities([pad_to(row, width) for row in rows]), np.fromiter(population, object)
    population = as_pandas(population)
    return as_probabilities(population), population.index.to_numpy() if is_pandas(population, "DataFrame") else None


def one_population(population: Population) -> Checked:
    """A sampler, or one vector of checked probabilities."""
    checked, _ = as_populations(population)
    if not callable(checked) and checked.ndim != 1:
        raise ValueError(f"a population must be one vector of probabilities, not shape {checked.shape}")
    return checked


@dataclass(frozen=True)
class UserSampler:
    """The draw of a `Source` from the user's own function."""

    user: UserFunction

    def __call__(self, key: jax.Array, _: None) -> tuple[Spectrum, jax.Array | None]:
        return self.user.function(key)


def _with_size(sampler: Sampler, sample_size: int) -> Sampler:
    """`sampler` as a function of the key alone."""
    _, *others = inspect.signature(sampler).parameters.values()
    by_name = {other.name: other for other in others}
    size = by_name.get("sample_size") or next((other for other in others[:1] if other.name in _SIZE_NAMES), None)
    for other in others:
        if (
            other is not size
            and other.default is other.empty
            and other.kind not in (other.VAR_POSITIONAL, other.VAR_KEYWORD)
        ):
            raise ValueError(
                f"{name_of(sampler)} needs {other.name!r}; bind it with functools.partial, or name it sample_size"
            )
    if size is None or (size.name != "sample_size" and size.default is not size.empty):
        return sampler
    return partial(sampler, **{size.name: sample_size})


def _spectrum_of(sample: jax.Array, size: int, name: str) -> Spectrum:
    if sample.ndim == 0:
        raise ValueError(f"{name} must return a vector of counts or an array of rows, not one number")
    if sample.ndim > 1:
        if len(sample) < size:
            raise ValueError(f"{name} returned {len(sample):,} rows, but sample_size is {size:,}")
        return kernels.spectrum_of_rows(sample[:size])
    counts = sample.astype(int)
    n_classes = min(len(sample), kernels.max_classes(size))
    sound = jnp.all((counts == sample) & (counts >= 0)) & (jnp.sum(counts) == size)
    if size <= _SMALL_MEAN_COUNT * len(counts):
        return void_unless(sound, spectrum_of_small_counts(counts, size, n_classes))
    return void_unless(sound, kernels.spectrum_of_counts(counts, n_classes))


def _user_source(sampler: Sampler, sample_size: int) -> Source:
    name = name_of(sampler)
    of_key = _with_size(sampler, sample_size)
    n_values = []

    def draw(key: jax.Array) -> tuple[Spectrum, jax.Array | None]:
        drawn = of_key(key)
        sample, truth = drawn if isinstance(drawn, tuple) and len(drawn) == 2 else (drawn, None)
        if truth is not None and jnp.ndim(truth):
            raise ValueError(f"the second thing that {name} returns must be one number, the population's entropy")
        n_values.append(jnp.asarray(sample).size)
        entropy = None if truth is None else jnp.asarray(truth, float)
        return _spectrum_of(jnp.asarray(sample), sample_size, name), entropy

    user = UserFunction(draw, name, lambda: jax.random.key(0))
    if user.ignores_argument:
        raise ValueError(f"{name} never uses its key, so all samples would be the same; draw with jax.random")
    fault = (
        f"{name} must return whole counts that sum to sample_size ({sample_size:,}), or rows without NaN."
        " To return one label per observation, give it the shape (sample_size, 1)"
    )
    return Source(
        UserSampler(user), None, user.outputs[0].frequency.shape[0], BYTES_PER_STATE * n_values[0], fault=fault
    )


def gives_truth(sampler: Sampler, sample_size: int) -> bool:
    """Whether the user's sampler returns its population's entropy beside each sample."""
    with scope():
        return jax.eval_shape(_user_source(sampler, sample_size).draw, jax.random.key(0), None)[1] is not None


def source_of(population: Checked, sample_size: int, is_brief: bool = False) -> Source:
    """Samples from one vector of checked probabilities, or from the user's sampler."""
    if callable(population):
        return _user_source(population, sample_size)
    build = preparation(_tables_program, even_tables_in_parts)
    with scope():
        return sampler_source(plan_population(population, sample_size, build), is_brief=is_brief)
