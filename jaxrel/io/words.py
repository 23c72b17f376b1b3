"""Running text to word counts."""

import re
import unicodedata
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import regex

from jaxrel.analysis.counting.recorder import Recorder
from jaxrel.analysis.dependence.order import BlockLength, check_block_length, with_order
from jaxrel.analysis.inputs.unique import numbering, numbers_of
from jaxrel.io.files import FilePath, note, open_text
from jaxrel.records.tally import Tally

# From one of Unicode's word boundaries to the next. It also sets them between the letters of Chinese or Thai, for
# want of a dictionary; those are passed over, so that text which has been segmented keeps its words.
_WORD = regex.compile(r"[\p{L}\p{N}].*?\b(?!\p{L})", regex.WORD)
_LETTER = regex.compile(r"\p{L}")
_SPELLINGS = str.maketrans({"\N{SOFT HYPHEN}": "", "İ": "I", "\u2019": "'", "\u02bc": "'"})  # the last are apostrophes
_LAST_BREAK = regex.compile(r"[\s!?\u3001\u3002]|(?<!\d)[,;]", regex.REVERSE)
_MARKER = re.compile(r"(?i)\*\*\*\s?(START|END)\sOF\sTH(?:E|IS)\sPROJECT\sGUTENBERG(?:[^*]{0,400}\*\*\*|.*)")
_PIECE = 2**20
_LONGEST_LINE = 1000  # characters; a piece ends with its line, unless that goes on for longer


def _words(token: str) -> list[str]:
    if token.isascii() and token.isalpha():
        return [token.lower()]
    found = _WORD.findall(unicodedata.normalize("NFC", token.translate(_SPELLINGS).lower()))
    return [word.rstrip("_") for word in found if _LETTER.search(word)]  # plain text marks _italics_ so


def _unwrapped(pieces: Iterable[str]) -> Iterator[str]:
    """The text between Project Gutenberg's markers, if it has any. Books may follow one another."""
    is_inside = True
    n_left_out = 0
    for number, piece in enumerate(pieces):
        parts = _MARKER.split(piece)
        if number == 0 and len(parts) > 1:
            is_inside = parts[1].upper() == "END"
        for text, marker in zip(parts[::2], [*parts[1::2], ""], strict=True):
            if is_inside:
                yield text
            else:
                n_left_out += len(text)
            is_inside = marker.upper() == "START" if marker else is_inside
    if n_left_out:
        note(f"left out Project Gutenberg's header and licence: the {n_left_out:,} characters outside its markers")


def _tally(pieces: Iterable[str], block_length: BlockLength) -> Tally:
    # Splitting at spaces is far quicker than the pattern, which then sees each distinct token only once.
    recorder = Recorder(block_length)
    token_number: dict[str, int] = numbering()
    words = array("q")  # the numbers of each token's words, end to end
    edges = array("q", [0])
    for piece in _unwrapped(pieces):
        tokens = numbers_of(piece.split(), token_number)
        for token in islice(token_number, len(edges) - 1, None):
            words.extend(map(recorder.number.__getitem__, _words(token)))
            edges.append(len(words))
        recorder.take(_spelled(tokens, np.asarray(words), np.asarray(edges)))
    tally = recorder.tally()
    return with_order(tally, recorder.in_order(), block_length) if len(tally) else tally


def _spelled(tokens: np.ndarray, words: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """The words of `tokens` in turn, where those of token i run from `edges[i]` up to `edges[i + 1]`."""
    stops = edges[tokens + 1]
    lengths = stops - edges[tokens]
    return words[np.repeat(stops - lengths.cumsum(), lengths) + np.arange(lengths.sum())]


def count_words(text: str, *, block_length: BlockLength = None) -> Tally:
    """The `Tally` of the words of `text`. A word runs between Unicode's word boundaries, and has a letter in it.

    Words are put in lower case, and both kinds of apostrophe count as one. Project Gutenberg's header and licence are
    left out. The order is kept and tested as in `count`, and `block_length=1` takes the words as independent draws.

    >>> count_words("To be, or not to be: that's all").to_dict()
    {'to': 2, 'be': 2, 'or': 1, 'not': 1, "that's": 1, 'all': 1}
    """
    return _tally([text], check_block_length(block_length))


def read_words(path: FilePath, encoding: str | None = None, *, block_length: BlockLength = None) -> Tally:
    """`count_words` of a file, read piece by piece."""
    block_length = check_block_length(block_length)

    def pieces() -> Iterator[str]:
        with open_text(path, encoding) as file:
            rest = ""
            while piece := file.read(_PIECE) + file.readline(_LONGEST_LINE):
                cut = _LAST_BREAK.search(piece := rest + piece)
                rest = piece[cut.end() if cut else 0 :]
                yield piece[: len(piece) - len(rest)]
            yield rest

    tally = _tally(pieces(), block_length)
    if not len(tally):
        raise ValueError(f"{path} holds no words")
    return tally
