"""Counts in any accepted form, checked and turned into spectra."""

import sys
from collections import Counter
from collections.abc import Hashable, Iterable, Mapping, Sequence, Sized
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxrel.analysis.inputs.batch import Batch, Table
from jaxrel.analysis.inputs.containers import (
    frame_values,
    from_polars,
    is_pandas,
    is_sparse,
    refuse_tracer,
)
from jaxrel.analysis.inputs.frames import check_names, check_states, check_total, check_values
from jaxrel.analysis.inputs.options import MAX_SAMPLE_SIZE
from jaxrel.analysis.inputs.spectra import joined, spectra_of
from jaxrel.analysis.inputs.whole_numbers import refuse_booleans, whole_numbers
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.tally import Tally, state_labels
from jaxrel.runtime.device import check_fits

Sample: TypeAlias = ArrayLike | Mapping[Any, int] | Tally | Spectrum
Counts: TypeAlias = Sample | Sequence[Sample] | Mapping[Any, Sample]
"""Integers `(..., states)` as an array, sparse rows, or a pandas or polars frame or series; a mapping from states to
counts; a `Tally`; a `Spectrum`. Or a list or a dict of samples, each in any of these forms."""


def _packed(counts: Any) -> tuple[Any, np.ndarray]:
    """Sparse rows as checked integers, and each row's entries side by side."""
    if counts.ndim > 1:
        refuse_booleans(np.zeros(1, counts.dtype))
    rows = counts.reshape(1, -1) if counts.ndim == 1 else counts
    rows = sys.modules["scipy.sparse"].csr_array(rows.astype(np.promote_types(rows.dtype, np.int64)))
    rows.sum_duplicates()
    lengths = np.diff(rows.indptr)
    filled = np.arange(max(lengths.max(initial=0), 1)) < lengths[:, None]
    if (wrong := ~((rows.data >= 0) & (rows.data == np.floor(rows.data)))).any():
        row = int(np.searchsorted(rows.indptr, wrong.argmax(), "right")) - 1
        whole_numbers(rows[[row]].toarray()[0], f"count of row {row}")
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


def _taken_apart(counts: object) -> _Given:
    if isinstance(counts, Spectrum):
        return _Given(counts.frequency, multiplicity=whole_numbers(counts.multiplicity, "multiplicity")[0])
    if isinstance(counts, Tally):
        return _Given(counts.counts, counts.states)
    if isinstance(counts, Mapping):
        if any(np.ndim(value) for value in counts.values() if type(value) is not int):
            raise ValueError("a mapping must give either one count for each state, or one sample for each name")
        return _Given(list(counts.values()), np.fromiter(counts, object, len(counts)))
    if is_sparse(counts):
        sparse, packed = _packed(counts)
        return _Given(packed, sparse=sparse)
    if is_pandas(counts, "Series"):
        check_states(states := counts.index.to_numpy())
        return _Given(counts, states)
    if is_pandas(counts, "DataFrame"):
        check_names(counts, states := counts.columns.to_numpy())
        return _taken_apart(frame_values(counts))._replace(states=states, names=counts.index.to_numpy())
    return _Given(counts)


def _one_container(counts: object, is_row: bool = False) -> Batch:
    given = _taken_apart(counts)
    what = "count" if given.multiplicity is None else "frequency"
    values, largest = whole_numbers(given.values, what, given.states, given.names, is_row=is_row)
    rows = values.reshape(-1, values.shape[-1])
    multiplicity = given.multiplicity
    if multiplicity is not None:
        if multiplicity.shape != values.shape:
            raise ValueError(f"frequency has shape {values.shape}, but multiplicity has shape {multiplicity.shape}")
        multiplicity = multiplicity.reshape(rows.shape)
        rows = rows * (multiplicity > 0)
    is_frame = given.names is not None
    if given.states is not None and is_frame and len(given.states) == 1 < len(rows):
        raise ValueError("a DataFrame has a row per sample, so each of these has one state; pass its column instead")
    if is_frame and given.states is not None and given.sparse is None:
        check_values(counts, given.states, rows)
    if is_pandas(counts, "Series"):
        check_total(counts.index, values)
    table = Table(rows if given.sparse is None else given.sparse, given.states, multiplicity)
    spectra = spectra_of(rows, multiplicity, largest)
    tallies = ((0, counts),) if isinstance(counts, Tally) else ()
    return Batch(spectra, values.shape[:-1], given.names, lambda: table, tallies, is_frame)


def _matched(samples: list[Batch]) -> Table:
    """Separate samples as one table: by the states' names if all have them, and otherwise by position."""
    from scipy.sparse import csr_array

    if any(sample.multiplicity is not None for sample in samples):
        classes = joined([(x.counts, np.sign(x.counts) if x.multiplicity is None else x.multiplicity) for x in samples])
        return Table(classes.frequency, multiplicity=classes.multiplicity)
    by_name = all(sample.states is not None for sample in samples if sample.spectrum.valid[0])
    column_of: dict[tuple[Hashable, int], int] = {}
    columns = []
    for sample in samples:
        n_before: Counter[Hashable] = Counter()  # states that share a name stay apart
        for label in _labels(sample, by_name):
            columns.append(column_of.setdefault((label, n_before[label]), len(column_of)))
            n_before[label] += 1
    counts = [sample.counts[0] for sample in samples]
    starts = np.cumsum([0, *map(len, counts)])
    states = np.fromiter((label for label, _ in column_of), object) if by_name else None
    return Table(csr_array((np.concatenate(counts), columns, starts)), states)


def _labels(sample: Batch, by_name: bool) -> Iterable[Hashable]:
    if sample.states is None or not by_name:
        return range(sample.counts.shape[1])
    labels = state_labels(sample.states)
    return labels if labels.dtype.kind in "mM" else labels.tolist()  # which would turn times into integers


def _separate_samples(named: Mapping[Hashable, Sample], names: np.ndarray | None) -> Batch:
    samples = []
    for name, counts in named.items():
        try:
            sample = _one_container(
                [0] if isinstance(counts, Sized) and not len(counts) else as_pandas(counts), is_row=True
            )
            sample.require_one("each entry of a list or a dict of samples")
        except ValueError as error:
            raise ValueError(f"sample {name!r:.60}: {error}") from None
        samples.append(sample)
    spectra = joined([sample.spectrum for sample in samples])
    tallies = tuple((row, tally) for row, sample in enumerate(samples) for _, tally in sample.tallies)
    return Batch(spectra, (len(samples),), names, partial(_matched, samples), tallies)


def as_pandas(counts: object) -> Any:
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
        batch = _one_container(as_pandas(counts))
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
