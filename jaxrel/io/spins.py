"""Tables of spins."""

import os
from collections.abc import Sequence
from functools import partial
from typing import TYPE_CHECKING, NamedTuple, Unpack

import numpy as np

from jaxrel._options import option, worded
from jaxrel.io.columns import numbers_frame, read_cells
from jaxrel.io.files import FilePath, note, suffix_of
from jaxrel.io.formats.arrays import read_arrays
from jaxrel.io.formats.sheets import ARRAYS
from jaxrel.io.table.cells import Cells, rows_by_code
from jaxrel.io.table.names import TRIAL, find_column, plain_name
from jaxrel.io.table.numbers import parse_floats
from jaxrel.io.table.reader import Layout

if TYPE_CHECKING:
    import pandas as pd

_SPELLINGS = {"true": "1", "false": "0"}


class SpinTable(NamedTuple):
    """A recording as `fit_kinetic_ising` takes it: a table for each trial."""

    spins: "list[pd.DataFrame] | list[np.ndarray]"
    covariates: "list[pd.DataFrame] | None"


def _for_spike_times() -> str:
    return f"spike times need {worded(python='read_spikes and bin_spikes', shell='a --bin')}"


def _spins(cells: Cells) -> "pd.DataFrame":
    """Cells as int8, with their values kept."""
    import pandas as pd

    if (typed := cells.typed(np.int8)) is not None and typed.min() >= -1 and typed.max() <= 1:
        return pd.DataFrame(typed, columns=cells.names, copy=False)
    codes, texts = cells.coded()
    with_points = [_SPELLINGS.get(cell.casefold(), cell.replace(",", ".")) for cell in texts]
    values = parse_floats(with_points, thousands=",", decimal=".")
    if not (known := np.isin(values, (-1, 0, 1))).all():
        roles = f"choose the units with {option('columns=')}, or give {option('trial=')} or {option('covariates=')}"
        cells.refuse(~known[codes], f"but a spin is 0, 1 or -1; {roles}; {_for_spike_times()}")
    return pd.DataFrame(values.astype(np.int8).take(codes.T).T, columns=cells.names, copy=False)


def _from_arrays(path: FilePath, sheet: str | None) -> SpinTable | None:
    """The spins of a file that is no table of named columns."""
    arrays = [x for name, x in read_arrays(path).items() if x.size > 1 and sheet in (None, name)]
    if arrays and all(x.ndim == 1 and x.shape == arrays[0].shape for x in arrays):
        return None
    if len(arrays) != 1 or arrays[0].ndim not in (2, 3):
        raise ValueError(
            f"{path} must hold one array, (time, units) or (trials, time, units), or name it with {option('sheet=')};"
            f" {_for_spike_times()}"
        )
    return SpinTable(arrays if arrays[0].ndim == 2 else list(arrays[0]), None)


def read_spins(
    path: FilePath,
    columns: Sequence[str] = (),
    *,
    trial: str | None = None,
    covariates: Sequence[str] = (),
    **layout: Unpack[Layout],
) -> SpinTable:
    """The `SpinTable` of a table with a row per time and a column per unit, or of an .npy, .npz or .mat file.

    Args:
        path: The file. A spin is 0, 1, -1, true or false.
        columns: The units, by name; without a header, by number from 1. By default every column that has no other role.
        trial: The column that says which trial a row belongs to. By default the one named like trial, if there is one.
        covariates: The columns of known inputs.
        layout: `header`, `separator`, `encoding` or `sheet`, as in `Layout`.
    """
    if os.path.isdir(path) or suffix_of(path) == ".nwb":
        raise ValueError(f"{path} is no table of spins; {_for_spike_times()}")
    is_array = suffix_of(path) in ARRAYS and not (columns or trial or covariates)
    if is_array and (found := _from_arrays(path, layout.get("sheet"))):
        return found
    others_named = set(map(plain_name, [*covariates, trial or ""]))
    cells = read_cells(
        path, (), layout, lambda x: None if plain_name(x) in others_named or TRIAL.fullmatch(x) else "int8"
    )
    if trial is None and (trial := next(filter(TRIAL.fullmatch, cells.names), None)):
        note(f"read column {trial} as the trials")
    # By name alone, as units are often named by numbers that are not their positions.
    find = partial(find_column, path, cells.names, n_numbered=0)
    others = list(map(find, [*covariates, trial] if trial else covariates))
    units = list(map(find, columns)) or [i for i in range(len(cells.names)) if i not in others]
    if not units or len({*units, *others}) < len(units) + len(others):
        raise ValueError(f"{path}: each column may have one role, and at least one must be a unit")
    spins = _spins(cells.take(units))
    members = [np.arange(len(cells.lines))]
    if trial:
        trials = cells.take(others[-1:])
        trials.refuse_empty()
        members = rows_by_code(trials.labels()[0])
    inputs = numbers_frame(cells.take(others[: len(covariates)])) if covariates else None
    return SpinTable([spins.iloc[x] for x in members], None if inputs is None else [inputs.iloc[x] for x in members])
