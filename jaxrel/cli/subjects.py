"""Which columns of a table of samples look as if they named each sample's subject."""

import re
from collections.abc import Collection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_KINDS = (
    "subject|subj|patient|participant|individual|person|volunteer|donor|host|child|infant|baby|twin|family|household"
    "|animal|mouse|rat|cow|pig|dog|bird|fish|tree|plant|colony|cage|litter|tank|pair|block|plot|author|speaker"
)
# The kind of thing, as the last word of the heading or before a word for a name; or any such word, such as "studyid".
_HEADING = re.compile(rf"(.* )?({_KINDS})s?( ?(id|no|num|number|name|code|label))?|(.* )?(study|p|s|pt|sub)? ?id")
_CODE = re.compile(r"([^\W\d]+[ _-]?)\d+")  # such as M07
_FEWEST_CODES = 5  # fewer are more likely treatments or runs


def _are_codes(values: Collection[str]) -> bool:
    """Whether these are many numbers with one prefix."""
    prefixes = {code and code[1] for code in map(_CODE.fullmatch, values)}
    return len(values) >= _FEWEST_CODES and len(prefixes) == 1 and None not in prefixes


def repeats(column: "pd.Series") -> bool:
    """Whether a column has several values, and some of them more than once."""
    return 1 < column.nunique() < column.count()


def subject_columns(cells: "pd.DataFrame") -> list[str]:
    """The columns of text that repeat, and have the heading or the values of subjects. Headings come first."""
    from jaxrel.analysis.inputs.headings import plain_words

    is_usable = ~cells.columns.duplicated(keep=False) & (cells.columns != "")
    columns = {name: column[column != ""] for name, column in cells.loc[:, is_usable].items()}
    repeating = [name for name, column in columns.items() if repeats(column)]
    by_heading = [name for name in repeating if _HEADING.fullmatch(plain_words(name))]
    return by_heading + [name for name in repeating if name not in by_heading and _are_codes(set(columns[name]))]
