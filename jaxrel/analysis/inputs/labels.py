"""The user's block labels, checked and numbered."""

from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from jaxrel.analysis.inputs.counts import Batch, is_pandas
from jaxrel.analysis.inputs.observations import is_missing
from jaxrel.analysis.inputs.unique import numbered
from jaxrel.records.tally import state_labels


def label_array(labels: Any) -> np.ndarray:
    """`labels` as an array. A list goes through objects, so that 1 and "1" stay different labels."""
    return np.asarray(labels) if hasattr(labels, "__array__") else np.array(labels, object)


def label_codes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An integer for each label, equal where the labels are; and which labels are missing."""
    if labels.dtype.kind != "O":
        absent = np.isnan(labels) if labels.dtype.kind in "fmM" else np.zeros(labels.shape, bool)
        return numbered(labels)[1], absent
    numbers: dict[Any, int] = {}
    codes = np.fromiter((numbers.setdefault(label, len(numbers)) for label in labels.flat), np.intp, labels.size)
    codes = codes.reshape(labels.shape)
    return codes, np.fromiter(map(is_missing, numbers), bool)[codes]


class Grouping(NamedTuple):
    """A table with a row per sample and a cell per label. A cell with no seen state is no block."""

    total: np.ndarray
    size: np.ndarray
    cell: np.ndarray
    """The flat position in the table of each entry of the counts."""


def grouping(batch: Batch, labels: Any) -> Grouping:
    """Count the observations and the seen states under each label."""
    if batch.states is not None and (isinstance(labels, Mapping) or is_pandas(labels, "Series")):
        states = state_labels(batch.states).tolist()
        if isinstance(labels, Mapping) or labels.index.tolist() != states:
            labels = np.fromiter(map(dict(labels.items()).get, states), object)
    if batch.names is not None and is_pandas(labels, "DataFrame"):
        labels = labels.reindex(index=batch.names, columns=batch.states)
    masked = np.ma.getmask(labels)
    array = label_array(labels)
    shape = (*batch.shape, batch.counts.shape[1])
    if array.shape not in (shape, shape[-1:]):
        raise ValueError(f"labels must give a block for each state, in shape {shape}, not {array.shape}")
    codes, absent = label_codes(array)
    codes, absent = (np.broadcast_to(x, shape).reshape(batch.counts.shape) for x in (codes, absent | masked))
    seen = batch.counts > 0
    if (unlabelled := absent & seen).any():
        position = int(unlabelled.argmax()) % shape[-1]
        raise ValueError(f"the state at position {position} was seen but has no label; give it a block")
    row = np.arange(len(codes))[:, None]
    if array.ndim > 1:  # a label that other samples use takes no cell in this one
        codes = numbered(codes + row * (int(codes.max()) + 1))[1]
        codes = codes - codes.min(axis=1, keepdims=True)
    width = int(codes.max()) + 1
    cell = codes + row * width if batch.shape else codes
    held = (
        (batch.counts, seen)
        if batch.multiplicity is None
        else (batch.counts * batch.multiplicity, batch.multiplicity * seen)
    )
    total, size = (np.bincount(cell.ravel(), x.ravel(), len(row) * width).reshape(-1, width) for x in held)
    return Grouping(total, size, cell)
