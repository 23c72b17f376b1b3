"""Multiple sequence alignments."""

import io
import os
import re
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from jaxrel.analysis.inputs.options import one_of
from jaxrel.io.files import FilePath, note, open_text, suffix_of
from jaxrel.io.formats import sheets
from jaxrel.records.alignment import GAP, Alignment

_SUFFIXES = ".fasta", ".fa", ".fas", ".faa", ".fna", ".afa", ".mfa", ".a2m", ".a3m", ".sto", ".stk", ".aln"
_STARTS = {
    "stockholm": r"# STOCKHOLM",
    "clustal": r"CLUSTAL\b|\w.* multiple sequence alignment.*\n\n",
    "lines": r"[-.~*A-Za-z]+[ \t]*\n(?![\s\S]*>)",
}
_NOT_READ = {
    "PHYLIP": r"\d+\s+\d+\s*\n",
    "NEXUS": r"(?i)#NEXUS",
    "MSF": r"!![AN]A_MULT|PileUp",
    "FASTQ": r"@.*\n.*\n\+",
}
_N_PEEKED = 2**16  # characters
_KINDS = re.compile(r"_(pred|conf|dssp)\b")
_ANNOTATION = re.compile(rf"(ss|sa|aa){_KINDS.pattern}")  # HH-suite writes these among the sequences
_INSERT = re.compile(r"[a-z.]")
_NO_INSERTS = str.maketrans("", "", "abcdefghijklmnopqrstuvwxyz.")


class _Parsed(NamedTuple):
    names: np.ndarray
    characters: np.ndarray
    """Of the match columns, as bytes."""
    has_inserts: bool
    whole_row: Callable[[int], tuple[np.ndarray, np.ndarray]]
    """A sequence's characters with its insertions, and which those are."""


def _parse(text: str, kind: str, path: FilePath, remedy: str = "") -> tuple[np.ndarray, np.ndarray, str | None]:
    """The names, the characters as bytes, and Stockholm's line of match columns."""
    from pyhmmer.easel import MSAFile

    try:
        with MSAFile(io.BytesIO(text.encode()), format=kind) as file:
            first = file.read()
            has_more = file.read() is not None
    except ValueError as error:
        cause = str(error).removeprefix("Could not parse file: ")
        if ragged := re.search(r"sequence (.*) has alen (\d+)(; expected (\d+))?", cause):
            cause = f"sequence {ragged[1]!r} is empty"
            if ragged[4]:
                cause = f"sequence {ragged[1]!r} has length {ragged[2]} and the first {ragged[4]}; {remedy}"
        raise ValueError(f"{path}: {cause}") from None
    if has_more:
        raise ValueError(f"{path} holds several alignments; save the one you want by itself")
    if first is None or not len(first.names):
        raise ValueError(f"{path} holds no sequences")
    characters = np.frombuffer("".join(first.alignment).encode(), np.uint8).reshape(len(first.names), -1)
    return np.array(list(first.names), object), characters, first.reference


def _records(text: str) -> list[tuple[str, str]]:
    """The title and the lines of each sequence in FASTA."""
    records = (record.partition("\n") for record in f"\n{text}".split("\n>")[1:])
    return [(name, row) for name, _, row in records if not _ANNOTATION.match(name)]


def _is_small(characters: np.ndarray) -> np.ndarray:
    return (characters >= ord("a")) & (characters <= ord("z"))


def _marked_inserts(characters: np.ndarray) -> np.ndarray:
    """The insert columns, if the alignment keeps small letters and dots in columns of their own."""
    if not (characters[0] >= ord("a")).any() and ord(".") not in characters[0]:
        return np.zeros(characters.shape[1], bool)
    small = _is_small(characters)
    inserts = (small | (characters == ord("."))).all(axis=0)
    return inserts & (small.any() and not small[:, ~inserts].any() and not inserts.all())


def _letters(characters: np.ndarray) -> np.ndarray:
    """Capitals, a gap for each of its spellings, and 0 for anything else."""
    table = np.zeros(256, np.uint8)
    table[ord("A") : ord("Z") + 1] = table[ord("a") : ord("z") + 1] = np.arange(ord("A"), ord("Z") + 1)
    table[list(b"-.~_")] = GAP
    table[list(b"*?")] = list(b"*?")
    # This is several times quicker than indexing the table.
    return np.frombuffer(bytearray(characters.data).translate(table.data), np.uint8).reshape(characters.shape)


