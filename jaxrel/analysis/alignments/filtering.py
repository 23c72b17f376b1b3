"""Near-duplicate sequences and gappy columns."""

import logging
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from jax import lax

from jaxrel.analysis.inputs.alignments import Sequences
from jaxrel.analysis.inputs.columns import as_columns
from jaxrel.analysis.inputs.options import real_number
from jaxrel.kernels.alignments.identity import bit_planes, differences, survivors
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.alignment import GAP, Alignment
from jaxrel.runtime.chunks import map_rows, width
from jaxrel.runtime.device import program, scope
from jaxrel.runtime.progress import progress_bar

MAX_SEQUENCES = 2_000_000
_SLACK = 1e-9  # so that 0.8 of 55 columns is 44, however it rounds
_MOST_AT_ONCE = 1024  # in a larger batch, more of the work would go to sequences that the batch itself removes

note = logging.getLogger("jaxrel").info
_planes_program = program(bit_planes, "n_bits")


def _share(name: str, value: float) -> float:
    if not 0 <= real_number(name, value) <= 1:
        raise ValueError(f"{name} must be a share from 0 to 1, not {value!r}")
    return float(value)


def _planes(codes: np.ndarray) -> jax.Array:
    if len(codes) > MAX_SEQUENCES:
        raise ValueError(f"comparing all pairs of {len(codes):,} sequences is past the limit of {MAX_SEQUENCES:,}")
    padded = pad_to(pad_to(codes, bucket(len(codes), 1024, 4), axis=0), bucket(codes.shape[1], 32, 8))
    with scope():
        return _planes_program(padded, max(int(codes.max()).bit_length(), 5))


@program
def _n_neighbours(planes: jax.Array, n_sequences: int, most: int, numbers: jax.Array) -> jax.Array:
    def count(number: jax.Array) -> jax.Array:
        near = differences(planes[..., number], planes)[0] <= most
        return jnp.sum(near & (jnp.arange(len(near), dtype=jnp.int32) < n_sequences), dtype=jnp.int32)

    return jax.vmap(count)(numbers)


@program
def _thin_batch(planes: jax.Array, numbers: jax.Array, identity: float) -> tuple[jax.Array, jax.Array]:
    """Which of the sequences with these `numbers` stay; and which of all sequences are too like one that does."""
    unequal, filled = jax.vmap(lambda number: differences(planes[..., number], planes))(numbers)
    alike = lax.optimization_barrier((unequal < (1 - identity - _SLACK) * filled) | (unequal == 0))
    stays = survivors(alike[:, numbers])
    return stays, jnp.any(alike & stays[:, None], axis=0)


def sequence_weights(alignment: Sequences, identity: float = 0.8, *, progress: bool | None = None) -> np.ndarray:
    """One over the number of sequences, itself included, that equal each in at least `identity` of the columns.

    A gap is a letter like any other here, as is usual in coupling analysis. The sum is the effective sample size.
    `progress` says whether long work shows a bar; by default it does in a terminal or a notebook.

    >>> sequence_weights(["ACDEF", "ACDEY", "WWWWW"])
    array([0.5, 0.5, 1. ])
    """
    codes = as_columns(alignment, max_rows=MAX_SEQUENCES).codes.T
    most_differences = int((1 - _share("identity", identity)) * codes.shape[1] + _SLACK)
    planes = _planes(codes)
    count = partial(_n_neighbours, planes, len(codes), most_differences)
    return 1 / map_rows(count, np.arange(len(codes), dtype=np.int32), 16 * planes.shape[-1], "weights", progress)


def _thinned(letters: np.ndarray, identity: float, first: int, progress: bool | None) -> np.ndarray:
    """Which sequences stay, going down the list after `first`, when each removes the later ones too like it."""
    number = np.cumsum(np.bincount(letters[letters != GAP], minlength=256) > 0).astype(np.uint8)
    number[GAP] = 0
    planes = _planes(number[letters])
    waiting = np.ones(len(letters), bool)
    kept = np.zeros(len(letters), bool)
    size = width(_MOST_AT_ONCE, item_bytes=16 * planes.shape[-1], on_a_cpu=64)
    batch = np.array([first])
    with scope(), progress_bar(len(letters), "sequences", progress) as advance:
        while len(batch):
            # Repeats fill the batch. None stays, as it shares its original's fate or is removed by it.
            stays, covered = map(np.asarray, _thin_batch(planes, np.resize(batch, size), identity))
            kept[batch] = stays[: len(batch)]
            advance(int(np.count_nonzero(waiting & covered[: len(letters)])))
            waiting &= ~covered[: len(letters)]
            batch = np.flatnonzero(waiting)[:size]
    return kept


def filter_alignment(
    alignment: Alignment,
    max_gaps: float | None = None,
    max_identity: float | None = None,
    *,
    progress: bool | None = None,
) -> Alignment:
    """Drop gappy columns, and then near-duplicate sequences. What is dropped is logged to `jaxrel` at level INFO.

    Args:
        alignment: From `read_alignment`.
        max_gaps: Drop the columns in which more than this share of the sequences has a gap.
        max_identity: Drop a sequence that equals an earlier, kept one in more than this share of the columns where
            either has a residue. At 1, only exact copies go. The reference sequence stays.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    Returns:
        The `Alignment` that is left. Its columns keep their `positions`.
    """
    if max_gaps is not None:
        kept = alignment.gap_share <= _share("max_gaps", max_gaps)
        if not kept.any():
            raise ValueError(f"every column has more than {max_gaps:.0%} gaps")
        note(f"dropped {np.sum(~kept):,} of {len(kept):,} columns, with more than {max_gaps:.0%} gaps")
        alignment = alignment.take(columns=kept)
    if max_identity is not None:
        first = 0
        if alignment.reference is not None:
            same = (alignment.letters == alignment.reference_letters).all(axis=1)
            first = int(np.argmax(same & (alignment.names == alignment.reference)))
        kept = _thinned(alignment.letters, _share("max_identity", max_identity), first, progress)
        note(f"dropped {np.sum(~kept):,} of {len(kept):,} sequences as near-duplicates (identity {max_identity:g})")
        alignment = alignment.take(kept)
    return alignment
