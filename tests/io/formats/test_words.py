import logging
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from jaxrel import io
from tests.oracles.words import ascii_words

START = "*** START OF THIS PROJECT GUTENBERG EBOOK A LONG\nTITLE ***\n"
END = "***END OF THE PROJECT GUTENBERG EBOOK A LONG TITLE***\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't don\u2019t don\u02bct 'tis \u2018tis\u2019 'oh' dogs'", {"don't": 3, "tis": 2, "oh": 1, "dogs": 1}),
        ("Café cafe\u0301, CAFÉ--42 3.5 42nd _café_ ca\xadfé", {"café": 5, "42nd": 1}),
        ("İstanbul istanbul می\u200cروم हिन्दी", {"istanbul": 2, "می\u200cروم": 1, "हिन्दी": 1}),
        ("我们 喜欢 我们。ภาษา ไทย", {"我们": 2, "喜欢": 1, "ภาษา": 1, "ไทย": 1}),
    ],
)
def test_words_in_any_script_also_across_pieces(saved, monkeypatch, text, expected):
    monkeypatch.setattr("jaxrel.io.words._PIECE", 3)
    monkeypatch.setattr("jaxrel.io.words._LONGEST_LINE", 1)
    assert io.read_words(saved(text)).to_dict() == io.count_words(text).to_dict() == expected


@given(st.text("abE1 '._,:;-\n", max_size=60))
def test_words_follow_unicodes_rules(text):
    assert io.count_words(text, block_length=1).to_dict() == Counter(ascii_words(text))


def test_gutenbergs_wrapper_is_left_out_with_a_note(files, caplog):
    with caplog.at_level(logging.INFO, "jaxrel"):
        words = io.read_words(files / "wrapped_text.txt").to_dict()
    assert " ".join(words) == "i don't know she didn't and he can't it's john's well known un_happy l'été"
    assert "Project Gutenberg" in caplog.text


@pytest.mark.parametrize(
    "text",
    [
        f"header\n{START}oak ash\n{END}licence\nheader\n{START}oak\n{END}licence",
        f"oak ash oak\n{END}licence".replace(" ", "\xa0"),
        f"header\n{START}oak ash oak",
    ],
)
def test_books_may_follow_one_another_or_lack_a_marker(text):
    assert io.count_words(text).to_dict() == {"oak": 2, "ash": 1}


def test_a_wrapper_ends_in_another_piece_than_it_starts(saved, monkeypatch):
    monkeypatch.setattr("jaxrel.io.words._PIECE", 100)
    assert io.read_words(saved(START + "oak\n" * 99 + END + "licence\n" * 99)).to_dict() == {"oak": 99}


def test_a_control_character_is_no_other_encoding(files):
    assert io.read_words(files / "formfeed.txt").to_dict() == {
        "the": 21,
        "cat": 10,
        "saw": 10,
        "dog": 10,
        "and": 5,
        "end": 1,
    }
