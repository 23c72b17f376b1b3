"""Counts in any accepted form, checked and turned into spectra."""

import math
import numbers
import sys
from collections.abc import Iterable, Mapping, Sized
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import jax
import numpy as np

from jaxrel.analysis.inputs.containers import has_masked, masked_as_none
from jaxrel.analysis.inputs.options import MAX_SAMPLE_SIZE
from jaxrel.analysis.inputs.spectra import joined, spectra_of
from jaxrel.analysis.inputs.unique import ranks
from jaxrel.kernels.numerics.sizes import bucket, fine_bucket, pad_to
from jaxrel.records.dependence import Series
from jaxrel.records.display import sample_names
from jaxrel.records.spectrum import AnyArray, Spectrum
from jaxrel.records.tally import Tally, state_labels
from jaxrel.runtime.device import check_fits

Counts: TypeAlias = Any
"""An integer array `(..., states)`, a mapping, a pandas Series or DataFrame, sparse rows, a `Tally` or a `Spectrum`."""

MAX_DENSE_BYTES = 2**32


@dataclass(frozen=True)
class Batch:
    """Checked samples, with their leading axes flattened into one."""

    spectrum: Spectrum
    """Distinct ascending frequencies, padded to the widest sample."""
    given: Any
    """`counts`, or the sparse matrix that holds them."""
    multiplicity: np.ndarray | None
    shape: tuple[int, ...]
    states: np.ndarray | None
    names: np.ndarray | None
    series: Series | None = None
    """The order of a lone sample's observations, if they depend on each other."""

    @cached_property
    def counts(self) -> np.ndarray:
        """Per state, or per class if `multiplicity` is set. Zero where there is nothing."""
        return dense(self.given)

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

    def unflatten(self, values: np.ndarray) -> AnyArray:
        """Give per-sample `values` the input's leading axes; a lone value becomes a scalar."""
        return values.reshape(self.shape + values.shape[1:])[()]

    def named(self, values: np.ndarray) -> AnyArray:
        """One number per sample: like `unflatten`, but a Series if the samples came with names."""
        return self.unflatten(values) if self.names is None else sys.modules["pandas"].Series(values, self.names)

    def per_state(self, *per_class: np.ndarray) -> list[np.ndarray]:
        """Spread values from the classes of the spectra over the entries of `counts`; 0 where a count is 0."""
        if np.array_equal(self.counts, self.spectrum.frequency):
            return [np.where(self.counts > 0, values[:, : self.counts.shape[1]], 0) for values in per_class]
        rows = zip(self.spectrum.frequency, self.spectrum.n_classes, self.counts, strict=True)
        slots = [ranks(frequency[:n_classes], counts) for frequency, n_classes, counts in rows]
        width = per_class[0].shape[1] + 1
        slot = slots[0][None] if len(slots) == 1 else np.stack(slots) + width * np.arange(len(slots))[:, None]
        return [np.hstack([np.zeros_like(values[:, :1]), values]).take(slot) for values in per_class]


def is_pandas(value: Any, *kinds: str) -> bool:
    """Whether `value` is of one of the named pandas types, without importing pandas."""
    return "pandas" in sys.modules and isinstance(value, tuple(getattr(sys.modules["pandas"], kind) for kind in kinds))


def is_sparse(value: Any) -> bool:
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


def refuse_tracer(value: Any, kernel: str) -> None:
    """Name the kernel to call if `value` comes from inside `jit`, `vmap` or `grad`."""
    parts = value[:2] if isinstance(value, tuple | list) else (value,)
    if any(isinstance(part, jax.core.Tracer) for part in parts):
        raise TypeError(f"this function needs concrete values; inside jit, vmap or grad call jaxrel.kernels.{kernel}")


def _place(index: tuple[Any, ...], states: np.ndarray | None, names: np.ndarray | None) -> str:
    place = f"position {int(index[0]) if len(index) == 1 else tuple(map(int, index))}"
    if states is not None:
        state = state_labels(states[index[-1] : index[-1] + 1]).tolist()[0]
        place += f" (state {state!r}" + ("" if names is None else f" of sample {names.tolist()[index[0]]!r}") + ")"
    return place


