"""Counting a stream of observations, and keeping their order in as little memory as it takes."""

from array import array
from collections.abc import Hashable
from dataclasses import replace

import numpy as np

from jaxrel.analysis.dependence.order import check_length
from jaxrel.analysis.inputs.unique import numbering
from jaxrel.records.tally import Tally


class Recorder:
    """Numbers states and counts them. In order, each costs 1 byte up to 256 states, 2 up to 65,536, and then 4."""

    def __init__(self, *, keeps_order: bool) -> None:
        self.number: dict[Hashable, int] = numbering()
        self.counts = np.zeros(0, np.int64)
        self._kept = array("B") if keeps_order else None

    def take(self, piece: np.ndarray) -> None:
        """Record the numbers of some more states."""
        if (highest := int(piece.max(initial=0))) >= len(self.counts):
            self.counts = np.pad(self.counts, (0, highest + 1))
        np.add.at(self.counts, piece, 1)
        if self._kept is not None:
            check_length(len(self._kept) + len(piece))
            if (needed := np.min_scalar_type(highest)).itemsize > self._kept.itemsize:
                self._kept = array(needed.char, np.asarray(self._kept).astype(needed).tobytes())
            self._kept.frombytes(piece.astype(self._kept.typecode).tobytes())

    def tally(self, columns: tuple[str, ...] | None = None) -> Tally:
        """The counts so far."""
        return replace(Tally.from_mapping(self.number, columns), counts=self.counts[: len(self.number)])

    def in_order(self) -> np.ndarray:
        """Every observation in order."""
        return np.asarray(self._kept)
