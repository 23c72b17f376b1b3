"""Agreement between two partitions."""

from typing import Any

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.inputs.containers import unmasked
from jaxrel.analysis.inputs.counts import is_pandas
from jaxrel.analysis.inputs.labels import label_array, label_codes
from jaxrel.analysis.inputs.unique import numbered
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.partitions import Partition
from jaxrel.records.spectrum import AnyArray
from jaxrel.records.tally import state_labels
from jaxrel.runtime.chunks import map_rows
from jaxrel.runtime.device import program

_rand_index = program(jax.vmap(kernels.adjusted_rand_index))


def _by_state(given: Any) -> tuple[Any, list[Any] | None]:
    """A partition's labels, and the names of its states if it has any."""
    if isinstance(given, Partition):
        return given.labels, None if given.states is None else state_labels(given.states).tolist()
    return (given.to_numpy(), given.index.tolist()) if is_pandas(given, "Series") else (given, None)


def _aligned(first: Any, second: Any) -> list[Any]:
    """Both labellings in the order of the first's states. A state that the second lacks is masked."""
    (first, states), (second, other_states) = _by_state(first), _by_state(second)
    if states is None or other_states is None or states == other_states:
        return [first, second]
    position = {state: i for i, state in enumerate(other_states)}
    if len(position) < len(other_states):
        raise ValueError("the partitions list their states in different orders, and some names repeat")
    order = np.array([position.get(state, -1) for state in states])
    return [first, np.ma.array(second[..., order], mask=np.ma.getmaskarray(second)[..., order] | (order < 0))]


def adjusted_rand_index(first: Any, second: Any, weights: Any = None) -> AnyArray:
    """Agreement of two partitions of the same items: 1 if they are the same, and 0 on average by chance.

    Args:
        first: A `Partition`, or labels `(..., items)` of any type. Masked items, such as unseen states, are left out.
        second: The same. States that have names are matched by name, and compared where both have them.
            Leading axes are broadcast against those of `first`.
        weights: How many items each entry stands for. Pass the counts to compare observations and not states.

    >>> float(adjusted_rand_index([0, 0, 1, 1], ["b", "b", "a", "a"]))
    1.0
    """
    if weights is None:
        of_spectra = [
            x.multiplicity for x in (first, second) if isinstance(x, Partition) and x.multiplicity is not None
        ]
        weights = of_spectra[0] if of_spectra else 1
    codes, masks = [], []
    for labels in _aligned(first, second):
        numbers, absent = label_codes(label_array(labels))
        if (absent & ~np.ma.getmask(labels)).any():
            raise ValueError("a label is missing; give it a value, or mask it with numpy.ma")
        codes.append(numbers)
        masks.append(np.ma.getmask(labels))
    if codes[0].ndim == 0 or codes[0].shape[-1:] != codes[1].shape[-1:] or not codes[0].size:
        raise ValueError(
            f"both partitions must label the same items, but have shapes {codes[0].shape} and {codes[1].shape}"
        )
    if np.shape(weights)[-1:] not in ((), codes[0].shape[-1:]):
        raise ValueError(f"weights must have one entry for each of the {codes[0].shape[-1]:,} items")
    sizes = np.where(masks[0] | masks[1], 0, unmasked(weights, "weights", float))
    if not 0 <= sizes.min() <= sizes.max() < np.inf or np.any(sizes != np.floor(sizes)):
        raise ValueError("weights must be whole numbers of 0 or more")
    arrays = np.broadcast_arrays(*codes, sizes)
    if not arrays[2].any(axis=-1).all():
        raise ValueError("the partitions have no item in common")
    if arrays[0].ndim == 1:  # items with the same two labels are one entry
        n_labels = int(codes[1].max()) + 1
        pairs, entry = numbered(codes[0] * n_labels + codes[1])
        arrays = *np.divmod(pairs, n_labels), np.bincount(entry, arrays[2])
    *shape, n_items = arrays[0].shape
    rows = [pad_to(x.reshape(-1, n_items), bucket(n_items, 64)) for x in arrays]
    return map_rows(lambda chunk: _rand_index(*chunk), rows, 128 * rows[0].shape[1], "pairs").reshape(shape)[()]
