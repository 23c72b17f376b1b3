"""A recording as steps on the device, in chunks of one size."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import islice

import jax
import numpy as np

from jaxrel.analysis.inputs.options import check_size, whole_number
from jaxrel.analysis.inputs.spins import Tables, Trials, as_spins, as_trials, times_in_trials
from jaxrel.analysis.networks.history import check_history, own_past, span_lengths
from jaxrel.analysis.networks.likelihood import MAX_EXACT_HIDDEN
from jaxrel.kernels.networks.kinetic import Steps
from jaxrel.runtime.data_passes import rows_per_chunk, split_rows

MAX_COVARIATES = 1024
MAX_FIELD_OFFSETS = 2**23


@dataclass(frozen=True)
class Recording:
    """Checked input of a kinetic model."""

    spins: Trials
    covariates: Trials
    field_window: int | None
    moves: np.ndarray
    """Which rows begin a step that counts."""
    history: int
    """How many of its own last bins a unit depends on."""
    history_centre: np.ndarray | None
    """The mean of each spin, from which its past is measured; None if `history` is 1."""
    _chunks_by_size: dict[int, list[Steps]] = field(default_factory=dict, init=False)

    @property
    def n_units(self) -> int:
        return self.spins.rows.shape[1]

    @property
    def n_steps(self) -> int:
        return int(self.moves.sum())

    @property
    def n_windows(self) -> int:
        return -(-(int(self.spins.lengths.max()) - 1) // self.field_window) if self.field_window else 0

    @cached_property
    def covariate_scale(self) -> tuple[np.ndarray, np.ndarray]:
        """The mean and standard deviation of each covariate; 1 for the latter if it is constant."""
        values = self.covariates.rows[self.moves]
        return values.mean(axis=0), np.where(np.ptp(values, axis=0) > 0, values.std(axis=0), 1)

    def steps(self, *, standardise: bool, moves: np.ndarray | None = None) -> Steps:
        """Every row as a step, on the host. `moves` chooses other steps than the recording's own."""
        moves = self.moves if moves is None else moves
        spins = self.spins.rows
        window = np.zeros(len(spins), np.int32)
        if self.field_window:
            window[:] = times_in_trials(self.spins.lengths) // self.field_window * moves
        centre, spread = self.covariate_scale if standardise else (0, 1)
        past = None if self.history_centre is None else own_past(self.spins, self.history, self.history_centre)
        return Steps(spins, np.roll(spins, -1, axis=0), (self.covariates.rows - centre) / spread, window, moves, past)

    def row_bytes(self, n_hidden: int) -> int:
        """About the most memory that the work on one step takes."""
        n_states = 2**n_hidden if n_hidden <= MAX_EXACT_HIDDEN else 0
        n_past = self.n_units * len(span_lengths(self.history))
        return 96 * (self.n_units + self.covariates.rows.shape[1] + n_hidden + n_states) + 16 * n_past

    def chunk_rows(self, n_hidden: int) -> int:
        """How many steps to compute at once."""
        return rows_per_chunk(len(self.moves), self.row_bytes(n_hidden))

    def chunks(self, n_hidden: int = 0) -> list[Steps]:
        """The steps on the device, with covariates standardised so that their units change nothing."""
        if (size := self.chunk_rows(n_hidden)) not in self._chunks_by_size:
            self._chunks_by_size.clear()
            self._chunks_by_size[size] = jax.device_put(split_rows(self.steps(standardise=True), size))
        return self._chunks_by_size[size]


def _as_columns(covariates: Tables, lengths: np.ndarray) -> Tables:
    """A lone covariate, given as a vector or as a vector per trial, in the form of several."""
    if isinstance(covariates, Mapping):
        raise ValueError("covariates must be a table with a row per time; for named columns, pass a DataFrame")
    if hasattr(covariates, "to_frame"):
        return covariates.to_frame()
    if hasattr(covariates, "columns") or not np.iterable(covariates):
        return covariates
    leading = list(islice(covariates, len(lengths) + 1))
    if leading and np.ndim(leading[0]) == 0:
        return np.asanyarray(covariates).reshape(-1, 1)
    if [np.shape(x) for x in leading] == [(n,) for n in lengths]:
        return [np.reshape(x, (-1, 1)) for x in leading]
    return covariates


def as_covariates(covariates: Tables | None, lengths: np.ndarray) -> Trials:
    """A row of floats for each time of each trial. One trial's rows serve for all, if they are of one length."""
    if covariates is None:
        return Trials(np.zeros((lengths.sum(), 0)), lengths, names=None, layout="one")
    trials = as_trials(_as_columns(covariates, lengths), "covariates")
    rows = trials.rows.astype(float)
    if trials.layout == "one" and (lengths == len(rows)).all():
        rows = np.tile(rows, (len(lengths), 1))
    elif len(rows) != lengths.sum() or (trials.layout != "one" and list(trials.lengths) != list(lengths)):
        raise ValueError(
            f"covariates must have a row for each time of each trial: {lengths.sum():,} rows in {len(lengths):,},"
            f" not {len(rows):,} in {len(trials.lengths):,}"
        )
    if not np.isfinite(rows).all():
        row, column = np.argwhere(~np.isfinite(rows))[0]
        raise ValueError(f"covariates must be finite, but row {row}, column {column} holds {rows[row, column]}")
    if rows.shape[1] > MAX_COVARIATES:
        raise ValueError(f"there are {rows.shape[1]:,} covariates; the limit is {MAX_COVARIATES:,}")
    return trials._replace(rows=rows, lengths=lengths)


def as_recording(spins: Tables, covariates: Tables | None, field_window: int | None, history: int = 1) -> Recording:
    """Check the data of a kinetic model."""
    trials = as_spins(spins)
    moves = np.ones(len(trials.rows), bool)
    moves[np.cumsum(trials.lengths) - 1] = False
    if not moves.any():
        raise ValueError("spins has no step from one time to the next; a trial needs at least two rows")
    window = None if field_window is None else whole_number("field_window", field_window, 1)
    if window == 1 and len(trials.lengths) == 1:
        raise ValueError("field_window=1 gives each step its own field, so it needs repeats: pass spins as trials")
    history = check_history(history, trials)
    centre = trials.rows.mean(axis=0) if history > 1 else None
    recording = Recording(trials, as_covariates(covariates, trials.lengths), window, moves, history, centre)
    size = recording.n_windows * recording.n_units  # L-BFGS remembers 20 floats for each
    check_size(size, "varying fields", limit=MAX_FIELD_OFFSETS, n_bytes=20 * 8 * size, remedy="Raise field_window")
    return recording