def _find(names: np.ndarray, reference: str | int, letters: np.ndarray) -> int:
    found = [i for i, name in enumerate(names) if name == reference]
    if not found and str(reference).isdecimal() and int(reference) < len(names):
        return int(reference)
    found = found or [i for i, name in enumerate(names) if reference in re.split(r"[|/]", name)]
    if not found:
        raise ValueError(f"no sequence is named {reference!r}; the first of the {len(names):,} is {names[0]!r}")
    if len({(names[i], letters[i].tobytes()) for i in found}) > 1:
        listed = ", ".join(f"{names[i]} (index {i})" for i in found[:4])
        raise ValueError(f"{len(found)} sequences fit the reference {reference!r}: {listed}; give the index of one")
    return found[0]


def _numbering(name: str, whole: np.ndarray) -> np.ndarray:
    """The residue number at each character of the reference's row, insertions included."""
    seen = np.cumsum(_letters(whole) != GAP)
    if span := re.search(r"/(\d+)-(\d+)$", name):
        start, end = map(int, span.groups())
        if abs(end - start) + 1 == seen[-1]:
            return start + (seen - 1) * (1 if end >= start else -1)
        note(f"{name} has {seen[-1]} residues here, which does not fit its range; they are numbered from 1")
    return seen


def is_alignment(path: FilePath, encoding: str | None) -> bool:
    """Whether a file's name or start shows an alignment. A pipe is not looked into, as that would use it up."""
    if suffix_of(path) in _SUFFIXES or suffix_of(path) in sheets.SUFFIXES or not os.path.isfile(path):
        return suffix_of(path) in _SUFFIXES
    with open_text(path, encoding) as file:
        start = file.read(_N_PEEKED).lstrip()
    if _format_of(start, path) == "lines":  # unless they are the words of a list
        rows = start.split()[:-1]
        return len(set(map(len, rows))) == 1 and len(rows[0]) > 1 and not re.search(r"[\d,;]", start)
    return start.startswith(">") or _format_of(start, path) != "fasta"


def _format_of(text: str, path: FilePath) -> str:
    """What the start of a file shows, or else its name."""
    by_name = "a3m" if suffix_of(path) in (".a2m", ".a3m") else "fasta"
    return next((name for name, start in _STARTS.items() if re.match(start, text)), by_name)


def _clustal(text: str, path: FilePath) -> _Parsed:
    names, characters, _ = _parse(text, "clustallike", path)
    return _Parsed(names, characters, False, lambda index: (characters[index], np.zeros(characters.shape[1], bool)))


def _lines(text: str, path: FilePath) -> _Parsed:
    """A sequence on each line, which is named by that line."""
    rows = {f"line {number}": row for number, line in enumerate(text.split("\n"), 1) if (row := line.strip())}
    lengths = list(map(len, rows.values()))
    if not rows:
        raise ValueError(f"{path} holds no sequences")
    if uneven := next((name for name, row in rows.items() if len(row) != lengths[0]), None):
        raise ValueError(f"{path}: {uneven} has length {len(rows[uneven])} and the first {lengths[0]}; align them")
    characters = np.frombuffer("".join(rows.values()).encode("latin-1", "replace"), np.uint8).reshape(len(rows), -1)
    names = np.array(list(rows), object)
    return _Parsed(names, characters, False, lambda index: (characters[index], np.zeros(lengths[0], bool)))


def _stockholm(text: str, path: FilePath) -> _Parsed:
    names, characters, marks = _parse(text, "stockholm", path)
    inserts = np.isin(list(marks), list("-.~_")) if marks else _marked_inserts(characters)
    if inserts.all():
        raise ValueError(f"{path}: the line #=GC RF marks no match column")
    return _Parsed(names, characters[:, ~inserts], bool(inserts.any()), lambda index: (characters[index], inserts))


