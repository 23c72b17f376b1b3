"""Finding a column."""

import re
from collections.abc import Sequence

from jaxrel._options import option
from jaxrel.io.files import FilePath

TRIAL = re.compile(r"(?i)[\W_]*(trial|repeat|sweep)s?[\W_]*(ids?|number|no|index)?[\W_]*")
"""The names of a column of trials."""


def plain_name(name: str) -> str:
    """A column's name without regard to case and spaces."""
    return " ".join(name.casefold().split())


def find_column(path: FilePath, names: Sequence[str], column: str | int, *, n_numbered: int, first: int = 1) -> int:
    """Find a column by its name as written, or else in any case, or else among `n_numbered` numbers from `first`."""
    wanted = str(column).strip()
    found = [i for i, name in enumerate(names) if name == wanted]
    found = found or [i for i, name in enumerate(names) if plain_name(name) == plain_name(wanted)]
    if len(found) > 1:
        remedy = "choose one by its number" if n_numbered else "give each its own name"
        raise ValueError(f"{path} has {len(found)} columns named {wanted!r}; {remedy}")
    if found:
        return found[0]
    if wanted.isdecimal() and 0 <= int(wanted) - first < n_numbered:
        return int(wanted) - first
    has = f"its columns are {', '.join(map(repr, names))}" if names else f"it has {n_numbered}, and no header"
    hint = f"; if the file has more, give {option('separator=')}" if n_numbered == 1 else ""
    raise ValueError(f"{path} has no column {wanted!r}; {has:.300}{hint}")
