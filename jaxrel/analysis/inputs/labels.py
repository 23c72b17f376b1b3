"""Labels of any type: which are missing, and a number for each."""

from collections.abc import Hashable, Iterable, Iterator
from contextlib import contextmanager

import numpy as np

from jaxrel.analysis.inputs.containers import masked_as_none
from jaxrel.analysis.inputs.unique import numbered, numbering, numbers_of


def _is_missing(label: Hashable) -> bool:
    """Whether `label` is None, NaN, NaT or pandas.NA, or a tuple that holds one."""
    if isinstance(label, tuple):
        return any(map(_is_missing, label))
    same = label == label  # false for NaN and NaT; for pandas.NA it is NA again
    return label is None or not (isinstance(same, bool | np.bool_) and same)


def marked(label: Hashable) -> Hashable:
    """`label` with None for each missing value in it."""
    if not _is_missing(label):
        return label
    return tuple(map(marked, label)) if isinstance(label, tuple) else None


def missing_among(labels: Iterable[Hashable]) -> list[Hashable]:
    """The labels that hold a missing value."""
    return [label for label in labels if type(label) not in (str, int) and _is_missing(label)]


@contextmanager
def hashing_labels() -> Iterator[None]:
    """Explain the failure of a label that cannot be a key."""
    try:
        yield
    except TypeError as error:
        raise ValueError(f"observations must be hashable labels, or rows of a 2-D array ({error})") from None


def label_array(labels: object) -> np.ndarray:
    """`labels` as an array. A list goes through objects, so that 1 and "1" stay different labels."""
    return np.asarray(labels) if hasattr(labels, "__array__") else np.array(masked_as_none(labels), object)


def label_codes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An integer from 0 for each label, equal where the labels are once `marked`; and which labels are missing.

    Objects are numbered in the order in which they first occur, and anything else in sorted order.
    """
    if labels.dtype.kind != "O":
        absent = np.isnan(labels) if labels.dtype.kind in "fmM" else np.zeros(labels.shape, bool)
        return numbered(labels)[1], absent
    number: dict[Hashable, int] = numbering()
    with hashing_labels():
        codes = numbers_of(labels.flat, number).reshape(labels.shape)
    absent = np.zeros(len(number), bool)
    absent[numbers_of(missing_among(number), number)] = True
    return numbers_of(map(marked, number), numbering())[codes] if absent.any() else codes, absent[codes]