def _fasta(text: str, path: FilePath, *, has_inserts: bool) -> _Parsed:
    start = 0 if text.startswith(">") else text.find("\n>") + 1 or len(text)
    if re.sub(r"(?m)^[#;].*", "", text[:start]).strip():
        known = "FASTA, A2M, A3M, Stockholm, Clustal or a sequence on each line"
        if other := next((name for name, first in _NOT_READ.items() if re.match(first, text)), None):
            raise ValueError(f"{path} is in the format {other}, which is not read; save it as {known}")
        raise ValueError(f"{path} is not {known}: it starts with {text[:30]!r}")
    text = text[start:]
    # The library would pad every row to hold all the insertions of the others.
    strip = _NO_INSERTS if has_inserts else {}
    remedy = "small letters and dots do not count" if strip else "align them, or name the format a3m if it is that"
    is_ready = not (strip or _KINDS.search(text))
    matches = text if is_ready else "".join(f">{name}\n{row.translate(strip)}\n" for name, row in _records(text))
    names, characters, _ = _parse(matches, "afa", path, remedy)
    if not has_inserts and _marked_inserts(characters).any():
        note("kept the columns of small letters and dots; name the format a2m if they are insertions")

    def whole_row(index: int) -> tuple[np.ndarray, np.ndarray]:
        row = np.frombuffer("".join(_records(text)[index][1].split()).encode(), np.uint8)
        return row, (_is_small(row) | (row == ord("."))) & has_inserts

    was_stripped = has_inserts and any(_INSERT.search(row) for _, row in _records(text))
    return _Parsed(names, characters, was_stripped, whole_row)


_READERS: dict[str, Callable[[str, FilePath], _Parsed]] = {
    "fasta": partial(_fasta, has_inserts=False),
    "a2m": partial(_fasta, has_inserts=True),
    "a3m": partial(_fasta, has_inserts=True),
    "stockholm": _stockholm,
    "clustal": _clustal,
    "lines": _lines,
}


def _numbered_by(reference: str | int, parsed: _Parsed, letters: np.ndarray) -> Alignment:
    """The columns in which the reference has a residue, with that residue's number."""
    index = _find(parsed.names, reference, letters)
    name = parsed.names[index]
    row, inserts = parsed.whole_row(index)
    positions = _numbering(name, row)[~inserts]
    alignment = Alignment(parsed.names, letters, positions, name, letters[index], parsed.has_inserts)
    if (gaps := letters[index] == GAP).all():
        raise ValueError(f"the reference {name!r} has only gaps")
    if not gaps.any():
        return alignment
    note(f"dropped {gaps.sum():,} of {len(gaps):,} columns, in which the reference has a gap")
    return alignment.take(columns=~gaps)


def read_alignment(
    path: FilePath,
    format: str | None = None,
    *,
    reference: str | int | None = None,
    max_gaps: float | None = None,
    max_identity: float | None = None,
    encoding: str | None = None,
) -> Alignment:
    """The `Alignment` of a file's match columns. It may be gzipped. Nothing is filtered unless asked for.

    Args:
        path: The file.
        format: "fasta", "a2m", "a3m", "stockholm", "clustal", or "lines" for a bare sequence on each line. By
            default, what the first line or the file's name says.
        reference: The sequence, by name or by index from 0, whose residues number the columns. A name that ends in
            /start-end counts from that start. Columns where it has a gap have no number, and are dropped.
        max_gaps: See `filter_alignment`.
        max_identity: See `filter_alignment`.
        encoding: The file's text encoding, if it is not detected.
    """
    with open_text(path, encoding) as file:
        text = file.read().replace("\0", "").strip() + "\n"
    format = _format_of(text, path) if format is None else one_of("format", format, tuple(_READERS))
    parsed = _READERS[format](text, path)
    letters = _letters(parsed.characters)
    if not letters.all():
        row, column = np.argwhere(letters == 0)[0]
        character = chr(parsed.characters[row, column])
        raise ValueError(f"{path}: sequence {parsed.names[row]!r} has {character!r}, which is no residue")
    if reference is None:
        alignment = Alignment(parsed.names, letters, np.arange(1, letters.shape[1] + 1), has_inserts=parsed.has_inserts)
    else:
        alignment = _numbered_by(reference, parsed, letters)
    if max_gaps is None and max_identity is None:
        return alignment
    from jaxrel.analysis.alignments.filtering import filter_alignment

    return filter_alignment(alignment, max_gaps, max_identity)
