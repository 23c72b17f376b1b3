"""Rows and columns of counts that are no states: totals, a program's own tallies, and the higher ranks of a lineage."""

import re
from collections.abc import Sequence

import numpy as np

RANKS = "dkpcofgs"
"""The first letters of the ranks, from domain to species."""

_TOTAL = re.compile(r"(?i)\b(sub-?)?totals?\b|^sum:?$|^(?-i:All)$")
_STATISTIC = re.compile(r"(?i)(mean|average|median|min|max|sd|(species )?richness|n|count|(no|number)\.? of \w+):?")
_STALE_SHARE = 0.8  # of the other rows' sum; a "total" above it is too large to be a state
_OF_HTSEQ = "no_feature", "ambiguous", "too_low_aQual", "not_aligned", "alignment_not_unique"
_OF_STAR = "N_unmapped", "N_multimapping", "N_noFeature", "N_ambiguous"
_UNASSIGNED = {*_OF_STAR, *_OF_HTSEQ, *(f"{prefix}{name}" for name in _OF_HTSEQ for prefix in ("__", "X__"))}
_HIGHER = "ranks above the lowest, which count its reads again"
_LINEAGE = re.compile(r"(?:(?P<parent>.*)\|)?(?P<rank>[a-z])__?[^|]*")


def is_total(cell: str) -> bool:
    """Whether a cell says "Total" and no more, as it does in a row that cannot be checked by adding up."""
    return cell.strip().removesuffix(":") in ("Total", "TOTAL", "Totals", "Grand Total", "Grand total")


def totals(names: Sequence[str], counts: np.ndarray) -> np.ndarray:
    """Which rows of `counts` sum up the others. "total" may be a word that was counted, so a total must add up."""
    kept = np.ones(len(names), bool)
    labelled = []
    # The pattern is slow to search a million names for, so it sees only those that hold one of its words.
    if any(word in text for text in ["\n".join(names).lower() + "\n"] for word in ("total", "sum", "all\n")):
        lower = enumerate(map(str.lower, names))
        suspects = [i for i, name in lower if "total" in name or "sum" in name or name == "all"]
        labelled = [i for i in suspects if _TOTAL.search(names[i])]
    if not (labelled := labelled + [len(names) - 1] * (not names[-1])):
        return ~kept
    kept[labelled] = False
    rest = counts[kept].sum(axis=0)
    since = 0  # the row after the last subtotal
    for i in labelled if kept.sum() > 1 else ():
        sums = [rest, counts[since:i].sum(axis=0), counts[:i][kept[:i]].sum(axis=0)]
        if names[i] in ("total", "totals", "sum", "All"):  # as in a list of words, where a few may add up by chance
            del sums[1:]
        if any(np.array_equal(counts[i], x) for x in sums) and counts[i].any():
            since = i + 1
            if all(map(_STATISTIC.fullmatch, names[since:])):
                kept[since:] = False
        elif names[i] not in ("", "All") and counts[i].sum() > _STALE_SHARE * rest.sum():
            raise ValueError(f"{names[i]!r} is not the sum of the others; delete it or rename it")
        else:
            kept[i] = True
    return ~kept & (kept.sum() > 1)


def _higher_ranks(names: Sequence[str]) -> np.ndarray:
    """Which of the lineages are not of the lowest rank, if some are the parents of others."""
    lineages = list(map(_LINEAGE.fullmatch, names))
    parents = {lineage["parent"] for lineage in lineages if lineage}
    ranks = np.array([lineage["rank"] if lineage else "" for lineage in lineages])
    if parents.isdisjoint(names):
        return np.zeros(len(names), bool)
    lowest = max(RANKS, key=lambda rank: (rank in ranks, RANKS.index(rank)))
    has_strains = "t" in ranks and parents.issuperset(np.array(names, object)[ranks == "s"])  # of every species
    return ranks != ("t" if has_strains else lowest)


def not_states(names: Sequence[str]) -> tuple[np.ndarray, str]:
    """Which of the `names` show that they count no state, and what they count instead."""
    text = "\n".join(names)
    if "_" in text and ("no_feature" in text or "N_noFeature" in text or "N_unmapped" in text):
        return np.array([name in _UNASSIGNED for name in names]), "reads that belong to no gene"
    if "|" in text and re.search(r"\|[a-z]_", text):
        return _higher_ranks(names), _HIGHER
    if ";" in text and re.search(r"; ?[a-z]__", text):
        # QIIME writes a short lineage for reads that were resolved no further. Only a full tree counts reads again.
        lineages = [name.replace("; ", "|").replace(";", "|") for name in names]
        if {lineage.rpartition("|")[0] for lineage in lineages} <= {"", *lineages}:
            return _higher_ranks(lineages), _HIGHER
    return np.zeros(len(names), bool), ""
