"""Refusing a DataFrame or a Series that holds more than counts. The readers of files leave the same things out."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from jaxrel.analysis.inputs.headings import (
    N_EDGE,
    STATES,
    against_names,
    against_values,
    numbers_observations,
    plain_words,
)
from jaxrel.analysis.inputs.summaries import is_total, not_states, totals

if TYPE_CHECKING:
    import pandas as pd


def _is_of_states(heading: object) -> bool:
    return isinstance(heading, str) and bool(STATES.fullmatch(plain_words(heading)))


def check_states(states: np.ndarray) -> None:
    """Refuse names that show that they count no state."""
    edges = states if len(states) <= 2 * N_EDGE else [*states[:N_EDGE], *states[-N_EDGE:]]
    names = [name for name in edges if isinstance(name, str)]
    found, what = not_states(names)
    if found.any():
        raise ValueError(
            f"{names[found.argmax()]!r:.60} is among the {what}; drop those, or read the file with jaxrel.io"
        )


def check_total(labels: "pd.Index", counts: np.ndarray) -> None:
    """Refuse a last row that is labelled as a total and adds up."""
    if len(labels) > 2 and is_total(str(labels[-1])) and np.array_equal(counts[-1], counts[:-1].sum(axis=0)):
        raise ValueError(f"row {labels[-1]!r} is a total of the others; leave it out with drop({labels[-1]!r})")


def check_observations(frame: "pd.DataFrame") -> None:
    """Refuse a frame of observations in which an identifier would make each row a state of its own."""
    for name, column in frame.items() if frame.shape[1] > 1 else ():
        if numbers_observations(str(name), column.array):
            raise ValueError(
                f"column {name!r} is named like an identifier and never repeats, so each row would be a state of its"
                f" own; leave it out with drop(columns={name!r}), or pass frame.to_numpy() to count it too"
            )


def _refuse_first(frame: "pd.DataFrame", objections: Iterator[tuple[int, str]]) -> None:
    if frame.columns.name is not None:  # as from pivot or crosstab, the columns are the values of one variable
        return
    for position, reason in objections:
        name = frame.columns[position]
        raise ValueError(
            f"column {name!r} {reason}, so it is not counted as a state. Move it out with set_index({name!r}) or"
            f" drop(columns={name!r}); or if every column holds counts, say so with rename_axis(columns='state')"
        )


def check_names(frame: "pd.DataFrame", states: np.ndarray) -> None:
    """Refuse a frame whose headings show that its rows are not samples, or that a column is not a state."""
    if len(states) == 2 and states[1] == "count":
        raise ValueError("this frame lists states and their counts, and no samples; pass its column 'count'")
    if len(states) > 1 and _is_of_states(frame.index.name) and not _is_of_states(frame.columns.name):
        raise ValueError(
            f"this frame's rows are named by {frame.index.name!r}, so they seem to be states, but each row must be a"
            " sample. Pass frame.T; or if the rows are samples, say so with rename_axis('sample')"
        )
    for i, name in enumerate(states[:N_EDGE]):
        if _is_of_states(name) and (frame.dtypes.iloc[i].kind not in "iuf" or name == "#OTU ID"):
            raise ValueError(
                f"column {name!r} names states, but each row must be a sample. Pass frame.set_index({name!r}).T, or"
                " for a long table frame.pivot_table(COUNTS, SAMPLES, STATES, 'sum', fill_value=0)"
            )
    if states.dtype == object:
        check_states(states)
        _refuse_first(frame, against_names(list(map(str, states)), of_samples=True))


def check_values(frame: "pd.DataFrame", states: np.ndarray, counts: np.ndarray) -> None:
    """Refuse a frame in which the `counts` of a named column show that it is not a state."""
    check_total(frame.index, counts)
    if states.dtype != object:
        return
    if (found := totals(names := list(map(str, states)), counts.T)).any():
        name = states[found.argmax()]
        raise ValueError(f"column {name!r} is a total of the others; leave it out with drop(columns={name!r})")
    _refuse_first(frame, against_values(names, counts, of_samples=True))
