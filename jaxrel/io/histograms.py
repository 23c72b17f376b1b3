"""A table of values and how often each occurs, such as a histogram of k-mers."""

import re
from typing import Unpack

import numpy as np

from jaxrel._options import option, worded
from jaxrel.analysis.inputs.headings import IDENTIFIERS, ROW_NUMBERS, at_edges
from jaxrel.io.columns import without_total
from jaxrel.io.count_roles import Choices, Columns, Roles
from jaxrel.io.counts import open_counts
from jaxrel.io.files import FilePath, note, suffix_of
from jaxrel.io.table.reader import Layout, joined
from jaxrel.records.spectrum import Spectrum

_SUFFIXES = ".histo", ".hist"  # of Jellyfish and KMC
_MOST_COLUMNS = 4  # of whole numbers: these two, the rows' numbers and a running sum
_TIMES_SEEN = re.compile(r"count|abundance|multiplicity|coverage|occurrences|frequency|freq|times( seen)?")
_VALUE = re.compile(rf"([a-z]+ )?(size|value|degree|length|duration|depth|k|x|{_TIMES_SEEN.pattern})")
_HOW_MANY = re.compile(
    r"counts?|freq|frequency|multiplicity|occurrences|k ?mers|species|states|[mnf] ?k|(n|no|number)( of)?( [a-z]+)?"
)
_FRACTION = re.compile(r"\d*[.,](?!0+$|\d{3}$)\d+")
_NOT_VALUES = re.compile(rf"{IDENTIFIERS.pattern}|{ROW_NUMBERS.pattern}|rank|year")


def _by_names(roles: Roles) -> list[int]:
    """The column of values and that of how often each occurs, if the headings show them and the rows have no names."""
    table = roles.table
    if any(roles.has_text(i) and (roles.table.is_distinct(i) or roles.says_what_rows_are(i)) for i in roles.edges):
        return []
    whole = [i for i in at_edges(table.width) if not roles.has_text(i) and not _FRACTION.fullmatch(table.head[0][i])]
    values = [i for i in whole if _VALUE.fullmatch(roles.heading(i))]
    how_many = [i for i in whole if _HOW_MANY.fullmatch(roles.heading(i))]
    # In "species, abundance", the order tells that the species are numbered and not counted.
    pairs = [
        [i, j] for i in values for j in how_many if i < j or (j < i and not _TIMES_SEEN.fullmatch(roles.heading(i)))
    ]
    return pairs[0] if pairs and len(whole) <= _MOST_COLUMNS and roles.table.is_distinct(pairs[0][0]) else []


def _may_be_one(roles: Roles, of_values: bool) -> bool:
    """Whether a table without telling names has two columns of whole numbers, of which the first rises."""
    table = roles.table
    if table.width != 2 or not all(cell.isdecimal() for row in table.head for cell in row):
        return False
    if table.known and table.known.counts:
        return of_values  # uniq -c has counted numbers
    if table.names and (not of_values or roles.says_what_rows_are(0) or _NOT_VALUES.fullmatch(roles.heading(0))):
        return False
    return bool((np.diff([float(row[0]) for row in table.head]) > 0).all())


def is_histogram(roles: Roles, *, of_values: bool) -> bool:
    """Whether a table shows that it is one, and an error if it only may be.

    Unless the file is known to be one `of_values`, "size" and "frequency" may as well be the states and their counts.
    """
    table, choices = roles.table, roles.choices
    if choices.histogram:
        return True
    if choices.named or choices.samples:
        return False
    if suffix_of(table.path) in _SUFFIXES:
        return True
    named = [] if table.known and table.known.samples else _by_names(roles)
    if named and (of_values or _TIMES_SEEN.fullmatch(roles.heading(named[0]))):
        return True
    if not (named or _may_be_one(roles, of_values)):
        return False
    histogram = worded(python="read_histogram", shell="--histogram")
    raise ValueError(
        f"{table.path} may list values and how often each occurs; if so, use {histogram}. Otherwise name the column of"
        f" counts with {option('columns=')}"
        + f", or the axis of the samples with {option('samples=')}"
        * (not of_values)
    )


def histogram_of(roles: Roles) -> Spectrum:
    """Read the rest of an open table."""
    table = roles.table
    by_format = [1, 0] if table.known and table.known.rewrite and table.known.counts else []  # as uniq -c writes it
    columns = roles.positions(roles.choices.columns) or by_format or _by_names(roles) or table.data_columns()
    if len(columns) != 2:
        wanted = f"that of the values and then that of how often each occurs, with {option('columns=')}"
        raise ValueError(f"a histogram has two columns; name {wanted} ({', '.join(table.headings):.200})")
    values, n_times = without_total(joined(table.blocks())).take(columns).counts().T
    note("read column {} as values, and column {} as how often each occurs".format(*map(table.name, columns)))
    distinct, slots = np.unique(values, return_inverse=True)
    multiplicity = np.zeros_like(distinct)
    np.add.at(multiplicity, slots, n_times)
    return Spectrum(distinct[multiplicity > 0], multiplicity[multiplicity > 0])


def read_histogram(path: FilePath, columns: Columns = (), **layout: Unpack[Layout]) -> Spectrum:
    """The `Spectrum` of a table that says how many states were seen once, twice and so on, as for k-mers.

    `fit_power_law` takes it as each value, repeated as often as it occurs.

    Args:
        path: A table with two columns of whole numbers.
        columns: That of the values and then that of how often each occurs, if there are more or their order differs.
        layout: `header`, `separator`, `encoding` or `sheet`, as in `Layout`.
    """
    with open_counts(path, Choices(columns=columns), layout) as roles:
        return histogram_of(roles)
