"""Running text to word counts."""

import unicodedata
from array import array
from collections.abc import Iterable, Iterator
from itertools import islice

import numpy as np
import regex

from jaxrel.analysis.counting.recorder import Recorder
from jaxrel.analysis.dependence.order import BlockLength, check_block_length, with_order
from jaxrel.analysis.inputs.unique import numbering, numbers_of
from jaxrel.io.files import FilePath, open_text
from jaxrel.records.tally import Tally

_WORD = regex.compile(r"\p{L}(?:[\u200c\u200d]?[\p{L}\p{M}])*")
_LAST_BREAK = regex.compile(r"[\s\p{P}\p{N}]", regex.REVERSE)
_PIECE = 2**20


def _words(token: str) -> list[str]:
    if token.isascii() and token.isalpha():
        return [token.lower()]
    return _WORD.findall(unicodedata.normalize("NFC", token.replace("\N{SOFT HYPHEN}", "").replace("İ", "I").lower()))


def _tally(pieces: Iterable[str], block_length: BlockLength) -> Tally:
    # Splitting at spaces is far quicker than the pattern, which then sees each distinct token only once.
    recorder = Recorder(block_length)
    token_number: dict[str, int] = numbering()
    words = array("q")  # the numbers of each token's words, end to end
    edges = array("q", [0])
    for piece in pieces:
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
    """The `Tally` of the words of `text`. A word is a run of letters in any script, put in lower case.

    Their order is kept and tested as in `count`, and `block_length=1` takes them as independent draws.

    >>> count_words("To be, or not to be").to_dict()
    {'to': 2, 'be': 2, 'or': 1, 'not': 1}
    """
    return _tally([text], check_block_length(block_length))


def read_words(path: FilePath, encoding: str | None = None, *, block_length: BlockLength = None) -> Tally:
    """`count_words` of a file, read piece by piece."""
    block_length = check_block_length(block_length)

    def pieces() -> Iterator[str]:
        with open_text(path, encoding) as file:
            rest = ""
            while piece := file.read(_PIECE):
                cut = _LAST_BREAK.search(piece := rest + piece)
                rest = piece[cut.end() if cut else 0 :]
                yield piece[: len(piece) - len(rest)]
            yield rest

    tally = _tally(pieces(), block_length)
    if not len(tally):
        raise ValueError(f"{path} holds no words")
    return tally
