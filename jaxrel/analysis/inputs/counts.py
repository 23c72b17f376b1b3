"""Counts in any accepted form, checked and turned into spectra."""

import math
import numbers
import sys
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeAlias, TypeGuard

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxrel.analysis.inputs.containers import from_polars, has_masked, masked_as_none
from jaxrel.analysis.inputs.options import MAX_SAMPLE_SIZE
from jaxrel.analysis.inputs.spectra import joined, spectra_of
from jaxrel.analysis.inputs.unique import ranks
from jaxrel.kernels.numerics.sizes import bucket, fine_bucket, pad_to
from jaxrel.records.dependence import Series
from jaxrel.records.display import sample_names
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.tally import Tally, state_labels
from jaxrel.runtime.device import check_fits

Sample: TypeAlias = ArrayLike | Mapping[Any, int] | Tally | Spectrum
Counts: TypeAlias = Sample | Sequence[Sample] | Mapping[Any, Sample]
"""Integers `(..., states)` as an array, sparse rows, or a pandas or polars frame or series; a mapping from states to
counts; a `Tally`; a `Spectrum`. Or a list or a dict of samples, each in any of these forms."""

MAX_DENSE_BYTES = 2**32


class Table(NamedTuple):
    """The counts of a batch with a row for each sample, as they were given."""

    counts: Any
    """An array or a sparse matrix."""
    states: np.ndarray | None = None
    multiplicity: np.ndarray | None = None


@dataclass(frozen=True)
class Batch:
    """Checked samples, with their leading axes flattened into one."""

    spectrum: Spectrum
    """Distinct ascending frequencies, padded to the widest sample."""
    shape: tuple[int, ...]
    names: np.ndarray | None
    make_table: Callable[[], Table]
    """Most statistics need only the spectra, so separate samples are matched up by state only on demand."""
    dependent: tuple[Series, ...] = ()
    """The order of the observations, for each sample in which they depend on each other."""
    is_frame: bool = False
    """Whether the samples are the rows of one table of named states."""

    @cached_property
    def _table(self) -> Table:
        return self.make_table()

    @cached_property
    def counts(self) -> np.ndarray:
        """Per state, or per class if `multiplicity` is set. Zero where there is nothing."""
        return dense(self._table.counts)

    @property
    def states(self) -> np.ndarray | None:
        """The names of the columns of `counts`, if they have any."""
        return self._table.states

    @property
    def multiplicity(self) -> np.ndarray | None:
        """How many states each entry of `counts` stands for, if they came as a spectrum."""
        return self._table.multiplicity

    @property
    def series(self) -> Series | None:
        """The order of a lone sample's observations, if they depend on each other."""
        if self.dependent and self.shape:
            raise ValueError(
                "some of these tallies are of dependent observations, whose order counts here; pass one at a time"
            )
        return self.dependent[0] if self.dependent else None

    @property
    def n_rows(self) -> int:
        """The number of samples."""
        return len(self.spectrum.frequency)

    def padded(self) -> Spectrum:
        """The spectra at a bucket's width, which is closer for a large batch."""
        width = self.spectrum.frequency.shape[1]
        width = fine_bucket(width, coarse_below=128) if self.n_rows >= 1000 else bucket(width, 64)
        return Spectrum(*(pad_to(field, width) for field in self.spectrum))

    def sample(self, row: int) -> Spectrum:
        """One sample's spectrum, without padding."""
        seen = self.spectrum.multiplicity[row] > 0
        return Spectrum(*(field[row, seen] for field in self.spectrum))

    def require_dense(self) -> None:
        """Refuse, before any work, sparse rows that are too large for a result per state."""
        self.counts  # noqa: B018

    def require_one(self, what: str) -> None:
        """Refuse a batch."""
        if self.shape:
            raise ValueError(f"{what} takes one sample, not a batch of shape {self.shape}")

    def called(self, chosen: np.ndarray) -> str:
        """The start of a message about the `chosen` samples, such as "samples 'a', 'b' have"."""
        if not self.shape:
            return "the sample has"
        names = sample_names(self.names, len(chosen))[chosen].tolist()
        listed = ", ".join(f"{name!r:.60}" for name in names[:5]) + (f" and {len(names) - 5:,} more" * (len(names) > 5))
        return f"sample {listed} has" if len(names) == 1 else f"samples {listed} have"

    def unflatten(self, values: np.ndarray) -> Any:
        """Give per-sample `values` the input's leading axes; a lone value becomes a scalar."""
        return values.reshape(self.shape + values.shape[1:])[()]

    def named(self, values: np.ndarray) -> Any:
        """One number per sample: like `unflatten`, but a Series if the samples came with names."""
        if self.names is None:
            return self.unflatten(values)
        import pandas as pd

        return pd.Series(values, self.names)

    def per_state(self, *per_class: np.ndarray) -> list[np.ndarray]:
        """Spread values from the classes of the spectra over the entries of `counts`; 0 where a count is 0."""
        if np.array_equal(self.counts, self.spectrum.frequency):
            return [np.where(self.counts > 0, values[:, : self.counts.shape[1]], 0) for values in per_class]
        rows = zip(self.spectrum.frequency, self.spectrum.n_classes, self.counts, strict=True)
        slots = [ranks(frequency[:n_classes], counts) for frequency, n_classes, counts in rows]
        width = per_class[0].shape[1] + 1
        slot = slots[0][None] if len(slots) == 1 else np.stack(slots) + width * np.arange(len(slots))[:, None]
        return [np.hstack([np.zeros_like(values[:, :1]), values]).take(slot) for values in per_class]


