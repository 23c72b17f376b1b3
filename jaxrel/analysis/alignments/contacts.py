"""Direct coupling analysis."""

import jax
import numpy as np
from numpy.typing import ArrayLike

from jaxrel.analysis.alignments.filtering import sequence_weights
from jaxrel.analysis.alignments.potts import fit_potts
from jaxrel.analysis.inputs.alignments import Sequences, as_alignment, encode
from jaxrel.analysis.inputs.containers import unmasked
from jaxrel.analysis.inputs.options import check_size, one_of, real_number, whole_number
from jaxrel.analysis.networks.notes import announce
from jaxrel.kernels.alignments import potts
from jaxrel.kernels.numerics.sizes import bucket, pad_to
from jaxrel.records.networks import DirectCouplings
from jaxrel.records.selection import Selection
from jaxrel.runtime.device import program, scope

MAX_COLUMN_LETTERS = {"mean_field": 21_000, "pseudolikelihood": 10_500}
_COPIES = {"mean_field": 5, "pseudolikelihood": 30}  # of the couplings, at the peak
_L2_PER_COLUMN = 0.4  # the default penalty grows with the number of columns that each is coupled to
_LEAST_PSEUDOCOUNT = 1e-6  # with none, the letters' covariance may have no inverse


def _scored(couplings: jax.Array, fields: jax.Array, n_gaps: int) -> tuple[jax.Array, ...]:
    couplings, fields = potts.zero_sum_gauge(couplings, fields)
    return *potts.contact_scores(couplings[..., n_gaps:, n_gaps:]), couplings, fields


def _mean_field(
    codes: jax.Array, weights: jax.Array, pseudocount: float, n_letters: int, n_gaps: int
) -> tuple[jax.Array, ...]:
    return _scored(*potts.mean_field_couplings(potts.pair_frequencies(codes, weights, n_letters), pseudocount), n_gaps)


_scored_program = program(_scored, "n_gaps")
_mean_field_program = program(_mean_field, "n_letters", "n_gaps")


def _chosen(columns: Selection | ArrayLike | None, positions: np.ndarray) -> np.ndarray:
    """The indices of the columns to use, in order."""
    n = len(positions)
    if isinstance(columns, Selection) and len(columns.names) != n:
        raise ValueError(f"the selection is among {len(columns.names):,} columns, but the alignment has {n:,}")
    if isinstance(columns, Selection) and columns.gap_share is not None and (columns.names != positions).any():
        raise ValueError("the selection is among other positions than the alignment's; read and filter both alike")
    chosen = unmasked(np.arange(n) if columns is None else getattr(columns, "best", columns), "columns")
    chosen = np.flatnonzero(chosen) if chosen.dtype == bool and chosen.shape == (n,) else chosen
    if chosen.ndim != 1 or len(chosen) < 2:
        raise ValueError("couplings need at least two columns")
    if chosen.dtype.kind not in "iu" or chosen.min() < 0 or chosen.max() >= n or len(set(chosen)) < len(chosen):
        raise ValueError(f"columns must be a selection, a mask, or different indices from 0 to {n - 1:,}")
    return np.sort(chosen)


def _check_weights(weights: ArrayLike, n_sequences: int) -> np.ndarray:
    given = unmasked(weights, "weights", float)
    if given.shape != (n_sequences,) or not (np.isfinite(given).all() and given.min() >= 0 and given.any()):
        raise ValueError(f"weights must be {n_sequences:,} finite numbers, none negative and not all zero")
    return given


