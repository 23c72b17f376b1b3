"""Aligned sequences."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from jaxrel.records.display import Tabular

if TYPE_CHECKING:
    import pandas as pd

GAP = ord("-")
Index: TypeAlias = slice | Sequence[int] | np.ndarray


@dataclass(frozen=True, eq=False, repr=False)
class Alignment(Tabular):
    """A multiple sequence alignment."""

    names: np.ndarray
    """Of the sequences, in the file's order. They may repeat."""
    letters: np.ndarray
    """`(sequences, columns)`: the ASCII codes of capital letters, and of "-" for a gap."""
    positions: np.ndarray
    """The number of each column, as `numbering` says."""
    reference: str | None = None
    """The name of the sequence whose numbering `positions` follows."""
    reference_letters: np.ndarray | None = None
    """That sequence's residue in each column."""
    has_inserts: bool = False
    """Whether the file has insertions, which were left out."""

    plotted_by = "alignment"

    def __repr__(self) -> str:
        numbering = "" if self.reference is None else f", numbered as in {self.reference!r}"
        return f"Alignment({len(self.names):,} sequences x {len(self.positions):,} columns{numbering})"

    @property
    def numbering(self) -> str:
        """What `positions` count, in words."""
        if self.reference is not None:
            return f"the residues of {self.reference}"
        return "the match columns from 1, not counting insertions" if self.has_inserts else "the file's columns from 1"

    @property
    def gap_share(self) -> np.ndarray:
        """The share of the sequences that have a gap in each column."""
        return (self.letters == GAP).mean(axis=0)

    @property
    def residues(self) -> np.ndarray:
        """A letter for each column, as text: the reference's, or else the commonest one."""
        codes = self.reference_letters
        if codes is None:
            codes = np.array([np.bincount(x[x != GAP], minlength=1).argmax() or GAP for x in self.letters.T])
        return np.array([chr(code) for code in codes])

    def take(self, sequences: Index = slice(None), columns: Index = slice(None)) -> "Alignment":
        """Some sequences and columns, by index from 0 or by mask. Columns keep their `positions`."""
        return replace(
            self,
            names=self.names[sequences],
            letters=self.letters[sequences][:, columns],
            positions=self.positions[columns],
            reference_letters=None if self.reference_letters is None else self.reference_letters[columns],
        )

    def to_frame(self) -> "pd.DataFrame":
        """A row per sequence and a column per position."""
        import pandas as pd

        text = np.ascontiguousarray(self.letters).view("S1").astype(str)
        return pd.DataFrame(text, index=pd.Index(self.names, name="name"), columns=self.positions)
