"""Spikes in named arrays, as NumPy and MATLAB save them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from jaxrel._options import option
from jaxrel.analysis.inputs.containers import dense, is_sparse
from jaxrel.analysis.inputs.headings import plain_words
from jaxrel.analysis.inputs.spikes import as_spikes
from jaxrel.io.files import naming, note, suffix_of
from jaxrel.io.formats.matlab import Matrix
from jaxrel.io.spike_columns import factorized, find_roles, fits, from_pairs, in_order
from jaxrel.io.table.names import find_column
from jaxrel.records.spikes import Spikes

_RATE = re.compile(r"sr|fs|srate|sampl(e|ing) ?(rate|freq|frequency)")
_CLOCK_JITTER = 0.1  # of the mean step; the steps of a steady clock spread less
_FEWEST_TICKS = 11  # steps, to tell a clock or labels by
_MOST_IN_A_BIN = 100  # spikes; a sparse matrix with more holds times


def _struct(name: str) -> str:
    return name.rpartition(".")[0]


def _field(name: str) -> str:
    return name.rpartition(".")[2]


def _is_numeric(array: object) -> bool:
    return isinstance(array, np.ndarray) and array.dtype.kind in "iuf"


def _is_cell(array: np.ndarray) -> bool:
    """Whether it is MATLAB's cell array, of vectors of numbers."""
    return array.dtype == object and sum(size > 1 for size in array.shape) <= 1 and all(map(_is_numeric, array.flat))


def _is_text(array: np.ndarray) -> bool:
    parts = array.flat if array.dtype == object else [array]
    return all(isinstance(part, np.ndarray) and part.dtype.kind in "SU" for part in parts)


def _holds_vectors(array: np.ndarray) -> bool:
    return _is_cell(array) and any(part.size > 1 for part in array.flat)


def stated_rate(arrays: Mapping[str, Matrix]) -> float | None:
    """The sampling rate, if the arrays name just one."""
    named = [array for name, array in arrays.items() if _RATE.fullmatch(plain_words(_field(name)))]
    rates = {float(array.item()) for array in named if _is_numeric(array) and array.size == 1 and array.item() > 0}
    return rates.pop() if len(rates) == 1 else None


def _has_fractions(array: np.ndarray) -> bool:
    return any(_is_numeric(part) and (part % 1).any() for part in (array.flat if array.dtype == object else [array]))


def _time_name(path: Path, arrays: Mapping[str, np.ndarray], wanted: str | None) -> str | None:
    """The array of the times, if there is just one. A struct may have them both in seconds and in samples."""
    names = list(arrays)
    if wanted is not None:
        spelled = names if "." in str(wanted) else list(map(_field, names))
        return names[find_column(path, spelled, wanted, n_numbered=len(names))]
    usual = [name for name in names if fits("time", _field(name))]
    if len(usual) > 1 and len(set(map(_struct, usual))) == 1:
        usual = [name for name in usual if _has_fractions(arrays[name])] or usual
    if len(usual) > 1:
        raise ValueError(f"{path}: name the {option('time=')} array, one of {', '.join(usual):.200}")
    return usual[0] if usual else None


def _beside(
    path: Path, arrays: Mapping[str, np.ndarray], time: str, given: Mapping[str, str | None]
) -> dict[str, np.ndarray]:
    """The arrays of the units and of the trials, in the struct of the times."""
    names = [name for name in arrays if name != time and _struct(name) == _struct(time)]
    names = [name for name in names if not fits("time", _field(name))]
    spelled = {role: _field(str(name)) if name else None for role, name in given.items()}
    if _is_cell(arrays[time]):
        # What names the units has one label for each train: it is neither a lone number nor a vector for each.
        names = [name for name in names if arrays[name].size > 1 or arrays[time].size == 1]
        names = [name for name in names if not (fits("unit", _field(name)) and _holds_vectors(arrays[name]))]
        fields = list(map(_field, names))
        if "name" in fields and not any(fits("unit", field) for field in fields):
            spelled["unit"] = spelled["unit"] or "name"
    numbered = [_field(name) if name in names else "" for name in arrays]  # so that each keeps its number
    roles = find_roles(numbered, spelled | {"time": None}, path)
    return {role: dense(list(arrays.values())[position]).ravel() for role, position in roles.items()}


def _labels(array: np.ndarray) -> np.ndarray:
    """The labels of a vector or of a cell array."""
    return np.array([np.ravel(cell)[0] for cell in array], object) if array.dtype == object else array


def _from_columns(path: Path, times: np.ndarray, columns: Mapping[str, np.ndarray]) -> Spikes:
    if any(len(column) != len(times) for column in columns.values()):
        raise ValueError(f"{path}: the arrays of the time and the {' and '.join(columns)} need an entry for each spike")
    trials = factorized(_labels(columns["trial"])) if "trial" in columns else None
    return from_pairs(times, factorized(_labels(columns["unit"])), trials)