def is_pandas(value: object, *kinds: str) -> TypeGuard[Any]:
    """Whether `value` is of one of the named pandas types, without importing pandas."""
    return "pandas" in sys.modules and isinstance(value, tuple(getattr(sys.modules["pandas"], kind) for kind in kinds))


def is_sparse(value: object) -> TypeGuard[Any]:
    """Whether `value` is one of SciPy's sparse arrays, without importing SciPy."""
    return "scipy.sparse" in sys.modules and sys.modules["scipy.sparse"].issparse(value)


def dense(value: Any) -> Any:
    """`value`, with its zeros written out if it is sparse."""
    if not is_sparse(value):
        return value
    if (size := math.prod(value.shape) * value.dtype.itemsize) > MAX_DENSE_BYTES:
        raise ValueError(
            f"this needs the sparse matrix written out, in {size / 2**30:,.0f} GiB; the limit is 4. Pass fewer rows, or"
            " for counts pass jaxrel.spectrum(counts)"
        )
    return value.toarray()


def refuse_tracer(value: object, kernel: str) -> None:
    """Name the kernel to call if `value` comes from inside `jit`, `vmap` or `grad`."""
    parts = value[:2] if isinstance(value, tuple | list) else (value,)
    if any(isinstance(part, jax.core.Tracer) for part in parts):
        raise TypeError(f"this function needs concrete values; inside jit, vmap or grad call jaxrel.kernels.{kernel}")


def _place(index: tuple[np.intp, ...], states: np.ndarray | None, names: np.ndarray | None) -> str:
    place = f"position {int(index[0]) if len(index) == 1 else tuple(map(int, index))}"
    if states is not None:
        state = state_labels(states[index[-1] : index[-1] + 1]).tolist()[0]
        place += f" (state {state!r}" + ("" if names is None else f" of sample {names.tolist()[index[0]]!r}") + ")"
    return place


def _whole_numbers(
    values: object, what: str, states: np.ndarray | None = None, names: np.ndarray | None = None
) -> tuple[np.ndarray, int]:
    """`values` as int64, and the largest; or an error that gives the first bad one."""
    try:
        array = np.array(masked_as_none(values), float) if has_masked(values) else np.asarray(values)
    except ValueError:
        raise ValueError(
            "the counts are nested unevenly; pass an array, or a list with one entry for each sample"
        ) from None
    if array.ndim == 0:
        raise ValueError(f"counts must be an array, a mapping, a Series, a Tally or a Spectrum, not {values!r:.60}")
    if array.size == 0:
        raise ValueError(f"the sample is empty (shape {array.shape}); at least one count must be above zero")
    if array.dtype == bool and array.ndim > 1 and what == "count":
        raise ValueError(
            "a matrix of booleans holds observations, not counts; to count its rows, call jaxrel.count on it first"
        )

    def refuse(bad: np.ndarray, remedy: str) -> None:
        if bad.any():
            index = np.unravel_index(bad.argmax(), bad.shape)
            raise ValueError(f"the {what} at {_place(index, states, names)} is {array.item(index)!r:.60}; {remedy}")

    if array.dtype.kind not in "biuf":
        is_number = np.frompyfunc(lambda x: isinstance(x, numbers.Real), 1, 1)(array).astype(bool)
        refuse(~is_number, "counts must be numbers. To count labels or rows, call jaxrel.count on them first")
        refuse(np.minimum(array, MAX_SAMPLE_SIZE + 1) > MAX_SAMPLE_SIZE, "the limit is 2**53")
        array = array.astype(float)
    if array.dtype == np.int64 and (largest := int(array.view(np.uint64).max())) <= MAX_SAMPLE_SIZE:
        return array, largest  # read without its sign, a negative number is huge, so one pass checks both ends
    if not array.min() >= 0:
        refuse(np.isnan(array), "use 0 for a state that was not seen, or leave it out")
        refuse(array < 0, "counts cannot be negative. To count signed labels, call jaxrel.count on them first")
    if (largest := array.max().item()) > MAX_SAMPLE_SIZE:
        refuse(array >= np.float64(MAX_SAMPLE_SIZE), "the limit is 2**53")
    whole = array.astype(np.int64, copy=False)
    if array.dtype.kind == "f" and (whole != array).any():
        shares = np.allclose(array.sum(-1), 1, atol=0.02)
        remedy = "these look like probabilities, as they sum to 1. Pass the raw counts: results depend on sample size"
        refuse(whole != array, remedy if shares else "counts must be whole numbers. Pass them unscaled")
    return whole, int(largest)


