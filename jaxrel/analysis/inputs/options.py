"""Checks on the options that many functions share."""

import math
import numbers
from collections.abc import Collection
from typing import Any, TypeAlias

import jax
import numpy as np

from jaxrel.records.types import Base
from jaxrel.runtime.device import check_fits, scope

Seed: TypeAlias = int | jax.Array

MAX_SAMPLE_SIZE = 2**53  # float64 holds every whole number up to here
MAX_VALUES = 2**29
PARTITIONS = "frequency", "optimal"
PRIOR_RANGE = 1e-12, 1e9


def whole_number(name: str, value: Any, least: int) -> int:
    """`value` as an int. A whole float such as 1e4 is fine."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and least <= value < math.inf and value % 1 == 0):
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def check_sample_size(sample_size: object, limit: int = MAX_SAMPLE_SIZE) -> int:
    """A sample size as an int."""
    size = whole_number("sample_size", sample_size, 1)
    if size > limit:
        raise ValueError(f"sample_size is {size:,}; the limit here is {limit:,}")
    check_fits(size, "sample_size")
    return size


def _as_float(value: object) -> float:
    """`value` if it is one real number, and otherwise NaN."""
    array = np.asarray(value)
    return float(array) if array.ndim == 0 and array.dtype.kind in "iuf" else math.nan


def real_number(name: str, value: object) -> float:
    """`value` as a finite float."""
    if not math.isfinite(number := _as_float(value)):
        raise ValueError(f"{name} must be one finite number, not {value!r}")
    return number


def one_of(name: str, value: object, choices: Collection[str]) -> str:
    """`value`, if it is among `choices`."""
    if not isinstance(value, str) or value not in choices:
        raise ValueError(f"unknown {name} {value!r}; choose from {', '.join(choices)}")
    return value


def check_prior(prior: object) -> float:
    """The Dirichlet prior as a float."""
    low, high = PRIOR_RANGE
    if not low <= _as_float(prior) <= high:
        raise ValueError(f"prior must be one positive number, from {low:g} to {high:g}, not {prior!r}")
    return _as_float(prior)


def nats_per_unit(base: Base, sample_size: np.ndarray) -> np.ndarray:
    """What to divide each sample's entropy in nats by."""
    if isinstance(base, str) and base == "sample":
        return np.where(sample_size > 1, np.log(sample_size), 1)  # one observation has entropy 0, in any unit
    if base is not None and not (isinstance(base, numbers.Real) and 1 < float(base) < math.inf):
        raise ValueError(f"base must be a number above 1, or 'sample', not {base!r}")
    return np.full(np.shape(sample_size), 1.0 if base is None else math.log(base))


def key_of(seed: object) -> jax.Array:
    """A JAX key from an int, a key, or the two uint32 of an old-style key."""
    if isinstance(seed, jax.Array) and jax.dtypes.issubdtype(seed.dtype, jax.dtypes.prng_key) and seed.ndim == 0:
        return seed
    if isinstance(seed, jax.Array | np.ndarray) and seed.dtype == np.uint32 and seed.shape == (2,):
        words = np.asarray(seed)
    elif isinstance(seed, numbers.Integral) and 0 <= int(seed) < 2**64:
        words = np.array(divmod(int(seed), 2**32), np.uint32)
    else:
        raise ValueError(f"seed must be an int from 0 to 2**64 - 1, or one JAX key, not {seed!r}")
    with scope():
        return jax.random.wrap_key_data(jax.device_put(words), impl="threefry2x32")


def check_level(level: object) -> float:
    """An interval's probability as a float."""
    if not isinstance(level, numbers.Real) or not 1e-3 <= float(level) <= 1 - 1e-12:
        raise ValueError(f"level must lie between 0.001 and 1, such as 0.95, not {level!r}")
    return float(level)


def host_generator(key: jax.Array, *replicate: int) -> np.random.Generator:
    """NumPy's generator for one replicate, for rearranging raw input before it goes to the device."""
    return np.random.default_rng([*np.asarray(jax.random.key_data(key)).tolist(), len(replicate), *replicate])


def check_size(size: int, what: str, *, limit: int, n_bytes: float, remedy: str) -> None:
    """Refuse `size` of `what`, such as "spins", if that is past `limit`. They would take `n_bytes` in all."""
    if size > limit:
        raise ValueError(f"{size:,} {what} would need {n_bytes / 2**30:,.1f} GiB; the limit is {limit:,}. {remedy}")


def check_values(name: str, n: object, n_columns: int, remedy: str = "split the work") -> int:
    """The number of replicates as an int, if `n_columns` values of each fit in memory."""
    n = whole_number(name, n, 1)
    size = n * n_columns
    check_size(size, "values", limit=MAX_VALUES, n_bytes=8 * size, remedy=f"Lower {name} or {remedy}")
    return n