def _from_cell(path: Path, name: str, trains: np.ndarray, columns: Mapping[str, np.ndarray]) -> Spikes:
    """A cell array of trains, perhaps with a label and a vector of trials for each."""
    spikes = _from_trains(path, {name: trains})
    if "unit" in columns:
        codes, units = in_order(*factorized(_labels(columns["unit"])))
        if len(codes) != trains.size or len(units) < len(codes):
            raise ValueError(f"{path}: each train of {name} needs a unit of its own; choose with {option('unit=')}")
        spikes = replace(spikes, units=units[codes])
    if "trial" not in columns:
        return spikes
    trials = [np.ravel(cell) for cell in columns["trial"]]
    if list(map(len, trials)) != list(map(len, spikes.trains)):
        raise ValueError(f"{path}: the arrays of the time and the trial need an entry for each spike")
    numbers, _ = in_order(*factorized(np.concatenate(trials)))
    return replace(spikes, trials=tuple(np.split(numbers.astype(np.intp), np.cumsum(list(map(len, trials))))[:-1]))


def _is_raster(array: Matrix) -> bool:
    return is_sparse(array) or (array.ndim == 2 and min(array.shape) > 1 and bool(np.isin(array, (0, 1)).all()))


def _from_raster(path: Path, raster: Matrix, *, has_rate: bool) -> Spikes:
    """A matrix of the spikes in each bin, whose longer axis is time. The times are the bins' numbers from 0."""
    from scipy.sparse import csr_array

    rows = csr_array(raster.T if raster.shape[0] > raster.shape[-1] else raster, dtype=float)
    shape = f"{rows.shape[0]:,} units by {rows.shape[1]:,} bins"
    if not np.isin(rows.data, np.arange(_MOST_IN_A_BIN + 1)).all():
        raise ValueError(f"{path} holds a sparse matrix, but not of the spikes in each bin; save each unit's times")
    if not has_rate:
        raise ValueError(
            f"{path} holds a raster of {shape}; say how many bins make a second, as in {option('rate=1000')}"
        )
    note(f"read {path} as a raster of {shape}, with the units numbered from 1")
    rows.sort_indices()
    bins, counts = (np.split(part, rows.indptr[1:-1]) for part in (rows.indices, rows.data.astype(int)))
    return Spikes(np.arange(1, rows.shape[0] + 1).astype(str).astype(object), tuple(map(np.repeat, bins, counts)))


def _are_signals(vectors: list[np.ndarray]) -> bool:
    """Whether these are a steady clock and what was measured by it, such as positions."""
    if len({len(x) for x in vectors}) > 1:
        return False
    steps = np.diff(np.array(vectors, float))
    is_clock = steps.std(axis=1) < _CLOCK_JITTER * steps.mean(axis=1)
    return bool(len(steps.T) >= _FEWEST_TICKS and is_clock.any() and (steps < 0).any())


def _are_labels(vector: np.ndarray) -> bool:
    """Whether most values are repeats, as the units of many spikes are and the times of one train are not."""
    return len(vector) >= _FEWEST_TICKS and not (vector % 1).any() and 2 * len(np.unique(vector)) < len(vector)


def _from_trains(path: Path, arrays: Mapping[str, np.ndarray]) -> Spikes:
    trains: dict[str, np.ndarray] = {}
    for name, array in arrays.items():
        if _is_cell(array):
            trains.update({f"{name}{{{i}}}": train for i, train in enumerate(array.flat, 1)})
        elif _is_text(array) or array.shape in ((), (1, 1)):
            note(f"skipped {name}, which is no vector of numbers")
        else:
            trains[name] = array
    if len(trains) == 1 and suffix_of(path) != ".npz":
        trains = {path.stem: trains.popitem()[1]}
    with naming(path):
        return as_spikes(trains)


def from_arrays(path: Path, arrays: Mapping[str, Matrix], given: Mapping[str, str | None], *, has_rate: bool) -> Spikes:
    """The spikes, in the file's own unit of time. `given` names the arrays of the "unit", "time" and "trial"."""
    first = next(iter(arrays.values()), None)
    if len(arrays) == 1 and isinstance(first, np.ndarray) and first.dtype.names and first.ndim == 1:
        arrays = {field: first[field] for field in first.dtype.names}
    time = _time_name(path, arrays, given["time"])
    chosen = {time: arrays[time]} if time and given["time"] else arrays
    rasters = [array for array in chosen.values() if array.dtype.kind in "biuf" and _is_raster(array)]
    if len(rasters) == 1 and (time is None or arrays[time] is rasters[0]):
        return _from_raster(path, rasters[0], has_rate=has_rate)
    if time is not None:
        columns = _beside(path, arrays, time, given)
        if _is_cell(arrays[time]):
            return _from_cell(path, time, arrays[time], columns)
        if "unit" in columns:
            return _from_columns(path, arrays[time].ravel(), columns)
    vectors = [array.ravel() for array in chosen.values() if _is_numeric(array) and array.size > 1]
    fields = [name for name, array in chosen.items() if _struct(name) and _holds_vectors(array)]
    is_mixed = len(vectors) > 1 and (time or _are_signals(vectors))
    if rasters or is_mixed or any(map(_are_labels, vectors)) or (fields and len(fields) + len(vectors) > 1):
        raise ValueError(
            f"{path} does not hold a spike train in each array ({', '.join(arrays):.200}); name the arrays of the"
            f" {option('time=')} and the {option('unit=')}, or leave the file out"
        )
    return _from_trains(path, {name: arrays[name] for name in fields} or chosen)
