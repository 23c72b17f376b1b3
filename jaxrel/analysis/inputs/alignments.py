"""Sequences in any accepted form, as places in an alphabet."""

from typing import Any

import numpy as np

from jaxrel.analysis.inputs.containers import unmasked
from jaxrel.records.alignment import GAP, Alignment

PROTEIN, RNA, DNA = "-ACDEFGHIKLMNPQRSTVWY", "-ACGU", "-ACGT"
_AMBIGUOUS = b"RYSWKMBDHVX"  # among nucleotides


def as_alignment(data: Any) -> Alignment:
    """An alignment from strings or a table of letters. Small letters count as capitals, and a dot as a gap."""
    if isinstance(data, Alignment):
        return data
    if isinstance(data, list | tuple) and all(isinstance(row, str) for row in data):
        data = np.array(data, str)
    array = unmasked(data, "the alignment")
    array = array.astype(str) if array.dtype.kind in "OS" else array
    if array.dtype.kind == "U" and array.size and array.ndim in (1, 2):
        lengths = np.char.str_len(array)
        if lengths.min() != lengths.max() or (array.ndim == 2 and lengths.max() != 1):
            raise ValueError("the sequences differ in length, or a cell does not hold one letter; align them first")
        array = np.ascontiguousarray(array, f"U{max(lengths.max(), 1)}").view(np.uint32).reshape(len(array), -1)
    if array.ndim != 2 or array.dtype.kind not in "iu" or not array.size or not 32 < array.min() <= array.max() < 127:
        raise ValueError("alignment must come from read_alignment, or be a list of strings or a table of letters")
    letters = np.frombuffer(array.astype(np.uint8).tobytes().upper().replace(b".", b"-"), np.uint8).reshape(array.shape)
    return Alignment(np.arange(len(letters)), letters, _positions(data, len(letters.T)))


def _positions(data: Any, n: int) -> np.ndarray:
    """The numbers from 1, unless the columns have numbers of their own, as those of `Alignment.to_frame` do."""
    names = np.asarray(getattr(data, "columns", np.arange(n)))
    own = names.dtype.kind in "iu" and len(set(names)) == n and (names != np.arange(n)).any()
    return names.astype(int) if own else np.arange(1, n + 1)


def _check_alphabet(alphabet: Any) -> None:
    if not (isinstance(alphabet, str) and alphabet.isascii() and 1 < len(set(alphabet.upper())) == len(alphabet)):
        raise ValueError(f"alphabet must be a string of two or more different letters, not {alphabet!r}")


def from_states(data: Any, alphabet: str | None) -> tuple[Any, str | None]:
    """A table of small integers as letters of `alphabet`, or of a new one with no gap; anything else as it is."""
    is_table = hasattr(data, "shape") or (isinstance(data, list) and data and not isinstance(data[0], str))
    if is_table and (array := unmasked(data, "the alignment")).dtype.kind in "biu" and array.size and array.max() <= 32:
        states, codes = np.unique(array, return_inverse=True)
        symbols = "0123456789ABCDEFGHIJKLMNOPQRSTUVW"
        if states[0] < 0:
            raise ValueError(f"numbered states must run from 0 up, but there is {states[0]}")
        if alphabet is not None:
            _check_alphabet(alphabet)
            if states[-1] >= len(symbols := alphabet):
                raise ValueError(f"there is a state {states[-1]:d}, but the alphabet has only {len(alphabet)} letters")
        used = "".join(symbols[state] for state in states.astype(int))
        return np.frombuffer(used.encode(), np.uint8)[codes.reshape(array.shape)], alphabet or used
    return data, alphabet


def encode(letters: np.ndarray, alphabet: str | None) -> tuple[np.ndarray, str]:
    """Each letter's place in the alphabet. Letters outside it, such as X, count as gaps."""
    seen = np.bincount(letters.ravel(), minlength=128)
    if alphabet is None:
        n_letters, plain = letters.size - seen[GAP], seen[list(b"ACGTUN")].sum()
        nucleic = plain >= 0.8 * n_letters and plain + seen[list(_AMBIGUOUS)].sum() >= 0.99 * n_letters
        alphabet = PROTEIN if not nucleic else RNA if seen[ord("U")] > seen[ord("T")] else DNA
    _check_alphabet(alphabet)
    alphabet = "-" * ("-" in alphabet) + alphabet.upper().replace("-", "")
    table = np.full(len(seen), -1, np.int8)
    if alphabet in (RNA, DNA):
        table[list(b"TU")] = 4
    table[list(alphabet.encode())] = np.arange(len(alphabet))
    if (n_other := seen[table < 0].sum()) > (0.2 * letters.size if alphabet[0] == "-" else 0):
        others = "".join(map(chr, np.flatnonzero((table < 0) & (seen > 0))))
        raise ValueError(f"{n_other:,} letters ({others}) are outside the alphabet {alphabet}; give your own alphabet")
    return np.maximum(table, 0).astype(np.uint8)[letters], alphabet
