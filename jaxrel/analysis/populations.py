"""Known populations to sample from: vectors of probabilities, and the user's own samplers."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.ensembles import Source, sampler_source
from jaxrel.analysis.functions import UserFunction
from jaxrel.analysis.inputs import MAX_SAMPLE_SIZE, refuse_tracer
from jaxrel.analysis.options import whole_number
from jaxrel.kernels.counting import spectrum_of_small_counts, void_unless
from jaxrel.kernels.sampling.plan import BYTES_PER_STATE
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.device import scope

Population: TypeAlias = Any
"""Probabilities, or a pure JAX function `sampler(key)` or `sampler(key, sample_size)`."""


def check_sample_size(sample_size: Any) -> int:
    """A sample size as an int."""
    if whole_number("sample_size", sample_size, 1) > MAX_SAMPLE_SIZE:
        raise ValueError(f"sample_size is {sample_size:.4g}; the limit is 2**53")
    return int(sample_size)


def as_probabilities(population: Any) -> np.ndarray:
    """Checked probabilities `(..., states)`."""
    refuse_tracer(population, "multinomial")
    try:
        p = np.asarray(population, float)
    except (TypeError, ValueError):
        raise ValueError(f"a population must be probabilities or a sampler, not {population!r:.60}") from None
    if p.ndim == 0 or p.size == 0:
        raise ValueError(f"a population needs a probability for each state, not shape {p.shape}")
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


@dataclass(frozen=True)
class _UserSampler:
    user: UserFunction
    sample_size: int
    takes_size: bool

    def __call__(self, key: jax.Array, _: None) -> tuple[Spectrum, jax.Array | None]:
        sample, truth = self.raw(key)
        size, name = self.sample_size, self.user.name
        if truth is not None and truth.ndim:
            raise ValueError(f"the second thing that {name} returns must be one number, the population's entropy")
        if sample.ndim > 1:
            if len(sample) < size:
                raise ValueError(f"{name} returned {len(sample):,} rows, but sample_size is {size:,}")
            return kernels.spectrum_of_rows(sample[:size]), truth
        if sample.ndim == 0:
            raise ValueError(f"{name} must return a vector of counts or an array of rows, not one number")
        counts, n_classes = sample.astype(int), min(len(sample), kernels.max_classes(size))
        sound = jnp.all((counts == sample) & (counts >= 0)) & (jnp.sum(counts) == size)
        if size <= 16 * len(counts):
            return void_unless(sound, spectrum_of_small_counts(counts, size, n_classes)), truth
        return void_unless(sound, kernels.spectrum_of_counts(counts, n_classes)), truth

    def raw(self, key: jax.Array) -> tuple[jax.Array, jax.Array | None]:
        drawn = self.user.function(key, self.sample_size) if self.takes_size else self.user.function(key)
        sample, truth = drawn if isinstance(drawn, tuple) and len(drawn) == 2 else (drawn, None)
        return jnp.asarray(sample), None if truth is None else jnp.asarray(truth, float)


def _takes_size(sampler: Callable[..., Any]) -> bool:
    try:
        inspect.signature(sampler).bind(None)
    except TypeError:
        return True
    return "sample_size" in inspect.signature(sampler).parameters


def gives_truth(sampler: Callable[..., Any], sample_size: int) -> bool:
    """Whether the user's sampler returns its population's entropy beside each sample."""
    with scope():
        draw = _UserSampler(UserFunction(sampler), sample_size, _takes_size(sampler))
        return jax.eval_shape(lambda key: draw.raw(key), jax.random.key(0))[1] is not None


def source_of(population: Population, sample_size: int) -> Source:
    """Samples from one vector of checked probabilities, or from the user's sampler."""
    with scope():
        if not callable(population):
            return sampler_source(kernels.population_sampler(population, sample_size))
        draw = _UserSampler(UserFunction(population), sample_size, _takes_size(population))
        (sample, _), (spectrum, _) = jax.eval_shape(lambda key: (draw.raw(key), draw(key, None)), jax.random.key(0))
    fault = (
        f"{draw.user.name} must return whole counts that sum to sample_size ({sample_size:,}), or rows without NaN."
        " To return one label per observation, give it the shape (sample_size, 1)"
    )
    return Source(draw, None, len(spectrum.frequency), BYTES_PER_STATE * sample.size, fault=fault)
