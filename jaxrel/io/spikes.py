"""Spike times."""

import re
from collections.abc import Iterable, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import Unpack

import numpy as np

from jaxrel.analysis.spikes import as_spikes
from jaxrel.io.arrays import read_arrays
from jaxrel.io.columns import as_numbers, read_columns, refuse_empty
from jaxrel.io.sheets import ARRAYS
from jaxrel.io.tables import Layout
from jaxrel.io.text import FilePath, note, suffix_of
from jaxrel.records.spikes import Spikes

_ROLES = {
    "unit": r"(spike ?)?(unit|neuron|cell|cluster|channel|sender)s?( ?(ids?|name|number))?|ids?|i",
    "time": r"(spike ?)?(t|times?|timestamps?|ts)( (in )?(s|sec|seconds))?",
    "trial": r"(trial|repeat|sweep)s?( ?(ids?|number))?",
}
_PLACE = r"(?i)(tetrode|tt|shank|probe|electrode|group).{0,4}"


def _roles(names: Iterable[str], given: Mapping[str, str | None], path: FilePath) -> dict[str, str]:
    """The name that holds the units, the times and the trials, where there is one."""
    plain = {name: " ".join(re.split(r"[\W_]+", name.casefold())).strip() for name in names}
    found = {}
    for role, pattern in _ROLES.items():
        wanted = given[role]
        fits = [name for name in plain if re.fullmatch(pattern, plain[name])]
        if wanted is not None:
            fits = [name for i, name in enumerate(plain, 1) if wanted.casefold() in (name.casefold(), str(i))]
        if len(fits) > 1 or (wanted is not None and not fits):
            raise ValueError(f"{path}: name the --{role} column, one of {', '.join(plain):.200}")
        found.update(dict.fromkeys([role], fits[0]) if fits else {})
    return found


def _from_pairs(times: np.ndarray, units: np.ndarray, trials: np.ndarray | None) -> Spikes:
    """Units come in the order of their numbers if they are all numbered, and otherwise of their first rows."""
    import pandas as pd

    def numbered(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        codes, names = pd.factorize(labels.astype(str) if labels.dtype.kind == "S" else labels)
        if codes.min(initial=0) < 0:
            raise ValueError(f"spike {codes.argmin()} has NaN for its unit or trial")
        names = np.array([f"{x:.15g}" if isinstance(x, float) else str(x) for x in names.tolist()], object)
        order = (
            np.argsort(names.astype(float), stable=True) if all(map(str.isdecimal, names)) else np.arange(len(names))
        )
        return np.argsort(order)[codes], names[order]

    codes, names = numbered(units)
    members = np.split(np.lexsort((times, codes)), np.cumsum(np.bincount(codes))[:-1])
    trials = None if trials is None else numbered(trials)[0]
    return Spikes(
        names, tuple(times[x] for x in members), None if trials is None else tuple(trials[x] for x in members)
    )


def _from_table(path: FilePath, given: Mapping[str, str | None], layout: Layout) -> Spikes:
    frame = read_columns(path, **layout)
    roles = _roles(frame.columns, given, path)
    others = [name for name in frame if name not in roles.values()]
    if "time" not in roles and len(others) == 1 and others[0].isdecimal():
        roles["time"] = others.pop()
    if "time" not in roles or ("unit" not in roles and others):
        raise ValueError(f"{path}: name the --unit and --time (in seconds) columns among {', '.join(frame):.200}")
    for name in roles.values():
        refuse_empty(frame[name], path)
    times = as_numbers(frame[[roles["time"]]]).to_numpy()[:, 0]
    units = frame[roles["unit"]].to_numpy() if "unit" in roles else np.full(len(times), Path(path).stem)
    for name in others:
        # Cells are often numbered afresh on each tetrode.
        if re.fullmatch(_PLACE, name) and frame.groupby(roles["unit"])[name].nunique().max() > 1:
            note(f"named each unit by its {name} too, as {roles['unit']} repeats between them")
            units = frame[name].to_numpy() + "/" + units
    return _from_pairs(times, units, frame[roles["trial"]].to_numpy() if "trial" in roles else None)


def _are_signals(vectors: list[np.ndarray]) -> bool:
    """Whether these are a steady clock and what was measured by it, such as positions."""
    if len({len(x) for x in vectors}) > 1:
        return False
    steps = np.diff(np.array(vectors, float))
    is_clock = steps.std(axis=1) < 0.1 * steps.mean(axis=1)
    return bool(len(steps.T) > 10 and is_clock.any() and (steps < 0).any())


def _from_arrays(path: FilePath, given: Mapping[str, str | None]) -> Spikes:
    arrays = read_arrays(path)
    if len(arrays) == 1 and (fields := (records := next(iter(arrays.values()))).dtype.names) and records.ndim == 1:
        arrays = {field: records[field] for field in fields}
    roles = _roles(arrays, given, path)
    if "unit" in roles and "time" in roles and arrays[roles["time"]].dtype.kind != "O":
        columns = {role: arrays[name].ravel() for role, name in roles.items()}
        if len({len(x) for x in columns.values()}) > 1:
            raise ValueError(f"{path}: {' and '.join(roles.values())} must have an entry for each spike")
        return _from_pairs(columns["time"], columns["unit"], columns.get("trial"))
    vectors = [x.ravel() for x in arrays.values() if x.dtype.kind in "iuf" and x.size > 1]
    if given["time"] is None and len(vectors) > 1 and ("time" in roles or _are_signals(vectors)):
        raise ValueError(
            f"{path} does not hold a spike train in each array ({', '.join(arrays):.200}); name the arrays of the"
            " --time and the --unit, or leave the file out"
        )
    trains: dict[str, np.ndarray] = {}
    for name, array in arrays.items():
        if given["time"] is not None and name != roles["time"]:
            continue
        if array.dtype.kind == "O" and sum(size > 1 for size in array.shape) <= 1:  # MATLAB's cell array
            trains.update({f"{name}{{{i}}}": train for i, train in enumerate(array.flat, 1)})
        elif array.dtype.kind in "SU" or array.shape in ((), (1, 1)):
            note(f"skipped {name}, which is no vector of numbers")
        else:
            trains[name] = array
    if len(trains) == 1 and suffix_of(path) != ".npz":
        trains = {Path(path).stem: trains.popitem()[1]}
    try:
        return as_spikes(trains)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def read_spikes(
    path: FilePath | Sequence[FilePath],
    *,
    unit: str | None = None,
    time: str | None = None,
    trial: str | None = None,
    **layout: Unpack[Layout],
) -> Spikes:
    """Read spike times from one file or several.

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
