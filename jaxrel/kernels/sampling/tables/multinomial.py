"""A sampler's tables and static sizes, worked out on the host from its own population alone."""

import math
from collections.abc import Callable
from dataclasses import replace

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.kernels.counting.spectrum import max_classes
from jaxrel.kernels.numerics.sizes import bucket, fine_bucket, pad_to
from jaxrel.kernels.sampling.tables.alias import (
    REACH,
    alias_tables,
    even_tables,
    even_tables_in_parts,
    table_sizes,
    tabulate,
    upper_count,
)
from jaxrel.kernels.sampling.tables.sampler import BYTES_PER_STATE, DENSE_PER_SORTED, TAIL_GROUP, Sampler, Tail
from jaxrel.records.spectrum import AnyArray, Spectrum

MAX_STATES = 2**27
_RARE = 0.4  # below this expected count, a state is cheaper to reach by single draws


def _n_heavy_classes(mean: np.ndarray, multiplicity: np.ndarray) -> int:
    """How many of the commonest classes are cheaper to draw by binomials than from tables."""

    def from_here(x: np.ndarray) -> np.ndarray:
        return np.append(np.cumsum(x[::-1])[::-1], 0)

    n_light = from_here(multiplicity)
    entries = from_here(20 * np.sqrt(mean) + 16)
    n_heavy = n_light[0] - n_light
    # Nanoseconds per sample on a CPU, with the tables' cost spread over a thousand samples.
    cost = 20 * np.sqrt(from_here(mean * multiplicity)) + 0.05 * entries + 200.0 * n_heavy + 30_000 * (n_heavy > 0)
    return int(np.argmin(np.where(entries < 2**24, cost, np.inf)))