def direct_couplings(
    alignment: Sequences,
    method: str = "mean_field",
    *,
    columns: Selection | ArrayLike | None = None,
    identity: float = 0.8,
    weights: ArrayLike | None = None,
    min_separation: int = 5,
    pseudocount: float = 0.5,
    l2: float | None = None,
    alphabet: str | None = None,
    max_iterations: int = 500,
    progress: bool | None = None,
) -> DirectCouplings:
    """Score each pair of an alignment's columns by how directly they are coupled. High scores predict contacts.

    Args:
        alignment: From `read_alignment`; or a list of strings, a table of letters, or a table of states from 0 to 32.
        method: "mean_field" or "pseudolikelihood".
        columns: Use only these: the result of `select_variables`, indices from 0, or a mask. They keep their
            positions, and the weights still come from whole sequences.
        identity: Sequences at least this alike share one unit of weight. See `sequence_weights`.
        weights: Your own weight for each sequence.
        min_separation: Ranked pairs are at least this many positions apart.
        pseudocount: For mean field: the share of each frequency that is replaced by the uniform one.
        l2: For pseudolikelihood: the penalty is l2 / 2 times the squared couplings. By default 0.4 (columns - 1).
        alphabet: The letters, with "-" for the gap. By default amino acids, or nucleotides if there is little else.
            For a table of states, the letter of each state in turn.
        max_iterations: For pseudolikelihood: the most passes over the data.
        progress: Whether long work shows a bar; by default it does in a terminal or a notebook.

    Returns:
        `DirectCouplings`, with the pairs' `scores`. Its `to_frame()` lists them, best first.
    """
    method = one_of("method", method, MAX_COLUMN_LETTERS)
    whole, alphabet = as_alignment(alignment, alphabet)
    chosen = _chosen(columns, whole.positions)
    codes, alphabet = encode(whole.letters, alphabet)
    min_separation = whole_number("min_separation", min_separation, 0)
    max_iterations = whole_number("max_iterations", max_iterations, 1)
    l2 = _L2_PER_COLUMN * (len(chosen) - 1) if l2 is None else real_number("l2", l2)
    if not (_LEAST_PSEUDOCOUNT <= real_number("pseudocount", pseudocount) < 1 and l2 > 0):
        raise ValueError(f"pseudocount must lie from 1e-6 to below 1, and l2 above 0; they are {pseudocount} and {l2}")
    n_bytes = _COPIES[method] * 8 * (len(chosen) * len(alphabet)) ** 2
    most = MAX_COLUMN_LETTERS[method] // len(alphabet)
    check_size(len(chosen), "columns", limit=most, n_bytes=n_bytes, remedy="Choose fewer of them")
    if not (codes[:, chosen] != codes[0, chosen]).any():
        raise ValueError("the sequences are all the same in these columns, so nothing can covary")
    weights = sequence_weights(codes, identity, progress=progress) if weights is None else weights
    weights = _check_weights(weights, len(codes))
    notes = []
    if weights.sum() / weights.max() < len(chosen):
        notes.append(
            f"{weights.sum():,.1f} effective sequences are too few to rank pairs of {len(chosen):,} columns well"
        )
    ending = None
    with scope():
        if method == "mean_field":
            padded = (pad_to(x, bucket(len(codes), 256, per_octave=4), axis=0) for x in (codes[:, chosen], weights))
            parts = _mean_field_program(*padded, float(pseudocount), len(alphabet), alphabet.count("-"))
        else:
            model, ending = fit_potts(
                codes[:, chosen], weights, len(alphabet), l2=l2, max_iterations=max_iterations, progress=progress
            )
            parts = _scored_program(*model, alphabet.count("-"))
        scores, norms, couplings, fields = map(np.array, parts)
    part = whole.take(columns=chosen)
    headings = np.asarray(getattr(alignment, "columns", whole.positions))
    return DirectCouplings(
        scores=scores,
        norms=norms,
        couplings=couplings,
        fields=fields,
        alphabet=alphabet,
        positions=part.positions,
        residues=part.residues,
        n_sequences=len(codes),
        effective_sequences=float(weights.sum()),
        method=method,
        converged=ending is None or ending.converged,
        min_separation=min_separation,
        reference=whole.reference,
        notes=announce(notes, ending),
        names=None if headings.dtype.kind in "iu" else headings[chosen],
    )