def _whole_numbers(
    values: Any, what: str, states: np.ndarray | None, names: np.ndarray | None
) -> tuple[np.ndarray, int]:
    """`values` as int64, and the largest; or an error that gives the first bad one."""
    try:
        array = np.array(masked_as_none(values), float) if has_masked(values) else np.asarray(values)
    except ValueError:
        raise ValueError("the samples of a batch differ in length; pad the shorter ones with zeros") from None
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
        _whole_numbers(rows[[row]].toarray()[0], f"count of row {row}", None, None)
    packed = np.zeros(filled.shape, rows.dtype)
    packed[filled] = rows.data
    return rows.astype(np.int64), packed.reshape(*counts.shape[:-1], filled.shape[1])


def as_batch(counts: Counts, kernel: str, limit_sum: bool = True, allow_empty: bool = False) -> Batch:
    """Check `counts` and find their spectra. `kernel` is what to recommend if they are traced."""
    refuse_tracer(counts, kernel)
    states = names = multiplicity = series = sparse = None
    if isinstance(counts, Spectrum):
        counts, multiplicity = counts.frequency, _whole_numbers(counts.multiplicity, "multiplicity", None, None)[0]
    elif isinstance(counts, Tally):
        series = counts.series if counts.series and counts.series.is_dependent else None
        states, counts = counts.states, counts.counts
    elif isinstance(counts, Mapping):
        states, counts = np.fromiter(counts, object, len(counts)), list(counts.values())
        if any(np.ndim(value) for value in counts if type(value) is not int):
            raise ValueError("a mapping must give one count per state; for a batch pass pandas.DataFrame(counts)")
    elif is_sparse(counts):
        sparse, counts = _packed(counts)
    elif is_pandas(counts, "Series"):
        states = counts.index.to_numpy()
    elif is_pandas(counts, "DataFrame"):
        states, names = counts.columns.to_numpy(), counts.index.to_numpy()
    counts, top = _whole_numbers(counts, "count" if multiplicity is None else "frequency", states, names)
    shape, width = counts.shape[:-1], counts.shape[-1]
    if multiplicity is not None:
        if multiplicity.shape != counts.shape:
            raise ValueError(f"frequency has shape {counts.shape}, but multiplicity has shape {multiplicity.shape}")
        counts, multiplicity = counts * (multiplicity > 0), multiplicity.reshape(-1, width)
    counts = counts.reshape(-1, width)
    spectrum = spectra_of(counts, multiplicity, top)
    if not allow_empty and not (occupied := spectrum.frequency[:, 0] > 0).all():
        row = int(occupied.argmin())
        name = tuple(map(int, np.unravel_index(row, shape))) if len(shape) > 1 else row
        where = f" in sample {name if names is None else names.tolist()[row]!r}" if shape else ""
        raise ValueError(f"all counts are zero{where}; a sample needs at least one observation, so leave it out")
    if names is not None and width == 1 < len(names):
        raise ValueError("a DataFrame has a row per sample, so each of these has one state; pass its column instead")
    largest = (spectrum.frequency * spectrum.multiplicity.astype(float)).sum(-1).max()
    if limit_sum and largest > MAX_SAMPLE_SIZE:
        raise ValueError(f"a sample holds {largest:.4g} observations; the limit is 2**53")
    if limit_sum:
        check_fits(int(largest), "the size of a sample")
    return Batch(spectrum, counts if sparse is None else sparse, multiplicity, shape, states, names, series)


def _or_zero(sample: Any) -> Any:
    """A sample with no states at all as one with a count of 0."""
    return [0] if isinstance(sample, Sized) and not len(sample) else sample


def as_samples(counts: Counts, allow_empty: bool = False) -> Batch:
    """`as_batch`, which here also takes a list or a dict of samples that need not share their states."""
    parts = list(counts.values()) if isinstance(counts, Mapping) else counts
    if type(parts) in (list, tuple) and parts and all(isinstance(part, Iterable | Tally) for part in parts):
        names = np.fromiter(counts, object, len(parts)) if isinstance(counts, Mapping) else None
        alike = names is None and all(isinstance(part, list | tuple | np.ndarray) for part in parts)
        if not alike or len(set(map(len, parts))) > 1 or isinstance(parts[0], Spectrum):
            samples = [as_batch(_or_zero(part), "multivariate_hypergeometric", allow_empty=True) for part in parts]
            for sample in samples:
                sample.require_one("each entry of a list or a dict of samples")
            spectra = joined([sample.spectrum for sample in samples])
            batch = replace(as_batch(spectra, "multivariate_hypergeometric", allow_empty=True), names=names)
            if not allow_empty and not batch.spectrum.valid.all():
                raise ValueError(f"{batch.called(~batch.spectrum.valid)} no observations; leave such samples out")
            return batch
    return as_batch(counts, "multivariate_hypergeometric", allow_empty=allow_empty)
