"""What a column's name and values say about it. A table in a file and a DataFrame both go by these rules."""

import re
from collections.abc import Iterator, Sequence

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
    rf"unnamed \d+|index|(?!(un|no|not) )([a-z]+ )*id( no| number)?|(tax|gene|otu|entrez)id"
    rf"|({_SAMPLE}|{_STATE}|row|record|tag|serial) ?(id|code|number|no|nr)"
)
"""These four match the `plain_words` of a heading."""

_OF_EITHER = r"length|width|weight|(bio)?mass|size|gc( content)?|rank|score|confidence|mean|average|percent(age)?"
_OF_SAMPLES = (
    r"depth|elevation|elev|altitude|temp|temperature|p ?h|salinity|moisture|humidity|rainfall|precipitation|oxygen"
    r"|conductivity|area|volume|distance|height|slope|aspect|cover|effort|duration|age|bmi|dose|latitude|longitude"
    r"|easting|northing|date|year|richness"
)
_OF_DESIGN = (
    rf"({_SAMPLE}|time ?point|time|month|week|day|hour|replicate|rep|block|batch|run|lane|visit|treatment|group|sex"
    rf"|cage){_NAMING}"
)
_OF_THE_COUNTS = r"species|taxa|otus|reads|abundance|individuals|(total|n|no|num|number)( of)? [a-z]+s"
_UNIT = r"( (in )?([mck]?m ?[23]?|ft|ha|[mk]?g|m?l|bp|kb|nt|c|f|deg|ppm|ppt|psu|pct|s|min|h|days?|years?|yrs?))*"
_QUALIFIER = r"((?!(high|low|mid|medium|no|full) )[a-z]+ ){0,2}"  # those five describe a treatment
_OF_ANY_ROW = re.compile(rf"({_QUALIFIER}({_OF_EITHER})|{_OF_SAMPLES}|lat|lon|start|end){_UNIT}")
_OF_A_SAMPLE = re.compile(rf"({_QUALIFIER}({_OF_SAMPLES})|{_OF_DESIGN}){_UNIT}|{_OF_THE_COUNTS}")
_COMMONEST_WORDS = {"the", "and", "of", "to"}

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


def against_names(names: Sequence[str], *, of_samples: bool) -> Iterator[tuple[int, str]]:
    """The columns whose names speak against counting them, each with the reason.

    `of_samples` tells that each row is a sample. Otherwise a column called "Light trap" or "day" may be a sample.
    """
    if len(_COMMONEST_WORDS.intersection(names)) > 1:  # in a vocabulary, "age" and "year" are words
        return
    for i in at_edges(len(names)):
        words = plain_words(re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)|\[.*\]", " ", names[i]))
        if IDENTIFIERS.fullmatch(words) or (of_samples and SAMPLES.fullmatch(words)):
            yield i, "is named like an identifier"
        elif _OF_ANY_ROW.fullmatch(words) or (of_samples and _OF_A_SAMPLE.fullmatch(words)):
            yield i, "is named like a measurement or a part of the design"


def against_values(counts: np.ndarray, *, of_samples: bool) -> Iterator[tuple[int, str]]:
    """The columns whose whole numbers speak against counting them, each with the reason."""
    n_rows = len(counts)
    if n_rows < 3:
        return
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
