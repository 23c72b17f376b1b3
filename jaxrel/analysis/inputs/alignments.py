"""Sequences in any accepted form, as places in an alphabet."""

from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from jaxrel.analysis.inputs.containers import unmasked
from jaxrel.records.alignment import GAP, Alignment

Sequences: TypeAlias = Alignment | ArrayLike
"""An alignment, a list of strings, or a table of letters or of numbered states."""

PROTEIN, RNA, DNA = "-ACDEFGHIKLMNPQRSTVWY", "-ACGU", "-ACGT"
_STATE_LETTERS = "0123456789ABCDEFGHIJKLMNOPQRSTUVW"  # any larger number is a printable letter's own code
_AMBIGUOUS = b"RYSWKMBDHVX"  # among nucleotides
# Letters are nucleotides if this share of them are plain ones, and this share plain or ambiguous.
_PLAIN_SHARE, _NUCLEIC_SHARE = 0.8, 0.99
_MOST_UNKNOWN = 0.2  # the share of the letters that may lie outside the alphabet, and so count as gaps


def _letters(array: np.ndarray) -> np.ndarray:
    """The codes of strings or of a table of letters. Small letters count as capitals, and a dot as a gap."""
    array = array.astype(str) if array.dtype.kind in "OS" else array
    if array.dtype.kind == "U" and array.size and array.ndim in (1, 2):
        lengths = np.char.str_len(array)
        if lengths.min() != lengths.max() or (array.ndim == 2 and lengths.max() != 1):
            raise ValueError("the sequences differ in length, or a cell does not hold one letter; align them first")
        array = np.ascontiguousarray(array, f"U{max(lengths.max(), 1)}").view(np.uint32).reshape(len(array), -1)
    if array.ndim != 2 or array.dtype.kind not in "iu" or not array.size or not 32 < array.min() <= array.max() < 127:
        raise ValueError("alignment must come from read_alignment, or be a list of strings or a table of letters")
    return np.frombuffer(array.astype(np.uint8).tobytes().upper().replace(b".", b"-"), np.uint8).reshape(array.shape)


def _spelled(states: np.ndarray, alphabet: str | None) -> tuple[np.ndarray, str]:
    """A table of small integers as letters of `alphabet`, or of a new one with no gap."""
    seen, codes = np.unique(states, return_inverse=True)
    symbols = alphabet or _STATE_LETTERS
    if seen[0] < 0:
        raise ValueError(f"numbered states must run from 0 up, but there is {seen[0]}")
    if seen[-1] >= len(symbols):
        raise ValueError(f"there is a state {seen[-1]:d}, but the alphabet has only {len(symbols)} letters")
    used = "".join(symbols[state] for state in seen.astype(int))
    return np.frombuffer(used.encode(), np.uint8)[codes.reshape(states.shape)], alphabet or used


def as_alignment(data: Sequences, alphabet: str | None) -> tuple[Alignment, str | None]:
    """The alignment; and the checked `alphabet`, which numbered states get of their own if there is none."""
    is_valid = isinstance(alphabet, str) and alphabet.isascii() and 1 < len(set(alphabet.upper())) == len(alphabet)
    if not (alphabet is None or is_valid):
        raise ValueError(f"alphabet must be a string of two or more different letters, not {alphabet!r}")
    if isinstance(data, Alignment):
        return data, alphabet
    array = unmasked(data, "the alignment")
    if array.dtype.kind in "biu" and array.size and array.max() < len(_STATE_LETTERS):
        array, alphabet = _spelled(array, alphabet)
    letters = _letters(array)
    return Alignment(np.arange(len(letters)), letters, _positions(data, len(letters.T))), alphabet


def _positions(data: Sequences, n: int) -> np.ndarray:
    """The numbers from 1, unless the columns have numbers of their own, as those of `Alignment.to_frame` do."""
    names = np.asarray(getattr(data, "columns", np.arange(n)))
    own = names.dtype.kind in "iu" and len(set(names)) == n and (names != np.arange(n)).any()
    return names.astype(int) if own else np.arange(1, n + 1)


def encode(letters: np.ndarray, alphabet: str | None) -> tuple[np.ndarray, str]:
    """Each letter's place in the alphabet. Letters outside it, such as X, count as gaps."""
    seen = np.bincount(letters.ravel(), minlength=128)
    if alphabet is None:
        n_letters = letters.size - seen[GAP]
        plain, ambiguous = seen[list(b"ACGTUN")].sum(), seen[list(_AMBIGUOUS)].sum()
        nucleic = plain >= _PLAIN_SHARE * n_letters and plain + ambiguous >= _NUCLEIC_SHARE * n_letters
        alphabet = PROTEIN if not nucleic else RNA if seen[ord("U")] > seen[ord("T")] else DNA
    alphabet = "-" * ("-" in alphabet) + alphabet.upper().replace("-", "")
    table = np.full(len(seen), -1, np.int8)
    if alphabet in (RNA, DNA):
        table[list(b"TU")] = 4
    table[list(alphabet.encode())] = np.arange(len(alphabet))
    if (n_other := seen[table < 0].sum()) > (_MOST_UNKNOWN * letters.size if alphabet[0] == "-" else 0):
        others = "".join(map(chr, np.flatnonzero((table < 0) & (seen > 0))))
        raise ValueError(f"{n_other:,} letters ({others}) are outside the alphabet {alphabet}; give your own alphabet")
    return np.maximum(table, 0).astype(np.uint8)[letters], alphabet
