"""Spike times."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Unpack

import numpy as np

from jaxrel._options import option
from jaxrel.analysis.inputs.headings import plain_words
from jaxrel.analysis.inputs.spikes import as_spikes
from jaxrel.io.columns import read_cells
from jaxrel.io.files import FilePath, naming, note, suffix_of
from jaxrel.io.formats import nwb, phy, sheets
from jaxrel.io.formats.arrays import read_matrices
from jaxrel.io.formats.trains import read_trains
from jaxrel.io.spike_arrays import from_arrays, stated_rate
from jaxrel.io.spike_columns import Labels, factorized, find_roles, fits, from_pairs
from jaxrel.io.table.reader import Layout
from jaxrel.records.spikes import Spikes

_PLACE = re.compile(r"(?i)(tetrode|tt|shank|probe|electrode|group).{0,4}")
_IN_MILLISECONDS = re.compile(r"(.* )?(ms|msecs?|milliseconds?)")
# Spikes do not all fall on whole seconds, except in a made-up example, which has fewer and is shorter than this.
_MOST_WHOLE_SPIKES = 100
_LATEST_WHOLE_SECOND = 1000


def _from_table(path: FilePath, given: Mapping[str, str | None], layout: Layout) -> Spikes:
    cells = read_cells(
        path, (), layout, lambda name: "float64" if name == given["time"] or fits("time", name) else None
    )
    roles = find_roles(cells.names, given, path)
    others = [i for i in range(len(cells.names)) if i not in roles.values()]
    if "time" not in roles and len(others) == 1 and cells.names[others[0]].isdecimal():
        roles["time"] = others.pop()
    if "time" not in roles or ("unit" not in roles and others):
        wanted = f"{option('unit=')} and {option('time=')}"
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
            merged, names = factorized(names)  # a slash in a label can make two names alike
            units = merged[codes], names
    return from_pairs(times, units, columns["trial"].labels() if "trial" in roles else None)


def _joined(first: Labels, second: Labels) -> Labels:
    """The pairs of labels, as first/second."""
    codes, pairs = factorized(first[0].astype(np.int64) * len(second[1]) + second[0])
    return codes, first[1][pairs // len(second[1])] + "/" + second[1][pairs % len(second[1])]


def _from_other_file(path: Path, given: Mapping[str, str | None], layout: Layout) -> Spikes:
    if suffix_of(path) == ".nwb":
        return nwb.read_units(path)
    is_described = any(given.values()) or layout.get("header") or suffix_of(path) in sheets.SUFFIXES
    trains = None if is_described else read_trains(path, layout.get("encoding"))
    return trains or _from_table(path, given, layout)


def _are_sample_numbers(spikes: Spikes, *, has_rate: bool) -> bool:
    if any((train != np.rint(train)).any() for train in spikes.trains):
        return False
    is_long = any(train.max(initial=0) > _LATEST_WHOLE_SECOND for train in spikes.trains)
    return has_rate or is_long or sum(map(len, spikes.trains)) > _MOST_WHOLE_SPIKES


def _read_one(path: Path, given: Mapping[str, str | None], rate: float | None, layout: Layout) -> Spikes:
    """The spikes of a file or a folder, in seconds."""
    stated = None
    if path.is_dir() or suffix_of(path) in sheets.ARRAYS:
        arrays = phy.read_folder(path) if path.is_dir() else read_matrices(path)
        stated = stated_rate(arrays)
        spikes = from_arrays(path, arrays, given, has_rate=rate is not None)
    else:
        spikes = _from_other_file(path, given, layout)
    with naming(path):
        spikes = as_spikes(spikes)
    if rate is None and _IN_MILLISECONDS.fullmatch(plain_words(str(given["time"]))):
        raise ValueError(f"the times {given['time']!r} in {path} seem to be milliseconds; pass {option('rate=1000')}")
    if rate is None and _are_sample_numbers(spikes, has_rate=stated is not None):
        if stated is None:
            raise ValueError(
                f"the times in {path} are all whole numbers, so they seem to count samples; say how many make a second,"
                f" as in {option('rate=30000')} for 30 kHz, {option('rate=1000')} for ms or {option('rate=1')} for s"
            )
        note(f"read the times as sample numbers, at the rate of {stated:g} Hz that {path} states")
        rate = stated
    return spikes if rate is None else replace(spikes, trains=tuple(train / rate for train in spikes.trains))


def read_spikes(
    path: FilePath | Sequence[FilePath],
    *,
    unit: str | None = None,
    time: str | None = None,
    trial: str | None = None,
    rate: float | None = None,
    **layout: Unpack[Layout],
) -> Spikes:
    """The `Spikes` of one file or several, with their times in seconds.

    A table has a row per spike, with its unit, its time and perhaps its trial. An .npz or .mat file has such columns
    as arrays, or an array of times per unit, or a cell array of them, or a raster. A file with only times is one unit.
    NWB files, the folders of Phy and Kilosort, and text with a train on each line are read too.

    Args:
        path: The file, or a list of files with different units.
        unit: The column or array of the units, by name or by number from 1, if its name is not a usual one.
        time: Likewise for the times.
        trial: Likewise for the trials.
        rate: How many of the file's steps of time make a second, as 30000 samples or 1000 ms do. It is needed for a
            raster, and for times that are all whole numbers unless the file states it.
        layout: `header`, `separator`, `encoding` or `sheet`, as in `Layout`.
    """
    if rate is not None and not 0 < rate < np.inf:
        raise ValueError(f"{option('rate')} must be a number above 0, not {rate}")
    given = {"unit": unit, "time": time, "trial": trial}
    paths = list(map(Path, [path] if isinstance(path, str | PathLike) else path))
    parts = [_read_one(one, given, rate, layout) for one in phy.as_folders(paths)]
    if len(parts) == 1:
        return parts[0]
    units = np.array([unit for part in parts for unit in part.units], object)
    if len(set(units)) < len(units) or any(part.trials for part in parts):
        raise ValueError("several files must hold different units, and no trials; join them in one table")
    return as_spikes(Spikes(units, tuple(train for part in parts for train in part.trains)))
