"""Counting and numbering distinct values: of objects, and quickly of the small integers that labels mostly are."""

import itertools
import struct
from collections import defaultdict
from collections.abc import Hashable, Iterable, Mapping
from functools import reduce
from operator import itemgetter
from typing import TypeVar

import numpy as np

Label = TypeVar("Label", bound=Hashable)

_FEW = 1024  # values, below which a shortcut costs more than it saves


def _span(values: np.ndarray) -> tuple[int, int] | None:
    """The least and the greatest of many integers."""
    return (int(values.min()), int(values.max())) if values.dtype.kind in "iu" and values.size >= _FEW else None


def runs(ordered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat position and the length of each run of equal values along the last axis."""
    opens = np.empty(ordered.size + 1, bool)
    flat = ordered.ravel()
    opens[1:-1] = flat[1:] != flat[:-1]
    opens[:: max(ordered.shape[-1], 1)] = True
    edges = opens.nonzero()[0]
    return edges[:-1], edges[1:] - edges[:-1]


def sorted_copy(values: np.ndarray, largest: int) -> np.ndarray:
    """Integers no further than `largest` from 0, sorted along the last axis. In 32 bits that takes half the time."""
    copy = values.astype(np.int32 if largest < 2**31 else values.dtype)
    copy.sort()
    return copy


def counted(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique(values, return_counts=True)` of a vector."""
    if (span := _span(values)) is None:
        return np.unique(values, return_counts=True)
    if span[0] >= 0 and span[1] < len(values) // 4:
        counts = np.bincount(values.astype(np.intp, copy=False))
        return np.flatnonzero(counts).astype(values.dtype), counts[counts > 0]
    ordered = sorted_copy(values, max(-span[0], span[1]))
    first, counts = runs(ordered)
    return ordered[first].astype(values.dtype), counts


def numbered(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique(values, return_inverse=True)`. The second result may be `values` itself, so do not write to it."""
    if values.dtype == np.uint8:
        occurs = np.bincount(values.ravel()) > 0
        return occurs.nonzero()[0].astype(np.uint8), (occurs.cumsum() - 1).take(values)
    span = _span(values)
    if span is None or span[1] - span[0] > 4 * values.size or span[1] >= 2**63:
        return np.unique(values, return_inverse=True)
    offset = values.astype(np.intp, copy=False)
    offset = offset - span[0] if span[0] else offset
    occurs = np.zeros(span[1] - span[0] + 1, bool)
    occurs[offset] = True
    distinct = (np.flatnonzero(occurs) + span[0]).astype(values.dtype)
    return distinct, offset if len(distinct) == len(occurs) else (np.cumsum(occurs) - 1).take(offset)


def pair_codes(x: np.ndarray, y: np.ndarray) -> np.ndarray:
    """A number for each pair of integers from 0 up, which tells it from the others."""
    return x.astype(np.int64) * (int(y.max()) + 1) + y


def counted_columns(rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`np.unique(rows, axis=1, return_counts=True)` of a few rows of counts."""
    # The counts' ranks, unlike the counts, fit into one number.
    kind = reduce(pair_codes, (numbered(row)[1] for row in rows))
    order = np.argsort(kind)
    first, multiplicity = runs(kind[order])
    return rows[:, order[first]], multiplicity


def numbering() -> dict[Label, int]:
    """A dict that gives each key that it is asked for the next number from 0."""
    return defaultdict(itertools.count().__next__)


def numbers_of(keys: Iterable[Label], number: Mapping[Label, int]) -> np.ndarray:
    """The number of each key."""
    keys = iter(keys)
    packed = bytearray()
    while some := tuple(itertools.islice(keys, _FEW)):
        # This takes a quarter less time than `np.fromiter`. Of one key, `itemgetter` would give no tuple.
        found = itemgetter(*some)(number) if len(some) > 1 else [number[some[0]]]
        packed += struct.pack(f"{len(some)}n", *found)
    return np.frombuffer(packed, np.intp)


def ranks(ordered: np.ndarray, values: np.ndarray) -> np.ndarray:
    """`np.searchsorted(ordered, values, "right")` for a vector of integers from 0 up."""
    if len(values) < _FEW:
        return ordered.searchsorted(values, "right")
    top = min(len(values) // 16, 2**16)
    found = ordered.searchsorted(np.arange(top + 1), "right").take(values, mode="clip")
    large = np.flatnonzero(values > top)
    found[large] = ordered.searchsorted(values[large], "right")
    return found
