"""The numbers in cells, as people write them."""

import re
from collections.abc import Iterable
from decimal import Decimal, InvalidOperation

import numpy as np

from jaxrel.analysis.inputs.options import MAX_SAMPLE_SIZE

MINUS = "\N{MINUS SIGN}"
_GAPS = "' \u00a0\u202f"  # may stand between thousands, whatever the decimal mark is
_NUMBER = re.compile(rf"[-+]?(\d[\d.,{_GAPS}]*|\.\d+)([eE][-+]?\d+)?")
_GROUPED_COUNT = re.compile(rf"[1-9]\d{{0,2}}(?P<mark>[.,{_GAPS}])\d{{3}}((?P=mark)\d{{3}})*")
_NOT_AVAILABLE = {"", "na", "n/a", "nan", "null", "none"}

is_number = _NUMBER.fullmatch
"""Whether a cell is written like a number."""

is_plain_number = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?", re.ASCII).fullmatch
"""Whether it is written as programs write one."""


def is_text(cell: str) -> bool:
    """Whether `cell` is neither a number nor what people write for a missing one."""
    return not is_number(cell) and cell.lower() not in _NOT_AVAILABLE and cell.lower() != "inf"


def parse_floats(cells: Iterable[str], *, thousands: str, decimal: str) -> np.ndarray:
    """The numbers that are written with these marks; NaN for the other cells."""
    marks = re.compile(f"[{thousands}{_GAPS}]")
    grouped = re.compile(rf"[-+{MINUS}]?[1-9]\d{{0,2}}({marks.pattern}\d{{3}})+([{decimal}]\d*)?")
    ungrouped = (marks.sub("", cell) if grouped.fullmatch(cell) else cell for cell in cells)
    plain = ("" if thousands in cell else cell.replace(decimal, ".").replace(MINUS, "-") for cell in ungrouped)
    return np.array([float(cell) if is_plain_number(cell) else np.nan for cell in plain])


def parse_count(cell: str, decimal_marks: str) -> int:
    """The count in `cell`, or a ValueError that finishes the sentence 'the count X ...'."""
    if (digits := cell.removesuffix(".0")).isdecimal() and len(digits) < 16:  # so few stay under 2**53
        return int(digits)
    if cell.lower() in _NOT_AVAILABLE:
        raise ValueError("is missing; write 0 for a state that was not seen")
    if grouped := _GROUPED_COUNT.fullmatch(cell):
        if cell.count(grouped["mark"]) == 1 and grouped["mark"] in decimal_marks:
            raise ValueError("could be a fraction or thousands; counts must be whole numbers, without separators")
        cell = cell.replace(grouped["mark"], "")
    try:
        value = Decimal(cell.replace(",", ".") if "," in decimal_marks else cell)
    except InvalidOperation:
        raise ValueError("is not a number") from None
    if not value.is_finite() or value > MAX_SAMPLE_SIZE:
        raise ValueError("is not a number from 0 to 2**53")
    if value < 0:
        raise ValueError("is negative; counts must be 0 or more")
    if value % 1:
        kind = "looks like a probability" if value < 1 else "is not a whole number"
        raise ValueError(f"{kind}; give the raw counts, as results depend on sample size")
    return int(value)
