"""Rows and columns that sum up the others."""

import re
from collections.abc import Sequence

import numpy as np

from jaxrel.io.files import FilePath, note

_TOTAL = re.compile(r"(?i)\b(sub-?)?totals?\b|^sum:?$")
_STATISTIC = re.compile(r"(?i)(mean|average|median|min|max|sd|(species )?richness|n|count|(no|number)\.? of \w+):?")
_STALE_SHARE = 0.8  # of the other rows' sum; a "total" above it is too large to be a state


def is_total(cell: str) -> bool:
    """Whether a cell says "Total" and no more, as it does in a row that cannot be checked by adding up."""
    return cell.strip().removesuffix(":") in ("Total", "TOTAL", "Totals", "Grand Total", "Grand total")


def without_totals(names: Sequence[str], counts: np.ndarray, path: FilePath, kind: str) -> np.ndarray:
    """Which rows of `counts` to keep. "total" may be a word that was counted, so a total must also add up."""
    kept = np.ones(len(names), bool)
    since = 0  # the row after the last subtotal
    # The pattern is slow to search a million names for, so it sees only those that hold one of its words.
    suspects = [i for i, name in enumerate(map(str.casefold, names)) if "total" in name or "sum" in name]
    labelled = [i for i in suspects if _TOTAL.search(names[i])] + [len(names) - 1] * (not names[-1])
    if not labelled:
        return kept
    kept[labelled] = False
    rest = counts[kept].sum(axis=0)
    for i in labelled if kept.sum() > 1 else ():
        sums = [rest, counts[since:i].sum(axis=0), counts[:i][kept[:i]].sum(axis=0)]
        if names[i] in ("total", "totals", "sum"):  # as in a list of words, where a few rows may add up by chance
            del sums[1:]
        if any(np.array_equal(counts[i], x) for x in sums) and counts[i].any():
            since = i + 1
            if all(map(_STATISTIC.fullmatch, names[since:])):
                kept[since:] = False
        elif names[i] and counts[i].sum() > _STALE_SHARE * rest.sum():
            raise ValueError(f"{path}: the {kind} {names[i]!r} is not the sum of the others; delete it or rename it")
        else:
            kept[i] = True
    if kept.sum() < 2:
        return np.ones(len(names), bool)
    if left_out := [repr(name) for name, stays in zip(names, kept, strict=True) if not stays]:
        note(f"left out as a total of the others: {kind} {', '.join(left_out):.200}")
    return kept
