"""The user's block labels, checked and numbered."""

from typing import Any

import numpy as np

from jaxrel.analysis.inputs.containers import masked_as_none
from jaxrel.analysis.inputs.observations import is_missing
from jaxrel.analysis.inputs.unique import numbered


def label_array(labels: Any) -> np.ndarray:
    """`labels` as an array. A list goes through objects, so that 1 and "1" stay different labels."""
    return np.asarray(labels) if hasattr(labels, "__array__") else np.array(masked_as_none(labels), object)


def label_codes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An integer for each label, equal where the labels are; and which labels are missing."""
    if labels.dtype.kind != "O":
        absent = np.isnan(labels) if labels.dtype.kind in "fmM" else np.zeros(labels.shape, bool)
        return numbered(labels)[1], absent
    numbers: dict[Any, int] = {}
    codes = np.fromiter((numbers.setdefault(label, len(numbers)) for label in labels.flat), np.intp, labels.size)
    codes = codes.reshape(labels.shape)
    return codes, np.fromiter(map(is_missing, numbers), bool)[codes]
