"""Words, by the rules of Unicode's annex 29 written out for ASCII."""

import re

_WORD = r"[a-z0-9](?:[a-z0-9_]|(?<=[a-z])['.:](?=[a-z])|(?<=[0-9])['.,;](?=[0-9]))*"


def ascii_words(text):
    return [word.rstrip("_") for word in re.findall(_WORD, text.lower()) if re.search("[a-z]", word)]
