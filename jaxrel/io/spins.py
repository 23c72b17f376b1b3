"""Tables of spins."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any, NamedTuple, Unpack

import numpy as np

from jaxrel.io.columns import as_numbers
from jaxrel.io.detect.header import TRIAL, positions_named
from jaxrel.io.files import FilePath, note, suffix_of
from jaxrel.io.formats.arrays import read_arrays
from jaxrel.io.formats.sheets import ARRAYS
from jaxrel.io.table.cells import Cells, read_cells
from jaxrel.io.table.reader import Layout

if TYPE_CHECKING:
    import pandas as pd

_SPELLINGS = {"true": "1", "false": "0", "\u22121": "-1"}


class SpinTable(NamedTuple):
    """A recording as `fit_kinetic_ising` takes it: a table for each trial."""

    spins: list[Any]
    covariates: list[Any] | None


def _find(cells: Cells, column: str) -> int:
    """By name alone, as units are often named by numbers that are not their positions."""
    found = positions_named(cells.names, column)
    if len(found) > 1:
        raise ValueError(f"{cells.path} has {len(found)} columns named {column!r}; give each its own name")
    if not found:
        raise ValueError(f"{cells.path} has no column named {column!r}; its columns are {', '.join(cells.names):.300}")
    return found[0]


def _spins(cells: Cells) -> "pd.DataFrame":
    """Cells of text as int8, with their values kept. Each distinct cell is read once."""
    import pandas as pd

    codes, texts = cells.labels()
    tidy = pd.Series([_SPELLINGS.get(cell.casefold(), cell.replace(",", ".")) for cell in texts], dtype=object)
    values = pd.to_numeric(tidy, errors="coerce").to_numpy(float)
    if not (known := np.isin(values, (-1, 0, 1))).all():
        row, column = divmod(index := int(known[codes].argmin()), len(cells.names))
        cell = texts[codes[index]]
        remedy = "choose the units with --column, or name a --trial or --covariate; spike times need a --bin"
        raise ValueError(
            f"{cells.path}, line {cells.lines[row]}: column {cells.names[column]} "
            + (f"holds {cell!r:.40}, but a spin is 0, 1 or -1; {remedy}" if cell else "is empty")
        )
    return pd.DataFrame(values.astype(np.int8)[codes].reshape(cells.codes.shape), columns=cells.names)


def _from_arrays(path: FilePath, sheet: str | None) -> SpinTable | None:
    """The spins of a file that is no table of named columns."""
    arrays = [x for name, x in read_arrays(path).items() if x.size > 1 and sheet in (None, name)]
    if arrays and all(x.ndim == 1 and x.shape == arrays[0].shape for x in arrays):
        return None
    if len(arrays) != 1 or arrays[0].ndim not in (2, 3):
        raise ValueError(
            f"{path} must hold one array, (time, units) or (trials, time, units), or name it with --sheet;"
            " spike times need a --bin"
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
    """Read a table with a row per time and a column per unit, or one such array from an .npy, .npz or .mat file.

    Args:
        path: The file. A spin is 0, 1, -1, true or false.
        columns: The units, by name; without a header, by number from 1. By default every column that has no other role.
        trial: The column that says which trial a row belongs to. By default the one named like trial, if there is one.
        covariates: The columns of known inputs.
        layout: `header`, `separator`, `encoding` or `sheet`, as in `Layout`.
    """
    is_array = suffix_of(path) in ARRAYS and not (columns or trial or covariates)
    if is_array and (found := _from_arrays(path, layout.get("sheet"))):
        return found
    cells = read_cells(path, (), layout)
    if trial is None and (trial := next(filter(TRIAL.fullmatch, cells.names), None)):
        note(f"read column {trial} as the trials")
    others = [_find(cells, name) for name in (*covariates, *([trial] if trial else []))]
    units = [_find(cells, name) for name in columns] or [i for i in range(len(cells.names)) if i not in others]
    if not units or len({*units, *others}) < len(units) + len(others):
        raise ValueError(f"{path}: each column may have one role, and at least one must be a unit")
    spins, members = _spins(cells.take(units)), [np.arange(len(cells.lines))]
    if trial:
        trials = cells.take(others[-1:])
        trials.refuse_empty()
        codes = trials.labels()[0]
        members = np.split(np.argsort(codes, stable=True), np.cumsum(np.bincount(codes))[:-1])
    inputs = as_numbers(cells.take(others[: len(covariates)]).to_frame()) if covariates else None
    return SpinTable([spins.iloc[x] for x in members], None if inputs is None else [inputs.iloc[x] for x in members])
