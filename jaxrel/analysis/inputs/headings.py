"""What a column's name and values say about it. A table in a file and a DataFrame both go by these rules."""

import re
from collections.abc import Hashable, Iterator, Sequence
from itertools import pairwise

import numpy as np

_NAMING = r"s?( ?(id|name|code|number|no|nr))?"
_STATE = r"z?otu|asv|feature|species|taxon|taxa|taxonomy|gene|clone|clonotype|word|state|clade|transcript"
_SAMPLE = (
    r"sample|site|plot|quadrat|station|subject|library|trap|haul|transect|patient|donor|participant|specimen|locality"
)

STATES = re.compile(rf"({_STATE}){_NAMING}|scientific ?name")
SAMPLES = re.compile(rf"({_SAMPLE}){_NAMING}")
COUNTS = re.compile(r"counts?|n|reads|abundance|freq|frequency|number|individuals|value|(n|no|number) (of )?[a-z]+")
ROW_NUMBERS = re.compile(r"|unnamed 0|index|row( ?(id|number|names))?|no|nr")
IDENTIFIERS = re.compile(
    rf"unnamed \d+|index|(?!(un|no|not) )([a-z]+ )*id( no| number)?|(tax|gene|otu)id|entrez ?(gene)?(id)?"
    rf"|({_SAMPLE}|{_STATE}|row|record|tag|serial) ?(id|code|number|no|nr)"
)
"""These five match the `plain_words` of a heading."""

THE_COUNTS = re.compile(r"(?i:counts?|freq|frequency|abundance|reads|individuals)|n")
"""The names, as they are written, that mean counts and nothing else. A sample may be called N."""

_OF_EITHER = r"length|width|weight|(bio)?mass|size|gc( content)?|rank|score|confidence|mean|average|percent(age)?"
_OF_STATES = r"start|end|chr|chrom|chromosome|pos|position|prevalence|cumulative|total (reads|counts?|abundance)"
_OF_SAMPLES = (
    r"depth|elevation|elev|altitude|temp|temperature|p ?h|salinity|moisture|humidity|rainfall|precipitation|oxygen"
    r"|conductivity|area|volume|distance|height|slope|aspect|cover|effort|duration|age|bmi|dose|latitude|longitude"
    r"|easting|northing|date|year|richness|dbh|diameter"
)
_OF_DESIGN = (
    rf"({_SAMPLE}|time ?point|time|month|week|day|hour|replicate|rep|block|batch|run|lane|visit|treatment|group|sex"
    rf"|cage|tag){_NAMING}|(hours|days|weeks|months|years) (since|after|post|from|to) [a-z ]+"
)
_OF_THE_COUNTS = r"species|taxa|otus|reads|abundance|individuals|(total|n|no|num|number)( of)? [a-z]+s"
_UNIT = r"( (in )?([mck]?m ?[23]?|ft|ha|[mk]?g|m?l|bp|kb|nt|c|f|deg|ppm|ppt|psu|pct|s|min|h|days?|years?|yrs?))*"
_QUALIFIER = r"((?!(high|low|mid|medium|no|full) )[a-z]+ ){0,2}"  # those five describe a treatment
_OF_ANY_ROW = re.compile(rf"({_QUALIFIER}({_OF_EITHER})|{_OF_SAMPLES}|lat|lon|{_OF_STATES}){_UNIT}")
_OF_A_SAMPLE = re.compile(rf"({_QUALIFIER}({_OF_SAMPLES})|{_OF_DESIGN}){_UNIT}|{_OF_THE_COUNTS}")
_COMMONEST_WORDS = {"the", "and", "of", "to"}
_BY_A_PROGRAM = re.compile(r"(?i:(z?otu|asv|phylo|denovo)[ _.-]?\d+|ens[a-z]+\d+)|[dk]__|[0-9a-f]{32}|[ACGT]{20}")
_THE_REST = re.compile(r"(?i)other|rest|rare|un(assigned|classified|known|identified)")
_ONCE_ROW_NAMES = re.compile(r"X(\.1)?|\.\.\.1|V1|level_0|(?i:no\.?|nr\.?|row|#)")  # as R and pandas rename them
_FEWEST_SORTED = 12  # names, whose order shows that a program wrote them

N_EDGE = 30
"""What is not a count stands before the counts or after them, so only so many columns at each end are judged."""
_N_JUDGED = 1000  # rows
_SHORTEST_RUN = 6  # of small numbers; fewer may follow each other by chance
_LARGE = 100  # three counts from here up hardly ever follow each other
_RUN_SHARE = 0.6  # of the steps between rows that are numbered with gaps
_EARLIEST_YEAR = 1900
_TOO_STEADY = 0.01  # variance over mean, which sampling alone would put at 1


def plain_words(name: str) -> str:
    """A column's name without regard to case and punctuation, for telling what it holds."""
    name = name.casefold()
    return name if name.isalnum() else re.sub(r"[\W_]+", " ", name).strip()


def at_edges(n_columns: int) -> list[int]:
    """The positions of the columns that are judged."""
    return [*range(min(N_EDGE, n_columns)), *range(max(N_EDGE, n_columns - N_EDGE), n_columns)]


def _words(name: str) -> str:
    """`plain_words`, also of a name in camel case, and without a unit in brackets."""
    return plain_words(re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)|\[.*\]", " ", name))


