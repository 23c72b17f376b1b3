"""Agreement between two partitions."""

from collections.abc import Hashable

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxrel import kernels
from jaxrel.analysis.inputs.containers import is_pandas, unmasked
from jaxrel.analysis.inputs.labels import label_array, label_codes
from jaxrel.analysis.inputs.unique import numbered
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.partitions import Partition
from jaxrel.records.tally import state_labels
from jaxrel.records.types import PerSample
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.device import program

_rand_index = program(lambda *pairs: jax.vmap(kernels.adjusted_rand_index)(*pairs))


def _by_state(given: Partition | ArrayLike) -> tuple[np.ma.MaskedArray, list[Hashable] | None]:
    """A partition's labels as integers from 0, or -1 where missing; and the names of its states if it has any."""
    states = None
    if isinstance(given, Partition):
        states = None if given.states is None else state_labels(given.states).tolist()
        given = given.labels
    elif is_pandas(given, "Series"):
        states = given.index.tolist()
    codes, absent = label_codes(label_array(given))
    return np.ma.array(np.where(absent, -1, codes) if absent.any() else codes, mask=np.ma.getmask(given)), states


def _aligned(*partitions: Partition | ArrayLike) -> tuple[np.ma.MaskedArray, np.ma.MaskedArray]:
    """Two labellings in the order of the first's states. A state that the second lacks is masked."""
    (first, states), (second, other_states) = map(_by_state, partitions)
    if states is not None and other_states is not None and states != other_states:
        position = {state: i for i, state in enumerate(other_states)}
        if len(position) < len(other_states):
            raise ValueError("the partitions list their states in different orders, and some names repeat")
        order = np.array([position.get(state, -1) for state in states])
        second = second[..., order]
        second[..., order < 0] = np.ma.masked
    if any(np.any((labels.data < 0) & ~labels.mask) for labels in (first, second)):
        raise ValueError("a label is missing; give it a value, or mask it with numpy.ma")
    if first.ndim == 0 or first.shape[-1:] != second.shape[-1:] or not first.size:
        raise ValueError(f"both partitions must label the same items, but have shapes {first.shape} and {second.shape}")
    return first, second


def _sizes(first: np.ma.MaskedArray, second: np.ma.MaskedArray, weights: ArrayLike) -> np.ndarray:
    """How many items each entry stands for: its weight, or none if either label is masked."""
    if np.shape(weights)[-1:] not in ((), first.shape[-1:]):
        raise ValueError(f"weights must have one entry for each of the {first.shape[-1]:,} items")
    sizes = np.where(first.mask | second.mask, 0, unmasked(weights, "weights", float))
    if not 0 <= sizes.min() <= sizes.max() < np.inf or np.any(sizes != np.floor(sizes)):
        raise ValueError("weights must be whole numbers of 0 or more")
    if not np.atleast_1d(sizes).any(axis=-1).all():
        raise ValueError("the partitions have no item in common")
    return sizes


def adjusted_rand_index(
    first: Partition | ArrayLike, second: Partition | ArrayLike, weights: ArrayLike | None = None
) -> PerSample:
    """Agreement of two partitions of the same items: 1 if they are the same, and 0 on average by chance.

    Args:
        first: A `Partition`, or labels `(..., items)` of any type. Masked items, such as unseen states, are left out.
        second: The same. States that have names are matched by name, and compared where both have them.
            Leading axes are broadcast against those of `first`.
        weights: How many items each entry stands for. Pass the counts to compare observations and not states.

    Returns:
        One number for each pair of partitions.

    >>> float(adjusted_rand_index([0, 0, 1, 1], ["b", "b", "a", "a"]))
    1.0
    """
    if weights is None:
        of_spectra = (x.multiplicity for x in (first, second) if isinstance(x, Partition))
        weights = next((multiplicity for multiplicity in of_spectra if multiplicity is not None), 1)
    first, second = _aligned(first, second)
    arrays = np.broadcast_arrays(first.data, second.data, _sizes(first, second, weights))
    if arrays[0].ndim == 1:  # items with the same two labels are one entry
        n_labels = int(second.data.max()) + 1
        pairs, entry = numbered(first.data * n_labels + second.data)
        arrays = *np.divmod(pairs, n_labels), np.bincount(entry, arrays[2])
    *shape, n_items = arrays[0].shape
    rows = [pad_to(x.reshape(-1, n_items), bucket(n_items, 64)) for x in arrays]
    return map_rows(lambda chunk: _rand_index(*chunk), rows, 128 * rows[0].shape[1], "pairs").reshape(shape)[()]
