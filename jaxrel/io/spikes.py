"""Spike times."""

import re
from collections.abc import Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TypeAlias, Unpack

import numpy as np

from jaxrel._options import option
from jaxrel.analysis.inputs.headings import plain_words
from jaxrel.analysis.inputs.spikes import as_spikes
from jaxrel.io.columns import read_cells
from jaxrel.io.files import FilePath, naming, note, suffix_of
from jaxrel.io.formats.arrays import read_arrays
from jaxrel.io.formats.sheets import ARRAYS
from jaxrel.io.table.cells import rows_by_code
from jaxrel.io.table.names import TRIAL, find_column
from jaxrel.io.table.reader import Layout
from jaxrel.records.spikes import Spikes

Labels: TypeAlias = tuple[np.ndarray, np.ndarray]
"""A code for each spike, and the distinct labels in the order of their first spikes."""

_ROLES = {
    "unit": r"(spike ?)?(unit|neuron|cell|cluster|channel|sender)s?( ?(ids?|name|number))?|ids?|i",
    "time": r"(spike ?)?(t|times?|timestamps?|ts)( (in )?(s|sec|seconds))?",
    "trial": TRIAL.pattern,
}
_PLACE = re.compile(r"(?i)(tetrode|tt|shank|probe|electrode|group).{0,4}")
_CLOCK_JITTER = 0.1  # of the mean step; the steps of a steady clock spread less
_FEWEST_TICKS = 11  # steps, to tell a clock by


def _roles(names: list[str], given: Mapping[str, str | None], path: FilePath) -> dict[str, int]:
    """Which of the `names` holds the units, the times and the trials, where one does."""
    found = {}
    for role, pattern in _ROLES.items():
        fits = [i for i, name in enumerate(names) if re.fullmatch(pattern, plain_words(name))]
        if (wanted := given[role]) is not None:
            found[role] = find_column(path, names, wanted, n_numbered=len(names))
        elif len(fits) > 1:
            raise ValueError(f"{path}: name the {option(f'{role}=')} column, one of {', '.join(names):.200}")
        elif fits:
            found[role] = fits[0]
    return found


def _factorized(labels: np.ndarray) -> Labels:
    import pandas as pd

    codes, names = pd.factorize(labels.astype(str) if labels.dtype.kind == "S" else labels)
    if codes.min(initial=0) < 0:
        raise ValueError(f"spike {codes.argmin()} has NaN for its unit or trial")
    return codes, names


def _in_order(codes: np.ndarray, names: np.ndarray) -> Labels:
    """Labels as text, in the order of their numbers if they are all numbered, and otherwise of their first rows."""
    names = np.array([f"{x:.15g}" if isinstance(x, float) else str(x) for x in names.tolist()], object)
    order = np.argsort(names.astype(float), stable=True) if all(map(str.isdecimal, names)) else np.arange(len(names))
    return np.argsort(order)[codes], names[order]


def _from_pairs(times: np.ndarray, units: Labels, trials: Labels | None) -> Spikes:
    codes, names = _in_order(*units)
    # Times that are in order already are sorted in linear time.
    members = [rows[np.argsort(times[rows], stable=True)] for rows in rows_by_code(codes)]
    trains = tuple(times[rows] for rows in members)
    if trials is None:
        return Spikes(names, trains)
    numbers, _ = _in_order(*trials)
    return Spikes(names, trains, tuple(numbers[rows] for rows in members))


def _from_table(path: FilePath, given: Mapping[str, str | None], layout: Layout) -> Spikes:
    cells = read_cells(path, (), layout)
    roles = _roles(cells.names, given, path)
    others = [i for i in range(len(cells.names)) if i not in roles.values()]
    if "time" not in roles and len(others) == 1 and cells.names[others[0]].isdecimal():
        roles["time"] = others.pop()
    if "time" not in roles or ("unit" not in roles and others):
        wanted = f"{option('unit=')} and {option('time=')} (in seconds)"
        raise ValueError(f"{path}: name the {wanted} columns among {', '.join(cells.names):.200}")
    columns = {role: cells.take([position]) for role, position in roles.items()}
    for column in columns.values():
        column.refuse_empty()
    times = columns["time"].numbers()[:, 0]
    stem = np.zeros(len(times), np.uint8), np.array([Path(path).stem])
    units = own = columns["unit"].labels() if "unit" in roles else stem
    for place in (cells.take([i]) for i in others if _PLACE.fullmatch(cells.names[i])):
        # Cells are often numbered afresh on each tetrode.
        places = place.labels()
        if len(_joined(places, own)[1]) > len(own[1]):
            note(f"named each unit by its {place.names[0]} too, as {columns['unit'].names[0]} repeats between them")
            codes, names = _joined(places, units)
            merged, names = _factorized(names)  # a slash in a label can make two names alike
            units = merged[codes], names
    return _from_pairs(times, units, columns["trial"].labels() if "trial" in roles else None)


