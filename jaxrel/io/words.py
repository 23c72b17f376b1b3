"""Running text to word counts."""

import unicodedata
from collections import Counter
from collections.abc import Iterable, Iterator

import regex

from jaxrel.io.text import FilePath, open_text
from jaxrel.records.tally import Tally

_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")
_PIECE = 2**20


def _tally(pieces: Iterable[str]) -> Tally:
    # Splitting at spaces is far quicker than the pattern, which then sees each distinct token only once.
    tokens: Counter[str] = Counter()
    for piece in pieces:
        tokens.update(piece.split())
    words: Counter[str] = Counter()
    for token, n in tokens.items():
        for word in _WORD.findall(unicodedata.normalize("NFC", token.replace("\N{SOFT HYPHEN}", "").lower())):
            words[word] += n
    return Tally.from_mapping(words)


def count_words(text: str) -> Tally:
    """Count the words of `text`. A word is a run of letters in any script, put in lower case.

    >>> count_words("To be, or not to be").to_dict()
    {'to': 2, 'be': 2, 'or': 1, 'not': 1}
    """
    return _tally([text])


def read_words(path: FilePath, encoding: str = "utf-8-sig") -> Tally:
    """`count_words` of a file, read piece by piece."""

    def pieces() -> Iterator[str]:
        with open_text(path, encoding) as file:
            while piece := file.read(_PIECE):
                yield piece + file.readline()

    tally = _tally(pieces())
    if not len(tally):
        raise ValueError(f"{path} holds no words")
    return tally
