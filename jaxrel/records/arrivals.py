"""Observations in the order in which they came, kept until something needs to test that order."""

from dataclasses import dataclass, replace

import numpy as np

MOST_ARRIVALS = 2**26  # so that counting or adding without end needs bounded memory
_AT_ONCE = 2**20


@dataclass(frozen=True, eq=False)
class Piece:
    """The observations of one count, in whichever form was quickest to keep."""

    values: np.ndarray
    distinct: np.ndarray | None = None
    """The sorted distinct values. None if the values are their own ranks."""
    positions: np.ndarray | None = None
    """Where the state of each rank stands in the tally. None if at that rank."""

    @property
    def n_states(self) -> int:
        """How many states a tally must have to hold these observations."""
        if self.positions is not None:
            return int(self.positions.max()) + 1
        return int(self.values.max()) + 1 if self.distinct is None else len(self.distinct)

    def moved(self, positions: np.ndarray) -> "Piece":
        """The same observations, after state i of their tally has moved to `positions[i]`."""
        return replace(self, positions=positions if self.positions is None else positions[self.positions])

    def codes(self) -> np.ndarray:
        """Each observation's position among the tally's states."""
        ranks = self.values if self.distinct is None else _ranks(self.values, self.distinct)
        return ranks if self.positions is None else self.positions[ranks]


def _ranks(values: np.ndarray, distinct: np.ndarray) -> np.ndarray:
    dtype = np.min_scalar_type(len(distinct))
    if values.dtype.kind == "u" and int(distinct[-1]) < len(values):  # a table is many times as fast as a search
        return distinct.searchsorted(np.arange(int(distinct[-1]) + 1)).astype(dtype)[values]
    parts = np.split(values, range(_AT_ONCE, len(values), _AT_ONCE))
    return np.concatenate([distinct.searchsorted(part).astype(dtype) for part in parts])


@dataclass(frozen=True, eq=False, repr=False)
class Arrivals:
    """A tally's observations in order, with a piece for each tally that was added. Of too many, it has no pieces."""

    pieces: tuple[Piece, ...] = ()

    def codes(self) -> np.ndarray:
        """Each observation's position among the tally's states."""
        codes = [piece.codes() for piece in self.pieces]
        return codes[0] if len(codes) == 1 else np.concatenate(codes)

    def __len__(self) -> int:
        return sum(len(piece.values) for piece in self.pieces)

    def __repr__(self) -> str:
        return f"Arrivals({len(self):,} observations)"
