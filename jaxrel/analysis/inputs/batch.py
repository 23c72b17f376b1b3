"""Samples after they have been checked."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from jaxrel.analysis.inputs.containers import (
    dense,
)
from jaxrel.analysis.inputs.unique import ranks
from jaxrel.kernels.numerics.sizes import bucket, fine_bucket, pad_to
from jaxrel.records.display import sample_names
from jaxrel.records.spectrum import Spectrum
from jaxrel.records.tally import Tally

if TYPE_CHECKING:
    from scipy.sparse import csr_array


class Table(NamedTuple):
    """The counts of a batch with a row for each sample, as they were given."""

    counts: Any
    """An array or a sparse matrix."""
    states: np.ndarray | None = None
    multiplicity: np.ndarray | None = None


@dataclass(frozen=True)
class Batch:
    """Checked samples, with their leading axes flattened into one."""

    spectrum: Spectrum
    """Distinct ascending frequencies, padded to the widest sample."""
    shape: tuple[int, ...]
    names: np.ndarray | None
    make_table: Callable[[], Table]
    """Most statistics need only the spectra, so separate samples are matched up by state only on demand."""
    tallies: tuple[tuple[int, Tally], ...] = ()
    """The rows that came as tallies, which may know the order of their observations."""
    is_frame: bool = False
    """Whether the samples are the rows of one table of named states."""

    @cached_property
    def _table(self) -> Table:
        return self.make_table()

    @cached_property
    def counts(self) -> np.ndarray:
        """Per state, or per class if `multiplicity` is set. Zero where there is nothing."""
        return dense(self._table.counts)

    @property
    def stored(self) -> "np.ndarray | csr_array":
        """`counts`, left sparse if they came so."""
        return self._table.counts

    @property
    def states(self) -> np.ndarray | None:
        """The names of the columns of `counts`, if they have any."""
        return self._table.states

    @property
    def multiplicity(self) -> np.ndarray | None:
        """How many states each entry of `counts` stands for, if they came as a spectrum."""
        return self._table.multiplicity

    @property
    def n_rows(self) -> int:
        """The number of samples."""
        return len(self.spectrum.frequency)

    def padded(self) -> Spectrum:
        """The spectra at a bucket's width, which is closer for many spectra or long ones."""
        width = self.spectrum.frequency.shape[1]
        is_long_work = self.n_rows >= 1000 or width > 2048
        width = fine_bucket(width, coarse_below=128) if is_long_work else bucket(width, 64)
        return Spectrum(*(pad_to(field, width) for field in self.spectrum))

    def sample(self, row: int) -> Spectrum:
        """One sample's spectrum, without padding."""
        seen = self.spectrum.multiplicity[row] > 0
        return Spectrum(*(field[row, seen] for field in self.spectrum))

    def require_dense(self) -> None:
        """Refuse, before any work, sparse rows that are too large for a result per state."""
        self.counts  # noqa: B018

    def require_one(self, what: str) -> None:
        """Refuse a batch."""
        if self.shape:
            raise ValueError(f"{what} takes one sample, not a batch of shape {self.shape}")

    def called(self, chosen: np.ndarray) -> str:
        """The start of a message about the `chosen` samples, such as "samples 'a', 'b' have"."""
        if not self.shape:
            return "the sample has"
        names = sample_names(self.names, len(chosen))[chosen].tolist()
        listed = ", ".join(f"{name!r:.60}" for name in names[:5]) + (f" and {len(names) - 5:,} more" * (len(names) > 5))
        return f"sample {listed} has" if len(names) == 1 else f"samples {listed} have"

    def warn(self, rows: np.ndarray | list[int], problem: str, stacklevel: int) -> None:
        """Warn that these `rows`, a mask or positions, have a `problem`, if there are any.

        `stacklevel` is as the caller would give it to `warnings.warn`.
        """
        chosen = np.zeros(self.n_rows, bool)
        chosen[rows] = True
        if chosen.any():
            warnings.warn(f"{self.called(chosen)} {problem}", RuntimeWarning, stacklevel=stacklevel + 1)

    def unflatten(self, values: np.ndarray) -> Any:
        """Give per-sample `values` the input's leading axes; a lone value becomes a scalar."""
        return values.reshape(self.shape + values.shape[1:])[()]

    def named(self, values: np.ndarray) -> Any:
        """One number per sample: like `unflatten`, but a Series if the samples came with names."""
        if self.names is None:
            return self.unflatten(values)
        import pandas as pd

        return pd.Series(values, self.names)

    def per_state(self, *per_class: np.ndarray) -> list[np.ndarray]:
        """Spread values from the classes of the spectra over the entries of `counts`; 0 where a count is 0."""
        if np.array_equal(self.counts, self.spectrum.frequency):
            return [np.where(self.counts > 0, values[:, : self.counts.shape[1]], 0) for values in per_class]
        rows = zip(self.spectrum.frequency, self.spectrum.n_classes, self.counts, strict=True)
        slots = [ranks(frequency[:n_classes], counts) for frequency, n_classes, counts in rows]
        width = per_class[0].shape[1] + 1
        slot = slots[0][None] if len(slots) == 1 else np.stack(slots) + width * np.arange(len(slots))[:, None]
        return [np.hstack([np.zeros_like(values[:, :1]), values]).take(slot) for values in per_class]
