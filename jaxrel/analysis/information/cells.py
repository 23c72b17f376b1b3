"""The default estimate of mutual information, from pairs of codes."""

from collections.abc import Sequence
from dataclasses import dataclass

import jax
import numpy as np

from jaxrel import kernels
from jaxrel.analysis.inputs.unique import counted, counted_columns, numbered, pair_codes
from jaxrel.kernels.information.coincidences import N_MODELS
from jaxrel.kernels.numerics.sizes import pad_to
from jaxrel.runtime.chunks import map_loops, width

_FEWEST_ENTRIES = 4096
_GROWTH = 16  # each width is a program to compile, and the kernel stops at the padding
_ENTRIES_IN_CACHE = 16
_ENTRY_BYTES = 8 * 8 * N_MODELS


def cells_of(x: np.ndarray, y: np.ndarray, groups: np.ndarray | None = None) -> kernels.Cells:
    """The distinct cells of the pairs' table; or their mean over the tables of `groups` of equal size."""
    n_tables = 1
    if groups is not None:
        n_tables = int(groups.max()) + 1
        x, y = (numbered(pair_codes(groups, codes))[1] for codes in (x, y))
    pairs, count = counted(pair_codes(x, y))
    row, column = np.divmod(pairs, int(y.max()) + 1)
    cells, multiplicity = counted_columns(np.stack([count, np.bincount(x)[row], np.bincount(y)[column]]))
    return kernels.Cells._make([*cells, multiplicity / n_tables])


@dataclass(frozen=True)
class _Estimate:
    at_once: int

    def __call__(self, cells: kernels.Cells, settings: tuple[float, float]) -> kernels.Interval:
        return kernels.mutual_information(cells, *settings, self.at_once)


def intervals_of(samples: Sequence[kernels.Cells], level: float, dispersion: float = 1.0) -> kernels.Interval:
    """Each sample's estimate and interval, in nats."""
    size = _FEWEST_ENTRIES
    while size < max(np.size(cells.count) for cells in samples):
        size *= _GROWTH
    stacked = jax.tree.map(lambda *rows: np.stack([pad_to(row, size, dtype=float) for row in rows]), *samples)
    n_fitting = width(size, _ENTRY_BYTES, on_a_cpu=_ENTRIES_IN_CACHE)
    at_once = 2 ** (n_fitting.bit_length() - 1)
    return map_loops(
        _Estimate(at_once),
        stacked,
        (level, float(dispersion)),
        item_bytes=at_once * _ENTRY_BYTES,
        label="samples",
        progress=False,
    )
