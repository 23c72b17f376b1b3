"""Checks on spins, trials and model parameters."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from jaxrel.analysis.inputs.containers import dense, has_masked, refuse_tracer
from jaxrel.analysis.inputs.options import check_size, real_number
from jaxrel.records.equilibrium import IsingFit
from jaxrel.records.networks import KineticIsingFit

Tables: TypeAlias = ArrayLike | Sequence[ArrayLike]
"""An array or a frame with a row per time; or a stack or a list of them, one for each trial."""

MAX_UNITS = 4096
MAX_SPINS = 2**31
DEFAULT_L2 = 1.0  # a standard normal prior
# Far more units than rows are a sign of transposed input. It is refused, or gets a note, from these numbers of units.
_REFUSED_UNITS, _REFUSED_UNITS_PER_ROW = 100, 5
_NOTED_UNITS, _NOTED_UNITS_PER_TIME = 30, 4


class Trials(NamedTuple):
    """Rows in time, one trial after another."""

    rows: np.ndarray
    lengths: np.ndarray
    names: np.ndarray | None
    layout: Literal["one", "stack", "list"]
    """How the tables came."""

    def unpack(self, rows: np.ndarray) -> np.ndarray | list[np.ndarray]:
        """Other rows for the same times, laid out as these came."""
        if self.layout == "list":
            return np.split(rows, np.cumsum(self.lengths)[:-1])
        return rows.reshape(len(self.lengths), self.lengths[0], rows.shape[1]) if self.layout == "stack" else rows


def times_in_trials(lengths: np.ndarray) -> np.ndarray:
    """Each row's distance from the start of its trial."""
    return np.arange(lengths.sum()) - np.repeat(np.cumsum(lengths) - lengths, lengths)


def _numbers(table: object, name: str) -> np.ndarray:
    refuse_tracer(table, "kinetic_likelihood")
    table = dense(table)
    if has_masked(table):
        raise ValueError(f"{name} has masked values; cut the recording into trials around them")
    try:
        array = np.asarray(table)
        array = array.astype(float) if array.dtype.kind == "O" else array
    except (TypeError, ValueError):
        raise ValueError(f"{name} must be numbers in rows of equal length, with none missing") from None
    if array.dtype.kind not in "biuf":
        raise ValueError(f"{name} must be real numbers, not {'text' if array.dtype.kind in 'US' else array.dtype}")
    return array


def as_trials(data: Tables, name: str) -> Trials:
    """A table, a stack of tables or a list of tables, joined."""
    if isinstance(data, np.ndarray) and data.dtype == object and data.ndim == 1:
        data = list(data)  # as a MATLAB cell array of trials is read
    given = data if isinstance(data, list | tuple) and data and _numbers(data[0], name).ndim == 2 else [data]
    is_list = given is data
    tables = [_numbers(table, name) for table in given]
    size = sum(table.size for table in tables)
    check_size(size, f"values of {name}", limit=MAX_SPINS, n_bytes=size * tables[0].itemsize, remedy="Pass fewer rows")
    first = tables[0]
    if first.ndim == 3 and first.size:
        return Trials(first.reshape(-1, first.shape[2]), np.full(len(first), first.shape[1]), None, "stack")
    for index, table in enumerate(tables):
        if table.ndim != 2 or not table.size or table.shape[1] != first.shape[1]:
            raise ValueError(
                f"{name} must have a row per time and a column per variable, or be a list of such trials with the same"
                f" columns; {f'trial {index}' if is_list else 'it'} has shape {table.shape}"
            )
    columns = [list(table.columns) for table in given if hasattr(table, "columns")]
    if any(other != columns[0] for other in columns):
        raise ValueError(f"the trials of {name} differ in the names or the order of their columns")
    names = np.fromiter(columns[0], object) if columns else None
    rows = np.concatenate(tables) if is_list else first
    return Trials(rows, np.array(list(map(len, tables))), names, "list" if is_list else "one")


def as_spins(data: Tables) -> Trials:
    """Booleans, 0 and 1, or -1 and +1, as int8 -1 and +1."""
    trials = as_trials(data, "spins")
    rows = trials.rows
    if rows.shape[1] > MAX_UNITS:
        raise ValueError(
            f"spins has {rows.shape[1]:,} units and the limit is {MAX_UNITS:,}; if its rows are units, transpose it"
        )
    if rows.dtype == np.int8 and np.count_nonzero(rows) == rows.size and -1 <= rows.min() <= rows.max() <= 1:
        return trials._replace(rows=np.ascontiguousarray(rows))
    up = rows == 1
    n_down = up.size - np.count_nonzero(up)
    if n_down != np.count_nonzero(rows == 0) and (rows.dtype.kind in "bu" or n_down != np.count_nonzero(rows == -1)):
        odd = ~np.isin(rows, (-1, 0, 1))
        if not odd.any():
            raise ValueError("spins holds both 0 and -1; use either 0 and 1, or -1 and +1, throughout")
        row, column = np.unravel_index(odd.argmax(), odd.shape)
        remedy = "cut the recording into trials around missing values"
        raise ValueError(
            f"spins must be 0 and 1, -1 and +1, or booleans, but row {row}, column {column} holds {rows[row, column]};"
            f" {remedy if np.isnan(rows[row, column]) else 'for spike counts, pass counts > 0'}"
        )
    return trials._replace(rows=np.ascontiguousarray(2 * up.view(np.int8) - 1))


def check_layout(trials: Trials) -> list[str]:
    """Refuse spins to fit whose rows can only be units; and give a note if they may be."""
    n_rows, n_units = trials.rows.shape
    longest = trials.lengths.max()
    remedy = "rows must be times and columns units, so transpose it if its rows are units"
    if n_units >= _REFUSED_UNITS and n_units > _REFUSED_UNITS_PER_ROW * n_rows:
        raise ValueError(f"spins has {n_units:,} units but only {n_rows:,} rows, too few to fit; {remedy}")
    if n_units >= _NOTED_UNITS and n_units > min(n_rows, _NOTED_UNITS_PER_TIME * longest):
        return [f"spins has {n_units:,} units but no trial of over {longest:,} rows; {remedy}"]
    return []


def check_names(trials: Trials, name: str, expected: np.ndarray | None) -> None:
    """Refuse columns that are named otherwise than those of a fit."""
    if not (trials.names is None or expected is None or list(trials.names) == list(expected)):
        raise ValueError(f"the columns of {name} differ from the fit's in their names or their order")


def check_l2(l2: float) -> float:
    """The penalty as a float."""
    if (value := real_number("l2", l2)) < 0:
        raise ValueError(f"l2 must be 0 or more, not {l2}")
    return value


def as_model(model: IsingFit | KineticIsingFit | ArrayLike, fields: ArrayLike | None) -> tuple[np.ndarray, np.ndarray]:
    """The couplings and fields of a fit, or a matrix of couplings with `fields`."""
    couplings = _numbers(getattr(model, "couplings", model), "couplings").astype(float)
    if couplings.ndim != 2 or not 0 < len(couplings) == couplings.shape[1] <= MAX_UNITS:
        raise ValueError(f"couplings must be a square matrix of up to {MAX_UNITS:,} units, not {couplings.shape}")
    fields = _numbers(getattr(model, "fields", 0) if fields is None else fields, "fields").astype(float)
    if fields.ndim and fields.shape[-1] != len(couplings):
        raise ValueError(f"fields must have one value for each of the {len(couplings)} units, not shape {fields.shape}")
    if not (np.isfinite(couplings).all() and np.isfinite(fields).all()):
        raise ValueError("couplings and fields must be finite")
    return couplings, fields + np.zeros(len(couplings))
