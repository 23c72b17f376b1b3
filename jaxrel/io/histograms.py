"""A table of values and how often each occurs, such as a histogram of k-mers."""

import re
from typing import Unpack

import numpy as np

from jaxrel._options import option, worded
from jaxrel.analysis.inputs.headings import COUNTS
from jaxrel.io.count_roles import Choices, Columns, Roles
from jaxrel.io.counts import open_counts
from jaxrel.io.files import FilePath, note, suffix_of
from jaxrel.io.table.reader import Layout, joined
from jaxrel.records.spectrum import Spectrum

_SUFFIXES = ".histo", ".hist"  # of Jellyfish and KMC
_TIMES_SEEN = re.compile(r"count|abundance|multiplicity|coverage|occurrences|frequency|freq|times( seen)?|k")
_VALUE = re.compile(rf"([a-z]+ )?(size|value|degree|length|duration|depth|x|{_TIMES_SEEN.pattern})")
_HOW_MANY = re.compile(rf"{COUNTS.pattern}|multiplicity|occurrences|k ?mers|species|states|[mnf] ?k")


def is_histogram(roles: Roles, *, of_values: bool) -> bool:
    """Whether a table shows that it is one, and an error if it only may be.

    Unless the file is known to be one `of_values`, "size" and "frequency" may as well be the states and their counts.
    """
    table, choices = roles.table, roles.choices
    if choices.histogram:
        return True
    if choices.named or choices.samples or table.width != 2:
        return False
    if not all(cell.removesuffix(".0").isdecimal() for row in table.head for cell in row):
        return False
    if suffix_of(table.path) in _SUFFIXES:
        return True
    if table.known and table.known.counts:
        is_open = of_values  # uniq -c has counted numbers
    elif table.names:
        is_open = bool(_VALUE.fullmatch(roles.heading(0)) and _HOW_MANY.fullmatch(roles.heading(1)))
        if is_open and (of_values or _TIMES_SEEN.fullmatch(roles.heading(0))):
            return True
    else:
        is_open = bool((np.diff([float(row[0]) for row in table.head]) > 0).all())
    if not is_open:
        return False
    histogram = worded(python="read_histogram", shell="--histogram")
    raise ValueError(
        f"{table.path} may list values and how often each occurs; if so, use {histogram}. Otherwise name the column of"
        f" counts with {option('columns=')}"
    )


def histogram_of(roles: Roles) -> Spectrum:
    """Read the rest of an open table."""
    table = roles.table
    columns = roles.positions(roles.choices.columns) or table.data_columns()
    if table.known and table.known.counts and not roles.choices.columns:
        columns.reverse()  # uniq -c writes how often first
    if len(columns) != 2:
        wanted = f"that of the values and then that of how often each occurs, with {option('columns=')}"
        raise ValueError(f"a histogram has two columns; name {wanted} ({', '.join(table.headings):.200})")
    values, n_times = joined(table.blocks()).take(columns).counts().astype(np.int64).T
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
