"""A sampler's tables and static sizes, worked out on the host from its own population alone."""

import math
from dataclasses import dataclass, field, replace

import jax
import jax.numpy as jnp
import numpy as np

from jaxrel.kernels.counting.spectrum import max_classes
from jaxrel.kernels.numerics.sizes import bucket, fine_bucket, pad_to
from jaxrel.kernels.sampling.tables.alias import REACH, alias_tables, table_sizes, tabulate, upper_count
from jaxrel.records.spectrum import AnyArray, Spectrum

MAX_STATES = 2**27
BYTES_PER_STATE = 32
DENSE_PER_SORTED = 8
_RARE = 0.4  # below this expected count, a state is cheaper to reach by single draws
TAIL_GROUP = 1024
BRIEF = 1000  # replicates, below which compiling costs far more than padding


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Tail:
    """A population's rare states, which the rest of the sampler treats as one."""

    groups: AnyArray
    """An alias table that picks a group of states."""
    group_mask: AnyArray
    tables: AnyArray
    """For each group, one that picks a state. Two steps keep even the rarest state's probability precise."""
    place: AnyArray
    """That one state's position among the heavy states and among the light; the one that does not apply is -1."""
    room: int = field(metadata={"static": True})
    """The most draws that may fall in the tail."""


@jax.tree_util.register_dataclass
@dataclass(frozen=True)
class Sampler:
    """What `resample` needs. States run from the commonest down: first the heavy ones, then the light."""

    sample_size: AnyArray
    heavy: AnyArray | None
    """The weight of all light states together, then that of each heavy one; None if no state is heavy."""
    tables: AnyArray
    """Alias tables: one that picks a light class, then a Poisson table for each."""
    class_mask: AnyArray
    classes: AnyArray
    """Rows: each light class's first state, and its number of states."""
    states: AnyArray
    """Rows: the start of each light state's table, its mask, and the count that its first slot stands for."""
    n_sorted: int = field(metadata={"static": True})
    """How many light states may reach `DENSE_PER_SORTED * n_sorted`. Smaller counts go in a histogram."""
    n_classes: int = field(metadata={"static": True})
    """The padded length of a drawn spectrum."""
    tail: Tail | None = None

    @property
    def n_slots(self) -> int:
        """The padded number of states."""
        n_heavy = 0 if self.heavy is None else self.heavy.shape[-1]
        return self.states.shape[-1] + n_heavy + (0 if self.tail is None else self.tail.room)

    def wider(self) -> "Sampler":
        """The same sampler with twice the room. It makes the same draws from the same keys."""
        tail = None if self.tail is None else replace(self.tail, room=2 * self.tail.room)
        return replace(self, n_sorted=2 * self.n_sorted, n_classes=2 * self.n_classes, tail=tail)

    def rounded_up(self) -> "Sampler":
        """The same sampler at `coarse_sizes`. It is slower, but shares its program with more."""
        room = 0 if self.tail is None else self.tail.room
        n_slots, n_sorted, n_classes = coarse_sizes(max(self.states.shape[1], room), self.n_sorted, self.n_classes)

        def padded(x: AnyArray, size: int) -> jax.Array:
            return jax.device_put(pad_to(np.asarray(x), max(size, x.shape[-1])))

        tail = self.tail and replace(
            self.tail,
            groups=padded(self.tail.groups, 512),
            tables=padded(self.tail.tables, 512 * TAIL_GROUP),
            room=n_slots,
        )
        return replace(self, states=padded(self.states, n_slots), n_sorted=n_sorted, n_classes=n_classes, tail=tail)


def coarse_sizes(n_slots: int, n_sorted: int, n_classes: int) -> tuple[int, int, int]:
    """The first of four sets of sizes that holds these, or else these."""
    for level in range(4):
        sizes = 1024 << 2 * level, 32 << level, 64 << level
        if n_slots <= sizes[0] and n_sorted <= sizes[1] and n_classes <= sizes[2]:
            return sizes
    return n_slots, n_sorted, n_classes


def _n_heavy_classes(mean: np.ndarray, multiplicity: np.ndarray) -> int:
    """How many of the commonest classes are cheaper to draw by binomials than from tables."""

    def from_here(x: np.ndarray) -> np.ndarray:
        return np.append(np.cumsum(x[::-1])[::-1], 0)

    n_light, entries = from_here(multiplicity), from_here(20 * np.sqrt(mean) + 16)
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
    return jax.device_put(
        Sampler(
            sample_size=np.asarray(sample_size, np.int64),
            heavy=pad_to(np.append(light_size, heavy), bucket(len(heavy) + 1, 8)) if split else None,
            tables=pad_to(tables, bucket(len(tables), 2**18)),
            class_mask=np.asarray(class_size - 1, np.uint32),
            classes=pad_to(np.stack([first_state, multiplicity]), bucket(class_size, 1024), dtype=np.uint32),
            states=pad_to(states, n_slots),
            n_sorted=states_to_sort(upper_count(mean), multiplicity),
            n_classes=fine_bucket(min(min(n_classes, n_states) + spare, max_classes(sample_size)), coarse_below=128),
        )
    )


def resampler(spectrum: Spectrum) -> Sampler:
    """Prepare to resample one sample. This runs on the host, so call it outside `jit` and pass the result in."""
    if any(isinstance(x, jax.core.Tracer) for x in spectrum):
        raise TypeError("resampler builds its tables on the host; to resample traced counts use kernels.multinomial")
    frequency, multiplicity = (np.asarray(x, np.int64) for x in spectrum)
    seen = (frequency > 0) & (multiplicity > 0)
    if frequency.ndim != 1 or not seen.any():
        raise ValueError("resampler takes one spectrum that is not empty")
    order = np.flatnonzero(seen)[np.argsort(-frequency[seen])]
    return plan_sampler(frequency[order].astype(float), multiplicity[order], int(frequency[seen] @ multiplicity[seen]))


def population_sampler(probabilities: np.ndarray, sample_size: int) -> Sampler:
    """Prepare to draw samples from a vector of probabilities. Like `resampler`, this runs on the host."""
    check_states(len(probabilities))
    weights = np.asarray(probabilities, float)
    mean = weights * (sample_size / weights.sum())
    rare = mean[(mean > 0) & (mean < _RARE)]
    if len(rare) < 64:
        value, multiplicity = np.unique(mean[mean > 0], return_counts=True)
        return plan_sampler(value[::-1], multiplicity[::-1], sample_size)
    value, multiplicity = (x[::-1] for x in np.unique(mean[mean >= _RARE], return_counts=True))
    together = rare.sum()
    at = int(np.sum(value > together))
    sampler = plan_sampler(np.insert(value, at, together), np.insert(multiplicity, at, 1), sample_size, spare=6)
    position = int(multiplicity[:at].sum())
    n_heavy = 0 if sampler.heavy is None else np.count_nonzero(np.asarray(sampler.heavy)[1:])
    n_slots = bucket(len(rare), 2 * TAIL_GROUP)
    weights = pad_to(rare, n_slots).reshape(-1, TAIL_GROUP)
    group_weights = weights.sum(axis=1)
    weights[group_weights == 0] = 1  # never picked, but a table needs some weight
    tail = Tail(
        alias_tables(group_weights, np.array([len(weights)])),
        np.asarray(len(weights) - 1, np.uint32),
        alias_tables(weights.ravel(), np.full(len(weights), TAIL_GROUP)),
        np.array([position, -1] if position < n_heavy else [-1, position - n_heavy], np.int32),
        fine_bucket(min(float(upper_count(together)), sample_size), coarse_below=1024),
    )
    return replace(sampler, tail=jax.device_put(tail))