def against_name(name: str, *, of_samples: bool) -> str:
    """Why a column's name speaks against counting it, or nothing.

    `of_samples` tells that each row is a sample. Otherwise a column called "Light trap" or "day" may be a sample.
    """
    if IDENTIFIERS.fullmatch(words := _words(name)) or (of_samples and SAMPLES.fullmatch(words)):
        return "is named like an identifier"
    if _OF_ANY_ROW.fullmatch(words) or (of_samples and _OF_A_SAMPLE.fullmatch(words)):
        return "is named like a measurement or a part of the design"
    return ""


def numbers_observations(name: str, cells: Sequence[Hashable]) -> bool:
    """Whether a column of a table of observations is an identifier, which would make each row a state of its own."""
    return bool(IDENTIFIERS.fullmatch(_words(name))) and len(set(cells)) == len(cells) > 2


def _odd_ones(names: list[str], *, of_samples: bool) -> Iterator[tuple[int, str]]:
    """The columns whose names are harmless alone, but not beside the others."""
    n_letters = sum(len(name) == 1 for name in names)
    if not of_samples:
        counts = [i for i, name in enumerate(names) if THE_COUNTS.fullmatch(name) and (name != "n" or n_letters == 1)]
        yield from ((i, "is named like all the counts, and not like one sample among others") for i in counts)
        return
    lower = list(map(str.casefold, names))
    if "x" in lower and "y" in lower and n_letters == 2 < len(names):
        yield from ((lower.index(name), "is named like a coordinate") for name in "xy")
    usual = [i for i, name in enumerate(names) if _BY_A_PROGRAM.match(name)]
    if len(usual) > 2 and len(usual) == usual[-1] - usual[0] + 1:
        for i in [*range(usual[0]), *range(usual[-1] + 1, len(names))]:
            if not _THE_REST.search(names[i]):
                yield i, f"is named unlike the states beside it, such as {names[usual[0]]!r:.40}"


def judged_by_name(names: Sequence[str]) -> list[int]:
    """The positions of the names that may say what their columns hold. In a vocabulary, "age" and "year" are words."""
    if len(_COMMONEST_WORDS.intersection(names)) > 1:
        return []
    edges = at_edges(len(names))
    is_alphabetical = all(names[i].casefold() <= names[j].casefold() for i, j in pairwise(edges))
    return [edges[0], edges[-1]] if is_alphabetical and len(edges) >= _FEWEST_SORTED else edges


def against_names(names: Sequence[str], *, of_samples: bool) -> Iterator[tuple[int, str]]:
    """The columns whose names speak against counting them, each with the reason. `of_samples` is `against_name`'s."""
    judged = judged_by_name(names)
    yield from ((i, reason) for i in judged if (reason := against_name(names[i], of_samples=of_samples)))
    edges = at_edges(len(names)) if judged else []
    yield from ((edges[i], reason) for i, reason in _odd_ones([names[i] for i in edges], of_samples=of_samples))


def against_values(names: Sequence[str], counts: np.ndarray, *, of_samples: bool) -> Iterator[tuple[int, str]]:
    """The columns whose whole numbers speak against counting them, each with the reason."""
    n_rows = len(counts)
    if n_rows < 3:
        return
    is_lettered = all(len(name) <= 2 for name in names[1:3])  # X, Y, Z or V1, V2, V3
    if _ONCE_ROW_NAMES.fullmatch(names[0]) and not is_lettered and (counts[1:, 0] > counts[:-1, 0]).all():
        yield 0, "numbers the rows"
    edges = at_edges(counts.shape[1])
    judged = counts[:_N_JUDGED, edges].astype(float)
    steps = np.diff(judged, axis=0)
    share = _RUN_SHARE if of_samples else 1  # states may be sorted by their counts, which then rise in small steps
    rises = (steps > 0).all(axis=0) & ((steps == 1).mean(axis=0) >= share)
    is_run = rises & ((n_rows >= _SHORTEST_RUN) | (judged[0] >= _LARGE))
    is_shuffled = (np.diff(np.sort(judged, axis=0), axis=0) == 1).all(axis=0) & (n_rows > 2 * _SHORTEST_RUN)
    is_steady = (judged.min(axis=0) > _EARLIEST_YEAR) & (judged.var(axis=0) < _TOO_STEADY * judged.mean(axis=0))
    if is_steady.any() and not np.ptp(counts[:_N_JUDGED].sum(axis=1)):
        is_steady[:] = False  # in samples of one size, a state that makes up nearly all has no room to vary
    is_round = (judged % 10 == 0).all(axis=0)
    are_tens = is_round & ((judged > 0).sum(axis=0) >= _SHORTEST_RUN) & steps.any(axis=0)
    top = counts[:_SHORTEST_RUN]
    is_sum = (2 * judged[: len(top)] == top.sum(axis=1, keepdims=True)).all(axis=0) & (len(edges) > 3)
    for found, reason in (
        (is_sum & (np.count_nonzero(steps[: len(top) - 1], axis=0) >= 2), "is the sum of the others"),
        (is_run | (is_shuffled & (steps > 0).any(axis=0)), "numbers the rows"),
        (is_steady & ~is_round & (n_rows > 3), "varies less than counts can, as years and codes do"),
        (are_tens & of_samples & (judged[:, ~is_round] > 10).any(), "holds only round numbers, as a measurement may"),
    ):
        if 2 * found.sum() < len(edges):  # what most columns do is the table's own way
            yield from ((edges[i], reason) for i in np.flatnonzero(found))