def _packed(counts: Any) -> tuple[Any, np.ndarray]:
    """Sparse rows as checked integers, and each row's entries side by side."""
    rows = counts.reshape(1, -1) if counts.ndim == 1 else counts
    rows = sys.modules["scipy.sparse"].csr_array(rows.astype(np.promote_types(rows.dtype, np.int64)))
    rows.sum_duplicates()
    lengths = np.diff(rows.indptr)
    filled = np.arange(max(lengths.max(initial=0), 1)) < lengths[:, None]
    if (wrong := ~((rows.data >= 0) & (rows.data == np.floor(rows.data)))).any():
        row = int(np.searchsorted(rows.indptr, wrong.argmax(), "right")) - 1
        _whole_numbers(rows[[row]].toarray()[0], f"count of row {row}")
    packed = np.zeros(filled.shape, rows.dtype)
    packed[filled] = rows.data
    return rows.astype(np.int64), packed.reshape(*counts.shape[:-1], filled.shape[1])


class _Given(NamedTuple):
    """Any one container of counts, taken apart."""

    values: object
    states: np.ndarray | None = None
    names: np.ndarray | None = None
    multiplicity: np.ndarray | None = None
    sparse: object = None
    dependent: tuple[Series, ...] = ()


def _taken_apart(counts: object) -> _Given:
    if isinstance(counts, Spectrum):
        return _Given(counts.frequency, multiplicity=_whole_numbers(counts.multiplicity, "multiplicity")[0])
    if isinstance(counts, Tally):
        dependent = (counts.series,) if counts.series and counts.series.is_dependent else ()
        return _Given(counts.counts, counts.states, dependent=dependent)
    if isinstance(counts, Mapping):
        if any(np.ndim(value) for value in counts.values() if type(value) is not int):
            raise ValueError("a mapping must give either one count for each state, or one sample for each name")
        return _Given(list(counts.values()), np.fromiter(counts, object, len(counts)))
    if is_sparse(counts):
        sparse, packed = _packed(counts)
        return _Given(packed, sparse=sparse)
    if is_pandas(counts, "Series"):
        return _Given(counts, counts.index.to_numpy())
    if is_pandas(counts, "DataFrame"):
        return _Given(counts, counts.columns.to_numpy(), counts.index.to_numpy())
    return _Given(counts)


def _one_container(counts: object) -> Batch:
    given = _taken_apart(counts)
    what = "count" if given.multiplicity is None else "frequency"
    values, largest = _whole_numbers(given.values, what, given.states, given.names)
    rows = values.reshape(-1, values.shape[-1])
    multiplicity = given.multiplicity
    if multiplicity is not None:
        if multiplicity.shape != values.shape:
            raise ValueError(f"frequency has shape {values.shape}, but multiplicity has shape {multiplicity.shape}")
        multiplicity = multiplicity.reshape(rows.shape)
        rows = rows * (multiplicity > 0)
    is_frame = given.names is not None
    if is_frame and rows.shape[1] == 1 < len(rows):
        raise ValueError("a DataFrame has a row per sample, so each of these has one state; pass its column instead")
    table = Table(rows if given.sparse is None else given.sparse, given.states, multiplicity)
    spectra = spectra_of(rows, multiplicity, largest)
    return Batch(spectra, values.shape[:-1], given.names, lambda: table, given.dependent, is_frame)


