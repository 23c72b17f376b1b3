"""Counting a stream of observations, and keeping their order in as little memory as it takes."""

from array import array
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from jaxrel.analysis.dependence.order import BlockLength, check_length, is_declared
from jaxrel.analysis.inputs.unique import numbering
from jaxrel.records.arrivals import MOST_ARRIVALS, Piece
from jaxrel.records.tally import Tally


class Recorder:
    """Numbers states and counts them. In order, each costs 1 byte up to 256 states, 2 up to 65,536, and then 4.

    The order is kept as far as `count` keeps it with this `block_length`, and with or without trials.
    """

    def __init__(self, block_length: BlockLength, has_trials: bool = False) -> None:
        self.number: dict[Hashable, int] = numbering()
        self.counts = np.zeros(0, np.int64)
        self._needs_order = is_declared(block_length, has_trials)
        self._kept = array("B") if self._needs_order or block_length is None else None

    def take(self, piece: np.ndarray) -> None:
        """Record the numbers of some more states."""
        if (highest := int(piece.max(initial=0))) >= len(self.counts):
            self.counts = np.append(self.counts, np.zeros(highest + 1, np.int64))
        np.add.at(self.counts, piece, 1)
        if self._kept is None:
            return
        n_rows = len(self._kept) + len(piece)
        if self._needs_order:
            check_length(n_rows)
        elif n_rows > MOST_ARRIVALS:
            self._kept = None
            return
        if (needed := np.min_scalar_type(highest)).itemsize > self._kept.itemsize:
            self._kept = array(needed.char, np.asarray(self._kept).astype(needed).tobytes())
        self._kept.frombytes(piece.astype(self._kept.typecode).tobytes())

    def tally(self, columns: tuple[Hashable, ...] | None = None) -> Tally:
        """The counts so far."""
        return replace(Tally.from_mapping(self.number, columns), counts=self.counts[: len(self.number)])

    def in_order(self) -> Piece | None:
        """Every observation in order, unless that was not kept."""
        return None if self._kept is None else Piece(np.asarray(self._kept))