def _poisson_weights(rate: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
    """Each rate's lowest count and table size; then every table's counts and probabilities, end to end."""
    lowest = np.maximum(rate - REACH * np.sqrt(rate), 0).astype(np.int64)
    sizes = table_sizes(upper_count(rate) - lowest)
    return lowest, sizes, *tabulate(lowest, sizes, lambda _: np.repeat(rate, sizes))


def _likely_classes(count: np.ndarray, probability: np.ndarray, sizes: np.ndarray, multiplicity: np.ndarray) -> float:
    """A number of distinct counts among the light states that is seldom passed, given their Poisson tables."""
    if count.max(initial=0) > 64 * len(count):
        count = np.unique(count, return_inverse=True)[1]
    expected = np.bincount(count, probability * np.repeat(multiplicity, sizes))
    empty = np.exp(-expected)
    # The variance if the number of states were Poisson, less what fixing that number takes away.
    alone = np.add.reduceat(probability * empty[count], np.cumsum(sizes) - sizes)
    # No `@` on floats in this module: it wakes BLAS threads, which then spin on the cores that sampling needs.
    variance = np.sum(empty * (1 - empty)) - np.sum(multiplicity * alone**2)
    return float(np.sum(1 - empty) + 4 * math.sqrt(max(variance, 0)) + 2)


def states_to_sort(highest: np.ndarray, multiplicity: np.ndarray) -> int:
    """The `n_sorted` for classes whose counts stay below `highest`. Leading axes are samples that share it."""
    n_sorted = 16
    while np.sum(multiplicity * (highest >= DENSE_PER_SORTED * n_sorted), -1).max() > n_sorted:
        n_sorted *= 2
    return n_sorted


def check_states(n_states: int, remedy: str = "") -> None:
    """Refuse a population that is too large to sample from."""
    if n_states > MAX_STATES:
        raise ValueError(
            f"sampling {n_states:,} states would need {n_states * BYTES_PER_STATE / 2**30:,.0f} GiB;"
            f" the limit is {MAX_STATES:,} states{remedy}"
        )


def plan_sampler(mean: np.ndarray, multiplicity: np.ndarray, sample_size: int, spare: int = 0) -> Sampler:
    """A sampler for classes of `multiplicity` states, each with the expected count `mean`, in descending order.

    Its spectra have room for `spare` classes beyond those of these states.
    """
    n_states = int(multiplicity.sum())
    check_states(n_states)
    if sample_size > jnp.iinfo(jax.dtypes.canonicalize_dtype(int)).max:
        raise ValueError(f"a sample of {sample_size:,} needs 64-bit integers; enable jax_enable_x64")
    split = _n_heavy_classes(mean, multiplicity)
    heavy = np.repeat(mean[:split], multiplicity[:split])
    mean, multiplicity = mean[split:], multiplicity[split:]
    light_size = float(np.sum(mean * multiplicity))

    # Aim this many standard deviations short. With heavy states, the light ones' total is itself random.
    margin = 3 + 4 * math.sqrt(heavy.sum() / sample_size)
    rate = mean * max(0.0, 1 - margin / math.sqrt(max(light_size, 1)))
    lowest, sizes, count, probability = _poisson_weights(rate)
    class_size = int(table_sizes(np.array(len(mean))))
    class_weights = pad_to(mean * multiplicity if len(mean) else np.ones(1), class_size)
    tables = alias_tables(np.concatenate([class_weights, probability]), np.append(class_size, sizes))
    per_class = np.stack([class_size + np.cumsum(sizes) - sizes, sizes - 1, lowest]).astype(np.uint32)
    states = np.repeat(per_class, multiplicity, axis=1)

    first_state = np.cumsum(multiplicity) - multiplicity
    heavy_span = upper_count(heavy.max(initial=0)) - (2 * heavy - upper_count(heavy)).min(initial=np.inf)
    n_classes = _likely_classes(count, probability, sizes, multiplicity)
    n_classes += min(len(heavy), max(heavy_span, 0))
    n_slots = fine_bucket(max(states.shape[1], 256), coarse_below=4096)
    return Sampler(
        sample_size=np.asarray(sample_size, np.int64),
        heavy=pad_to(np.append(light_size, heavy), bucket(len(heavy) + 1, 8)) if split else None,
        tables=tables,
        class_mask=np.asarray(class_size - 1, np.uint32),
        classes=pad_to(np.stack([first_state, multiplicity]), bucket(class_size, 1024), dtype=np.uint32),
        states=pad_to(states, n_slots),
        n_sorted=states_to_sort(upper_count(mean), multiplicity),
        n_classes=fine_bucket(min(min(n_classes, n_states) + spare, max_classes(sample_size)), coarse_below=128),
    )


def plan_resampling(spectrum: Spectrum) -> Sampler:
    """`resampler`, still on the host."""
    if any(isinstance(x, jax.core.Tracer) for x in spectrum):
        raise TypeError("resampler builds its tables on the host; to resample traced counts use kernels.multinomial")
    frequency, multiplicity = (np.asarray(x, np.int64) for x in spectrum)
    seen = (frequency > 0) & (multiplicity > 0)
    if frequency.ndim != 1 or not seen.any():
        raise ValueError("resampler takes one spectrum that is not empty")
    order = np.flatnonzero(seen)[np.argsort(-frequency[seen])]
    return plan_sampler(frequency[order].astype(float), multiplicity[order], int(frequency[seen] @ multiplicity[seen]))


def resampler(spectrum: Spectrum) -> Sampler:
    """Prepare to resample one sample. This runs on the host, so call it outside `jit` and pass the result in."""
    return plan_resampling(spectrum).on_device()


def plan_population(
    probabilities: np.ndarray, sample_size: int, build: Callable[[np.ndarray], AnyArray] = even_tables_in_parts
) -> Sampler:
    """`population_sampler`, still on the host but for what `build` gives: the `even_tables` of its rare states."""
    check_states(len(probabilities))
    weights = np.asarray(probabilities, float)
    mean = weights * (sample_size / weights.sum())
    is_common = mean >= _RARE
    rare = mean[(mean > 0) & ~is_common]
    if len(rare) < 64:
        value, multiplicity = np.unique(mean[mean > 0], return_counts=True)
        return plan_sampler(value[::-1], multiplicity[::-1], sample_size)

    groups = pad_to(rare, bucket(len(rare), 2 * TAIL_GROUP)).reshape(-1, TAIL_GROUP)
    group_weights = groups.sum(axis=1)
    groups[group_weights == 0] = 1  # never picked, but a table needs some weight
    tables = build(groups)  # a device works on these while the host plans the rest

    value, multiplicity = (x[::-1] for x in np.unique(mean[is_common], return_counts=True))
    together = rare.sum()
    at = int(np.sum(value > together))
    sampler = plan_sampler(np.insert(value, at, together), np.insert(multiplicity, at, 1), sample_size, spare=6)
    position = int(multiplicity[:at].sum())
    n_heavy = 0 if sampler.heavy is None else np.count_nonzero(sampler.heavy[1:])
    tail = Tail(
        groups=even_tables(group_weights[None]),
        group_mask=np.asarray(len(groups) - 1, np.uint32),
        tables=tables,
        place=np.array([position, -1] if position < n_heavy else [-1, position - n_heavy], np.int32),
        room=fine_bucket(min(float(upper_count(together)), sample_size), coarse_below=1024),
    )
    return replace(sampler, tail=tail)


def population_sampler(probabilities: np.ndarray, sample_size: int) -> Sampler:
    """Prepare to draw samples from a vector of probabilities. Like `resampler`, this runs on the host."""
    return plan_population(probabilities, sample_size).on_device()
