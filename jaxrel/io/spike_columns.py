"""The columns that hold a spike's unit, time and trial, whether in a table or as arrays."""

import re
from collections.abc import Mapping
from typing import TypeAlias

import numpy as np

from jaxrel._options import option
from jaxrel.analysis.inputs.headings import plain_words
from jaxrel.io.files import FilePath
from jaxrel.io.table.cells import rows_by_code
from jaxrel.io.table.names import TRIAL, find_column
from jaxrel.records.spikes import Spikes

Labels: TypeAlias = tuple[np.ndarray, np.ndarray]
"""A code for each spike, and the distinct labels in the order of their first spikes."""

_ROLES = {
    "unit": r"(spikes? ?)?(unit|neuron|cell|cluster|channel|sender)s?( ?(ids?|name|number))?|u?ids?|i|clu",
    "time": r"(spikes? ?)?(t|times?|timestamps?|ts)( (in )?(s|sec|seconds))?|st",
    "trial": TRIAL.pattern,
}


def fits(role: str, name: str) -> bool:
    """Whether a `name` is usual for the column of the "unit", the "time" or the "trial"."""
    return bool(re.fullmatch(_ROLES[role], plain_words(name)))


def find_roles(names: list[str], given: Mapping[str, str | None], path: FilePath) -> dict[str, int]:
    """Which of the `names` holds the units, the times and the trials, where one does."""
    found = {}
    for role in _ROLES:
        usual = [i for i, name in enumerate(names) if fits(role, name)]
        if (wanted := given[role]) is not None:
            found[role] = find_column(path, names, wanted, n_numbered=len(names))
        elif len(usual) > 1:
            raise ValueError(f"{path}: name the {option(f'{role}=')} column, one of {', '.join(names):.200}")
        elif usual:
            found[role] = usual[0]
    return found


def factorized(labels: np.ndarray) -> Labels:
    """The distinct `labels`, and a code for each spike."""
    import pandas as pd

    codes, names = pd.factorize(labels.astype(str) if labels.dtype.kind == "S" else labels)
    if codes.min(initial=0) < 0:
        raise ValueError(f"spike {codes.argmin()} has NaN for its unit or trial")
    return codes, names


def in_order(codes: np.ndarray, names: np.ndarray) -> Labels:
    """Labels as text, in the order of their numbers if they are all numbered, and otherwise of their first rows."""
    names = np.array([f"{x:.15g}" if isinstance(x, float) else str(x) for x in names.tolist()], object)
    order = np.argsort(names.astype(float), stable=True) if all(map(str.isdecimal, names)) else np.arange(len(names))
    return np.argsort(order).astype(np.min_scalar_type(len(order))).take(codes), names[order]


def from_pairs(times: np.ndarray, units: Labels, trials: Labels | None) -> Spikes:
    """Sort the spikes into a train for each unit."""
    codes, names = in_order(*units)
    members = rows_by_code(codes)
    if not (times[1:] >= times[:-1]).all():  # a sorter's are in order already
        members = [rows[np.argsort(times[rows], stable=True)] for rows in members]
    trains = tuple(times[rows] for rows in members)
    if trials is None:
        return Spikes(names, trains)
    numbers, _ = in_order(*trials)
    return Spikes(names, trains, tuple(numbers[rows].astype(np.intp) for rows in members))