def _joined(first: Labels, second: Labels) -> Labels:
    """The pairs of labels, as first/second."""
    codes, pairs = _factorized(first[0].astype(np.int64) * len(second[1]) + second[0])
    return codes, first[1][pairs // len(second[1])] + "/" + second[1][pairs % len(second[1])]


def _are_signals(vectors: list[np.ndarray]) -> bool:
    """Whether these are a steady clock and what was measured by it, such as positions."""
    if len({len(x) for x in vectors}) > 1:
        return False
    steps = np.diff(np.array(vectors, float))
    is_clock = steps.std(axis=1) < _CLOCK_JITTER * steps.mean(axis=1)
    return bool(len(steps.T) >= _FEWEST_TICKS and is_clock.any() and (steps < 0).any())


def _from_arrays(path: FilePath, given: Mapping[str, str | None]) -> Spikes:
    arrays = read_arrays(path)
    if len(arrays) == 1 and (fields := (records := next(iter(arrays.values()))).dtype.names) and records.ndim == 1:
        arrays = {field: records[field] for field in fields}
    roles = {role: list(arrays)[position] for role, position in _roles(list(arrays), given, path).items()}
    if "unit" in roles and "time" in roles and arrays[roles["time"]].dtype.kind != "O":
        columns = {role: arrays[name].ravel() for role, name in roles.items()}
        if len({len(x) for x in columns.values()}) > 1:
            raise ValueError(f"{path}: {' and '.join(roles.values())} must have an entry for each spike")
        units = _factorized(columns["unit"])
        return _from_pairs(columns["time"], units, _factorized(columns["trial"]) if "trial" in columns else None)
    vectors = [x.ravel() for x in arrays.values() if x.dtype.kind in "iuf" and x.size > 1]
    if given["time"] is None and len(vectors) > 1 and ("time" in roles or _are_signals(vectors)):
        raise ValueError(
            f"{path} does not hold a spike train in each array ({', '.join(arrays):.200}); name the arrays of the"
            f" {option('time=')} and the {option('unit=')}, or leave the file out"
        )
    return _from_trains(path, arrays if given["time"] is None else {roles["time"]: arrays[roles["time"]]})


def _from_trains(path: FilePath, arrays: dict[str, np.ndarray]) -> Spikes:
    trains: dict[str, np.ndarray] = {}
    for name, array in arrays.items():
        if array.dtype.kind == "O" and sum(size > 1 for size in array.shape) <= 1:  # MATLAB's cell array
            trains.update({f"{name}{{{i}}}": train for i, train in enumerate(array.flat, 1)})
        elif array.dtype.kind in "SU" or array.shape in ((), (1, 1)):
            note(f"skipped {name}, which is no vector of numbers")
        else:
            trains[name] = array
    if len(trains) == 1 and suffix_of(path) != ".npz":
        trains = {Path(path).stem: trains.popitem()[1]}
    with naming(path):
        return as_spikes(trains)


def read_spikes(
    path: FilePath | Sequence[FilePath],
    *,
    unit: str | None = None,
    time: str | None = None,
    trial: str | None = None,
    **layout: Unpack[Layout],
) -> Spikes:
    """The `Spikes` of one file or several.

    A table has a row per spike, with its unit, its time and perhaps its trial. An .npz or .mat file has such columns
    as arrays, or an array of times per unit, or a cell array of them. A file with only times is one unit.

    Args:
        path: The file, or a list of files with different units.
        unit: The column or array of the units, by name or by number from 1, if its name is not a usual one.
        time: Likewise for the times.
        trial: Likewise for the trials.
        layout: `header`, `separator`, `encoding` or `sheet`, as in `Layout`.
    """
    given = {"unit": unit, "time": time, "trial": trial}
    parts = [
        _from_arrays(one, given) if suffix_of(one) in ARRAYS else _from_table(one, given, layout)
        for one in ([path] if isinstance(path, str | PathLike) else path)
    ]
    if len(parts) == 1:
        return as_spikes(parts[0])
    units = np.array([unit for part in parts for unit in part.units], object)
    if len(set(units)) < len(units) or any(part.trials for part in parts):
        raise ValueError("several files must hold different units, and no trials; join them in one table")
    return as_spikes(Spikes(units, tuple(train for part in parts for train in part.trains)))
