"""Checking that counts are whole numbers, with an error that points to the first that is not."""

import numbers

import numpy as np

from jaxrel.analysis.inputs.containers import (
    has_masked,
    masked_as_none,
)
from jaxrel.analysis.inputs.options import MAX_SAMPLE_SIZE
from jaxrel.records.tally import state_labels


def _place(index: tuple[np.intp, ...], states: np.ndarray | None, names: np.ndarray | None) -> str:
    place = f"position {int(index[0]) if len(index) == 1 else tuple(map(int, index))}"
    if states is not None:
        state = state_labels(states[index[-1] : index[-1] + 1]).tolist()[0]
        place += f" (state {state!r}" + ("" if names is None else f" of sample {names.tolist()[index[0]]!r}") + ")"
    return place


def refuse_booleans(rows: np.ndarray) -> None:
    """Refuse the entries of several samples if they are all booleans."""
    are_objects = rows.dtype == object and all(isinstance(x, bool | np.bool_) for x in rows.flat)
    if rows.dtype == bool or are_objects:
        raise ValueError(
            "a matrix of booleans holds observations, not counts; to count its rows, call jaxrel.count on it first"
        )


def whole_numbers(
    values: object,
    what: str,
    states: np.ndarray | None = None,
    names: np.ndarray | None = None,
    *,
    is_row: bool = False,
) -> tuple[np.ndarray, int]:
    """`values` as int64, and the largest; or an error that gives the first bad one. `is_row` is for one of a batch."""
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
    if what == "count" and (array.ndim > 1 or is_row):
        refuse_booleans(array)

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
