"""Finding the cells of many lines at once, where each line is one row."""

import csv

import numpy as np

from jaxrel.io.blocks import LONGEST_PACKED, TextBlock


def _has_blank_row(block: TextBlock) -> bool:
    initials = np.frombuffer(block.data, np.int8).take(block.starts[:, 0])  # signed, so all past ASCII is below 0
    if not (unsure := (initials <= ord(" ")) | (block.lengths[:, 0] == 0)).any():
        return False
    codes, texts = block.take(unsure).coded(range(block.width))
    return bool(np.array([not text.strip() for text in texts])[codes].all(axis=1).any())


def split_lines(text: str, first_line: int, separator: str, quoted: bool) -> TextBlock | None:
    """The cells that `csv.reader` finds in whole lines, or None if they take more than splitting.

    They do if a row is blank or of another width, or if a quotation mark is not one of a pair around a whole cell.
    """
    if separator == " ":
        text = "\n".join(map(" ".join, map(str.split, text.split("\n"))))
    if not separator.isascii() or separator in '"\n\r' or "\0" in text:
        return None
    data = (text if text.endswith("\n") else text + "\n").encode() + bytes(LONGEST_PACKED)
    characters = np.frombuffer(data, np.uint8)[:-LONGEST_PACKED]
    is_break, is_separator = characters == ord("\n"), characters == ord(separator)
    if quoted := quoted and b'"' in data:
        is_quote = characters == ord('"')
        is_separator &= ~np.logical_xor.accumulate(is_quote)
    ends, n_rows = np.flatnonzero(is_break | is_separator), np.count_nonzero(is_break)
    width, extra = divmod(len(ends), int(n_rows))
    if extra or not is_break[ends[width - 1 :: width]].all():
        return None
    starts = np.zeros_like(ends)
    np.add(ends[:-1], 1, out=starts[1:])
    if separator != " " and b" " in data:
        padded = np.flatnonzero(characters.take(starts) == ord(" "))
        while len(padded):
            starts[padded] += 1
            padded = padded[characters.take(starts[padded]) == ord(" ")]
    lengths = np.subtract(ends, starts, out=ends)
    if quoted:
        enclosed = is_quote.take(starts) & is_quote.take(starts + lengths - 1) & (lengths > 1)
        if 2 * np.count_nonzero(enclosed) != np.count_nonzero(is_quote):
            return None
        starts, lengths = starts + enclosed, lengths - 2 * enclosed
    if lengths.max() > csv.field_size_limit():
        return None
    lines = np.arange(first_line, first_line + n_rows)
    block = TextBlock(lines, data, starts.reshape(-1, width), lengths.reshape(-1, width))
    return None if _has_blank_row(block) else block
