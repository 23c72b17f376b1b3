"""Random pairings of two variables, as a source of spectra."""

from dataclasses import dataclass

import jax
import numpy as np

from jaxrel.analysis.engine.sources import Source
from jaxrel.analysis.information.design import Design, Null
from jaxrel.kernels.counting.spectrum import max_classes
from jaxrel.kernels.numerics.sizes import bucket, fine_bucket, pad_to
from jaxrel.kernels.sampling.permutations import Trials, circular_shift, shuffle, spectrum_of_pairs, swap_trials
from jaxrel.records.spectrum import Spectrum
from jaxrel.runtime.keys import side_by_side

_CELLS_PER_PAIR = 16  # a sparser table of pairs is quicker to hash than to scan


@dataclass(frozen=True)
class _Pairing:
    n_cells: int | None
    most: int
    null: Null
    in_turn: bool

    def __call__(
        self, key: jax.Array, pairs: tuple[jax.Array, jax.Array, jax.Array, Trials | None]
    ) -> tuple[Spectrum, None]:
        x, y, length, trials = pairs
        if trials is not None:
            moved = swap_trials(key, y, trials, turn=self.null == "trial_shift")
        elif self.null == "shift":
            moved = circular_shift(key, y, length)
        else:
            moved = shuffle(key, y, length, self.in_turn)
        return spectrum_of_pairs(x, moved, length, self.n_cells, self.most), None


def _lengths(starts: np.ndarray, n_rows: int) -> np.ndarray:
    return np.diff(starts, append=n_rows)


def keeps_margins(design: Design) -> bool:
    """Whether y has the same counts in every pairing. It has, unless trials of unequal lengths are swapped."""
    return design.null != "trial_swap" or design.starts is None or not np.ptp(_lengths(design.starts, len(design.y)))


def _trials(starts: np.ndarray, design: Design, size: int) -> Trials:
    lengths = _lengths(starts, len(design.y))
    kind = lengths if design.null == "trial_shift" else np.ones_like(lengths)
    n_slots = bucket(len(starts), 64)
    of_row = np.repeat(np.arange(len(starts)), lengths)
    per_trial = (pad_to(field, n_slots, dtype=np.int32) for field in (starts, lengths, kind))
    return Trials(*per_trial, pad_to(of_row, size, dtype=np.int32))  # type: ignore[arg-type, call-arg]


def pairings(design: Design) -> Source:
    """The spectra of the pairs, after y has been moved as the design's null says."""
    x, y, null, starts, *_ = design
    size = fine_bucket(max(len(x), 256), coarse_below=4096)
    n_y = int(y.max()) + 1
    n_cells = bucket((int(x.max()) + 1) * n_y, 1024)
    dense = n_cells <= min(_CELLS_PER_PAIR * size, 2**30)
    # No pair can outnumber either of its states, and a short histogram of the counts is quick to read.
    most = min(np.bincount(x).max(), np.bincount(y).max() if keeps_margins(design) else size)
    x = np.sort(x) if null == "shuffle" else x  # its order is then free, and sorted it visits the table row by row
    padded = (pad_to(codes, size, dtype=np.int32) for codes in (x * (n_y if dense else 1), y))
    operand = *padded, np.int32(len(y)), None if starts is None else _trials(starts, design, size)
    n_classes = min(n_cells if dense else size, max_classes(size))
    draw_bytes = 128 * size
    draw = _Pairing(
        n_cells if dense else None, min(bucket(most, 4096), size), null, in_turn=not side_by_side(draw_bytes)
    )
    return Source(draw, operand, n_classes, draw_bytes)
