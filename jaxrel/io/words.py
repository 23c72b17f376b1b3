"""Running text to word counts."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import chain

import numpy as np
import regex

from jaxrel.analysis.dependence.order import BlockLength, check_block_length, with_series
from jaxrel.io.files import FilePath, open_text
from jaxrel.io.table.recorder import Recorder
from jaxrel.records.tally import Tally

_WORD = regex.compile(r"\p{L}(?:[\u200c\u200d]?[\p{L}\p{M}])*")
_LAST_BREAK = regex.compile(r"[\s\p{P}\p{N}]", regex.REVERSE)
_PIECE = 2**20


def _words(token: str) -> list[str]:
    if token.isascii() and token.isalpha():
        return [token.lower()]
    return _WORD.findall(unicodedata.normalize("NFC", token.replace("\N{SOFT HYPHEN}", "").replace("İ", "I").lower()))


def _tally_in_order(pieces: Iterable[str], block_length: BlockLength) -> Tally:
    recorder = Recorder(keeps_order=True)
    numbers_of = cache(lambda token: [recorder.number[word] for word in _words(token)])
    for piece in pieces:
        recorder.take(np.fromiter(chain.from_iterable(map(numbers_of, piece.split())), np.intp))
    tally = recorder.tally()
    return with_series(tally, recorder.in_order(), block_length) if len(tally) else tally


def _tally(pieces: Iterable[str]) -> Tally:
    # Splitting at spaces is far quicker than the pattern, which then sees each distinct token only once.
    tokens: Counter[str] = Counter()
    for piece in pieces:
        tokens.update(piece.split())
    words: dict[str, int] = {}
    for token, n in tokens.items():
        for word in _words(token):
            words[word] = words.get(word, 0) + n
    return Tally.from_mapping(words)


def count_words(text: str) -> Tally:
    """The `Tally` of the words of `text`. A word is a run of letters in any script, put in lower case.

    >>> count_words("To be, or not to be").to_dict()
    {'to': 2, 'be': 2, 'or': 1, 'not': 1}
    """
    return _tally([text])


def read_words(path: FilePath, encoding: str | None = None, *, block_length: BlockLength = None) -> Tally:
    """`count_words` of a file, read piece by piece. With a `block_length`, as in `count`, their order is kept."""
    block_length = check_block_length(block_length)

    def pieces() -> Iterator[str]:
        with open_text(path, encoding) as file:
            rest = ""
            while piece := file.read(_PIECE):
                cut = _LAST_BREAK.search(piece := rest + piece)
                rest = piece[cut.end() if cut else 0 :]
                yield piece[: len(piece) - len(rest)]
            yield rest

    tally = _tally(pieces()) if block_length is None else _tally_in_order(pieces(), block_length)
    if not len(tally):
        raise ValueError(f"{path} holds no words")
    return tally