def _matched(samples: list[Batch], spectra: Spectrum) -> Table:
    """Separate samples as one table: by the states' names if all have them, and by position if none has."""
    from scipy.sparse import csr_array

    are_named = {sample.states is not None for sample in samples if sample.spectrum.valid[0]}
    if len(are_named) > 1 or any(sample.multiplicity is not None for sample in samples):
        return Table(spectra.frequency, multiplicity=spectra.multiplicity)
    column_of: dict[tuple[Hashable, int], int] = {}
    columns = []
    for sample in samples:
        n_before: Counter[Hashable] = Counter()  # states that share a name stay apart
        for label in _labels(sample):
            columns.append(column_of.setdefault((label, n_before[label]), len(column_of)))
            n_before[label] += 1
    counts = [sample.counts[0] for sample in samples]
    starts = np.cumsum([0, *map(len, counts)])
    states = np.fromiter((label for label, _ in column_of), object) if True in are_named else None
    return Table(csr_array((np.concatenate(counts), columns, starts)), states)


def _labels(sample: Batch) -> Iterable[Hashable]:
    if sample.states is None:
        return range(sample.counts.shape[1])
    labels = state_labels(sample.states)
    return labels if labels.dtype.kind in "mM" else labels.tolist()  # which would turn times into integers


def _separate_samples(named: Mapping[Hashable, Sample], names: np.ndarray | None) -> Batch:
    samples = []
    for name, counts in named.items():
        try:
            sample = _one_container([0] if isinstance(counts, Sized) and not len(counts) else _as_pandas(counts))
            sample.require_one("each entry of a list or a dict of samples")
        except ValueError as error:
            raise ValueError(f"sample {name!r:.60}: {error}") from None
        samples.append(sample)
    spectra = joined([sample.spectrum for sample in samples])
    dependent = tuple(series for sample in samples for series in sample.dependent)
    return Batch(spectra, (len(samples),), names, partial(_matched, samples, spectra), dependent)


def _as_pandas(counts: object) -> object:
    """Polars has no index, so a frame's one column of text names its samples."""
    converted = from_polars(counts)
    if converted is counts or not is_pandas(converted, "DataFrame"):
        return converted
    text = [name for name, column in converted.items() if isinstance(column.get(0), str)]
    return converted.set_index(text[0]) if len(text) == 1 else converted


def _is_sample(part: object) -> bool:
    """Whether an entry of a list or a dict can be one sample: no single count, label or table."""
    is_container = isinstance(part, Iterable | Tally) and not isinstance(part, str | bytes)
    return is_container and getattr(part, "ndim", 1) == 1


def _are_separate(parts: Sequence[Any]) -> bool:
    """Whether the entries of a list are samples that do not simply stack into an array."""
    if not parts or not all(map(_is_sample, parts)):
        return False
    are_plain = all(type(part) in (list, tuple) or isinstance(part, np.ndarray | jax.Array) for part in parts)
    return not are_plain or len(set(map(len, parts))) > 1


def as_batch(counts: Counts, kernel: str, limit_sum: bool = True, allow_empty: bool = False) -> Batch:
    """Check `counts` and find their spectra. `kernel` is what to recommend if they are traced."""
    refuse_tracer(counts, kernel)
    if isinstance(counts, Mapping) and counts and all(map(_is_sample, counts.values())):
        batch = _separate_samples(counts, np.fromiter(counts, object, len(counts)))
    elif isinstance(counts, list | tuple) and not isinstance(counts, Spectrum) and _are_separate(counts):
        batch = _separate_samples(dict(enumerate(counts)), None)
    else:
        batch = _one_container(_as_pandas(counts))
    if not allow_empty and not (occupied := batch.spectrum.frequency[:, 0] > 0).all():
        row = int(occupied.argmin())
        place = tuple(map(int, np.unravel_index(row, batch.shape))) if len(batch.shape) > 1 else row
        where = f" in sample {place if batch.names is None else batch.names.tolist()[row]!r}" if batch.shape else ""
        raise ValueError(f"all counts are zero{where}; a sample needs at least one observation, so leave it out")
    if limit_sum:
        largest = (batch.spectrum.frequency * batch.spectrum.multiplicity.astype(float)).sum(-1).max()
        if largest > MAX_SAMPLE_SIZE:
            raise ValueError(f"a sample holds {largest:.4g} observations; the limit is 2**53")
        check_fits(int(largest), "the size of a sample")
    return batch
