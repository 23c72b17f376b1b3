"""The user's block labels, checked and numbered."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from jaxrel.analysis.inputs import Batch, is_pandas
from jaxrel.analysis.observations import is_missing
from jaxrel.records.tally import state_labels


def label_array(labels: Any) -> np.ndarray:
    """`labels` as an array. A list goes through objects, so that 1 and "1" stay different labels."""
    return np.asarray(labels) if hasattr(labels, "__array__") else np.array(labels, object)


def label_codes(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An integer for each label, equal where the labels are; and which labels are missing."""
    if labels.dtype.kind != "O":
        absent = np.isnan(labels) if labels.dtype.kind in "fmM" else np.zeros(labels.shape, bool)
        return np.unique(labels, return_inverse=True)[1].reshape(labels.shape), absent
    numbers: dict[Any, int] = {}
    codes = np.fromiter((numbers.setdefault(label, len(numbers)) for label in labels.flat), np.intp, labels.size)
    codes = codes.reshape(labels.shape)
    return codes, np.fromiter(map(is_missing, numbers), bool)[codes]


def block_codes(batch: Batch, labels: Any) -> np.ndarray:
    """Number each sample's blocks from 0, leaving out those with no seen state. Unseen states get 0."""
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
    row = np.nonzero(seen)[0]
    stride = int(codes.max()) + 1
    blocks, number = np.unique(row * stride + codes[seen], return_inverse=True)
    numbered = np.zeros(seen.shape, np.int64)
    numbered[seen] = number - np.searchsorted(blocks, np.arange(len(seen)) * stride)[row]
    return numbered
